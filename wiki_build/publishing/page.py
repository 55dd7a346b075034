"""A page's Markdown."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from wiki_build.documents.places import Places
from wiki_build.ledger.records import Problem
from wiki_build.pages.claims import PageClaims
from wiki_build.publishing.body import Body
from wiki_build.publishing.linking import Linker, titled
from wiki_build.publishing.references import Destinations
from wiki_build.publishing.seal import sealed
from wiki_build.settings import Flavor
from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import Language
from wiki_build.text.markup import escape, escape_heading
from wiki_build.text.phrases import phrase

RELATED, SOURCES = "Related", "Sources"
_NO_SOURCES = "Its sources are gone; the rest was written by hand."


class Card(Struct, frozen=True):
    """A page as the index and `meta/pages.json` show it."""

    path: str
    title: str
    type: str
    aliases: tuple[str, ...]
    summary: str
    tags: tuple[str, ...]
    category: str
    sources: tuple[str, ...]


class RelatedPage(Struct, frozen=True):
    path: str
    title: str
    reason: str


class Related(Struct, frozen=True):
    links: tuple[RelatedPage, ...]
    linked_from: tuple[RelatedPage, ...]


class PageFrame(Struct, frozen=True):
    """What stands around a page's claims."""

    card: Card
    created: str
    updated: str
    says: str
    language: Language
    flavor: Flavor
    sections: tuple[str, ...]
    # Source id to its path and ingest date.
    sources: dict[str, tuple[str, str]]
    related: Related
    places: dict[str, Places]


class RenderedPage(Struct, frozen=True):
    text: str
    warnings: tuple[Problem, ...]


def render_page(page: PageClaims, frame: PageFrame, destinations: Destinations) -> RenderedPage:
    card, linker = frame.card, Linker(frame.card.path, frame.flavor)
    paths = {source: path for source, (path, _) in frame.sources.items()}
    related = {other.title: other.path for other in frame.related.links}
    writer = Body(linker, destinations, paths, frame.language, related, frame.places)
    body = [
        f"# {escape_heading(card.title)}",
        *(writer.article(page) if page.sections else writer.excerpt(page, frame.sections)),
        writer.heading(RELATED),
        *_related(frame, linker),
        writer.heading(SOURCES),
        "\n".join(_sources(page, frame, linker, writer)) or phrase(_NO_SOURCES, frame.language),
    ]
    fields = {
        "title": card.title,
        "type": card.type,
        "tags": list(card.tags),
        "sources": list(card.sources),
        "created": date.fromisoformat(frame.created),
        "updated": date.fromisoformat(frame.updated),
        "aliases": list(card.aliases),
        "summary": card.summary,
        "category": card.category,
        "linked_pages": [related.path for related in frame.related.links],
        "confidence": page.confidence,
    }
    if page.is_stale:
        fields["stale"] = True
    text = with_front_matter(dump_fields(fields, quickly=True), "\n" + "\n\n".join(body))
    warnings = tuple(dict.fromkeys(writer.references.warnings))
    return RenderedPage(sealed(card.path, text, frame.says), warnings)


def _related(frame: PageFrame, linker: Linker) -> list[str]:
    def listed(pages: tuple[RelatedPage, ...]) -> str:
        return "\n".join(f"- {titled(linker, p.title, p.path)} — {p.reason}" for p in pages)

    pieces = [listed(frame.related.links)] if frame.related.links else []
    if frame.related.linked_from:
        pieces += [phrase("Linked from:", frame.language), listed(frame.related.linked_from)]
    return pieces or [phrase("No related pages yet.", frame.language)]


def _sources(page: PageClaims, frame: PageFrame, linker: Linker, writer: Body) -> Iterator[str]:
    for source, (path, ingested) in sorted(frame.sources.items(), key=lambda item: item[1]):
        when = phrase("ingested {date}", frame.language, date=ingested)
        yield f"- {linker.file(escape(path), path)} — {when}"
        yield from writer.quotes(page, source)
