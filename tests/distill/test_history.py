"""What is current: superseded sources, and a person's word on versions and disputes."""

import re
import shutil

import pytest

from checks.acceptance import check_wiki
from checks.health.examination import summarise
from serve import Scope, Wiki
from tests.fake_model import parts_of
from tests.notes import note
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.pages.editions import likely_successors, read_edition

PAGE = "concepts/leave-policy.md"
SAME = "Requests go to the team lead in writing."
OLD = note(
    "Leave policy", f"Staff get 20 days of leave a year.\n\n{SAME}\n\nUnused leave is paid out."
)
NEW = note("Leave policy", f"Staff get 25 days of leave a year.\n\n{SAME}")
EDITIONS = {"leave-2022.md": OLD, "leave-2024.md": NEW}
QUESTION = "How many days of leave do staff get?"


def waiting(folder, kind):
    return [item for item in folder.json("review")["items"] if item["kind"] == kind]


def is_sound(folder):
    return folder.differences() == {} and check_wiki(folder.project).ok


def assert_current(written):
    article, _, changes = written.body(PAGE).partition("### What changed")
    assert "25 days" in article and SAME in article and "leave-2022" not in article
    before, _, now = changes.partition("*Now:*")
    assert "Leave policy (2022)" in before and "20 days" in before and "25 days" in now
    assert "paid out" in now and SAME not in changes and "disagree" not in written.text(PAGE)
    assert "20" not in written.fields(PAGE)["summary"] and is_sound(written)


def test_a_page_states_the_current_rule_and_then_what_changed(written):
    files = EDITIONS | {"leave-2024.md": f"---\nsupersedes: leave-2022\n---\n{NEW}"}
    assert written.write(files).build().ok
    assert_current(written)
    assert sorted(data["edition"]["date"] for data in written.asked("notes")) == ["2022", "2024"]
    (page,) = written.asked("review")[0]["pages"]
    assert {"title": "Leave policy", "date": "2022"} in page["sources"].values()
    assert len(page["claims"]["(superseded)"]) == 2
    assert {source["share"] for source in written.json("coverage")["sources"]} == {1}
    assert written.json("review")["items"] == []
    assert "contradiction" not in summarise(written.project)
    answer = written.reader().ask(QUESTION)
    assert "25 days" in answer.citations[0].quote and answer.disagreements == []

    written.edit("leave-2024.md", "supersedes: leave-2022", "owner: office")
    assert written.build().ok and "What changed" not in written.text(PAGE)
    written.edit("leave-2024.md", "owner: office", "supersedes: leave-2022")
    assert written.build().model.calls == 0
    assert_current(written)


def test_kept_paragraphs_and_listings_have_their_history_too(written):
    def keep_all(reply, _):
        for claim in (c for part in parts_of(reply) for c in part["claims"]):
            claim["text"] = ""

    written.alter("notes", keep_all)
    old, new = (f"{text}\nAsk so:\n\n```\nleave {flag}\n```\n" for text, flag in ((OLD, "-o"), (NEW, "-n")))  # fmt: skip
    files = {"leave-2022.md": old, "leave-2024.md": f"---\nsupersedes: leave-2022\n---\n{new}"}
    assert written.write(files).build().ok
    assert_current(written)
    assert re.search(r"\n\nAsk so:<sup>.*\n\n```\nleave -o", written.body(PAGE))


def test_an_accepted_proposal_takes_the_old_rule_from_the_summary_at_once(written):
    def sum_up_the_old(reply, data):
        claims = (claim for under in data["pages"][0]["claims"].values() for claim in under)
        number, _, text = next(claim for claim in claims if "20 days" in claim[-1])
        reply["pages"][0].update(summary=text, cites=[number])

    written.alter("review", sum_up_the_old)
    written.write(EDITIONS).build()
    assert "20 days" in written.fields(PAGE)["summary"]
    (item,) = waiting(written, "version")
    assert "raw/leave-2022.md, which raw/leave-2024.md" in item["reason"]
    # The writer insists, and is refused.
    written.run("review", "accept", item["id"])
    assert_current(written)
    written.endpoint.reply = written.model
    shutil.rmtree(written.root / ".wiki")
    assert written.build().ok and written.json("review")["items"] == []
    assert_current(written)


