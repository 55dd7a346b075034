"""A Word document without hidden text, tracked deletions and comments.

A strike or a raised position that a style gives is written on the run, where any reader finds it.
"""

import re
from collections.abc import Iterator

from lxml import etree

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.hidden.package import ON, Package, is_repeat, remove, words_in
from wiki_build.readers.html.tree import Element
from wiki_build.text.language import shorten

# A field's marks stay, or it would never end.
_NOT_CONTENT = ("}rPr", "}fldChar", "}instrText")
# The bits of `tblLook` that turn on a table style's rules for these.
_EDGES = {"firstRow": 0x20, "lastRow": 0x40, "firstCol": 0x80, "lastCol": 0x100}


def without_hidden(data: bytes, findings: Findings) -> bytes:
    package = Package(data, "a Word document")
    main = package.main("word/document.xml")

    def paths(kind: str) -> list[str]:
        return package.related(main, kind) or [f"word/{kind}.xml"]

    styles = _Styles(package.read(paths("styles")[0]))
    subjects: dict[str, str] = {}
    for path in (main, *paths("footnotes"), *paths("endnotes"), *paths("header"), *paths("footer")):
        root = package.edit(path)
        _settle_deletions(root, findings)
        _settle_objects(root, findings)
        _settle_runs(root, styles, findings)
        for mark in list(root.iter("{*}commentReference")):
            subjects[_get(mark, "id")] = words_in(next(mark.iterancestors("{*}p"), mark))
            remove(mark)
    for comment in package.edit(paths("comments")[0]).findall("{*}comment"):
        _settle_deletions(comment, Findings(findings.include))
        _settle_runs(comment, styles, Findings(findings.include))
        subject = shorten(subjects.get(_get(comment, "id"), ""), 60)
        findings.comment(words_in(comment), f"“{subject}”" if subject else "")
        remove(comment)
    return package.saved()


class _Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {_get(style, "styleId"): style for style in root.iter("{*}style")}
        self._defaults = {
            _get(style, "type"): name
            for name, style in self._styles.items()
            if _get(style, "default") in ON
        }
        self._base = _properties(next(root.iter("{*}rPrDefault"), None))
        self._known: dict[tuple[str, tuple[str, ...]], dict[str, str]] = {}

    def of_run(self, run: Element) -> dict[str, str]:
        """Only the run itself can turn off what one of its styles turns on."""
        own = _properties(run)
        layers = [self._base]
        if (cell := next(run.iterancestors("{*}tc"), None)) is not None:
            table = next(cell.iterancestors("{*}tbl"), cell)
            name = _get(table.find("{*}tblPr/{*}tblStyle")) or self._defaults.get("table", "")
            layers.append(self._of_style(name, tuple(_edges(cell, table))))
        name = _get(next(run.iterancestors("{*}p"), run).find("{*}pPr/{*}pStyle"))
        layers.append(self._of_style(name or self._defaults.get("paragraph", "")))
        layers.append(self._of_style(own.get("rStyle", "")))
        return {k: v for layer in layers for k, v in layer.items() if _is_on(v)} | own

    def _of_style(self, name: str, edges: tuple[str, ...] = ()) -> dict[str, str]:
        if (name, edges) not in self._known:
            found = self._known.setdefault((name, edges), {})
            if (style := self._styles.get(name)) is not None:
                found |= self._of_style(_get(style.find("{*}basedOn")), edges) | _properties(style)
                for rule in style.iterfind("{*}tblStylePr"):
                    found |= _properties(rule) if _get(rule, "type") in edges else {}
        return self._known[name, edges]


def _edges(cell: Element, table: Element) -> Iterator[str]:
    row, look = next(cell.iterancestors("{*}tr"), cell), table.find("{*}tblPr/{*}tblLook")
    bits = int(_get(look), 16) if re.fullmatch(r"[\da-fA-F]+", _get(look)) else -1
    for name, bit in _EDGES.items():
        part = row if name.endswith("Row") else cell
        is_edge = next(part.itersiblings(part.tag, preceding="first" in name), None) is None
        said = _get(look, name.replace("Col", "Column"))
        if is_edge and (said in ON if said else bits & bit):
            yield name


