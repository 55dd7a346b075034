"""Filed answers: where they go, what they are labelled, and when they are stale."""

import asyncio
import random

import pytest
from mcp import Client as Agent

from serve import Client, Wiki
from serve.mcp.server import create_server
from tests.fake_model import parts_of
from tests.notes import THREE, note
from tests.serve.test_mcp import call
from tests.serving import serving
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.learning.requests import Cited
from wiki_build.pipeline.notes.answers import FiledAnswer, Premise, Said, answer_note, read_answer

AGE = "How old is the night ferry's builder?"
AGE_PAGE = "syntheses/how-old-is-the-night-ferrys-builder.md"
BUILT, FOUNDED = Cited("raw/ferries/night.md", (6, 6)), Cited("raw/firms/yard.md", (6, 6))
CONCLUSION = "The builder of the night ferry dates from 1921."
FIRING, STEEPING = Cited("raw/kiln.md", (5, 5)), Cited("raw/tea.md", (5, 5))


def file(folder, question, answer, *citations, **options):
    return Wiki(folder.root).file_answer(question, answer, citations, **options)


def body(folder, page):
    return folder.text(page).partition("\n# ")[2].partition("\n## Related")[0]


def is_sound(folder):
    return folder.differences() == {} and folder.json("check")["ok"]


def test_an_answer_joins_the_page_that_covers_it_and_goes_stale_with_its_source(harbour):
    question, page = "How hot does a glaze firing get?", "concepts/kiln.md"
    plain = harbour.text(page)
    filed = harbour.json("ask", question, "--file")["filed"]
    assert (filed["page"], filed["is_founded"], filed["inferences"]) == (page, False, 0)
    assert body(harbour, page).partition(f"### {question}")[2].count("1240 degrees") == 1
    assert is_sound(harbour)

    harbour.edit("kiln.md", "The kiln stands", "It is new.\n\nThe kiln stands")
    harbour.move("kiln.md", "studio/kiln.md")
    harbour.build()
    assert "stale" not in harbour.fields(page)
    assert body(harbour, page).count("raw/studio/kiln.md#L7-L7") == 2

    harbour.edit("studio/kiln.md", "1240", "1300")
    assert "has changed" in str(harbour.json("check", status=1))
    report = harbour.build()
    assert report.ok and page in report.pages.written
    assert harbour.fields(page)["stale"] is True
    assert "**Stale**" in harbour.text(page) and "1240" not in harbour.everything()
    assert any("is stale" in warning.reason for warning in report.warnings)
    assert harbour.json("health", status=1)["counts"]["stale_answer"] == 1
    assert is_sound(harbour)

    assert harbour.json("ask", question, "--file")["filed"]["note"] == filed["note"]
    assert "stale" not in harbour.fields(page) and body(harbour, page).count("1300") == 2

    (harbour.root / filed["note"]).unlink()
    assert harbour.build().ok
    assert question not in harbour.text(page) and question not in plain
    assert is_sound(harbour)


def test_a_conclusion_founds_a_page_is_labelled_and_is_no_evidence(harbour):
    filed = file(harbour, AGE, f"{CONCLUSION} It is venerable. [1][2]", BUILT, FOUNDED)
    assert (filed.page, filed.is_founded, filed.inferences) == (AGE_PAGE, True, 1)
    (line,) = (row for row in harbour.text(AGE_PAGE).split("\n") if row.startswith("**"))
    assert line.startswith(f"**Inference, not judged**: {CONCLUSION}")
    assert "night.md#L6-L6" in line and "yard.md#L6-L6" in line
    assert "“Quillon Marine Works was founded in 1921 at Sedgemouth.”" in harbour.text(AGE_PAGE)
    assert is_sound(harbour)

    wiki = Wiki(harbour.root)
    again = wiki.ask(AGE)
    assert "From a filed answer: Inference, not judged: The builder" in again.answer
    assert {c.source for c in again.citations} == {BUILT.source, FOUNDED.source}
    assert not any("venerable" in hit.text for hit in wiki.search("venerable"))
    assert not wiki.ask("What is venerable?").found
    with pytest.raises(NotFoundError, match="can be a premise"):
        file(harbour, "Is it venerable?", "It is. [1]", Cited(filed.note, (1, 99)))

    yard = (harbour.root / FOUNDED.source).read_text()
    harbour.delete("firms/yard.md")
    assert harbour.build().ok
    assert harbour.fields(AGE_PAGE)["stale"] and "1921" not in harbour.everything()
    assert "1921" not in wiki.ask(AGE).answer
    assert is_sound(harbour)
    harbour.write({"firms/yard.md": yard}).build()
    assert CONCLUSION in harbour.text(AGE_PAGE) and "stale" not in harbour.fields(AGE_PAGE)