def test_a_long_subject_is_cut_by_its_current_claims_alone(written):
    rules = [f"The {a} {b} needs 2 permits." for a in ("red", "tall", "wooden", "frozen", "noisy", "rusty") for b in ("crane", "barge", "ladder", "winch", "anchor", "pump", "hoist", "trailer", "cable", "drill")]  # fmt: skip
    new = note("Permits", "\n\n".join(rules))
    written.use(tables="[pages]\nmin_size = 100\nsplit_size = 500\nmax_size = 1000")
    before = written.write({"new.md": new}).build() and written.titles()
    old = "---\nsuperseded_by: new.md\n---\n" + new.replace(
        "rusty drill needs 2", "rusty drill needs 7"
    )
    assert written.write({"old.md": old}).build().ok and written.titles() == before
    (text,) = (text for text in written.pages().values() if "### What changed" in text)
    assert len(before) > 1 and text.count("rusty drill needs 2") == 2 and is_sound(written)


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_quoted_page_says_what_superseded_it_and_a_scope_hides_that(folder, verb):
    new = NEW.replace("policy", "policy v2")
    folder.write({"hr/v1/leave.md": OLD, "hr/v2/leave.md": new}).build()
    folder.json("review", verb, "version")
    assert folder.json("review")["items"] == [] and is_sound(folder)
    if verb == "reject":
        assert "Superseded" not in folder.everything()
        return
    assert "> **Superseded by** [Leave policy v2](leave-policy-v2.md)" in folder.text(PAGE)
    assert folder.fields(PAGE)["summary"].startswith("Superseded, and no longer in force: Staff")
    assert {hit.source: hit.status for hit in folder.reader().search(QUESTION)} == {
        "raw/hr/v1/leave.md": "superseded",
        "raw/hr/v2/leave.md": "",
    }
    for typed in ("", " Ask Ana."):
        folder.type(PAGE, "said:*", f"said:*{typed}")
        assert folder.build().ok
        shown = str(Wiki(folder.root, scope=Scope(("raw/hr/v1",))).page(PAGE))
        assert "Superseded" in shown and "v2" not in shown
    shutil.rmtree(folder.root / "raw/hr/v2")
    assert folder.build().ok and "Superseded" not in folder.fields(PAGE)["summary"]


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_decision_on_a_dispute_lasts_until_its_words_change(written, verb):
    written.write({"a.md": OLD, "b.md": NEW}).build()
    (item,) = waiting(written, "dispute")
    side = next(row[0] for row in item["diff"].splitlines() if "25 days" in row)
    assert "from 1 to 2" in written.run("review", "accept", item["id"]).output
    assert "from 1 to 2" in written.run("review", "accept", item["id"], "--side", "3").output
    written.json("review", "accept", "--all")
    written.json("review", verb, item["id"], *["--side", side] * (verb == "accept"))

    def assert_decided():
        article, _, overruled = written.body(PAGE).partition("### Overruled in review")
        assert "25 days" in article and "disagree" not in article
        assert ("20 days" in overruled) == ("20 days" not in article) == (verb == "accept")
        assert waiting(written, "dispute") == [] and is_sound(written)

    assert_decided()
    assert "contradiction" not in summarise(written.project)
    answer = written.reader().ask(QUESTION)
    assert answer.disagreements == [] and (verb == "reject" or "25" in answer.citations[0].quote)
    written.edit("a.md", "is paid out", "is lost")
    written.move("b.md", "moved/b.md")
    assert written.build().ok
    assert_decided()
    # A clone, with a model that words everything otherwise.
    shutil.rmtree(written.root / ".wiki")
    written.use(name="openai/other").model.vary = True
    assert written.build().ok
    assert_decided()
    written.edit("moved/b.md", "25", "30")
    assert written.build().ok and "The sources disagree" in written.text(PAGE)


@pytest.mark.parametrize(
    ("sources", "pairs"),
    [
        ({"v1.9.md": "# Wire format 1.9", "v1.10.md": "# Wire format 1.10"}, [("v1.9.md", "v1.10.md")]),
        ({"a.md": "# API\n\nVersion 2", "b.md": "+++\nversion = 1.5\n+++\n# API"}, [("b.md", "a.md")]),
        ({"a.md": "# Lease 2\n\nBOAT LEASE Version 2, June 2001", "b.md": "# Lease 3\n\nVersion 3"}, [("a.md", "b.md")]),
        ({"a.md": "# Style guide, 2nd edition", "b.md": "# Style guide, 3rd edition"}, [("a.md", "b.md")]),
        ({"a.md": "# Setup\n\nNeeds version 2.", "b.md": "# Setup\n\nNeeds version 3."}, []),
        ({"a.md": "# 报销制度（2023年版）", "b.md": "# 报销制度（2024年版）"}, [("a.md", "b.md")]),
        ({"archive/a.md": "+++\ndate = 2021-03-01\n+++\n# Terms", "a.md": "# Terms\n\nEffective 2 November 2021"}, [("archive/a.md", "a.md")]),
        ({"a.md": "# Spec 2.0.0-rc.1", "b.md": "# Spec 2.0", "c.md": "# Spec v3 draft"}, [("a.md", "b.md")]),
        ({"2024-01-02.md": "# 2024-01-02", "2024-01-03.md": "# 2024-01-03"}, []),
        ({"a.md": "# Standup 2024-01-02", "b.md": "# Standup 2024-01-03"}, []),
        ({"a.md": "# Policy meeting 2024-01-02", "b.md": "# Policy meeting 2024-02-02"}, []),
        ({"releases/1.md": "# Kiln 1.1", "releases/2.md": "# Kiln 1.2"}, []),
        ({"a.md": "# What's new in Kiln 3.11", "b.md": "# What's new in Kiln 3.12"}, []),
        ({"a.md": "# Budget 2023", "b.md": "# Budget 2024"}, []),
        ({"a.md": "# Pump 3", "b.md": "# Pump 4"}, []),
        ({"1.0.1/README.md": "# wire-spec", "2.1/README.md": "# Wire Specification"}, [("1.0.1/README.md", "2.1/README.md")]),
        ({"v1/a.md": "# Wire", "v2/a.md": "# Wire", "v2/b.md": "# Plugs"}, [("v1/a.md", "v2/a.md")]),
        ({"1.1 Clay/a.md": "# Clay", "1.2 Glaze/a.md": "# Glaze"}, []),
        ({"uk/a.md": "# Leave policy 2023", "us/a.md": "# Leave policy 2024"}, []),
    ],
)  # fmt: skip
def test_which_names_suggest_a_successor(sources, pairs):
    documents = {path: read_document(text, "markdown") for path, text in sources.items()}
    editions = {p: read_edition(d, d.blocks[0].text, p) for p, d in documents.items()}
    assert [(old, new) for old, new, _ in likely_successors(editions)] == pairs


def test_versions_that_share_little_wording_are_not_proposed(folder):
    texts = {"1.1": "The door seal no longer leaks.", "1.2": "Firing schedules can be exported."}
    folder.write({f"{v}.md": note(f"Kiln {v}", text) for v, text in texts.items()}).build()
    assert waiting(folder, "version") == []
