"""Finding where prose names other pages: by a title, an alias, or a name that code defines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import ahocorasick

from wiki_build.pages.titles import is_generic
from wiki_build.pages.wording import Profile, Wording
from wiki_build.text.language import fold, has_unspaced_script, size
from wiki_build.text.words import bare_title

# A name that more pages go by points to none of them.
_MOST_NAMESAKES = 3
_SYMBOL = re.compile(r"[A-Za-z_]\w*(?:(?:\.|::|/)[A-Za-z_]\w*)*", re.ASCII)
_JOINT = re.compile(r"(\.|::|/)")
# No sentence has such a word by chance.
_PLAINLY_CODE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_](?:_|\.|::)\w")


class Names(NamedTuple):
    title: str
    aliases: tuple[str, ...]
    # The title of the page that it is a part of.
    within: str


def page_names(profiles: Mapping[str, Names | Profile]) -> dict[str, tuple[str, ...]]:
    """What each page can be called. A title may go without its brackets, if that is free."""
    names = {page: (profile.title, *profile.aliases) for page, profile in profiles.items()}
    taken = {fold(name) for own in names.values() for name in own}
    for page, profile in profiles.items():
        if not profile.within and fold(bare := bare_title(profile.title)) not in taken:
            names[page] += (bare,)
    return names


def bearers_by_name(
    names: Mapping[str, Iterable[str]], most: int = _MOST_NAMESAKES
) -> dict[str, dict[str, str]]:
    """From each page's names: by folded name, its pages, each with its own spelling."""
    bearers: dict[str, dict[str, str]] = defaultdict(dict)
    for page, own in names.items():
        for name in filter(_can_be_found, own):
            bearers[fold(name)].setdefault(page, name)
    return {key: pages for key, pages in bearers.items() if len(pages) <= most}


class MentionFinder:
    """Finds titles and aliases, with or without spaces around them."""

    def __init__(self, bearers: Mapping[str, dict[str, str]]) -> None:
        self._automaton = ahocorasick.Automaton()
        for key, pages in bearers.items():
            self._automaton.add_word(key, (len(key), pages))
        self._automaton.make_automaton()

    def find(self, text: str) -> dict[str, str]:
        """Page id to the name that was mentioned. A name inside a longer one does not count."""
        if not len(self._automaton):
            return {}
        text = fold(text)
        hits = [
            (last + 1 - length, -length, pages)
            for last, (length, pages) in self._automaton.iter(text)
            if _is_whole(text, last + 1 - length, last + 1)
        ]
        found: dict[str, str] = {}
        covered = 0
        for start, minus_length, pages in sorted(hits, key=lambda hit: hit[:2]):
            if start - minus_length > covered:
                covered = start - minus_length
                found = pages | found
        return found


@lru_cache(maxsize=2**16)
def _can_be_found(name: str) -> bool:
    return size(name) >= 3 and any(map(str.isalpha, name)) and not is_generic(name)


def _is_whole(text: str, start: int, end: int) -> bool:
    if text[end : end + 1] == "s":
        end += 1
    return not _joins(text[start - 1 : start + 1]) and not _joins(text[end - 1 : end + 1])


def _joins(pair: str) -> bool:
    return len(pair) == 2 and pair.isalnum() and not has_unspaced_script(pair)


class Mention(NamedTuple):
    name: str
    # The heading under which it first stands, and how often the page has it.
    under: str
    times: int


class SymbolFinder:
    """A name from code counts only in its own case, and an ordinary word only if set as code."""

    def __init__(self, pages: Mapping[str, str]) -> None:
        """`pages` has the one that defines each name."""
        self._pages = pages

    def find(self, wording: Wording) -> dict[str, Mention]:
        """By page."""
        in_code = set(_SYMBOL.findall(" ".join(p for p in wording.marked if p.startswith("`"))))
        found: dict[str, Mention] = {}
        under = ""
        for role, text in wording.passages:
            for written in _SYMBOL.findall(text) if role in ("prose", "heading") else ():
                name = self._known_part(written)
                # `open` or `run` may be anybody's.
                is_marked = written in in_code and not name.islower()
                if name and (is_marked or _PLAINLY_CODE.search(name)):
                    before = found.get(self._pages[name], Mention(name, under, 0))
                    found[self._pages[name]] = before._replace(times=before.times + 1)
            under = text if role == "heading" else under
        return found

    def _known_part(self, written: str) -> str:
        """The longest start of it that is known: `Signer.sign` names `Signer`.

        Or its end, if it starts with a known package, which may have passed the name on.
        """
        pieces = _JOINT.split(written)
        starts = ("".join(pieces[:end]) for end in range(len(pieces), 0, -2))
        start = next((name for name in starts if name in self._pages), "")
        after = _JOINT.split(written[len(start) :])[2:3]
        return after[0] if start.islower() and after and after[0] in self._pages else start
