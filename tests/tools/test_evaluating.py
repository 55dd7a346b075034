import json
import sqlite3
from dataclasses import astuple, replace
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import Folder
from tests.endpoint import Endpoint, prompt_of, tokens
from tests.fake_model import FakeModel, data_of
from wiki_build.answering.results import Answer, Citation, PageRead, Spent, Turn
from wiki_build.errors import UsageError
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.models.encoder import encode
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Usage
from wiki_build.tools.evaluation.cases import (
    Lines,
    QuestionLine,
    cases_of,
    holds_answer,
    judge,
    read_questions,
    reliability,
)
from wiki_build.tools.evaluation.results import Judged
from wiki_build.tools.evaluation.retrieval import cut
from wiki_build.tools.evaluation.run import evaluate, payback

SOURCES = {
    "kiln.md": "# Kiln\n\nThe kiln fires stoneware at 1,260 degrees. It cools for 2 days.",
    "glaze.md": "# Glaze\n\nOur celadon glaze is mixed by Marta Okafor from feldspar and ash.",
    "shop/notes.md": "# Shop\n\nThe shop opens on Saturdays and sells teapots.",
    "yard/notes.txt": "Clay is delivered to the yard by lorry each spring.",
    "tea.md": "# 绿茶\n\n龙井茶用八十度的水冲泡。",
}
KILN = {"id": "kiln", "question": "How hot does the kiln fire stoneware?", "answers": ["1260 degrees"], "gold": ["kiln"]}  # fmt: skip
GLAZE = {"question": "Who mixes the celadon glaze?", "answer": "Marta Okafor", "gold": ["glaze.md", "shop/notes"]}  # fmt: skip
SMALL_MODEL = f'[embedding]\nmodel = "{ENGLISH_MODEL}"\n'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("pottery")).write(SOURCES)
    folder.configure(SMALL_MODEL)
    folder.build()
    return folder


@pytest.fixture
def navigator(built):
    """Gives the project a navigator, at 1 a million tokens. Returns its endpoint."""
    with Endpoint(FakeModel()) as endpoint:

        def configure(more=""):
            model = f'name = "openai/fake"\napi_base = "{endpoint.url}"\ninput_price = 1\noutput_price = 1'
            built.configure(f"{SMALL_MODEL}[models.navigator]\n{model}\n{more}")
            return endpoint

        yield configure
    built.configure(SMALL_MODEL)


def lines_of(*questions):
    return [QuestionLine("q.jsonl", n, q["question"], q) for n, q in enumerate(questions, 1)]


def file_of(folder, *questions):
    (folder / "q.jsonl").write_text("\n".join(map(json.dumps, questions)))
    return str(folder / "q.jsonl")


def walk_to(*names, answer="Nothing much.", **fields):
    """A walk whose route is given, so that its figures are known."""
    pages = [PageRead(f"concepts/{name}.md", name, (f"raw/{name}.md",)) for name in names]
    cited = [Citation(page.sources[0], (3, 3), "", page.path) for page in pages]
    return lambda _: replace(Answer(True, answer, cited, pages, []), **fields)


def run(folder, walk, *questions, **options):
    return evaluate(folder.reader().snapshot(), lines_of(*questions), walk, **options)


def test_the_command_scores_all_methods_and_writes_nothing(built, tmp_path):
    tea = {"id": [3], "question": "龙井茶怎么冲泡？", "answers": ["八十度"], "gold": "raw/tea.md"}
    file, before = file_of(tmp_path, KILN, GLAZE, tea), built.snapshot()
    found = built.json("eval", file, "-k", "1")
    assert [row["id"] for row in found["questions"]] == ["kiln", 2, [3]]
    for figures in found["methods"].values():
        shares = [figures[name] for name in ("recall", "all_gold", "answer_read")]
        assert shares == pytest.approx([2.5 / 3, 2 / 3, 1])
    assert [figures["answer_given"] for figures in found["methods"].values()] == [1, None, None]
    assert [(miss["id"], miss["lacks"]) for miss in found["missed"]] == [(2, ["raw/shop/notes.md"])]
    text = built.run("eval", file, "-k", "1").stdout
    assert "recall@1 83.3% 83.3% 83.3%" in " ".join(text.split())
    assert "The walk found as much as BM25" in text and "Tokens (estimated)" in text
    assert "2: Who mixes the celadon glaze?\n    lacks raw/shop/notes.md" in text
    assert built.snapshot() == before


