"""Capturing decisions, reversing them, and asking about them."""

import random
import shutil
import tomllib

import pytest

from serve import Client, Wiki
from tests.conftest import Folder
from tests.notes import THREE
from tests.serve.test_mcp import call
from tests.serving import serving
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.parsing.syntax import HASHTAG
from wiki_build.learning.decisions import sort_words
from wiki_build.text.words import words

FIRST = (
    "We chose diesel over batteries for the night ferry, because batteries fail in the cold. "
    "The crew knows the engine."
)
REVERSAL = "We are switching the night ferry from diesel to batteries after all, because fuel costs doubled."
WHY = "why did we reject the other option?"
OLD_PAGE = "decisions/we-chose-diesel-over-batteries-for-the-night-ferry.md"


def notes_of(folder):
    return sorted((folder.root / "notes/decisions").glob("*.md"))


def test_a_decision_is_answered_with_its_reason_and_a_reversal_changes_the_answer(harbour):
    assert not harbour.json("ask", WHY)["found"]
    first = harbour.json("capture", FIRST, "--date", "2029-05-01")
    assert (first["page"], first["rejected"], first["is_pinned"]) == (OLD_PAGE, ["batteries"], True)
    assert "concepts/night-ferry.md" in first["related"]
    assert harbour.fields(OLD_PAGE)["type"] == "decision"
    assert f"> {FIRST}" in harbour.text(OLD_PAGE)

    answer = harbour.json("ask", WHY)
    assert answer["answer"].startswith("Decided on 2029-05-01: We chose diesel over batteries")
    (cited,) = (c for c in answer["citations"] if "fail in the cold" in c["quote"])
    lines = (harbour.root / cited["source"]).read_text().split("\n")
    assert cited["quote"] in lines[cited["lines"][0] - 1]

    before = (harbour.root / first["note"]).read_text()
    second = harbour.json("capture", REVERSAL)
    assert second["supersedes"] == first["note"]
    after = (harbour.root / first["note"]).read_text().split("\n")
    assert all(line in after for line in before.split("\n"))
    assert harbour.fields(OLD_PAGE)["tags"] == ["superseded"]
    assert harbour.fields(OLD_PAGE)["summary"].startswith("Superseded on")
    rows = [
        row for row in harbour.text("concepts/night-ferry.md").split("\n") if "decisions/" in row
    ]
    (old,) = (row for row in rows if "; superseded, and no longer in force" in row)
    assert OLD_PAGE in old
    assert not any(f"“{name}”" in harbour.everything() for name in ("Reasons", "Rejected options"))
    for question in (WHY, "Does the night ferry run on diesel?", "Why not batteries?"):
        said = harbour.json("ask", question)["answer"].split("\n\n")
        assert "from diesel to batteries" in said[0]
        assert said[-1].startswith("Superseded, and no longer in force: Decided on 2029-05-01")
        assert not any("fail in the cold" in paragraph for paragraph in said[:-1])
    assert "fuel costs doubled" in harbour.json("ask", WHY)["answer"]
    assert harbour.differences() == {}
    assert harbour.json("check")["ok"]


def test_a_chain_of_reversals_leads_to_the_last_and_is_no_contradiction(harbour):
    wiki, last = Wiki(harbour.root), "none"
    for seconds in (20, 30, 40):
        text = f"The foghorn sounds for {seconds} seconds at each departure."
        last = wiki.capture(text, reverses=last, build=False).note
    harbour.build()
    answer = wiki.ask("Does the foghorn sound for 20 seconds at each departure?")
    assert "40 seconds" in answer.answer.split("\n\n")[0]
    assert answer.disagreements == []
    assert not {"contradiction", "duplicate"} & harbour.json("health", status=1)["counts"].keys()
    with pytest.raises(UsageError, match=r"superseded already\. Reverse notes/decisions/.*30-sec"):
        wiki.capture("No foghorn.", reverses=notes_of(harbour)[0].name)


