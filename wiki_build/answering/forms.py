"""What the form of a question tells: its parts, and what an answer to each looks like."""

import re
from collections.abc import Iterable

from wiki_build.text.language import fold
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import proper_names, tagged_words

_MOST_PARTS = 6
_ASKS = r"(?:what|why|how|when|where|who|which)\b"
_ASKS_IN_CHINESE = re.compile("什么|为何|怎|如何|哪|谁|多少|多久|多长|几|吗")
_BETWEEN = re.compile(rf"(?<=[?？;；])\s*|,? (?:and|but) (?={_ASKS})", re.IGNORECASE)
_COUNT = r"\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|thirty|half)\b"
_HOW_MANY = re.compile(r"\bhow many (\w{3,})", re.IGNORECASE)
_HAS_DONE = re.compile(
    r"\bafter (\w{3,})ing\b|\b(?:I|we)(?:['’]ve| have| just| already| \w+ly)* (\w{3,})ed\b", re.I
)
# By kind of question: how it is asked, and what a passage that answers it is likely to have.
_FORMS = {
    "why": (
        r"\bwhy\b|\breason\b|为什么|为何|原因",
        r"\b(because|since|so that|due to)\b|因为|由于|为了|以免",
    ),
    "when": (
        r"^\W*when\b|\b(what|which) (year|date)\b|何时|什么时候|哪一?年",
        r"\b\d{4}\b|\d[年月]|\d:\d\d",
    ),
    "how often": (
        r"\bhow (often|frequently)\b|多久.{0,6}一次|频率",
        r"\b(every|each|per|once|twice|times|(dai|week|month|year|hour|quarter|annual)ly)\b|[每次]",
    ),
    "how many": (
        r"\bhow (many|much|long|old|soon)\b|多[少久长]|几",
        rf"{_COUNT}|[半二两三四五六七八九十百千]",
    ),
    "how big": (
        r"\bhow (far|big|large|close|high|hot|fast)\b|多[大高紧远深重](?![都也])",
        r"\d|[二两三四五六七八九十百千]",
    ),
}
_HOW_TO = re.compile(r"\bhow (to|(do|can|should) (I|we|you))\b|如何|怎么|怎样", re.IGNORECASE)
_WHAT_IS = re.compile(
    r"\bwhat(?:['’]s| (is|are|was|were)) .*?(\w+)\W*$|(\w\w)是(?:什么|多少)", re.I
)


def parts_of(question: str) -> list[str]:
    """Two or more questions that were asked at once, or none."""
    parts: list[str] = []
    for piece in filter(str.strip, _BETWEEN.split(question)):
        clauses = piece.split("，")
        parts += clauses if all(map(_ASKS_IN_CHINESE.search, clauses)) else [piece]
    asking = [p for p in parts if re.search(_ASKS, p, re.I) or _ASKS_IN_CHINESE.search(p)]
    return asking if 1 < len(asking) <= _MOST_PARTS else []


def has_the_form(question: str, text: str) -> bool:
    """Of an answer: a reason for "why", a figure for "how many", "X is" for "what is X"."""
    return states_it(question, text) or bool(_fits(question, text, _FORMS))


def lacks_its_figure(question: str, text: str) -> bool:
    return _fits(question, text, ("how often", "how many")) is False


def _fits(question: str, text: str, kinds: Iterable[str]) -> bool | None:
    """None if the question is of none of those kinds."""
    for asked, given in map(_FORMS.__getitem__, kinds):
        if re.search(asked, question, re.IGNORECASE):
            return bool(re.search(given, text, re.IGNORECASE))
    return None


def states_it(question: str, text: str) -> bool:
    """In so many words: "the fare is" for "what is the fare", "two piers" for "how many piers"."""
    if match := _WHAT_IS.search(question):
        opening = f"{match[3]}是" if match[3] else f"{match[2]} {match[1] or 'is'} "
        return fold(opening) in fold(text)
    if match := _HOW_MANY.search(question):
        return bool(re.search(rf"(?:{_COUNT}) {match[1][:-1]}", text, re.IGNORECASE))
    return False


def fit_to_event(question: str, text: str) -> int:
    """Someone who has done a thing needs "if you did it", and "do not do it" comes too late."""
    if not (match := _HAS_DONE.search(question)):
        return 0
    verb = match[1] or match[2]
    if re.search(rf"\bif (you|we)\b[^.,]{{0,25}}\b{verb}ed\b", text, re.IGNORECASE):
        return 1
    return -2 * bool(re.search(rf"\b(do not|don['’]t|never) {verb}e?\b", text, re.IGNORECASE))


def differ_in_particulars(question: str, other: str) -> bool:
    """Whether it has a name or a figure that the other lacks, which vectors hardly notice."""
    names = proper_names(question, tagged_words(question))
    has_names = all(fold(name) in fold(other) for name in names)
    return not (has_names and figures_in(question) <= numbers_in(other))


def asks_how(question: str) -> bool:
    """For steps to take, and not for a fact."""
    return bool(_HOW_TO.search(question))
