"""The walk with a chat model, which is the fake behind real HTTP. This proves the rules only."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.answering.test_walking import FOUNDED, NIGHT, TOWN, YARD, paths, reading
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, data_of, kind_of
from tests.fake_navigator import move, rows_of
from tests.notes import filler, note
from wiki_build.errors import WikiError
from wiki_build.models.budget import charge_answer, spent_building
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Usage

BOTH = "Who built the night ferry, and what does the kiln burn?"
BUILDER = "Who built the night ferry?"


class Navigator:
    def __init__(self, folder, endpoint):
        self.folder, self.endpoint, self.fake = folder, endpoint, endpoint.reply
        self.use()

    def use(self, tables=""):
        model = f'[models.navigator]\nname = "openai/fake"\napi_base = "{self.endpoint.url}"\n'
        self.folder.configure(model + tables)

    def ask(self, question=FOUNDED, **options):
        return self.folder.reader().ask(question, **options)

    def reply(self, **by_kind):
        """Each is a function of the prompt's data. Where it gives None, the fake replies."""

        def reply(request):
            said = by_kind.get(kind_of(request), lambda data: None)(data_of(request))
            return self.fake(request) if said is None else json.dumps(said)

        self.endpoint.reply = reply

    def script(self, *moves, **others):
        """From the night ferry's page. The fake takes over after the last move."""
        left = list(moves)
        self.reply(plan=starting(NIGHT), step=lambda data: left.pop(0) if left else None, **others)

    def say(self, *statements, **others):
        """In its first reply. Each is a text and words of the passage that it cites."""

        def plan(data):
            said = [
                {"text": text, "cites": [number_of(data, words)], "inferred": text[:3] == "So "}
                for text, words in statements
            ]
            return {"answer": said, "routes": []}

        self.reply(plan=plan, **others)

    def kinds(self):
        return [*map(kind_of, self.endpoint.requests)]

    def asked(self, kind):
        return [data_of(request) for request in self.endpoint.requests if kind_of(request) == kind]


@pytest.fixture
def navigator(harbour):
    with Endpoint(FakeModel()) as endpoint:
        yield Navigator(harbour, endpoint)


def starting(*pages):
    return lambda data: {"question": data["question"], "routes": [{"page": p} for p in pages]}


def saying(text, *cites, **fields):
    return move("answer", answer=[{"text": text, "cites": cites}], **fields)


def accepting(data):
    rows = (*data["statements"], *data.get("inferences", ()))
    return {"ok": [row[0] for row in rows], "refused": []}


def is_only_close(answer):
    is_plain = answer.answer.startswith("No passage clearly answers")
    return is_plain and (answer.found, answer.confidence, answer.policy) == (False, "low", "model")


def number_of(data, words):
    sections = data.get("sections") or [s for page in data["read"] for s in page["sections"]]
    return next(n for n, _, text in rows_of(sections) if words in text)


def test_a_model_follows_a_link_and_code_writes_the_citations(navigator):
    navigator.script(
        move("navigate", page=YARD), saying("The builder was founded in 1921. [9]", 2, 1)
    )
    answer = navigator.ask()
    assert (answer.policy, answer.answer) == ("model", "The builder was founded in 1921. [1][2]")
    assert [c.source for c in answer.citations] == ["raw/firms/yard.md", "raw/ferries/night.md"]
    assert [(s.action, s.page, s.origin) for s in reading(answer)] == [
        ("search", NIGHT, ""),
        ("navigate", YARD, NIGHT),
    ]
    assert (answer.model.calls, answer.warnings) == (4, []) and answer.model.tokens > 0
    (plan,), (first, _) = navigator.asked("plan"), navigator.asked("step")
    assert (len(plan["hits"]), len(plan["index"]), len(first["links"])) == (3, 10, 8)
    assert first["links"][0]["page"] == YARD and "Quillon" in first["links"][0]["why"]


def test_back_and_search_cost_no_page(navigator):
    navigator.script(
        move("navigate", page=YARD),
        move("back", page=NIGHT),
        move("search", query="inhabitants of the town"),
        move("navigate", page=TOWN),
        saying("It has 4,200 inhabitants.", 3),
    )
    answer, steps = navigator.ask(), navigator.asked("step")
    assert [step["pages_left"] for step in steps] == [5, 4, 4, 4, 3]
    assert (steps[2]["at"], steps[3]["hits"][0]["page"], paths(answer)[0]) == (NIGHT, TOWN, TOWN)


