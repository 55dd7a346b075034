"""Files that hide a marker, one for each place in which a format can hide text.

`PLACES[name](marker, visible_text)` gives a file's name and its bytes.
"""

import io
import json
import zipfile
from functools import partial

import openpyxl
from openpyxl.comments import Comment
from pptx import Presentation
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml.ns import nsdecls
from pptx.util import Cm

from tests.pdfs import Sheet, pdf_of
from wiki_build.ingest.converters.loading import run_reader

PLACES = {}
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def reading(source_format, include=()):
    """A format's `convert`, after the step that takes out what a file hides."""
    return partial(run_reader, source_format, include=include)


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(data, old, new):
    """For what the library that made the archive cannot write."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert any(old in archive.read(name) for name in archive.namelist())
    return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def _add(name, extension, build):
    PLACES[name] = lambda marker, visible: (f"{name}.{extension}", build(marker, visible))


def _in_workbook(plant):
    def build(marker, visible):
        book = openpyxl.Workbook()
        for row in (["Item", "Remark"], ["First", visible], ["Second", "Plain"], ["Third", "Last"]):
            book.active.append(row)
        return plant(book.active, marker) or saved(book)

    _add(f"xlsx{plant.__name__.replace('_', '-')}", "xlsx", build)
    return plant


@_in_workbook
def _row(sheet, marker):
    sheet["B3"], sheet.row_dimensions[3].hidden = marker, True


@_in_workbook
def _flat_row(sheet, marker):
    sheet["B3"], sheet.row_dimensions[3].height = marker, 77
    return rewritten(saved(sheet.parent), b'ht="77"', b'ht="0"')


@_in_workbook
def _collapsed_row(sheet, marker):
    sheet["B3"] = marker
    sheet.row_dimensions.group(3, 3, hidden=True)


@_in_workbook
def _row_that_passes_a_filter(sheet, marker):
    _row(sheet, marker)
    sheet.auto_filter.ref = "A1:B4"
    sheet.auto_filter.add_filter_column(0, ["First", "Second", "Third"])


@_in_workbook
def _column(sheet, marker):
    sheet["C3"], sheet.column_dimensions["C"].hidden = marker, True


@_in_workbook
def _thin_column(sheet, marker):
    sheet["C3"], sheet.column_dimensions["C"].width = marker, 77
    return rewritten(saved(sheet.parent), b'width="77"', b'width="0"')


@_in_workbook
def _sheet(sheet, marker, state="hidden"):
    other = sheet.parent.create_sheet("Margins")
    other["A1"], other.sheet_state = marker, state


@_in_workbook
def _very_hidden_sheet(sheet, marker):
    _sheet(sheet, marker, "veryHidden")


@_in_workbook
def _number_format(sheet, marker):
    sheet["B3"], sheet["B3"].number_format = marker, ";;;"


@_in_workbook
def _comment(sheet, marker):
    sheet["B3"].comment = Comment(marker, "Reviewer")


def _in_deck(plant):
    def build(marker, visible):
        deck = Presentation()
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = "Plans", visible
        plant(deck, slide, marker)
        return saved(deck)

    _add(f"pptx{plant.__name__.replace('_', '-')}", "pptx", build)


def text_box(shapes, text, left=2, top=15):
    box = shapes.add_textbox(Cm(left), Cm(top), Cm(8), Cm(2))
    box.text = text
    return box


@_in_deck
def _notes(deck, slide, marker):
    slide.notes_slide.notes_text_frame.text = marker


@_in_deck
def _slide(deck, slide, marker):
    other = deck.slides.add_slide(deck.slide_layouts[1])
    other.placeholders[1].text = marker
    other.element.set("show", "0")


@_in_deck
def _shape(deck, slide, marker):
    text_box(slide.shapes, marker).element.find("*/{*}cNvPr").set("hidden", "1")


@_in_deck
def _off_slide(deck, slide, marker):
    text_box(slide.shapes, marker, left=-9)


@_in_deck
def _off_slide_in_group(deck, slide, marker):
    group = slide.shapes.add_group_shape()
    text_box(group.shapes, marker)
    group.top = Cm(30)


@_in_deck
def _off_slide_by_layout(deck, slide, marker):
    deck.slide_layouts[3].placeholders[2].left = Cm(40)
    deck.slides.add_slide(deck.slide_layouts[3]).placeholders[2].text = marker


@_in_deck
def _comment(deck, slide, marker):
    xml = f"<p:cmLst {nsdecls('p')}><p:cm><p:text>{marker}</p:text></p:cm></p:cmLst>".encode()
    name = PackURI("/ppt/comments/comment1.xml")
    part = Part(name, CONTENT_TYPE.PML_COMMENTS, slide.part.package, xml)
    slide.part.relate_to(part, RELATIONSHIP_TYPE.COMMENTS)


def word_file(body, **parts):
    parts["document"] = f"<w:body>{body}</w:body>"
    return zipped({f"word/{k}.xml": f"<w:{k} {WORD}>{xml}</w:{k}>" for k, xml in parts.items()})


def word_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def _in_word(name, body, **parts):
    def build(marker, visible):
        filled = {part: xml.replace("MARK", marker) for part, xml in parts.items()}
        return word_file(f"<w:p>{word_run(visible)}</w:p>{body.replace('MARK', marker)}", **filled)

    _add(f"docx-{name}", "docx", build)


_VANISH = "<w:rPr><w:vanish/></w:rPr>"
_STYLES = (
    f'<w:style w:styleId="Aside">{_VANISH}</w:style>'
    '<w:style w:styleId="Heir"><w:basedOn w:val="Aside"/></w:style>'
    f'<w:style w:styleId="Top"><w:tblStylePr w:type="firstRow">{_VANISH}</w:tblStylePr></w:style>'
)
_RUN = word_run("MARK")
_TABLE = f'<w:tbl><w:tblPr><w:tblStyle w:val="%s"/></w:tblPr><w:tr><w:tc><w:p>{_RUN}</w:p></w:tc></w:tr></w:tbl>'
for _name, _body in {
    "run": f"<w:p>{word_run('MARK', '<w:vanish/>')}</w:p>",
    "character-style": "<w:p>" + word_run("MARK", '<w:rStyle w:val="Aside"/>') + "</w:p>",
    "paragraph-style": f'<w:p><w:pPr><w:pStyle w:val="Aside"/></w:pPr>{_RUN}</w:p>',
    "inherited-style": f'<w:p><w:pPr><w:pStyle w:val="Heir"/></w:pPr>{_RUN}</w:p>',
    "table-style": _TABLE % "Heir",
    "first-row-style": _TABLE % "Top",
    "deletion": "<w:p><w:del><w:r><w:delText>MARK</w:delText></w:r></w:del></w:p>",
    "deleted-row": f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc><w:p>{_RUN}</w:p></w:tc></w:tr></w:tbl>",
    "group": f'<w:p><w:r><w:drawing><grpSp><cNvPr hidden="1"/><wsp><w:txbxContent><w:p>{_RUN}</w:p></w:txbxContent></wsp></grpSp></w:drawing></w:r></w:p>',
    "old-group": f'<w:p><w:r><w:pict><group style="visibility:hidden"><rect><w:txbxContent><w:p>{_RUN}</w:p></w:txbxContent></rect></group></w:pict></w:r></w:p>',
    "text-box": f'<w:p><w:r><w:pict><shape style="visibility:hidden"><w:txbxContent><w:p>{_RUN}</w:p></w:txbxContent></shape></w:pict></w:r></w:p>',
}.items():
    _in_word(_name, _body, styles=_STYLES)
_in_word(
    "comment",
    '<w:p><w:r><w:commentReference w:id="1"/></w:r></w:p>',
    comments=f'<w:comment w:id="1"><w:p>{_RUN}</w:p></w:comment>',
)


def _in_notebook(tag):
    def build(marker, visible):
        source = "" if "output" in tag else marker
        outputs = [{"output_type": "stream", "name": "stdout", "text": marker}] * (
            "input" not in tag
        )
        cells = [
            {
                "cell_type": "code",
                "source": source,
                "outputs": outputs,
                "metadata": {"tags": [tag]},
            },
            {"cell_type": "markdown", "source": visible, "metadata": {}},
        ]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}).encode()

    _add(f"notebook-{tag}", "ipynb", build)


for _tag in ("remove-cell", "remove_cell", "remove-input", "remove_output"):
    _in_notebook(_tag)


def _notebook_output(marker, visible):
    forms = {"text/markdown": [visible, f" <span hidden>{marker}</span>"]}
    cell = {"cell_type": "code", "outputs": [{"output_type": "display_data", "data": forms}]}
    return json.dumps({"cells": [cell]}).encode()


_add("notebook-rendered-output", "ipynb", _notebook_output)


def _in_page(name, body, style=""):
    page = f"<html><head><style>{style}</style></head><body><h1>Plans</h1><p>SHOWN</p>{body}</body></html>"
    _add(f"html-{name}", "html", lambda m, v: page.replace("MARK", m).replace("SHOWN", v).encode())


_in_page("attribute", "<div hidden>MARK</div>")
_in_page("inline-style", '<p>So <span style="display: none">MARK</span> it is.</p>')
_in_page("class", '<p class="a internal">MARK</p>', ".b, p.internal { display: none }")
_in_page("id", '<div id="x"><p>MARK</p></div>', "@media screen { #x > p { visibility: hidden } }")
_in_page("off-screen", '<p style="position:absolute;left:-9999px">MARK</p>')
_in_page(
    "nested-rule", '<div class="a"><p>MARK</p></div>', ".a { color: red; p { display: none } }"
)
_in_page("no-size", '<p style="font-size:0">MARK</p>')
_in_page("no-font", '<p style="font:0/0 a">MARK</p>')
_in_page("off-by-margin", '<p style="margin-left:-9999px">MARK</p>')
_in_page("transparent", '<p style="opacity:0">MARK</p>')
_in_page("no-height", '<p style="max-height:0;overflow-y:clip">MARK</p>')
_in_page("no-width", '<p style="width:0;overflow:hidden">MARK</p>')
_in_page(
    "collapsed-column",
    '<table><col span=2><col style="visibility:collapse"><tr><th colspan=2>Name<th><th>Desk'
    "<tr><td rowspan=2>a<td>b<td><td>c<tr><td>d<td>MARK<td>e</table>",
)
_in_page("scaled-away", '<p style="transform:scale(0)">MARK</p>')
_in_page("clipped-away", '<p style="clip-path:inset(50%)">MARK</p>')
_in_page("not-rendered", '<p style="content-visibility:hidden">MARK</p>')
_in_page("off-to-the-right", '<p style="position:absolute;right:-999px">MARK</p>')
_in_page("clear-ink", '<p style="color:transparent">MARK</p>')
_in_page("answer-that-nothing-shows", '<div class="answer" hidden>MARK</div>')
_in_page("long-block", f"<script></script><div hidden><p>MARK {'and so on, ' * 90}</p></div>")


def _book(marker, visible):
    page = f'<html xmlns="http://www.w3.org/1999/xhtml"><head><link rel="stylesheet" href="a.css"/></head><body><p>{visible}</p><p class="x">{marker}</p></body></html>'
    listing = '<package><manifest><item id="a" href="a.xhtml"/></manifest><spine><itemref idref="a"/></spine></package>'
    return zipped({"book.opf": listing, "a.xhtml": page, "a.css": ".x { display: none; }"})


def _pdf_comment(marker, visible):
    sheet = Sheet().paragraph(visible)
    sheet.links.append(f"<</Subtype/Text/Rect[9 9 30 30]/Contents({marker})>>")
    return pdf_of(sheet)


def _pdf_layer(marker, visible):
    sheet = Sheet().in_layer("on").paragraph(visible).end_layer()
    return pdf_of(sheet.in_layer("off").paragraph(marker).end_layer())


_add("pdf-layer", "pdf", _pdf_layer)
_add("epub-class", "epub", _book)
_add("rst-comment", "rst", lambda m, v: f"Plans\n=====\n\n{v}\n\n.. {m}\n".encode())
_add("pdf-comment", "pdf", _pdf_comment)
_add("pdf-off-page", "pdf", lambda m, v: pdf_of(Sheet().paragraph(v).put(700, 300, m)))
_add("pdf-invisible", "pdf", lambda m, v: pdf_of(Sheet().paragraph(v).paragraph(m, hidden=True)))