def test_the_command_reports_how_reliable_answers_are(built, tmp_path):
    right = {"question": KILN["question"], "gold": [{"source": "kiln.md", "lines": [3, 3]}]}
    wrong = {"question": GLAZE["question"], "gold": [{"source": "shop/notes", "lines": 3}]}
    unanswerable = {"question": "Who won the chess championship?", "gold": []}
    file = file_of(tmp_path, right, wrong, unanswerable, KILN, {"question": "Where is clay?"})
    assert built.json("eval", file)["reliability"] == {
        **{"right": 0.5, "first": 0.5, "answered": 0.5, "precision": 0.5, "declined": 1},
        **{"answerable": 2, "unanswerable": 1, "found": 2},
    }
    text = built.run("eval", file).stdout
    assert "precision  50.0% of 2 answers given as found" in text
    assert f"Given as found, but wrong:\n  2: {GLAZE['question']}\n" in text


@pytest.mark.parametrize(
    ("quotes", "right", "first"),
    [
        ([("a", 5, 2400)], True, True),
        ([("a", 5, 2401), ("a", 5, 1)], False, False),
        ([("a", 7, 600), ("a", 2, 600)], True, False),
        ([("b", 5, 600), ("a", 5, 601)], False, False),
        ([("a", 1, 9)], False, False),
        ([], False, False),
    ],
)
def test_only_the_quotes_that_a_person_would_read_count(quotes, right, first):
    cited = [Citation("copy", (n, n + 1), "x" * size, "", original=s) for s, n, size in quotes]
    judged = judge(Answer(False, "", cited, [], []), [Lines("a", 3, 5)])
    assert (judged.right, judged.first) == (right, first)


def test_an_unsure_answer_is_right_but_not_answered_and_a_sure_one_may_be_wrong():
    unsure, sure = Judged(True, False, True, False), Judged(True, True, True, True)
    found = reliability([unsure, sure, sure, sure, Judged(False, True, False, False)])
    assert astuple(found)[:5] == (1, 0.75, 0.75, 0.75, 0)


def test_earlier_questions_are_asked_first_and_nothing_is_recorded(built):
    asked = []

    def walk(question):
        asked.append(question)
        return walk_to("kiln", history=(*question.history, Turn(question.question)))(question)

    case = {"earlier": ["A?", KILN["question"]], "question": "And then?", "gold": "kiln"}
    found = run(built, walk, case, k=1)
    assert [turn.question for turn in asked[-1].history] == case["earlier"]
    assert not any(question.record for question in asked)
    assert (found.scored, found.methods["bm25"].recall, found.reliability.right) == (1, 1, None)


def test_only_the_first_k_pages_count_and_a_loss_is_called_one(built):
    walk = walk_to("glaze", "kiln", answer="It is 1260 degrees.")
    assert run(built, walk, KILN, k=2).methods["walk"].recall == 1
    few, many = (run(built, walk, *[KILN] * n, k=1) for n in (5, 6))
    assert (few.methods["walk"].answer_read, few.methods["walk"].answer_given) == (0, 1)
    assert few.missed[0].found_by == ["bm25", "hybrid"]
    assert few.verdict[0].startswith("The walk found less than BM25: recall@1 of 0.0% against 100")
    assert "noise" in few.verdict[0] and "noise" not in many.verdict[0]


def test_no_credit_for_a_citation_mark_or_a_refusal(built):
    cooling = {"question": "How many days does the kiln cool?", "answer": 2}
    marked = run(built, walk_to("glaze", "kiln", answer="Ash. [1] Hot. [2]"), cooling)
    refused = run(built, walk_to("kiln", answer="Nearest: 2 pages.", found=False), cooling)
    assert marked.methods["walk"].answer_given == refused.methods["walk"].answer_given == 0
    assert marked.payback["tokens"].outcome == "at_once"
    assert "The tokens saved have a price" in marked.verdict[-1]


def test_hybrid_finds_by_meaning_and_embeds_no_source_again(built, monkeypatch):
    encoded = []
    spy = lambda model, texts, *more: encoded.extend(texts) or encode(model, texts, *more)  # noqa: E731
    monkeypatch.setattr("wiki_build.answering.query.encode", spy)
    question = {"question": "Which truck brings mud?", "gold": ["notes.txt"]}
    found = run(built, walk_to("kiln"), question, k=1)
    assert (found.methods["bm25"].recall, found.methods["hybrid"].recall) == (0, 1)
    assert found.baseline == "hybrid"
    # The one file without a title is headed by its name.
    assert {text for text in encoded if "truck" not in text} == {"notes"}