@pytest.mark.parametrize(
    ("moves", "objection"),
    [
        ([move("navigate", page="concepts/atlantis.md")], "There is no page"),
        ([move("navigate", page="../wiki.toml")], "There is no page"),
        ([move("navigate", page=NIGHT)], "already"),
        ([move("back", page=TOWN)], "has not been read"),
        ([move("back", page=NIGHT)], "circles"),
        ([move("search", query="yard"), move("search", query="Yard")], "not tried yet"),
        ([saying("It was founded in 1921.", 2)], "read no passage 2"),
        ([saying("It was founded in 1921.")], "cites no passage"),
        ([move("answer")], "empty"),
        ([saying("So.", 1, disagreements=[{"text": "No.", "cites": [1]}])], "each side"),
        ([{"action": "teleport"}], "navigator"),
    ],
)
def test_a_wrong_action_is_refused_and_the_model_is_told_why(navigator, moves, objection):
    navigator.script(*moves)
    answer = navigator.ask()
    (refusal,) = [step for step in answer.trail if step.action == "refused"]
    assert objection in refusal.reason
    assert navigator.asked("step")[len(moves)]["objection"] == refusal.reason
    assert answer.policy == "model" and "1921 at Sedgemouth" in answer.answer


@pytest.mark.parametrize(
    "step",
    [
        lambda data: move("navigate", page=NIGHT if data["at"] == YARD else YARD),
        lambda data: move("search", query=f"ferry {len(data['done'])}"),
        lambda data: move("navigate", page=[*data.get("hits", []), {"page": TOWN}][0]["page"]),
    ],
    ids=["loops", "searches for ever", "reads for ever"],
)
def test_a_model_that_never_ends_gives_way_to_the_local_walk(navigator, step):
    navigator.reply(plan=starting(NIGHT), step=step)
    answer = navigator.ask()
    assert (answer.policy, "1921" in answer.answer) == ("local", True)
    assert "could not follow the rules" in answer.warnings[0]
    assert answer.model.calls <= 14
    assert max(len(data["read"]) for data in navigator.asked("step")) <= 6


def test_a_start_can_come_from_the_index_and_a_made_up_one_is_replaced(navigator):
    navigator.reply(plan=starting("concepts/green-tea.md", "concepts/atlantis.md"))
    answer = navigator.ask(explorers=2)
    assert "concepts/green-tea.md" in [row[0] for row in navigator.asked("plan")[0]["index"]]
    assert [(s.action, s.page) for s in answer.trail[:3]] == [
        ("refused", ""),
        ("search", "concepts/green-tea.md"),
        ("search", NIGHT),
    ]


def test_a_start_can_be_searched_for_in_other_words(navigator):
    navigator.reply(plan=lambda data: {"routes": [{"search": "steep the leaves"}]})
    assert navigator.ask("How long do I brew it?").trail[0].page == "concepts/green-tea.md"


def test_a_page_that_was_left_is_cut_down_to_what_the_model_kept(navigator):
    navigator.folder.write({"log.md": note("Logbook", filler("ferry", 40))}).build()
    moves = [move("navigate", page=YARD, keep=list(range(11, 31))), move("give_up")]
    navigator.reply(plan=starting("concepts/logbook.md"), step=lambda data: moves.pop(0))
    navigator.ask()
    before, after = (
        [row[0] for row in rows_of(d["read"][0]["sections"])] for d in navigator.asked("step")
    )
    assert (before, after) == (list(range(1, 41)), list(range(11, 31)))


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Quillon[1] built it [1, 1], at once。[7]", "Quillon built it, at once。"),
        ("Its shape is [3, 4].", "Its shape is [3, 4]."),
        ("Use `rows[1]`.", "Use `rows[1]`."),
    ],
)
def test_its_own_citation_marks_go_and_other_brackets_stay(navigator, said, shown):
    stated = {"text": said, "cites": [1], "inferred": True}
    navigator.script(move("answer", answer=[stated]), judge=accepting)
    assert navigator.ask().answer == f"{shown} [1]"


