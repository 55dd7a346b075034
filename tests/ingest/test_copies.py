"""What holds for every converted format: the copy, citations of it, and the reader's process."""

import os
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.isolation import isolated
from wiki_build.ingest.converters.loading import with_definitions
from wiki_build.ingest.parsing.model import place_at, place_mark, places_in
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.paths import cited_path, copy_path, original_path
from wiki_build.pages.rendering.linking import render_copy

PRICES = "Tea,Price,Unit\nOolong,7,kg\nSencha,9,kg\n"
COPY = "sources/raw/prices.csv.md"


@pytest.mark.parametrize("flavor", ["markdown", "github", "obsidian"])
def test_citations_lead_to_the_copy(folder, flavor):
    folder.configure(f'flavor = "{flavor}"')
    report = folder.write({"prices.csv": PRICES}).build()
    assert report.pages.written == ["concepts/prices.md"]
    assert "sources/raw/prices.csv.md" in folder.text("concepts/prices.md")
    assert folder.json("check")["ok"]
    assert not folder.differences()


def test_an_answer_quotes_the_lines_of_the_copy(folder):
    folder.write({"prices.csv": PRICES}).build()
    [citation] = folder.json("ask", "What is the price of Oolong?", "--verify")["citations"]
    assert (citation["source"], citation["original"]) == (f"wiki/{COPY}", "raw/prices.csv")
    first, last = citation["lines"]
    assert citation["quote"] in "\n".join(folder.text(COPY).split("\n")[first - 1 : last])
    assert citation["state"] == "unchanged"
    assert "Oolong" in folder.reader().source(citation["source"]).text

    folder.edit("prices.csv", "Oolong,7", "Oolong,8")
    [citation] = folder.json("ask", "What is the price of Oolong?", "--verify")["citations"]
    assert citation["state"] == "changed"


def test_the_copy_follows_its_source(folder):
    folder.write({"prices.csv": PRICES, "tea.md": "# Tea\n\nKeep it dry.\n"}).build()
    folder.move("prices.csv", "shop/prices.csv")
    assert not folder.build().sources.added
    assert not folder.file(COPY).exists()
    assert "Oolong" in folder.text("sources/raw/shop/prices.csv.md")
    folder.delete("shop/prices.csv")
    folder.build()
    assert not folder.file("sources").exists()


def test_an_edited_copy_is_kept_and_reported_until_its_source_changes(folder):
    folder.write({"prices.csv": PRICES}).build()
    folder.type(COPY, "Oolong", "Smoky Oolong")
    assert [f["path"] for f in folder.json("check", status=1)["checks"][6]["failures"]] == [COPY]
    folder.build()
    assert "Smoky Oolong" in folder.text(COPY)
    advice = folder.run("verify").stdout
    assert f"No build writes over {COPY}." in advice and "--force" not in advice
    folder.edit("prices.csv", "9", "10")
    (warning,) = folder.build().warnings
    assert (warning.path, "Smoky" in warning.reason) == (f"wiki/{COPY}", True)
    assert "Smoky" in (folder.root / "notes/edits/copies.md").read_text("utf-8")
    assert "Smoky" not in folder.text(COPY) and folder.differences() == {}


def test_a_source_that_turns_unreadable_keeps_its_pages_and_its_copy(folder):
    folder.write({"prices.csv": PRICES}).build()
    report = folder.write({"prices.csv": b"\0\1\2", "tea.md": "Keep it dry.\n"}).build()
    assert [problem.path for problem in report.sources.failed] == ["raw/prices.csv"]
    assert "concepts/tea.md" in report.pages.written
    assert "Oolong" in folder.text(COPY) and "Oolong" in folder.text("concepts/prices.md")


def test_a_file_over_the_limit_is_refused(folder):
    folder.configure("[reading]\nmegabytes = 0.001")
    report = folder.write({"big.txt": "word " * 300, "tea.md": "Keep it dry.\n"}).build()
    [problem] = report.sources.failed
    assert problem.path == "raw/big.txt" and "reading.megabytes" in problem.reason
    assert report.pages.written == ["concepts/tea.md"]


