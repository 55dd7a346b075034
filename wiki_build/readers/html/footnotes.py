"""Finding footnotes, which every program marks in its own way, by the links to them."""

import re
from itertools import islice
from urllib.parse import unquote

from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element

_MARK = re.compile(
    r"[\[(（〔]?\s*((?:note |注 ?)?\d{1,4}|[a-z]|[ivx]{1,5}|[*†‡§①-⑳]{1,3})[\])）〕.]?"
)
_NOTE_NAME = re.compile(r"(?:foot|end|rear)note|cite[_-]note|(?<![a-z])(?:fn|ftn|edn)", re.I)
_WAY_BACK = r"mw-cite-backlink|fn-backref|footnote-back(?:ref)?|reversefootnote|label"


def take_footnotes(root: Element) -> dict[str, Element]:
    """The notes by label, taken out of the tree. Each link to one becomes a `wiki-note`."""
    targets = tree.by_anchor(root)
    order = {element: index for index, element in enumerate(root.iter())}
    labels: dict[Element, str] = {}
    taken: dict[str, int] = {}
    calls = []
    for link in root.xpath("//a[starts-with(@href, '#')]"):
        mark, target = _MARK.fullmatch(tree.text_of(link)), targets.get(_target(link))
        if target is None or order[target] < order[link]:
            continue
        if not (mark or "noteref" in tree.roles(link)):
            continue
        note = _note_at(target)
        if note is None or note in tree.lineage(link) or not _is_call(link, note, target):
            continue
        if note not in labels:
            label = re.sub(r"[^a-z0-9]", "", mark[1] if mark else "") or "note"
            taken[label] = taken.get(label, 0) + 1
            labels[note] = label if taken[label] == 1 else f"{label}-{taken[label]}"
        calls.append((link, labels[note], mark[1] if mark else "", note))
    callers = {name for link, *_ in calls for name in _names_around(link)}
    marks = {note: mark for _, _, mark, note in calls}
    for link, label, *_ in calls:
        _unbracket(link)
        tree.become(link, "wiki-note", label=label)
    return {label: _taken(note, marks[note], callers) for note, label in labels.items()}


def _target(link: Element) -> str:
    address = link.get("href", "")
    return unquote(address[1:]) if address.startswith("#") else ""


def _names_around(link: Element) -> list[str]:
    near = [*link.iter(), link.getparent(), *islice(link.itersiblings(preceding=True), 1)]
    return [name for e in near if e.tag not in tree.BLOCKS for name in tree.anchors_of(e)]


def _note_at(target: Element) -> Element | None:
    note = tree.enclosing(target, *tree.BLOCKS)
    if note is None or note.tag not in ("li", "p", "div", "aside", "dt", "dd", "table"):
        return None
    parent = note.getparent()
    # A note of several paragraphs has its anchor in the first.
    if note.tag == "p" and note.getprevious() is None and parent.tag in ("li", "aside", "div"):
        is_one_note = re.search(r"(?:note|\d)$", parent.get("id") or parent.get("class", ""))
        if parent.tag == "li" or (is_one_note and len(parent.xpath("p//a[@id or @name]")) <= 1):
            note = parent
    return None if tree.has(note, *tree.HEADINGS) else note


def _is_call(link: Element, note: Element, target: Element) -> bool:
    said = [e.get(key, "") for e in (link, note, target) for key in ("id", "class", "href")]
    if "noteref" in tree.roles(link) or _NOTE_NAME.search(" ".join([*said, *tree.roles(note)])):
        return True
    own = _names_around(link)
    return any(_target(back) in own for back in note.iter("a"))


def _unbracket(link: Element) -> None:
    parent = link.getparent()
    if parent.tag == "sup" and (parent.text, link.tail, len(parent)) == ("[", "]", 1):
        parent.text = link.tail = None


def _taken(note: Element, mark: str, callers: set[str]) -> Element:
    """Its content, without its own number and the links back."""
    holder, following = note.makeelement("div"), note.getnext()
    if note.tag == "dt" and following is not None and following.tag == "dd":
        tree.drop(note)
        note = following
    holder.text = note.text
    holder.extend(list(note))
    tree.drop(note)
    for part in tree.with_class(holder, _WAY_BACK):
        if len(tree.text_of(part)) < 40:
            tree.drop(part)
    for link in list(holder.iter("a", "sup")):
        own = _MARK.fullmatch(tree.text_of(link))
        is_own_mark = own and own[1] == mark and tree.text_of(holder).startswith(own[0])
        is_way_back = _target(link) in callers or "backlink" in tree.roles(link)
        if is_own_mark or (is_way_back and len(tree.text_of(link)) < 12):
            tree.drop(link)
    return holder
