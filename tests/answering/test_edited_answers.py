"""What a person took off a page comes back in no quote, context or search row."""

from dataclasses import replace

import pytest

from tests.notes import filler, note
from tests.pages.test_hand_edits import settled
from wiki_build.answering.quotes import quotes_on
from wiki_build.errors import UsageError

PAGE = "concepts/shed.md"
SHED = """# Shed

The shed holds the tools of the allotment.

## Walrus rules

Take care here. Do not:

- borrow the ladder
- feed the heron
- oil the mower
- use C
- use C++

## Weights

| Tool | Stones |
|---|---|
| axe | 2 |
| anvil | 9 |
| maul | 4 |

## Winter

Do not:

- salt the path
- light the stove
"""


@pytest.fixture
def shed(folder):
    folder.write({"shed.md": SHED}).build()
    return folder


def passages(folder):
    """All that can be quoted. Each quote is what stands in its lines."""
    snapshot = folder.reader().snapshot()
    quotes = [quote for page in snapshot.pages for quote in quotes_on(snapshot, page)]
    for quote in quotes:
        lines = (folder.root / quote.source).read_text("utf-8").split("\n")
        assert quote.passage.quote in "\n".join(lines[quote.passage.first - 1 : quote.passage.last])
    return [quote.passage for quote in quotes]


def holding(folder, words):
    [passage] = [passage for passage in passages(folder) if words in passage.text]
    return passage


def assert_gone(folder, *words):
    rows = [row.text for row in folder.reader().snapshot().table.rows()]
    everything = repr((passages(folder), rows)).lower()
    assert [word for word in words if word in everything] == []


def test_removed_items_and_rows_are_gone_and_their_neighbours_stay(shed):
    for line in ("- feed the heron\n", "- use C++\n", "| anvil | 9 |\n"):
        shed.type(PAGE, line, "")
    settled(shed)
    assert_gone(shed, "heron", "c++", "anvil")
    assert [item.text for item in holding(shed, "mower").items] == ["oil the mower", "use C"]
    assert holding(shed, "maul").header == ("Tool", "Stones")
    answer = shed.reader().ask("May I borrow the ladder?")
    assert "ladder" in answer.answer and "heron" not in repr(answer)


def test_passages_stand_under_the_persons_headings_lead_ins_and_headers(shed):
    shed.type(PAGE, "Walrus rules", "House rules")
    shed.type(PAGE, "Take care here. Do not:", "Take care here. Ask before you:")
    shed.type(PAGE, "| Stones |", "| Pounds |")
    shed.type(PAGE, "# Shed", "# Hut")
    settled(shed)
    assert_gone(shed, "walrus", "stones")
    assert holding(shed, "ladder").context == ("Hut", "House rules", "Ask before you:")
    assert holding(shed, "stove").context == ("Hut", "Winter", "Do not:")
    assert holding(shed, "anvil").items[1].text == "Tool: anvil, Pounds: 9"


def test_of_two_equal_lead_ins_only_the_removed_one_goes(folder):
    folder.write({"shed.md": SHED.replace("Take care here. ", "")}).build()
    lead = next(line for line in folder.text(PAGE).split("\n") if line.startswith("Do not:"))
    folder.type(PAGE, f"{lead}\n\n", "")
    settled(folder)
    assert holding(folder, "ladder").context == ("Shed", "Walrus rules")
    assert holding(folder, "stove").context == ("Shed", "Winter", "Do not:")


def test_a_persons_items_and_rows_stand_under_what_their_neighbours_do(shed):
    shed.type(PAGE, "- salt the path\n", "- salt the path\n- lick the gate\n")
    shed.type(PAGE, "oil the mower", "oil the scythe")
    shed.type(PAGE, "| anvil | 9 |", "| anvil | 11 |")
    settled(shed)
    assert_gone(shed, "mower", "stones: 9")
    assert holding(shed, "gate").context == ("Shed", "Winter", "Do not:")
    assert holding(shed, "scythe").context == ("Shed", "Walrus rules", "Do not:")
    assert holding(shed, "anvil").text == "Tool: anvil, Stones: 11"


def test_a_long_item_and_a_parent_item_are_gone_whole(folder):
    long = " ".join(f"The otter swims lap {n} of the pond at dawn." for n in range(30))
    nested = "".join(f"  - Step {n} is to rake the leaves beside the fence.\n" for n in range(20))
    folder.write({"shed.md": f"# Shed\n\n- a saw\n- {long}\n- For badgers:\n{nested}"}).build()
    folder.type(PAGE, f"- {long}\n", "")
    folder.type(PAGE, "For badgers:", "For autumn:")
    settled(folder)
    assert_gone(folder, "otter", "badgers")
    assert holding(folder, "Step 19 ").context == ("Shed", "For autumn:")


def test_a_new_title_is_the_context_of_the_pages_under_it(folder):
    sections = "".join(f"## {name}\n\n{filler(name, 30)}\n\n" for name in ("Saws", "Axes"))
    folder.configure("[pages]\nsplit_size = 1000\n")
    folder.write({"shed.md": f"# Shed\n\nIt holds tools.\n\n{sections}"}).build()
    assert len(folder.cards()) > 2
    folder.type(PAGE, "# Shed", "# Hut")
    settled(folder)
    assert {passage.context[0] for passage in passages(folder)} == {"Hut"}


def test_a_distilled_statement_goes_with_the_places_that_repeat_it(written):
    said = "On weekdays the shed opens at 8."
    written.write(
        {"a.md": note("Shed", f"{said}\n\nIt holds saws."), "b.md": note("Shed", said)}
    ).build()
    [line] = [
        line for line in written.body(PAGE).split("\n") if "opens at 8" in line and "[b L" in line
    ]
    written.type(PAGE, line[: line.index("</sup>") + 6], "")
    settled(written)
    assert_gone(written, "weekdays")
    assert holding(written, "saws")


@pytest.mark.parametrize(
    ("old", "new"), [("- feed the heron\n", ""), ("here. Do not:", "here. Ask before you:")]
)
def test_filing_an_answer_brings_back_nothing_that_was_taken_off(shed, old, new):
    shed.type(PAGE, old, new)
    shed.build()
    answer = shed.reader().ask("May I borrow the ladder?")
    with pytest.raises(UsageError, match="edited by hand cannot be filed"):
        shed.reader().file(replace(answer, found=True))
