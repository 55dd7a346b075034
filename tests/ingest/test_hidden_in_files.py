"""What a converted file hides stays out of its copy, and its strikes and raised text get there."""

import json
import re

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.filters import (
    AutoFilter,
    CustomFilter,
    CustomFilters,
    FilterColumn,
    Filters,
    Top10,
)
from openpyxl.worksheet.table import Table
from pptx import Presentation
from pptx.util import Cm

from tests.hiding_places import PLACES, rewritten, saved, text_box, word_file, word_run
from tests.pdfs import Sheet, pdf_of
from wiki_build.ingest.converters.loading import converted
from wiki_build.ingest.formats import format_of

MARKER, SHOWN = "Quillwort", "The kiln is fired on the first day of each month."
KINDS = ("hidden", "comments", "speaker-notes")


@pytest.mark.parametrize("place", PLACES)
def test_what_is_hidden_stays_out_until_its_own_kind_is_let_in(place):
    name, data = PLACES[place](MARKER, SHOWN)
    kind = "comments" if "comment" in place else "speaker-notes" if "notes" in place else "hidden"
    for include in ((), tuple(other for other in KINDS if other != kind)):
        copy = converted(format_of(name), data, include)
        assert SHOWN in copy.text and MARKER not in repr(copy) and "Margins" not in repr(copy)
        assert copy.warnings[0].startswith("was read without 1 ")
        assert copy.warnings[0].endswith(". `reading.include` lets it in.")
    copy = converted(format_of(name), data, (kind,))
    assert SHOWN in copy.text and MARKER in copy.text and "include" not in repr(copy.warnings)


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in (["Tea", "Price"], ["Green", 10], ["Black", 20], ["White", 30], ["Red", 40]):
        sheet.append(row)
    return sheet


def rows_of(sheet, data=None):
    lines = converted("xlsx", data or saved(sheet.parent)).text.splitlines()
    return [line.strip("| ") for line in lines if line.startswith("|") and "---" not in line]


def above(number):
    rule = CustomFilter(operator="greaterThan", val=str(number))
    return FilterColumn(1, customFilters=CustomFilters(customFilter=[rule]))


@pytest.mark.parametrize("in_table", [False, True])
@pytest.mark.parametrize(
    ("criteria", "kept"),
    [
        ([], "Green Red"),
        ([FilterColumn(1, hiddenButton=True)], "Green Red"),
        ([above(25)], "Green Black Red"),
        ([FilterColumn(0, filters=Filters(filter=["green", "Black", "Red"]))], "Green White Red"),
        ([FilterColumn(1, filters=Filters(filter=["10", "30", "40"]))], "Green Black Red"),
        ([FilterColumn(1, top10=Top10(val=2))], "Green Black White Red"),
    ],
)
def test_a_row_is_read_if_a_filter_may_be_what_hides_it(sheet, criteria, kept, in_table):
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = True
    rules = AutoFilter("A1:B5", filterColumn=criteria)
    if in_table:
        sheet.add_table(Table(displayName="Teas", ref="A1:B5", autoFilter=rules))
    else:
        sheet.auto_filter = rules
    assert [row.split()[0] for row in rows_of(sheet)] == ["Tea", *kept.split()]


def test_hidden_rows_and_columns_part_no_table_and_take_no_merged_value_along(sheet):
    sheet.insert_cols(1, 1)
    sheet["A2"], sheet["A1"], sheet["D2"], sheet["E1"], sheet["E3"] = (
        "Loose",
        "Kind",
        7,
        "Tin",
        "Yes",
    )
    sheet.merge_cells("A2:A4")
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["D"].hidden = True
    sheet["B2"].comment = Comment("On the hidden row", "Reviewer")
    assert rows_of(sheet) == [
        "Kind | Tea | Price | Tin",
        "Loose | Black | 20 | Yes",
        "Loose | White | 30",
        "Red | 40",
    ]
    assert "hidden row" not in converted("xlsx", saved(sheet.parent), ("comments",)).text


def test_rows_and_cells_need_not_state_their_addresses(sheet):
    sheet.row_dimensions[3].hidden = True
    data = rewritten(saved(sheet.parent), b'<row r="3"', b"<row")
    data = rewritten(data, b'<c r="B3"', b"<c")
    assert rows_of(sheet, data) == ["Tea | Price", "Green | 10", "White | 30", "Red | 40"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (77, ";;", ""),
        (77, '"";"";"";""', ""),
        (77, "[White];;;@", ""),
        (-77, "0;;0", ""),
        ("word", "**;**;**;**", ""),
        ("word", ";;", "word"),
        (77, "0;;;", "77"),
        (0, "0;-0;;@", "0"),
        (77, '[=0]"";General', "77"),
    ],
)
def test_a_number_format_hides_only_the_values_that_it_leaves_blank(sheet, value, code, shown):
    sheet["B2"], sheet["B2"].number_format = value, code
    assert rows_of(sheet)[1] == f"Green | {shown}".strip("| ")


