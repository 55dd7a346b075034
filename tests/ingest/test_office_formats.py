"""The same content gives the same copy in each format in which LibreOffice saves it."""

import io
import re
from zipfile import ZipFile

import pytest
from PIL import Image

from tests.hiding_places import reading, rewritten
from tests.libreoffice import FORMATS, saved
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.loading import loss_warnings
from wiki_build.ingest.formats import format_of

TEXTS, WORKBOOKS, DECKS = (names.split() for names in FORMATS.values())
MARKED = "Up to 10<sup>6</sup> cells of CO<sub>2</sub>, <del>200</del> 350 euros."


def read(extension, *include, data=None):
    return reading(format_of(f"sample.{extension}"), include)(data or saved(extension))


def blocks(extension):
    return re.sub(r"figure:\w+\.png", "figure", read(extension).markdown).strip().split("\n\n")


def colours(result):
    return [
        Image.open(io.BytesIO(data)).convert("RGB").getpixel((0, 0))
        for data in result.figures.values()
    ]


def let_in(extension, kind):
    return set(re.findall(r"Veiled([A-Z]\w+?)(?=one|two|here|\b)", read(extension, kind).markdown))


@pytest.mark.parametrize("extension", TEXTS + WORKBOOKS + DECKS)
def test_nothing_hidden_leaks_and_nothing_shown_is_lost(extension):
    result = read(extension)
    assert not re.search("Veiled|777", result.markdown + result.own_text + str(result.warnings))
    floating = [(0, 255, 0)] * (extension in TEXTS)
    assert colours(result) == [(0, 0, 255)] * (extension not in WORKBOOKS) + floating
    [warning] = result.warnings
    assert "1 comment" in warning and "hidden" in warning
    assert "euros" in result.own_text and not loss_warnings(result.own_text, result.markdown)
    assert let_in(extension, "comments") == {"Comment"}


@pytest.mark.parametrize("extension", TEXTS)
def test_a_text(extension):
    # LibreOffice does not save the state of a tick box in RTF.
    boxes = ["Shellfish", "Peanuts"] if extension == "rtf" else ["- ☒ Shellfish\n- ☐ Peanuts"]
    found = blocks(extension)
    found.remove("In the box.")
    del found[found.index("![](figure)", 8)]  # The one that floats.
    found.remove("Add 5 μg.")
    assert found == [
        *("---\ntitle: Kiln book\n---", "# Kiln book", "## 1 Firing", MARKED, "### 1.1 Cones"),
        *(
            "Seen one two three 窑炉 ÿþ.[^1]",
            "See the [shop](https://leaf.example/).",
            "![](figure)",
        ),
        *boxes,
        *("| Glaze | Cone |\n| --- | --- |\n| Celadon | 10 |", "Beside.", "[^1]: A note here."),
    ]
    assert let_in(extension, "hidden") == {
        "Run",
        "ByStyle",
        "Deletion",
        "InNote",
        "Paragraph",
        "Note",
        "InCell",
    }
    assert "<del>VeiledDeletion</del>" in read(extension, "hidden").markdown


@pytest.mark.parametrize("extension", WORKBOOKS)
def test_a_workbook(extension):
    table = f"| Tea | Share | Note |\n| --- | --- | --- |\n| Green | 12.5% | {MARKED} |\n| <del>Black</del> |  | Dry |"
    # A filter hides Sencha. Another row passes the filter, and was hidden by hand.
    stock = "| Tin | Shelf |\n| --- | --- |\n| Oolong | top |\n| Sencha | low |\n| Assam | top |"
    assert blocks(extension) == [
        *("<!-- at: sheet Teas -->", "## Teas", table),
        *("<!-- at: sheet Stock -->", "## Stock", stock),
    ]
    assert let_in(extension, "hidden") == {"Column", "Row", "Name", "Sheet"}
    assert "777" in read(extension, "hidden").markdown


@pytest.mark.parametrize("extension", DECKS)
def test_slides(extension):
    # PowerPoint 97 has no strikes.
    marked = re.sub("</?del>", "", MARKED) if extension == "ppt" else MARKED
    assert blocks(extension) == [
        *("<!-- at: slide 1 -->", "# A tea shop", "The first year"),
        *("<!-- at: slide 4 -->", "## Buying", marked, "![](figure)"),
    ]
    assert let_in(extension, "hidden") == {"Slide", "OffSlide"}
    assert let_in(extension, "speaker-notes") == {"Notes"}


@pytest.mark.parametrize(
    "hidden",
    [
        b'<text:section text:display="none"><text:p>Veiled</text:p></text:section>',
        b'<text:p><text:hidden-paragraph text:is-hidden="true"/>Veiled</text:p>',
        b'<text:p><text:hidden-text text:is-hidden="true">Veiled</text:hidden-text></text:p>',
    ],
)
def test_what_only_opendocument_can_hide(hidden):
    data = rewritten(saved("odt"), b"</office:text>", hidden + b"</office:text>")
    assert "Veiled" not in repr(read("odt", data=data))


def test_a_deletion_that_is_kept_in_the_text():
    data = saved("odt")
    name = re.search(
        rb'<text:change (text:change-id="\w+")/>', ZipFile(io.BytesIO(data)).read("content.xml")
    )
    marks = b"<text:change-start %b/>Veiled <text:span>Veiled</text:span><text:change-end %b/>"
    result = read("odt", data=rewritten(data, name[0], marks % (name[1], name[1])))
    assert "one two three" in result.markdown and "Veiled" not in repr(result)


def test_rtf_as_word_writes_it():
    box = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres%d\ffdefres0}}}{\fldrslt}}"
    source = rf"{{\rtf1\ansi {box % 1}Milk\par {box % 25}Lemon\par 5 m\super 2\nosupersub  of \v Veiled \v0 caf\'e9.\par}}"
    assert (
        read("doc", data=source.encode()).markdown
        == "- ☒ Milk\n- ☐ Lemon\n\n5 m<sup>2</sup> of café.\n"
    )


def test_a_page_that_confluence_exports_to_word():
    head = "Subject: Exported From Confluence\nMIME-Version: 1.0\nContent-Type: multipart/related; boundary=b"
    part = "Content-Type: text/html; charset=UTF-8\nContent-Transfer-Encoding: quoted-printable"
    page = '<html><h1>Caf=C3=A9</h1><p>Open da=\nily.<p style=3D"display:none">Veiled'
    result = read("doc", data=f"{head}\n\n--b\n{part}\n\n{page}\n--b--".encode())
    assert result.markdown == "---\ntitle: Café\n---\n\n# Café\n\nOpen daily.\n"


def test_symbols_and_hidden_shapes_in_rtf():
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fnil\fcharset2{\*\panose 05}Symbol;}}"
    field = r'{\field{\*\fldinst SYMBOL 176 \\f "Symbol" \\s 12}{\fldrslt\f1}}'
    shape = r"{\shp{\*\shpinst{\sp{\sn fHidden}{\sv 1}}{\shptxt Veiled\par}}}"
    source = rf"{{\rtf1\ansi{fonts}\f0 {{\f1\'a3}} 5 {{\f1 m}}g at 20 {field}C{shape}\par}}"
    result = read("rtf", data=source.encode())
    assert result.markdown == "≤ 5 μg at 20 °C\n" and "1 hidden shape" in result.warnings[0]


@pytest.mark.parametrize("extension", ["doc", "xls", "ppt", "odt", "xlsx"])
def test_half_a_file_is_refused_with_the_cause(extension):
    with pytest.raises(UnreadableError, match="is damaged"):
        read(extension, data=saved(extension)[: len(saved(extension)) // 2])
