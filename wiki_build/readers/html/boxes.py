"""Admonitions as quotes, and other things that a style sheet would have set apart."""

import re

from wiki_build.readers.html import tables, tree
from wiki_build.readers.html.tree import Element

_KINDS = "note|tip|hint|warning|caution|important|danger|attention"
_BOX = (
    rf"{_KINDS}|admonition(?:block)?|theme-admonition|callout|alert|markdown-alert|custom-block"
    r"|notecard|confluence-information-macro|sidebar"
)
_TITLE = (
    r"title|(?:admonition|callout|markdown-alert|custom-block|sidebar|topic)-title|rubric"
    r"|admonitionHeading\w*|panelHeader|expand-control-text"
)
_KIND = re.compile(rf"(?<![a-z])({_KINDS})(?![a-z])")
# More than this is a page's body under an unlucky name, as in an app for notes.
_LONGEST_BOX = 3000
_LONGEST_HEADING = 300


def settle_boxes(root: Element) -> None:
    for box in (*tree.with_class(root, _BOX), *root.iter("aside")):
        if box.tag not in ("div", "aside", "figure", "section") or tree.has(box, "h1", "h2"):
            continue
        if len(tree.text_of(box)) <= _LONGEST_BOX and not tree.is_within(box, "blockquote"):
            _quote(box)
    for title in tree.with_class(root, _TITLE):
        if title.tag in ("p", "div", "span") and not tree.has(title, *tree.BLOCKS):
            _wrap_content(title, "b")
    for line in tree.with_class(root, "author|subtitle"):
        if line.tag in tree.HEADINGS[1:]:
            line.tag = "p"
    for heading in list(root.iter(*tree.HEADINGS)):
        if len(tree.text_of(heading)) > _LONGEST_HEADING:
            _close_heading(heading)
    for signature in tree.with_class(root, "sig"):
        if signature.tag == "dt":
            for link in signature.iter("a"):
                link.tag = "span"
            _wrap_content(signature, "code")
    for box in tree.with_class(root, "checkbox-on|checkbox-off"):
        tree.become(box, "span", "☑ " if "checkbox-on" in tree.classes(box) else "☐ ")
    for quotation in root.iter("q"):
        quotation.text, quotation.tail = f"“{quotation.text or ''}", f"”{quotation.tail or ''}"
    for reading in root.xpath("//ruby[not(rp)]/rt"):
        reading.text, reading.tail = f"({reading.text or ''}", f"){reading.tail or ''}"
    for table in list(root.iter("table")):
        if tables.is_layout(table):
            tables.unwrap_layout(table)


def _close_heading(heading: Element) -> None:
    """Its tag was left open, or it only made a paragraph large."""
    tag, text = heading.tag, heading.text or ""
    heading.tag = "div"
    if len(heading) and heading[0].tag in tree.BLOCKS and len(text) <= _LONGEST_HEADING:
        heading.text = None
        tree.prepend(heading, tag, text)


def _quote(box: Element) -> None:
    box.tag = "blockquote"
    kind = _KIND.search(" ".join(tree.classes(box)))
    has_title = bool(tree.with_class(box, _TITLE)) or tree.has(box, *tree.HEADINGS)
    # DocBook and AsciiDoc set an icon beside the text with a table.
    for table in box.xpath("table[(tr | tbody/tr)[1]/td[1][img or @class='icon']]"):
        for icon in table.xpath("(tr | tbody/tr)[1]/td[1]/img"):
            tree.drop(icon)
        for title in table.xpath("(tr | tbody/tr)/th"):
            _wrap_content(title, "b")
            has_title = True
        tables.unwrap_layout(table)
    opening = tree.first(box, "b", "strong")
    text = tree.text_of(box)
    has_title |= opening is not None and text.startswith(tree.text_of(opening))
    if kind and text and not has_title and not text.lower().startswith(kind[1]):
        tree.prepend(tree.prepend(box, "p"), "b", kind[1].capitalize())


def _wrap_content(element: Element, tag: str) -> None:
    wrapper = element.makeelement(tag)
    wrapper.text, element.text = element.text, None
    wrapper.extend(list(element))
    element.append(wrapper)
