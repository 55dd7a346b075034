"""PDFs, from words at places on pages to Markdown that cites them by page."""

import base64
import io
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.hiding_places import reading
from tests.ingest.test_extras import without
from tests.pdfs import FONTS, LEFT, Sheet, manual, pdf_of, prose, typeset, wrapped
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.parsing.reader import read_document

convert = reading("pdf")
A, B, C, D = (prose(seed) for seed in range(4))


def marked(data):
    return convert(data).markdown.split("---\n\n")[-1].strip().split("\n\n")


def blocks(*sheets, **options):
    return [block for block in marked(pdf_of(*sheets, **options)) if not block.startswith("<!--")]


def headings(*sheets, **options):
    return [block for block in blocks(*sheets, **options) if block.startswith("#")]


def test_a_pdf_is_cited_by_page(folder):
    first = Sheet().heading("Harbour Rules", size=20).paragraph(A)
    second = (
        Sheet()
        .heading("Mooring fees")
        .write(["A berth costs nine crowns a night.", ("1", "raised")])
    )
    second.put(LEFT, 750, ("1", "raised"), " Half of that in winter.", size=8)
    folder.write({"rules.pdf": pdf_of(first, second)}).build()
    assert folder.titles() == ["Harbour Rules"]
    page = folder.text("concepts/harbour-rules.md")
    assert "p. 2" in page and "Half of that in winter." in page
    assert "rules.pdf#page=2" in folder.text("sources/raw/rules.pdf.md")
    assert folder.json("check")["ok"]


def test_a_typeset_document_gives_back_its_blocks():
    source = ["# Harbour Rules", *(b for n in range(9) for b in (f"## Berth {n}", prose(n, 20), A))]
    found = marked(typeset(source, header="Port Authority"))
    assert [block for block in found if not block.startswith("<!--")] == source
    assert "<!-- at: pp. 1–2 -->" in found


def test_a_paragraph_is_joined_over_a_page_break_and_its_footnote_follows():
    lines = wrapped(A)
    first = Sheet().write(["Tides turn twice a day.", ("1", "raised")]).write(*lines[:2])
    first.put(LEFT, 750, ("1", "raised"), " In most harbours.", size=8)
    second = Sheet().write(*lines[2:]).write(["A basin holds 10", ("6", "raised"), " litres."])
    assert marked(pdf_of(first, second)) == [
        *("<!-- at: p. 1 -->", "Tides turn twice a day.¹", "<!-- at: pp. 1–2 -->", A),
        *("<!-- at: p. 1 -->", "¹ In most harbours."),
        *("<!-- at: p. 2 -->", "A basin holds 10⁶ litres."),
    ]


@pytest.mark.parametrize(
    "headers",
    [
        ["Port Authority"] * 2,
        ["Port Authority", "Rules"] * 2,
        ["Port Authority", "Rules", "Port Authority"],
        ["Tides", "Tides", "Tides", "Fees", "Pilots", "Pilots"],
        [f"Rules, sheet {n} (draft)" for n in (7, 8, 9)],
        ["港口规则"] * 2,
    ],
)
@pytest.mark.parametrize("footer", ["{}", "- {} -", "Page {} of 9", "第 {} 页"])
def test_running_headers_and_page_numbers_are_dropped(headers, footer):
    sheets = [
        Sheet().put(LEFT, 45, header).paragraph(prose(n)).put(290, 800, footer.format(n + 1))
        for n, header in enumerate(headers)
    ]
    assert blocks(*sheets) == [prose(n) for n in range(len(headers))]


def test_a_title_stays_although_later_pages_repeat_it():
    first = Sheet().put(LEFT, 50, "Harbour Rules", size=18, font="bold").paragraph(A)
    later = (Sheet().put(LEFT, 50, "Harbour Rules").paragraph(text) for text in (B, C))
    assert blocks(first, *later) == ["# Harbour Rules", A, B, C]


@pytest.mark.parametrize(
    ("line", "style"),
    [
        ("Wear gloves.", {}),
        ("Step {}", {"font": "bold"}),
        ("Method", {"size": 12}),
        ("make all", {"font": "mono", "size": 9}),
    ],
)
def test_body_text_that_repeats_is_kept(line, style):
    sheets = [Sheet().write(line.format(n), **style).paragraph(prose(n)) for n in (1, 2, 3)]
    assert "".join(blocks(*sheets)).count(line[:4]) == 3


