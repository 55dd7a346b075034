"""What a site was exported with, and where the wiki's sites lie. `serve.site` renders them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from wiki_build.answering.scope import Scope
from wiki_build.ingest.clutter import EXPORT_MANIFEST
from wiki_build.pipeline.known_bundles import KnownBundles
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Problem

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
