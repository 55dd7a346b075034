"""Which pages hold the same rare names or terms."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

# What more pages hold says nothing about any two of them. These are counts and not shares of the
# wiki, so a page that comes or goes affects only those that hold its words.
MOST_NAME_HOLDERS = 8
MOST_TERM_HOLDERS = 16


def in_common(
    held: Mapping[str, Sequence[str]], most_holders: int, key: Callable[[str], str] = str
) -> dict[str, dict[str, tuple[str, ...]]]:
    """For each page, the other pages that hold some of its words, and those words."""
    holders = defaultdict(list)
    keyed = {page: {key(word): word for word in words} for page, words in held.items()}
    for page, words in keyed.items():
        for word_key in words:
            holders[word_key].append(page)
    shared: dict[str, dict[str, tuple[str, ...]]] = {page: {} for page in held}
    for page, words in keyed.items():
        for word_key in sorted(words):
            pages = holders[word_key]
            for other in pages if len(pages) <= most_holders else ():
                if other != page:
                    shared[page][other] = (*shared[page].get(other, ()), words[word_key])
    return shared
