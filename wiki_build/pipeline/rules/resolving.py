"""Where each of the authors' links leads."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from msgspec import Struct

from wiki_build.distill.findings import Findings
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.ingest.formats import is_code
from wiki_build.ingest.paths import FIGURE, figure_path
from wiki_build.links.resolver import BaseResolver, LinkableSource, file_keys, source_keys
from wiki_build.pages.outline import Destination, Outline, Target
from wiki_build.pipeline.rules.inputs import (
    CONTENTS,
    FILES,
    OUTSIDE,
    OWN,
    PAGES,
    PLACED,
    SOURCES,
    index,
    page_path,
    rule,
    source_path,
)
from wiki_build.pipeline.rules.placing import pages_in_of, plan_for
from wiki_build.pipeline.rules.reading import distilled, outline_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import fold


class Destinations(Struct, frozen=True):
    """Of one source's links."""

    by_target: dict[str, Destination]
    # The paths outside the scan at which they looked for a file.
    probes: tuple[str, ...]

    def of(self, target: Target) -> Destination:
        return self.by_target[_key(target)]


@rule(SOURCES)
def linkable_of(db: Database, source: str) -> LinkableSource:
    outline, found = db.get(outline_of, source), distilled(db, source)
    if found and found.subjects:
        return _distilled(db, source, outline, found)
    numbers = db.find(pages_in_of, source)
    return LinkableSource.of(outline, tuple(sorted(numbers, key=numbers.__getitem__)))


@index(SOURCES)
def link_keys_of(db: Database, source: str) -> dict[str, tuple[str, int]]:
    path, has_pages = source_path(db, source), bool(db.get(linkable_of, source).pages)
    keys = source_keys(path, db.get(outline_of, source), has_pages=has_pages)
    return {key: (path, number) for key, number in keys.items()}


@index(ONCE)
def attachment_keys_of(db: Database, _: str) -> dict[str, dict[str, dict[str, int]]]:
    """First by a key's last name, which the many readings of one link share."""
    found: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    for path in db.get(FILES, "attachments"):
        for key in file_keys(path):
            found[key.rpartition("/")[2]].setdefault(key, {})[path] = 0
    return dict(found)


class _Resolver(BaseResolver):
    """For the links of one source, which then depend only on what they have looked up."""

    def __init__(self, db: Database, source: str) -> None:
        super().__init__(db.get(FILES, "source folders"))
        self._db, self._ids = db, {source_path(db, source): source}
        self._filed: dict[str, dict[str, int]] = {}

    def filed(self, key: str) -> Mapping[str, int]:
        if key not in self._filed:
            sources = self._db.find(link_keys_of, key)
            self._ids |= {path: source for source, (path, _) in sources.items()}
            others = self._db.entry(attachment_keys_of, key.rpartition("/")[2]) or {}
            self._filed[key] = dict(sources.values()) | others.get(key, {})
        return self._filed[key]

    def source(self, path: str) -> LinkableSource | None:
        return self._db.get(linkable_of, self._ids[path]) if path in self._ids else None

    def mounts(self) -> Collection[str]:
        return self._db.get(mounts_of)


@rule(SOURCES)
def proven_mounts_of(db: Database, source: str) -> set[str] | None:
    found = _Resolver(db, source).proven_mounts(source_path(db, source), db.get(outline_of, source))
    return set(found) or None


@rule(ONCE)
def mounts_of(db: Database, _: str) -> set[str]:
    return {mount for own in db.all(proven_mounts_of).values() for mount in own}


@index(PAGES)
def other_names_of(db: Database, page: str) -> dict[str, str]:
    """Its path, under its former titles; or under all its names, if a person wrote it."""
    own, path = db.maybe(OWN, page), page_path(db, page)
    names = db.get(PLACED, page).titles[:-1]
    if own and own.document:
        names = (*own.topic.aliases, own.topic.title, posixpath.basename(path)[:-3])
    return dict.fromkeys(map(fold, names), path)


