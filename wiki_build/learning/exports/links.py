"""Finding the links of a page, in any flavor, and writing them again as plain Markdown."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from wiki_build.documents.html_tags import Tag
from wiki_build.documents.passages import plain_text
from wiki_build.documents.syntax import PARSER, TAG, Find, find_inline
from wiki_build.text.links import html_image, with_title
from wiki_build.text.markup import escape

_IMAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp|ico)$", re.IGNORECASE)
# Obsidian gives an image's width after its description.
_WIDTH = re.compile(r"(?:^|\\?\|)\d+(?:x\d+)?$")
_Edit = tuple[int, int, str]


class Link(NamedTuple):
    target: str
    label: str
    is_wikilink: bool = False
    is_image: bool = False


class Address(NamedTuple):
    # Empty if it leads nowhere. The link then leaves its label.
    url: str = ""
    # What follows it as one of a statement's citations.
    footnote: str = ""


Resolve = Callable[[Link], Address]


def relinked(text: str, resolve: Resolve) -> str:
    """Code and formulas stay as they are."""
    pieces: list[str] = []
    position = 0
    for start, end, new in sorted(_edits(text, resolve)):
        if start >= position:
            pieces += text[position:start], new
            position = end
    return "".join([*pieces, text[position:]])


def headings(text: str) -> list[str]:
    tokens = PARSER.parse(text)
    found = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    return [plain_text(relinked(each.content, lambda _: Address())) for each in found]


def _edits(text: str, resolve: Resolve) -> Iterator[_Edit]:
    offsets = [0, *accumulate(len(row) + 1 for row in text.split("\n"))]
    environment: dict[str, Any] = {}
    for token in PARSER.parse(text, environment):
        first, last = token.map or (0, 0)
        offset = offsets[first]
        block = text[offset : max(offset, offsets[last] - 1)]
        found: list[_Edit] = []
        if token.type == "definition":
            # The links that used it have become inline ones.
            found = [(block.index("["), len(block), "")]
        elif token.type == "html_block":
            found = [e for tag in TAG.finditer(block) for e in _tag(tag[0], tag.start(), resolve)]
        elif token.type in ("paragraph_open", "heading_open", "tr_open"):
            finds = find_inline(block, environment)
            found = [edit for find in finds for edit in _inline(block, find, resolve)]
        yield from ((offset + start, offset + end, new) for start, end, new in found)


def _inline(block: str, find: Find, resolve: Resolve) -> Iterator[_Edit]:
    written = block[find.start : find.end]
    if find.kind == "tag":
        yield from _tag(written, find.start, resolve)
    elif find.kind == "wikilink":
        yield find.start, find.end, _wikilink(written, resolve, block[find.end : find.end + 1])
    elif find.kind in ("link", "image"):
        opening, closing = find.label
        label, is_image = block[opening:closing], find.kind == "image"
        address = resolve(Link(find.target, label, is_image=is_image))
        if is_image and not label.isdigit() and (width := _WIDTH.search(label)):
            closing = opening + width.start()
        if address.url:
            footnote = _footnote(address, block[find.end : find.end + 1])
            yield closing, find.end, f"]({with_title(address.url, find.title)}){footnote}"
        else:
            yield from [(find.start, opening, ""), (closing, find.end, "")]


def _wikilink(written: str, resolve: Resolve, following: str) -> str:
    inside = written.removeprefix("!")[2:-2].replace("\\|", "|")
    target, _, label = (part.strip() for part in inside.partition("|"))
    is_image = written[0] == "!" and bool(_IMAGE.search(target))
    label = (_WIDTH.sub("", label) if is_image else label) or target
    address = resolve(Link(target, label, is_wikilink=True, is_image=is_image))
    label = escape(label).replace("|", "\\|")
    if not address.url:
        return label
    return f"{'!' * is_image}[{label}]({address.url}){_footnote(address, following)}"


def _footnote(address: Address, following: str) -> str:
    """A statement's citations stand in brackets. Those in the list of sources do not."""
    return address.footnote if following in (")", ",") else ""


def _tag(written: str, start: int, resolve: Resolve) -> Iterator[_Edit]:
    tag = Tag.parse(written, start)
    name, get = tag.name.lower(), tag.attributes.get
    if name == "a" and (target := get("href")):
        url = resolve(Link(target, "")).url
        yield tag.start, tag.end, f'<a href="{html.escape(url)}">' if url else "<a>"
    elif name == "img" and (target := get("src")):
        url, words = resolve(Link(target, "", is_image=True)).url, get("alt", "")
        new = html_image(url, words, get("width", "")) if url else html.escape(words)
        yield tag.start, tag.end, new
