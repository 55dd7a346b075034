"""CSV files and Excel workbooks, which share the finding of tables."""

import csv
import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment

from tests.hiding_places import reading
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.office.sheets import shown
from wiki_build.ingest.parsing.reader import read_document

CLEAN = "Tea,Price,Note\nOolong,7,Dark roast\nSencha,9,Steamed\n"
TABLE = "| Tea | Price | Note |\n| --- | --- | --- |\n| Oolong | 7 | Dark roast |\n| Sencha | 9 | Steamed |\n"
ROWS = [["Tea", "Price", "Note"], ["Oolong", 7, "Dark roast"], ["Sencha", 9, "Steamed"]]


def read(text):
    return reading("csv")(text.encode())


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book, old=b"", new=b""):
    """With a change to the XML, for what openpyxl does not write."""
    written, changed = io.BytesIO(), io.BytesIO()
    book.save(written)
    with zipfile.ZipFile(written) as source, zipfile.ZipFile(changed, "w") as target:
        assert any(re.search(old, source.read(name)) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, re.sub(old, new, source.read(name)))
    return changed.getvalue()


def headings(markdown):
    return re.findall(r"(?m)^#+ .*", markdown)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        "sep=~\n" + CLEAN.replace(",", "~"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("Dark roast", '"Dark\nroast"'),
        CLEAN.replace("Dark roast", '"Dark roast" '),
        "\n,,\n" + CLEAN.replace("Sencha", ",,\nSencha") + ",,\n",
        "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_as_people_save_it(text):
    result = read(text)
    assert (result.markdown, result.warnings) == (TABLE, ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Our teas,,\nIn euros.,,\n,,\n{CLEAN}\nAsk for more.\n", f"# Our teas\n\nIn euros.\n\n{TABLE}\nAsk for more.\n"),
        ("Teas\nExported:;2024-01-02\n" + CLEAN.replace(",", ";"), f"# Teas\n\nExported: 2024-01-02\n\n{TABLE}"),
        (f"# Exported: 2024-01-02\n{CLEAN}", f"Exported: 2024-01-02\n\n{TABLE}"),
        (f"Teas\n{CLEAN}\nMore\n{CLEAN}", f"## Teas\n\n{TABLE}\n## More\n\n{TABLE}"),
        (f"{CLEAN}\nPot,Litres\nClay,1\n", f"{TABLE}\n| Pot | Litres |\n| --- | --- |\n| Clay | 1 |\n"),
        (f"{CLEAN}\nBlack\nAssam,4\nYunnan,5,\n", f"{TABLE}| Black |  |  |\n| Assam | 4 |  |\n| Yunnan | 5 |  |\n"),
        ("Tea;Price\nOolong;7,5\nSencha;1.200,00\n", "| Tea | Price |\n| --- | --- |\n| Oolong | 7,5 |\n| Sencha | 1.200,00 |\n"),
        ("Tea,2023,2024\nOolong,7,8\n", "| Tea | 2023 | 2024 |\n| --- | --- | --- |\n| Oolong | 7 | 8 |\n"),
        ("Tea,Price,\n,Low,High\nA,1,2\nB,3,4\n", "| Tea | Price Low | Price High |\n| --- | --- | --- |\n| A | 1 | 2 |\n| B | 3 | 4 |\n"),
        ("Oolong,7\nSencha,9\n", "|  |  |\n| --- | --- |\n| Oolong | 7 |\n| Sencha | 9 |\n"),
        ("Tea,Price\n\nOolong,7\nSencha,9\n", "| Tea | Price |\n| --- | --- |\n| Oolong | 7 |\n| Sencha | 9 |\n"),
        ("Tea\nOolong\nSencha\nHot, black\nAssam\n", "| Tea |\n| --- |\n| Oolong |\n| Sencha |\n| Hot, black |\n| Assam |\n"),
        ("茶,价格\n*龙井*|<b>,007\n", "| 茶 | 价格 |\n| --- | --- |\n| \\*龙井\\*\\|\\<b> | 007 |\n"),
    ],
)  # fmt: skip
def test_layouts(text, expected):
    result = read(text)
    assert (result.markdown, result.warnings) == (expected, ())


@pytest.mark.parametrize(
    ("text", "kept", "said"),
    [
        (CLEAN.replace("Dark", '"Dark'), '"Dark roast |\n| Sencha', "line 2: a quote is not closed"),
        (CLEAN.replace("Dark", '"Dark').replace("Steamed", '"Steamed"'), "| 9 | Steamed |", "line 2: a quote"),
        (CLEAN.replace("Dark", '"Dark').replace("Steamed", '5"'), "Sencha,9", "line 2: a quoted value runs over"),
        ("Tea;Price,Note\nOolong;7,Dark\n", "| Oolong | 7,Dark |", "could be separated by semicolons or commas"),
        (CLEAN.replace("Dark ", "Dark,"), "| Dark | roast |", "line 2: more cells than the header"),
    ],
)  # fmt: skip
def test_what_is_unclear_is_named(text, kept, said):
    result = read(text)
    [warning] = result.warnings
    assert kept in result.markdown and warning.startswith(said)


