"""What in a file of code is only the markup of its documentation."""

import re
from collections.abc import Iterator

_MARKUP = re.compile(
    r"^[ \t]*[rRuU](?=[\"'])"  # Before a docstring's quotes.
    r"|^[ \t/*#!\"']*\+(?=\s)"  # A bullet.
    r"|:(?:[\w-]+:){1,2}(?=`)|(?<=\s)<[^<>`]+>(?=`)|<https?://[^<>`]+>(?=`)"  # Sphinx's roles.
    r"|(?<!\w):(?:param|parameter|arg|argument|key|keyword|rtype)\b|\.\. +version[a-z]+::"
    r"|[@\\](?:param|parameter|arg|argument|key|keyword|brief|details|description|[pca])\b"
    r"|[@\\]file(?:overview)?\b|\{@[a-z]+",
    re.MULTILINE,
)
# What a page says in the place of some of it.
_WORDS = {
    ".. versionadded::": "Added in version",
    ".. versionchanged::": "Changed in version",
    ".. versionremoved::": "Removed in version",
    ":rtype": "Return type",
}
_OPENING = re.compile(r"\s*(?://+!?|#+:?|/?\*+!?|[rRuU]?[\"']+)?\s*")
_CLOSING = re.compile(r"\s*(?:\*+/|[\"']+)?\s*")


def markup_in(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each span that a page may lack, with the words that it may have there."""
    for match in _MARKUP.finditer(text):
        yield match.span(), _WORDS.get(" ".join(match[0].split()), "")


def first_changed_line(fenced: str, cited: str) -> int | None:
    """In code every sign counts. None if each line is as cited, or else its offset in `fenced`."""
    opening, *lines, _ = fenced.rstrip().split("\n")
    offset, originals = len(opening) + 1, cited.split("\n")
    for line, original in zip(lines, originals, strict=False):
        if not _shows(line.strip(), original):
            return offset
        offset += len(line) + 1
    return None if len(lines) == len(originals) else offset


def _shows(line: str, original: str) -> bool:
    """An example in a comment is shown without the comment's marks."""
    opening = _OPENING.match(original)
    starts = (len(original) - len(original.lstrip()), opening.end() if opening else 0)
    return any(
        original.startswith(line, start) and _CLOSING.fullmatch(original, start + len(line))
        for start in starts
    )
