"""Tables of contents and other rows of links, known by their shape and not by a name."""

import re

from wiki_build.readers.html import furniture, tree
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.weights import A_LABEL, A_PARAGRAPH, Weight, weigh


def drop_contents(root: Element) -> None:
    """Only contents and indexes, for a document that has no site around it."""
    for element, weight in reversed(weigh(root).items()):
        is_named = element.tag == "body" or "toc" in tree.classes(element)
        is_all_jumps = weight.jumps == weight.links > 4 and weight.linked > 4 * weight.prose
        is_index = "indextable" in tree.classes(element) or "index" in tree.roles(element)
        if (
            (is_named and is_all_jumps)
            or (is_index and weight.links)
            or _is_contents(element, weight)
        ):
            drop_with_label(element)


def _is_contents(element: Element, weight: Weight) -> bool:
    if weight.jumps < 2 or weight.jumps < weight.links or weight.linked < 4 * weight.prose:
        return False
    if element.tag not in ("ul", "ol", "dl") or element.xpath("ancestor::li | ancestor::td"):
        return False
    label = _label_of(element)
    introduction = "" if label is None else tree.text_of(label)
    if introduction.endswith((":", "：")) and not furniture.CONTENTS.fullmatch(introduction):
        return False
    return not re.search(r"[^\W\d]{2}", "".join(element.xpath(".//text()[not(ancestor::a)]")))


def is_side_menu(cell: Element, weights: dict[Element, Weight]) -> bool:
    """A column of links beside the text, on a page that is laid out with a table."""
    weight = weights[cell]
    if cell.tag != "td" or weight.links < 3 or weight.linked < 2 * weight.prose:
        return False
    row = cell.getparent()
    is_layout = len(row.getparent()) <= 3 and not row.xpath("../tr/th | ../../thead")
    return is_layout and weights[row].prose - weight.prose > A_PARAGRAPH


def is_unnamed_furniture(element: Element, weight: Weight) -> bool:
    if not weight.links or not (element.tag in furniture.CONTAINERS or element.tag == "p"):
        return False
    if weight.is_mostly_links or weight.prose < A_LABEL:
        label = _label_of(element)
        if label is not None and furniture.MORE_TO_READ.fullmatch(tree.text_of(label)):
            return True
    if _is_contents(element, weight):
        return True
    if weight.links <= 8 and weight.prose < 2 * A_LABEL and not tree.has(element, *tree.HEADINGS):
        steps = sum(map(furniture.is_step, element.iter("a")))
        is_bare = weight.prose < 10 or (steps >= 2 and not tree.text_of(element).endswith("."))
        return is_bare and steps * 2 > weight.links
    return False


def _label_of(element: Element) -> Element | None:
    """A heading or a short line just above it."""
    label = element.getprevious()
    is_label = label is not None and label.tag in ("p", "div", *tree.HEADINGS) and len(label) < 4
    return label if is_label and not (label.tail or "").strip() else None


def drop_with_label(element: Element) -> None:
    parent = element.getparent()
    is_wrapped = parent is not None and len(parent) == 1 and not (parent.text or "").strip()
    label = _label_of(parent if is_wrapped else element)
    if label is not None:
        text = tree.text_of(label)
        if furniture.CONTENTS.fullmatch(text) or furniture.MORE_TO_READ.fullmatch(text):
            tree.drop(label)
    tree.drop(element)
