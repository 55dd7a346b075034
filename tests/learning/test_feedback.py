"""Votes, follow-ups and gaps: what is saved, and what the next build makes of it."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from serve import Client, Wiki
from tests import notes
from tests.conftest import Folder
from tests.serve.test_mcp import call
from tests.serving import serving
from wiki_build.answering.query import Query
from wiki_build.answering.results import Question, Step, Turn
from wiki_build.answering.scope import Scope
from wiki_build.answering.scorer import PageScorer
from wiki_build.errors import ForbiddenError, NotFoundError, UsageError
from wiki_build.learning.feedback import kind_of_follow_up, save_gap
from wiki_build.learning.requests import Feedback
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.pipeline.notes.feedback import (
    MOST_ALIASES,
    FeedbackRecord,
    PageFinder,
    PageMark,
    Reading,
    draw_lessons,
)
from wiki_build.pipeline.survey import Request, has_changed, take_survey
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import PageRecord

CUPPA = "How long do I brew a cuppa?"
STEEP = "Steep the leaves for two minutes at 80 degrees."
FOUNDED = "Where was the builder of the night ferry founded?"
FURNACE = "What fuel does the pottery furnace use?"
TEA, KILN = "concepts/green-tea.md", "concepts/kiln.md"
FERRY, YARD = "concepts/night-ferry.md", "entities/a-shipyard.md"


def quotes(folder, question):
    """Those that the wiki stands behind."""
    answer = Wiki(folder.root).ask(question, record=False)
    return [citation.quote for citation in answer.citations if answer.found]


def records(folder, kind="feedback"):
    top = "notes" if kind == "feedback" else ".wiki/questions"
    files = sorted((folder.root / top / kind).glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


def vote(folder, which, question, **options):
    wiki = Wiki(folder.root)
    return wiki.feedback(wiki.ask(question), which, **options)


def in_review(folder):
    return {item["path"]: item for item in folder.json("review")["items"]}


def decide(folder, verb, name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wiki_cli.curating.build_and_report", lambda *_: folder.build())
        assert folder.run("review", verb, name).exit_code == 0


def without_log(folder):
    return {path: text for path, text in folder.wiki_files().items() if path != "log.md"}


@pytest.fixture(scope="module")
def taught(built_harbour, tmp_path_factory):
    """A failed question was given its page, by the command line, and then it was built."""
    folder = Folder(shutil.copytree(built_harbour.root, tmp_path_factory.mktemp("taught") / "a"))
    assert not folder.json("ask", CUPPA)["found"]
    folder.saved = folder.json("feedback", "down", "--page", "Green tea", "-m", "We say cuppa.")
    assert [gap["question"] for gap in folder.json("gaps")["gaps"]] == [CUPPA]
    folder.report = folder.build()
    return folder


@pytest.fixture
def changing(taught, tmp_path):
    return Folder(shutil.copytree(taught.root, tmp_path / "copy"))


@pytest.mark.parametrize(
    "question", [CUPPA, "how long to brew a cuppa", "What's the brewing time for a cuppa?"]
)
def test_a_question_that_failed_on_its_wording_is_answered(built_harbour, taught, question):
    assert quotes(built_harbour, question) == []
    answer = Wiki(taught.root).ask(question)
    assert [(c.source, c.lines, c.quote) for c in answer.citations] == [
        ("raw/tea.md", (5, 5), STEEP)
    ]
    assert "Earlier feedback" in answer.warnings[0]
    assert Wiki(built_harbour.root).search(question) == []
    assert Wiki(taught.root).search(question)[0].quote == STEEP


@pytest.mark.parametrize(
    "question",
    [
        "How long do I brew beer?",
        "How much does a cuppa cost?",
        "How long is a glaze firing?",
        "How long do I brew a cuppa in Sedgemouth?",
        FOUNDED,
    ],
)
def test_other_questions_are_not_dragged_to_the_page(built_harbour, taught, question):
    assert quotes(taught, question) == quotes(built_harbour, question)


def test_an_alias_is_for_search_only_and_redoes_nothing_else(built_harbour, taught):
    assert (taught.saved["aliased"], taught.saved["to_review"]) == ([TEA], [TEA])
    assert (taught.report.ran, taught.report.embedded) == ([f"lessons:{TEA}"], 1)
    assert taught.report.pages.feedback == [TEA]
    assert without_log(taught) == without_log(built_harbour)
    wiki = Wiki(taught.root)
    assert [hit.path for hit in wiki.search("cuppa")] == [TEA]
    assert "cuppa" not in repr([wiki.index(), wiki.page(TEA), wiki.search("cuppa")])
    assert not wiki.ask(CUPPA, folders="ferries").found
    assert wiki.search(CUPPA, folders="ferries") == []
    assert taught.run("gaps").stdout == "No question is unanswered.\n"
    assert taught.differences() == {}


@pytest.mark.parametrize("model", [MULTILINGUAL_MODEL, ENGLISH_MODEL])
def test_in_chinese(folder, model):
    folder.configure(f'[embedding]\nmodel = "{model}"')
    answer, question = "每晚十点断电，次日清晨恢复。", "大伙儿几点钟歇工？"
    files = {"a.md": notes.note("车间供电", answer), "b.md": notes.note("绿茶", "绿茶要泡两分钟。")}
    folder.write(files).build()
    others = ["大伙儿在哪儿吃饭？", "绿茶要泡多久？"]
    before = [quotes(folder, each) for each in (question, *others)]
    assert answer not in before[0][:1]
    vote(folder, "down", question, expected="车间供电")
    folder.build()
    assert quotes(folder, question)[0] == quotes(folder, "大伙儿几点钟歇工呀")[0] == answer
    # The first has a rare word of the alias, which may move its page up and adds no quote.
    assert [sorted(quotes(folder, each)) for each in others] == [*map(sorted, before[1:])]


def test_a_wrong_answer_is_corrected_until_that_is_voted_down_too(harbour):
    question = "Which ferry leaves from the coal pier?"
    usual = quotes(harbour, question)
    assert vote(harbour, "down", question, expected=FERRY).to_review == [
        "concepts/ferry-route-6.md"
    ]
    harbour.build()
    corrected = Wiki(harbour.root).ask(question)
    assert corrected.citations[0].page == FERRY
    assert FERRY not in [
        c.page for c in Wiki(harbour.root).ask("Which ferry leaves at 3?").citations
    ]
    Wiki(harbour.root).feedback(corrected, "down", expected="Ferry route 6")
    harbour.build()
    assert quotes(harbour, question) == usual


def test_votes_move_a_link_within_bounds_and_deleting_them_restores_it(harbour):
    def weights():
        snapshot = Wiki(harbour.root).snapshot()
        scorer = PageScorer(Query(snapshot, "Who started the firm behind the night ferry?"))
        (option,) = scorer.options([snapshot.ids[FERRY]], 1, among=[snapshot.ids[YARD]])
        link = {(each["from"], each["to"]): each for each in harbour.links()}[FERRY, YARD]
        return link["confidence"], option.odds

    files, (confidence, odds) = without_log(harbour), weights()
    file = harbour.root / vote(harbour, "up", FOUNDED).file
    assert {"path": YARD, "origin": FERRY}.items() <= records(harbour)[0]["trail"][1].items()
    report = harbour.build()
    assert [name for name in report.ran if name.startswith("links:")] == [
        f"links:{FERRY}",
        f"links:{YARD}",
    ]
    assert weights() == pytest.approx((confidence + 0.05, odds * 2**0.33), rel=1e-3)
    line = file.read_text("utf-8")
    for kind, sign in (("up", 1), ("down", -1)):
        file.write_text(line.replace('"up"', f'"{kind}"') * 1000, "utf-8")
        harbour.build()
        assert weights() == pytest.approx((confidence + sign * 0.15, odds * 2**sign), rel=1e-3)
    assert "(1,000 times)" in in_review(harbour)[YARD]["reason"]
    assert harbour.differences() == {}
    file.unlink()
    assert harbour.build().pages.feedback == [FERRY, YARD]
    assert (without_log(harbour), in_review(harbour)) == (files, {})


def test_a_decision_settles_the_votes_so_far(changing):
    assert "We say cuppa." in in_review(changing)[TEA]["diff"]
    decide(changing, "accept", "feedback")
    assert (in_review(changing), quotes(changing, CUPPA)) == ({}, [STEEP])
    vote(changing, "down", CUPPA, comment="Too short.")
    assert not changing.json("status")["up_to_date"]
    changing.build()
    assert in_review(changing)[TEA]["diff"] == f"Asked: {CUPPA}\n  comment: Too short."
    assert quotes(changing, CUPPA) == []
    decide(changing, "reject", TEA)
    assert (in_review(changing), quotes(changing, CUPPA)) == ({}, [STEEP])
    assert changing.differences() == {}


def test_feedback_follows_a_rename_and_lapses_with_its_page(changing):
    changing.edit("tea.md", "# Green tea", "# Sencha")
    changing.move("tea.md", "drinks/sencha.md")
    changing.build()
    assert (list(in_review(changing)), quotes(changing, CUPPA)) == (["concepts/sencha.md"], [STEEP])
    changing.delete("drinks/sencha.md")
    changing.write({"paint.md": notes.note("Green tea", "This shade of paint covers the hull.")})
    changing.build()
    assert TEA in changing.cards()
    assert (in_review(changing), quotes(changing, CUPPA)) == ({}, [])
    assert changing.differences() == {}


def test_forgetting_a_source_takes_its_names_out_of_the_records(changing):
    wiki = Wiki(changing.root)
    trail = (Step("search", TEA, STEEP), Step("navigate", KILN, STEEP, origin=TEA))
    wiki.vote("down", FURNACE, expected=(KILN,), trail=trail)
    assert "Steep" not in repr(records(changing))
    changing.run("ask", CUPPA)
    assert changing.project.last_answer_file.exists()
    changing.json("forget", "raw/tea.md")
    assert [record["question"] for record in records(changing)] == [FURNACE]
    assert "tea" not in repr(records(changing))
    assert not changing.project.last_answer_file.exists()
    assert "propane" in quotes(changing, FURNACE)[0]
    assert changing.differences() == {}


@pytest.mark.parametrize(
    ("failed", "question", "kind"),
    [
        ("What does the kiln cost?", "What is the price of the kiln?", "rewording"),
        (CUPPA, "Sorry, I meant green tea", "rewording"),
        ("脚踏车多久保养一回？", "我是说自行车", "rewording"),
        (FURNACE, "What fuel does the kiln use?", "possible rewording"),
        ("What is the download timeout?", "What is the upload timeout?", "possible rewording"),
        ("What does the kiln cost?", "Where is the kiln?", "possible rewording"),
        ("Who founded Tarnwick Boats?", "Who founded Quillon Marine Works?", "follow-up"),
        ("When does ferry 9 leave?", "When does ferry 3 leave?", "follow-up"),
        (FURNACE, "And what about the kiln?", "follow-up"),
        (CUPPA, "Who built the night ferry?", "follow-up"),
    ],
)
def test_which_follow_ups_are_rewordings(taught, failed, question, kind):
    snapshot = Wiki(taught.root).snapshot()
    assert kind_of_follow_up(snapshot, Turn(failed, "Nothing found."), question) == kind
    assert kind_of_follow_up(snapshot, Turn(failed, "Yes. [1]", (KILN,)), question) == "follow-up"


def test_a_rewording_becomes_an_alias_and_a_doubtful_one_waits(harbour):
    wiki, jargon = Wiki(harbour.root), "Where does the char caddy go?"
    wiki.ask("I mean, how does green tea keep best?", history=wiki.ask(jargon).history)
    wiki.ask("What fuel does the kiln burn?", history=wiki.ask(FURNACE).history)
    kinds = [record["kind"] for record in records(harbour, "follow-ups")]
    assert kinds == ["rewording", "possible rewording"]
    harbour.build()
    assert quotes(harbour, jargon) == ["Green tea keeps best in a sealed tin."]
    assert (list(in_review(harbour)), quotes(harbour, FURNACE)) == ([KILN], [])
    decide(harbour, "accept", KILN)
    assert quotes(harbour, FURNACE) == ["The kiln stands in the yard and burns propane."]
    assert wiki.gaps().gaps == []


def test_a_follow_up_is_no_alias_and_counts_for_the_link_between_the_answers(harbour):
    wiki, before = Wiki(harbour.root), harbour.links()
    first = wiki.ask("Who built the night ferry?")
    assert first.history[-1].pages[0] == FERRY
    second = wiki.ask("When was that Quillon Marine Works founded?", history=first.history)
    assert harbour.build().embedded == 0
    moved = [link for link in harbour.links() if link not in before]
    assert {(link["from"], link["to"]) for link in moved} == {(FERRY, YARD), (YARD, FERRY)}
    assert wiki.feedback(second, "up").aliased == []


def test_only_the_question_that_was_voted_on_leaves_the_machine(harbour):
    wiki, jargon = Wiki(harbour.root), "Where does the zorblax caddy go?"
    wiki.ask("I mean, how does green tea keep best?", history=wiki.ask(jargon).history)
    wiki.ask("What fuel does the kiln burn?", history=wiki.ask(FURNACE).history)
    first = wiki.ask("Who built the night ferry for zorblax?")
    leaning = wiki.ask("When was that Quillon Marine Works founded?", history=first.history)
    wiki.feedback(leaning, "down")
    harbour.build()
    assert "after: Who built the night ferry for zorblax?" in in_review(harbour)[YARD]["diff"]
    decide(harbour, "accept", KILN)
    harbour.json("export")
    files = [f for f in harbour.root.rglob("*") if f.is_file() and ".wiki" not in f.parts]
    shared = b"".join(file.read_bytes() for file in files).lower()
    assert b"when was that quillon" in shared
    assert not [word for word in (b"zorblax", b"furnace", b"i mean") if word in shared]
    shutil.rmtree(harbour.root / ".wiki/cache")
    harbour.build()
    assert quotes(harbour, jargon) == ["Green tea keeps best in a sealed tin."]
    assert harbour.differences() == {}


def test_gaps_are_counted_cause_no_build_and_go_when_answered(harbour):
    wiki, secret = Wiki(harbour.root), "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    unicycle, lighthouse = "Who mends the unicycle?", "How tall is the lighthouse?"
    for question in (unicycle, lighthouse, "who mends the Unicycle", f"Whose is {secret}?"):
        assert not wiki.ask(question).found
    wiki.ask("Where is the zeppelin?", record=False)
    wiki.ask("How does green tea keep?", folders="ferries")
    with open_ledger(harbour.project.ledger_file) as ledger:
        assert not has_changed(harbour.project, take_survey(harbour.project, ledger, Request()))
    assert len(records(harbour, "gaps")) == 4
    assert secret not in repr(records(harbour, "gaps"))
    most = wiki.gaps(1)
    assert [(gap.question, gap.count) for gap in most.gaps] == [("who mends the Unicycle", 2)]
    assert (most.has_more, wiki.gaps(3).has_more) == (True, False)
    harbour.write({"light.md": notes.note("Lighthouse", "The lighthouse is 31 metres tall.")})
    harbour.build()
    assert len(left := [gap.question for gap in wiki.gaps().gaps]) == 2
    assert lighthouse not in left


def test_a_gap_that_a_model_left_is_not_closed_by_quotes_that_it_passed_over(harbour):
    wiki, question = Wiki(harbour.root), "What does the kiln burn?"
    given_up = replace(wiki.ask(question), found=False, policy="model", generation=0)
    save_gap(harbour.project, wiki.snapshot(), Question(question), given_up)
    assert [gap.question for gap in wiki.gaps().gaps] == [question]
    harbour.edit("kiln.md", "propane", "birch logs")
    harbour.build()
    assert wiki.gaps().gaps == []


def test_bad_lines_are_reported_and_the_rest_counts(changing):
    (file,) = (changing.root / "notes/feedback").iterdir()
    by_hand = {"time": "", "kind": "up", "question": FURNACE, "cited": [{"path": KILN}]}
    lines = [b"{oops", b'{"kind": "up"}', b"\xff", json.dumps(by_hand).encode()]
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes() + b"\r\n".join(lines))
    report = changing.build()
    assert report.ok
    assert [w.reason[:6] for w in report.warnings] == ["line 2", "line 3", "line 4"]
    assert quotes(changing, CUPPA) == [STEEP]
    assert "propane" in quotes(changing, FURNACE)[0]
    (changing.root / "notes/gaps").mkdir()
    earlier = json.dumps({"time": "", "question": "Who mends the unicycle?"})
    (changing.root / "notes/gaps/old.jsonl").write_text(f"[]\n{earlier}\n")
    told = changing.run("gaps").stdout
    assert "Warning: notes/gaps/old.jsonl: line 1" in told and "unicycle" in told


def test_asking_works_where_nothing_can_be_saved(harbour):
    for folder in ("notes", ".wiki/questions"):
        (harbour.root / folder).write_text("in the way")
    wiki = Wiki(harbour.root)
    answer = wiki.ask("What does the kiln burn?", history=wiki.ask(CUPPA).history)
    assert answer.found
    harbour.run("ask", CUPPA)
    assert (
        "Make notes/feedback/ a writable folder"
        in harbour.json("feedback", "up", status=1)["error"]
    )


def test_bad_votes_save_nothing(harbour):
    assert "Ask a question" in harbour.json("feedback", "up", status=2)["error"]
    wiki = Wiki(harbour.root)
    for error, given in (
        (UsageError, Feedback("sideways", CUPPA)),
        (UsageError, Feedback("up", " \0 ")),
        (UsageError, Feedback("up", CUPPA, cited=(TEA,) * 21)),
        (NotFoundError, Feedback("down", CUPPA, expected=("../raw/tea.md",))),
    ):
        with pytest.raises(error):
            wiki.vote(**vars(given))
    assert records(harbour) == []


def test_the_command_votes_with_the_trail_of_the_last_answer_only(harbour):
    harbour.run("ask", FOUNDED)
    assert f"this wording will find wiki/{YARD}" in harbour.run("feedback", "up").stdout
    harbour.run("ask", "What does the kiln burn?")
    harbour.run("feedback", "down")
    first, second = records(harbour)
    assert [mark["path"] for mark in first["trail"][:2]] == [FERRY, YARD]
    assert second["cited"][0]["path"] == KILN
    assert second.get("trail") != first["trail"]


def test_a_scope_neither_saves_nor_shows_what_it_does_not_reach(changing):
    code_name = "Who started Zorblax?"
    vote(changing, "down", code_name, expected=[FERRY, YARD])
    changing.build()
    assert len(Wiki(changing.root).search("Zorblax")) == 2
    wiki, count = Wiki(changing.root, scope=Scope(("raw/ferries",))), len(records(changing, "gaps"))
    answer = wiki.ask(code_name, history=wiki.ask(CUPPA).history)
    assert (answer.found, wiki.search("Zorblax"), wiki.search("cuppa")) == (False, [], [])
    assert (len(records(changing, "gaps")), len(records(changing))) == (count, 2)
    for refused in (wiki.gaps, lambda: wiki.feedback(answer, "up")):
        with pytest.raises(ForbiddenError):
            refused()
    with pytest.raises(NotFoundError):
        Wiki(changing.root, scope=Scope(("raw/ferries", "notes"))).feedback(
            answer, "up", expected=TEA
        )


def test_over_http_and_mcp(harbour):
    with serving(harbour.root) as address, Client(address) as client:
        answer = client.ask(CUPPA)
        with ThreadPoolExecutor(10) as threads:
            list(threads.map(lambda n: client.feedback(answer, "down", comment=str(n)), range(20)))
        assert [gap.question for gap in client.gaps().gaps] == [CUPPA]
    assert sorted(int(record["comment"]) for record in records(harbour)) == list(range(20))
    assert CUPPA in call(harbour, "gaps")
    walked = {"cited": ["Kiln"], "trail": ["Green tea", "kiln.md"]}
    assert KILN in call(harbour, "feedback", vote="up", question=FURNACE, **walked)
    assert records(harbour)[-1]["trail"][1]["origin"] == TEA
    harbour.build()
    assert "propane" in call(harbour, "ask", question=FURNACE)


def test_an_alias_costs_no_model_call_and_outlasts_a_change_of_mode(written):
    written.use("verbatim").write(notes.THREE).build()
    vote(written, "down", CUPPA, expected=TEA)
    assert (written.build().model.calls, written.endpoint.requests) == (0, [])
    written.use("distill").build()
    assert Wiki(written.root).ask(CUPPA).citations[0].quote == STEEP
    assert written.differences() == {}


@pytest.mark.parametrize("seed", range(20))
def test_any_records_give_bounded_lessons_about_pages_that_exist(seed):
    chance = random.Random(seed)
    pages = {p: PageRecord(p, "s", f"{p}.md", "", (), (), "", "") for p in "abcd"}

    def marks():
        chosen = chance.choices("abcde", k=chance.randrange(4))
        return tuple(PageMark(f"{p}.md", p, origin=f"{chance.choice('abcde')}.md") for p in chosen)

    kinds = ["up", "down", "follow-up", "rewording"]
    rows = [
        FeedbackRecord("", kind, f"q{chance.randrange(99)}", "", "", *(marks() for _ in range(4)))
        for kind in chance.choices(kinds, k=300)
    ]
    readings = [Reading(row, PageFinder(pages, {"s": "raw/s.md"})) for row in rows]
    lessons, backwards = draw_lessons(readings), draw_lessons(readings[::-1])
    assert lessons.keys() == pages.keys()
    for page, own in lessons.items():
        assert len({alias.text for alias in own.aliases}) == len(own.aliases) <= MOST_ALIASES
        assert own.weights == backwards[page].weights
        for other, weight in own.weights.items():
            assert other != page
            assert -1 <= weight == lessons[other].weights[page] <= 1
