"""PowerPoint presentations."""

import io

import pytest
from lxml import etree
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Cm

from tests.hiding_places import reading
from wiki_build.ingest.converters.interface import UnreadableError

convert = reading("pptx", ("speaker-notes",))
COVER, BULLETS, TITLE_ONLY, BLANK = 0, 1, 5, 6
PLACE = Cm(2), Cm(6), Cm(10), Cm(5)
DIAGRAM = 'xmlns:d="http://schemas.openxmlformats.org/drawingml/2006/diagram"'


@pytest.fixture
def deck():
    return Presentation()


def add_slide(deck, title="Tea", layout=TITLE_ONLY):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    if layout != BLANK:
        slide.shapes.title.text = title
    return slide


def add_box(shapes, text, left=2, top=6):
    box = shapes.add_textbox(Cm(left), Cm(top), Cm(8), Cm(2))
    box.text = text
    return box


def read(deck):
    file = io.BytesIO()
    deck.save(file)
    return convert(file.getvalue())


def body(deck):
    return read(deck).markdown.partition("# Tea\n\n")[2].strip()


def test_a_talk(deck):
    add_slide(deck, "A tea shop", COVER).placeholders[1].text = "The first year"
    add_slide(deck, "Margins").element.set("show", "0")
    slide = add_slide(deck, "Buying", BULLETS)
    frame = slide.placeholders[1].text_frame
    frame.text = "Green *tea*\nSencha\nLongjing\n# Black"
    frame.paragraphs[1].level = frame.paragraphs[2].level = 2
    frame.paragraphs[1].runs[0].hyperlink.address = "https://example.com/"
    slide.notes_slide.notes_text_frame.text = "Orders close in March."
    footer = add_box(slide.shapes, "Internal", top=17)
    footer.element.xpath(".//p:nvPr")[0].append(parse_xml(f'<p:ph {nsdecls("p")} type="ftr"/>'))
    add_box(add_slide(deck, "Buying").shapes, "Taste first.")
    add_slide(deck, "Most customers come back twice")
    result = read(deck)
    assert result.markdown.strip().split("\n\n") == [
        *("<!-- at: slide 1 -->", "# A tea shop", "The first year"),
        *("<!-- at: slide 3 -->", "## Buying"),
        "- Green \\*tea\\*\n  - [Sencha](https://example.com/)\n  - Longjing\n- \\# Black",
        "> **Speaker notes:** Orders close in March.",
        *("<!-- at: slide 4 -->", "Taste first."),
        *("<!-- at: slide 5 -->", "## Most customers come back twice"),
        "Most customers come back twice",
    ]
    assert result.warnings == ("was read without 1 hidden slide. `reading.include` lets it in.",)


def test_columns_are_read_under_their_labels_whatever_the_order_of_drawing(deck):
    shapes = add_slide(deck, layout=BLANK).shapes
    add_box(shapes, "Eight hours", 14, 8)
    add_box(shapes, "Both taste good.", 2, 14).width = Cm(20)
    add_box(shapes, "Cold", 14, 5)
    group = shapes.add_group_shape().shapes
    add_box(group, "Three minutes", 2, 8)
    add_box(group, "Hot", 2, 5)
    add_box(shapes, "Tea", 2, 1)
    expected = ["Hot", "Three minutes", "Cold", "Eight hours", "Both taste good."]
    assert body(deck).split("\n\n") == expected


