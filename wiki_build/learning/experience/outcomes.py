"""How tasks ended, and what follows: archiving, and a report on what helps."""

from math import comb
from statistics import mean, median

from wiki_build.errors import UsageError
from wiki_build.learning.experience import notes
from wiki_build.learning.experience.entries import (
    Archived,
    Entry,
    Experience,
    Outcome,
    Read,
    changing,
    key_of,
    task_key,
    task_mark,
)
from wiki_build.learning.experience.keeping import line_of, type_of
from wiki_build.learning.experience.results import (
    GROUP_NAMES,
    Archiving,
    ExperienceReport,
    Group,
    Recorded,
    Reporting,
    Run,
    Standing,
)
from wiki_build.project import Project

_LARGEST = 10**9
_TASKS_TO_ARCHIVE = 4
_FEWEST_RUNS, _READS_IN_VAIN, _CHANCE = 5, 3, 0.05


def record_outcome(project: Project, run: Run) -> Recorded:
    task, note = line_of(run.task, "task"), line_of(run.note, "note")
    skill, task_type = line_of(run.skill, "skill"), type_of(run.task_type)
    if not task_key(task):
        raise UsageError("`task` is empty. Say in a line which task this was, and on what input.")
    for name, figure in (("seconds", run.seconds), ("interventions", run.interventions)):
        if figure is not None and not 0 <= figure <= _LARGEST:
            raise UsageError(f"`{name}` must be a number from 0 to {_LARGEST:,}.")
    with changing(project) as known:
        named = (known.find(line_of(name, "entries")) for name in run.entries)
        entries = list({entry.name: entry for entry in named}.values())
        followed = {entry.name: _revision_followed(entry, task) for entry in entries}
        remarks = [_remark(e, followed[e.name], task, run.worked) for e in entries]
        outcome = Outcome(
            time=known.now,
            entries=followed,
            task=task,
            task_type=task_type or next((entry.note.task_type for entry in entries), ""),
            worked=run.worked,
            skill=skill,
            seconds=run.seconds,
            interventions=run.interventions,
            note=note,
        )
        known.record(outcome)
        for entry in entries:
            count = len(set(entry.tally.streak))
            if count >= _TASKS_TO_ARCHIVE and not entry.is_archived:
                reason = notes.say(notes.GIVEN_UP, entry.note.language, count=count)
                _archive(known, entry, f"{reason} {entry.tally.last_failure}".strip())
        return _recorded(known, entries, remarks)


def _revision_followed(entry: Entry, task: str) -> str:
    """Steps that were added while the task ran get neither its credit nor its blame."""
    by_task = {(isinstance(u, Read) and u.mark) or task_mark(u.task): u for u in entry.uses}
    last = by_task.get(task_mark(task))
    return last.entries[entry.name] if isinstance(last, Read) else entry.note.revision


def _remark(entry: Entry, revision: str, task: str, worked: bool) -> str:
    if revision != entry.note.revision:
        return (
            f"The steps of {entry.name} have changed since it was recalled for this task, so the "
            "outcome does not count for the new ones."
        )
    if worked and task_key(task) in entry.tally.tasks:
        return f"{entry.name} had worked on this task before, which counts as one task."
    return ""


def archive(project: Project, asked: Archiving) -> Recorded:
    reason = line_of(asked.reason, "reason")
    if bool(reason) == asked.undo:
        raise UsageError("Give either the `reason` for archiving it, or `undo`.")
    with changing(project) as known:
        entry = known.find(line_of(asked.entry, "entry"))
        remarks = []
        if asked.undo and entry.is_archived:
            known.set_archived(entry, "")
        elif asked.undo:
            remarks.append(f"{entry.name} was not archived.")
        elif entry.is_archived and entry.note.reason:
            remarks.append(f"{entry.name} was archived already, and keeps its reason.")
        else:
            _archive(known, entry, reason)
        return _recorded(known, [entry], remarks)


def _archive(known: Experience, entry: Entry, reason: str) -> None:
    known.set_archived(entry, reason)
    known.record(Archived(time=known.now, entries={entry.name: entry.note.revision}))


def _recorded(known: Experience, entries: list[Entry], remarks: list[str]) -> Recorded:
    known.show_statuses()
    standings = tuple(map(known.standing, entries))
    return Recorded(standings, tuple(filter(None, remarks)), tuple(known.problems))


# Which entries do not help, and whether skills and the wiki do.


def report(project: Project, asked: Reporting) -> ExperienceReport:
    known, kind = Experience(project), key_of(type_of(asked.task_type))
    entries = [known.standing(e) for e in known.entries if kind in ("", key_of(e.note.task_type))]
    entries.sort(key=lambda entry: (key_of(entry.task_type), entry.name))
    runs = [u for u in known.uses if isinstance(u, Outcome) and kind in ("", key_of(u.task_type))]
    groups = [_group(skill, wiki, runs) for skill, wiki in GROUP_NAMES]
    bare, skilled, both, informed = groups
    pairs = [(skilled, bare), (both, skilled), *[(informed, bare)] * bool(informed.runs)]
    unhelpful = sorted(filter(_is_unhelpful, entries), key=lambda e: (-e.failed, -e.reads))
    return ExperienceReport(
        tuple(entries),
        tuple(entry.name for entry in unhelpful),
        tuple(groups),
        tuple(_finding(*pair) for pair in pairs),
        tuple(known.problems),
    )


def _is_unhelpful(entry: Standing) -> bool:
    is_in_vain = entry.reads >= _READS_IN_VAIN and not entry.worked
    return entry.status != "archived" and (is_in_vain or entry.failed >= max(1, entry.worked))


def _group(skill: bool, wiki: bool, runs: list[Outcome]) -> Group:
    own = [run for run in runs if (bool(run.skill), bool(run.entries)) == (skill, wiki)]
    seconds = [run.seconds for run in own if run.seconds is not None]
    interventions = [run.interventions for run in own if run.interventions is not None]
    worked = sum(run.worked for run in own)
    return Group(
        skill,
        wiki,
        len(own),
        worked,
        round(worked / len(own), 3) if own else None,
        median(seconds) if seconds else None,
        round(float(mean(interventions)), 2) if interventions else None,
    )


def _finding(one: Group, other: Group) -> str:
    first, second = (GROUP_NAMES[group.skill, group.wiki] for group in (one, other))
    opening = f"{first.capitalize()} against {second}"
    if min(one.runs, other.runs) < _FEWEST_RUNS:
        counts = f"{one.runs} and {other.runs}"
        return f"{opening}: too few runs to compare ({counts}; each needs {_FEWEST_RUNS})."
    counts = f"{one.worked} of {one.runs} against {other.worked} of {other.runs}"
    if chance_of(one.worked, one.runs, other.worked, other.runs) >= _CHANCE:
        return f"{opening}: no difference that chance would not explain ({counts})."
    better = one.worked * other.runs > other.worked * one.runs
    return f"{opening}: worked {'more' if better else 'less'} often ({counts})."


def chance_of(worked: int, runs: int, other_worked: int, other_runs: int) -> float:
    """Fisher's exact test, on both sides. SciPy would take a second to load."""
    total = worked + other_worked
    least = max(0, total - other_runs)
    ways = [comb(runs, least) * comb(other_runs, total - least)]
    for n in range(least, min(runs, total)):
        ways.append(ways[-1] * (runs - n) * (total - n) // ((n + 1) * (other_runs - total + n + 1)))
    return sum(count for count in ways if count <= ways[worked - least]) / sum(ways)
