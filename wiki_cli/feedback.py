"""`wiki feedback` and `wiki gaps`."""

from pathlib import Path

import click

import serve
from wiki_build.learning.feedback_texts import gaps_text, saved_text
from wiki_build.learning.votes import GapsWanted, Vote
from wiki_build.project import Project
from wiki_cli.conversation import last_answer
from wiki_cli.output import json_option, print_result


@click.command()
@click.argument("vote", type=click.Choice(["up", "down"]))
@click.option(
    "--page", "pages", multiple=True, metavar="PAGE", help="A page that should have been found."
)
@click.option("-m", "--comment", default="", help="What was wrong, for whoever reviews it.")
@json_option
@click.pass_obj
def feedback(root: Path, vote: Vote, pages: tuple[str, ...], comment: str) -> None:
    """Vote on the last answer of `wiki ask`. The next build takes it in."""
    answer = last_answer(Project.open(root))
    saved = serve.connect(root).feedback(answer, vote, expected=pages, comment=comment)
    print_result(saved, saved_text)


@click.command()
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=GapsWanted.limit, help="The most to show."
)
@json_option
@click.pass_obj
def gaps(root: Path, limit: int) -> None:
    """List the questions that found nothing, and still do, the most asked first."""
    print_result(serve.connect(root).gaps(limit), gaps_text)


COMMANDS: tuple[click.Command, ...] = (feedback, gaps)
