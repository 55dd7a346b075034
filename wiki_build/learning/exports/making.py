"""The files of an export, as data."""

import re
import shlex
import unicodedata
from pathlib import Path
from string import Template

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_text
from wiki_build.learning.access import Access
from wiki_build.learning.exports.bundle import bundle_files
from wiki_build.learning.exports.contents import Contents
from wiki_build.learning.exports.results import (
    AGENTS_FILE,
    BUNDLE_FOLDER,
    FORMATS,
    SKILLS_FOLDER,
    Export,
    ExportedFile,
    ExportRequest,
)
from wiki_build.learning.exports.writing import marked

_TEMPLATES = Path(__file__).parent / "templates"
_DEFAULT_NAME = "project-wiki"
_RESERVED = re.compile("claude|anthropic")
_LONGEST_STEM = 48
_LONGEST = 1000


# What an agent is told: the skill, and the section of AGENTS.md. No page's words are in them.


def skill_name(name: str) -> str:
    """Within what every validator accepts. Where letters are lost, a hash keeps names apart."""
    if not name.strip():
        return _DEFAULT_NAME
    letters = unicodedata.normalize("NFKD", name).lower()
    words = re.findall("[a-z0-9]+", _RESERVED.sub(" ", letters))
    stem = "-".join(word for word in words if word != "wiki")[:_LONGEST_STEM].strip("-")
    kept = len(stem.replace("-", "")) + len("wiki") * words.count("wiki")
    is_whole = stem and kept == sum(map(str.isalnum, letters))
    return "-".join(filter(None, (stem, "wiki", "" if is_whole else digest_text(name)[:6])))


def skill(name: str, project: str) -> str:
    return _filled("skill.md", name, project)


def section(name: str, project: str) -> str:
    return marked(name, _filled("agents.md", name, project))


def _filled(template: str, name: str, project: str) -> str:
    command = shlex.join(["wiki", "-C", project] if project else ["wiki"])
    return Template((_TEMPLATES / template).read_text("utf-8")).substitute(name=name, wiki=command)


# The export as a whole.


def make_export(access: Access, request: ExportRequest) -> Export:
    _check(request)
    formats, name = request.formats or FORMATS, skill_name(request.name)
    files = []
    if "skill" in formats:
        path = f"{SKILLS_FOLDER}/{name}/SKILL.md"
        files.append(ExportedFile("skill", path, skill(name, request.project)))
    if "agents" in formats:
        files.append(ExportedFile("agents", AGENTS_FILE, section(name, request.project)))
    if "bundle" not in formats:
        return Export(files, [], 0)
    bundle = bundle_export(access.snapshot(), request.name)
    return Export([*files, *bundle.files], bundle.warnings, bundle.generation)


def bundle_export(snapshot: Snapshot, name: str) -> Export:
    contents, title, files = Contents(snapshot), name.strip() or snapshot.project.root.name, []
    for path, content in sorted(bundle_files(contents, title).items()):
        text, data = (content, b"") if isinstance(content, str) else ("", content)
        files.append(ExportedFile("bundle", f"{BUNDLE_FOLDER}/{path}", text, data))
    return Export(files, contents.warnings, snapshot.generation.number)


def _check(request: ExportRequest) -> None:
    for kind in request.formats:
        if kind not in FORMATS:
            raise UsageError(f"There is no format {kind}. Choose from: {', '.join(FORMATS)}.")
    for what, text in (("name", request.name), ("project's path", request.project)):
        if len(text) > _LONGEST or not text.replace("\u3000", "").isprintable():
            raise UsageError(
                f"The {what} cannot stand in an export. Make it one line of plain text, within "
                f"{_LONGEST:,} characters."
            )