def test_without_a_judge_a_made_up_figure_gives_way_to_the_premises(harbour):
    question = "Which takes longer, a glaze firing or green tea?"
    filed = file(
        harbour, question, "A firing takes 77 hours [1], and tea less [2].", FIRING, STEEPING
    )
    assert filed.page.startswith("comparisons/") and "do not have “77”" in filed.warnings[0]
    assert "77" not in body(harbour, filed.page)
    assert "after nine hours" in body(harbour, filed.page)
    assert is_sound(harbour)


def test_a_quote_is_filed_with_its_lead_in_and_without_its_layout(written):
    def reworded(reply, _):
        for claim in (claim for part in parts_of(reply) for claim in part["claims"]):
            if "guest" in claim["text"]:
                claim["text"] = "Lend the key to a guest."

    written.write({"key.md": note("Key", "Never do this:\n\nLend the key to a guest for a night.")})
    written.trust()
    written.alter("notes", reworded)
    written.build()
    answer = Wiki(written.root).ask("May I lend the key to a guest for a night?")
    filed = Wiki(written.root).file(answer)
    said = read_answer((written.root / filed.note).read_text("utf-8")).statements
    assert answer.answer.startswith("§ ")
    assert " ".join(each.markdown for each in said) == "Never do this: Lend the key to a guest."


def test_a_part_of_a_sentence_is_no_quotation(folder):
    folder.write({"ice.md": note("Ice", "Nobody believes that the pond is safe.")}).build()
    filed = file(folder, "Is the pond safe?", "The pond is safe. [1]", Cited("raw/ice.md", (3, 3)))
    assert filed.inferences == 1
    page, text = "concepts/ice.md", folder.text("concepts/ice.md")
    folder.type(page, "**Inference, not judged**: The pond is safe.", "The pond is frozen.")
    assert "is not labelled as an inference" in str(folder.json("check", status=1))
    folder.file(page).write_text(text.replace("[L3](../../raw/ice.md#L3-L3), [filed", "[filed"))
    assert "which is no evidence" in str(folder.json("check", status=1))


@pytest.mark.parametrize("mode", ["verbatim", "distill"])
def test_the_judge_tells_a_restatement_from_an_inference_and_refuses_what_does_not_follow(
    written, mode
):
    written.use(mode).write(THREE).build()
    written.endpoint.reset()
    said = [
        "After nine hours a glaze firing reaches 1240 degrees. [1]",
        "So a potter could finish before supper. [1]",
        "A firing outlasts the steeping of tea. [1][2]",
        "A firing takes 55 times as long. [1][2]",
    ]
    filed = file(written, "How long are they?", "\n\n".join(said), FIRING, STEEPING)
    text = body(written, filed.page)
    assert "\nAfter nine hours a glaze" in text and "55" not in text
    assert "**Inference**: So a potter" in text and "**Inference**: A firing outlasts" in text
    assert "rejected an inference: the source lacks “55”" in filed.warnings[-1]
    asked = [row[1] for data in written.asked("judge") for row in data.get("inferences", ())]
    assert sorted(asked) == sorted(text.partition(" [")[0] for text in said[1:])
    assert written.build().ok and written.endpoint.requests == []
    assert is_sound(written)

    written.go_down()
    written.edit("tea.md", "two minutes", "three minutes")
    written.build()
    assert "outlasts" not in written.everything() and written.fields(filed.page)["stale"]
    waiting = file(written, "Is it slow?", "A firing is no quick job. [1]", FIRING)
    assert "quick job" not in written.everything()
    written.recover()
    assert written.build().ok
    assert "**Inference**: A firing is no quick job." in written.text(waiting.page)
    assert is_sound(written)


