"""One line that tells a reader why to follow a link.

A reason names terms and headings and never quotes a sentence of another page, so that editing a
sentence rewrites only the pages that hold it.
"""

import re
from collections.abc import Sequence
from typing import Literal

from wiki_build.pages.profile import Profile, term_key
from wiki_build.text.language import fold, shorten, size
from wiki_build.text.markup import escape, loose_key
from wiki_build.text.phrases import listed, phrase

Basis = Literal["parent", "child", "author", "mention", "name", "similar"]
_MOST_TERMS = 3
_LABEL_SIZE = 50


def reason_to(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """Markdown, in the language of the page `here` that shows it."""
    language = here.language
    if basis in ("name", "similar"):
        shared = _shared_terms(words, here, there)
        if len(shared) > 1:
            return _spaced(phrase("also discusses {words}", language, words=_list(shared, here)))
        opening = "also discusses {words}" if shared else "close in subject"
        words = shared
    elif basis == "parent":
        opening = "the wider topic that this page is part of"
    elif basis == "child":
        opening = "goes deeper into one part of this topic"
    elif basis == "mention":
        opening = "explains {words}, which this page mentions"
    else:
        repeats_title = not words or loose_key(words[0]) in loose_key(there.title)
        opening = "the author points here" if repeats_title else "the author points here at {words}"
    shown = _list(words, here) if basis in ("name", "similar") else _quoted(words[:1], here)
    return _spaced(phrase(opening, language, words=shown) + _coverage(here, there, words))


def reason_back(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """For the page `here`, on a link that `there` makes to it."""
    if basis in ("author", "mention"):
        opening = "mentions {words}" if basis == "mention" else "its author points to this page"
        text = phrase(opening, here.language, words=_quoted(words[:1], here))
        return _spaced(text + _coverage(here, there, words))
    reverse: dict[Basis, Basis] = {"parent": "child", "child": "parent"}
    return reason_to(reverse.get(basis, basis), words, here, there)


def _shared_terms(names: Sequence[str], here: Profile, there: Profile) -> list[str]:
    ours = {term_key(term) for term in here.terms}
    shared = [*names, *(term for term in there.terms if term_key(term) in ours)]
    return list({term_key(term.strip("`")): term for term in shared}.values())[:_MOST_TERMS]


def _coverage(here: Profile, there: Profile, said: Sequence[str]) -> str:
    """What a reader will find there, beyond what the title and the reason have said."""
    headings = [heading for heading in there.headings if size(heading) <= _LABEL_SIZE]
    known = set(term_key(" ".join((there.title, *said)).replace("`", "")).split())
    terms = [t for t in there.terms if not set(term_key(t.strip("`")).split()) & known]
    if len(headings) > 1 or (headings and not terms):
        return phrase("; covers {words}", here.language, words=_quoted(headings[:2], here))
    if terms:
        shown = sorted(terms[:_MOST_TERMS], key=fold)
        return phrase("; covers {words}", here.language, words=_list(shown, here))
    return ""


def _list(terms: Sequence[str], here: Profile) -> str:
    return listed([t if t.startswith("`") else escape(t) for t in terms], here.language)


def _quoted(labels: Sequence[str], here: Profile) -> str:
    return listed([f"“{escape(shorten(text, _LABEL_SIZE))}”" for text in labels], here.language)


def _spaced(reason: str) -> str:
    """Chinese sets Latin words and code off by a space."""
    return re.sub(r"(?<=[了及])(?=[A-Za-z`])", " ", reason)
