"""Mishaps that are common in tools of this kind, each from the files to the wiki."""

from datetime import datetime

import pytest

from tests.fake_model import kind_of, parts_of
from tests.notes import KILN, THREE, note
from tests.pdfs import Sheet, pdf_of
from wiki_build.ingest.converters.loading import load_text
from wiki_build.settings import ReadingSettings

KILN_PAGE = "concepts/kiln.md"


def test_what_only_looks_like_a_broken_link_is_no_finding(folder):
    folder.now = datetime.now()
    code = "```sh\nif [[ -d cache ]]\n```"
    links = "[[Kiln|the oven]], [[Kiln#Cooling]], [[Kiln#^a1]] and ![[plan.png]]"
    report = folder.write(
        {
            "Kiln.md": f"{KILN}\n## Cooling\n\nIt cools for a day. ^a1\n",
            "use.md": f"# Use\n\nSee {links}. Read `grid[[2]]`.\n\n{code}\n",
            "plan.png": b"\x89PNG",
        }
    ).build()
    assert report.ok and not report.warnings
    assert not {"broken_link", "undescribed"} & {
        f["kind"] for f in folder.json("health")["findings"]
    }
    assert code in folder.text("concepts/use.md") and "`grid[[2]]`" in folder.text(
        "concepts/use.md"
    )


def test_both_forms_of_a_wikilink_follow_a_renamed_page(folder):
    use = note("Use", "See [[Kiln]], and [[topics/Kiln]].")
    folder.write({"topics/Kiln.md": KILN, "use.md": use}).build()
    assert folder.run("rename", "Kiln", "Gas oven").exit_code == 0
    assert "See [Kiln](gas-oven.md), and [topics/Kiln](gas-oven.md)." in folder.text(
        "concepts/use.md"
    )


def test_a_subject_that_is_only_linked_to_is_a_gap_and_gets_no_page(written):
    written.now = datetime.now()
    written.write({"kiln.md": KILN, "ideas.md": "see [[Raku]]"}).build()
    found = written.json("health", "--fix")["findings"]
    assert ["Raku" in str(f) for f in found if f["kind"] == "undescribed"] == [True]
    assert "Raku" not in written.titles()


def test_a_changed_and_a_cut_fact_are_in_no_page_or_answer(written):
    shop = "# Shop\n\nThe shop opens at 8.\n\nThe shop lends out glaze tongs.\n\nIt sells clay.\n"
    written.write({"shop.md": shop}).build()
    written.edit("shop.md", "8.\n\nThe shop lends out glaze tongs.", "10.")
    written.build()
    questions = ["When does the shop open?", "Does the shop lend out glaze tongs?"]
    answers = [written.reader().ask(question, local=True) for question in questions]
    said = written.everything() + str([answer.citations for answer in answers])
    assert "opens at 10" in answers[0].answer
    assert "opens at 8" not in said and "tongs" not in said


def test_files_without_content_cost_no_call(written):
    written.write({"blank.pdf": pdf_of(Sheet())})
    report = written.write({"Volcanoes.md": "", "todo.md": "---\ntags: [a]\n---\n"}).build()
    assert {problem.path: problem.reason for problem in report.sources.skipped} == {
        "raw/Volcanoes.md": "empty",
        "raw/todo.md": "no text besides front matter",
        "raw/blank.pdf": "has only blank pages.",
    }
    assert not written.endpoint.requests and not written.cards()


def test_a_page_outlasts_replies_that_are_cut_off(written):
    written.write({"kiln.md": KILN}).build()
    written.endpoint.fault = lambda request: "cut_off" if kind_of(request) == "notes" else None
    report = written.write({"kiln.md": f"{KILN}\nIts door is blue.\n"}).build()
    assert [problem.path for problem in report.sources.failed] == ["raw/kiln.md"]
    assert all(fact in written.body(KILN_PAGE) for fact in ("burns propane", "1240 degrees"))


def test_a_claim_about_lines_that_do_not_exist_is_left_out(written):
    invented = {"from": [90, 95], "text": "It has a chimney."}
    written.alter("notes", lambda reply, _: parts_of(reply)[0]["claims"].append(invented))
    written.write({"kiln.md": KILN}).build()
    assert "chimney" not in written.everything() and "propane" in written.body(KILN_PAGE)


def test_talk_of_a_draft_and_an_invented_reading_list_are_not_published(written):
    def ramble(reply, _):
        first, last = parts_of(reply)[0]["claims"][0], parts_of(reply)[-1]["claims"][-1]
        first["text"] = "The earlier draft above states as much."
        last["text"] += " Further reading: Glazes of the North."

    written.alter("notes", ramble)
    report = written.write({"kiln.md": KILN}).build()
    assert len(report.rejected) >= 2
    assert "earlier draft" not in written.everything() and "North" not in written.everything()
    assert "The kiln stands in the yard and burns propane." in written.body(KILN_PAGE)


def test_removing_a_source_spares_an_unrelated_page_with_a_typed_dead_link(folder):
    folder.write(THREE).build()
    folder.type("concepts/bicycle.md", "## Related", "See [my bell](bell.md).\n\n## Related")
    folder.build()
    before = folder.file("concepts/bicycle.md").read_bytes()
    assert folder.run("forget", "raw/tea.md").exit_code == 0
    assert folder.file("concepts/bicycle.md").read_bytes() == before
    assert (folder.root / "raw/tea.md").read_text() == THREE["tea.md"]


def test_another_language_is_not_served_from_the_old_replies(written):
    written.write({"kiln.md": KILN}).build()
    written.use(top='language = "zh"').build()
    assert "notes" in written.asked() and "## 来源" in written.text(KILN_PAGE)


def test_a_key_typed_into_the_wiki_is_in_no_answer(folder):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    folder.write(THREE).build()
    folder.type(KILN_PAGE, "## Related", f"The kiln logger uses the token {key}.\n\n## Related")
    folder.file("mine.md").write_text(f"# Mine\n\nThe tea logger uses the token {key}.\n")
    folder.build()
    hits = folder.reader().search("logger token", 2)
    assert sum("logger" in hit.quote for hit in hits) == 2 and key not in str(hits)
    assert key not in folder.text("index.md")


@pytest.mark.parametrize("name", ["log.txt", "log.md", "log.csv", "log.rst"])
def test_a_terminals_colours_are_dropped(name):
    text, limits = "Kiln,State\nNorth,{}fired{}\n", ReadingSettings()
    coloured = load_text(name, text.format("\x1b[1;32m", "\x1b[0m").encode(), limits)
    assert coloured == load_text(name, text.format("", "").encode(), limits)
