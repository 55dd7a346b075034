"""What the form of a question tells: its parts, and what an answer to each looks like."""

import re

from wiki_build.text.language import fold
from wiki_build.text.names import proper_names
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import tagged_words

_MOST_PARTS = 6
_ASKS = r"(?:what|why|how|when|where|who|which)\b"
_ASKS_IN_CHINESE = re.compile("什么|为何|怎|如何|哪|谁|多少|多久|多长|几|吗")
_BETWEEN = re.compile(rf"(?<=[?？;；])\s*|,? (?:and|but) (?={_ASKS})", re.IGNORECASE)
# What is asked, and what a passage that answers it is likely to have.
_SIGNS = [
    (re.compile(asked, re.IGNORECASE), re.compile(given, re.IGNORECASE))
    for asked, given in (
        (
            r"\bwhy\b|\breason\b|为什么|为何|原因",
            r"\b(because|since|so that|due to)\b|因为|由于|为了|以免",
        ),
        (
            r"^\W*when\b|\b(what|which) (year|date)\b|何时|什么时候|哪一?年",
            r"\b\d{4}\b|\d[年月]|\d:\d\d",
        ),
        (
            r"\bhow (many|much|long|often|far|old|big|large)\b|多少|多久|多长|几",
            r"\d|[二两三四五六七八九十百千]",
        ),
    )
]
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
    if match := _WHAT_IS.search(question):
        stated = f"{match[3]}是" if match[3] else f"{match[2]} {match[1] or 'is'} "
        if fold(stated) in fold(text):
            return True
    return any(asked.search(question) and given.search(text) for asked, given in _SIGNS)


def differ_in_particulars(question: str, other: str) -> bool:
    """Whether it has a name or a figure that the other lacks, which vectors hardly notice."""
    names = proper_names(question, tagged_words(question))
    has_names = all(fold(name) in fold(other) for name in names)
    return not (has_names and figures_in(question) <= numbers_in(other))


def asks_how(question: str) -> bool:
    """For steps to take, and not for a fact."""
    return bool(
        re.search(r"\bhow (to|(do|can|should) (I|we|you))\b|如何|怎么|怎样", question, re.I)
    )
