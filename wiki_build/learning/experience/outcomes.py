"""How a task ended, and the end of an entry."""

from wiki_build.errors import UsageError
from wiki_build.learning.experience import labels
from wiki_build.learning.experience.admission import line_of, type_of
from wiki_build.learning.experience.results import Archiving, Recorded, Run
from wiki_build.learning.experience.shelf import Entry, Shelf, held
from wiki_build.learning.experience.uses import (
    TASKS_TO_ARCHIVE,
    Archived,
    Outcome,
    Read,
    task_key,
    task_mark,
)
from wiki_build.project import Project

_LARGEST = 10**9


def record_outcome(project: Project, run: Run) -> Recorded:
    task, note = line_of(run.task, "task"), line_of(run.note, "note")
    skill, task_type = line_of(run.skill, "skill"), type_of(run.task_type)
    if not task_key(task):
        raise UsageError("`task` is empty. Say in a line which task this was, and on what input.")
    for name, figure in (("seconds", run.seconds), ("interventions", run.interventions)):
        if figure is not None and not 0 <= figure <= _LARGEST:
            raise UsageError(f"`{name}` must be a number from 0 to {_LARGEST:,}.")
    with held(project) as shelf:
        named = (shelf.find(line_of(name, "entries")) for name in run.entries)
        entries = list({entry.name: entry for entry in named}.values())
        followed = {entry.name: _revision_followed(shelf, entry, task) for entry in entries}
        remarks = [_remark(shelf, e, followed[e.name], task, run.worked) for e in entries]
        outcome = Outcome(
            time=shelf.now,
            entries=followed,
            task=task,
            task_type=task_type or next((entry.note.task_type for entry in entries), ""),
            worked=run.worked,
            skill=skill,
            seconds=run.seconds,
            interventions=run.interventions,
            note=note,
        )
        shelf.record(outcome)
        for entry in entries:
            count = len(set(shelf.tally(entry).streak))
            if count >= TASKS_TO_ARCHIVE and not entry.is_archived:
                reason = labels.say(labels.GIVEN_UP, entry.note.language, count=count)
                _archive(shelf, entry, f"{reason} {shelf.tally(entry).last_failure}".strip())
        return _recorded(shelf, entries, remarks)


def _revision_followed(shelf: Shelf, entry: Entry, task: str) -> str:
    """Steps that were added while the task ran get neither its credit nor its blame."""
    uses = shelf.uses_of.get(entry.name, [])
    marked = ((isinstance(use, Read) and use.mark) or task_mark(use.task) for use in uses)
    last = dict(zip(marked, uses, strict=True)).get(task_mark(task))
    return last.entries[entry.name] if isinstance(last, Read) else entry.note.revision


def _remark(shelf: Shelf, entry: Entry, revision: str, task: str, worked: bool) -> str:
    if revision != entry.note.revision:
        return (
            f"The steps of {entry.name} have changed since it was recalled for this task, so the "
            "outcome does not count for the new ones."
        )
    if worked and task_key(task) in shelf.tally(entry).tasks:
        return f"{entry.name} had worked on this task before, which counts as one task."
    return ""


def archive(project: Project, asked: Archiving) -> Recorded:
    reason = line_of(asked.reason, "reason")
    if bool(reason) == asked.undo:
        raise UsageError("Give either the `reason` for archiving it, or `undo`.")
    with held(project) as shelf:
        entry = shelf.find(line_of(asked.entry, "entry"))
        remarks = []
        if asked.undo and entry.is_archived:
            shelf.set_archived(entry, "")
        elif asked.undo:
            remarks.append(f"{entry.name} was not archived.")
        elif entry.is_archived and entry.note.reason:
            remarks.append(f"{entry.name} was archived already, and keeps its reason.")
        else:
            _archive(shelf, entry, reason)
        return _recorded(shelf, [entry], remarks)


def _archive(shelf: Shelf, entry: Entry, reason: str) -> None:
    shelf.set_archived(entry, reason)
    shelf.record(Archived(time=shelf.now, entries={entry.name: entry.note.revision}))


def _recorded(shelf: Shelf, entries: list[Entry], remarks: list[str]) -> Recorded:
    shelf.show_statuses()
    standings = tuple(map(shelf.standing, entries))
    return Recorded(standings, tuple(filter(None, remarks)), tuple(shelf.problems))
