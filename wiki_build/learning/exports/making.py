"""The files of an export, as data."""

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.learning.access import Access
from wiki_build.learning.exports.bundle import Bundle
from wiki_build.learning.exports.instructions import section, skill, skill_name
from wiki_build.learning.exports.results import (
    AGENTS_FILE,
    BUNDLE_FOLDER,
    FORMATS,
    SKILLS_FOLDER,
    Export,
    ExportedFile,
    ExportRequest,
)

_LONGEST = 1000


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
    bundle, files = Bundle(snapshot, name.strip() or snapshot.project.root.name), []
    for path, content in sorted(bundle.files().items()):
        text, data = (content, b"") if isinstance(content, str) else ("", content)
        files.append(ExportedFile("bundle", f"{BUNDLE_FOLDER}/{path}", text, data))
    return Export(files, bundle.warnings, snapshot.generation.number)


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
