"""Spending follows the size of the change, is priced first, and keeps to its caps."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.fake_model import blocks_of, data_of, kind_of
from tests.notes import KILN, THREE, filler
from wiki_build.store.ledger import open_ledger

KILN_PAGE = "concepts/kiln.md"
PRICES = {"input_price": 10, "output_price": 30}


@pytest.fixture
def built(written):
    written.model.vary = True
    assert written.write(THREE).build().ok
    return written


def notes(count):
    names = [
        "Anvil",
        "Bellows",
        "Chisel",
        "Drill",
        "Easel",
        "Funnel",
        "Gouge",
        "Hammer",
        "Inkwell",
        "Jigsaw",
    ]
    return {f"{name}.md": f"# {name}\n\n{filler(name.lower(), 10)}\n" for name in names[:count]}


def asked_blocks(folder):
    return [
        text
        for data in folder.asked("notes")
        for _, role, text in blocks_of(data)
        if role == "text"
    ]


def test_the_report_counts_what_the_endpoint_got(written):
    use = written.use(**PRICES).write(THREE).build().model
    assert (use.calls, use.prompt_chars) == (len(written.endpoint.requests), written.endpoint.chars)
    assert 10 * use.tokens < use.cost * 1e6 < 30 * use.tokens
    spent = written.json("status")["spent"]
    assert (
        spent["last_build"]
        == spent["total"]
        == {
            "calls": use.calls,
            "prompt_chars": use.prompt_chars,
            "cost": use.cost,
            "tokens": use.tokens,
            "priced": True,
        }
    )


def test_an_edit_asks_about_its_block_alone_and_a_revert_about_nothing(built):
    before = built.pages()
    built.edit("kiln.md", "propane", "wood")
    built.build()
    assert built.asked() == ["link", "notes", "review"]
    assert asked_blocks(built) == ["The kiln stands in the yard and burns wood."]
    assert "propane" not in built.everything()
    untouched = next(line for line in before[KILN_PAGE].splitlines() if "1240" in line)
    assert untouched in built.text(KILN_PAGE)
    built.edit("kiln.md", "wood", "propane")
    report = built.build()
    assert (built.asked(), report.embedded, built.pages()) == ([], 0, before)


def test_a_summary_outlasts_an_edit_that_it_does_not_rest_on(written):
    written.model.vary = True
    written.write(notes(3)).build()
    written.edit("Anvil.md", "Record 7 on the anvil was taken", "Record 7 on the anvil was made")
    assert written.build().pages.written == ["concepts/anvil.md"]
    assert written.asked() == ["notes"]


def test_a_summary_goes_with_a_fact_that_it_used_and_did_not_cite(written):
    written.alter(
        "review",
        lambda reply, _: reply["pages"][0].update(summary="An anvil of meteorite.", cites=[1]),
    )
    written.write(
        {"anvil.md": f"# Anvil\n\n{filler('anvil', 5)}\n\nIt was cast from a meteorite.\n"}
    ).build()
    written.go_down()
    written.edit("anvil.md", "It was cast from a meteorite.", "")
    written.build()
    assert "meteorite" not in written.everything()


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: None,
        lambda folder: folder.move("kiln.md", "studio/kiln.md"),
        lambda folder: folder.move("kiln.md", "oven.md"),
        lambda folder: folder.edit("kiln.md", "# Kiln\n", "\n# Kiln\n\n"),
        lambda folder: folder.edit("kiln.md", "the yard and", "the yard\nand"),
        lambda folder: folder.use(timeout=9, parallel=2, top='flavor = "obsidian"'),
    ],
)
def test_what_costs_no_call(built, change):
    change(built)
    report = built.build()
    assert (report.ok, built.asked(), report.embedded) == (True, [], 0)
    assert built.differences() == {}


def test_a_claim_is_asked_again_when_the_context_that_it_named_changes(written):
    written.model.vary = True
    written.write(
        {"kiln.md": f"{KILN}\nIt then cools for a day.\n\nCones show the heat.\n"}
    ).build()
    written.edit("kiln.md", "A glaze firing", "A salt firing")
    written.build()
    assert asked_blocks(written) == [
        "A salt firing reaches 1240 degrees after nine hours.",
        "It then cools for a day.",
    ]


def test_a_name_that_came_from_a_heading_follows_it(written):
    written.write(
        {"pump.md": "# Pump 3\n\nThe seal leaks.\n\n### Repairs\n\nA fitter came.\n"}
    ).build()
    written.edit("pump.md", "Repairs", "Visits")
    written.build()
    assert written.asked("notes") == [] and "### Visits" in written.body("concepts/pump-3.md")
    written.alter(
        "notes", lambda reply, _: [each.update(name="Pump 4") for each in reply["subjects"]]
    )
    written.edit("pump.md", "Pump 3", "Pump 4")
    written.build()
    assert written.titles() == ["Pump 4"]


def test_a_source_that_comes_back_costs_nothing(built):
    before = built.pages()
    built.delete("kiln.md")
    built.build()
    built.write({"kiln.md": KILN}).build()
    assert (built.asked(), built.pages()) == ([], before)


def test_after_a_kill_only_the_calls_in_flight_are_made_again(written):
    answered = []

    def hang_from_the_fifth(request):
        answered.append(request)
        return "hang" if len(answered) > 4 else None

    written.use(parallel=2).write(notes(8)).endpoint.fault = hang_from_the_fifth
    process = subprocess.Popen(
        [Path(sys.executable).with_name("wiki"), "-C", written.root, "build"]
    )
    while len(answered) < 6 and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.wait()
    paid, in_flight = [data_of(r) for r in answered[:4]], [data_of(r) for r in answered[4:]]
    written.recover()
    assert written.build().ok
    assert len(written.asked("notes")) == 4
    assert all(data in written.asked("notes") for data in in_flight)
    assert not any(data in written.asked("notes") for data in paid)


def test_calls_run_at_once_up_to_the_limit(written):
    written.use(parallel=3).endpoint.delay = 0.3
    written.write(notes(7)).build()
    assert written.endpoint.most_at_once == 3


def test_no_credit_stops_the_run_and_the_next_pays_only_for_the_rest(written):
    written.use(parallel=1).write(notes(6))
    written.endpoint.fault = lambda request: (
        "no_credit" if len(written.endpoint.requests) > 2 else None
    )
    report = written.build()
    assert (len(written.endpoint.requests), written.titles()) == (3, ["Anvil", "Bellows"])
    assert len(report.sources.failed) == 6
    written.recover()
    assert written.build().ok
    assert len(written.asked("notes")) == 4


def test_a_source_that_the_server_chokes_on_does_not_stop_the_others(written):
    written.endpoint.fault = lambda request: (
        "server_error" if kind_of(request) == "notes" and "anvil" in str(request) else None
    )
    assert [problem.path for problem in written.write(notes(4)).build().sources.failed] == [
        "raw/Anvil.md"
    ]


def test_a_missing_key_is_named_before_any_call(written, monkeypatch):
    monkeypatch.delenv("KILN_KEY", raising=False)
    report = written.use(key_variable="KILN_KEY").write(THREE).build()
    assert "KILN_KEY" in report.sources.failed[0].reason
    assert written.asked() == []


def test_a_key_reaches_no_file(written, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    written.use(key_variable="OPENAI_API_KEY").write(THREE).go_down("bad_key")
    result = written.run("build")
    assert result.exit_code == 1 and written.endpoint.keys[0] == "sk-test-0123456789abcdef"
    stored = b"".join(file.read_bytes() for file in written.root.rglob("*") if file.is_file())
    assert b"0123456789abcdef" not in stored + result.output.encode()


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_a_plan_prices_the_build_and_asks_nothing(written, mode):
    written.use(mode, **PRICES).write(notes(10))
    before = written.snapshot()
    planned = written.json("plan")["model"]
    assert (written.asked(), written.snapshot()) == ([], before)
    use = written.build().model
    assert planned["prompt_chars"] == pytest.approx(use.prompt_chars, rel=0.25)
    assert planned["cost"] == pytest.approx(use.cost, rel=0.35)


@pytest.mark.parametrize("cap", ["run_tokens", "run_cost", "day_tokens"])
def test_a_cap_worth_two_and_a_half_sources_publishes_two(written, cap):
    measure, worth = cap.partition("_")[2], []
    for count in (2, 3):
        worth.append(written.use(**PRICES).write(notes(count)).json("plan")["model"][measure])
    limit = sum(worth) / 2 if measure == "cost" else sum(worth) // 2
    written.use(tables=f"[budget]\n{cap} = {limit}", **PRICES).write(notes(4))
    report = written.build()
    assert written.titles() == ["Anvil", "Bellows"]
    assert [problem.path for problem in report.sources.failed] == ["raw/Chisel.md", "raw/Drill.md"]
    assert f"`budget.{cap}` is reached" in report.sources.failed[0].reason
    assert getattr(report.model, measure) <= limit
    assert written.differences() == {}
    if cap.startswith("day"):
        assert written.build().model.calls == 0
        written.next_day()
    assert written.build().ok
    assert len(written.titles()) == 4


def test_builds_and_answers_share_the_cap_of_the_day(written):
    navigator = f'[models.navigator]\nname = "openai/fake"\napi_base = "{written.endpoint.url}"\n'
    built = written.use(tables=navigator).write(notes(1)).json("build")["model"]["tokens"]
    answered = sum(written.json("ask", "Anvil?")["model"]["tokens"] for _ in range(4))
    assert answered > 1.5 * built
    written.use(tables=f"{navigator}[budget]\nday_tokens = {built + answered}").write(notes(2))
    assert "`budget.day_tokens` is reached" in written.run("build").output
    assert written.json("ask", "Anvil?")["policy"] == "local"


def test_a_source_over_its_cap_fails_alone_and_unasked(written):
    written.use(tables="[budget]\nsource_tokens = 5000").write(
        THREE | {"big.md": f"# Big\n\n{filler('big', 150)}"}
    )
    (problem,) = written.build().sources.failed
    assert (
        problem.path == "raw/big.md"
        and "`budget.source_tokens` allows 5,000 tokens" in problem.reason
    )
    assert len(written.titles()) == 3 and "on the big" not in str(written.endpoint.requests)


def test_a_wordy_model_cannot_break_a_cap(written):
    written.alter("notes", lambda reply, _: reply.update(musings="Hmm. " * 3000))
    report = written.use(tables="[budget]\nrun_tokens = 9000").write(THREE).build()
    assert not report.ok and 0 < report.model.tokens <= 9000


def test_a_cost_cap_needs_a_price(written):
    report = written.use(tables="[budget]\nrun_cost = 5").write(THREE).build()
    assert "price is not known" in report.sources.failed[0].reason
    assert len(written.json("plan", status=1)["sources"]["failed"]) == 3
    assert written.asked() == []


def test_a_new_model_is_priced_first_and_then_asked(built):
    before = built.pages()
    result = built.use(name="openai/better", **PRICES).run("build")
    assert (
        "have changed. Asking it again takes about"
        in result.stderr.partition("Asking the writer")[0]
    )
    assert result.exit_code == 0 and built.pages() != before
    built.use().build()
    assert (built.asked(), built.pages()) == ([], before)


def test_a_new_prompt_can_be_declined_and_taken_up_later(built):
    before = built.pages()
    built.use(top='guidance = "Be brief."').endpoint.reset()
    assert built.json("plan")["new_recipe"]
    assert built.json("build", "--keep")["model"]["calls"] == 0
    assert built.pages() == before and built.json("status")["keeps_outdated"]
    built.edit("kiln.md", "nine", "ten")
    built.build()
    assert len(asked_blocks(built)) == 1 and built.differences() == {}
    assert built.json("build", "--redo")["model"]["calls"] > 0
    assert not built.json("status")["keeps_outdated"]


def test_on_a_terminal_the_user_is_asked(built, monkeypatch):
    monkeypatch.setattr("wiki_cli.building.is_attended", lambda: True)
    built.use(name="openai/better").endpoint.reset()
    assert "Ask it again?" in built.run("build", typed="n\n").stderr
    assert built.asked() == [] and built.json("status")["keeps_outdated"]


def test_outdated_replies_stand_in_and_are_flagged_while_the_new_model_is_down(built):
    before = built.pages()
    built.use(name="openai/better").go_down()
    assert len(built.build().sources.failed) == 3
    assert built.pages() == before


def test_a_summary_goes_with_a_number_that_it_took_from_words(written):
    written.alter(
        "review",
        lambda reply, _: reply["pages"][0].update(summary="It fires for 9 hours.", cites=[1]),
    )
    written.write(
        {"kiln.md": f"# Kiln\n\nIt fires for hours.\n\nThat makes nine.\n\n{filler('kiln', 3)}"}
    ).build()
    written.edit("kiln.md", "nine", "twelve")
    written.build()
    assert "9 hours" not in written.everything()


def test_replies_follow_a_move_that_comes_before_the_first_publishing(written, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("wiki_build.pipeline.steps.publish", lambda *_: 1 / 0)
        written.write(THREE).build()
    written.move("kiln.md", "studio/kiln.md")
    assert len(written.build().sources.added) == 3
    assert written.asked() == []


@pytest.mark.parametrize("is_stamped", [False, True])
@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("added", ["", "\nIt is kept beside the door.\n"])
def test_replies_follow_a_rewritten_file_that_moves_after_a_crash(
    written, monkeypatch, is_stamped, is_new, added
):
    written.use(top=f"stamp = {str(is_stamped).lower()}\n")
    written.write(THREE | ({} if is_new else {"tongs.md": "# Tongs\n\nThey are lost.\n"})).build()
    text = f"# Tongs\n\n{filler('tongs', 6)}\n"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("wiki_build.pipeline.steps.publish", lambda *_: 1 / 0)
        written.write({"tongs.md": text}).build()
    written.move("tongs.md", "studio/tongs.md")
    report = written.write({"studio/tongs.md": text + added}).build()
    assert asked_blocks(written) == [added.strip()] * bool(added)
    assert report.sources.removed == []
    with open_ledger(written.project.ledger_file) as ledger:
        assert not any(record.unpublished for record in ledger.sources.all().values())


def test_many_namesakes_that_are_not_one_leave_nothing_to_ask(written):
    written.alter("merge", lambda reply, _: [pair.update(same=False) for pair in reply["pairs"]])
    for number in range(7):
        written.write(
            {f"{number}.md": f"# Log\n\n{filler('well' + 'x' * number, number + 1)}"}
        ).build()
        assert written.build().model.calls == 0
    assert len(written.cards()) == 7


@pytest.mark.parametrize("outdated", ["keep", None])
def test_the_replies_in_use_are_the_ones_that_stay(built, outdated):
    first = built.pages()
    built.use(name="openai/second").build()
    second = built.pages()
    built.use(name="openai/third").go_down()
    built.build(outdated=outdated)
    assert first != second == built.pages()
    assert built.differences() == {}


def test_a_corrected_configuration_is_no_change_of_model(written):
    written.write(THREE).go_down()
    written.build()
    assert not written.use(name="openai/other").json("plan")["new_recipe"]


def test_a_clone_keeps_its_wiki_while_the_writer_is_down(built):
    before = built.pages()
    shutil.rmtree(built.project.state)
    assert built.json("plan")["pages"]["removed"] == []
    built.go_down()
    assert "index.md" in built.build().pages.held
    assert built.pages() == before
    built.recover()
    assert built.build().ok and built.differences() == {}
