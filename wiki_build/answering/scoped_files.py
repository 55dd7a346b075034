"""The files of wiki/, made again from what a scope shows: its pages, its index and its log."""

import html
import posixpath
import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import NotFoundError
from wiki_build.ingest.parsing.logseq import BORROWED, UNKNOWN_WORDS
from wiki_build.ingest.parsing.model import refs_in
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import original_path
from wiki_build.pages.editing.notes import Change
from wiki_build.pages.editing.overlay import BuiltPage, Overlay
from wiki_build.pages.editing.pieces import joined, pieces_of
from wiki_build.pages.outline import Destination, Target
from wiki_build.pages.rendering.disk import INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.pages.rendering.linking import linked_path, missing_image
from wiki_build.pages.rendering.listings import IndexEntry, render_index
from wiki_build.pages.rendering.page import PageFrame, links_in, render_page
from wiki_build.pages.rendering.seal import sealed
from wiki_build.pipeline.meta import render_links_json, render_pages_json
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of, parts_of, related_of
from wiki_build.pipeline.rules.resolving import destinations_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import commonest, tag_of
from wiki_build.text.links import LINK, Link, file_links, replace_links
from wiki_build.text.markup import code_span

_INDEX_ROW = re.compile(rf"^( *)- (?:\[\[([^|\n]+)\||{LINK})", re.MULTILINE)
_LOG_ROW = re.compile(r"^- \*\*([^*\n]+)\*\*: (.*)((?:\n  - .*)*)", re.MULTILINE)
_RELATED_ROW = re.compile(r"\s*[-*+] .*[\])]\s+— ", re.DOTALL)
# That a page is superseded, and by which.
_NOTICE = re.compile(r"\s*> \*\*.*\)[.。]? \*[^*]+:\*", re.DOTALL)
# As a build writes them.
_TAG = re.compile(r'<(a href|img src)="([^"]*)"(?: alt="([^"]*)")?[^<>]*>')


class ScopedPage:
    """A hidden page's row under Related goes. Other links leave their words, as a dead one does."""

    def __init__(self, snapshot: Snapshot, page: str, hidden_decisions: Container[str]) -> None:
        self._snapshot, self._whole, self._page = snapshot, snapshot.whole, page
        self._hidden_decisions = hidden_decisions
        self._language = self._whole.with_words(snapshot.value(profile_of, page).language)

    def text(self) -> str:
        card = self._snapshot.value(card_of, self._page)
        whole, record = self._whole, self._whole.pages[self._page]
        settings, claims = whole.project.settings, self._snapshot.value(claims_of, self._page)
        known = filter(None, map(whole.ledger.sources.get, record.sources))
        sources = [each for each in known if each.path in card.sources]
        # A ledger of an earlier release has none until its next build.
        has_parts = self._page in whole.items_with(parts_of)
        parts = whole.value(parts_of, self._page) if has_parts else ()
        frame = PageFrame(
            card=card,
            created=record.created,
            updated=record.updated,
            says=record.says,
            language=self._language,
            flavor=settings.flavor,
            sections=settings.page_types.get(card.type, settings.page_types["concept"]).sections,
            sources={source.id: (source.path, source.ingested) for source in sources},
            related=self._snapshot.value(related_of, self._page),
            places={source.id: whole.value(outline_of, source.id).places for source in sources},
            parts=tuple(part for part in parts if part.path in self._snapshot.ids),
            former_titles=record.titles[:-1],
        )
        links = [(c.source, Target.of(r)) for c in claims.cited for r in refs_in(c.block.parts)]
        links += links_in(frame.parts)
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
            if found.kind == "page" and found.where in self._snapshot.pages:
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
            if (is_statement and not _NOTICE.match(piece.text))
            or not self._is_hidden_row(piece.text, is_related=is_related)
        ]
        return replace(change, text=self._unlinked(joined(kept)))

    def _is_hidden_row(self, text: str, *, is_related: bool) -> bool:
        """A person may have typed into a row, or pasted it elsewhere."""
        is_row = (
            _RELATED_ROW.match(text)
            or _NOTICE.match(text)
            or (is_related and re.match(r"\s*[-*+] ", text))
        )
        paths = map(self._path, file_links(text, in_code_too=True) if is_row else ())
        return any(map(self._hides_page, paths))

    def _unlinked(self, text: str) -> str:
        """Code is the author's. Even there a page's path goes, in case it is no code after all."""

        def without_page(link: Link) -> str | None:
            return self._words(link) if self._hides_page(self._path(link)) else None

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
        """Paths start at the project. A copy goes with its original, and a listing is made anew."""
        path = original_path(path)
        # The page names its own sources anyway, a filed answer's note among them.
        if not path or path in self._whole.cards[self._page].sources:
            return False
        if path.startswith(f"{WIKI_FOLDER}/") and path.endswith(".md"):
            return self._hides_page(path)
        return path in self._hidden_decisions or not self._snapshot.scope.allows(path)

    def _hides_page(self, path: str) -> bool:
        folder, _, name = path.partition("/")
        return folder == WIKI_FOLDER and name in self._whole.ids and name not in self._snapshot.ids

    def _path(self, link: Link) -> str:
        """From the project. Empty unless it is a link to a file."""
        if not link.is_wikilink:
            origin = self._whole.pages[self._page].path
            return linked_path(origin, link.name) if link.is_to_file else ""
        # The build writes a whole path, without the ending of Markdown.
        name, sources = link.name.strip(), self._whole.derived(_source_paths)
        page = name if name.endswith(".md") else f"{name}.md"
        if page in sources or name.startswith(f"{WIKI_FOLDER}/"):
            return page
        return name if "/" in name or name in sources else ""