def test_a_failing_question_counts_for_no_method(built):
    def walk(question):
        return 1 / 0 if "glaze" in question.question else walk_to("kiln")(question)

    found = run(built, walk, GLAZE, KILN, k=1)
    assert (found.scored, found.failed, found.methods["bm25"].recall) == (1, 1, 1)
    assert "In the walk: ZeroDivisionError" in found.questions[0].error
    assert run(built, walk, GLAZE).verdict == ["No question could be scored."]


def test_with_a_model_plain_retrieval_gets_one_call(built, navigator, tmp_path):
    endpoint, snapshot = navigator(), built.reader().snapshot()
    walk = walk_to("kiln", policy="model", model=Spent(2, 5000, 0.005))
    endpoint.play("not_json")
    found = evaluate(snapshot, lines_of(GLAZE, KILN), walk, k=1)
    assert [row.error[:8] for row in found.questions] == ["In BM25:", ""]
    _, request, _ = endpoint.requests
    assert data_of(request)["chunks"] == [[1, "Kiln", SOURCES["kiln.md"].partition("\n\n")[2]]]
    used = tokens(prompt_of(request)) + tokens(endpoint.reply(request))
    plain = found.methods["bm25"]
    assert (plain.answer_given, plain.tokens, plain.cost) == (1, used, pytest.approx(used / 1e6))
    assert (found.methods["walk"].tokens, found.spent.calls) == (5000, 7)
    assert found.payback["tokens"].outcome == found.payback["cost"].outcome == "never"

    assert "without the model" in run(built, walk_to("kiln"), KILN).questions[0].error
    endpoint.reset()
    real = built.json("eval", file_of(tmp_path, KILN), "--explorers", "2")
    each = [tokens(prompt_of(r)) + tokens(endpoint.reply(r)) for r in endpoint.requests]
    assert [m["tokens"] for m in real["methods"].values()] == [sum(each[:-2]), *each[-2:]]
    endpoint.reset()
    assert built.json("eval", file_of(tmp_path, KILN), "--local")["model"] is None
    assert endpoint.requests == []


def test_walks_and_calls_share_the_budget(built, navigator, tmp_path):
    endpoint = navigator("[budget]\nrun_tokens = 9000")
    walk = walk_to("kiln", policy="model", model=Spent(2, 5000))
    found = run(built, walk, KILN, KILN, KILN)
    assert (found.scored, len(endpoint.requests), found.spent.calls) == (1, 2, 6)
    navigator("[budget]\nday_tokens = 0")
    result = built.run("eval", file_of(tmp_path, KILN, GLAZE))
    assert result.exit_code == 1 and "kiln, 2: A cap of [budget] is reached" in result.stdout


@pytest.mark.parametrize(
    ("build", "walk", "plain", "expected"),
    [
        (1000, 100, 400, ("after", 4)),
        (0.6, 0.1, 0.3, ("after", 3)),
        (0, 100, 400, ("at_once", 0)),
        (1000, 400, 400, ("never", None)),
        (0, 500, 400, ("never", None)),
        (None, 500, 400, ("never", None)),
        (None, 100, 400, ("unknown", None)),
        (1000, None, None, ("unknown", None)),
    ],
)
def test_payback(build, walk, plain, expected):
    found = payback(build, walk, plain)
    assert (found.outcome, found.questions) == expected


def test_the_cost_of_building_is_that_of_all_builds(folder, monkeypatch):
    class Clock:
        monotonic = count(step=7).__next__

    for module in ("state", "publish"):
        monkeypatch.setattr(f"wiki_build.pipeline.{module}.time", Clock)
    folder.write({"kiln.md": SOURCES["kiln.md"]}).build()
    folder.write({"glaze.md": SOURCES["glaze.md"]}).build()
    with open_ledger(folder.project.ledger_file, write=True) as ledger:
        ledger.spending.put({"2029-01-01": Usage(1, 0, 100, 20), "2029-01-02": Usage(1, 0, 30, 0)})
    found = run(folder, walk_to("kiln", answer="Hot."), KILN, k=1)
    assert [back.build for back in found.payback.values()] == [150, None, 14]
    assert (
        "Tokens (estimated): earned back after 10 questions. Building took 150; "
        "a question takes 2 by the walk and 18 by BM25."
    ) in found.verdict

    with sqlite3.connect(folder.project.ledger_file) as ledger:
        ledger.execute("UPDATE generations SET value = json_remove(CAST(value AS TEXT), '$.seconds')")  # fmt: skip
    folder.build(force=True)
    assert folder.reader().snapshot().generation.seconds is None


