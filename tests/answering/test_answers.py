"""Search and `ask`, with the real embedding models."""

import pytest

from tests.notes import THREE
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL, choose_model


@pytest.mark.parametrize(
    ("question", "facts"),
    [
        ("What is the upload timeout, and why was it not raised?", ["20 seconds", "modem"]),
        ("What is the timeout, and why did we not raise it?", ["20 seconds", "modem"]),
        ("How close to the tide staff must a gauge be to pass calibration?", ["15 mm"]),
        ("螺栓要拧多紧？", ["**横臂夹具的螺栓按二十五牛·米"]),
        ("How many spare gauges are there?", ["either of the two spares"]),
        ("台风登陆前要拆回哪个站的太阳能板？", ["外沙"]),
    ],
)
def test_answers_quote_their_lines(sample, question, facts):
    answer = sample.json("ask", question)
    assert answer["found"]
    assert all(fact in answer["answer"] for fact in facts)
    for citation in answer["citations"]:
        first, last = citation["lines"]
        lines = (sample.root / citation["source"]).read_text("utf-8").split("\n")[first - 1 : last]
        assert citation["quote"] in "\n".join(lines)
    assert answer["citations"][0]["source"] in answer["pages"][0]["sources"]
    walked = [step["page"] for step in answer["trail"] if step["action"] in ("search", "navigate")]
    assert sorted(walked) == sorted(page["path"] for page in answer["pages"])


@pytest.mark.parametrize("question", ["Who painted the Sistine Chapel?", "红烧肉怎么做？", "???"])
def test_nothing_found(sample, question):
    answer = sample.json("ask", question)
    assert (answer["found"], answer["citations"]) == (False, [])


def test_a_link_leads_to_the_rest_of_the_answer(folder):
    decoys = {
        f"{n}.md": f"# Harbour ferry timetable {n}\n\nThe harbour ferry leaves the north pier at {n}."
        for n in range(5)
    }
    decoys["0.md"] += " The harbour ferry uses the north pier and is called [Petrel](petrel.md)."
    folder.write(decoys | {"petrel.md": "# Petrel\n\nShe was launched in 1962."}).build()
    answer = folder.reader().ask("When was the harbour ferry that uses the north pier launched?")
    assert "1962" in answer.answer
    assert ("navigate", "concepts/petrel.md") in [(step.action, step.page) for step in answer.trail]


@pytest.mark.parametrize("model", [ENGLISH_MODEL, MULTILINGUAL_MODEL])
def test_chinese_words_are_found_under_either_model(folder, model):
    folder.configure(f'[embedding]\nmodel = "{model}"')
    folder.write(
        THREE | {"储存.md": "绿茶应当密封后放入冰箱冷藏。", "陶器.md": "陶器要烧九个小时。"}
    ).build()
    for query in ("冷藏", "茶", "冰箱 密封"):
        assert "raw/储存.md" in [hit.source for hit in folder.reader().search(query, 2)]


def test_code_is_found_and_queries_stay_text(sample):
    assert sample.json("search", "max_batch_readings")["hits"][0]["path"] == "concepts/uploader.md"
    for query in ("'; DROP TABLE passages; --", '"upload AND (timeout', "a:b* OR ~"):
        assert isinstance(sample.json("search", query)["hits"], list)
    assert "empty" in sample.json("search", " ", status=2)["error"]


def test_the_model_suits_the_languages():
    english = "The kiln stands in the yard and burns propane for nine hours at a time."
    german = (
        "Der Ofen steht hinter dem Haus und brennt jedes Mal neun Stunden lang mit großer Flamme."
    )
    assert choose_model([english] * 50 + ["绿茶"]) == ENGLISH_MODEL
    assert choose_model([english, "绿茶"]) == choose_model([german]) == MULTILINGUAL_MODEL


def test_the_first_choice_stays_and_a_new_language_is_pointed_out(folder):
    folder.write(THREE).build()
    report = folder.write({"茶.md": "绿茶应当密封后放入冰箱冷藏。"}).build()
    assert (report.embedded, folder.json("status")["embedding_model"]) == (1, ENGLISH_MODEL)
    assert MULTILINGUAL_MODEL in report.warnings[0].reason


def test_a_quote_that_goes_back_brings_what_it_goes_back_to(folder):
    opening = " ".join(
        f"Shelf {n} of the big kiln is loaded with the pots of one class." for n in "ABCDEFG"
    )
    folder.write(
        {"kiln.md": f"# Kiln\n\n{opening} However, porcelain warps if it stands by the burner."}
    )
    folder.build()
    answer = folder.reader().ask("Does porcelain warp by the burner?")
    first, second = answer.citations
    assert first.quote.startswith("However, porcelain") and second.quote.endswith("one class.")
    assert "one class. **However, porcelain warps if it stands by the burner.**" in answer.answer