def _source_paths(snapshot: Snapshot) -> set[str]:
    """Also of those that are gone."""
    return {record.path for record in snapshot.ledger.sources.all().values()}


def index_depths(snapshot: Snapshot) -> dict[str, int]:
    """The paths of the pages as `index.md` orders them, each with how far it is indented."""
    depths = {
        linked_path(file, url) if url else f"{name}.md": len(indent) // 2
        for file, text in snapshot.value(listing_of, INDEX).items()
        for indent, name, _, url in _INDEX_ROW.findall(text)
    }
    listed = (path.removeprefix(f"{WIKI_FOLDER}/") for path in depths)
    paths = (*listed, *(card.path for card in snapshot.cards.values()))
    return {path: depths.get(f"{WIKI_FOLDER}/{path}", 0) for path in paths if path in snapshot.ids}


def listing(snapshot: Snapshot, name: str) -> dict[str, str]:
    cards = snapshot.cards
    if name == INDEX:
        return _index(snapshot)
    if name == PAGES_JSON:
        return {name: render_pages_json(cards.values())}
    if name == LINKS_JSON:
        links = {page: snapshot.value(links_of, page) for page in cards}
        return {name: render_links_json(links, {page: card.path for page, card in cards.items()})}
    if name == SCHEMA:
        return snapshot.whole.value(listing_of, name)
    raise NotFoundError(f"There is no listing {name}.")


def log_entries(snapshot: Snapshot) -> list[str]:
    """The oldest first. Nothing says whose a page was once it is gone, so that goes too."""
    entries = snapshot.whole.ledger.log.all().values()
    if snapshot.whole is snapshot:
        return list(entries)
    named = set(map(code_span, (*_source_paths(snapshot), *snapshot.ids)))
    rows = ((entry.partition("\n")[0], "\n".join(_log_rows(entry, named))) for entry in entries)
    return [f"{heading}\n\n{body}" for heading, body in rows if body]


def _log_rows(entry: str, named: Container[str]) -> Iterator[str]:
    for label, first, rest in _LOG_ROW.findall(entry):
        # Of a move, only where it ended.
        items = (item.rpartition(" → ")[2] for item in rest.split("\n  - ")[1:] or [first])
        kept = [item for item in items if item in named]
        if len(kept) == 1:
            yield f"- **{label}**: {kept[0]}"
        elif kept:
            yield f"- **{label}**: {len(kept)} {first.rpartition(' ')[2]}"
            yield from (f"  - {item}" for item in kept)


def _index(snapshot: Snapshot) -> dict[str, str]:
    depths = snapshot.whole.derived(index_depths)
    entries = [
        IndexEntry(snapshot.cards[snapshot.ids[path]], depth)
        for path, depth in depths.items()
        if path in snapshot.ids
    ]
    tags = (tag_of(snapshot.value(profile_of, page).language) for page in snapshot.cards)
    language = snapshot.whole.with_words(commonest(tags))
    settings = snapshot.project.settings
    return render_index(entries, language, settings.flavor, settings.index.split_above)
