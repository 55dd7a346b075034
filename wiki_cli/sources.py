"""The commands that bring in sources: files, web pages, waiting files and chats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build import messages
from wiki_build.errors import UsageError
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.text.phrases import counted
from wiki_cli.building import build_and_report
from wiki_cli.output import command, located, number_option, print_aside, print_result, progress_bar

if TYPE_CHECKING:
    from wiki_build.settings import MiningSettings
    from wiki_build.tools.inbox import Inbox
    from wiki_build.tools.mining.run import Mined
    from wiki_build.tools.refreshing import Refreshed
    from wiki_build.tools.results import Arrivals

_GATE_IS_OFF = (
    "The gate is off, so every file is compiled. `gate.switches` or `gate.marker` in wiki.toml "
    "turns it on."
)
_OUTCOMES = {
    "candidate": "Candidates",
    "kept": "Kept",
    "dropped": "Not worth keeping, says the writer",
    "review": "For review",
}


@command
@click.argument("given", nargs=-1, metavar="FILE|URL...")
@click.option("--to", default="", metavar="FOLDER", help="Where in the sources to put it.")
@click.option(
    "--replace", is_flag=True, help="Write over a source of the same name. Its old version is kept."
)
@click.option("--refresh", is_flag=True, help="Fetch added web pages again: all, or those named.")
def add(root: Path, given: tuple[str, ...], to: str, replace: bool, refresh: bool) -> None:
    """Copy files, folders, archives or web pages into the sources."""
    from wiki_build.tools.adding import add_sources

    if refresh and to:
        raise UsageError("A page is refreshed where it lies. Leave out `--to`.")
    if refresh:
        from wiki_build.tools.refreshing import refresh_sources

        result = refresh_sources(Project.open(root), given, force=replace)
        print_result(result, _refreshed, ok=not result.kept)
    elif given:
        arrivals = add_sources(Project.open(root), given, to, replace=replace)
        print_result(arrivals, _told, ok=not arrivals.refused)
    else:
        raise UsageError("Name a file, a folder or an address, or give `--refresh`.")


def _refreshed(result: Refreshed) -> str:
    lines = [f"Fetched anew: {path}" for path in result.changed]
    lines += _old_versions(result.old_versions)
    lines += [f"Kept as it was: {problem.path} {problem.reason}" for problem in result.kept]
    lines += [f"Unchanged: {len(result.unchanged)}"] * bool(result.unchanged)
    lines += ["`wiki build` compiles what has changed."] * bool(result.changed)
    return "\n".join(lines) or "No source was added from the web. `wiki add URL` adds one."


def _old_versions(kept: dict[str, str]) -> list[str]:
    return [f"The old version of {path} is kept in {copy}" for path, copy in kept.items()]


def _told(arrivals: Arrivals) -> str:
    lines = [f"{'Added' if a.is_new else 'Already there:'} {a.path}" for a in arrivals.added]
    lines += _old_versions(arrivals.old_versions)
    lines += [f"Not added: {problem.path} {problem.reason}" for problem in arrivals.refused]
    if any(arrival.is_new for arrival in arrivals.added):
        lines.append("`wiki build` compiles it.")
    return "\n".join(lines)


@command
@click.argument("files", nargs=-1)
@click.option("--rate", is_flag=True, help="Score each by the knowledge in it, the best first.")
@click.option("--admit", is_flag=True, help="Admit FILES, or with none the worthy, and build.")
@click.option("--withdraw", is_flag=True, help="Take back the admission of FILES, and build.")
@number_option(
    "--min-score", default=50, least=0, most=100, help="The score from which a file is worthy."
)
@click.option("--local", is_flag=True, help="Rate by rules, and send nothing to the writer.")
def inbox(
    root: Path,
    files: tuple[str, ...],
    *,
    rate: bool,
    admit: bool,
    withdraw: bool,
    min_score: int,
    local: bool,
) -> None:
    """Show which files wait for their switches or marker, and why; rate or admit them.

    FILES are files or folders. If a writer model is set, rating sends it the waiting files.
    """
    from wiki_build.tools import inbox as waiting

    if withdraw and (admit or rate or not files):
        raise UsageError("Name the files to withdraw, and give neither --admit nor --rate with it.")
    if files and (rate or not (admit or withdraw)):
        raise UsageError("Files are named only with --admit or --withdraw, and are not rated.")
    project = Project.open(root)
    if withdraw:
        print_aside(f"Withdrawn: {counted(len(waiting.withdraw(project, files)), 'file')}.")
    elif admit:
        admitted = waiting.admit(project, files or _worthy(project, min_score, local))
        print_aside(f"Admitted: {counted(len(admitted), 'file')}.")
    elif rate:
        print_result(_rated(project, local), lambda found: _ranking(found, min_score))
    else:
        print_result(waiting.list_inbox(project), _listing)
    if admit or withdraw:
        build_and_report(project, Request())


def _rated(project: Project, local: bool) -> Inbox:
    from wiki_build.tools.inbox import rate_inbox

    with progress_bar() as progress:
        return rate_inbox(project, local=local, progress=progress)


def _worthy(project: Project, least: int, local: bool) -> list[str]:
    found = _rated(project, local)
    if found.waiting:
        print_aside("\n".join([*_scores(found), *_remarks(found)]))
    return found.worthy(least)


def _listing(found: Inbox) -> str:
    lines = []
    for reason, files in messages.grouped(found.waiting, lambda each: each.reason).items():
        lines += [reason[0].upper() + reason[1:], *(f"  {each.path}" for each in files)]
    admitted = "Admitted with `--admit`, until `--withdraw` or a switch takes them out"
    lines += messages.listing(admitted, found.admitted)
    advice = "`wiki inbox --rate` scores them, and `wiki inbox --admit FILE` admits one."
    return "\n".join([*lines, *_remarks(found), _ending(found, advice)])


def _ranking(found: Inbox, least: int) -> str:
    line = f"wiki inbox --admit --min-score {least}"
    if found.waiting and all(each.rated_by == "rules" for each in found.waiting):
        line += " --local"
    advice = f"`{line}` would admit {len(found.worthy(least))}."
    return "\n".join([*_scores(found), *_remarks(found), _ending(found, advice)])


def _scores(found: Inbox) -> list[str]:
    is_mixed = len({each.rated_by for each in found.waiting}) > 1
    return [
        f"{each.score:3}  {each.path}: {each.why}"
        + " (by rules)" * (is_mixed and each.rated_by == "rules")
        + " (you took it out, so it is admitted only by name)" * each.declined
        for each in found.waiting
    ]


def _remarks(found: Inbox) -> list[str]:
    return [f"Warning: {warning}" for warning in found.warnings] + messages.spending(found.model)


def _ending(found: Inbox, advice: str) -> str:
    if not found.waiting:
        return "Nothing waits." if found.gate else _GATE_IS_OFF
    return f"Waiting: {counted(len(found.waiting), 'file')}. {advice}"


@command
@click.argument("paths", nargs=-1, type=Path, metavar="[PATH]...")
@click.option("--dry-run", is_flag=True, help="List the candidates; write nothing, ask no model.")
@click.option("--since", metavar="WHEN", help='Read back to a date (2030-01-31), "90d" or "all".')
@click.option("--core", is_flag=True, help="Take each topic at once, as from a core source.")
def mine(root: Path, paths: tuple[Path, ...], since: str | None, dry_run: bool, core: bool) -> None:
    """Copy what is new in your chats with AI tools to notes/chats/.

    A PATH is an export of ChatGPT or Claude, logs of Claude Code or Codex, or Hermes' state.db.
    Without one, `mine.sources` in wiki.toml are read, or else those tools' usual folders.
    """
    from wiki_build.tools.mining import run

    project = Project.open(root)
    day = None if since is None else _day(since, project.clock().date())
    paths = tuple(located(root, path) for path in paths)
    with progress_bar() as progress:
        mined = run.mine(
            project, paths, since=day, is_core=core, dry_run=dry_run, progress=progress
        )
    print_result(mined, "\n".join(_mined(mined, project.settings.mine)), ok=not mined.failed)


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


def _mined(mined: Mined, settings: MiningSettings) -> Iterator[str]:
    yield "Looked in:"
    for source in mined.sources:
        found = counted(source.conversations, "conversation") if source.exists else "not there"
        yield f"  {source.path}{' (core)' * source.core}: {found}"
    if not any(source.conversations for source in mined.sources) and not mined.failed:
        yield "No chats were found. Name an export, or a folder of logs: `wiki mine PATH`."
    else:
        others = " Passed over:" if mined.passed_over else ""
        yield f"Read {counted(mined.read, 'conversation')}.{others}"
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
    yield from messages.spending(mined.model)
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
