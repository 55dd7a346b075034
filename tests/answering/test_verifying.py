"""`--verify`: each cited span, in its source as that is now."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiki_build.answering.freshness import compared
from wiki_build.answering.results import Citation

QUESTION = "How hot does a glaze firing get?"


@pytest.mark.parametrize(
    ("old", "new", "state", "lines", "now"),
    [
        ("propane", "wood", "unchanged", [5, 5], ""),
        ("# Kiln\n", "# Kiln\n\nNew.\n", "moved", [7, 7], ""),
        (
            "1240",
            "1260",
            "changed",
            [5, 5],
            "A glaze firing reaches 1260 degrees after nine hours.",
        ),
        ("nine hours.", "nine hours. No more!", "changed", [5, 5], "No more!"),
        ("\nA glaze firing reaches 1240 degrees after nine hours.\n", "", "changed", [5, 5], ""),
    ],
)
def test_what_became_of_a_citation(harbour, old, new, state, lines, now):
    harbour.edit("kiln.md", old, new)
    assert harbour.json("ask", QUESTION)["citations"][0]["state"] == "trusted"
    answer = harbour.json("ask", QUESTION, "--verify")
    citation = answer["citations"][0]
    assert (citation["state"], citation["lines"]) == (state, lines)
    assert citation["now"].endswith(now) and bool(citation["now"]) == bool(now)
    assert any("raw/kiln.md has changed" in w for w in answer["warnings"]) == (state == "changed")


def test_another_encoding_is_no_change_and_a_missing_file_is_said(harbour):
    file = harbour.root / "raw/kiln.md"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert harbour.json("ask", QUESTION, "--verify")["citations"][0]["state"] == "unchanged"
    file.unlink()
    text = harbour.run("ask", QUESTION, "--verify").stdout
    assert "GONE" in text and "Run `wiki build`" in text


def test_typed_words_are_read_again_in_their_note(harbour):
    harbour.type(
        "concepts/kiln.md", "## Related", "The damper key hangs by the door.\n\n## Related"
    )
    harbour.build()
    citation = harbour.reader().ask("Where is the damper key?", verify=True).citations[0]
    assert (citation.source.startswith("notes/edits/"), citation.state) == (True, "unchanged")


def test_the_same_words_about_something_else_are_not_the_quote_moved():
    built = "## Pump\n\nThe limit is 5 bar.\n\n## Boiler\n\nThe limit is 5 bar.\n"
    found = compared(
        Citation("a.md", (3, 3), "The limit is 5 bar.", ""), built, built.replace("5", "9", 1)
    )
    assert (found.state, found.now) == ("changed", "The limit is 9 bar.")


@pytest.mark.parametrize(
    ("now", "state"),
    [
        ("- Parking costs 20", "unchanged"),
        ("Yes. Parking costs 20", "unchanged"),
        ("Parking costs 2000", "changed"),
        ("It is false that Parking costs 20", "changed"),
    ],
)
def test_a_persons_own_words_must_stand_whole(now, state):
    assert compared(Citation("wiki/a.md", (1, 1), "Parking costs 20", ""), "", now).state == state


LINES = st.lists(st.text("ab 茶", max_size=4), max_size=4)


@given(LINES, LINES, LINES, LINES, st.sampled_from(["X 20", "X\nY 20"]))
def test_only_its_own_lines_decide(before, after, new_before, new_after, quote):
    first = len(before) + 1
    citation = Citation("a.md", (first, first + quote.count("\n")), quote, "")
    built, now = "\n".join([*before, quote, *after]), "\n".join([*new_before, quote, *new_after])
    found = compared(citation, built, now)
    assert found.state == ("unchanged" if len(before) == len(new_before) else "moved")
    assert "\n".join(now.split("\n")[found.lines[0] - 1 : found.lines[1]]) == quote
    assert compared(citation, built, now.replace("20", "200")).state == "changed"
