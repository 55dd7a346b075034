"""How tasks ended, and what follows: archiving, a report on what helps, and diffs to skills."""

import difflib
import re
from math import comb
from pathlib import PurePosixPath
from statistics import mean, median

from wiki_build.errors import UsageError
from wiki_build.learning.experience import writing
from wiki_build.learning.experience.entries import (
    TASKS_TO_ARCHIVE,
    Archived,
    Entry,
    Outcome,
    Read,
    Shelf,
    held,
    task_key,
    task_mark,
)
from wiki_build.learning.experience.keeping import line_of, type_of
from wiki_build.learning.experience.matching import key_of
from wiki_build.learning.experience.parsing import Correction
from wiki_build.learning.experience.results import (
    GROUP_NAMES,
    Archiving,
    ExperienceReport,
    Group,
    Recorded,
    Reporting,
    Run,
    Skill,
    SkillDiff,
    Standing,
)
from wiki_build.learning.experience.writing import line_end_of
from wiki_build.project import Project
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import NotYamlError, load_fields, split_front_matter, string_of
from wiki_build.text.language import UNSPACED

_LARGEST = 10**9
_FEWEST_RUNS, _READS_IN_VAIN, _CHANCE = 5, 3, 0.05
Span = tuple[int, int]
_MARKER = re.compile(r"[ \t]*(?:(?:\d{1,3}[.)]|[-*+]) +)?")
_IN_WORD = rf"[^\W{UNSPACED}]"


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
                reason = writing.say(writing.GIVEN_UP, entry.note.language, count=count)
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


# Which entries do not help, and whether skills and the wiki do.


def report(project: Project, asked: Reporting) -> ExperienceReport:
    shelf, kind = Shelf(project), key_of(type_of(asked.task_type))
    entries = [shelf.standing(e) for e in shelf.entries if kind in ("", key_of(e.note.task_type))]
    entries.sort(key=lambda entry: (key_of(entry.task_type), entry.name))
    runs = [u for u in shelf.uses if isinstance(u, Outcome) and kind in ("", key_of(u.task_type))]
    groups = [_group(skill, wiki, runs) for skill, wiki in GROUP_NAMES]
    bare, skilled, both, informed = groups
    pairs = [(skilled, bare), (both, skilled), *[(informed, bare)] * bool(informed.runs)]
    unhelpful = sorted(filter(_is_unhelpful, entries), key=lambda e: (-e.failed, -e.reads))
    return ExperienceReport(
        tuple(entries),
        tuple(entry.name for entry in unhelpful),
        tuple(groups),
        tuple(_finding(*pair) for pair in pairs),
        tuple(shelf.problems),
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


# Verified corrections as a diff to a skill. The skill is given as text, and is never changed.


def skill_diff(project: Project, skill: Skill) -> SkillDiff:
    path = PurePosixPath(skill.path)
    if path.is_absolute() or ".." in path.parts or not (path.name and skill.path.isprintable()):
        raise UsageError("`path` must lead down from where the diff is applied, as SKILL.md does.")
    text, shelf = skill.text.encode(errors="replace").decode(), Shelf(project)
    name = _name_of(text, path)
    edits: dict[Span, str] = {}
    used, left_out = [], []
    for entry in shelf.entries:
        status, reason = shelf.status(entry)
        # Of two corrections to one step, the later holds.
        corrections = {
            " ".join(_bare(each.step).split()): each
            for part in entry.note.parts
            if (each := part.correction) and key_of(each.skill) == key_of(name)
        }
        if corrections and status != "verified":
            left_out.append(Problem(entry.path, f"its status is {status}. {reason}"))
            continue
        for correction in corrections.values():
            if obstacle := _place(correction, text, edits):
                left_out.append(Problem(entry.path, obstacle))
            else:
                used.append(entry.name)
    corrected = text
    for (start, end), new in sorted(edits.items(), reverse=True):
        corrected = corrected[:start] + new + corrected[end:]
    diff = _unified(text, corrected, path.as_posix())
    return SkillDiff(name, diff, tuple(dict.fromkeys(used)), tuple(left_out), tuple(shelf.problems))


def _name_of(text: str, path: PurePosixPath) -> str:
    try:
        name = string_of(load_fields(split_front_matter(text)[0] or "").get("name"))
    except NotYamlError:
        # Mostly a colon in the description.
        name = found[1] if (found := re.search(r"(?m)^name: *[\"']?([\w-]+)", text)) else ""
    if not (name := name or (path.parent.name if path.stem.lower() == "skill" else path.stem)):
        raise UsageError(f"{path} has no `name` in its front matter. Add the skill's name there.")
    return name


def _bare(step: str) -> str:
    """The skill keeps its own numbers and bullets."""
    marker = _MARKER.match(step)
    return step[marker.end() if marker else 0 :]


def _spans(step: str, text: str) -> list[Span]:
    """However its lines are wrapped. "dpi 30" is not found in "dpi 300", nor in "dpi 30.5"."""
    before = rf"(?<!{_IN_WORD})" if re.match(_IN_WORD, step) else ""
    after = rf"(?![.-]?{_IN_WORD})" if re.match(_IN_WORD, step[-1:]) else ""
    pattern = before + r"\s+".join(map(re.escape, step.split())) + after
    return [found.span() for found in re.finditer(pattern, text)] if step.strip() else []


def _place(correction: Correction, text: str, edits: dict[Span, str]) -> str:
    """Adds it to `edits`, or says why not."""
    step, corrected = _bare(correction.step), _bare(correction.corrected)
    done = _spans(corrected, text)
    spans = [s for s in _spans(step, text) if not any(a <= s[0] and s[1] <= b for a, b in done)]
    if not spans:
        if done:
            return "the skill has its correction already."
        return f"the skill no longer has the step “{step}”. Correct it by hand."
    if len(spans) > 1:
        return f"the step “{step}” stands {len(spans)} times in the skill. Correct it by hand."
    start, end = spans[0]
    marker = _MARKER.match(text, text.rfind("\n", 0, start) + 1)
    indent = re.sub(r"\S", " ", marker[0]) if marker else ""
    first, *others = corrected.split("\n")
    # A caller may have copied the skill's indentation, or left it out.
    indent = "" if all(line.startswith(indent) for line in others if line) else indent
    new = line_end_of(text).join([first, *(indent + line if line else "" for line in others)])
    if any(a < end and start < b and (a, b, edits[a, b]) != (start, end, new) for a, b in edits):
        return "another entry in this diff corrects the same step. Archive one of the two."
    edits[start, end] = new
    return ""


def _unified(old: str, new: str, path: str) -> str:
    # Only a line feed ends a line for patch and git, and only a tab ends a name with spaces.
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    name = path + "\t" * (" " in path)
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)