@pytest.mark.parametrize(("other", "merges"), [("So Quillon did.", 0), ("It was not Quillon.", 1)])
def test_findings_on_the_same_passage_are_merged_if_they_differ(navigator, other, merges):
    def step(data):
        together.wait()
        return saying("It was Quillon." if data["at"] == NIGHT else other, number_of(data, "built"))

    together = threading.Barrier(2, timeout=30)
    navigator.reply(plan=starting(NIGHT, TOWN), step=step)
    navigator.ask(explorers=2)
    assert len(navigator.asked("conclude")) == merges


def test_the_merge_keeps_what_an_explorer_found_disputed(navigator):
    def step(data):
        together.wait()
        sides = [number_of(data, "built"), number_of(data, "founded")]
        disputed = [{"text": "They differ.", "cites": sides}] * (data["at"] == NIGHT)
        return saying(
            f"See {data['at']}.", 1, disagreements=disputed, missing="the day" * bool(disputed)
        )

    together = threading.Barrier(2, timeout=30)
    navigator.reply(plan=starting(NIGHT, YARD), step=step)
    assert [each.about for each in navigator.ask(explorers=2).disagreements] == ["They differ."]
    assert navigator.asked("conclude")[0]["unsettled"] == ["the day"]


def test_explorers_that_wait_their_turn_make_no_call_once_it_is_answered(navigator):
    navigator.use("parallel = 1")
    navigator.reply(step=lambda data: saying("It was Quillon.", number_of(data, "built")))
    answer = navigator.ask(explorers=8)
    assert answer.warnings == []
    assert answer.model.calls == len(navigator.endpoint.requests) < 9


def test_the_wider_search_is_for_the_rewritten_follow_up(navigator):
    rewritten = {"question": "What does the kiln burn?", "routes": [{"page": NIGHT}]}
    navigator.reply(plan=lambda data: rewritten, step=lambda data: move("give_up"))
    history = navigator.ask("When does a ferry leave?", local=True).history
    assert "propane" in navigator.ask("And the other one?", history=history).answer


def test_a_question_that_the_best_passages_settle_needs_no_walk(navigator):
    answer = navigator.ask(BUILDER)
    assert (answer.found, answer.confidence, answer.policy) == (True, "high", "model")
    assert answer.answer == "The night ferry was built by Quillon Marine Works. [1]"
    assert navigator.kinds() == ["plan", "judge"]
    first = navigator.asked("plan")[0]["sections"][0]
    quoted = navigator.ask(BUILDER, local=True).citations[0]
    assert first == {"page": NIGHT, "under": quoted.context, "passages": [[1, quoted.quote]]}


def test_the_model_and_its_judge_see_what_a_passage_stands_under(navigator):
    rules = "# Deck rules\n\n## In a storm\n\nDo not:\n\n- Open the cargo hatch\n- Climb the mast\n"
    navigator.folder.write({"deck.md": rules}).build()
    navigator.reply(plan=starting("concepts/deck-rules.md"))
    navigator.ask("May I open the cargo hatch in a storm?")
    (plan,), (step,), (judge,) = map(navigator.asked, ("plan", "step", "judge"))
    for sections in (plan["sections"], step["read"][0]["sections"]):
        under = next(under for _, under, text in rows_of(sections) if "hatch" in text)
        assert under == "Deck rules › In a storm › Do not:"
    assert judge["passages"]["1"].startswith(under) and judge["question"].startswith("May I")


def test_explorers_can_cite_what_the_first_call_kept(navigator):
    def plan(data):
        return {"keep": [number_of(data, "was built by")], "routes": [{"page": YARD}]}

    def step(data):
        (built,) = rows_of(data["known"])
        return saying("The builder was founded in 1921.", built[0], number_of(data, "1921"))

    navigator.reply(plan=plan, step=step)
    assert [citation.page for citation in navigator.ask().citations] == [NIGHT, YARD]


