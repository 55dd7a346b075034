"""How tasks ended, and what follows: archiving, a report on what helps, and corrected skills."""

import difflib
import re
from collections.abc import Sequence
from math import comb
from pathlib import PurePosixPath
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
    line_end_of,
    task_key,
    task_mark,
)
from wiki_build.learning.experience.keeping import line_of, type_of
from wiki_build.learning.experience.notes import Correction
from wiki_build.learning.experience.results import (
    GROUP_NAMES,
    ExperienceReport,
    Group,
    Recorded,
    SkillDiff,
    Standing,
)
from wiki_build.project import Project
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import NotYamlError, load_fields, split_front_matter, string_of
from wiki_build.text.language import UNSPACED

_LARGEST = 10**9
_TASKS_TO_ARCHIVE = 4
_FEWEST_RUNS, _READS_IN_VAIN, _CHANCE = 5, 3, 0.05
Span = tuple[int, int]
_MARKER = re.compile(r"[ \t]*(?:(?:\d{1,3}[.)]|[-*+]) +)?")
_IN_WORD = rf"[^\W{UNSPACED}]"


def record_outcome(
    project: Project,
    task: str,
    worked: bool,
    names: Sequence[str] = (),
    skill: str = "",
    task_type: str = "",
    seconds: float | None = None,
    interventions: int | None = None,
    note: str = "",
) -> Recorded:
    """`names` are those of the entries that were followed."""
    task, note = line_of(task, "task"), line_of(note, "note")
    skill, task_type = line_of(skill, "skill"), type_of(task_type)
    if not task_key(task):
        raise UsageError("`task` is empty. Say in a line which task this was, and on what input.")
    for name, figure in (("seconds", seconds), ("interventions", interventions)):
        if figure is not None and not 0 <= figure <= _LARGEST:
            raise UsageError(f"`{name}` must be a number from 0 to {_LARGEST:,}.")
    with changing(project) as known:
        named = (known.find(line_of(name, "entries")) for name in names)
        entries = list({entry.name: entry for entry in named}.values())
        followed = {entry.name: _revision_followed(entry, task) for entry in entries}
        remarks = [_remark(e, followed[e.name], task, worked) for e in entries]
        outcome = Outcome(
            time=known.now,
            entries=followed,
            task=task,
            task_type=task_type or next((entry.note.task_type for entry in entries), ""),
            worked=worked,
            skill=skill,
            seconds=seconds,
            interventions=interventions,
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


def archive(project: Project, name: str, reason: str = "", *, undo: bool = False) -> Recorded:
    reason = line_of(reason, "reason")
    if bool(reason) == undo:
        raise UsageError("Give either the `reason` for archiving it, or `undo`.")
    with changing(project) as known:
        entry = known.find(line_of(name, "entry"))
        remarks = []
        if undo and entry.is_archived:
            known.set_archived(entry, "")
        elif undo:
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


def report(project: Project, task_type: str = "") -> ExperienceReport:
    known, kind = Experience(project), key_of(type_of(task_type))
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


# The corrections of verified entries, as a diff to a skill.


def skill_diff(project: Project, text: str, file: str) -> SkillDiff:
    """The skill is given as text, and never changed. `file` is only for the diff's header."""
    path = PurePosixPath(file)
    if path.is_absolute() or ".." in path.parts or not (path.name and file.isprintable()):
        raise UsageError("`path` must lead down from where the diff is applied, as SKILL.md does.")
    text, known = text.encode(errors="replace").decode(), Experience(project)
    name = _name_of(text, path)
    edits: dict[Span, str] = {}
    used, left_out = [], []
    for entry in known.entries:
        status, reason = known.status(entry)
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
    return SkillDiff(name, diff, tuple(dict.fromkeys(used)), tuple(left_out), tuple(known.problems))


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
