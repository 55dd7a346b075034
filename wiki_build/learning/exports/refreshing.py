"""Keeping a project's bundles and sites from holding what the wiki no longer publishes."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped import limited
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.hashing import code_version, digest_bytes
from wiki_build.ingest.clutter import EXPORT_MANIFEST
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.scan import is_within
from wiki_build.learning.exports.making import bundle_export
from wiki_build.learning.exports.results import BUNDLE_FOLDER, LLMS_FILE, Export
from wiki_build.learning.exports.writing import listed_files, rewrite_folder
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pipeline.known_bundles import KnownBundle, KnownBundles, is_inside
from wiki_build.pipeline.report import Report
from wiki_build.project import EDITS_FOLDER, SETTINGS_FILE, WIKI_FOLDER, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import fields_of

_NOT_SEARCHED = (".git", ".wiki", "node_modules")
_MAY_HOLD = "may hold text that the wiki no longer has"


def note_bundle(project: Project, folder: Path, title: str, generation: int) -> None:
    """One that has just been written from the whole wiki."""
    known = KnownBundles.load(project)
    known.by_path[known_path(project, folder)] = KnownBundle(title, _manifest(folder), generation)
    known.save(project)


def find_bundles(project: Project, *, everywhere: bool) -> list[str]:
    """Notes those that other programs wrote. Returns those that seem to be of another wiki."""
    return _take_stock(project, exported_folders(project) if everywhere else None)


def _take_stock(project: Project, exported: Iterable[str] | None) -> list[str]:
    """Without the `exported` folders, only a new version of the code searches for them."""
    known, foreign = KnownBundles.load(project), []
    paths = {BUNDLE_FOLDER, *known.inside(project)}
    if exported is not None or known.searched_by != code_version():
        paths.update(exported_folders(project) if exported is None else exported)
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
    exported = list(exported_folders(project)) if report.sources.removed else None
    _take_stock(project, exported)
    if exported is not None:
        told = {problem.path for problem in report.warnings}
        report.warnings += [p for p in outdated_sites(project, exported) if p.path not in told]
    known = KnownBundles.load(project)
    if not (bundles := known.inside(project)):
        return
    whole = Snapshot(project)
    for path, bundle in bundles.items():
        rewrite(project, path, partial(_made_again, whole, bundle), report)
        bundle.manifest, bundle.generation = _manifest(project.root / path), whole.generation.number
    known.save(project)


def rewrite(project: Project, path: str, make: Callable[[], Export], report: Report) -> None:
    try:
        placed, edited = rewrite_folder(make(), project.root / path)
    except WikiError as error:
        report.warnings.append(Problem(path, f"{_MAY_HOLD}, and was not rewritten. {error}"))
    else:
        if placed.written or placed.removed:
            (report.sites if placed.format == "site" else report.bundles).append(path)
        reason = f"was edited, so it was not rewritten, and {_MAY_HOLD}. Move or delete it."
        report.warnings += [Problem(f"{path}/{file}", reason) for file in edited]


def bundles_elsewhere(project: Project) -> list[str]:
    paths = KnownBundles.load(project).by_path
    return [p for p in paths if not is_inside(project, p) and _manifest(project.root / p)]


def _made_again(whole: Snapshot, bundle: KnownBundle) -> Export:
    """It may have been made for a token, and must gain nothing that the token could not see."""
    snapshot = limited(whole, Scope(bundle.folders))
    is_whole = len(snapshot.pages) == len(whole.pages)
    return bundle_export(whole if is_whole else snapshot, bundle.title)


def exported_folders(project: Project) -> Iterator[str]:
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
    sources = {path for path in cited if not is_within(path, EDITS_FOLDER)}
    if len(sources & source_paths(project).keys()) * 2 <= len(sources):
        return None
    folders = sorted({posixpath.dirname(path) or "." for path in cited | own_pages})
    return KnownBundle(title, _manifest(folder), folders=tuple(folders))


def _manifest(folder: Path) -> str:
    try:
        return digest_bytes((folder / EXPORT_MANIFEST).read_bytes().replace(b"\r\n", b"\n"))
    except OSError:
        return ""


# What a site was exported with, and where the wiki's sites lie. `serve.site` renders them.


# It lies in the site, so that a clone or a copy has it too.
SITE_FILE = "data/site.json"


class SiteSettings(Struct, frozen=True):
    name: str
    # As in a scope.
    folders: tuple[str, ...] | None
    whole_sources: bool
    # Those that its pages name.
    sources: tuple[str, ...] = ()

    def told(self) -> str:
        text = "whole text" if self.whole_sources else "cited lines"
        where = f" in {', '.join(self.folders)}" if self.folders else ""
        return f"The site holds the pages and the {text} of the sources{where}. Open index.html."


def site_settings(
    project: Project, folder: Path, name: str, folders: tuple[str, ...], whole_sources: bool
) -> SiteSettings:
    """A site keeps its name and its folders, so that a forgotten option publishes nothing more."""
    before = read_site(folder) or SiteSettings(project.root.name, None, False)
    scope = Scope(folders).found_in(project) if folders else Scope(before.folders)
    return SiteSettings(name.strip() or before.name, scope.folders, whole_sources)


def read_site(folder: Path) -> SiteSettings | None:
    try:
        return msgspec.json.decode((folder / SITE_FILE).read_bytes(), type=SiteSettings)
    except (OSError, msgspec.DecodeError):
        return None


def note_site(project: Project, folder: Path) -> None:
    known = KnownBundles.load(project)
    known.sites.add(known_path(project, folder))
    known.save(project)


def known_path(project: Project, folder: Path) -> str:
    return project.relative(folder) if folder.is_relative_to(project.root) else str(folder)


def find_sites(project: Project, exported: Iterable[str]) -> dict[str, SiteSettings | None]:
    """Among the `exported` folders and the noted ones. None is for one that seems foreign."""
    noted, found = KnownBundles.load(project).sites, dict[str, SiteSettings | None]()
    marks, paths = (EXPORT_MANIFEST, "index.html"), sorted({*exported, *noted})
    paths = [path for path in paths if all((project.root / path / m).exists() for m in marks)]
    ours = source_paths(project) if paths else {}
    for path in paths:
        site = read_site(project.root / path)
        is_like = site and len(ours.keys() & site.sources) * 2 > len(site.sources)
        found[path] = site if is_like or path in noted else None
    return found


def outdated_sites(project: Project, exported: Iterable[str]) -> Iterator[Problem]:
    """A build leaves a site as it was published, and says so if that has a source too many."""
    sites = find_sites(project, exported)
    is_present = source_paths(project) if sites else {}
    for path, site in sites.items():
        if site and (gone := sorted({each for each in site.sources if not is_present.get(each)})):
            names = ", ".join(gone[:3]) + ", …" * (len(gone) > 3)
            yield Problem(path, f"is a site that still has {names}. Export it again or delete it.")


def source_paths(project: Project) -> dict[str, bool]:
    """All that the wiki has had, each with whether it still has it."""
    with open_ledger(project.ledger_file) as ledger:
        sources = ledger.sources.all().values()
    present = {source.path for source in sources if not source.removed}
    return {source.path: source.path in present for source in sources}
