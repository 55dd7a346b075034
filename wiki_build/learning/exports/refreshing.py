"""Keeping the bundles in a project from holding what the wiki no longer publishes."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped import limited
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.hashing import code_version, digest_bytes
from wiki_build.ingest.clutter import EXPORT_MANIFEST
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.scan import is_within
from wiki_build.learning.exports.making import bundle_export
from wiki_build.learning.exports.results import BUNDLE_FOLDER, LLMS_FILE
from wiki_build.learning.exports.writing import listed_files, rewrite_bundle
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pipeline.checking import Checker
from wiki_build.pipeline.known_bundles import KnownBundle, KnownBundles, is_inside
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request
from wiki_build.project import EDITS_FOLDER, SETTINGS_FILE, WIKI_FOLDER, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import fields_of

_NOT_SEARCHED = (".git", ".wiki", "node_modules")
_MAY_HOLD = "may hold text that the wiki no longer has"


def note_bundle(project: Project, folder: Path, title: str, generation: int) -> None:
    """One that has just been written from the whole wiki."""
    known = KnownBundles.load(project)
    path = project.relative(folder) if folder.is_relative_to(project.root) else str(folder)
    known.by_path[path] = KnownBundle(title, _manifest(folder), generation)
    known.save(project)


def find_bundles(project: Project, *, everywhere: bool) -> list[str]:
    """Notes those that other programs wrote. Returns those that seem to be of another wiki."""
    known, foreign = KnownBundles.load(project), []
    paths = {BUNDLE_FOLDER, *known.inside(project)}
    if everywhere or known.searched_by != code_version():
        paths.update(_exported_folders(project))
        known.searched_by = code_version()
    for path in sorted(paths):
        folder, before = project.root / path, known.by_path.pop(path, None)
        if before and before.manifest == _manifest(folder):
            known.by_path[path] = before
        elif _manifest(folder) and LLMS_FILE in listed_files(folder):
            if bundle := _recognised(project, folder):
                known.by_path[path] = bundle
            else:
                foreign.append(path)
    known.save(project)
    return foreign


def refresh_bundles(project: Project, report: Report) -> None:
    """After a build, to whose report it adds."""
    find_bundles(project, everywhere=bool(report.sources.removed))
    known = KnownBundles.load(project)
    if not (bundles := known.inside(project)):
        return
    whole = Snapshot(project)
    for path, bundle in bundles.items():
        try:
            export = bundle_export(_as_far_as(whole, bundle), bundle.title)
            placed, edited = rewrite_bundle(export, project.root / path)
        except WikiError as error:
            report.warnings.append(Problem(path, f"{_MAY_HOLD}, and was not rewritten. {error}"))
        else:
            report.bundles += [path] * bool(placed.written or placed.removed)
            reason = f"was edited, so it was not rewritten, and {_MAY_HOLD}. Move or delete it."
            report.warnings += [Problem(f"{path}/{file}", reason) for file in edited]
        bundle.manifest, bundle.generation = _manifest(project.root / path), whole.generation.number
    known.save(project)


def build_and_refresh(project: Project, request: Request, checker: Checker) -> Report:
    """A build without Dagster, after which the bundles are as `wiki build` leaves them."""
    report = build_directly(project, request, checker)
    with writer_lock(project.state):
        refresh_bundles(project, report)
    return report


def bundles_elsewhere(project: Project) -> list[str]:
    paths = KnownBundles.load(project).by_path
    return [p for p in paths if not is_inside(project, p) and _manifest(project.root / p)]


def _as_far_as(whole: Snapshot, bundle: KnownBundle) -> Snapshot:
    """It may have been made for a token, and must gain nothing that the token could not see."""
    snapshot = limited(whole, Scope(bundle.folders))
    return whole if len(snapshot.pages) == len(whole.pages) else snapshot


def _exported_folders(project: Project) -> Iterator[str]:
    for parent, folders, names in os.walk(project.root):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        if EXPORT_MANIFEST in names:
            yield project.relative(parent)
        elif SETTINGS_FILE in names and Path(parent) != project.root:
            folders.clear()  # Another project.


def _recognised(project: Project, folder: Path) -> KnownBundle | None:
    """It is of this wiki if most of the sources that its pages name are."""
    cited, own_pages, title = set[str](), set[str](), project.root.name
    for path in (path for path in listed_files(folder) if path.endswith(".md")):
        # Anyone may have changed a file, in any way.
        with suppress(OSError, ValueError, LookupError, TypeError):
            fields = fields_of(text := (folder / path).read_text("utf-8"))
            cited.update(str(source["title"]) for source in fields.get("sources", ()))
            if "type" in fields and "generated" not in fields:
                own_pages.add(f"{WIKI_FOLDER}/{path}")
            if path == INDEX:
                title = plain_text(re.findall("(?m)^# (.+)", text)[0])
    with open_ledger(project.ledger_file) as ledger:
        ours = {source.path for source in ledger.sources.all().values()}
    sources = {path for path in cited if not is_within(path, EDITS_FOLDER)}
    if len(sources & ours) * 2 <= len(sources):
        return None
    folders = sorted({posixpath.dirname(path) or "." for path in cited | own_pages})
    return KnownBundle(title, _manifest(folder), folders=tuple(folders))


def _manifest(folder: Path) -> str:
    try:
        return digest_bytes((folder / EXPORT_MANIFEST).read_bytes().replace(b"\r\n", b"\n"))
    except OSError:
        return ""
