"""`wiki feedback` and `wiki gaps`."""

from contextlib import suppress
from pathlib import Path

import click
import msgspec

import serve
from serve.feedback_texts import gaps_text, saved_text
from wiki_build.answering.results import Answer, Turn
from wiki_build.errors import UsageError
from wiki_build.learning.votes import GapsWanted, Vote
from wiki_build.project import Project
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
    answer = _last_answer(Project.open(root))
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


def keep_answer(project: Project, answer: Answer) -> None:
    """So that a vote on it has its trail, which the conversation lacks."""
    with suppress(OSError):
        project.last_answer_file.write_bytes(msgspec.json.encode(answer))


def _last_answer(project: Project) -> Answer:
    history: tuple[Turn, ...] = ()
    with suppress(OSError, msgspec.DecodeError):
        history = msgspec.json.decode(project.conversation_file.read_bytes(), type=tuple[Turn, ...])
        kept = msgspec.json.decode(project.last_answer_file.read_bytes(), type=Answer)
        if history and kept.history == history:
            return kept
    if not history:
        raise UsageError("There is no answer to vote on. Ask a question with `wiki ask` first.")
    return Answer(bool(history[-1].pages), history[-1].answer, [], [], [], history=history)


COMMANDS: tuple[click.Command, ...] = (feedback, gaps)
