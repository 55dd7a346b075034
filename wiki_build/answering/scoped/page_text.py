"""A page made again from what a scope shows of its links, its Related rows and its hand edits.

A row under Related goes. Any other link leaves its words, as a link to nothing does.
"""

import html
import posixpath
import re

from msgspec.structs import replace

from wiki_build.answering.scoped.view import ScopeView
from wiki_build.ingest.parsing.logseq import BORROWED, UNKNOWN_WORDS
from wiki_build.ingest.parsing.model import refs_in
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import original_path
from wiki_build.pages.editing.notes import Change
from wiki_build.pages.editing.overlay import BuiltPage, Overlay
from wiki_build.pages.editing.pieces import joined, pieces_of
from wiki_build.pages.outline import Destination, Target
from wiki_build.pages.rendering.linking import linked_path, missing_image
from wiki_build.pages.rendering.page import Card, PageFrame, Related, render_page
from wiki_build.pages.rendering.seal import sealed
from wiki_build.pipeline.rules.composing import claims_of, profile_of
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.rules.resolving import destinations_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.links import Link, file_links, replace_links

_ROW = re.compile(r"\s*[-*+] .*[\])]\s+— ", re.DOTALL)
# As a build writes them.
_TAG = re.compile(r'<(a href|img src)="([^"]*)"(?: alt="([^"]*)")?[^<>]*>')


class ScopedPage:
    def __init__(self, view: ScopeView, page: str) -> None:
        self._view, self._whole, self._page = view, view.whole, page
        self._language = self._whole.value(profile_of, page).language

    def text(self, card: Card, related: Related) -> str:
        """Both are as the scope shows them."""
        whole, record = self._whole, self._whole.pages[self._page]
        settings, claims = whole.project.settings, whole.value(claims_of, self._page)
        sources = [each for each in map(whole.ledger.sources.get, record.sources) if each]
        frame = PageFrame(
            card=card,
            created=record.created,
            updated=record.updated,
            says=record.says,
            language=self._language,
            flavor=settings.flavor,
            sections=settings.page_types.get(card.type, settings.page_types["concept"]).sections,
            sources={source.id: (source.path, source.ingested) for source in sources},
            related=related,
            places={source.id: whole.value(outline_of, source.id).places for source in sources},
        )
        links = (
            (c.source, Target.of(ref)) for c in claims.claims for ref in refs_in(c.block.parts)
        )
        built = render_page(claims, frame, {link: self._destination(*link) for link in links}).text
        if not (note := (published := whole.value(page_of, self._page)).note):
            return built
        layouts = BuiltPage(published.built), BuiltPage(built)
        note = replace(note, changes=tuple(self._change(c, *layouts) for c in note.changes))
        return sealed(card.path, Overlay(built, note).page(self._language), record.says)

    def _destination(self, source: str, target: Target) -> Destination:
        """A ledger of the first release has none until its next build."""
        if source in self._whole.items_with(destinations_of):
            destinations = self._whole.value(destinations_of, source)
            assert destinations
            found = destinations.of(target)
            if found.kind == "page" and found.where in self._view.pages:
                return replace(found, where=self._whole.pages[found.where].path)
            if found.kind == "web" or (found.kind == "file" and not self._hides(found.where)):
                return found
        return Destination("nowhere")

    def _change(self, change: Change, whole: BuiltPage, shown: BuiltPage) -> Change:
        """Typed words may have been copied from the built page, with its links and its rows."""
        place = whole.find(change, ()) if change.was else None
        is_statement = place is not None and place < whole.related
        if place is not None and is_statement and whole.related == shown.related:
            # It may read otherwise here, and must still be replaced or struck out.
            change = replace(change, was=shown.pieces[place].words)
        is_related = not is_statement and whole.related < whole.gap(change) <= whole.sources
        kept = [
            piece
            for piece in pieces_of(change.text)
            if is_statement or not self._is_hidden_row(piece.text, is_related=is_related)
        ]
        return replace(change, text=self._unlinked(joined(kept)))

    def _is_hidden_row(self, text: str, *, is_related: bool) -> bool:
        """A person may have typed into a row, or pasted it elsewhere."""
        is_row = _ROW.match(text) or (is_related and re.match(r"\s*[-*+] ", text))
        paths = map(self._path, file_links(text, in_code_too=True) if is_row else ())
        return any(map(self._view.hides_page, paths))

    def _unlinked(self, text: str) -> str:
        """Code is the author's. Even there a page's path goes, in case it is no code after all."""

        def without_page(link: Link) -> str | None:
            return self._words(link) if self._view.hides_page(self._path(link)) else None

        def without_file(link: Link) -> str | None:
            return self._words(link) if self._hides(self._path(link)) else None

        def without_tag(tag: re.Match[str]) -> str:
            image = Link("![", html.unescape(tag[3] or ""), html.unescape(tag[2]), "")
            words = without_file(image)
            return tag[0] if words is None else "<a>" if tag[1] == "a href" else words

        text = _TAG.sub(without_tag, replace_links(text, without_page, in_code_too=True))
        return replace_links(text, without_file)

    def _words(self, link: Link) -> str:
        if link.opening == "![":
            words = plain_text(link.label) or posixpath.basename(self._path(link))
            return missing_image(words, self._language)
        # A block reference shows words of the page that it leads to.
        if link.label.startswith(BORROWED):
            return UNKNOWN_WORDS
        return link.label or posixpath.basename(link.name) * link.is_wikilink

    def _hides(self, path: str) -> bool:
        """The page names its own sources anyway, a filed answer's note among them."""
        is_other = path and original_path(path) not in self._whole.cards[self._page].sources
        return bool(is_other) and self._view.hides_file(path)

    def _path(self, link: Link) -> str:
        """From the project. Empty unless it is a link to a file."""
        if not link.is_wikilink:
            origin = self._whole.pages[self._page].path
            return linked_path(origin, link.name) if link.is_to_file else ""
        # The build writes a whole path, without the ending of Markdown.
        name = link.name.strip()
        page = name if name.endswith(".md") else f"{name}.md"
        if self._view.is_source(page) or name.startswith(f"{WIKI_FOLDER}/"):
            return page
        return name if "/" in name or self._view.is_source(name) else ""
