"""From bytes to blocks."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmarks.audit import letters
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.parsing.markdown import read_markdown
from wiki_build.ingest.parsing.model import Metadata, refs_in, without_refs
from wiki_build.ingest.parsing.passages import PASSAGE_SIZE
from wiki_build.ingest.parsing.plain_text import read_plain_text
from wiki_build.ingest.parsing.reader import READERS, read_document
from wiki_build.ingest.private import private_marks
from wiki_build.text.language import size

CHINESE = "绿茶应当密封后放入冰箱冷藏。"


def shown(text):
    return "\n\n".join(without_refs(block.parts) for block in read_markdown(text).blocks)


def targets(text):
    return [ref.target for block in read_markdown(text).blocks for ref in refs_in(block.parts)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CHINESE, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030")),
        ("綠茶應當密封後放入冰箱冷藏。", "big5"),
        ("Un café à côté — “très” bon", "cp1252"),
        ("Größe", "cp1252"),
        ("It costs £5.", "cp1252"),
        ("가마는 일요일마다 천천히 식혀야 합니다.", "euc-kr"),
        ("窯は日曜日にゆっくり冷まします。", "shift_jis"),
        ("Piec należy studzić powoli, żeby szkliwo nie pękło.", "cp1250"),
        (
            "Piec należy studzić powoli, żeby szkliwo się nie złuszczyło. Proszę uważać.",
            "iso8859-2",
        ),
        ("Печь нужно остужать медленно, чтобы глазурь не треснула.", "cp1251"),
        ("\x1b[1mPASSED\x1b[0m", "utf-8"),
        ("%PDF-1.4 is how such a file begins, and +AGE- is no UTF-7.", "utf-8"),
        ('A café sends <meta charset="iso-8859-1">.', "utf-8"),
        pytest.param("plain " * 50_000 + CHINESE, "utf-8", id="late"),
    ],
)
def test_encodings(text, encoding):
    assert decode(f"{text}\r\nend\r".encode(encoding))[0] == f"{text}\nend\n"


def test_damaged_utf8_is_not_read_as_something_else():
    with pytest.raises(NotTextError, match="damaged at byte"):
        decode(f"{CHINESE}\n{CHINESE}".encode()[:-1])


@pytest.mark.parametrize(
    "text", ["A café.", "It’s done. " + "Plain. " * 99, "Печь остыла", CHINESE]
)
@pytest.mark.parametrize("stray", [b"\xa0", b"\x92", b"\xe9", b"\xff"])
def test_utf8_with_a_stray_byte_is_refused_and_stays_private(text, stray):
    data = f"---\nprivate: true\n---\n{text}\n".encode() + stray + b" end\n"
    with pytest.raises(NotTextError, match=r"damaged at byte \d+, in line 5"):
        decode(data)
    assert private_marks(data, "markdown") == ["private: true"]


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n", b"a\0b" + b"c" * 200, bytes(range(256))])
def test_binary_files_are_refused(data):
    with pytest.raises(NotTextError, match="is binary"):
        decode(data)


def test_only_a_guess_is_reported():
    assert decode(b'<meta charset="iso-8859-1">')[1] is decode("é".encode("utf-16"))[1] is None
    assert decode("綠茶應當密封後放入冰箱冷藏。".encode("big5"))[1]


def test_front_matter_stays_text():
    text = "---\ntitle: 1.10\ntags: '#clay, glaze'\naliases: [no]\nType: Entity\n---\nBody."
    document = read_markdown(text)
    assert document.metadata == Metadata("1.10", "entity", tags=("clay", "glaze"), aliases=("no",))
    assert (document.blocks[0].first, document.blocks[0].text) == (7, "Body.")


def test_an_opening_rule_is_not_front_matter():
    assert "First thought." in shown("---\n\nFirst thought.\n\n---\n\nSecond thought.")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("```sh\nif [[ -d cache ]]; then [a](b); fi\n```", []),
        ("`grid[[2]]` and \\[not](a.md) and [undefined][label]", []),
        ("    [indented](code.md)", []),
        ("From $5 in [the shop](a.md) to $6, 用$emit和[它](b.md)与$attrs", ["a.md", "b.md"]),
        ("[![alt](pic.png)](a.md 'Title')", ["a.md", "pic.png"]),
        ("[[Kiln|the oven]], [[Kiln#^a1]] and ![[plan.png|200]]", ["Kiln", "Kiln#^a1", "plan.png"]),
        ("[[1]](<a b.md>)", ["a b.md"]),
        ("> - [one\n>   two][Label]\n\n[label]: a.md", ["a.md"]),
        ("| a | b |\n|---|---|\n| [[Kiln\\|x]] | [y](b.md) |", ["Kiln", "b.md"]),
        (
            '<table><tr><td><a href="a.md"><img src="p.png"></a></td></tr></table>',
            ["a.md", "p.png"],
        ),
    ],
)
def test_what_is_a_link(source, expected):
    assert targets(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Keep<!-- not this --> that.", "Keep that."),
        ("<script setup>\nrun()\n\nmore()\n</script>\n\nText.", "Text."),
        ("<!-- never closed\n\nText.", "\\<!-- never closed\n\nText."),
        ("A Vec<T> and a <div> element.", "A Vec\\<T> and a \\<div> element."),
        ('Press <kbd onclick="run()">A</kbd>.', "Press <kbd>A</kbd>."),
        ('<div class="linux">\n\nUse apt.\n\n</div>', "*linux:*\n\nUse apt."),
        (
            '<Figure number="2" caption="A `Box<T>`">\n\nText.\n\n</Figure>',
            "**Figure 2** · A `Box<T>`\n\nText.",
        ),
        ('<span class="os-mac">Cmd</span><span class="os-win">Ctrl</span>', "Cmd / Ctrl"),
        (":::tip Save often\nIt helps.\n:::", "> **Tip** · Save often\n>\n> It helps."),
        (":::tip\n```\ncode\n```\n:::", "**Tip**\n\n```\ncode\n```"),
        ("```\nnever closed", "```\nnever closed\n```"),
        ("> ## Aside\n> Text.", "> ### Aside\n> Text."),
        ("<p>## Not a heading</p>", "\\## Not a heading"),
        ("A fact. ^fact-1", "A fact."),
        ("So $f[x](y)$, $M[[1]]$ and $a<b$.", "So $f[x](y)$, $M[[1]]$ and $a<b$."),
        ("$$\nA\n=\n+ C\n\n- D\n$$", "$$\nA\n=\n+ C\n\n- D\n$$"),
        ("[TODO]: tomorrow", "[TODO]: tomorrow"),
        ("Edit <input> and <title>.", "Edit \\<input> and \\<title>."),
        ("+++\ntitle = 'Tides'\n+++\nText.", "Text."),
        (
            "---\nA thought between two rules: walruses sleep.\n---",
            "---\n\nA thought between two rules: walruses sleep.",
        ),
    ],
)
def test_site_markup(source, expected):
    assert shown(source) == expected


def test_what_is_left_out_is_listed():
    document = read_markdown(
        "---\na: b\n---\n<!-- x -->\n\n<style>p {}</style>\n\nText.\n\n[x]: y.md"
    )
    assert [(remark.line, remark.text) for remark in document.left_out] == [
        (1, "front matter"),
        (4, "a comment"),
        (6, "a script or style sheet"),
        (10, "an unused link definition"),
    ]


@pytest.mark.parametrize("reader", READERS.values())
@pytest.mark.parametrize("name", ["p", "li", "td"])
def test_text_that_opens_like_a_tag_can_be_searched(reader, name):
    text = f"<{name}> starts an element."
    assert [block.text for block in reader(text).blocks] == [text]


def test_table_cells_keep_their_headers():
    (table,) = read_markdown("| Tea | Price | Unit |\n|---|---|---|\n| Oolong | 7 | kg |").blocks
    assert "Tea: Oolong, Price: 7, Unit: kg" in table.text


@pytest.mark.parametrize("reader", READERS.values())
def test_one_huge_line_is_split_at_sentence_ends(reader):
    text = "".join(f"第{number}年河水上涨，县里修了新的堤坝。" for number in range(3000))
    blocks = reader(text).blocks
    assert "".join(without_refs(block.parts) for block in blocks) == text
    passages = [passage for block in blocks for passage in block.passages]
    assert len(blocks) > 30
    assert all(p.text.endswith("。") and size(p.text) <= PASSAGE_SIZE for p in passages)


def test_a_failing_parser_loses_no_text(monkeypatch):
    monkeypatch.setitem(READERS, "markdown", lambda text: 1 / 0)
    document = read_document("Still here.", "markdown")
    assert document.blocks[0].text == "Still here."
    assert "read as plain text" in document.warnings[0].text


MARKUP = [
    *"\n\n\n  *_`[]()<>|\\#!-=~$&:\t\u3000\xa0\x0c\u2028",
    *("\n\n", "# ", "## ", "- ", "1. ", "> ", "```", "    ", "---", ":::", "[[", "]]", "](a.md)"),
    *(
        "<b>",
        "</b>",
        "<div>",
        "</div>",
        "<table>",
        "</table>",
        "[^n]",
        "[^n]: ",
        "|---|",
        ". ",
        "。",
    ),
]
WORD = st.integers(0, 99).map(lambda number: f" word{number} 词{number} ")
SOUP = st.lists(st.sampled_from(MARKUP) | WORD, max_size=40).map("".join)


@settings(max_examples=1500)
@given(SOUP, st.sampled_from(list(READERS.values())))
def test_any_text_is_kept_and_quoted_from_its_lines(text, reader):
    blocks, lines = reader(text).blocks, text.split("\n")
    for block in blocks:
        for passage in block.passages:
            assert block.first <= passage.first <= passage.last <= block.last
            assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])
    kept = letters(" ".join(str(block.parts) for block in blocks))
    assert all(word in kept for word in re.findall(r"word\d+|词\d+", text))


@settings(max_examples=500)
@given(SOUP)
@example("1. one\n2) two\n\n# *three* <b>four</b> [five](six) https://example.org/a_b_")
def test_plain_text_never_turns_into_markup(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for block in read_plain_text(text).blocks:
        html = parser.render(without_refs(block.parts))
        assert set(re.findall(r"<(\w+)", html)) <= {"p", "br", "ul", "ol", "li", "a", "pre", "code"}
        assert html.count("<a ") == without_refs(block.parts).count("<https")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("See https://example.org/a_(b)*c.", "See <https://example.org/a_(b)*c>."),
        (
            "见 https://example.org/文档，或 https://example.org/a里",
            "见 <https://example.org/文档>，或 <https://example.org/a>里",
        ),
        ("One\n  two ```", "````text\nOne\n  two ```\n````"),
        ("Tea    7\nRice   9", "```text\nTea    7\nRice   9\n```"),
        ("- one\n  two", "- one  \ntwo"),
    ],
)
def test_plain_text_keeps_its_layout_and_addresses(source, expected):
    assert [without_refs(block.parts) for block in read_plain_text(source).blocks] == [expected]
