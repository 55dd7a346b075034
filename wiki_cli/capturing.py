"""`wiki capture`, and what is printed of a note that was kept."""

import sys
from pathlib import Path
from typing import Any

import click

import serve
from wiki_build.learning.requests import Captured, Filed, Kept
from wiki_cli.output import json_option, print_result


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--why", "reasons", multiple=True, metavar="REASON", help="A further reason.")
@click.option(
    "--rejected", multiple=True, metavar="OPTION", help='A rejected option, or "option: why".'
)
@click.option("--about", multiple=True, metavar="PAGE", help="A page that it concerns.")
@click.option(
    "--reverses", default="", metavar="DECISION", help='The one that it supersedes, or "none".'
)
@click.option("--pin", is_flag=True, help="Keep the exact words in any case.")
@click.option("--title", default="", help="Of its page.")
@click.option("--date", default="", metavar="YYYY-MM-DD", help="If it was not decided today.")
@click.option("--build/--no-build", default=True, help="Whether to publish it at once.")
@json_option
@click.pass_obj
def capture(root: Path, /, words: tuple[str, ...], **options: Any) -> None:
    """Record a decision, with its reasons and rejected options. "-" reads standard input."""
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    print_result(serve.connect(root).capture(text, **options), show_captured)


def show_captured(done: Captured) -> str:
    return _lines(
        done,
        f"Captured “{done.title}”" + f" as wiki/{done.page}" * bool(done.page) + ".",
        f"Rejected: {'; '.join(done.rejected)}" * bool(done.rejected),
        f"Supersedes: {done.supersedes}" * bool(done.supersedes),
        f"Linked to: {', '.join(done.related)}" * bool(done.related),
    )


def show_filed(done: Filed) -> str:
    where = f" {'as' if done.is_founded else 'on'} wiki/{done.page}" * bool(done.page)
    inferences = f"Labelled as inferences: {done.inferences}" * bool(done.inferences)
    return _lines(done, f"Filed{where}.", inferences)


def _lines(done: Kept, first: str, *details: str) -> str:
    rest = (f"  {line}" for line in (*details, f"Note: {done.note}") if line)
    later = ["Run `wiki build` to publish it."] * (not done.page and not done.warnings)
    return "\n".join([first, *rest, *later, *(f"Warning: {each}" for each in done.warnings)])


COMMANDS: tuple[click.Command, ...] = (capture,)