def test_a_large_header_is_the_title_once():
    sheets = [Sheet().put(200, 45, "Harbour Rules", size=16).paragraph(text) for text in (A, B)]
    assert blocks(*sheets) == ["# Harbour Rules", A, B]


def test_a_centred_title_is_not_joined_to_the_heading_below():
    sheet = Sheet().put(250, 76, "Harbour Rules", size=18, font="bold")
    assert headings(sheet.write("Tides", size=18, font="bold").paragraph(A)) == [
        "# Harbour Rules",
        "# Tides",
    ]


def test_a_watermark_is_dropped_and_a_turned_label_is_kept():
    sheets = [Sheet().paragraph(text).put(150, 600, "DRAFT", size=60, angle=45) for text in (A, B)]
    sheets[1].put(40, 400, "Depth in metres", size=14, angle=90)
    assert blocks(*sheets, Sheet().paragraph(C)) == [A, B, "Depth in metres", C]


def test_a_table_of_contents_is_left_out_but_a_price_list_is_not():
    names, dots = ("Tides", "Fees", "Pilots"), " ." * 40
    contents = (
        Sheet().heading("Contents").write(*(f"{n}{dots} {p}" for p, n in enumerate(names, 2)))
    )
    prices = Sheet().write(*(f"{n}{dots} {p}" for p, n in enumerate(("Tea", "Buns", "Soup"), 2)))
    result = convert(pdf_of(contents, *(Sheet().heading(n).paragraph(A) for n in names), prices))
    assert "Contents" not in result.markdown and result.markdown.count("Tides") == 1
    assert "Tea … 2\n\nBuns … 3\n\nSoup … 4" in result.markdown


def test_the_contents_of_a_box_and_the_last_rows_of_pages_are_kept():
    box = Sheet().heading("Contents").row("Screws", "12").row("Bolts", "4").row("Nuts", "8")
    sheets = [Sheet().paragraph(prose(n)).put(LEFT, 740, f"Total: {n}") for n in (120, 75, 310)]
    text = "\n".join(blocks(box, *sheets))
    assert "| Bolts | 4 |" in text and re.findall(r"Total: (\d+)", text) == ["120", "75", "310"]


def test_headings_come_from_size_weight_and_numbers():
    first = (
        Sheet()
        .heading("Harbour Rules", size=24)
        .write("The Port Authority", size=13)
        .write("May 2030", size=13)
    )
    first.heading("Chapter 3", size=16).heading(
        "Tides and the currents", "that they cause", size=20
    ).paragraph(A)
    first.heading("3.1 Springs", size=12).paragraph(B).heading("3.1.1 Heights", size=12).paragraph(
        C
    )
    first.heading("At night", size=10).paragraph(D).write("Never swim here.", font="bold")
    first.heading("Note", size=10).paragraph(A).heading("3.2 Neaps", size=12).paragraph(B)
    assert headings(first) == [
        "# Harbour Rules",
        "## Chapter 3: Tides and the currents that they cause",
        *("### 3.1 Springs", "#### 3.1.1 Heights", "##### At night", "### 3.2 Neaps"),
    ]


def test_the_outline_gives_levels_that_the_type_does_not_show():
    sheet = (
        Sheet()
        .write("1 Tides")
        .paragraph(A)
        .write("Springs")
        .paragraph(B)
        .write("2 Fees")
        .paragraph(C)
    )
    outline = [("Tides", 1, [("Springs", 1, [])]), ("2 Fees", 1, []), ("Not printed", 1, [])]
    assert headings(sheet, outline=outline) == ["# 1 Tides", "## Springs", "# 2 Fees"]


@pytest.mark.parametrize(
    "title",
    ["Harbour Rules", "港口规则", "2030年港口规则", "TCP/IP in Ports", "HARBOUR RULES", "Node.js"],
)
def test_a_stated_title_is_used(title):
    assert (
        read_document(
            convert(pdf_of(Sheet().paragraph(A), title=title)).markdown, "copy"
        ).metadata.title
        == title
    )


def test_a_file_name_or_a_placeholder_is_no_title():
    junk = [
        "Microsoft Word - x.doc",
        "rules.dvi",
        "规则.docx",
        "Untitled",
        "Document1",
        "rules_v2",
        "about:blank",
        "2030-05-01",
        "PowerPoint Presentation",
        "C:\\rules",
    ]
    assert [
        t for t in junk if "title:" in convert(pdf_of(Sheet().write(A[:40]), title=t)).markdown
    ] == []