@pytest.mark.parametrize(
    ("text", "decided", "reasons", "rejected"),
    [
        ("Ship on Friday.", "Ship on Friday", [], []),
        ("Use tabs because diffs are smaller.", "Use tabs", ["Because diffs are smaller"], []),
        ("Use Go instead of Rust for the agent.", None, [], [("Rust", "")]),
        ("Merge at once rather than waiting for approval.", None, [], [("waiting for approval", "")]),
        ("Deploy on Tuesdays, not Fridays.", None, [], [("Fridays", "")]),
        ("We chose to pay over 12 months.", None, [], []),
        ("We rejected Jira because it is slow. We use cards.", "We use cards", [], [("Jira", "it is slow")]),
        ("Use cards. We tried Jira, but nobody opened it.", "Use cards", [], [("Jira", "nobody opened it")]),
        ("Because ice forms, we close in January.", "we close in January", ["Because ice forms"], []),
        ("Keep it, not because it is cheap.", None, [], []),
        ("队列用 Kafka 而不是 Redis，因为 Redis 重启会丢任务。", "队列用 Kafka 而不是 Redis", [], [("Redis", "Redis 重启会丢任务")]),
        ("周五发布。我们放弃了每日发布，因为测试太慢。", "周五发布", [], [("每日发布", "测试太慢")]),
    ],
)  # fmt: skip
def test_sentences_are_sorted(text, decided, reasons, rejected):
    found = sort_words(text)
    assert found.decided == (decided or text.rstrip("."))
    assert (found.reasons, [(r.option, r.reason) for r in found.rejected]) == (reasons, rejected)


def test_no_word_is_lost_and_none_becomes_markup(folder):
    dice, wiki = random.Random(3), Wiki(folder.root)
    pieces = [
        "we chose", "over", "instead of", "because", "We rejected", ", but", "We tried", ".", "\n",
        "\n# ", "\n---\n", "<b>tag</b>", "[a](b.md)", "[[wiki]]", "`x<y`", "因为", "而不是", "。", "- ",
        "%%", "{date}", "1. ", "|",
    ]  # fmt: skip
    for _ in range(60):
        marks = [f"word{number}x" for number in range(8)]
        text = " ".join(f"{mark} {dice.choice(pieces)}" for mark in marks)
        note = folder.root / wiki.capture(text, reverses="none", build=False).note
        blocks = read_document(note.read_text(), "markdown").blocks
        assert set(marks) <= set(words(" ".join(block.text for block in blocks)))
        assert {block.kind for block in blocks} <= {"heading", "paragraph", "list", "quote"}
        assert all(isinstance(part, str) for block in blocks for part in block.parts)
        assert [block.level for block in blocks].count(1) == 1


def test_words_are_pinned_only_for_a_reason_and_kept_once(folder):
    wiki = Wiki(folder.root)
    plain = wiki.capture("Ship on Friday. The password is hunter2x9Qz!", build=False)
    assert not plain.is_pinned
    assert "hunter2" not in (text := (folder.root / plain.note).read_text()) + plain.note
    assert "Exact words" not in text
    assert wiki.capture("Paint the hull blue.", pin=True, build=False).is_pinned
    assert wiki.capture("Buy oak.", rejected="pine: it rots", build=False).is_pinned
    again = wiki.capture("Paint the hull blue.", build=False)
    assert "captured before" in again.warnings[0]
    assert len(notes_of(folder)) == 3


def test_a_doubtful_reversal_supersedes_nothing_until_it_is_named(folder):
    wiki = Wiki(folder.root)
    north = wiki.capture("The north pier closes in January.", build=False)
    wiki.capture("The south pier closes in January.", build=False)
    assert not wiki.capture("We no longer sell paper tickets.", build=False).warnings
    text = "The pier no longer closes in January."
    doubtful = wiki.capture(text, build=False)
    assert (doubtful.supersedes, "--reverses" in doubtful.warnings[0]) == ("", True)
    named = wiki.capture(text, reverses="the north pier closes in January", build=False)
    assert (named.note, named.supersedes) == (doubtful.note, north.note)
    assert "It supersedes [The north" in (folder.root / named.note).read_text()


def test_a_note_written_by_hand_can_be_superseded(folder):
    (notes := folder.root / "notes/decisions").mkdir(parents=True)
    own = "\ufeff---\r\n# mine\r\ntags:\r\n  - boats\r\nowner: crew\r\n---\r\n# Oars\r\n\r\nWe row.\r\n"
    (notes / "our oars.md").write_bytes(own.encode())
    Wiki(folder.root).capture("We sail.", reverses="Oars", build=False)
    text = (notes / "our oars.md").read_text()
    assert read_document(text, "markdown").metadata.tags == ("boats", "superseded")
    assert all(kept in text for kept in ("# mine", "owner: crew", "We row."))