@pytest.mark.parametrize("missing", ["the day", ""])
def test_a_first_reply_outlasts_a_fruitless_walk_only_if_it_says_what_is_open(navigator, missing):
    def plan(data):
        said = [{"text": "Quillon built it.", "cites": [number_of(data, "was built by")]}]
        return {"answer": said, "missing": missing, "routes": [{"page": TOWN}]}

    navigator.reply(plan=plan, step=lambda data: move("give_up"))
    answer = navigator.ask("Who built the night ferry, and on which day?")
    assert answer.found == answer.answer.endswith("Not found: the day") == bool(missing)


def test_when_it_finds_nothing_the_closest_passages_are_no_answer(navigator):
    navigator.script(move("give_up"))
    answer = navigator.ask("How many inhabitants has the town?")
    assert is_only_close(answer) and answer.citations[0].page == TOWN
    assert navigator.kinds() == ["plan", "step"]
    answer = navigator.ask("Who painted the Sistine Chapel?")
    assert (answer.found, answer.confidence, answer.citations) == (False, "none", [])


@pytest.mark.parametrize(
    ("text", "judges"),
    [
        ("It was built in 1850.", 0),
        ("It was built by Quillon, of https://quillon.example.", 0),
        ("The night ferry was built by Harland.", 1),
        ("The night ferry was not built by Quillon Marine Works.", 1),
        ("So it was built by Harland.", 1),
    ],
)
def test_an_answer_that_its_passages_do_not_support_is_not_given(navigator, text, judges):
    navigator.say((text, "was built by"), ("Quillon built it.", "was built by"))
    answer = navigator.ask(BUILDER)
    assert is_only_close(answer) and text not in answer.answer + answer.history[-1].answer
    assert answer.warnings == ["The model's answer was not supported by its passages."]
    assert len(navigator.asked("judge")) == judges


def test_a_further_statement_without_support_is_left_out(navigator):
    navigator.say(("Quillon built it.", "was built by"), ("Harland owns Quillon Bay.", "1921"))
    answer = navigator.ask(BUILDER)
    assert (answer.found, answer.answer, len(answer.citations)) == (
        True,
        "Quillon built it. [1]",
        1,
    )
    assert answer.warnings == ["Statements left out, as their passages do not support them: 1."]


def test_what_was_worked_out_is_judged_as_an_inference(navigator):
    navigator.say(("So three tickets cost 36 crowns.", "12 crowns"), judge=accepting)
    assert navigator.ask("What do three return tickets cost on board?").found
    (heard,) = navigator.asked("judge")
    assert (heard["statements"], len(heard["inferences"])) == ([], 1)


@pytest.mark.parametrize("verdicts", [{"ok": []}, "no verdicts"])
def test_an_answer_that_was_not_judged_is_not_given(navigator, verdicts):
    navigator.say(("Harland built it.", "was built by"), judge=lambda data: verdicts)
    answer = navigator.ask(BUILDER)
    assert answer.policy == "local" and "Harland" not in answer.answer
    assert "could not be checked" in answer.warnings[0]


def test_a_judge_that_is_named_reads_the_answers(navigator):
    navigator.use(f'[models.judge]\nname = "openai/strict"\napi_base = "{navigator.endpoint.url}"')
    assert navigator.ask(BUILDER).model.calls == 2
    assert [request["model"] for request in navigator.endpoint.requests] == ["fake", "strict"]


def test_an_answer_from_a_superseded_source_is_not_found(navigator):
    old = "---\nstatus: deprecated\n---\n" + note("Old fares", "A return ticket costs 9 crowns.")
    navigator.folder.write({"fares/old.md": old}).build()
    navigator.say(("It costs 9 crowns.", "9 crowns"))
    assert is_only_close(navigator.ask("What does a return ticket cost?"))
    sections = navigator.asked("plan")[0]["sections"]
    assert [s["under"] for s in sections if s.get("status") == "superseded"] == ["Old fares"]
    navigator.say(("It costs 12 crowns.", "12 crowns"), ("It costs 9 crowns.", "9 crowns"))
    answer = navigator.ask("What does a return ticket cost?")
    assert answer.found and "(Superseded) It costs 9 crowns. [2]" in answer.answer


def test_an_answer_from_a_passage_that_has_changed_is_not_found(navigator):
    navigator.folder.write({"ferries/night.md": note("Night ferry", "Harland built it.")})
    navigator.say(("Quillon built it.", "was built by"))
    answer = navigator.ask(BUILDER)
    assert is_only_close(answer) and "wiki build" in answer.warnings[0]
    sections = navigator.asked("plan")[0]["sections"]
    assert [s["page"] for s in sections if s.get("status") == "stale"] == [NIGHT]