def test_an_answer_on_a_decision_is_stale_once_that_is_reversed(harbour):
    wiki = Wiki(harbour.root)
    old = wiki.capture("The foghorn sounds for twenty seconds at each departure.")
    filed = wiki.file(wiki.ask("How long does the foghorn sound?"), title="Foghorn times")
    assert (filed.title, filed.is_founded) == ("Foghorn times", True)
    wiki.capture("The foghorn stays silent.", reverses=old.note)
    assert harbour.fields(filed.page)["stale"]
    assert "twenty" not in body(harbour, filed.page)


def test_forgetting_a_source_takes_its_words_out_of_the_note(harbour):
    filed = file(harbour, AGE, f"{CONCLUSION} [1][2]\n\nIt has a builder. [1]", BUILT, FOUNDED)
    assert harbour.run("forget", FOUNDED.source).exit_code == 0
    text = (harbour.root / filed.note).read_text()
    assert "1921" not in text and "yard" not in text and "It has a builder." in text
    assert b"dates from" not in (harbour.root / ".wiki/ledger.db").read_bytes()
    assert harbour.fields(AGE_PAGE)["stale"] and is_sound(harbour)


def test_bad_input_saves_nothing_and_an_edited_note_is_safe(harbour):
    for message, answer, cited in (
        ("cites nothing", "It is old.", ()),
        ("cites nothing", "It is old. [1]\n\nVery old.", (BUILT,)),
        (r"has \[2\], but no such citation", "It is old. [2]", (BUILT,)),
        ("does not have that text in lines 40-41", "Old. [1]", (Cited(BUILT.source, (40, 41)),)),
        ("ask again", "Old. [1]", (Cited(BUILT.source, (6, 6), "Some other words."),)),
        ("not a source", "Old. [1]", (Cited("../secret.md", (1, 1)),)),
    ):
        with pytest.raises(UsageError, match=message):
            file(harbour, AGE, answer, *cited)
    assert harbour.json("ask", "What do zebras eat?", "--file")["filed"] is None
    assert harbour.run("ask", AGE, "--title", "Age").exit_code == 2
    assert not (harbour.root / "notes/answers").exists()

    path = harbour.root / file(harbour, AGE, "It is old. [1]", FOUNDED, page="Kiln").note
    assert "**Inference, not judged**: It is old." in harbour.text("concepts/kiln.md")
    path.write_text(
        path.read_text().replace("It is old. [1]", "It is <b>aged</b>. [1]\n\nNo marks.")
    )
    with pytest.raises(UsageError, match="edited by hand"):
        file(harbour, AGE, "It is old. [1]", FOUNDED)
    assert "does not end in the numbers" in harbour.build().warnings[0].reason
    assert r"It is \<b>aged" in harbour.text("concepts/kiln.md") and is_sound(harbour)
    path.write_text("# Only a heading\n\nSome claim.\n")
    (failed,) = harbour.build().sources.failed
    assert "is no filed answer: it has no front matter" in failed.reason
    assert "Some claim" not in harbour.everything()


def test_over_http_and_mcp(harbour):
    with serving(harbour.root) as url, Client(url) as client:
        filed = client.file(client.ask("How is green tea kept?"))
    assert filed.page == "concepts/green-tea.md"
    cited = ["../../raw/ferries/night.md#L6-L6", "raw/firms/yard.md#L6"]
    said = call(harbour, "file", question=AGE, answer=f"{CONCLUSION} [1][2]", citations=cited)
    assert f"published on {AGE_PAGE}" in said and "inferences: 1" in said
    assert "names no lines" in call(
        harbour, "file", question=AGE, answer="A. [1]", citations=["raw/kiln.md"], fails=True
    )


KEY, WHERE = "The spare key is kept under the blue flowerpot.", "Where is the spare key kept?"


@pytest.fixture
def keyed(folder):
    folder.write({"key.md": note("Spare key", KEY), "tea.md": THREE["tea.md"]}).build()
    return folder


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (KEY, "The spare key is kept under the doormat."),
        (KEY, "No spare key is under the blue flowerpot."),
        ("keep the spare key in the shed", "never keep the spare key in the shed"),
        (f"Ask the porter. {KEY}", "Ask the porter."),
        ("- The spare key is kept in locker 5", "- The spare key is kept in locker 5.2"),
        ("- The spare key is kept in locker 5", "- The spare key is kept in locker 51"),
    ],
)
def test_an_answer_whose_source_has_changed_since_is_refused(folder, old, new):
    folder.write({"key.md": note("Spare key", old)}).build()
    answer = Wiki(folder.root).ask(WHERE)
    for text in (new, f"{new}\n\nIt is made of brass."):
        folder.write({"key.md": note("Spare key", text)}).build()
    with pytest.raises(UsageError, match="ask again"):
        Wiki(folder.root).file(answer)
    assert not (folder.root / "notes/answers").exists()


