"""A parent shows its children in place, and pages have names that last."""

import shutil

import pytest

from benchmarks.audit import broken_links
from tests.notes import KILN, TEA, filler, long_document
from tests.pages.test_cutting import titles
from tests.pages.test_hand_edits import body, settled

MILL, WHEEL = "concepts/mill.md", "concepts/mill-wheel.md"
OPENING = "Record 0 on the wheel was taken at dawn, and it differs from the last one."


@pytest.fixture
def mill(folder):
    text = long_document("Mill", "Wheel", "Stones", "Sieve")
    between = (
        "## Hours\n\nIt opens at six.\n\n## Stones\n\n### Never\n\nDo not use [these](tea.md):"
    )
    text = text.replace("## Stones", f"{between}\n\n1. Soap\n2. Wire wool")
    folder.write({"mill.md": text, "tea.md": TEA}).build()
    return folder


def test_each_child_stands_in_its_place_with_its_opening(mill):
    shown = [line.partition(" ([L")[0] for line in body(mill, MILL).splitlines()]
    assert [line for line in shown if line and not line.startswith("([L")][3:] == [
        "## Details",
        "### [Wheel](mill-wheel.md)",
        f"> {OPENING}",
        "### Hours",
        "It opens at six.",
        "### [Stones](mill-stones.md)",
        "*Never:*",
        "> Do not use [these](green-tea.md):",
        "> 1. Soap",
        "> 2. Wire wool",
        f"> {OPENING.replace('wheel', 'stones')}",
        "### [Sieve](mill-sieve.md)",
        f"> {OPENING.replace('wheel', 'sieve')}",
    ]
    assert mill.text(MILL).count("(mill-wheel.md)") == 1 and broken_links(mill.root) == []
    assert [hit.path for hit in mill.reader().search("wire wool") if "wool" in hit.text] == [
        "concepts/mill-stones.md"
    ]
    settled(mill)


def test_an_opening_follows_its_source_and_does_not_date_the_parent(mill):
    mill.next_day()
    mill.edit("mill.md", "Record 0 on the wheel was taken", "Record 0 on the wheel was lost")
    assert settled(mill).pages.written == [WHEEL, MILL]
    assert "wheel was lost" in mill.text(MILL)
    assert str(mill.fields(MILL)["updated"]) == "2030-01-01"


def test_an_opening_that_a_person_corrected_is_not_repeated(mill):
    mill.type(WHEEL, f"\n{OPENING}", "\nRecord 0 on the wheel is a forgery.")
    settled(mill)
    assert OPENING not in mill.everything() and "### [Wheel](mill-wheel.md)" in mill.text(MILL)


def test_a_corrected_opening_goes_with_its_section_to_a_new_page(folder):
    folder.write({"mill.md": long_document("Mill", "Wheel")}).build()
    folder.type(MILL, f"\n{OPENING}", f"\n{OPENING}".replace("dawn", "noon"))
    folder.build()
    folder.write({"mill.md": long_document("Mill", "Wheel", "Stones", "Sieve")})
    settled(folder)
    assert "at noon" in folder.text(WHEEL) and OPENING not in folder.everything()


@pytest.mark.parametrize(
    ("heading", "opening", "title"),
    [
        ("Grain Express", "Orders go through Grain Express.", "Grain Express"),
        ("Hopper boy", "The hopper boy is a rake.", "Hopper boy"),
        ("Damsel", "A damsel is a shaft.", "Damsel"),
        ("寄生蜂", "寄生蜂是粮仓里的益虫。", "寄生蜂"),
        ("Water", "Water is scarce.", "Mill: Water"),
        ("Damsel", "A damsel needs oil.", "Mill: Damsel"),
        ("Late orders", "Ask about late orders.", "Mill: Late orders"),
    ],
)
def test_a_section_on_a_term_is_called_by_it(heading, opening, title):
    text = long_document("Mill", "Wheel", "Stones", heading)
    assert titles(text.replace(f"## {heading}", f"## {heading}\n\n{opening}"))[-1] == title


def test_a_renamed_page_answers_to_its_old_title_also_in_a_clone(folder):
    folder.write({"a.md": KILN, "rota.md": "# Rota\n\nSee [[Kiln]]."}).build()
    before, page = folder.text("concepts/kiln.md"), "concepts/gas-oven.md"
    folder.edit("a.md", "# Kiln", "# Gas oven")
    assert settled(folder).warnings == []
    assert folder.fields(page)["aliases"] == ["Kiln"]
    assert folder.reader().page("Kiln").path == page
    assert "See [Kiln](gas-oven.md)." in folder.text("concepts/rota.md")
    shutil.rmtree(folder.root / ".wiki")
    assert folder.build().pages.written == []
    folder.edit("a.md", "# Gas oven", "# Kiln")
    settled(folder)
    assert folder.text("concepts/kiln.md") == before


def test_a_person_can_drop_an_old_title(folder):
    folder.write({"a.md": KILN.replace("# Kiln", "# Zyzzyva kiln")}).build()
    folder.edit("a.md", "Zyzzyva kiln", "Kiln")
    folder.build()
    folder.type("concepts/kiln.md", "aliases:\n- Zyzzyva kiln", "aliases: []")
    settled(folder)
    assert "Zyzzyva" not in folder.text("concepts/kiln.md") + folder.text("index.md")


def test_neither_first_words_nor_a_folder_that_was_left_become_an_alias(folder):
    rest = KILN.removeprefix("# Kiln\n\n")
    folder.write({"Untitled.md": f"Buy clay.\n\n{rest}", "layoffs/README.md": filler("plan")})
    folder.build()
    folder.edit("Untitled.md", "Buy clay.", "# Clay")
    folder.move("layoffs/README.md", "plans/README.md")
    folder.build()
    assert {card["title"]: card["aliases"] for card in folder.cards().values()} == {
        "Clay": [],
        "Plans": [],
    }