def test_its_spending_is_in_the_status_and_its_questions_are_not(navigator):
    navigator.use("input_price = 1\noutput_price = 1")
    wiki = navigator.folder.reader()
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(wiki.ask, ["Who built the night ferry, pray?"] * 3))
    tokens = sum(answer.model.tokens for answer in answers)
    spent = navigator.folder.json("status")["spent"]
    assert spent["today"] == spent["total"] and not spent["last_build"]["calls"]
    assert spent["today"]["calls"] == len(navigator.endpoint.requests) > 0
    assert spent["today"]["cost"] == pytest.approx(tokens / 1e6)
    file = wiki.snapshot().project.ledger_file
    assert b"pray" not in file.read_bytes()
    with open_ledger(file) as ledger:
        assert spent_building(ledger) == Usage()


def test_at_the_cap_of_the_day_it_answers_without_the_model(navigator):
    navigator.use("[budget]\nday_tokens = 9000")
    project = navigator.folder.reader().snapshot().project
    yesterday = project.clock().date() - timedelta(1)
    charge_answer(project.ledger_file, yesterday.isoformat(), Usage(1, 0, 9000))
    answers = [navigator.ask(BUILDER) for _ in range(6)]
    assert sum(answer.model.tokens for answer in answers) <= 9000
    first, last = answers[0], answers[-1]
    assert (first.policy, last.policy, last.model.calls) == ("model", "local", 0)
    assert "Quillon" in last.answer
    assert "without the model" in last.warnings[0] and "`day_tokens`" in last.warnings[0]


def test_a_ledger_that_cannot_be_written_stops_the_model_only_under_a_cap(navigator, monkeypatch):
    def refuse(*_):
        raise WikiError("It is read-only.")

    monkeypatch.setattr("wiki_build.answering.navigator.model.charge_answer", refuse)
    navigator.use("[budget]\nday_tokens = 90000")
    assert "cannot be kept" in navigator.ask(BUILDER).warnings[0] and not navigator.kinds()
    navigator.use()
    assert navigator.ask(BUILDER).policy == "model"


def test_with_a_writer_alone_ask_says_once_how_to_get_worded_answers(navigator):
    def is_told():
        return "[models.navigator]" in navigator.folder.run("ask", BUILDER).stderr

    assert not is_told()
    navigator.folder.configure("")
    assert not is_told()
    navigator.folder.configure('[models.writer]\nname = "openai/fake"')
    assert [is_told(), is_told()] == [True, False]


def test_filters_hide_pages_from_the_model(navigator):
    navigator.script(move("navigate", page=YARD), move("search", query="Quillon 1921 Sedgemouth"))
    answer = navigator.ask(folders="raw/ferries")
    assert YARD not in paths(answer)
    assert "was founded in" not in json.dumps(navigator.endpoint.requests)


def test_a_follow_up_is_asked_as_the_model_rewrote_it(navigator):
    first = navigator.ask("What does the kiln burn?")
    rewritten = {"question": "How hot is the kiln?", "routes": [{"page": "concepts/kiln.md"}]}
    navigator.reply(plan=lambda data: rewritten)
    navigator.ask("How hot is it?", history=first.history)
    assert "propane" in navigator.asked("plan")[-1]["earlier"][0]["answer"]
    assert navigator.asked("step")[-1]["question"] == "How hot is the kiln?"


def test_explorers_run_at_once_share_their_pages_and_are_merged(navigator):
    together = threading.Barrier(2, timeout=30)
    navigator.reply(step=lambda data: None if data["done"] else (together.wait(), None)[1])
    answer = navigator.ask(BOTH, explorers=2)
    assert "Quillon" in answer.answer and "propane" in answer.answer
    steps = navigator.asked("step")
    assert {step["question"] for step in steps} == {*BOTH.split(", and ")}
    assert all(len(step["read"]) >= 2 for step in steps)
    assert len(navigator.asked("conclude")) == 1
    assert len(reading(answer)) == len({step.page for step in reading(answer)})


