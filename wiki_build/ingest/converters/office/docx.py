"""A Word document, without hidden text, tracked deletions and comments."""

import re
from functools import cache

import anydoc
from lxml import etree

from wiki_build.ingest.converters import marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office import writing
from wiki_build.ingest.converters.office.package import (
    ON,
    Element,
    Package,
    choose_forms,
    get,
    name_of,
    remove,
    words_in,
)
from wiki_build.ingest.converters.office.slides import settle_charts
from wiki_build.text.language import one_line, shorten

Look = dict[str, str]
# As new programs and old ones draw them, alone or in groups.
_SHAPES = [f"{{*}}{name}" for name in ("drawing", "wsp", "grpSp", "pic", "group", "shape", "rect")]
_SHAPE_NAMES = "*/{*}docPr", "{*}cNvPr", "{*}nvPicPr/{*}cNvPr"
_OFF = ("0", "false", "off")
# Word stores its own styles under English names. Other programs and templates do not.
_HEADING = re.compile(
    r"(?:标题|標題|見出し|제목|überschrift|titre|título|titolo|kop|заголовок) ?([1-9])"
)


def read(data: bytes, findings: Findings) -> Converted:
    package = Package(data)
    main = package.first("", "officeDocument", "word/document.xml")
    kinds = ("styles", "numbering", "comments", "footnotes", "endnotes")
    parts = (package.tree(package.first(main, kind, f"word/{kind}.xml")) for kind in kinds)
    styles, numbering, comments, *notes = parts
    body, looks = package.tree(main), _Styles(styles)
    for root in (body, *notes):
        _settle(root, looks, findings)
    # A note goes with the hidden text that referred to it.
    for root, kind in zip(notes, ("footnote", "endnote"), strict=True):
        cited = {get(mark, "id") for mark in body.iter(f"{{*}}{kind}Reference")}
        remove(*(note for note in root if get(note, "id") not in cited))
    _settle_numbering(numbering, body)
    settle_charts(package, main)
    subjects = {
        get(mark, "id"): marks.as_plain(words_in(paragraph))
        for paragraph in body.iter("{*}p")
        for mark in paragraph.iter("{*}commentReference")
    }
    _settle(comments, looks, Findings(findings.include))
    for comment in comments:
        subject = shorten(one_line(subjects.get(get(comment, "id"), "")), 60)
        findings.comment(marks.as_plain(words_in(comment)), subject and f"“{subject}”")
    own_text = "\n".join(map(words_in, (body, *notes)))
    return writing.prose(anydoc.to_document(package.saved(), "docx"), own_text, findings)


class _Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {get(style, "styleId"): style for style in root.iter("{*}style")}
        defaults = (style for style in self._styles.values() if get(style, "default") in ON)
        self._usual = {get(style, "type"): get(style, "styleId") for style in defaults}
        self._base = _properties(next(root.iter("{*}rPrDefault"), None))
        self.named = cache(self._named)

    def _named(self, name: str, edges: tuple[str, ...] = (), depth: int = 0) -> Look:
        if not name or (style := self._styles.get(name)) is None:
            return {"name": name}
        if depth > 20:  # anydoc refuses styles that are based on each other.
            remove(*style.findall("{*}basedOn"))
        found = self.named(get(style.find("{*}basedOn")), edges, depth + 1) | _properties(style)
        for rule in style.iterfind("{*}tblStylePr"):
            found |= _properties(rule) if get(rule, "type") in edges else {}
        return found | {"name": get(style.find("{*}name")) or name}

    def of_paragraph(self, paragraph: Element) -> Look:
        layers = [self._base]
        for cell in list(paragraph.iterancestors("{*}tc"))[:1]:
            row = cell.getparent()
            name = get(row.find("../{*}tblPr/{*}tblStyle")) or self._usual.get("table", "")
            edges = tuple(
                end + line
                for line, part in (("Row", row), ("Col", cell))
                for end in ("first", "last")
                if next(part.itersiblings(part.tag, preceding=end == "first"), None) is None
            )
            layers.append(self.named(name, edges))
        name = get(paragraph.find("{*}pPr/{*}pStyle")) or self._usual.get("paragraph", "")
        return _stacked(*layers, self.named(name))


def _stacked(*layers: Look) -> Look:
    """Only the run itself can turn off what one of its styles turns on."""
    return {k: v for layer in layers for k, v in layer.items() if v not in _OFF or k == "numId"}


def _properties(holder: Element | None) -> Look:
    paths = ("{*}rPr/*", "{*}pPr/{*}numPr/*")
    found = (each for path in paths if holder is not None for each in holder.iterfind(path))
    return {name_of(each): get(each) or get(each, "ascii") or "1" for each in found}


