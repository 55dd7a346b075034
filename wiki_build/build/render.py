"""Stage 6: the bytes of every file but the log."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, CLAIMS, LINKS, LISTING, OUTLINE, PAGE, PROFILE, RELATED
from wiki_build.editing.overlay import Overlay, PageText
from wiki_build.hashing import digest_text, digest_value
from wiki_build.links.backlinks import backlinks
from wiki_build.publishing.copies import render_copy
from wiki_build.publishing.disk import DECISIONS_JSON, INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.publishing.index import IndexEntry, render_index
from wiki_build.publishing.meta import one_row_a_line, render_links_json, render_pages_json
from wiki_build.publishing.page import PageFrame, Related, RelatedPage, render_page
from wiki_build.publishing.schema import render_schema
from wiki_build.publishing.seal import sealed
from wiki_build.publishing.shared_decisions import shared_rows
from wiki_build.sources.copies import copy_path
from wiki_build.sources.formats import is_converted
from wiki_build.text.language import Language


def render_files(build: Build) -> None:
    build.progress.stage("Rendering pages", len(build.pages))
    link_sets = {page: build.rebuilder.value(LINKS, page) for page in build.pages}
    incoming = backlinks(link_sets, build.paths, build.settings.links.limit)
    _copies(build)
    for page in build.pages:
        outgoing = [(link.to, link.reason) for link in link_sets[page].links]
        _related(build, page, outgoing, incoming[page])
        if build.pages[page].origin != "person":
            _page(build, page)
        build.progress.advance()
    _listings(build)


def _copies(build: Build) -> None:
    """They come first, so that no page is published before the lines that it cites."""
    for source in sorted({s for record in build.pages.values() for s in record.sources}):
        if is_converted(path := build.paths[source]):
            text, documents = build.text_of(source), build.survey.scan.documents
            build.files[copy_path(path)] = render_copy(path, text, documents)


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
        if note is None:
            return PageText(built.text, built.warnings)
        text = sealed(record.path, Overlay(built.text, note).page(frame.language), record.says)
        return PageText(text, built.warnings, built.text, note)

    made.ensure(PAGE, page, inputs, make)
    build.files[record.path] = made.value(PAGE, page).text
    build.warnings += made.value(PAGE, page).warnings


def _listings(build: Build) -> None:
    made, settings = build.rebuilder, build.settings
    cards = {page: made.value(CARD, page) for page in build.pages}
    card_inputs = {k: v for page in cards for k, v in made.input(CARD, page).items()}
    link_inputs = {
        k: v for page in cards for k, v in (made.input(LINKS, page) | build.name_of(page)).items()
    }
    entries = [IndexEntry(card, build.placements[page].depth) for page, card in cards.items()]
    counts = Counter(made.value(PROFILE, page).language for page in cards)
    language: Language = "zh" if counts["zh"] > counts["en"] else "en"
    layout = [language, *((page, build.placements[page].depth) for page in cards)]

    made.ensure(
        LISTING,
        PAGES_JSON,
        card_inputs,
        lambda: {PAGES_JSON: render_pages_json(cards.values())},
    )
    made.ensure(
        LISTING,
        LINKS_JSON,
        link_inputs,
        lambda: {
            LINKS_JSON: render_links_json({p: made.value(LINKS, p) for p in cards}, build.paths)
        },
    )
    made.ensure(
        LISTING,
        SCHEMA,
        build.setting("types"),
        lambda: {SCHEMA: render_schema(settings.page_types)},
    )
    made.ensure(
        LISTING,
        INDEX,
        card_inputs
        | build.setting("flavor")
        | build.setting("index")
        | {"its layout": digest_value(layout)},
        lambda: render_index(entries, language, settings.flavor, settings.index.split_above),
    )
    for listing in (PAGES_JSON, LINKS_JSON, SCHEMA, INDEX):
        build.files |= made.value(LISTING, listing)
    if (rows := shared_rows(build.decisions)) or DECISIONS_JSON in build.survey.wiki_files:
        build.files[DECISIONS_JSON] = one_row_a_line(rows)
