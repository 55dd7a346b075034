"""A page's category, which a chapter's title or a writer's choice can bring from a hidden page."""

from functools import cached_property

from msgspec.structs import replace

from wiki_build.answering.scoped.view import ScopeView
from wiki_build.build.rules.composing import wording_of
from wiki_build.build.rules.reading import outline_of
from wiki_build.build.rules.rendering import page_of
from wiki_build.pages.categories import Heading, categories
from wiki_build.pages.naming import as_tag, slug
from wiki_build.publishing.page import Card
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import GENERAL, phrase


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
