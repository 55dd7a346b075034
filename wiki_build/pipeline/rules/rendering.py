"""The text of every file but the log and the decisions."""

from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.hashing import digest_text
from wiki_build.ingest.paths import copy_path, figure_path
from wiki_build.links.selection import CLOSE
from wiki_build.pages.cutting import block_size
from wiki_build.pages.editing.overlay import Overlay, PageText, marks_of
from wiki_build.pages.rendering.disk import INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.pages.rendering.linking import render_copy
from wiki_build.pages.rendering.listings import IndexEntry, render_index, render_schema
from wiki_build.pages.rendering.page import (
    PageFrame,
    Part,
    Related,
    RelatedPage,
    links_in,
    opening_of,
    render_page,
)
from wiki_build.pages.rendering.seal import sealed, with_marks
from wiki_build.pages.titles import tidy
from wiki_build.pipeline.meta import json_list, link_rows, render_pages_json
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of, replaced_by_of
from wiki_build.pipeline.rules.inputs import (
    CONTENTS,
    CONVERTED,
    DATES,
    EDITS,
    PAGES,
    PLACED,
    SCANNED,
    SOURCES,
    index,
    page_path,
    rule,
    settings,
    source_path,
    source_text,
)
from wiki_build.pipeline.rules.languages import with_words
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.placing import name_of, pages_in_of, placement_of, reading_order_of
from wiki_build.pipeline.rules.reading import divided, outline_of
from wiki_build.pipeline.rules.resolving import destination
from wiki_build.store.records import Problem
from wiki_build.text.language import commonest, tag_of
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase
from wiki_build.text.words import content_stems


class File(NamedTuple):
    """What a build needs to know of a file that it may not have to write."""

    path: str
    digest: str
    warnings: tuple[Problem, ...] = ()
    figures: tuple[str, ...] = ()


class _Scanned:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __contains__(self, path: object) -> bool:
        return self._db.maybe(SCANNED, str(path)) is not None


@index(PAGES)
def incoming_of(db: Database, page: str) -> dict[str, tuple[float, str]]:
    """By the page that it links to: its rank there, and the reason to show.

    A page's only link comes first, since nothing else may lead back to that page.
    """
    links = db.get(links_of, page).links
    return {link.to: (link.confidence + (len(links) == 1), link.reason_back) for link in links}


@rule(PAGES, "the Related section of {}")
def related_of(db: Database, page: str) -> Related:
    """Its links; and the best pages that link to it and are not among those."""
    chosen, note = db.get(links_of, page), db.maybe(EDITS, page)
    links = {link.to: link.reason for link in chosen.links}
    incoming = {
        other: said for other, said in db.find(incoming_of, page).items() if other not in links
    }
    # A row that a person has typed in stays, with or without a reason of the build's.
    typed = [change.was for change in note.changes if change.text] if note else []

    def is_edited(other: str) -> bool:
        title = escape(db.get(name_of, other).title) if typed else ""
        return any(was.startswith("- [") and f"{title}]" in was for was in typed)

    kept = (other for other in chosen.spare if other not in incoming and is_edited(other))
    links |= {other: phrase(CLOSE, with_words(db, db.get(language_of, page))) for other in kept}
    best = sorted(incoming, key=lambda other: (-incoming[other][0], page_path(db, other)))
    best = best and best[: settings(db).links.limit]
    newer = db.get(replaced_by_of, page)
    back = sorted((*db.get(name_of, o), incoming[o][1], is_edited(o)) for o in best)
    return Related(
        tuple(RelatedPage(*db.get(name_of, o), said, is_edited(o)) for o, said in links.items()),
        tuple(RelatedPage(*each) for each in back),
        None if newer is None else tuple(p for s in newer for p in _counterpart(db, page, s)),
    )


def _counterpart(db: Database, page: str, source: str) -> list[RelatedPage]:
    """Of that source's pages, the one whose title is most like this one's, if it has any."""
    numbers = db.find(pages_in_of, f"source {source}")
    own = content_stems(db.get(name_of, page).title)

    def distance(other: str) -> tuple[int, int, str]:
        name = db.get(name_of, other)
        return len(own ^ content_stems(name.title)), numbers[other], name.path

    shown = [other for other in numbers if db.maybe(PAGES, other) is not None]
    shown.sort(key=distance)
    return [RelatedPage(*db.get(name_of, other), source_path(db, source)) for other in shown[:1]]