def test_struck_and_raised_text_in_cells(sheet):
    for cell in sheet[2]:
        cell.font = Font(strike=True)
    sheet["B3"] = CellRichText(TextBlock(InlineFont(strike=True), "200 *"), " 350")
    sheet["B4"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    sheet["A5"] = CellRichText("CO", TextBlock(InlineFont(vertAlign="subscript"), "2"))
    assert rows_of(sheet) == [
        "Tea | Price",
        "<del>Green</del> | <del>10</del>",
        "Black | <del>200 \\*</del> 350",
        "White | 10<sup>6</sup>",
        "CO<sub>2</sub> | 40",
    ]


def test_a_struck_cell_that_is_cut_short_for_a_heading_stays_struck(sheet):
    for number in range(2, 6):
        sheet.cell(number, 2, "Long words. " * 40)
    sheet["A2"], sheet["A2"].font = "Green tea " * 12, Font(strike=True)
    text = converted("xlsx", saved(sheet.parent)).text
    assert "## Tea: <del>Green tea" in text and "…</del>\n" in text


def test_slides_keep_their_numbers_their_marks_and_what_is_partly_shown():
    deck = Presentation()
    first, slide = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.element.set("show", "0")
    first.notes_slide.notes_text_frame.text = MARKER
    for shape, text, marked, name, value in (
        (slide.shapes.title, "Up to 10", "6", "baseline", "30000"),
        (text_box(slide.shapes, "", left=-7, top=6), "Now 350, not ", "200", "strike", "dblStrike"),
    ):
        shape.text = text
        run = shape.text_frame.paragraphs[0].add_run()
        run.text = marked
        run.font._element.set(name, value)
    group = slide.shapes.add_group_shape()
    text_box(group.shapes, "Moved back.", left=90)
    group.left = Cm(2)
    assert converted("pptx", saved(deck), ("speaker-notes",)).text.strip().split("\n\n") == [
        "<!-- at: slide 2 -->",
        "## Up to 10<sup>6</sup>",
        "Now 350, not <del>200</del>",
        "Moved back.",
    ]


def test_a_power_stays_one_in_speaker_notes_and_in_comments():
    deck = Presentation()
    notes = deck.slides.add_slide(deck.slide_layouts[5]).notes_slide.notes_text_frame
    notes.text = "Up to 10"
    run = notes.paragraphs[0].add_run()
    run.text = "6"
    run.font._element.set("baseline", "30000")
    assert "Up to 10<sup>6</sup>" in converted("pptx", saved(deck), ("speaker-notes",)).text
    power = word_run("Up to 10") + word_run("6", '<w:vertAlign w:val="superscript"/>')
    comment = f'<w:comment w:id="1"><w:p>{power}</w:p></w:comment>'
    data = word_file(f"<w:p>{word_run(SHOWN)}</w:p>", comments=comment)
    assert "Up to 10⁶" in converted("docx", data, ("comments",)).text


def test_a_hidden_layer_is_told_from_a_shown_one_on_each_page():
    pages = [
        Sheet().in_layer(layer).paragraph(f"The {layer} layer of page {n}.").end_layer()
        for n, layer in enumerate(("off", "on", "off", "on"), 1)
    ]
    text = converted("pdf", pdf_of(*(page.paragraph(SHOWN) for page in pages))).text
    assert re.findall(r"The (\w+) layer of page (\d)", text) == [("on", "2"), ("on", "4")]


def test_word_gives_marks_by_style_and_a_run_may_undo_its_style():
    looks = {"Old": "<w:dstrike/>", "Up": '<w:vertAlign w:val="superscript"/>', "No": "<w:vanish/>"}
    styles = (f'<w:style w:styleId="{k}"><w:rPr>{v}</w:rPr></w:style>' for k, v in looks.items())
    paragraphs = {
        "Title": word_run("Up to 10") + word_run("6", '<w:rStyle w:val="Up"/>'),
        "Old": word_run("200") + word_run(" 350", '<w:dstrike w:val="0"/>'),
        "No": word_run(MARKER) + word_run("Seen.", '<w:vanish w:val="0"/>'),
        "Plain": word_run("5 m") + word_run("2", '<w:position w:val="6"/>'),
    }
    body = (f'<w:p><w:pPr><w:pStyle w:val="{k}"/></w:pPr>{v}</w:p>' for k, v in paragraphs.items())
    text = converted("docx", word_file("".join(body), styles="".join(styles))).text
    assert text.strip().split("\n\n") == [
        "---\ntitle: Up to 10⁶\n---",
        "# Up to 10<sup>6</sup>",
        "<del>200</del> 350",
        "Seen.",
        "5 m<sup>2</sup>",
    ]


def test_a_notebook_keeps_its_numbers_and_what_is_only_folded():
    cells = [
        {"cell_type": "markdown", "source": text, "metadata": {"tags": [tag]}}
        for text, tag in ((MARKER, "Remove-Cell"), ("Folded.", "hide-cell"))
    ]
    text = converted("notebook", json.dumps({"cells": cells}).encode()).text
    assert text == "<!-- at: cell 2 -->\n\nFolded.\n"


@pytest.mark.parametrize(
    ("style", "body", "wanted"),
    [
        (".a{display:none} p.a{display:block}", "<p class=a>One</p><div class=a>Two</div>", "One"),
        (".a{display:none!important}", "<p class=a style='display:block'>One<p>Two", "Two"),
        ("/* .a{display:none} */ @media print{.a{display:none}}", "<p class=a>One", "One"),
        ("@media (max-width:9em){.a{display:none}}", "<p class=a>One", "One"),
        (".a{display:none} @media (min-width:9em){.a{display:block}}", "<p class=a>One", "One"),
        (".a{display:none} input:checked + .a{display:block}", "<body><input><p class=a>One", "One"),
        (".a{display:none} @media (min-width:9em){p{display:block}}", "<p class=a>One<p>Two", "Two"),
        (".a{display:none} .a.on{display:block}", "<p class='a on'>One<p class=a>Two", "One\n\nTwo"),
        (":root{--a:none;--b:var(--a)} p{display:var(--b)}", "<p>One<p style='--b:block'>Two", "Two"),
        ("p{display:var(--a, none)} .a{--a:block}", "<p>One<div class=a><p>Two", "Two"),
        (":root{--a:none} p{display:var(--a)} @media (min-width:9em){:root{--a:block}}", "<p>One", "One"),
        ("", "<p style='color:rgba(0,0,0,0)'>One<p style='color:rgb(9,0,0)'>Two", "Two"),
        ("", "<p style='clip:rect(0 0 0 0)'>One<p>Two", "Two"),
        ("", "<select><option>One<option selected>Two</select><select><option>Three<option>Four</select>", "Two Three"),
        (".a{display:none}", "<svg><title>Tip</title><defs><text>Spare</text></defs><text>One</text><text class=a>Two</text><g opacity=0><text>Three</text></g><switch><foreignObject><p>Four</p></foreignObject><text>Fo…</text></switch></svg>", "One · Four"),
        ("", "<button>Show</button><div class=answer hidden>Two</div>", "Two"),
        ("", "<p>One <input value=Two> <input hidden value=Three>", "One Two"),
        (".a{flex:1;width:0;overflow:hidden} .a:hover{transform:scale(0)}", "<p class=a>One", "One"),
        (".a{transform:scale(0)} p.a:hover{transform:none}", "<p class=a>One</p><div class=a>Two</div>", "One"),
        ("", "<table><col><col style='display:none'><tr><th>A<th>B<th>C<tr><td>1<td>2<td>3</table>", "| A |  | C |\n| --- | --- | --- |\n| 1 |  | 3 |"),
        ("", "<p style='backface-visibility:hidden'>One", "One"),
        (".a br{display:none}", "<p class=a>One<br>Two", "One  \nTwo"),
        (".b .a{display:none} .a::after{display:none}", "<p class=a>One", "One"),
        ("", "<p style='opacity:0'>One</p><script>show()</script>", "One"),
        ("", "<p style='font-size:0'><span style='font-size:9px'>One</span>", "One"),
        (".a{text-decoration:line-through}", "<p><span class=a>200</span> 350", "~~200~~ 350"),
        ("", "<ul style='text-decoration-line: line-through'><li>One <i>a</i> b</ul>", "- ~~One~~ *~~a~~* ~~b~~"),
        (".a{vertical-align:super}", "<p>10<span class=a>6</span>", "10<sup>6</sup>"),
        ("", "<del><h2>Old</h2></del><pre>10<sup>6</sup> <s>7</s></pre>", "## ~~Old~~\n\n```\n10⁶ ~~7~~\n```"),
        ("", "<h1><s>9</s> 10<sup>6</sup></h1><p>One", "---\ntitle: 10⁶\n---\n\n# ~~9~~ 10<sup>6</sup>\n\nOne"),
    ],
)  # fmt: skip
def test_a_page_is_read_as_its_styles_show_it(style, body, wanted):
    assert converted("html", f"<style>{style}</style>{body}".encode()).text.strip() == wanted


def test_a_hidden_menu_is_not_counted_and_a_page_keeps_its_encoding_and_origin():
    page = (
        "<!-- saved from url=(0026)https://leaf.example/a/b -->\n<meta charset=koi8-r>"
        "<nav><p hidden>Menu</p></nav><main><p>Чай <a href='/c'>тут</a>.</main><p hidden>Sent!"
    )
    copy = converted("html", page.encode("koi8-r"))
    assert (copy.text, copy.warnings) == ("Чай [тут](https://leaf.example/c).\n", ())


def test_raised_and_lowered_text_in_a_pdf():
    runs = [
        "Add 10",
        ("6", "raised"),
        "mg of H",
        ("2", "lowered"),
        "O at 10",
        ("-x", "raised"),
        " bar.",
    ]
    text = converted("pdf", pdf_of(Sheet().write(runs))).text
    assert "Add 10⁶mg of H₂O at 10^(-x) bar." in text


def test_the_text_over_a_scan_is_read_beside_a_visible_stamp():
    page = Sheet().picture().paragraph(f"{SHOWN} " * 9, hidden=True).paragraph("Received in May.")
    copy = converted("pdf", pdf_of(page))
    assert SHOWN in copy.text and "include" not in repr(copy.warnings)
