"""Which pages hold the same rare names or terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

# What more pages hold says nothing about any two of them. These are counts and not shares of the
# wiki, so a page that comes or goes affects only those that hold its words.
MOST_NAME_HOLDERS = 8
MOST_TERM_HOLDERS = 16


class Sharing:
    def __init__(self, most_holders: int) -> None:
        self._most = most_holders
        self._held: Mapping[str, Mapping[str, str]] = {}
        self._holders: dict[str, set[str]] = defaultdict(set)

    def update(self, held: Mapping[str, Mapping[str, str]]) -> None:
        """`held` has each page's words, by the form in which they are compared."""
        before, self._held = self._held, held
        for page, words in before.items():
            for key in words if held.get(page) is not words else ():
                self._holders[key].discard(page)
        for page, words in held.items():
            for key in words if before.get(page) is not words else ():
                self._holders[key].add(page)

    def shared_with(self, page: str) -> dict[str, tuple[str, ...]]:
        """The other pages that hold some of its words, and those words."""
        shared: dict[str, tuple[str, ...]] = {}
        for key, word in sorted(self._held[page].items()):
            if len(self._holders[key]) <= self._most:
                for other in sorted(self._holders[key] - {page}):
                    shared[other] = (*shared.get(other, ()), word)
        return shared

    def concerned_by(self, keys: Iterable[str], gains: int) -> set[str]:
        """The holders of those that are rare now, or were before so many pages gained them."""
        found = (self._holders.get(key, set()) for key in keys)
        return {page for pages in found if len(pages) <= self._most + gains for page in pages}