def test_explorers_that_found_different_facts_are_said_to_disagree(navigator):
    def step(data):
        fare = "12" if data["at"] == "concepts/fare-board.md" else "15"
        together.wait()
        return saying(f"It costs {fare} crowns.", number_of(data, fare))

    together = threading.Barrier(2, timeout=30)
    navigator.reply(plan=starting("concepts/fare-board.md", "concepts/visitors.md"), step=step)
    answer = navigator.ask("What does a return ticket cost?", explorers=2)
    assert [each.citations for each in answer.disagreements] == [(1, 2)]


@pytest.mark.parametrize(("fault", "cause"), [("bad_key", "key"), ("hang", "ran out of time")])
def test_one_explorer_that_fails_does_not_sink_the_other(navigator, fault, cause):
    navigator.reply(plan=starting(NIGHT, "concepts/kiln.md"))
    has_failed = threading.Event()

    def fail(request):
        if data_of(request).get("at") == "concepts/kiln.md":
            has_failed.set()
            return fault
        if kind_of(request) == "step":
            has_failed.wait(30)
        return None

    navigator.endpoint.fault = fail
    answer = navigator.ask(explorers=2)
    assert (answer.policy, "1921" in answer.answer) == ("model", True)
    assert answer.warnings[0].startswith("Explorer 2 failed.") and cause in answer.warnings[0]


@pytest.mark.parametrize(
    ("fault", "cause"), [("thinks_on", "`thinking`"), ("declined", "declined")]
)
def test_a_model_that_only_thinks_or_declines_is_asked_once(navigator, fault, cause):
    navigator.endpoint.fault = lambda request: fault
    answer = navigator.ask()
    assert (answer.policy, len(navigator.endpoint.requests)) == ("local", 1)
    assert cause in answer.warnings[0]


def test_a_rate_limit_that_outlasts_the_question_is_named(navigator):
    navigator.endpoint.fault = lambda request: (429, "rate", "Wait.", {"Retry-After": "5"})
    navigator.use(tables="[asking]\ntimeout = 2")
    assert "rate limit" in navigator.ask().warnings[0] and len(navigator.endpoint.requests) == 1


def test_a_failed_merge_keeps_the_findings(navigator):
    navigator.endpoint.fault = lambda request: (
        "not_json" if kind_of(request) == "conclude" else None
    )
    answer = navigator.ask(BOTH, explorers=2)
    assert "Quillon" in answer.answer and "propane" in answer.answer
    assert "unmerged" in answer.warnings[0]


@pytest.mark.parametrize("kind", ["plan", "step"])
def test_when_time_runs_out_the_local_walk_answers(navigator, kind):
    navigator.ask()  # The first call loads litellm.
    navigator.use("[asking]\ntimeout = 1")
    navigator.endpoint.fault = lambda request: "hang" if kind_of(request) == kind else None
    answer = navigator.ask(explorers=2)
    assert (answer.policy, "1921" in answer.answer) == ("local", True)
    assert "`timeout` under [asking]" in answer.warnings[0]


def test_all_explorers_keep_to_one_budget(navigator):
    navigator.reply(step=lambda data: move("search", query=f"ferry {len(data['done'])}"))
    navigator.use("[budget]\nquestion_tokens = 6000")
    answer = navigator.ask(explorers=3)
    assert answer.model.calls > 2 and answer.model.tokens <= 6000
    assert "question_tokens" in answer.warnings[0]
    navigator.use("[budget]\nquestion_cost = 1")
    assert "`budget.question_cost` cannot be kept" in navigator.ask().warnings[0]


def test_an_outage_and_the_local_option_answer_without_the_model(navigator):
    answer = navigator.folder.json("ask", FOUNDED, "--local")
    assert (answer["policy"], navigator.endpoint.requests) == ("local", [])
    navigator.endpoint.fault = lambda request: "no_credit"
    text = navigator.folder.run("ask", FOUNDED).stdout
    assert "1921" in text and "Warning: Answered without the model. The navigator" in text


def test_a_listener_that_raises_ends_the_walk(navigator):
    def listener(step):
        raise KeyError(step.action)

    with pytest.raises(KeyError, match="search"):
        navigator.ask(on_step=listener)
    assert navigator.asked("step") == []
