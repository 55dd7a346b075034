"""Part of stage 5: where each of the authors' links leads."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from wiki_build.build.state import Build
from wiki_build.build.survey import is_file
from wiki_build.build.targets import OUTLINE
from wiki_build.ledger.records import Problem
from wiki_build.links.resolver import Destination, LinkableSource, Resolver
from wiki_build.pages.outline import Target
from wiki_build.sources.formats import is_code
from wiki_build.text.language import fold
from wiki_build.writing.findings import Finding


def resolve_authors_links(build: Build) -> dict[str, LinkableSource]:
    """Returns each source's pages, by its path."""

    def exists(path: str) -> bool:
        return build.probes.setdefault(path, is_file(build.project, path))

    quoted: dict[str, dict[int, str]] = defaultdict(dict)
    distilled: dict[str, list[tuple[Finding, str]]] = defaultdict(list)
    for page, record in (build.pages | build.withheld).items():
        if record.sources and not record.is_distilled:
            quoted[record.source][record.number] = page
        plan = build.placements[page].plan if page in build.pages else build.withheld_plans[page]
        for finding in plan.findings:
            distilled[finding.claim.source].append((finding, page))
    outlines = {source: build.rebuilder.value(OUTLINE, source) for source in build.live_sources}
    sources = {
        build.paths[source]: _distilled(build, source, distilled[source])
        if source in distilled
        else LinkableSource(outline, tuple(page for _, page in sorted(quoted[source].items())))
        for source, outline in outlines.items()
    }
    scan = build.survey.scan
    resolver = Resolver(sources, scan.attachments, scan.folders, exists)
    own = {
        fold(name): page
        for page, record in build.pages.items()
        if record.origin == "person"
        for topic in [build.placements[page].topic]
        for name in (*topic.aliases, topic.title, posixpath.basename(record.path)[:-3])
    }
    for source, outline in outlines.items():
        targets = {target for topic in outline.topics for target, _ in topic.links}
        targets |= {
            target for finding, _ in distilled.get(source, ()) for target, _ in finding.links
        }
        build.destinations[source] = {
            t: _published(build, t, _resolved(build, resolver, source, t), own) for t in targets
        }

    linked = {d.where for found in build.destinations.values() for d in found.values()}
    reason = "not in a format that is read, and no source links to it"
    build.skipped += [Problem(path, reason) for path in scan.attachments - linked]
    return sources


def _resolved(build: Build, resolver: Resolver, source: str, target: Target) -> Destination:
    """A link to some lines of code leads to the file, since no page has them by number."""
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