def test_chunks_hold_all_the_text_under_their_headings():
    text = "# Guide\n\nOne one.\n\n## A\n\nTwo two two two.\n\n## B\n\nThree three three.\n\nFour four four four four."
    chunks = cut("raw/a.md", read_document(text, "markdown"), 40)
    assert [chunk.text for chunk in chunks] == [
        "Guide\nOne one.\nA\nTwo two two two.",
        "Guide: B\nB\nThree three three.",
        "Guide: B\nFour four four four four.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_any_editor(tmp_path, encoding):
    text = '{"question": "茶\u2028?"}\r\n \r\n{"id": 0, "question": "b", "more": 1}\r\n'
    (tmp_path / "q").write_bytes(text.encode(encoding))
    read = [(line.number, line.id, line.question) for line in read_questions("q", tmp_path)]
    assert read == [(1, None, "茶\u2028?"), (3, 0, "b")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{'question': 1}", "it is not valid JSON"),
        ('["Why?"]', "it is not a JSON object"),
        ('{"q": "Why?"}', "`question` is missing"),
        ('{"question": " "}', "`question` holds no text"),
        ('{"question": "Why?", "answers": [true]}', "`answers` holds something other than text"),
        ('{"question": "Why?", "gold": ["kilm"]}', "no source of this wiki is called kilm. Give a source's path, such as raw/kiln.md"),
        ('{"question": "Why?", "gold": [{"lines": [1, 2]}]}', "`gold` holds something other than a source"),
        ('{"question": "Why?", "gold": [{"source": "kiln", "lines": [3, 2]}]}', "`lines` is not a first and a last line"),
        ('{"question": "Why?", "gold": [{"source": "kiln", "lines": "3-5"}]}', "`lines` is not a first and a last line"),
        ('{"question": "Why?", "earlier": [{}]}', "`earlier` holds something other than text"),
        ('{"question": "Why?", "gold": ["notes"]}', "several sources are called notes. Give a path, such as: raw/shop/notes.md, raw/yard/notes.txt"),
    ],
)  # fmt: skip
def test_a_bad_line_is_named(built, line, message):
    result = built.run("eval", "-", typed=f'{{"question": "Fine?"}}\n\n{line}')
    assert result.exit_code == 2 and f"Standard input, line 3: {message}" in result.stderr


def test_no_file_and_no_questions(built):
    assert "absent.jsonl cannot be read" in built.json("eval", "absent.jsonl", status=2)["error"]
    with pytest.raises(UsageError, match="no questions"):
        run(built, walk_to())


def test_names_of_gold_sources(built):
    names = [
        "raw/shop/notes.md",
        "./shop\\notes",
        "Notes.md",
        str(built.root / "raw/shop/notes.md"),
    ]
    (case,) = cases_of(lines_of({"question": "?", "gold": names}), built.reader().snapshot())
    assert case.gold == ("raw/shop/notes.md",)


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("He moved to the U.S.A. in May.", "USA", "moved in May"),
        ("Clinton's term", "the Clinton", "Clint"),
        ("It holds 1,500 or 3.5", "1500", "5"),
        ("Steps 1, 2", "2", "12"),
        ("Vitamin C is in C++", "vitamin c", "vitamin A"),
        ("Written in C++", "c++", "C"),
        ("Use the ? operator", "?", "!"),
        ("超时是２０秒，不再改。", "20秒", "0秒"),
        ("兹林Z 42是教练机", "Z42", "Z4"),
        ("Yes, there is no doubt.", "yes", "no"),
    ],
)
def test_matching(text, right, wrong):
    assert holds_answer(text, [wrong, right]) and not holds_answer(text, [wrong])


WORDS = st.lists(st.text("bcdfg", min_size=1, max_size=4), max_size=4)


@given(WORDS, WORDS.filter(bool), WORDS, st.sampled_from([" ", ", ", " the ", "—", "。"]))
def test_matching_ignores_form_and_keeps_to_whole_words(before, answer, after, gap):
    def wide(text):
        return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)

    text, right = gap.join([*before, *answer, *after]), " ".join(answer)
    assert all(holds_answer(form, [f"A {right}."]) for form in (text, text.upper(), wide(text)))
    assert not holds_answer(gap.join(f"x{word}" for word in answer), [right])
    assert not holds_answer(text, [f"{right} x"])
