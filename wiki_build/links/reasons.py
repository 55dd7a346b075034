"""One line that tells a reader why to follow a link.

A reason names terms and headings and never quotes a sentence of another page, so that editing a
sentence rewrites only the pages that hold it.
"""

import re
from collections.abc import Sequence
from typing import Literal

from wiki_build.pages.profile import Profile, term_key
from wiki_build.text.language import fold, shorten, size
from wiki_build.text.markup import code_span, escape, loose_key
from wiki_build.text.phrases import listed, phrase

CodeBasis = Literal["imports", "uses", "tests", "names", "named", "project"]
Basis = Literal["parent", "child", "author", "mention", "name", "similar"] | CodeBasis
MOST_TERMS = 3
_LABEL_SIZE = 60
_OPENINGS: dict[Basis, str] = {
    "parent": "the wider topic that this page is part of",
    "child": "goes deeper into one part of this topic",
    "author": "the author points here",
    "mention": "explains {words}, which this page mentions",
    "similar": "close in subject",
}
# As the page that links says it, and as the other does.
_IN_CODE: dict[Basis, tuple[str, str]] = {
    "imports": ("this module imports {words}", "imports {words}"),
    "uses": ("this class uses {words}", "uses {words}"),
    "project": ("describes the project that this file is part of", "a file of this project"),
    "tests": ("these tests use {words}", "has tests that use {words}"),
    "names": ("defines {words}, which this page mentions", "mentions {words}"),
    "named": ("mentions {words}", "defines {words}, which this page mentions"),
}


def reason_to(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """Markdown, in the language of the page `here` that shows it."""
    if basis in _IN_CODE:
        return _in_code(basis, words, here, there, is_back=False)
    if basis in ("name", "similar") and words:
        text = phrase("also discusses {words}", here.language, words=_list(words, here))
        says_enough = len(words) > 1 and not there.is_superseded
        return _spaced(text + ("" if says_enough else _coverage(here, there, words)))
    opening = _OPENINGS[basis]
    if basis == "parent" and here.code == "class" and there.code == "module":
        opening = "the module that defines this class"
    elif basis == "child" and here.code == "module" and there.code == "class":
        opening = "a class of this module"
    elif basis == "similar" and here.within and here.within == there.within:
        opening = "another part of the same topic"
    elif basis == "author" and _adds_to_title(words[0], there.title):
        opening = "the author points here at {words}"
    text = phrase(opening, here.language, words=_quoted(words[:1], here))
    coverage = _coverage(here, there, words)
    if not coverage and opening == _OPENINGS["similar"] and there.terms:
        # Alone it would say next to nothing, so lesser terms will do.
        terms = _list(sorted(there.terms[:2], key=fold), here)
        coverage = phrase("; covers {words}", here.language, words=terms)
    return _spaced(text + coverage)


def reason_back(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """For the page `here`, on a link that `there` makes to it."""
    if basis in _IN_CODE:
        return _in_code(basis, words, here, there, is_back=True)
    if basis in ("author", "mention"):
        opening = "mentions {words}" if basis == "mention" else "its author points to this page"
        text = phrase(opening, here.language, words=_quoted(words[:1], here))
        return _spaced(text + _coverage(here, there, words))
    reverse: dict[Basis, Basis] = {"parent": "child", "child": "parent"}
    return reason_to(reverse.get(basis, basis), words, here, there)


def _in_code(
    basis: Basis, words: Sequence[str], here: Profile, there: Profile, *, is_back: bool
) -> str:
    opening, under = _IN_CODE[basis][is_back], ""
    if basis in ("names", "named"):
        words, under = words[:1], words[1]
    names = [code_span(name) for name in words[:MOST_TERMS] or [(here if is_back else there).title]]
    names += [phrase("more", here.language)] * (len(words) > MOST_TERMS)
    text = phrase(opening, here.language, words=listed(names, here.language))
    if opening == "mentions {words}" and under:
        return _spaced(text + phrase(" under {words}", here.language, words=_quoted([under], here)))
    return _spaced(text)


def _adds_to_title(label: str, title: str) -> bool:
    key = loose_key(label)
    repeats = key in loose_key(title) or loose_key(title) in key
    return not (repeats or key.isdigit() or size(label) > _LABEL_SIZE)


def _coverage(here: Profile, there: Profile, said: Sequence[str]) -> str:
    """What a reader will find there, beyond what the title and the reason have said."""
    if there.is_superseded:
        return phrase("; superseded, and no longer in force", here.language)
    headings = [
        heading for heading in dict.fromkeys(there.headings) if size(heading) <= _LABEL_SIZE
    ]
    known = set(term_key(" ".join((there.title, *said)).replace("`", "")).split())
    terms = [t for t in there.highlights if not set(term_key(t.strip("`")).split()) <= known]
    if len(headings) > 1 or (headings and not terms):
        return phrase("; covers {words}", here.language, words=_quoted(headings[:2], here))
    if terms:
        shown = sorted(terms[:MOST_TERMS], key=fold)
        return phrase("; covers {words}", here.language, words=_list(shown, here))
    is_family = there.title == here.within or there.within in (here.title, here.within)
    if not is_family and there.within not in there.title:
        return phrase("; part of {words}", here.language, words=_quoted([there.within], here))
    return ""


def _list(terms: Sequence[str], here: Profile) -> str:
    return listed([t if t.startswith("`") else escape(t) for t in terms], here.language)


def _quoted(labels: Sequence[str], here: Profile) -> str:
    return listed([f"“{escape(shorten(text, _LABEL_SIZE))}”" for text in labels], here.language)


def _spaced(reason: str) -> str:
    """Chinese sets Latin words and code off by a space."""
    return re.sub(r"(?<=[了及])(?=[A-Za-z`])", " ", reason)