def test_bad_input_saves_nothing(harbour):
    wiki = Wiki(harbour.root)
    for error, message, options in (
        (UsageError, "Say what was decided", {"text": " … "}),
        (UsageError, "not a date", {"text": "Go.", "date": "Friday"}),
        (NotFoundError, "No decision is called", {"text": "Go.", "reverses": "Kiln"}),
        (NotFoundError, "nothing", {"text": "Go.", "about": "nothing"}),
    ):
        with pytest.raises(error, match=message):
            wiki.capture(**options)
    assert notes_of(harbour) == []


def test_over_http_and_mcp_and_in_chinese(harbour):
    with serving(harbour.root) as url, Client(url) as client:
        done = client.capture("售票用现金而不是刷卡，因为码头没有网络。", about="Fare board")
    assert "否决的方案：刷卡" in (text := harbour.text(done.page))
    assert "[Fare board](../concepts/fare-board.md)" in text
    said = call(harbour, "capture", text="Cards are taken.", reverses=done.page)
    assert f"It supersedes {done.note}" in said
    assert "被[Cards are taken](cards-are-taken.md)取代" in harbour.text(done.page)
    assert harbour.differences() == {}


def test_a_writer_neither_restates_nor_divides_a_decision(written):
    written.use(tables="\n[pages]\nmin_size = 10\nsplit_size = 20").write(THREE).build()
    written.endpoint.reset()
    done = Wiki(written.root).capture(FIRST)
    assert (done.page, written.asked()) == (OLD_PAGE, [])
    assert [path for path in written.cards() if path.startswith("decisions/")] == [OLD_PAGE]
    assert written.build().ok
    assert written.differences() == {}


def test_the_first_capture_builds_a_new_project(tmp_path, built_harbour):
    folder = Folder(tmp_path / "new")
    shutil.copy(built_harbour.root / "raw/kiln.md", folder.root / "raw")
    result = folder.run("capture", "-", typed="Fire the kiln on Mondays.\n")
    assert "as wiki/decisions/fire-the-kiln-on-mondays.md" in result.stdout
    assert folder.titles() == ["Fire the kiln on Mondays", "Kiln"]


def test_a_hash_sign_in_a_decision_makes_no_tag(folder):
    folder.json("capture", "We post in #alerts, because #general is loud.", "--pin", "--no-build")
    (note,) = notes_of(folder)
    text = note.read_text("utf-8")
    assert not HASHTAG.search(text)
    assert read_document(text, "markdown").blocks[0].text == "We post in #alerts"


def test_toml_front_matter_stays_toml_when_it_is_superseded(folder):
    (notes := folder.root / "notes/decisions").mkdir(parents=True)
    own = '+++\ntitle = "Oars"\ntags = [\n  "boats",\n]\n[extra]\ntags = ["mine"]\n+++\nWe row.\n'
    (notes / "oars.md").write_text(own)
    Wiki(folder.root).capture("We sail.", reverses="Oars", build=False)
    text = (notes / "oars.md").read_text()
    fields = tomllib.loads(text.split("+++")[1])
    assert (notes / fields.pop("superseded_by")).exists() and text.endswith("We row.\n")
    assert fields == {"title": "Oars", "tags": ["boats", "superseded"], "extra": {"tags": ["mine"]}}


@pytest.mark.parametrize(
    "fields",
    [
        "---\ntags: #boats #oars",
        "---\ntitle: Oars: why we row\ntags: [boats, oars]",
        "---\nTags:\n- boats\n- oars\nowner: crew",
        "\n---\ntags: [boats, oars]",
    ],
)
def test_a_decision_written_by_hand_keeps_its_tags_when_it_is_superseded(folder, fields):
    (notes := folder.root / "notes/decisions").mkdir(parents=True)
    (notes / "oars.md").write_text(f"{fields}\n---\nWe row.\n")
    Wiki(folder.root).capture("We sail.", reverses="oars.md", build=False)
    text = (notes / "oars.md").read_text()
    metadata = read_document(text, "markdown").metadata
    assert text.count("---") == 2
    assert metadata.tags == ("boats", "oars", "superseded")
    assert (notes / metadata.superseded_by).exists()
