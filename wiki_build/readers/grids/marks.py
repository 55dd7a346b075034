"""Strikes, superscripts and subscripts in a grid's plain text, as characters that no text uses."""

import re

from wiki_build.text.language import one_line

_TAGS = ("del", "sup", "sub")
_OPENING, _CLOSING = "\ufdd0\ufdd1\ufdd2", "\ufdd3\ufdd4\ufdd5"
_MARK = re.compile(f"[{_OPENING}{_CLOSING}]")
_WRITTEN = dict(
    zip(_OPENING + _CLOSING, [f"<{end}{tag}>" for end in ("", "/") for tag in _TAGS], strict=True)
)


def marked(text: str, tag: str) -> str:
    at, words = _TAGS.index(tag), text.strip()
    return text.replace(words, _OPENING[at] + one_line(words) + _CLOSING[at], 1) if words else text


def unmarked(text: str) -> str:
    return text if text.isascii() else _MARK.sub("", text)


def closed(text: str) -> str:
    """For a text that was cut short."""
    pairs = reversed([*zip(_OPENING, _CLOSING, strict=True)])
    return text + "".join(end for start, end in pairs if text.count(start) > text.count(end))


def with_tags(markdown: str) -> str:
    # A backslash that ends a run would escape the tag after it.
    markdown = re.sub(rf"\\(?={_MARK.pattern})", r"\\\\", markdown)
    return _MARK.sub(lambda mark: _WRITTEN[mark[0]], markdown)