@pytest.mark.parametrize(
    ("end", "start", "whole"),
    [
        ("infor-", "mation", "information"),
        ("well-", "known", "well-known"),
        ("non-", "English", "non-English"),
        ("64-", "bit", "64-bit"),
        ("bol-", "lardry", "bollardry"),
        ("first-", "and second-class", "first- and second-class"),
        ("in a log-book or log-", "book", "in a log-book or log-book"),
        ("https://example.org/", "tides/today", "https://example.org/tides/today"),
    ],
)
def test_hyphenation_is_undone_and_real_hyphens_stay(end, start, whole):
    before = "The pilot on duty in the harbour writes down every morning the"
    sheet = Sheet().write(f"{before} {end}", f"{start} for the crew.")
    assert blocks(sheet) == [f"{before} {whole} for the crew."]


def test_chinese_is_joined_without_spaces_and_in_the_usual_characters():
    text = "港口每天早晨由引航员检查水深，并且把结果记录在长长的日志里面。" * 3
    printed = text.replace("水", "\u2f54").replace("长", "\u2ed3").replace("里", "\uf9e9")
    sheet = (
        Sheet()
        .heading("第一章", size=16)
        .heading("潮汐", size=16)
        .paragraph(printed)
        .write("港口 o\ufb03ce。")
    )
    assert blocks(sheet) == ["# 第一章 潮汐", text, "港口 office。"]


def test_characters_that_are_drawn_later_take_their_place_in_the_line():
    sheet = Sheet().put(72, 100, "这里的").put(122, 100, "同步").put(162, 100, "是关键词。")
    sheet.put(72, 130, "下一段。").put(102, 100, "所谓").put(142, 100, "二字")
    assert blocks(sheet) == ["这里的所谓同步二字是关键词。", "下一段。"]


