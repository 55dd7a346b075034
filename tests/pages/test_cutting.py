"""Where pages begin and end, and what they are called."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.notes import filler, long_document
from wiki_build.ingest.parsing.markdown import read_markdown
from wiki_build.pages.naming import free_path, name_key, wanted_path
from wiki_build.pages.outline import Heading, categories, make_outline
from wiki_build.settings import PageSettings
from wiki_build.text.sentences import Piece, local_cuts


def outline(text, place="note.md"):
    return make_outline(read_markdown(text), place, PageSettings(), {"concept"})


def titles(text, place="note.md"):
    return [topic.title for topic in outline(text, place).topics]


def test_a_title_takes_context_only_where_it_needs_it():
    text = long_document(
        "Heat pumps", "Sizing a pump", "Noise", "In winter storms", "Examples", "Summary"
    )
    assert titles(text) == [
        "Heat pumps",
        "Sizing a pump",
        "Heat pumps: Noise",
        "Heat pumps: In winter storms",
        "Heat pumps: Examples",
        "Heat pumps: Summary",
    ]
    assert titles(long_document("热泵", "热泵的选型", "示例", "总结"))[1:] == [
        "热泵的选型",
        "热泵：示例",
        "热泵：总结",
    ]


@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        ("site_plan.md", "No heading.", ["Site plan"]),
        ("bees/README.md", "No heading.", ["Bees"]),
        ("bees/a.md", "# Overview\n\nText.", ["Bees: Overview"]),
        ("week.md", "## Monday\n\nText.\n\n## Tuesday\n\nText.", ["Week"]),
        ("04-hives.md", "## Hives\n\nText.\n\n## Frames\n\nText.", ["Hives", "Frames"]),
        ("all.md", "# Kiln\n\nText.\n\n# Glaze\n\nText.", ["Kiln", "Glaze"]),
        ("Budget.md", "We met.\n\n# Action items\n\nPay.", ["Budget"]),
        ("Sourdough.md", "# Ingredients\n\nFlour.\n\n# Steps\n\nMix.", ["Sourdough"]),
        ("a.md", "---\ntitle: Tides\n---\nHello.\n\n# Part one\n\nText.", ["Tides"]),
        ("a.md", "![badge](b.svg) #tag\n\n# Tides\n\nText.", ["Tides"]),
        ("clip.md", "---\ntitle: Tides\n---\n## Spring\n\nText.", ["Tides"]),
        ("a.md", "Using `Box<T>` {#box}\n===\n\nText.", ["Using Box<T>"]),
    ],
)
def test_the_first_title(place, text, expected):
    assert titles(text, place) == expected


def test_scraps_stay_with_their_parent_and_no_page_is_hollow():
    text = f"# Mill\n\n## Wheel\n\n{filler('wheel', 30)}\n\n## Checker\n\nOak.\n\n## Stones\n\n{filler('stones')}"
    root, stones = outline(text).topics
    blocks = read_markdown(text).blocks
    assert [blocks[i].text for i in root.blocks if blocks[i].level] == ["Wheel", "Checker"]
    assert (stones.title, stones.parent) == ("Mill: Stones", 0)


def test_a_giant_is_split_and_an_insertion_moves_no_distant_cut():
    text = f"# Manual\n\n{filler('pump', 1500)}"
    before = outline(text).topics
    after = outline(text.replace("Record 3 on", f"{filler('valve', 9)}\n\nRecord 3 on", 1)).topics
    assert len(before) > 10
    assert sum(len(topic.blocks) for topic in before) == 1500
    assert [(t.title, t.marks) for t in before[2:]] == [
        (t.title, t.marks) for t in after[-len(before) + 2 :]
    ]


@pytest.mark.parametrize("seed", range(20))
def test_cuts_cover_everything_within_the_limit(seed):
    dice = random.Random(seed)
    pieces = [Piece(str(dice.randrange(seed * 9 + 1)), dice.randrange(1, 300)) for _ in range(300)]
    runs = local_cuts(pieces, 1000)
    assert [index for run in runs for index in run] == list(range(300))
    assert all(0 < sum(pieces[index].size for index in run) <= 1000 for run in runs)


def test_categories():
    places = ["2-0-bees.md", "2-1-hives.md", "3-1-wax.md", "2030-01-05.md", "tools/smoker.md"]
    outlines = {place: outline(f"# Title {n}\n\nText.", place) for n, place in enumerate(places)}
    headings = {place: Heading.of(place, each) for place, each in outlines.items()}
    assert list(categories(headings).values()) == ["Title 0", "Title 0", "", "", "Tools"]


def test_file_names():
    names = [
        "C",
        "C++",
        "C#",
        "Input/Output",
        "index",
        "CLAUDE",
        "aux",
        "茶叶储存",
        "🍵",
        "Ünï code",
        "???",
    ]
    assert [wanted_path(name, "c")[2:-3] for name in names] == [
        *("c", "c-plus-plus", "c-sharp", "input-output", "index-page", "claude-page", "aux-page"),
        *(
            "茶叶储存",
            "teacup-without-handle",
            "ünï-code",
            "question-mark-question-mark-question-mark",
        ),
    ]


@given(st.lists(st.text(max_size=300), max_size=5))
def test_any_titles_give_legal_distinct_names(names):
    taken = set()
    paths = [free_path(wanted_path(name, "concepts"), "raw/a.md", taken) for name in names * 2]
    assert len({name_key(path) for path in paths}) == len(paths)
    for name in (path.removeprefix("concepts/") for path in paths):
        assert len(name.encode()) < 120
        assert name.isprintable()
        assert not set(name) & set('<>:"/\\|?*#^[] ')
        assert name[0] not in ".-"


@pytest.mark.parametrize(
    ("headings", "expected"),
    [
        (("1. Sizing a pump", "2. Noise"), ["Sizing a pump", "Heat pumps: Noise"]),
        (("Chapter 4. Pump sizes", "4.1 Pump noise"), ["Chapter 4. Pump sizes", "4.1 Pump noise"]),
        (("一、Pump sizes", "二、Pump noise"), ["Pump sizes", "Pump noise"]),
        (
            ("Step 1: Pump sizes", "Step 2: Pump noise"),
            ["Step 1: Pump sizes", "Step 2: Pump noise"],
        ),
        (("2.5 kW pumps", "7.5 kW pumps"), ["2.5 kW pumps", "7.5 kW pumps"]),
    ],
)
def test_a_title_loses_a_number_that_only_gives_the_order(headings, expected):
    assert titles(long_document("Heat pumps", *headings, "A", "B", "C"))[1:3] == expected


def test_a_file_loses_its_number_only_in_a_series(folder):
    paths = ["1-clay.md", "02_glaze.md", "7-zip.md", "a/3-body.md", "2030-taxes.md", "8-9 pm.md"]
    folder.write(dict.fromkeys(paths, "Nothing here is a heading.")).build()
    assert sorted(title for title in folder.titles() if title.isalpha()) == ["Clay", "Glaze"]
    folder.delete("02_glaze.md")
    folder.build()
    assert not any(title.isalpha() for title in folder.titles())


def test_a_long_context_loses_its_subtitle():
    text = long_document("Heat pumps: what nobody tells you before you buy", *"ABCD", "Examples")
    assert titles(text)[-1] == "Heat pumps: Examples"