def _settle(root: Element, styles: _Styles, findings: Findings) -> None:
    choose_forms(root)
    remove(*root.iter("{*}moveFrom", "{*}rPrChange", "{*}pPrChange", "{*}rt", "{*}sdtPr"))
    etree.strip_tags(root, "{*}sdt", "{*}sdtContent", "{*}customXml")
    for mark in list(root.iter("{*}del")):
        holder = mark.getparent()
        deleted = holder.getparent() if name_of(holder) == "trPr" else mark
        is_counted = bool(words_in(deleted)) and root in deleted.iterancestors()
        if findings.withholds("tracked deletion", is_counted):
            remove(deleted)
        for run in deleted.iter("{*}r"):
            _put(run, "1", "rPr", "strike")
        mark.tag = mark.tag.replace("}del", "}ins")
    for shape in list(root.iter(*_SHAPES)):
        names = (name for path in _SHAPE_NAMES for name in shape.iterfind(path))
        is_hidden = any(name.get("hidden") in ON for name in names)
        is_hidden |= bool(re.search(r"visibility: ?hidden", shape.get("style", "")))
        if is_hidden and root in shape.iterancestors() and findings.withholds("hidden shape"):
            remove(shape)
    for paragraph in list(root.iter("{*}p")):
        if root in paragraph.iterancestors():
            _settle_paragraph(paragraph, styles, findings)
    texts = [text for text in root.iter("{*}t") if text.text]
    fixed = sum(len(text.text) for text in texts if marks.CODE in text.text)
    if fixed > 0.8 * sum(len(text.text) for text in texts):
        for text in texts:  # A fixed width marks no code where most of the document has it.
            text.text = text.text.replace(marks.CODE, "")


def _settle_paragraph(paragraph: Element, styles: _Styles, findings: Findings) -> None:
    usual, has_hidden = styles.of_paragraph(paragraph), False
    style = usual.get("name", "")
    for run in list(paragraph.iter("{*}r")):
        if next(run.iterancestors("{*}p"), None) is not paragraph:
            continue
        own = _properties(run)
        look = _stacked(_stacked(usual, styles.named(own.get("rStyle", ""))) | own)
        if "vanish" in look and not findings.keeps_hidden:
            has_hidden = has_hidden or bool(words_in(run)) or run.find("{*}drawing") is not None
            # A field's marks stay, or it would never end.
            run[:] = [part for part in run if name_of(part) in ("fldChar", "instrText")]
        elif "wordprocessingml" in run.tag:
            _mark_run(run, look, bool(marks.TITLE_STYLE.fullmatch(style)))
    findings.withheld["hidden passage"] += has_hidden
    if marks.CONTENTS_STYLE.fullmatch(style):
        remove(paragraph)
    if heading := _HEADING.fullmatch(style.lower()):
        _put(paragraph, str(int(heading[1]) - 1), "pPr", "outlineLvl")
    for name in {"numId", "ilvl"} & (usual.keys() - _properties(paragraph).keys()):
        _put(paragraph, usual[name], "pPr", "numPr", name)
    if re.search("(?i)code|preformatted", style) and not words_in(paragraph):
        _put(paragraph, "", "r", "tab")  # Or anydoc would drop the empty line.
    if has_hidden and not words_in(paragraph):
        _put(paragraph, "0", "pPr", "numPr", "numId")


def _mark_run(run: Element, look: Look, is_title: bool) -> None:
    for ruby in run.findall("{*}ruby"):
        ruby.tag, ruby.text, ruby[:] = f"{run.tag[:-1]}t", words_in(ruby), []
    shift = marks.SHIFTS.get(look.get("vertAlign"), "")
    # A few characters, set two points or more above or below the line by hand.
    if re.fullmatch(r"-?([4-9]|[1-9]\d)", look.get("position", "")) and len(words_in(run)) < 5:
        shift = shift or ("sub" if "-" in look["position"] else "sup")
    if "dstrike" in look or "strike" in look:
        _put(run, "1", "rPr", "strike")
    for part in list(run):
        name, font, text = name_of(part), get(part, "font") or look.get("rFonts", ""), part.text
        if name == "sym":
            text = chr(int(get(part, "char") or "20", 16))
        elif (box := part.find("{*}ffData/{*}checkBox")) is not None:
            states = [*box.iterfind("{*}checked"), *box.iterfind("{*}default")]
            text, font = marks.tick_box(states and get(states[0]) not in _OFF), ""
        elif entries := part.findall("{*}ffData/{*}ddList/{*}listEntry"):
            text = get(entries[int(get(part.find(".//{*}result")) or 0) % len(entries)])
        elif name == "noBreakHyphen":
            text = "-"
        elif name not in ("t", "delText") or not text:
            continue
        text = marks.as_drawn(text, font)
        part.addprevious(written := part.makeelement(f"{run.tag[:-1]}t"))
        size = marks.sized(int(look["sz"]) if look.get("sz", "").isdigit() else 20, is_title)
        written.text = marks.marked(text, [shift]) + size if text.strip() else text
        written.text += marks.CODE if marks.FIXED_WIDTH.search(font) else ""
        if name != "fldChar":
            remove(part)


def _settle_numbering(numbering: Element, body: Element) -> None:
    for level in numbering.iter("{*}lvl"):
        if re.match("chinese|japaneseCounting|taiwanese", get(level.find("{*}numFmt"))):
            slot = f"%{int(get(level, 'ilvl') or 0) + 1}"
            label = get(level.find("{*}lvlText"))
            _put(level, label.replace(slot, marks.CHINESE + slot + marks.CHINESE), "lvlText")
    # Lists of one kind count on from one another, unless one says where it starts.
    lists = {get(each, "numId"): each for each in numbering.iter("{*}num")}
    current: dict[str, str] = {}
    for use in body.iter("{*}numId"):
        if (own := lists.get(get(use))) is not None:
            kind = get(own.find("{*}abstractNumId"))
            if own.find("{*}lvlOverride/*") is not None or kind not in current:
                current[kind] = get(use)
            _put(use, current[kind])


def _put(element: Element, value: str, *path: str) -> None:
    space = element.tag.rpartition("}")[0] + "}"
    for name in path:
        found = element.find(space + name)
        element = etree.SubElement(element, space + name) if found is None else found
    element.set(f"{space}val", value)
