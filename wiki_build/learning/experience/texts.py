"""Results as text, for a terminal and for an agent. Each ends with the next step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wiki_build.learning.experience.results import (
    GROUP_NAMES,
    ExperienceReport,
    Group,
    Learned,
    Match,
    Recalled,
    Recorded,
    SkillDiff,
    Standing,
)
from wiki_build.store.records import Problem

_MOST_PROBLEMS = 5


@dataclass(frozen=True)
class Calls:
    """How the reader asks for each thing. `{}` stands for an entry's name."""

    recall: str
    learn: str
    add_to: str
    outcome: str
    outcome_of: str
    diff: str


def recalled(result: Recalled, calls: Calls) -> str:
    if result.matches:
        names = [match.entry.name for match in result.matches]
        report = calls.outcome_of.format(names[0] if len(names) == 1 else "NAME")
        onward = f"Next: do the task. If you follow an entry, say how it went with {report}."
        return _joined(*map(_match, result.matches), _warnings(result.problems), onward)
    kinds = [
        f"- {kind}: {', '.join(tags)}".rstrip(": ") for kind, tags in result.task_types.items()
    ]
    again = f"if one of these fits, use {calls.recall} with it. Otherwise " * bool(kinds)
    return _joined(
        result.reason,
        "\n".join(["The task types, with their tags:", *kinds]) if kinds else "",
        _warnings(result.problems),
        f"Next: {again}do the task, and record how it went with {calls.outcome}. If it takes "
        f"finding out, keep what worked with {calls.learn}.",
    )


def _match(match: Match) -> str:
    entry = match.entry
    lines = [f"# {entry.title}", f"Entry: {entry.name}", f"Status: {_status(entry)}"]
    if entry.status == "stale":
        lines.append("Check each step before you rely on it.")
    if entry.last_failure:
        lines.append(f"Last failure: {entry.last_failure}")
    if match.differences:
        lines.append(f"Its environment differs: {'; '.join(match.differences)}.")
    return _joined("\n".join(lines), match.text)


def learned(result: Learned, calls: Calls) -> str:
    entry = result.entry
    if result.action == "refused" or entry is None:
        onward = f"use {calls.learn} again, with these too."
        if entry and entry.status == "archived":
            onward = "find steps that avoid what it was archived for."
        elif entry:
            onward = f"if it worked for you, say so with {calls.outcome_of.format(entry.name)}."
        lacks = "\n".join(["Nothing was saved.", *(f"- {lack}" for lack in result.lacks)])
        return _joined(lacks, f"Next: {onward}")
    done = "Saved as" if result.action == "created" else "Appended to the existing entry"
    return _joined(
        f"{done} {entry.name}, in {entry.path}.\nStatus: {_status(entry)}",
        _warnings(result.problems),
        f"Next: use {calls.recall} before each {entry.task_type} task, and after following this "
        f"entry say how it went with {calls.outcome_of.format(entry.name)}.",
    )


def recorded(result: Recorded, worked: bool, calls: Calls) -> str:
    onward = f"if it took finding out, keep what worked with {calls.learn}."
    if not worked:
        keep = calls.add_to.format(result.entries[0].name) if result.entries else calls.learn
        onward = f"find the cause, and once you have steps that work, keep them with {keep}."
    elif offers := _offers(result.entries):
        onward = f"get the correction to the skill {offers} with {calls.diff}, for its owner."
    elif result.entries:
        onward = f"use {calls.recall} before the next task."
    return _joined("Recorded.", standings(result), f"Next: {onward}")


def standings(result: Recorded) -> str:
    lines = [f"{entry.name}: {_status(entry)}" for entry in result.entries]
    return _joined("\n".join([*lines, *result.remarks]), _warnings(result.problems))


def report(result: ExperienceReport, calls: Calls) -> str:
    rows = [
        (e.name, e.task_type, e.status, str(e.reads), str(e.worked), str(e.failed))
        for e in result.entries
    ]
    header = ("entry", "task type", "status", "read", "worked", "failed")
    by_name = {entry.name: entry for entry in result.entries}
    unhelpful = [f"- {name}: {_in_vain(by_name[name])}" for name in result.unhelpful]
    archived = [f"- {e.name}: {e.reason}" for e in result.entries if e.status == "archived"]
    has_runs, offers = any(group.runs for group in result.groups), _offers(result.entries)
    columns = ("runs with", "worked", "median seconds", "interventions a run")
    caution = "The runs are as they were reported, and their tasks may differ in difficulty."
    return _joined(
        _table(header, rows) if rows else f"There are no entries. Keep one with {calls.learn}.",
        "\n".join(["Read, but not helping:", *unhelpful]) if unhelpful else "",
        "\n".join(["Archived:", *archived]) if archived else "",
        f"Verified entries correct the skill {offers}: see {calls.diff}." if offers else "",
        _table(columns, [*map(_row, result.groups)]) if has_runs else "",
        "\n".join([*result.findings, caution])
        if has_runs
        else f"No run is recorded. Record each with {calls.outcome}.",
        _warnings(result.problems),
    )


def diff_remarks(result: SkillDiff) -> str:
    opening = f"No verified correction to the skill {result.skill} is waiting."
    if result.diff:
        opening = f"The corrections come from {', '.join(result.entries)}. Nothing was changed."
    left_out = (f"Left out: {each.path}: {each.reason}" for each in result.left_out)
    return _joined("\n".join([opening, *left_out]), _warnings(result.problems))


def _status(entry: Standing) -> str:
    so_far = " It has worked on one." * (entry.status == "draft" and entry.tasks == 1)
    return f"{entry.status}. {entry.reason}{so_far}"


def _offers(entries: Iterable[Standing]) -> str:
    skills = (skill for entry in entries if entry.status == "verified" for skill in entry.skills)
    return " and ".join(dict.fromkeys(skills))


def _in_vain(entry: Standing) -> str:
    if not entry.failed:
        return f"read {entry.reads} times, and never reported to work."
    cause = f" Last failure: {entry.last_failure}" * bool(entry.last_failure)
    return f"failed in {entry.failed} of {entry.failed + entry.worked} runs.{cause}"


def _row(group: Group) -> tuple[str, ...]:
    share = f"{group.worked} of {group.runs} ({group.rate:.0%})" if group.runs else "no runs"
    figures = (group.median_seconds, group.mean_interventions)
    shown = ("-" if figure is None else f"{figure:g}" for figure in figures)
    return GROUP_NAMES[group.skill, group.wiki], share, *shown


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in (header, *rows))


def _warnings(problems: tuple[Problem, ...]) -> str:
    lines = [f"Warning: {each.path} {each.reason}" for each in problems[:_MOST_PROBLEMS]]
    more = len(problems) - len(lines)
    return "\n".join([*lines, *[f"Further warnings: {more}."] * bool(more)])


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
