"""Part of stage 5: where each of the authors' links leads."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import msgspec

from wiki_build.build.focus import changed_in_lookup, pages_of
from wiki_build.build.state import Build
from wiki_build.build.survey import is_file
from wiki_build.build.targets import OUTLINE
from wiki_build.hashing import digest_value
from wiki_build.ledger.records import Problem
from wiki_build.links.resolver import Destination, LinkableSource, Resolver
from wiki_build.pages.outline import Outline, Target
from wiki_build.project import WIKI_FOLDER
from wiki_build.sources.copies import FIGURE, figure_path
from wiki_build.sources.formats import is_code
from wiki_build.text.language import fold
from wiki_build.writing.findings import Finding


class _Resolution(NamedTuple):
    # Both by source.
    destinations: dict[str, dict[Target, Destination]]
    digests: dict[str, str]
    probes: dict[str, bool]
    # The pages and files that are linked to.
    linked: set[str]


def resolve_authors_links(build: Build) -> dict[str, LinkableSource]:
    """Returns each source's pages, by its path."""
    outlines = build.rebuilder.values(OUTLINE, build.live_sources)
    sources, targets = _linkable(build, outlines)
    own = {
        fold(name): page
        for page, record in build.pages.items()
        if record.origin == "person"
        for topic in [build.placements[page].topic]
        for name in (*topic.aliases, topic.title, posixpath.basename(record.path)[:-3])
    }
    scan, memory = build.survey.scan, build.memory
    faces = memory.each("faces", sources, lambda path: sources[path].face)
    withheld = {page: record.source for page, record in build.withheld.items()}
    files = scan.attachments, scan.folders, scan.private
    given = (faces, targets, [*faces], [*targets], own, withheld, files)
    resolve = partial(_resolve, build, sources, targets, own)
    found = memory.whole("resolution", given, resolve)
    if any(is_file(build.project, path) != was for path, was in found.probes.items()):
        memory.forget("resolution")
        found = memory.whole("resolution", given, resolve)
    build.destinations, build.probes = found.destinations, build.probes | found.probes

    redirected = changed_in_lookup(build, "destinations", found.digests)
    if renamed := build.renamed & found.linked:
        redirected |= {
            source
            for source, destinations in found.destinations.items()
            if any(destination.where in renamed for destination in destinations.values())
        }
    build.redirected = pages_of(build, redirected)
    reason = "not in a format that is read, and no source links to it"
    build.skipped += [
        Problem(path, scan.not_read.get(path, reason)) for path in scan.attachments - found.linked
    ]
    return sources


def _linkable(
    build: Build, outlines: Mapping[str, Outline]
) -> tuple[dict[str, LinkableSource], dict[str, set[Target]]]:
    """Each source as links see it, by its path; and its own links, by its id."""
    quoted: dict[str, list[tuple[int, str]]] = {source: [] for source in outlines}
    distilled: dict[str, list[tuple[Finding, str]]] = defaultdict(list)
    for page, record in (build.pages | build.withheld).items():
        if record.is_distilled:
            is_shown = page in build.pages
            plan = build.placements[page].plan if is_shown else build.withheld_plans[page]
            for finding in plan.findings:
                distilled[finding.claim.source].append((finding, page))
        elif record.origin == "sources":
            quoted[record.source].append((record.number, page))

    def linkable(source: str) -> tuple[LinkableSource, set[Target]]:
        outline, placed = outlines[source], distilled.get(source, [])
        targets = {target for topic in outline.topics for target, _ in topic.links}
        targets |= {target for finding, _ in placed for target, _ in finding.links}
        if placed:
            return _distilled(build, source, placed), targets
        return LinkableSource(outline, tuple(page for _, page in sorted(quoted[source]))), targets

    given = {
        source: (outline, quoted[source], distilled.get(source), build.distilled.get(source))
        for source, outline in outlines.items()
    }
    found = build.memory.each("linkable", given, linkable)
    by_path = {build.paths[source]: each for source, (each, _) in found.items()}
    return by_path, {source: targets for source, (_, targets) in found.items()}


def _resolve(
    build: Build,
    sources: Mapping[str, LinkableSource],
    targets: Mapping[str, set[Target]],
    own: dict[str, str],
) -> _Resolution:
    probes: dict[str, bool] = {}

    def exists(path: str) -> bool:
        return not scan.is_private(path) and probes.setdefault(path, is_file(build.project, path))

    scan = build.survey.scan
    resolver = Resolver(sources, scan.attachments, scan.folders, exists)
    destinations = {
        source: {t: _published(build, t, _resolved(build, resolver, source, t), own) for t in links}
        for source, links in targets.items()
    }
    digests = {
        source: digest_value(sorted(map(msgspec.json.encode, found.items())))[:16]
        for source, found in destinations.items()
        if found
    }
    linked = {each.where for found in destinations.values() for each in found.values()}
    return _Resolution(destinations, digests, probes, linked)


def _resolved(build: Build, resolver: Resolver, source: str, target: Target) -> Destination:
    """A link to some lines of code leads to the file, since no page has them by number."""
    if figure := FIGURE.fullmatch(target.text):
        path = f"{WIKI_FOLDER}/{figure_path(build.paths[source], figure[1])}"
        is_stored = figure[1] in build.sources[source].figures
        return Destination("file", path) if is_stored else Destination("nowhere")
    found = resolver.resolve(build.paths[source], target)
    name, _, fragment = target.text.partition("#")
    if is_code(name) and re.fullmatch(r"L\d+(-L?\d+)?", fragment) and found.where in build.pages:
        return Destination("file", build.paths[build.pages[found.where].source], fragment)
    return found


def _published(
    build: Build, target: Target, found: Destination, own: dict[str, str]
) -> Destination:
    """A wikilink may name one of people's `own` pages. For a withheld page there is its source."""
    if found.kind == "nowhere" and target.is_wikilink and fold(target.text.strip()) in own:
        return Destination("page", own[fold(target.text.strip())])
    if found.kind == "page" and found.where in build.withheld:
        return Destination("file", build.paths[build.withheld[found.where].source])
    return found


def _distilled(build: Build, source: str, placed: list[tuple[Finding, str]]) -> LinkableSource:
    """A link to a source or a section leads to the page that has most of its claims."""
    outline, subject = build.rebuilder.value(OUTLINE, source), build.distilled[source].subjects[0]
    placed = sorted(placed, key=lambda pair: pair[0].unit)
    main = next((page for finding, page in placed if finding.subject == subject.key), placed[0][1])
    by_position, by_heading = defaultdict(list), defaultdict(list)
    for finding, page in placed:
        by_position[finding.position].append(page)
        by_heading[finding.claim.under].append(page)
    pages = [
        _commonest(page for block in topic.blocks for page in by_position[block]) or main
        for topic in outline.topics[1:]
    ]
    sections = {heading: _commonest(found) for heading, found in by_heading.items() if heading}
    return LinkableSource(outline, (main, *pages), sections)


def _commonest(pages: Iterable[str]) -> str:
    return next((page for page, _ in Counter(pages).most_common(1)), "")