def test_a_file_that_is_not_read_in_time_is_tried_again(folder):
    folder.configure("[reading]\nseconds = 0.001")
    report = folder.write({"tea.md": "Keep it *dry*.\n\n" * 300}).build()
    assert "reading.seconds" in report.sources.failed[0].reason
    folder.configure("")
    report = folder.build()
    assert report.pages.written and not report.sources.failed


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ((time.sleep, 600), "was not read within 0.5 s"),
        ((signal.raise_signal, signal.SIGKILL), "crashed its reader"),
        ((int, "x"), "ValueError"),
        ((bytearray, 2**40), "needs more than 8 GB"),
    ],
)
def test_a_reader_that_hangs_or_crashes_fails_alone(task, said):
    assert isolated(60, os.getpid) != os.getpid()
    with pytest.raises(UnreadableError, match=said):
        isolated(0.5 if task[0] is time.sleep else 60, *task)
    assert isolated(60, print, "noise") is None
    assert isolated(60, len, "next") == 4


@given(st.lists(st.sampled_from(["..", "_up", "_a", ".a", "__", "茶", "a.md"]), max_size=4))
def test_a_copy_has_a_visible_path_that_gives_its_source(folders):
    source = "/".join([*folders, "a.pdf"])
    assert original_path(cited_path(source)) == source
    assert not any(part.startswith(".") for part in copy_path(source).split("/"))


def test_a_copy_keeps_its_lines_while_its_links_and_pages_lead_to_the_originals():
    lines = [place_mark("p. 3"), "", "See [the plan](img/a%20b.png) and `[x](y)`.", ""]
    lines += ["[B](/b.rst) and [C](/c)", ""]
    text = with_definitions("\n".join(lines))
    published = render_copy("raw/docs/a.pdf", text, {"raw/b.rst"}).split("\n")
    assert "[.//b.rst]: ../../../../raw/b.rst" in published and "[.//c]: /c" in published
    assert published[0] == "*[p. 3](../../../../raw/docs/a.pdf#page=3)*"
    assert published[2] == text.split("\n")[2] == "See [the plan][./img/a%20b.png] and `[x](y)`."
    assert "[./img/a%20b.png]: ../../../../raw/docs/img/a%20b.png" in published
    block, _ = read_document(text, "copy").blocks
    assert block.parts[1].target == "img/a%20b.png"
    assert [place_at(places_in(text), line) for line in (0, 3)] == ["", "p. 3"]


def test_an_answer_from_a_table_is_its_row(folder):
    people = "Lou Max Ned Oda Pam Quin Rex Sue Tom Una Val Wes".split()  # noqa: SIM905
    rows = "".join(f"{name},{number},Bakery\n" for number, name in enumerate(people, 101))
    folder.write({"staff.csv": f"Name,Locker,Team\n{rows}"}).build()
    answer = folder.reader().ask("Which locker does Pam have?", verify=True)
    assert answer.answer == (
        "§ Staff\n| Name | Locker | Team |\n| --- | --- | --- |\n"
        "| **Pam** | **105** | **Bakery** |\n[1]"
    )
    [cited] = answer.citations
    assert folder.reader().source(cited.source).text.split("\n")[cited.lines[0] - 1] == cited.quote
    assert "[1] raw/staff.csv; wiki/" in folder.run("ask", "Which locker does Pam have?").stdout
    folder.json("ask", "Which locker does Pam have?", "--file")
    [note] = (folder.root / "notes/answers").glob("*.md")
    assert "Name: Pam, Locker: 105, Team: Bakery" in note.read_text("utf-8")


def test_the_checks_give_one_cause_for_a_source_that_turned_unreadable(folder):
    folder.write({"prices.csv": PRICES}).build()
    folder.write({"prices.csv": b"\0\1"})
    checks = folder.json("check", status=1)["checks"]
    assert [check["number"] for check in checks if not check["passed"]] == [7]
