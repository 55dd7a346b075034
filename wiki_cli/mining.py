"""The command that mines chats."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.errors import UsageError
from wiki_build.project import Project
from wiki_build.text.phrases import counted
from wiki_cli import show
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from wiki_build.mining.report import Mined
    from wiki_build.settings.mining import MiningSettings

_OUTCOMES = {
    "candidate": "Candidates",
    "kept": "Kept",
    "dropped": "Not worth keeping, says the writer",
    "review": "For review",
}


@click.command()
@click.argument("paths", nargs=-1, type=Path, metavar="[PATH]...")
@click.option("--dry-run", is_flag=True, help="List the candidates; write nothing, ask no model.")
@click.option("--since", metavar="WHEN", help='Read back to a date (2030-01-31), "90d" or "all".')
@click.option("--core", is_flag=True, help="Take each topic at once, as from a core source.")
@json_option
@click.pass_obj
def mine(root: Path, paths: tuple[Path, ...], since: str | None, dry_run: bool, core: bool) -> None:
    """Copy what is new in your chats with AI tools to notes/chats/.

    A PATH is an export of ChatGPT or Claude, logs of Claude Code or Codex, or Hermes' state.db.
    Without one, `mine.sources` in wiki.toml are read, or else those tools' usual folders.
    """
    from wiki_build.mining import run
    from wiki_cli.progress import progress_bar

    project = Project.open(root)
    day = None if since is None else _day(since, project.clock().date())
    # With -C, a path may be meant from the project.
    paths = tuple(p if p.exists() or not (root / p).exists() else root / p for p in paths)
    with progress_bar() as progress:
        mined = run.mine(
            project, paths, since=day, is_core=core, dry_run=dry_run, progress=progress
        )
    print_result(mined, lambda _: "\n".join(_lines(mined, project.settings.mine)))
    sys.exit(1 if mined.failed else 0)


def _day(when: str, today: date) -> date:
    if when == "all":
        return date.min
    if days := re.fullmatch("([0-9]{1,5})d?", when):
        return today - timedelta(int(days[1]))
    try:
        return date.fromisoformat(when)
    except ValueError:
        raise UsageError(
            f'--since takes a date such as {today}, days such as "90d", or "all".'
        ) from None


def _lines(mined: Mined, settings: MiningSettings) -> Iterator[str]:
    yield "Looked in:"
    for source in mined.sources:
        found = counted(source.conversations, "conversation") if source.exists else "not there"
        yield f"  {source.path}{' (core)' * source.core}: {found}"
    if not any(source.conversations for source in mined.sources) and not mined.failed:
        yield "No chats were found. Name an export, or a folder of logs: `wiki mine PATH`."
    else:
        yield f"Read {counted(mined.read, 'conversation')}." + " Passed over:" * bool(
            mined.passed_over
        )
    reasons = {
        "old": f"from before {mined.since}; `--since all` or `--since DATE` reads them",
        "short": f"with fewer than {settings.min_messages} messages (`mine.min_messages`)",
        "untitled": "without a title (`mine.needs_title`)",
        "unchanged": "read before, and unchanged",
        "automatic": "of subagents or timed jobs",
        "deleted": "whose note you deleted",
    }
    yield from (f"  {count:,} {reasons[why]}" for why, count in mined.passed_over.items())
    if mined.known:
        yield f"Nothing new for the wiki: {counted(mined.known, 'conversation')}."
    if mined.remembered:
        yield (
            f"Remembered until the topic has come up {settings.times} times: "
            f"{counted(mined.remembered, 'conversation')}. `--core` takes them at once."
        )
    yield from _excerpts(mined)
    yield from (f"Warning: {problem.path}: {problem.reason}" for problem in mined.warnings)
    yield from (f"Failed: {problem.path} {problem.reason}" for problem in mined.failed)
    if mined.model.calls:
        yield f"Models: {show.model_use(mined.model)}"
    if mined.dry_run:
        yield "This was a dry run, so nothing was written or remembered."
    if mined.having("kept"):
        yield "`wiki build` compiles the notes."
    if mined.to_review:
        yield f"Waiting for you: {mined.to_review:,}. `wiki review chat` shows the excerpts."


def _excerpts(mined: Mined) -> Iterator[str]:
    for outcome, label in _OUTCOMES.items():
        if excerpts := mined.having(outcome):
            yield f"{label}:"
        for each in excerpts:
            about = f"[{each.category or 'Other'}] {each.title} ({each.tool}, {each.date})"
            yield f"  {about}. {each.reason}" + f"\n    {each.note}" * bool(each.note)