@rule(SOURCES)
def destinations_of(db: Database, source: str) -> Destinations | None:
    found = distilled(db, source)
    targets = {target for topic in db.get(outline_of, source).topics for target, _ in topic.links}
    targets |= {t for finding in (found.findings if found else ()) for t, _ in finding.links}
    if not targets:
        return None
    probes, resolver = set(), _Resolver(db, source)

    def exists(path: str) -> bool:
        probes.add(path)
        return bool(db.maybe(OUTSIDE, path))

    resolve = partial(resolver.resolve, source_path(db, source), exists=exists)
    by_target = {
        _key(target): _published(db, target, _resolved(db, source, target, resolve))
        for target in sorted(targets)
    }
    return Destinations(by_target, tuple(sorted(probes)))


@rule(SOURCES)
def linked_files_of(db: Database, source: str) -> tuple[list[str], tuple[str, ...]] | None:
    """The files that its links lead to, and the paths that they probed."""
    if (found := db.maybe(destinations_of, source)) is None:
        return None
    files = sorted({each.where for each in found.by_target.values() if each.kind == "file"})
    return (files, found.probes) if files or found.probes else None


def destination(db: Database, source: str, target: Target) -> Destination:
    found = db.get(destinations_of, source)
    assert found
    return found.of(target)


def _key(target: Target) -> str:
    return f"{target.is_wikilink:d}{target.text}\0{target.fallback}"


def _resolved(
    db: Database, source: str, target: Target, resolve: Callable[[Target], Destination]
) -> Destination:
    """A link to some lines of code leads to the file, since no page has them by number."""
    if figure := FIGURE.fullmatch(target.text):
        path = f"{WIKI_FOLDER}/{figure_path(source_path(db, source), figure[1])}"
        is_stored = figure[1] in db.get(CONTENTS, source).figures
        return Destination("file", path) if is_stored else Destination("nowhere")
    found = resolve(target)
    name, _, fragment = target.text.partition("#")
    is_to_lines = is_code(name) and re.fullmatch(r"L\d+(-L?\d+)?", fragment)
    if is_to_lines and found.kind == "page" and db.maybe(PAGES, found.where):
        return Destination("file", source_path(db, db.get(PLACED, found.where).source), fragment)
    return found


def _published(db: Database, target: Target, found: Destination) -> Destination:
    """A wikilink may use a name that no source gives. For a withheld page there is its source."""
    if found.kind == "nowhere" and target.is_wikilink:
        if own := db.find(other_names_of, fold(target.text.strip())):
            return Destination("page", max(own, key=own.__getitem__))
    elif found.kind == "page" and not db.maybe(PAGES, found.where):
        return Destination("file", source_path(db, db.get(PLACED, found.where).source))
    return found


def _distilled(db: Database, source: str, outline: Outline, found: Findings) -> LinkableSource:
    """A link to a source or a section leads to the page that has most of its claims."""
    records = (db.get(PLACED, page) for page in db.find(pages_in_of, f"source {source}"))
    homes = {f.id: record.id for record in records for f in plan_for(db, record).findings}
    placed = [(finding, homes[finding.id]) for finding in found.findings if finding.id in homes]
    subject = found.subjects[0].key
    main = next((page for finding, page in placed if finding.subject == subject), placed[0][1])
    by_position, by_heading = defaultdict(list), defaultdict(list)
    for finding, page in placed:
        by_position[finding.position].append(page)
        by_heading[finding.claim.under].append(page)
    pages = [
        _commonest(page for block in topic.blocks for page in by_position[block]) or main
        for topic in outline.topics[1:]
    ]
    sections = {heading: _commonest(own) for heading, own in by_heading.items() if heading}
    return LinkableSource.of(outline, (main, *pages), sections)


def _commonest(pages: Iterable[str]) -> str:
    return next((page for page, _ in Counter(pages).most_common(1)), "")
