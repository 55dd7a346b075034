"""Which names may mean one thing, and which set two things apart. Likeness alone never merges."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from wiki_build.pages.wording import Wording
from wiki_build.text.language import has_unspaced_script
from wiki_build.text.markup import loose_key
from wiki_build.text.words import stem, words

_IDLE_WORDS = {"the", "a", "an", "ltd", "limited", "inc", "corp", "co", "llc", "gmbh", "plc"}
_IDLE_ENDING = re.compile("(股份)?(有限)?公司$")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_SPELLING_LIKENESS = 0.85
# A word that more names share says nothing about any two of them.
_MOST_SHARING = 30
# A segmenter may cut one Chinese word in two.
_LONGEST_DIFFERENCE = 2
EQUAL, ALIKE = 2, 1

Form = tuple[str, ...]


def forms_of(names: Iterable[str]) -> set[Form]:
    """Each name as stems. "热泵 (heat pump)" is also each of its halves."""
    forms = set()
    for name in (unicodedata.normalize("NFKC", name) for name in names):
        for part in (name, _BRACKETED.sub("", name), *_BRACKETED.findall(name)):
            found = words(_IDLE_ENDING.sub("", part.strip()).replace("_", " "))
            # "Plan A" keeps its letter.
            telling = [
                w for i, w in enumerate(found) if w.lower() not in _IDLE_WORDS or (i and w == "A")
            ]
            forms.add(tuple(map(stem, telling or found)))
    return forms - {()}


def have_other_numbers(one: str, other: str) -> bool:
    """As "Pump 3" and "Pump 4" have, which no verdict can make one."""
    ours, theirs = (re.findall(r"\d+", unicodedata.normalize("NFKC", n)) for n in (one, other))
    return bool(ours and theirs) and not (set(ours) <= set(theirs) or set(theirs) <= set(ours))


class NameIndex:
    def __init__(self) -> None:
        self._bearers: dict[str, list[tuple[str, Form]]] = defaultdict(list)

    def add(self, owner: str, forms: Iterable[Form]) -> None:
        for form in forms:
            for key in {_joined(form), *_hints(form)}:
                self._bearers[key].append((owner, form))

    def like(self, forms: Iterable[Form]) -> dict[str, int]:
        """The owners of like names, each with EQUAL or ALIKE."""
        found: dict[str, int] = {}
        for form in forms:
            found |= {owner: EQUAL for owner, _ in self._bearers.get(_joined(form), ())}
            for bearers in (self._bearers.get(hint, []) for hint in _hints(form)):
                if len({other for _, other in bearers}) <= _MOST_SHARING:
                    found = {o: ALIKE for o, other in bearers if _are_alike(form, other)} | found
        return found


def _joined(form: Form) -> str:
    return "=" + stem("".join(form))


def _hints(form: Form) -> Iterator[str]:
    """What like names have in common: their last word, or how they start."""
    yield f"ends {form[-1]}"
    yield f"starts {''.join(form)[: 2 if has_unspaced_script(form[0]) else 4]}"


@lru_cache(maxsize=2**18)
def _are_alike(one: Form, other: Form) -> bool:
    shorter, longer = sorted((one, other), key=len)
    # "Gauge" may be short for "Tide gauge", and "Foam" for "Foam extension".
    if shorter in (longer[1:], longer[:-1]):
        return True
    return SequenceMatcher(None, "".join(one), "".join(other)).ratio() >= _SPELLING_LIKENESS


# Pages whose names set them apart, however alike their words are.


def are_counterparts(one: Wording, other: Wording) -> bool:
    """Two things of one kind: "Pump 3" and "Pump 4", "Draft lease" and "Final lease"."""
    return any(
        have_other_numbers(*names) or _contrast(*names).is_of_one_kind
        for names in ((one.title, other.title), (one.within, other.within))
    )


def are_aspects(one: Wording, other: Wording) -> bool:
    """Two sides of one thing: "Kiln safety" and "Kiln repair"."""
    pairs = (one.title, other.title), (one.within, other.within)
    return any(_contrast(*names).is_of_one_thing for names in pairs)


class _Contrast(NamedTuple):
    is_of_one_kind: bool
    is_of_one_thing: bool


def _contrast(one: str, other: str) -> _Contrast:
    """Names are in contrast if each has a word or two where the other has others."""
    ours, theirs = (max(sorted(forms_of([name])), key=len, default=()) for name in (one, other))
    start = _shared_start(ours, theirs)
    end = _shared_start(ours[start:][::-1], theirs[start:][::-1])
    rests = [form[start : len(form) - end] for form in (ours, theirs)]
    if not all(0 < len(rest) <= _LONGEST_DIFFERENCE for rest in rests):
        return _Contrast(False, False)
    # "Plan A" and "Plan B"; "C" and "C++".
    is_lettered = all(len(loose_key(text)) == 1 and text.isascii() for text in map("".join, rests))
    return _Contrast(end > 0 or is_lettered, start > 0)


def _shared_start(one: Form, other: Form) -> int:
    shorter = min(len(one), len(other))
    return next((i for i in range(shorter) if one[i] != other[i]), shorter)