@rule(DATES, "{}")
def page_of(db: Database, page: str) -> PageText:
    claims, card, dates = db.get(claims_of, page), db.get(card_of, page), db.get(DATES, page)
    sources = [db.get(SOURCES, source) for source in db.get(PLACED, page).sources]
    frame = PageFrame(
        card=card,
        created=dates.created,
        updated=dates.updated,
        says=dates.says,
        language=with_words(db, db.get(language_of, page)),
        flavor=settings(db).flavor,
        sections=settings(db).page_types[card.type].sections,
        sources={source.id: (source.path, source.ingested) for source in sources},
        related=db.get(related_of, page),
        places={source.id: db.get(outline_of, source.id).places for source in sources},
        parts=db.get(parts_of, page),
        former_titles=db.get(PLACED, page).titles[:-1],
    )
    destinations = {}
    for source, target in (*db.get(placement_of, page).plan.shown_links, *links_in(frame.parts)):
        found = destination(db, source, target)
        where = page_path(db, found.where) if found.kind == "page" else found.where
        destinations[source, target] = replace(found, where=where)
    built, note = render_page(claims, frame, destinations), db.maybe(EDITS, page)
    marks = marks_of(built.text, note)
    if note is None:
        return PageText(with_marks(built.text, None, marks), built.warnings)
    text = sealed(card.path, Overlay(built.text, note).page(frame.language), dates.says)
    revision = note.revision if note.is_in_force else None
    return PageText(with_marks(text, revision, marks), built.warnings, built.text, note)


@rule(DATES)
def page_file_of(db: Database, page: str) -> File:
    text = db.get(page_of, page)
    return File(page_path(db, page), digest_text(text.text), text.warnings)


@rule(CONVERTED)
def copy_file_of(db: Database, source: str) -> File | None:
    """None unless a page that readers get cites it."""
    if not any(db.maybe(PAGES, page) for page in db.find(pages_in_of, f"source {source}")):
        return None
    path = source_path(db, source)
    figures = tuple(figure_path(path, name) for name in db.get(CONTENTS, source).figures)
    return File(copy_path(path), digest_text(copy_text(db, source)), figures=figures)


@rule(PAGES)
def language_of(db: Database, page: str) -> str:
    return tag_of(db.get(profile_of, page).language)


@rule((INDEX, PAGES_JSON, SCHEMA), "{}")
def listing_of(db: Database, name: str) -> dict[str, str]:
    """Texts by path, since an index may split."""
    if name == SCHEMA:
        return {SCHEMA: render_schema(settings(db).page_types)}
    cards = db.all(card_of)
    if name == PAGES_JSON:
        return {PAGES_JSON: render_pages_json(cards.values())}
    order = sorted(db.get(reading_order_of).items(), key=lambda item: item[1])
    entries = [IndexEntry(cards[page], depth) for page, (_, depth) in order]
    language = with_words(db, commonest(db.all(language_of).values()))
    return render_index(entries, language, settings(db).flavor, settings(db).index.split_above)


@rule(PAGES)
def link_rows_of(db: Database, page: str) -> tuple[str, str]:
    """Its path, and its part of the list of links."""
    link_set = db.get(links_of, page)
    paths = {each: page_path(db, each) for each in (page, *(link.to for link in link_set.links))}
    return paths[page], link_rows(page, link_set, paths)


@rule(ONCE, keeps="nothing")
def links_json_of(db: Database, _: str) -> dict[str, str]:
    """Too large to store again with each change of a link."""
    return {LINKS_JSON: json_list(rows for _, rows in sorted(db.all(link_rows_of).values()))}


@rule((INDEX, PAGES_JSON, SCHEMA, LINKS_JSON))
def listing_files_of(db: Database, name: str) -> dict[str, str]:
    """Hashes by path."""
    return {path: digest_text(text) for path, text in listing_texts(db, name).items()}


def listing_texts(db: Database, name: str) -> dict[str, str]:
    return db.get(links_json_of) if name == LINKS_JSON else db.get(listing_of, name)


def copy_text(db: Database, source: str) -> str:
    return render_copy(source_path(db, source), source_text(db, source), _Scanned(db))


# What a page shows of its children.


@rule(PAGES)
def parts_of(db: Database, page: str) -> tuple[Part, ...]:
    """A module's page has its classes already, and a distilled one follows no source's order."""
    placement = db.get(placement_of, page)
    if not placement.children or placement.topic.code or db.get(PLACED, page).is_distilled:
        return ()
    blocks = divided(db, db.get(PLACED, page).source).blocks
    own_size = sum(block_size(blocks[place]) for place in placement.topic.blocks)
    room = (settings(db).pages.max_size - own_size) // len(placement.children)
    parts = []
    for child in placement.children:
        topic = db.get(placement_of, child).topic
        start = topic.blocks[0] if topic.heading is None else topic.heading
        level, depth = blocks[start].level, 1
        for place in reversed(placement.topic.blocks):
            if place < start and 0 < blocks[place].level < level:
                level, depth = blocks[place].level, depth + 1
        # What a person has struck out or corrected there is not repeated here.
        written = {(blocks[place].first, blocks[place].text) for place in topic.blocks}
        claims = db.get(claims_of, child).claims
        edited = (n for n, c in enumerate(claims) if (c.block.first, c.block.text) not in written)
        intact = claims[: next(edited, len(claims))]
        name = topic.title if topic.heading is None else tidy(blocks[start].text)
        opening = opening_of(intact, room)
        # With neither, there is nothing of the source's to show, and Related lists it.
        if opening or topic.heading is not None:
            parts.append(Part(page_path(db, child), name, blocks[start].first, depth, opening))
    return tuple(parts)