@pytest.mark.parametrize("drawn", ["by column", "by line", "right first", "some last"])
def test_two_columns_are_read_in_order(drawn):
    text = prose(1, 12)
    lines = wrapped(text, 44)
    half = len(lines) // 2 + 1
    placed = [(72 + 235 * (n // half), 160 + 13 * (n % half), line) for n, line in enumerate(lines)]
    key = {
        "by column": lambda p: p[0],
        "by line": lambda p: p[1],
        "right first": lambda p: -p[0],
        "some last": lambda p: (p[1] in (199, 212), p[0]),
    }
    sheet = Sheet().heading("A Survey of the Tides in All Northern Harbours", size=18)
    for place in sorted(placed, key=key[drawn]):
        sheet.put(*place)
    sheet.y = 420
    assert blocks(sheet.paragraph(B))[1:] == [text, B]


def test_a_column_of_code_is_read_apart_though_some_lines_are_drawn_later():
    code, lines = [f"fee_{n} = rate * nights + {n}" for n in range(24)], wrapped(prose(1, 16), 44)
    placed = [(72, 100 + 13 * n, line, "mono") for n, line in enumerate(code)]
    placed += [(320, 100 + 13 * n, line, "plain") for n, line in enumerate(lines)]
    sheet = Sheet()
    for x, y, line, font in sorted(placed, key=lambda p: {152: 1, 217: 2}.get(p[1], 0)):
        sheet.put(x, y, line, font=font)
    assert blocks(sheet) == ["\n".join(["```", *code, "```"]), prose(1, 16)]


def test_remarks_beside_code_are_not_taken_for_the_second_column():
    sheet = Sheet().write(*wrapped(A, 44))
    sheet.write(*(f"fee_{n} = rate * {n}" for n in range(3)), font="mono")
    sheet.y -= 47
    sheet.write(*["# for each night"] * 3, x=180, font="mono").write(*wrapped(B, 44))
    sheet.y = 100
    assert blocks(sheet.write(*wrapped(prose(1, 16), 44), x=320))[-2:] == [B, prose(1, 16)]


def test_a_turned_page_reads_as_an_upright_one():
    assert blocks(Sheet(rotate=90).heading("Tides").paragraph(A).paragraph(B)) == ["# Tides", A, B]


def test_lists_keep_their_numbers_and_nesting():
    sheet = Sheet().write("1. Check the tide.").write("• Springs", "• Neaps", x=90)
    lines = wrapped(A, 90)
    sheet.put(LEFT, sheet.y, "2.").write(*lines, x=90).write("3) Cast off.")
    assert blocks(sheet) == [f"1. Check the tide.\n   - Springs\n   - Neaps\n2. {A}\n3. Cast off."]


def test_bare_numbers_make_no_table_unless_a_header_stands_over_them():
    sheet = Sheet().row("1", "Check the tide", width=20).row("2", "Cast off", width=20).paragraph(A)
    sheet.row("No", "Berth", width=25).row("1", "North", width=25).row("2", "South", width=25)
    table = "| No | Berth |\n| --- | --- |\n| 1 | North |\n| 2 | South |"
    assert blocks(sheet) == ["1 Check the tide", "2 Cast off", A, table]


def test_code_keeps_its_layout_and_text_stays_text():
    code = ["def fee(nights):", "    rate  = 9  # crowns", "", "    return rate * nights"]
    sheet = Sheet().paragraph(A).write(["Call ", ("fee(2)", "mono"), " for *two* <b>nights</b>:"])
    sheet.write(*code, font="mono").write("# not a heading.").put(72, 400, "Tide tables").link(
        70, 130, 400, "https://example.org/a b"
    )
    assert "\n\n".join(blocks(sheet)[1:]).split("\n") == [
        *("Call `fee(2)` for \\*two\\* \\<b>nights\\</b>:", "", "```", *code, "```", ""),
        *("\\# not a heading.", "", "[Tide tables](https://example.org/a%20b)"),
    ]


def test_chinese_after_code_is_a_sentence_unless_it_is_a_comment():
    sheet = (
        Sheet()
        .write([("fee()", "mono"), "返回停泊的费用。"])
        .write([("wait()", "mono"), "用于等待"])
    )
    sheet.write([("fee(2)  # ", "mono"), "两个晚上"], [("wait()", "mono")])
    assert blocks(sheet) == [
        "`fee()`返回停泊的费用。",
        "`wait()`用于等待",
        "```\nfee(2)  # 两个晚上\nwait()\n```",
    ]


def test_a_typewritten_page_is_not_code():
    assert blocks(Sheet().paragraph(A, 70, font="mono").paragraph(B, 70, font="mono")) == [A, B]


def test_a_table_keeps_its_rows_and_its_header_on_the_next_page():
    first = (
        Sheet()
        .paragraph(A)
        .row("Berth", "Use", "Fee", font="bold")
        .row("North", "Ferries and\nsmall boats", "9")
    )
    first.row("Old stone\nquay", "", "12").row("South", "Cargo", "30")
    second = Sheet().row("East", "Yachts", "7").row("West", "Tugs", "5").paragraph(B)
    top = "| Berth | Use | Fee |\n| --- | --- | --- |\n"
    assert blocks(first, second) == [
        A,
        f"{top}| North | Ferries and small boats | 9 |\n| Old stone quay |  | 12 |\n| South | Cargo | 30 |",
        f"{top}| East | Yachts | 7 |\n| West | Tugs | 5 |",
        B,
    ]


def test_a_form_has_its_values_beside_their_labels():
    sheet = Sheet().put(72, 100, "Berth:").field(170, 100, "47B")
    sheet.put(72, 125, "Annual rent:").field(170, 125, "86 crowns")
    sheet.put(72, 160, "Vessel").put(300, 160, "Length").field(72, 174, "Tern").field(
        300, 174, "9 m"
    )
    sheet.field(72, 210, False).put(90, 210, "Power").field(72, 230, True).put(90, 230, "Water")
    sheet.field(72, 300, "Clerk's remark", flags=2)
    assert blocks(sheet) == [
        *("Berth: 47B", "Annual rent: 86 crowns", "Vessel Tern Length 9 m"),
        "- ☐ Power\n- ☒ Water",
    ]
    assert "without 1 hidden field" in convert(pdf_of(sheet)).warnings[0]
    assert "Clerk's remark" in reading("pdf", ("hidden",))(pdf_of(sheet)).markdown


def test_printed_ticks_strikes_and_ruled_cells(browser):
    page = browser.new_page()
    page.set_content(
        "<p><input type=checkbox> Peanuts<br><input type=checkbox checked> Shellfish"
        "<p>It costs <s>200</s> 350 <u>crowns</u>.</p>"
        "<table border=1 cellpadding=1 style='border-collapse:collapse'><tr><th>Dish<th>Small<th>Large"
        "<tr><td>Lentil soup<br>With bread<td>4.50<td>6.00<tr><td>Salad<td><td>7.25</table>"
    )
    assert marked(page.pdf())[1:] == [
        *("- ☐ Peanuts\n- ☒ Shellfish", "It costs ~~200~~ 350 crowns."),
        "| Dish | Small | Large |\n| --- | --- | --- |\n"
        "| Lentil soup With bread | 4.50 | 6.00 |\n| Salad |  | 7.25 |",
    ]


def test_amounts_in_one_ruled_cell_stay_beside_their_labels(browser):
    page = browser.new_page()
    page.set_content(
        "<table border=1 style='border-collapse:collapse'><tr><th>Item<th>2030"
        "<tr><td><br>Income<br>Tax<br>Rest<td>€<br>900<br>100<br>800</table>"
    )
    assert marked(page.pdf())[1].endswith("| Income | 900 |\n| Tax | 100 |\n| Rest | 800 |")


def slides(browser, *bodies):
    page = browser.new_page()
    style = (
        "section { height: 530px; break-after: page; font: 24px sans-serif; display: flow-root }"
    )
    page.set_content(f"<style>{style}</style>{''.join(f'<section>{b}</section>' for b in bodies)}")
    return page.pdf(width="960px", height="540px", print_background=True)


def test_text_boxes_side_by_side_are_read_in_turn(browser):
    boxes = "<ul><li>Tides<li>Fees<li>Pilots</ul><p>Ask the office<br>before noon."
    lists = "<ul><li>North<li>South</ul><ul><li>Ferries<li>Cargo</ul>"
    data = slides(
        browser,
        *(f"<h1>{title}</h1><div style='display:flex;gap:200px'>{body}</div>"
          for title, body in (("Topics", boxes), ("Berths", lists))),
    )  # fmt: skip
    assert [block for block in marked(data) if not block.startswith("<!--")] == [
        *("# Topics", "- Tides\n- Fees\n- Pilots", "Ask the office before noon."),
        *("# Berths", "- North\n- South\n- Ferries\n- Cargo"),
    ]


def test_a_slide_with_a_logo_in_its_background_is_no_scan(browser):
    page = browser.new_page(viewport={"width": 960, "height": 530})
    page.set_content("<p style='margin-top:480px'>The Port Authority of the Northern Harbours")
    ground = f"data:image/png;base64,{base64.b64encode(page.screenshot()).decode()}"
    slide = f"<img src='{ground}' style='position:absolute;z-index:-1'><h1>Tides</h1><p>{A[:90]}"
    with without("rapidocr"):
        result = convert(slides(browser, slide))
    assert "# Tides" in result.markdown and not result.warnings


@pytest.mark.parametrize("name", ["t1xtt", "t1xbtt", "CMTT10"])
def test_code_in_a_font_of_tex_is_code(name, monkeypatch):
    monkeypatch.setitem(FONTS, "mono", name)
    assert blocks(Sheet().paragraph(A).write("make", font="mono")) == [A, "```\nmake\n```"]


def test_right_to_left_text_is_read_in_its_order(browser):
    texts = ["הנמל נפתח ב 08:30 (חוץ מיום שבת), ליד Pier Nine בצפון.", "הדיג אסור כאן."]
    page = browser.new_page()
    page.set_content(f"<body dir=rtl><p>{'<p>'.join(texts)}")
    assert marked(page.pdf())[1:] == texts


def test_letters_that_no_font_here_can_draw_are_read():
    sheet, text = Sheet(), "港口每天检查水深"
    for number, letter in enumerate(text):
        sheet.put(LEFT + 10 * number, 100, letter)
    assert blocks(sheet) == [text]


def test_widely_spaced_digits_are_not_one_number():
    sheet = Sheet()
    sheet.commands.append("BT /plain 10 Tf 40 Tc 72 700 Td (20) Tj ET")
    assert blocks(sheet) == ["2 0"]


def test_shaded_code_is_no_figure():
    sheet = Sheet().paragraph(A)
    for top in range(150, 215, 13):
        sheet.commands.append(f"0.9 g 66 {829 - top} 6 13 re f 72 {829 - top} 400 13 re f 0 g")
        sheet.put(72, top + 10, "make all", font="mono").commands.append(
            f"472 {829 - top} 6 13 re f"
        )
    assert blocks(sheet) == [A, "\n".join(["```", *["make all"] * 5, "```"])]


def test_a_figure_shows_only_what_the_page_shows():
    first = Sheet().paragraph(A).draw(72, 200, 400, 100, "2060", clip=230).draw(72, 400, 16, 16)
    sheets = [first.draw(700, 300, 99, 99), Sheet().paragraph(B)]
    for sheet in sheets:
        sheet.draw(450, 20, 60, 60)
    result = convert(pdf_of(*sheets))
    [address] = re.findall(r"figure:[\w.]+", result.markdown)
    assert blocks(*sheets) == [A, f"![]({address})", B]
    assert Image.open(io.BytesIO(result.figures[address])).size == (460, 200)


@pytest.mark.parametrize(
    ("sheet", "reason"),
    [
        (Sheet().picture(), "has a scan on p"),
        (Sheet().picture().put(290, 800, "Scanned with a phone"), "extra `ocr`"),
        (Sheet(), "has only blank pages"),
        (Sheet().paragraph(A, font="unmapped"), "no Unicode map"),
    ],
)
def test_a_file_with_no_text_says_why(sheet, reason):
    for count in (1, 2):
        with without("rapidocr"):
            result = convert(pdf_of(*[sheet] * count))
        assert not result.markdown and reason in result.why_empty


def test_pages_that_cannot_be_read_are_named_and_ocr_text_is_read():
    scan, garbled = Sheet().picture(), Sheet().paragraph(C, font="unmapped")
    layered = Sheet().picture().paragraph(B, hidden=True)
    data = pdf_of(Sheet().paragraph(A), scan, scan, Sheet(), layered, scan, garbled)
    with without("rapidocr"):
        scanned, unmapped = convert(data).warnings
        assert marked(data) == ["<!-- at: p. 1 -->", A, "<!-- at: p. 5 OCR -->", B]
    assert "scan on pp. 2–3, 6," in scanned and "no Unicode map on p. 7" in unmapped


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (pdf_of(Sheet().paragraph(A), locked=True), "protected by a password. Save a copy"),
        (manual(2)[:700], "damaged or incomplete PDF. Download"),
        (b"<html>Please sign in</html>", "is not a PDF"),
    ],
    ids=["locked", "cut", "other"],
)
def test_a_file_that_cannot_be_opened_gives_the_cause(data, said):
    with pytest.raises(UnreadableError, match=said):
        convert(data)


def test_a_page_printed_by_a_browser_reads_as_its_source(browser):
    page = browser.new_page()
    sections = "".join(f"<h2>Berth {n}</h2><p>{prose(n, 25)}</p>" for n in range(4))
    page.set_content(
        f"<title>Port</title><h1>Harbour Rules</h1><ul><li>Tides<ul><li>Springs</ul><li>Fees</ul>"
        "<table cellpadding=6><tr><th>Berth<th>Use<tr><td>North<td>Ferries and<br>small boats<tr><td>South<td>Cargo</table>"
        f"<pre>if late:\n    wait()</pre>{sections}"
    )
    margins = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
    found = marked(page.pdf(display_header_footer=True, margin=margins))
    assert [block for block in found if not block.startswith("<!--")] == [
        *("# Harbour Rules", "- Tides\n  - Springs\n- Fees"),
        "| Berth | Use |\n| --- | --- |\n| North | Ferries and small boats |\n| South | Cargo |",
        "```\nif late:\n    wait()\n```",
        *(block for n in range(4) for block in (f"## Berth {n}", prose(n, 25))),
    ]


PLACED = st.tuples(
    st.sampled_from([72, 90, 200, 310, 450]),
    st.sampled_from([0, 6, 12, 13, 20, 45]),
    st.sampled_from(["", "• ", "1. ", "2 ", "| ", "# ", "Chapter 1 ", "``` ", "<!-- "]),
    st.integers(1, 7),
    st.sampled_from([7, 10, 10, 10, 16]),
    st.sampled_from(["plain", "plain", "bold", "mono"]),
    st.sampled_from([[], ["."], [("1", "raised")]]),
)


@settings(max_examples=120)
@given(st.lists(st.lists(PLACED, max_size=14), min_size=1, max_size=3))
def test_no_word_is_lost_or_made_up_in_any_layout(pages):
    sheets, written = [], []
    for placed in pages:
        sheets.append(sheet := Sheet())
        for x, step, start, count, size, font, end in placed:
            words = [f"w{7 * (len(written) + n)}x" for n in range(count)]
            written += words
            sheet.y += step
            sheet.put(x, sheet.y, start + " ".join(words), *end, size=size, font=font)
    markdown = convert(pdf_of(*sheets)).markdown
    read = read_document(markdown, "copy").blocks
    found = Counter(re.findall(r"w\d+x", " ".join(block.text for block in read)))
    assert set(found) == set(written)
