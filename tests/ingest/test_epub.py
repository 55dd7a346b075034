"""EPUB books: one document, in reading order, under the headings of the table of contents."""

import io
import re
import zipfile

import pytest

from tests.hiding_places import reading
from tests.ingest.test_html import picture
from wiki_build.ingest.converters.interface import UnreadableError, figure_address
from wiki_build.ingest.parsing.reader import read_document

convert = reading("epub")
CHAPTERS = {
    "cover.xhtml": '<img src="cover.jpg" alt="cover.jpg"/>',
    "title.xhtml": "<h1>The Tea Book</h1><p>Second edition.</p>",
    "z one.xhtml": '<h1 id="a">Leaves</h1><p>Pick <span epub:type="pagebreak" id="p2">2</span>early.'
    '<a epub:type="noteref" href="notes.xhtml#n1">1</a> Then <a href="b.xhtml#a">pour</a>.</p><h2>Buds</h2><p>Small.</p>',
    "z one_split.xhtml": "<h2>Stems</h2><p><![CDATA[Hard & <dry>.]]></p>",
    "b.xhtml": '<p>Boil water.</p><p class="big" id="a">Pouring</p><p>Slowly. <img src="p.png" alt="A spout"/></p>',
    "notes.xhtml": '<aside epub:type="footnote" id="n1"><p>Before the rain.</p></aside>',
}
CONTENTS = [
    ("Leaves", "z%20one.xhtml", []),
    ("Brewing", "b.xhtml", [("Pouring", "b.xhtml#a", [])]),
]


def page(body):
    return f'<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{body}</body></html>'


def nav(entries):
    items = (f'<li><a href="text/{to}">{name}</a>{nav(sub)}</li>' for name, to, sub in entries)
    return f"<ol>{''.join(items)}</ol>" if entries else ""


def ncx(entries):
    return "".join(
        f'<navPoint><navLabel><text>{name}</text></navLabel><content src="text/{to}"/>{ncx(sub)}</navPoint>'
        for name, to, sub in entries
    )


def book(version=3, chapters=CHAPTERS, locked=None, lacking=None, pictures=()):
    items = [
        f'<item id="c{i}" href="text/{n.replace(" ", "%20")}"/>' for i, n in enumerate(chapters)
    ]
    spine = "".join(f'<itemref idref="c{i}"/>' for i in range(len(chapters)))
    files = {f"OPS/Text/{name}": page(body) for name, body in chapters.items() if name != lacking}
    files.update(pictures)
    if version == 3:
        items.append('<item id="nav" href="nav.xhtml" properties="nav"/>')
        spine = f'<itemref idref="nav"/>{spine}'
        files["OPS/nav.xhtml"] = page(
            f'<nav epub:type="toc"><h1>Contents</h1>{nav(CONTENTS)}</nav>'
        )
    else:
        items.append('<item id="ncx" href="toc.ncx"/>')
        files["OPS/toc.ncx"] = f'<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>{ncx(CONTENTS)}</navMap></ncx>'  # fmt: skip
    files["OPS/book.opf"] = f"""<package xmlns="http://www.idpf.org/2007/opf"><metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:title>The Tea Book</dc:title><dc:subject>tea</dc:subject><dc:description>&lt;p&gt;All of it.&lt;/p&gt;</dc:description></metadata>
<manifest>{"".join(reversed(items))}</manifest><spine>{spine}</spine></package>"""  # fmt: skip
    files["META-INF/container.xml"] = '<container><rootfile full-path="OPS/book.opf"/></container>'
    if locked:
        files["META-INF/encryption.xml"] = (
            f'<encryption><CipherReference URI="{locked}"/></encryption>'
        )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in sorted(files):
            archive.writestr(name, files[name])
    return data.getvalue()


@pytest.mark.parametrize("version", [2, 3])
def test_a_book_is_read_in_order_under_its_title(version):
    result = convert(book(version, locked="OPS/fonts/serif.otf"))
    document = read_document(result.markdown, "copy")
    assert [f"{'#' * block.level}{block.text}" for block in document.blocks] == [
        "#The Tea Book",
        "Second edition.",
        "##Leaves",
        "Pick early. Then pour.",
        "###Buds",
        "Small.",
        "###Stems",
        "Hard & <dry>.",
        "##Brewing",
        "Boil water.",
        "###Pouring",
        "Slowly. A spout",
        "Before the rain.",
    ]
    assert document.blocks[3].footnotes == (document.blocks[-1].defines,) == ("1",)
    [anchor] = re.findall(r"\[pour\]\(#(.*?)\)", result.markdown)
    assert [block.text for block in document.blocks if anchor in block.anchors] == ["Pouring"]
    assert (document.metadata.tags, document.metadata.description) == (("tea",), "All of it.")
    assert not result.warnings


def test_a_missing_chapter_is_reported():
    result = convert(book(2, lacking="b.xhtml"))
    assert result.warnings == ("lacks the text of 1 of its 6 parts",)
    assert "Then pour." in result.markdown


def test_a_book_of_pictures_says_so():
    result = convert(book(chapters={"b.xhtml": '<img src="1.jpg"/>'}))
    assert not result.markdown and "only pictures" in result.why_empty


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (book(locked="OPS/Text/z%20one.xhtml"), "DRM"),
        (book(2, chapters={}), "lists no chapters"),
        (book()[:300], "is damaged"),
    ],
    ids=["locked", "empty", "cut"],
)
def test_a_book_that_cannot_be_read_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        convert(data)


def test_a_book_s_shown_pictures_are_figures():
    text = '<p>A spout.</p><img src="../a.png" alt="Spout"/><img hidden="" src="../b.png"/>'
    pictures = {"OPS/a.png": picture("red"), "OPS/b.png": picture("blue")}
    result = convert(book(chapters={"b.xhtml": text}, pictures=pictures))
    assert result.figures == {(address := figure_address(picture("red"), "png")): picture("red")}
    assert f"![Spout]({address})" in result.markdown
