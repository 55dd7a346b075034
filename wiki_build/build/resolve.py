"""Part of stage 5: where each of the authors' links leads."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from wiki_build.build.state import Build
from wiki_build.build.survey import is_file
from wiki_build.build.targets import OUTLINE
from wiki_build.ledger.records import Problem
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.writing.findings import Finding


def resolve_authors_links(build: Build) -> None:
    def exists(path: str) -> bool:
        return build.probes.setdefault(path, is_file(build.project, path))

    quoted: dict[str, dict[int, str]] = defaultdict(dict)
    distilled: dict[str, list[tuple[Finding, str]]] = defaultdict(list)
    for page, record in build.pages.items():
        if not record.is_distilled:
            quoted[record.source][record.number] = page
        for finding in build.placements[page].plan.findings:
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
    for source, outline in outlines.items():
        targets = {target for topic in outline.topics for target, _ in topic.links}
        targets |= {
            target for finding, _ in distilled.get(source, ()) for target, _ in finding.links
        }
        build.destinations[source] = {t: resolver.resolve(build.paths[source], t) for t in targets}

    linked = {d.where for found in build.destinations.values() for d in found.values()}
    reason = "not Markdown or text, and no source links to it"
    build.skipped += [Problem(path, reason) for path in scan.attachments - linked]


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
