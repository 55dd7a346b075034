"""Telling a `#tag` from the other uses of that sign."""

import re
from collections.abc import Iterable

from wiki_build.text.language import fold

# Letters with their marks, digits, emoji and what joins them.
_IN_TAG = (
    r"\w/\-\u0300-\u036f\u0900-\u0963\u0966-\u0e7f\u200d\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff"
    r"\ufe0f\U0001f000-\U0001faff"
)
_NO_TAG = (
    r"[\d/_-]+(?:st|nd|rd|th|s)?|include|define|ifn?def|endif|pragma"
    # A colour, unless it spells a word.
    r"|(?!(?:ace|add|bad|bed|bee|fab|fee|beef|cafe|dead|face|feed|decade|facade)\b)"
    r"(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})"
)
HASHTAG = re.compile(
    rf"(?<![^\s，。；：、！？])#(?![/-])(?!(?:{_NO_TAG})(?![{_IN_TAG}]))[{_IN_TAG}]*[{_IN_TAG}](?<![/_-])",
    re.IGNORECASE,
)


def distinct_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Each in its first spelling."""
    spellings: dict[str, str] = {}
    for tag in filter(None, (tag.strip("#/ ").replace(" ", "-") for tag in tags)):
        spellings.setdefault(fold(tag), tag)
    return tuple(spellings.values())
