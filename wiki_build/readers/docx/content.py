"""Leaving in a Word file's XML the text that its reader sees, in forms that mammoth reads."""

import re
from collections import Counter

from lxml import etree

from wiki_build.readers.docx.equations import tex_of
from wiki_build.readers.docx.parts import MC, M, W, new_run, put, remove, select
from wiki_build.readers.html.tree import Element

_WRAPPERS = ("fldSimple", "dir", "bdo", "ruby", "rubyBase", "smartTag", "customXml")
_CONTENTS = "//w:sdt[w:sdtPr//w:docPartGallery/@w:val='Table of Contents']"


def settle_content(root: Element, left_out: Counter[str]) -> None:
    """`left_out` counts what cannot be kept, by a noun for it."""
    _choose_alternatives(root)
    for element in select(root, f"//w:pPrChange | //w:rt | {_CONTENTS}"):
        remove(element)
    _drop_contents_fields(root)
    for equation in select(root, "//m:oMathPara | //m:oMath[not(parent::m:oMathPara)]"):
        run = new_run(tex_of(equation), "Display" if equation.tag == f"{M}oMathPara" else "Formula")
        equation.getparent().replace(equation, run)
    for element in root.iter(f"{W}cr", f"{W}ptab", f"{W}br"):
        # mammoth writes nothing for a page break, which would join two words.
        element.tag = f"{W}tab" if element.tag == f"{W}ptab" else f"{W}br"
        element.attrib.clear()
    for gap in select(root, "//w:trPr/w:gridBefore[@w:val > 0]"):
        cell = gap.makeelement(f"{W}tc")
        put(cell, "tcPr", "gridSpan", gap.get(f"{W}val"))
        gap.getparent().addnext(cell)
    for hyphen in root.iter(f"{W}noBreakHyphen"):
        hyphen.tag, hyphen.text = f"{W}t", "-"
    for ruby in root.iter(f"{W}ruby"):
        ruby[:] = list(ruby.iter(f"{W}t"))
    etree.strip_tags(root, *(W + name for name in _WRAPPERS))
    _lift_text_boxes(root)
    _count_objects(root, left_out)


def _choose_alternatives(root: Element) -> None:
    """A text box is stored twice, for new programs and for old ones."""
    for forms in list(root.iter(f"{MC}AlternateContent")):
        for other in forms[1:]:
            forms.remove(other)
    etree.strip_tags(root, f"{MC}AlternateContent", f"{MC}Choice", f"{MC}Fallback")


def _drop_contents_fields(root: Element) -> None:
    # Of each open field: whether it is a table of contents, and the runs in it.
    fields: list[tuple[list[str], list[Element]]] = []
    for run in list(root.iter(f"{W}r")):
        for part in run.iterchildren(f"{W}fldChar", f"{W}instrText"):
            step = part.get(f"{W}fldCharType")
            if step == "begin":
                fields.append(([], []))
            elif fields and part.tag == f"{W}instrText":
                fields[-1][0].append(part.text or "")
            elif fields and step == "end":
                instruction, runs = fields.pop()
                if re.match(r"\s*TOC\b", "".join(instruction)):
                    for inner in (*runs, run):
                        remove(inner)
                elif fields:
                    fields[-1][1].extend(runs)
        if fields:
            fields[-1][1].append(run)


def _lift_text_boxes(root: Element) -> None:
    """Each one's paragraphs follow the paragraph to which it is tied."""
    for box in reversed(list(root.iter(f"{W}txbxContent"))):
        if (paragraph := next(box.iterancestors(f"{W}p"), None)) is not None:
            for block in reversed(box):
                paragraph.addnext(block)


def _count_objects(root: Element, left_out: Counter[str]) -> None:
    for graphic in root.iter("{*}graphicData"):
        kind = graphic.get("uri", "").rpartition("/")[2]
        if kind in ("chart", "chartex", "diagram"):
            left_out["charts or diagrams"] += 1
    for embedded in root.iter("{*}OLEObject", f"{W}altChunk"):
        is_equation = embedded.get("ProgID", "").startswith("Equation")
        left_out["equations in an old format" if is_equation else "embedded files"] += 1
    for drawing in select(root, "//w:drawing | //w:pict | //w:object"):
        words = " ".join(drawing.xpath(".//*[local-name()='docPr']/@descr | */@alt")).strip()
        # Word adds this to a description that it made up, and WPS gives the file's name.
        is_made_up = re.search(
            r"automatically generated|AI-generated|自动生成|^\S+\.\w{3,4}$", words
        )
        if drawing.xpath(".//*[local-name()='blip']") and (is_made_up or not words):
            left_out["pictures without a description"] += 1
        drawing.clear()
        drawing.tag, drawing.text = f"{W}t", f" {words} " if words and not is_made_up else ""
