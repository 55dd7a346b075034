"""A page's Markdown."""

import html
import posixpath
import re
from collections.abc import Mapping
from datetime import date

import frontmatter
from msgspec import Struct

from wiki_build.documents.model import Parts, Ref, without_refs
from wiki_build.documents.passages import plain_text
from wiki_build.ledger.records import Problem
from wiki_build.links.resolver import Destination
from wiki_build.pages.claims import Claim, PageClaims
from wiki_build.pages.outline import Target
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.linking import Linker, html_image, titled, web_url, with_title
from wiki_build.publishing.seal import sealed
from wiki_build.settings import Flavor
from wiki_build.text.language import Language
from wiki_build.text.markup import escape, escape_heading
from wiki_build.text.phrases import phrase

RELATED, SOURCES = "Related", "Sources"
# A quotation is as sure as its source.
_VERBATIM_CONFIDENCE = 1.0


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


class RenderedPage(Struct, frozen=True):
    text: str
    warnings: tuple[Problem, ...]


def render_page(
    page: PageClaims, frame: PageFrame, destinations: Mapping[Target, Destination]
) -> RenderedPage:
    """In `destinations`, a page is given by its path."""
    writer = _Writer(frame, destinations)
    card = frame.card
    body = [f"# {escape_heading(card.title)}", *writer.sections(page), *writer.closing_sections()]
    post = frontmatter.Post("\n\n".join(body))
    post.metadata = {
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
        "confidence": _VERBATIM_CONFIDENCE,
    }
    text = frontmatter.dumps(post, sort_keys=False, width=2**30)
    return RenderedPage(sealed(card.path, text, frame.says), tuple(dict.fromkeys(writer.warnings)))


class _Writer:
    def __init__(self, frame: PageFrame, destinations: Mapping[Target, Destination]) -> None:
        self._frame = frame
        self._destinations = destinations
        self._linker = Linker(frame.card.path, frame.flavor)
        self.warnings: list[Problem] = []

    def sections(self, page: PageClaims) -> list[str]:
        """The opening text goes under the type's first section, and the rest under its second."""
        names = self._frame.sections
        pieces: list[str] = []
        current, has_opened = None, False
        for claim in page.claims:
            is_later_part = claim.block.level == 1 and has_opened
            has_opened |= claim.block.kind != "heading"
            wanted = names[:2][-1] if is_later_part else current or names[0]
            if wanted != current:
                current = wanted
                pieces.append(self._heading(wanted))
            pieces.append(self._claim(claim))
        return pieces

    def closing_sections(self) -> list[str]:
        frame, language = self._frame, self._frame.language
        related = [self._page_list(frame.related.links)] if frame.related.links else []
        if frame.related.linked_from:
            related += [
                phrase("Linked from:", language),
                self._page_list(frame.related.linked_from),
            ]
        sources = "\n".join(
            f"- {self._linker.file(escape(path), path)} — "
            + phrase("ingested {date}", language, date=ingested)
            for path, ingested in sorted(frame.sources.values())
        )
        related = related or [phrase("No related pages yet.", language)]
        return [self._heading(RELATED), *related, self._heading(SOURCES), sources]

    def _heading(self, name: str) -> str:
        return f"## {escape_heading(phrase(name, self._frame.language))}"

    def _page_list(self, pages: tuple[RelatedPage, ...]) -> str:
        return "\n".join(f"- {titled(self._linker, p.title, p.path)} — {p.reason}" for p in pages)

    def _claim(self, claim: Claim) -> str:
        block, source = claim.block, self._frame.sources[claim.source][0]
        text = self._markdown(block.parts, source)
        if block.kind in ("paragraph", "caption"):
            text = text.strip()
        if block.kind == "heading":
            return f"{'#' * min(6, block.level + 2)} {text}"
        if block.kind == "rule" or (block.kind == "caption" and text.endswith(":*")):
            return text
        citation = self._linker.citation(source, block.first, block.last, claim.under)
        ends_in_prose = not block.passages or not block.passages[-1].is_code
        if block.kind in ("paragraph", "caption", "footnote") and ends_in_prose:
            # A formula's closing $$ must end its line.
            return f"{text}\n\n{citation}" if text.endswith("$$") else f"{text} {citation}"
        return f"{text}\n\n{citation}"

    def _markdown(self, parts: Parts, source: str) -> str:
        text = ""
        for part in parts:
            piece = part if isinstance(part, str) else self._reference(part, source)
            if (
                isinstance(part, Ref)
                and piece.startswith("[")
                and re.search(r"(?<!\\)!\Z", text[-2:])
            ):
                text = text[:-1] + "\\!"  # Or the link would turn into an image.
            text += piece
        return text

    def _reference(self, ref: Ref, source: str) -> str:
        destination = self._destinations[Target.of(ref)]
        label = self._markdown(ref.label, source)
        if "\n" in label and not ref.in_html:
            label = re.sub(r"\s*\n[\s>]*", " ", label)
        if destination.problem:
            what = "image" if ref.is_image else "link"
            message = f"line {ref.line}: the {what} “{ref.target[:120]}” {destination.problem}"
            self.warnings.append(Problem(source, message))
        if destination.kind == "nowhere":
            return self._missing_image(ref) if ref.is_image else label

        path = destination.where
        path = f"{WIKI_FOLDER}/{path}" if destination.kind == "page" else path
        is_web = destination.kind == "web"
        url = web_url(path) if is_web else self._linker.url(path, destination.heading)
        if destination.kind == "file" and destination.heading:
            url = f"{self._linker.url(path)}#{web_url(destination.heading)}"
        is_obsidian = self._frame.flavor == "obsidian"
        if ref.is_image and ref.width.isdigit() and is_obsidian and not ref.in_html:
            label += ("\\|" if ref.in_table else "|") + ref.width
        elif ref.is_image and (ref.in_html or ref.width):
            return html_image(url, plain_text(label), ref.width)
        if ref.is_image:
            return f"![{label}]({with_title(url, ref.title)})"
        if ref.in_html:
            return f'<a href="{html.escape(url)}">{label}</a>'
        if is_web or (destination.kind == "file" and destination.heading):
            return f"[{label.strip()}]({with_title(url, ref.title)})"
        return self._linker.file(label.strip(), path, destination.heading, in_table=ref.in_table)

    def _missing_image(self, ref: Ref) -> str:
        words = plain_text(without_refs(ref.label)) or posixpath.basename(ref.target)[:80]
        text = phrase("image: {words}", self._frame.language, words=words)
        if ref.in_html:
            return f"({html.escape(text)})"
        return f"*({escape(text)})*".replace("|", "\\|")
