"""Headings in plain text, with line breaks and without."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiki_build.ingest.parsing.plain_text import read_plain_text

PROSE = "The kiln is loaded in the morning and fired until dusk. " * 12
CHINESE = "窑温升到九百度以后要保持两个小时。" * 16


def outline(text):
    return [(b.level, b.text) for b in read_plain_text(text).blocks if b.kind == "heading"]


@pytest.mark.parametrize(
    ("lines", "levels"),
    [
        (["1. Loading", "1.1 Shelves", "1.2 Cones", "2. Firing"], [2, 3, 3, 2]),
        (["一、装窑", "（一）棚板", "（二）测温锥", "二、烧成"], [2, 3, 3, 2]),
        (["第九章 装窑", "第十章 烧成", "第十一章 冷却"], [2, 2, 2]),
        (["Chapter 1: Loading", "A. Shelves", "B. Cones", "Chapter 2: Firing"], [2, 3, 3, 2]),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_numbered_lines_are_headings(lines, levels, gap):
    text = gap.join([PROSE, *(piece for line in lines for piece in (line, PROSE))])
    assert outline(text) == list(zip(levels, lines, strict=True))


def test_short_lines_above_prose_are_headings():
    text = "\n\n".join(["Kiln notes", PROSE, "Loading", PROSE, "冷却", CHINESE])
    assert outline(text) == [(1, "Kiln notes"), (2, "Loading"), (2, "冷却")]


def test_a_line_above_a_date_begins_an_article():
    text = "\n\n".join([PROSE, "Raku", "Tue, 26 May 2026", PROSE, "Salt", "2026-06-01", PROSE])
    assert outline(text) == [(1, "Raku"), (1, "Salt")]
    assert outline(text.replace(PROSE, "Posts of the studio", 1)) == [(1, "Raku"), (1, "Salt")]


@pytest.mark.parametrize(
    "lines",
    [
        ["1. Clay\n2. Glaze\n3. Cones"],
        ["1. Clay", "2. Glaze", "3. Cones"],
        ["1. Load the kiln with\nthe dry pots.", "2. Fire it until the\ncone bends."],
        ["Bring this:", "A long tong", PROSE, "Wear this:", "Thick gloves"],
        ["Best wishes"],
        ["3. Clay", PROSE, "7. Glaze"],
        [f"{PROSE * 3}1. Load it. 2. Fire it. 3. Let it cool. {PROSE}"],
        [f"It weighs 1. {PROSE}Use version 1.1 now. {PROSE}Add 1.2 kg. {PROSE}"],
    ],
)
def test_lists_and_figures_are_no_headings(lines):
    assert outline("\n\n".join([PROSE, *lines, PROSE])) == []


def test_a_text_without_line_breaks_gets_a_page_for_each_section(folder):
    english = f"{PROSE}1. Loading the shelves {PROSE * 2}2. Reduction firing {PROSE * 2}"
    english += f"3. Cooling down{PROSE * 2}"
    chinese = f"{CHINESE}1. 装窑的准备工作1.1 棚板的摆放顺序如果棚板不平就垫沙。{CHINESE * 2}"
    chinese += f"2. 还原烧成的气氛控制很多人把风门关得太早。{CHINESE * 2}3. 冷却阶段的常见裂纹我们等一夜。{CHINESE}"
    assert outline(english) == [
        (2, "1. Loading the shelves"),
        (2, "2. Reduction firing"),
        (2, "3. Cooling down"),
    ]
    assert [text for _, text in outline(chinese)] == [
        "1. 装窑的准备工作",
        "1.1 棚板的摆放顺序",
        "2. 还原烧成的气氛控制",
        "3. 冷却阶段的常见裂纹",
    ]
    report = folder.write({"kiln.txt": english, "窑.txt": chinese}).build()
    assert len(report.pages.written) == 8 and not report.pages.held


PIECES = [
    "1. ",
    "1.1 ",
    "2. ",
    "3. ",
    "一、",
    "二、",
    "\n",
    "\n\n",
    "===",
    "。",
    ". ",
    "|",
    "“",
    PROSE,
]
WORD = st.integers(0, 99).map(lambda number: f"Word{number}x 词{number}语")


@given(st.lists(st.sampled_from([*PIECES, CHINESE]) | WORD, max_size=30).map("".join))
def test_no_line_is_lost_to_a_heading(text):
    blocks, lines = read_plain_text(text).blocks, text.split("\n")
    kept = re.sub(r"\W", "", "".join(block.text for block in blocks))
    assert all(re.sub(r"\W", "", word) in kept for word in re.findall(r"Word\d+x|词\d+语", text))
    for passage in (passage for block in blocks for passage in block.passages):
        assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        (
            "# pinned\nclay==1.2 \\\n    --hash=sha256:ab\n    # via kiln\nglaze[wet]>=2,<3\n-r more.txt",
            False,
        ),
        ("We pinned clay==1.2 after the outage.\nglaze>=2", True),
        ("clay\nglaze\nsand", True),
    ],
)
def test_a_list_of_packages_makes_no_page(text, is_read):
    assert bool(read_plain_text(text).blocks) == is_read
