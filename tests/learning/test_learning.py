"""Write-back, and `verify` through a mix of all that a wiki learns."""

import random
from contextlib import suppress

import pytest

from benchmarks.random_edits import SUBJECTS, Editor
from benchmarks.trials import differences_from_a_rebuild
from serve import Wiki
from tests.lessons import LOCKED, SCANS, Agent
from tests.notes import KILN, THREE
from wiki_build.errors import UsageError
from wiki_build.pipeline.notes.answers import read_answer

TIMETABLE = """\
# Harbour

The harbour shelters forty boats.

## Sluice

The sluice gate is made of oak.

06:15 the sluice keeper rings the brass bell
18:40 the sluice keeper lights the lantern
"""
QUESTION = "When does the sluice keeper ring the brass bell?"


def test_text_that_an_answer_needed_is_written_back(written):
    written.write(THREE | {"harbour.md": TIMETABLE}).build()
    wiki = Wiki(written.root)
    assert wiki.ask(QUESTION, record=False).citations[0].page == ""
    assert not (written.root / "notes").exists()
    for _ in range(2):
        assert "The next build adds it" in wiki.ask(QUESTION).warnings[-1]
    (record,) = (written.root / "notes/write-back").iterdir()
    assert record.read_text().count("\n") == 1 and "bell" not in record.read_text()

    report = written.build()
    assert report.ok and "concepts/harbour.md" in report.pages.written
    assert "notes" not in written.asked()
    assert "brass bell" in written.body("concepts/harbour.md").partition("made of oak")[2]
    entry = written.text("log.md").split("\n## ")[1]
    assert "**Update by write-back**: `raw/harbour.md`" in entry and "Ingest" not in entry
    answer = wiki.ask(QUESTION)
    assert (answer.citations[0].page, answer.warnings) == ("concepts/harbour.md", [])
    assert "widen" not in [step.action for step in answer.trail]
    assert written.differences() == {} and written.json("check")["ok"]

    written.move("harbour.md", "port.md")
    written.build()
    assert "brass bell" in written.everything()
    assert written.text("log.md").count("write-back") == 1
    written.edit("port.md", "06:15", "07:15")
    assert written.build().ok and "brass bell" not in written.everything()


def learn(folder, wiki, dice):
    one, other = dice.sample(SUBJECTS, 2)
    action = dice.choice(["capture", "reverse", "file", "file", "up", "down", "follow"])
    if action in ("capture", "reverse"):
        earlier = sorted((folder.root / "notes/decisions").glob("*.md"))
        old = dice.choice(earlier).name if earlier and action == "reverse" else ""
        text = f"We chose the {one} over the {other}, because of note {dice.randrange(30)}."
        with suppress(UsageError):  # It may be superseded already.
            wiki.capture(text, reverses=old, build=dice.random() < 0.3)
        return
    answer = wiki.ask(f"What depends on the {one}, or costs more than the {other}?")
    if action == "follow":
        wiki.ask(f"And the {other}?", history=answer.history)
    elif action != "file":
        wiki.feedback(
            answer, action, expected=dice.sample(sorted(folder.cards()), dice.randrange(2))
        )
    elif answer.found:
        page = dice.choice(["", "", *dice.sample(sorted(folder.cards()), 1)])
        wiki.file(answer, page=page, build=dice.random() < 0.3)


def edit_a_premise(folder, dice):
    filed = [read_answer(n.read_text()) for n in sorted(folder.root.glob("notes/answers/*.md"))]
    files = [folder.root / premise.source for answer in filed for premise in answer.premises]
    if files := [file for file in files if file.exists()]:
        file = dice.choice(files)
        file.write_text(file.read_text().replace("entry ", "entry 1"))


@pytest.mark.parametrize(("seed", "mode"), [(0, ""), (1, "distill")])
def test_verify_holds_through_captures_answers_feedback_and_edits(request, seed, mode):
    dice, folder = random.Random(seed), request.getfixturevalue("written" if mode else "folder")
    settings = (folder.root / "wiki.toml").read_text() if mode else ""
    editor = Editor(folder.root, dice, 6, settings)
    folder.build()
    wiki, was_stale = Wiki(folder.root), False
    for step in range(6):
        folder.next_day()
        for _ in range(3):
            learn(folder, wiki, dice)
        editor.change(["add", "edit", "move", "delete", "delete_page"])
        if step % 2:
            edit_a_premise(folder, dice)
        report = folder.build()
        assert report.ok, (report.pages.reasons, report.sources.failed)
        assert folder.differences() == {}
        was_stale |= "\nstale: true\n" in folder.everything()
    kept = {path.name for path in (folder.root / "notes").iterdir()}
    assert was_stale and kept >= {"decisions", "answers", "feedback"}
    assert differences_from_a_rebuild(folder.project) == []


@pytest.mark.parametrize("way", ["private", "ignored", "forgotten"])
def test_a_note_that_is_kept_out_is_neither_recalled_nor_named_by_a_new_one(folder, way):
    wiki, agent = Wiki(folder.write({"kiln.md": KILN}).root), Agent(folder)
    words = "We chose diesel over batteries for the night ferry."
    notes = [wiki.capture(words, title="Zorblax", build=False).note, agent.learn().entry.path]
    for note in notes:
        file = folder.root / note
        if way == "private":
            file.write_text(file.read_text().replace("---\n", "---\nprivate: true\n", 1))
        elif way == "ignored":
            (file.parent / ".wikiignore").write_text(file.name)
        else:
            folder.build()
            folder.json("forget", note)
    before = [(folder.root / note).read_text() for note in notes]

    assert agent.names() == [] and agent.report().entries == ()
    reversal = "We are switching the night ferry from diesel to batteries after all."
    said = wiki.capture(reversal, build=False)
    assert "zorblax" not in f"{said}{(folder.root / said.note).read_text()}".lower()
    assert agent.learn(cause="The scanner had no toner left in it.").action == "created"
    assert [(folder.root / note).read_text() for note in notes] == before
    # The next note of that title must not be taken for the one that is kept out.
    if way == "forgotten":
        (folder.root / notes[1]).unlink()
        assert agent.learn(LOCKED, title=SCANS.title).entry.name in agent.names()