@pytest.mark.parametrize(("text", "why"), [(",,\n,,\n", "empty cells"), ("Tea,Price\n", "no rows")])
def test_a_table_without_values_says_so(text, why):
    assert not read(text).markdown and why in read(text).why_empty


def test_parts_are_named_by_keys_that_an_insertion_far_away_leaves_alone():
    lines = ["Shop,Item,Price", *(f"North,Tea {n:03},{n * 7}" for n in range(400))]
    before = headings(read("\n".join(lines)).markdown)
    lines.insert(5, "North,Rooibos,3")
    after = headings(read("\n".join(lines)).markdown)
    assert len(before) > 3 and before[0].startswith("## Item: Tea 000 – Tea ")
    assert set(before[1:]) <= set(after)


def test_rows_of_prose_or_of_many_columns_are_sections():
    answer = "Use cooler water. " * 10_000
    assert read(f'Question,Answer\nWhy bitter?,"{answer}\n\nOr less."\n').markdown == (
        f"## Question: Why bitter?\n\n- **Question:** Why bitter?\n\n**Answer:** {answer.strip()}\n\nOr less.\n"
    )
    wide = read("\n".join(",".join(f"{row}{n}" for n in range(20)) for row in ("Name", "1", "2")))
    assert "## Name0: 10\n\n- **Name0:** 10\n- **Name1:** 11\n" in wide.markdown


CELLS = st.sampled_from(
    ["", "", "{}", "{} b", '"{}', "{},", "# {}", "{}\n|", "<!--{}", "7", "2024"]
)


