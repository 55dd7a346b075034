"""Word documents, written here as the XML that Word and other programs save."""

import io
import re
import zipfile

import pytest

from tests.hiding_places import reading
from wiki_build.ingest.converters.interface import UnreadableError

convert = reading("docx")
NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
}
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
XMLNS = " ".join(f'xmlns:{k}="{v}"' for k, v in (NAMESPACES | {"r": RELATIONSHIPS}).items())
TEXT = "Green tea keeps for about six months in a closed tin, away from light and smells."
BOLD, LARGE = "<w:b/>", '<w:sz w:val="36"/>'
FIXED = '<w:rFonts w:ascii="Consolas"/>'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(content, style="", properties=""):
    named = f'<w:pStyle w:val="{style}"/>' if style else ""
    return f"<w:p><w:pPr>{named}{properties}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def item(text, number, level=0, style=""):
    return p(
        text, style, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>'
    )


def table(*rows):
    cells = ("".join(f"<w:tc>{p(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def field(step):
    return f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>'


def style(key, name, rest=""):
    return f'<w:style w:type="paragraph" w:styleId="{key}"><w:name w:val="{name}"/>{rest}</w:style>'


def numbering(key, *levels):
    rules = "".join(
        f'<w:lvl w:ilvl="{i}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for i, (form, text) in enumerate(levels)
    )
    return f'<w:abstractNum w:abstractNumId="{key}">{rules}</w:abstractNum><w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>'


STYLES = [
    style("a3", "Title"),
    style("1", "heading 1"),
    style("2", "标题 2"),
    style("Mine", "House style", '<w:basedOn w:val="1"/>'),
    style("Outlined", "Rubrik", '<w:pPr><w:outlineLvl w:val="1"/></w:pPr>'),
    style("Lead", "Lead", '<w:basedOn w:val="1"/><w:pPr><w:outlineLvl w:val="9"/></w:pPr>'),
    style("Loop", "Loop", '<w:basedOn w:val="Loop"/>'),
    style("SourceCode", "Source Code"),
    style("Quote", "Quote"),
    *(
        style(
            key,
            key,
            f'<w:pPr><w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="3"/></w:numPr><w:outlineLvl w:val="{n}"/></w:pPr>',
        )
        for n, key in enumerate(["Part", "Clause"])
    ),
    style("Listed", "toc 1"),
]
NUMBERING = [
    numbering(1, ("decimal", "%1."), ("bullet", "o")),
    numbering(2, ("chineseCounting", "第%1条"), ("lowerRoman", "(%2)")),
    numbering(3, ("decimal", "%1"), ("decimal", "%1.%2")),
    '<w:num w:numId="4"><w:abstractNumId w:val="1"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>',
]


def docx(*blocks, **parts):
    parts |= {"styles": "".join(STYLES), "numbering": "".join(NUMBERING)}
    parts["document"] = f"<w:body>{''.join(blocks)}</w:body>"
    link = (
        f'<Relationship Id="r1" Type="{RELATIONSHIPS}/hyperlink" Target="https://leaf.example/"/>'
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {XMLNS}>{content}</w:{name}>")
        archive.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{link}</Relationships>',
        )
    return data.getvalue()


BOX = f"<w:txbxContent>{p('In the box.')}</w:txbxContent>"
BOX_FIELD = '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="0"/>%s</w:checkBox></w:ffData></w:fldChar></w:r>'
CASES = {
    "heading styles": (
        [p("A", "Mine"), p("B", "2"), p("C", "Outlined"), p("D", "", '<w:outlineLvl w:val="2"/>'), p("E", "Lead"), p("F", "Loop")],
        "# A\n\n## B\n\n## C\n\n### D\n\nE\n\nF",
    ),
    "headings by their looks": (
        [p(run("Tea", '<w:sz w:val="48"/>')), p(run("Storing", LARGE)), p(TEXT), p(run("Tins", BOLD)), p(TEXT), p(run("Never freeze it.", BOLD)), p(TEXT)],
        f"---\ntitle: Tea\n---\n\n# Tea\n\n## Storing\n\n{TEXT}\n\n### Tins\n\n{TEXT}\n\n**Never freeze it.**\n\n{TEXT}",
    ),
    "bold text beside real headings": ([p("A", "1"), p(run("Tins", BOLD)), p(TEXT)], f"# A\n\n**Tins**\n\n{TEXT}"),
    "a list counts on and starts again": (
        [item("a", 1), item("b", 1, 1), p("Wait."), item("c", 1), p("Again."), item("d", 4)],
        "1. a\n   - b\n\nWait.\n\n2. c\n\nAgain.\n\n1. d",
    ),
    "clauses and headings keep their numbers": (
        [item("A", 3, 0, "1"), item("B", 3, 1, "2"), item("甲", 2), item("x", 2, 1), item("y", 2, 1), item("乙", 2)],
        "# 1 A\n\n## 1.1 B\n\n第一条 甲\n\n- (i) x\n- (ii) y\n\n第二条 乙",
    ),
    "code": (
        [p("if a:", "SourceCode"), p("", "SourceCode"), p("  *b", "SourceCode"), p(run(f"{TEXT} ") + run("ls", FIXED)), p(run("cd ..", FIXED))],
        f"```\nif a:\n\n  *b\n```\n\n{TEXT} `ls`\n\n```\ncd ..\n```",
    ),
    "a typewriter's font throughout": ([p(run(TEXT, FIXED))], TEXT),
    "tracked changes": (
        [p(run("Pay ") + "<w:del><w:r><w:delText>7</w:delText></w:r></w:del>" + f"<w:ins>{run('8')}</w:ins><w:moveFrom>{run(' now')}</w:moveFrom>")],
        "Pay 8",
    ),
    "text boxes": (
        [p(f"{run('Beside.')}<w:r><mc:AlternateContent><mc:Choice><w:drawing>{BOX}</w:drawing></mc:Choice><mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>")],
        "Beside.\n\nIn the box.",
    ),
    "fields": (
        [
            p("Contents", "Listed"),
            p(f"{field('begin')}<w:r><w:instrText> TOC \\o </w:instrText></w:r>{field('separate')}{run('Storing')}{field('begin')}{run('1')}{field('end')}", "Listed"),
            p(f"{run('Brewing 2')}{field('end')}", "Listed"),
            p(f"{run('Table ')}<w:fldSimple w:instr='SEQ'>{run('4')}</w:fldSimple><w:r><w:br w:type='page'/></w:r>{run('ends')}"),
        ],
        "Table 4  \nends",
    ),
    "equations": (
        [p(f"{run('So ')}<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:den></m:f></m:oMath>")],
        "So $\\frac{1}{x^{2}}$",
    ),
    "a row that starts in a later column": (
        [table(["Tea", "Price"], ["7"]).replace("</w:tr><w:tr>", '</w:tr><w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>')],
        "| Tea | Price |\n| --- | --- |\n|  | 7 |",
    ),
    "tick boxes of all three kinds": (
        [
            p(f"<w:sdt><w:sdtPr><w:checkbox/></w:sdtPr><w:sdtContent>{run('☒')}</w:sdtContent></w:sdt>{run(' Milk')}"),
            p(f"{BOX_FIELD % '<w:checked/>'}{field('end')}{run('Sugar')}"),
            p(f"{BOX_FIELD % ''}{field('end')}{run('Lemon')}"),
            p(f"<w:r><w:sym w:font='Wingdings' w:char='F0FE'/></w:r>{run(' Honey')}"),
        ],
        "- ☒ Milk\n- ☒ Sugar\n- ☐ Lemon\n- ☑ Honey",
    ),
    "a unit in the font Symbol": ([p(f"{run('5 ')}<w:r><w:sym w:font='Symbol' w:char='F06D'/></w:r>{run('g')}")], "5 μg"),
    "headings numbered by their styles": ([p("A", "Part"), p("B", "Clause"), p("C", "Clause")], "# 1 A\n\n## 1.1 B\n\n## 1.2 C"),
    "a cell is no title": ([table([run("Form 7", LARGE), "May"], ["Tea", "7"]), p(TEXT)], f"| Form 7 | May |\n| --- | --- |\n| Tea | 7 |\n\n{TEXT}"),
    "rows of a repeating section": (
        [table(["Tea", "Price"], ["Green", "7"]).replace("</w:tr><w:tr>", "</w:tr><w:sdt><w:sdtContent><w:tr>").replace("</w:tbl>", "</w:sdtContent></w:sdt></w:tbl>")],
        "| Tea | Price |\n| --- | --- |\n| Green | 7 |",
    ),
    "text stays text": ([p("# [[a]] &lt;T&gt; *b*")], "\\# \\[\\[a\\]\\] \\<T> \\*b\\*"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_markdown(case):
    blocks, markdown = CASES[case]
    result = convert(docx(*blocks))
    deleted = ("was read without 1 tracked deletion. `reading.include` lets it in.",)
    assert result.markdown.strip() == markdown
    assert result.warnings == (deleted if "<w:del>" in "".join(blocks) else ())


def test_what_is_left_out_is_counted():
    objects = '<w:r><w:object><OLEObject xmlns="urn:schemas-microsoft-com:office:office" ProgID="Equation.3"/></w:object></w:r>'
    content = run("Seen.") + run("Secret.", "<w:vanish/>") + objects
    content += '<w:r><w:commentReference w:id="1"/></w:r>'
    result = convert(docx(p(content), comments=f'<w:comment w:id="1">{p("Sure?")}</w:comment>'))
    assert result.markdown == "Seen.\n"
    assert result.warnings[0].startswith("was read without 1 hidden passage, 1 comment.")
    assert result.warnings[1:] == ("was read without 1 embedded object",)


def test_a_document_without_text_says_so():
    assert "no text" in convert(docx(p(""))).why_empty


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (
            b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le"),
            "has a password",
        ),
        (b"%PDF-1.7\n", "not an office file"),
        (docx(p("a"))[:200], "is damaged"),
        (docx("<w:p>"), "is damaged"),
        (docx("<w:sdt>" * 300 + "</w:sdt>" * 300), "nested too deeply"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        convert(data)


def test_markdown_html_and_docx_give_the_same_page(folder):
    markdown = f"""# Prices

{TEXT}[^1] See **our** [shop](https://leaf.example/).

## By weight

| Tea | Price | Unit |
| --- | --- | --- |
| Oolong | 7 | kg |

1. Weigh
   - twice

> Pay later.

```
total = 7
```

[^1]: Less in summer.
"""
    html = f"""<title>Prices</title><h1>Prices</h1><p>{TEXT}<sup><a href="#fn1">1</a></sup> See <b>our</b> <a href="https://leaf.example/">shop</a>.
<h2 id="by-weight">By weight</h2><table><tr><th>Tea<th>Price<th>Unit<tr><td>Oolong<td>7<td>kg</table>
<ol><li>Weigh<ul><li>twice</ul></ol><blockquote>Pay later.</blockquote><pre>total = 7</pre><ol><li id="fn1">Less in summer.</ol>"""
    note = '<w:r><w:footnoteReference w:id="5"/></w:r>'
    link = f'<w:hyperlink r:id="r1">{run("shop")}</w:hyperlink>'
    word = docx(
        p("Prices", "a3"),
        p(run(TEXT) + note + run(" See ") + run("our ", BOLD) + link + run(".")),
        p("By weight", "1"),
        table(["Tea", "Price", "Unit"], ["Oolong", "7", "kg"]),
        item("Weigh", 1),
        item("twice", 1, 1),
        p("Pay later.", "Quote"),
        p("total = 7", "SourceCode"),
        footnotes=f'<w:footnote w:id="5">{p(" Less in summer.")}</w:footnote>',
    )
    bodies = []
    for name, content in {"prices.md": markdown, "prices.html": html, "prices.docx": word}.items():
        folder.write({name: content}).build()
        page = folder.text("concepts/prices.md").partition("\n# Prices\n")[2]
        bodies.append(re.sub(r"\[[^\]\n]*\]\([^)\n]*raw/[^)\n]*\)|<!--.*-->", "", page))
        folder.delete(name)
    assert "| Oolong | 7 | kg |" in bodies[0] and "Less in summer." in bodies[0]
    assert bodies[1] == bodies[0] and bodies[2] == bodies[0]
