"""A snapshot that has nothing but what one scope may read, so that its readers need not check."""

import copy
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from msgspec.structs import replace

from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped import listings
from wiki_build.answering.scoped.page_text import ScopedPage
from wiki_build.answering.scoped.view import ScopeView
from wiki_build.answering.snapshot import Snapshot
from wiki_build.engine.rules import Rule
from wiki_build.errors import NotFoundError
from wiki_build.links.neighbours import Neighbours
from wiki_build.links.selection import LinkSet
from wiki_build.pages.editing.overlay import PageText
from wiki_build.pages.naming import as_tag, slug
from wiki_build.pages.outline import Heading, categories
from wiki_build.pages.rendering.page import Card, Related
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of, wording_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.reading import division_of, document_of, findings_of, outline_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of, related_of
from wiki_build.pipeline.rules.similarity import embedding_of, neighbours_of
from wiki_build.store.ledger import Ledger, Rows
from wiki_build.store.records import Generation, Problem
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import GENERAL, phrase

T = TypeVar("T")
# A result of these kinds is made from its own page or source alone.
_OWN = (
    document_of, division_of, findings_of, outline_of, filing_of,
    claims_of, wording_of, profile_of, embedding_of
)  # fmt: skip


# The ledger, without the rows of what is hidden.
def scoped_ledger(view: ScopeView) -> Ledger:
    """A view of the whole snapshot's. Vectors are by text and decisions by id, so they stay."""
    whole = view.whole.ledger
    keys = {"sources": view.sources, "texts": view.sources, "pages": view.pages}
    ledger = copy.copy(whole)
    for name, rows in vars(whole).items():
        if isinstance(rows, Rows) and name not in ("generations", "vectors", "decisions"):
            setattr(ledger, name, _Among(rows, keys.get(name, ())))
    return ledger


class _Among(Generic[T]):
    """The reading half of `Rows`."""

    def __init__(self, rows: Rows[T], keys: Collection[str]) -> None:
        self._rows, self._keys = rows, keys

    def get(self, key: str) -> T | None:
        return self._rows.get(key) if key in self._keys else None

    def all(self) -> dict[str, T]:
        rows = self._rows.all() if self._keys else {}
        return {key: value for key, value in rows.items() if key in self._keys}

    def keys(self) -> list[str]:
        return sorted(key for key in self._keys if key in self._rows)

    def __contains__(self, key: str) -> bool:
        return key in self._keys and key in self._rows


# A page's category, which a chapter's title or a writer's choice can bring from a hidden page.
class Labels:
    def __init__(self, view: ScopeView) -> None:
        self._view, self._whole = view, view.whole

    def card(self, page: str, card: Card) -> Card:
        key = loose_key(card.category)
        if key not in self._of_hidden_pages or key in self._of_sources or self._is_typed(page):
            return card
        general = phrase(GENERAL, self._whole.value(wording_of, page).language)
        # A page without tags gets one from its category.
        tags = tuple(tag for tag in card.tags if tag != as_tag(slug(card.category)))
        return replace(card, category=general, tags=tags)

    def _is_typed(self, page: str) -> bool:
        if self._whole.pages[page].origin == "person":
            return True
        note = self._whole.value(page_of, page).note
        return bool(note and note.category)

    @cached_property
    def _of_hidden_pages(self) -> set[str]:
        hidden = (card for page, card in self._whole.cards.items() if page not in self._view.pages)
        return {loose_key(name) for card in hidden for name in (card.category, card.title)}

    @cached_property
    def _of_sources(self) -> set[str]:
        """Those that the visible sources would give alone."""
        view, whole = self._view, self._whole
        sources = {source for page in view.pages for source in whole.pages[page].sources}
        found = categories(
            {view.paths[s]: Heading.of(view.paths[s], whole.value(outline_of, s)) for s in sources}
        )
        return set(map(loose_key, (*found.values(), GENERAL, phrase(GENERAL, "zh"))))


def limited(whole: Snapshot, scope: Scope) -> Snapshot:
    """Made once for each generation and set of folders."""
    if scope.folders is None:
        return whole
    made, scope = whole.derived(_by_scope), Scope(scope.folders)
    return made.get(scope) or made.setdefault(scope, ScopedSnapshot(whole, scope))


def _by_scope(_: Snapshot) -> dict[Scope, Snapshot]:
    return {}


class ScopedSnapshot(Snapshot):
    def __init__(self, whole: Snapshot, scope: Scope) -> None:
        self._whole, self._view = whole, ScopeView(whole, scope)
        super().__init__(whole.project, scoped_ledger(self._view))
        self.scope = scope
        self.generation = self._generation(whole.generation)
        self._labels = Labels(self._view)
        self._filters: dict[str, Callable[[str, Any], Any]] = {
            card_of.name: self._card,
            neighbours_of.name: self._neighbours,
            links_of.name: self._links,
            related_of.name: self._related,
            page_of.name: self._page,
        }

    @property
    def whole(self) -> Snapshot:
        return self._whole

    def value(self, kind: Rule[T], item: str) -> T:
        if kind.key(item) not in self._values:
            self._values[kind.key(item)] = self._shown(kind, item)
        return cast(T, self._values[kind.key(item)])

    def values(self, kind: Rule[T], items: Iterable[str]) -> dict[str, T]:
        return {item: self.value(kind, item) for item in self._whole.values(kind, items)}

    def source_path(self, source: str) -> str:
        """A page that is shown may cite a filed answer whose note is not."""
        return self._whole.source_path(source)

    def _shown(self, kind: Rule[Any], item: str) -> object:
        """A kind of result that nobody has thought about here is an error, and no leak."""
        if kind is listing_of:
            return listings.listing(self, item)
        if item not in self._view.pages and item not in self._view.cited_sources:
            raise NotFoundError("There is no such page or source.")
        value = self._whole.value(kind, item)
        return value if kind in _OWN else self._filters[kind.name](item, value)

    def _card(self, page: str, card: Card) -> Card:
        return self._labels.card(page, card)

    def _neighbours(self, _: str, row: Neighbours) -> Neighbours:
        return replace(row, scores=tuple(each for each in row.scores if each[0] in self.pages))

    def _links(self, _: str, chosen: LinkSet) -> LinkSet:
        return LinkSet(
            tuple(link for link in chosen.links if link.to in self.pages),
            tuple(page for page in chosen.spare if page in self.pages),
            tuple(link for link in chosen.waiting if link.to in self.pages),
        )

    def _related(self, _: str, related: Related) -> Related:
        return Related(
            tuple(other for other in related.links if other.path in self.ids),
            tuple(other for other in related.linked_from if other.path in self.ids),
        )

    def _page(self, page: str, _: PageText) -> PageText:
        """Its warnings may name other files. Its note has what was struck out, too."""
        card, related = self.value(card_of, page), self.value(related_of, page)
        return PageText(ScopedPage(self._view, page).text(card, related), ())

    def _generation(self, whole: Generation) -> Generation:
        """Without the build's remarks, which may name any page."""
        has_passages = any(self._whole.value(wording_of, p).passages for p in self.pages)
        return Generation(
            number=whole.number,
            time=whole.time,
            search_version=whole.search_version if has_passages else 0,
            page_count=len(self.pages),
            source_folders=whole.source_folders,
            chosen_model=whole.chosen_model,
            model=whole.model,
            held=tuple(Problem(p.path, "held") for p in whole.held if p.path in self.ids),
        )