def test_a_table_with_merged_cells(deck):
    table = add_slide(deck).shapes.add_table(3, 2, *PLACE).table
    for cell, text in zip(table.iter_cells(), ["Kind", "Kg", "Green", "7", "", "9"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert body(deck) == "| Kind | Kg |\n| --- | --- |\n| Green | 7 |\n| Green | 9 |"


def test_a_chart_gives_its_numbers(deck):
    data = CategoryChartData(number_format="0%")
    data.categories = ["Spring", "Autumn"]
    data.add_series("Green", (0.25, None))
    data.add_series("Black", (0.75, 1))
    chart = add_slide(deck).shapes.add_chart(XL_CHART_TYPE.LINE, *PLACE, data).chart
    chart.chart_title.text_frame.text = "Sales"
    assert body(deck) == (
        "**Sales**\n\n|  | Green | Black |\n| --- | --- | --- |\n"
        "| Spring | 25% | 75% |\n| Autumn |  | 100% |"
    )


def test_smartart_gives_its_texts(deck):
    slide = add_slide(deck)
    points = "".join(
        f'<d:pt modelId="{n}"><d:t><a:p><a:r><a:t>{words}</a:t></a:r></a:p></d:t></d:pt>'
        for n, words in enumerate(["", "Dry", "Pick", "By hand"])
    )
    links = "".join(
        f'<d:cxn srcId="{a}" destId="{b}" srcOrd="{n}"/>' for a, b, n in ("011", "020", "230")
    )
    model = f"<d:dataModel {DIAGRAM} {nsdecls('a')}><d:ptLst>{points}</d:ptLst><d:cxnLst>{links}</d:cxnLst></d:dataModel>"
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", deck.part.package, model.encode())
    relation = slide.part.relate_to(part, "diagramData")
    [holder] = slide.shapes.add_table(1, 1, *PLACE).element.xpath(".//a:graphicData")
    holder[:] = [parse_xml(f'<d:relIds {DIAGRAM} {nsdecls("r")} r:dm="{relation}"/>')]
    assert body(deck) == "- Dry\n- Pick\n- By hand"


def test_a_power_is_not_run_into_its_base(deck):
    box = add_box(add_slide(deck).shapes, "10")
    paragraph = box.text_frame.paragraphs[0]
    power = paragraph.add_run()
    power.text = "3"
    power.font._element.set("baseline", "30000")
    paragraph.add_run().text = " or "
    math = "http://schemas.openxmlformats.org/officeDocument/2006/math"
    formula = f'<m xmlns="http://schemas.microsoft.com/office/drawing/2010/main"><oMath xmlns="{math}"><sSup><e><r><t>8</t></r></e><sup><r><t>2</t></r></sup></sSup></oMath></m>'
    paragraph._p.append(parse_xml(formula))
    forms = etree.SubElement(box.element.getparent(), "{urn:compatibility}AlternateContent")
    etree.SubElement(forms, "{urn:compatibility}Choice").append(box.element)
    assert body(deck) == "10<sup>3</sup> or $8^{2}$"


def test_pictures_are_figures_unless_they_are_icons_or_logos(deck):
    def add_picture(shapes, side, colour, description):
        Image.new("RGB", (side, side), colour).save(picture := io.BytesIO(), "png")
        shape = shapes.add_picture(picture, *PLACE)
        shape.element.xpath(".//p:cNvPr")[0].set("descr", description)
        return picture.getvalue()

    shapes = add_slide(deck).shapes
    pot = add_picture(shapes, 90, "red", "A clay pot")
    add_picture(shapes, 16, "blue", "Warning")
    for _ in range(3):
        add_picture(add_slide(deck).shapes, 90, "green", "logo.png")
    [(address, data)] = read(deck).figures.items()
    assert data == pot and read(deck).markdown.count("![") == 1
    assert body(deck).startswith(f"![A clay pot]({address})\n\nWarning")


def test_what_is_no_presentation_is_refused():
    with pytest.raises(UnreadableError, match="not an office file"):
        convert(b"Tea")


def test_slides_stand_under_their_section(deck):
    add_slide(deck, "A tea shop", COVER)
    add_slide(deck, "Buying")
    add_box(add_slide(deck, "Samples").shapes, "Taste first.")
    headings = [line for line in read(deck).markdown.split("\n") if line.startswith("#")]
    assert headings == ["# A tea shop", "## Buying", "### Samples"]
