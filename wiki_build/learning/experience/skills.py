"""Verified corrections as a diff to a skill. The skill is given as text, and is never changed."""

import difflib
import re
from pathlib import PurePosixPath

from wiki_build.errors import UsageError
from wiki_build.learning.experience.entries import Experience, key_of, line_end_of
from wiki_build.learning.experience.notes import Correction
from wiki_build.learning.experience.results import Skill, SkillDiff
from wiki_build.project import Project
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import NotYamlError, load_fields, split_front_matter, string_of
from wiki_build.text.language import UNSPACED

Span = tuple[int, int]
_MARKER = re.compile(r"[ \t]*(?:(?:\d{1,3}[.)]|[-*+]) +)?")
_IN_WORD = rf"[^\W{UNSPACED}]"


def skill_diff(project: Project, skill: Skill) -> SkillDiff:
    path = PurePosixPath(skill.path)
    if path.is_absolute() or ".." in path.parts or not (path.name and skill.path.isprintable()):
        raise UsageError("`path` must lead down from where the diff is applied, as SKILL.md does.")
    text, known = skill.text.encode(errors="replace").decode(), Experience(project)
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