def _settle_deletions(root: Element, findings: Findings) -> None:
    """One that is let in is struck out."""
    for element in list(root.iter("{*}moveFrom", "{*}rPrChange")):
        remove(element)
    for mark in list(root.iter("{*}del")):
        parent = mark.getparent()
        deleted = parent.getparent() if parent.tag.endswith("}trPr") else mark
        if parent.tag.endswith("}rPr"):
            continue
        is_counted = bool(words_in(deleted)) and root in deleted.iterancestors()
        if findings.withholds("tracked deletion", is_counted and not is_repeat(deleted)):
            remove(deleted)
            continue
        for run in deleted.iter("{*}r"):
            _put(run, "strike", "1")
        for text in deleted.iter("{*}delText"):
            text.tag = text.tag.replace("}delText", "}t")
        mark.tag = mark.tag.replace("}del", "}ins")


def _settle_objects(root: Element, findings: Findings) -> None:
    for drawing in list(root.iter("{*}drawing", "{*}pict", "{*}wsp", "{*}shape")):
        names = (*drawing.iterfind("*/{*}docPr"), *drawing.iterfind("{*}cNvPr"))
        is_hidden = any(name.get("hidden") in ON for name in names)
        if is_hidden or re.search(r"visibility: ?hidden", drawing.get("style", "")):
            is_counted = bool(words_in(drawing)) and not is_repeat(drawing)
            if findings.withholds("hidden shape", is_counted):
                remove(drawing)


def _settle_runs(root: Element, styles: _Styles, findings: Findings) -> None:
    paragraphs = set()
    for run in list(root.iter("{*}r")):
        look, text = styles.of_run(run), words_in(run)
        if _is_on(look.get("vanish")) and findings.keeps_hidden:
            _put(run, "vanish", "0")
        elif _is_on(look.get("vanish")):
            if text and not is_repeat(run):
                paragraphs.add(next(run.iterancestors("{*}p"), run))
            run[:] = [part for part in run if part.tag.endswith(_NOT_CONTENT)]
        if run.find("{*}t") is not None and "wordprocessingml" in run.tag:
            if _is_on(look.get("strike")) or _is_on(look.get("dstrike")):
                _put(run, "strike", "1")
            if shift := look.get("vertAlign") or _shift_by_hand(run, text):
                _put(run, "vertAlign", shift)
    findings.withholds("hidden passage", len(paragraphs))


def _shift_by_hand(run: Element, text: str) -> str:
    """A few characters, set two points or more above or below those before them."""
    position = re.fullmatch(r"(-?)(?:[4-9]|[1-9]\d)", _properties(run).get("position", ""))
    before = next(run.itersiblings(run.tag, preceding=True), run) if position else run
    if not position or len(text) > 4 or "position" in _properties(before):
        return ""
    return "subscript" if position[1] else "superscript"


def _get(element: Element | None, attribute: str = "val") -> str:
    if element is None:
        return ""
    return str(element.get(f"{element.tag.rpartition('}')[0]}}}{attribute}", ""))


def _is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")


def _properties(holder: Element | None) -> dict[str, str]:
    groups = () if holder is None else holder.iterchildren("{*}rPr")
    return {each.tag.rpartition("}")[2]: _get(each) for group in groups for each in group}


def _put(run: Element, name: str, value: str) -> None:
    space = run.tag.removesuffix("r")
    if (group := run.find(f"{space}rPr")) is None:
        run.insert(0, group := run.makeelement(f"{space}rPr"))
    group[:] = [each for each in group if each.tag != space + name]
    etree.SubElement(group, space + name, {f"{space}val": value})