def test_so_it_is_over_http_and_for_an_agent_that_cites_lines_alone(keyed):
    cited = {"question": WHERE, "citations": ["raw/key.md#L3-L3"]}

    async def session():
        async with Agent(create_server(keyed.root)) as agent:
            await agent.call_tool("ask", {"question": WHERE})
            keyed.edit("key.md", "blue flowerpot", "doormat")
            keyed.build()
            return await agent.call_tool("file", cited | {"answer": "Under a flowerpot. [1]"})

    with serving(keyed.root) as address, Client(address) as client:
        answer, result = client.ask(WHERE), asyncio.run(session())
        with pytest.raises(UsageError, match="ask again"):
            client.file(answer)
    assert result.is_error and "ask again" in result.content[0].text
    assert "ask again" in call(keyed, "file", fails=True, answer=f"{KEY} [1]", **cited)
    assert not (keyed.root / "notes/answers").exists()
    assert "notes/answers" in call(keyed, "file", answer="Look under the doormat. [1]", **cited)


@pytest.mark.parametrize("change", ["edited", "skipped"])
def test_a_stale_answer_shows_none_of_the_words_that_went(keyed, change):
    said = f"{KEY} [1]\n\nSo look for a flowerpot. [1]\n\nTea is quick to make. [2]"
    filed = file(keyed, WHERE, said, Cited("raw/key.md", (3, 3)), STEEPING)
    wiki = Wiki(keyed.root)
    if change == "edited":
        keyed.edit("key.md", "blue flowerpot", "doormat")
    else:
        keyed.write({".gitignore": "key.md"})
    keyed.build()
    shown, bundle = wiki.source(filed.note).text, wiki.export("bundle").files
    on_disk = (keyed.root / filed.note).read_text("utf-8")
    assert shown.split("\n").index("Tea is quick to make. [2]") == on_disk.count("\n") - 1
    read = [shown, bundle, wiki.search("spare key"), wiki.ask(WHERE), keyed.everything()]
    assert "flowerpot" not in repr([*read, call(keyed, "read", name=filed.note)])
    assert "status: draft" in next(f.text for f in bundle if f.path.endswith(filed.page))


def test_a_note_reads_back_as_it_was_written():
    dice = random.Random(5)
    texts = [
        "Plain.",
        "Ends in \\[1\\]",
        "```\ncode\n\n[2]\n```",
        "中文。",
        "Two\n\n````\n```\n````",
    ]
    odd = ["no", "1.10", "a: b\n---\n", " lead", "'", "# x", "中文", "null"]
    for _ in range(100):
        premises = tuple(
            Premise(dice.choice(odd), dice.choice(odd), "s1", dice.random() < 0.5) for _ in range(3)
        )
        said = [(dice.choice(texts), tuple(dice.sample((1, 2, 3), 2))) for _ in range(3)]
        question = dice.choice(["Why *not* [x]?", "C# or #?", "为什么？"])
        answer = FiledAnswer(
            question=question, statements=tuple(Said(*s) for s in said), premises=premises
        )
        read = read_answer(answer_note(answer))
        assert (read.question, read.premises) == (question, premises)
        assert [(each.markdown, each.premises) for each in read.statements] == said


@pytest.mark.parametrize(
    "said",
    ["The kiln takes [shelves={4}] at once.", "Fire it to [cone^6] (a \\(b\\) mark) overnight."],
)
def test_brackets_in_a_quoted_sentence_stay_brackets(folder, said):
    folder.write({"kiln.md": f"# Kiln\n\n{said}\n"})
    folder.build()
    shown = said.replace("\\", "")
    filed = file(folder, "What goes in?", f"{shown} [1]", Cited("raw/kiln.md", (3, 3)))
    assert filed.inferences == 0
    assert "$" not in folder.text(filed.page) and "Inference" not in folder.text(filed.page)
    assert is_sound(folder)
