"""Small questions about an HTML tree, and changes to it."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, TypeAlias

from wiki_build.readers.markup import shifted
from wiki_build.text.language import one_line

# An lxml element.
Element: TypeAlias = Any


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
LISTS = ("ul", "ol", "menu", "dir")
BLOCKS = {*HEADINGS, *LISTS} | words_of(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset
    figcaption figure footer form head header hgroup hr html legend li main nav p pre section
    summary table tbody td tfoot th thead tr"""
)


def classes(element: Element) -> list[str]:
    return str(element.get("class", "")).lower().split()


def roles(element: Element) -> list[str]:
    """ARIA's, and EPUB's in the same words."""
    written = f"{element.get('role', '')} {element.get('epub:type', '')}"
    return [role.removeprefix("doc-") for role in written.lower().split()]


def anchors_of(element: Element) -> list[str]:
    name = element.get("name") if element.tag == "a" else None
    return list(dict.fromkeys(filter(None, (element.get("id"), name))))


def by_anchor(root: Element) -> dict[str, Element]:
    named = reversed(root.xpath("descendant-or-self::*[@id or @name]"))
    return {anchor: element for element in named for anchor in anchors_of(element)}


def with_class(root: Element, pattern: str) -> list[Element]:
    """`pattern` must match the whole of one class."""
    wanted = re.compile(rf"(?<!\S)(?:{pattern})(?!\S)", re.IGNORECASE)
    return [element for element in root.iter() if wanted.search(element.get("class", ""))]


def text_of(element: Element) -> str:
    return one_line("".join(element.itertext()))


def first(element: Element, *tags: str) -> Element | None:
    return next(element.iterdescendants(*tags), None)


def has(element: Element, *tags: str) -> bool:
    return first(element, *tags) is not None


def enclosing(element: Element, *tags: str) -> Element | None:
    """The element itself, or its nearest ancestor, with one of the tags."""
    return element if element.tag in tags else next(element.iterancestors(*tags), None)


def is_within(element: Element, *tags: str) -> bool:
    return enclosing(element, *tags) is not None


def lineage(element: Element) -> Iterator[Element]:
    yield element
    yield from element.iterancestors()


def become(element: Element, tag: str, text: str = "", **attributes: str) -> None:
    """Replaces all but the element's id."""
    anchor = element.get("id")
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text
    element.attrib.update(attributes | ({"id": anchor} if anchor else {}))


def drop(element: Element) -> None:
    """An empty element stays in its place, so that the words on its two sides do not join."""
    element.clear(keep_tail=True)
    if element.tag not in ("td", "th"):
        element.tag = "div" if element.tag in BLOCKS else "span"


def prepend(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    child = parent.makeelement(tag, attributes)
    child.text, child.tail, parent.text = text, parent.text, None
    parent.insert(0, child)
    return child


def heading_text(heading: Element) -> str:
    """With a space for each line break, and without what is struck out or refers to a note."""
    heading = deepcopy(heading)
    for line_break in heading.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    for part in heading.xpath(".//del | .//s | .//strike | .//sup[a or parent::a[not(text())]]"):
        drop(part)
    spell_marks(heading)
    return text_of(heading)


def spell_marks(element: Element) -> None:
    """Writes strikes, superscripts and subscripts into the text, for where no tag can stand."""
    for part in reversed(list(element.iterdescendants("sup", "sub", "del", "s", "strike"))):
        if (text := "".join(part.itertext())).strip():
            is_shifted = part.tag in ("sup", "sub")
            become(part, "span", shifted(text, part.tag) if is_shifted else f"~~{text}~~")
