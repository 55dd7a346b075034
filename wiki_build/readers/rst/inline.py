"""The Markdown for a run of docutils' inline nodes."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from docutils import nodes

from wiki_build.readers import markup
from wiki_build.text.language import one_line
from wiki_build.text.markup import code_span, escape

_WRAPPERS = {
    "emphasis": ("*", "*"),
    "strong": ("**", "**"),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
}


def inline(children: Iterable[nodes.Node]) -> str:
    pieces: list[str] = []
    for piece in filter(None, map(_piece, children)):
        if pieces and piece.startswith("[") and pieces[-1].endswith("!"):
            pieces[-1] = f"{pieces[-1][:-1]}\\!"
        # Two runs of backticks or stars would be read as one.
        touches = pieces and piece[0] in "`*" and pieces[-1].endswith(piece[0])
        pieces.append(f" {piece}" if touches else piece)
    return one_line("".join(pieces))


def prose(paragraph: nodes.Element) -> str:
    """Numbers of issues after the last sentence, as in changelogs, are put in brackets."""
    end = len(paragraph)
    while end and _is_number_or_gap(paragraph[end - 1]):
        end -= 1
    words, numbers = inline(paragraph[:end]), [inline([node]) for node in paragraph[end:]]
    if not (words.endswith((".", "。")) and any(numbers)):
        return markup.as_prose(inline(paragraph.children))
    return markup.as_prose(f"{words} ({', '.join(n for n in numbers if n.strip(','))})")


def _is_number_or_gap(node: nodes.Node) -> bool:
    return not node.strip(", \n") if isinstance(node, nodes.Text) else bool(node.get("is_numbered"))


def bold(children: Iterable[nodes.Node]) -> str:
    words = inline(children)
    return words if not words or words[0] == "*" or words[-1] == "*" else f"**{words}**"


def footnote_mark(note: nodes.Element) -> str:
    name = (note["names"] or note["ids"])[0]
    return "[^" + re.sub(r"[^\w.-]", "-", name) + "]"


def _piece(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return escape(node.astext())
    match node.tagname:
        case "literal":
            return code_span(node.astext()) if node.astext() else ""
        case "math":
            return f"${one_line(node.astext())}$"
        case "reference":
            return _reference(node)
        case "image":
            uri = node["uri"] if "://" in node["uri"] else quote(node["uri"])
            return "!" + markup.link(escape(one_line(node.get("alt", ""))), uri)
        case "footnote_reference" | "citation_reference":
            note = node.document.ids.get(node.get("refid"))
            is_note = isinstance(note, nodes.footnote | nodes.citation)
            return footnote_mark(note) if is_note else escape(node.rawsource.removesuffix("_"))
        case "system_message":
            return ""
    opening, closing = _WRAPPERS.get(node.tagname, ("", ""))
    words = inline(node.children)
    return f"{opening}{words}{closing}" if words else ""


def _reference(node: nodes.Element) -> str:
    words, tree = inline(node.children), node.document
    if "refuri" in node:
        return markup.link(words, node["refuri"])
    name = node.get("label") or node.get("refname")
    # Only a label, and not a heading, is what Sphinx's `ref` means.
    is_here = "label" not in node or tree.nametypes.get(name)
    target = tree.ids.get(node.get("refid") or tree.nameids.get(name)) if is_here else None
    if target is None or "refuri" in target or not target["names"]:
        return words
    if "label" in node and not node["is_titled"] and isinstance(target, nodes.section):
        words = escape(one_line(target[0].astext()))
    return markup.link(words, "#" + quote(name if name in target["names"] else target["names"][0]))