@given(st.lists(st.lists(CELLS, max_size=7), max_size=9), st.sampled_from(",;\t"), st.booleans())
def test_no_cell_is_lost(rows, separator, is_quoted):
    rows = [[cell.format(f"w{y}x{x}") for x, cell in enumerate(r)] for y, r in enumerate(rows)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    text = file.getvalue() if is_quoted else "\n".join(map(separator.join, rows))
    result = read(text)
    seen = " ".join(block.text for block in read_document(result.markdown, "copy").blocks)
    assert result.why_empty or set(re.findall(r"w\dx\d", seen)) == set(re.findall(r"w\dx\d", text))


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (51.50735091, "General", "51.50735091"),
        (0.00001, "General", "0.00001"),
        (3e-104, "General", "3E-104"),
        (0.125, "0.0%", "12.5%"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (0, "#,##0", "0"),
        (42, "00000", "00042"),
        (5550123, "000\\-0000", "555-0123"),
        (1234.5, "[$€-407] #,##0.00", "€ 1,234.50"),
        (-1234.5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($1,235)"),
        (-3, "0;[Red]0", "-3"),
        (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_);_(@_)', "-"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (7, 'General" kg"', "7 kg"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "# ?/?", "1 1/2"),
        (True, "General", "TRUE"),
        (datetime(2024, 3, 5), "mm-dd-yy", "2024-03-05"),
        (datetime(2024, 3, 5), "mmm-yy", "2024-03"),
        (datetime(2024, 3, 5, 14, 30), "m/d/yy h:mm AM/PM", "2024-03-05 14:30"),
        (time(9, 5), "h:mm", "09:05"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
    ],
)
def test_values_are_as_shown(value, number_format, expected):
    book = workbook(["Tea", "Value"], ["Green", value])
    book.active["B2"].number_format = number_format
    assert f"| Green | {expected} |" in reading("xlsx")(saved(book)).markdown


@given(st.floats(), st.text('0#?.,%;"\\_*[]$/E+-ab ', max_size=8))
def test_no_number_format_is_fatal(value, number_format):
    assert len(shown([(str(value), number_format)])) == 1


@pytest.mark.parametrize("declared", [b"A1", b"A1:XFD1048576"])
def test_a_workbook_gives_the_same_table_whatever_size_it_declares(declared):
    result = reading("xlsx")(saved(workbook(*ROWS), b"A1:C3", declared))
    assert (result.markdown, result.warnings) == (f"<!-- at: Sheet -->\n\n{TABLE}", ())


def test_sheets_merged_cells_and_what_is_hidden():
    book = workbook(["Spring prices"], ["Kind", "Price", None, "Cost"], [None, "Low", "High"])
    sheet = book.active
    sheet.title = "Teas"
    sheet.append(["Green", 0.25, date(2024, 3, 5), 111])
    sheet.append([None, 3, date(2024, 3, 6), 222])
    sheet["B4"].number_format = "0%"
    for area in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
        sheet.merge_cells(area)
    sheet.column_dimensions["D"].hidden = True
    book.create_sheet("Margins").append(["Private", 1])
    book["Margins"].sheet_state = "hidden"
    far = book.create_sheet("Links")
    far["XFD1048576"], far["XFD1048576"].hyperlink = "The shop", "https://example.com/"
    result = reading("xlsx")(saved(book))
    assert result.markdown == (
        "<!-- at: sheet Teas -->\n\n## Teas: Spring prices\n\n"
        "| Kind | Price Low | Price High |\n| --- | --- | --- |\n"
        "| Green | 25% | 2024-03-05 |\n| Green | 3 | 2024-03-06 |\n\n"
        "<!-- at: sheet Links -->\n\n## Links\n\nThe shop (https://example.com/)\n"
    )
    assert result.warnings == (
        "was read without 1 hidden sheet, 1 hidden column. `reading.include` lets them in.",
    )


def test_tables_side_by_side_are_read_apart():
    pots = [["Pot", "Litres"], ["Clay", 1], ["Iron", 2], ["Glass", 3]]
    book = workbook(
        *([*tea, None, *pot] for tea, pot in zip([*ROWS, [None] * 3], pots, strict=True))
    )
    assert f"{TABLE}\n| Pot | Litres |\n" in reading("xlsx")(saved(book)).markdown


def test_a_formula_gives_its_saved_result_or_a_warning():
    book = workbook(*ROWS, ["Total", "=B2+B3"])
    result = reading("xlsx")(saved(book, rb"</f><v ?(/>|></v>)", b"</f><v>16</v>"))
    assert "| Total | 16 |" in result.markdown and not result.warnings
    result = reading("xlsx")(saved(book))
    assert "| Total | =B2+B3 |" in result.markdown.replace("\\", "")
    assert result.warnings[0].startswith("has 1 formula with no saved result")


def test_a_chart_is_counted_and_tick_boxes_stand_in_their_cells():
    book = workbook(*ROWS)
    book.active.add_chart(chart := BarChart(), "E1")
    chart.add_data(Reference(book.active, min_col=2, min_row=1, max_row=3))
    # A comment makes openpyxl write the part in which Excel keeps tick boxes.
    book.active["A1"].comment = Comment("", "")
    box = (
        b'<v:shape id="a"><v:textbox><div>In stock<br></div></v:textbox>'
        b'<x:ClientData ObjectType="Checkbox"><x:Anchor>2, 5, %d, 0</x:Anchor>%b</x:ClientData></v:shape>'
    )
    boxes = box % (1, b"<x:Checked>1</x:Checked>") + box % (2, b"")
    result = reading("xlsx")(saved(book, b"</xml>", boxes + b"</xml>"))
    assert (
        "Dark roast ☒ In stock |" in result.markdown and "Steamed ☐ In stock |" in result.markdown
    )
    assert result.warnings == ("was read without 1 chart",)


def test_what_is_no_workbook_is_refused():
    with pytest.raises(UnreadableError, match="not an office file"):
        reading("xlsx")(b"PK\3\4\0\0")
    assert "no values" in reading("xlsx")(saved(workbook())).why_empty


def test_the_same_table_gives_the_same_page_from_either_format(folder):
    files = {"a/teas.csv": CLEAN, "b/teas.xlsx": saved(workbook(*ROWS))}
    assert len(folder.write(files).build().pages.written) == 2
    assert all(TABLE in folder.text(path) for path in folder.cards())
    assert "[Sheet L3–6]" in folder.everything()


def test_a_table_without_a_header_is_still_a_table():
    [block] = read_document(reading("csv")(b"1,2\n3,4").markdown, "copy").blocks
    assert block.kind == "table"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace(",", "\t").encode("utf-16"),
        (
            b"<html><table><tr><th>Tea<th>Price<th>Note<tr><td>Oolong<td>7<td>Dark roast<tr><td>Sencha<td>9<td>Steamed</table>"
        ),
        saved(workbook(*ROWS), b"<fill>.*?</fill>", b"<fill/>"),
        saved(workbook(*ROWS), b'<family val="2"', b'<family val="34"'),
        saved(workbook(*ROWS)).replace(b"xl/styles", b"xl\\Styles"),
    ],
    ids=["text", "web page", "empty fill", "unknown font family", "slashes"],
)
def test_what_excel_opens_is_read(data):
    assert TABLE in reading("xlsx")(data).markdown


def test_the_parts_of_a_sheet_are_named_by_words_and_never_by_numbers_alone():
    def first_part(book):
        book.active.title = "Harvest"
        return headings(reading("xlsx")(saved(book)).markdown)[1]

    rows = [[n, f"Tea {n:03}", n * 7] for n in range(400)]
    assert first_part(workbook(["Id", "Item", "Kg"], *rows)).startswith("### Item: Tea 000 – ")
    assert first_part(workbook(*(row[::2] for row in rows))).startswith("### Harvest: 0 – ")
