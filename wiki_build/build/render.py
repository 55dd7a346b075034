"""Stage 6: the bytes of every file but the log."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from wiki_build.build.focus import gone_pages, pages_among
from wiki_build.build.listings import render_listings
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, CLAIMS, LINKS, OUTLINE, PAGE, PROFILE, RELATED
from wiki_build.editing.marks import packed_marks
from wiki_build.editing.overlay import Overlay, PageText
from wiki_build.hashing import digest_text, digest_value
from wiki_build.links.backlinks import backlinks
from wiki_build.links.selection import LinkSet
from wiki_build.publishing.copies import render_copy
from wiki_build.publishing.page import PageFrame, Related, RelatedPage, render_page
from wiki_build.publishing.seal import sealed, with_marks
from wiki_build.sources.copies import copy_path, figure_path
from wiki_build.sources.formats import is_converted


def render_files(build: Build) -> None:
    made = build.rebuilder
    link_sets = made.values(LINKS, build.pages)
    relinked = _relinked(build, link_sets)
    build.progress.stage("Rendering pages", len(relinked))
    incoming = backlinks(relinked, link_sets, build.paths, build.settings.links.limit)
    for page in relinked:
        outgoing = [(link.to, link.reason) for link in link_sets[page].links]
        _related(build, page, outgoing, incoming[page])
        build.progress.advance()
    _copies(build)
    built = {page: record for page, record in build.pages.items() if record.origin != "person"}
    missing = (p for p, record in built.items() if record.path not in build.survey.wiki_files)
    stirred = made.all_changed(RELATED).union(build.composed, build.redirected, missing)
    for page in pages_among(build, stirred):
        if page in built:
            _page(build, page)
    texts = made.values(PAGE, built)
    build.stage("pages", {built[page].path: text.text for page, text in texts.items()})
    build.warnings += (warning for text in texts.values() for warning in text.warnings)
    render_listings(build, link_sets)


def _relinked(build: Build, link_sets: Mapping[str, LinkSet]) -> list[str]:
    """The pages at either end of a link that has changed, or whose other end has a new name."""
    made = build.rebuilder
    if not build.is_narrow:
        return list(build.pages)
    origins = made.all_changed(LINKS) | build.renamed
    before = (made.previous(LINKS, page) for page in origins | gone_pages(build))
    both = (*filter(None, before), *(link_sets[page] for page in origins))
    pages = origins.union(link.to for link_set in both for link in link_set.links)
    for page, link_set in link_sets.items() if build.renamed else ():
        if any(link.to in build.renamed for link in link_set.links):
            pages.add(page)
    return pages_among(build, pages)


def _copies(build: Build) -> None:
    """They come first, so that no page is published before the lines that it cites."""
    documents = build.survey.scan.documents
    paths = {source: record.path for source, record in build.live_sources.items()}
    converted = build.memory.whole(
        "converted", paths, lambda: {source for source in paths if is_converted(paths[source])}
    )
    cited = {s for record in build.pages.values() for s in record.sources} if converted else set()
    # A copy's links depend on which other files there are.
    others = build.memory.whole("documents", set(documents), object)
    given = {
        source: (build.sources[source], build.new_texts.get(source), others)
        for source in sorted(converted & cited)
    }
    copies = build.memory.each(
        "copies", given, lambda source: render_copy(paths[source], build.text_of(source), documents)
    )
    build.stage("copies", {copy_path(paths[source]): text for source, text in copies.items()})
    build.figures = {
        figure_path(paths[source], name): source
        for source in copies
        for name in build.sources[source].figures
    }


def _related(
    build: Build,
    page: str,
    outgoing: Sequence[tuple[str, str]],
    incoming: Sequence[tuple[str, str]],
) -> None:
    def shown(links: Sequence[tuple[str, str]]) -> tuple[RelatedPage, ...]:
        return tuple(
            RelatedPage(build.paths[other], build.placements[other].topic.title, reason)
            for other, reason in links
        )

    inputs = build.rebuilder.input(LINKS, page)
    for other, _ in (*outgoing, *incoming):
        inputs |= build.name_of(other)
    for other, _ in incoming:
        inputs |= build.rebuilder.input(LINKS, other)
    build.rebuilder.ensure(RELATED, page, inputs, lambda: Related(shown(outgoing), shown(incoming)))


def _page(build: Build, page: str) -> None:
    made, record = build.rebuilder, build.pages[page]
    card, sources = made.value(CARD, page), [build.sources[source] for source in record.sources]
    frame = PageFrame(
        card=card,
        created=record.created,
        updated=record.updated,
        says=record.says,
        language=made.value(PROFILE, page).language,
        flavor=build.settings.flavor,
        sections=build.settings.page_types[card.type].sections,
        sources={source.id: (source.path, source.ingested) for source in sources},
        related=made.value(RELATED, page),
        places={s.id: made.value(OUTLINE, s.id).places for s in sources},
    )
    destinations = {}
    for source, target in build.placements[page].plan.shown_links:
        found = build.destinations[source][target]
        where = build.paths[found.where] if found.kind == "page" else found.where
        destinations[source, target] = replace(found, where=where)
    inputs = {
        **made.input(CLAIMS, page),
        **made.input(CARD, page),
        **made.input(RELATED, page),
        **build.setting("flavor"),
        "the wording of its headings": digest_value([frame.language, frame.sections]),
        "its date": digest_value(
            [record.created, record.updated, record.says, *(s.ingested for s in sources)]
        ),
        **{f"place:{source.id}": digest_text(source.path) for source in sources[1:]},
    }
    if any(frame.places.values()):
        inputs["the pages of its originals"] = digest_value(frame.places)
    for (_, target), found in destinations.items():
        if found.kind != "web":
            name = f"[[{target.text}]]{target.fallback}" if target.is_wikilink else target.text
            # Two sources may write the same link.
            inputs[f"link:{name}"] = digest_value([inputs.get(f"link:{name}"), found])
    if record.path in build.files_before and record.path not in build.survey.wiki_files:
        made.demand(PAGE.key(page), "its file was missing")
    if note := build.notes.get(page):
        inputs[f"edits:{page}"] = digest_value(note)

    def make() -> PageText:
        built = render_page(made.value(CLAIMS, page), frame, destinations)
        marks = packed_marks(built.text, note)
        if note is None:
            return PageText(with_marks(built.text, None, marks), built.warnings)
        text = sealed(record.path, Overlay(built.text, note).page(frame.language), record.says)
        revision = note.revision if note.is_in_force else None
        return PageText(with_marks(text, revision, marks), built.warnings, built.text, note)

    made.ensure(PAGE, page, inputs, make)
