"""What a whole build makes of a model that thinks, declines a text, or has reached a limit."""

import pytest

from tests.distill.test_paying import PRICES, notes
from tests.fake_model import kind_of
from tests.night import Night, failing_on
from tests.notes import KILN, THREE, filler, note
from tests.schedule.test_ladder import NIGHTLY, queue
from wiki_build.models import gateway

SECRET = "The miller keeps gunpowder under the stairs."
DAYS = 3


def test_a_model_that_only_thinks_costs_four_calls(written):
    written.use(parallel=8, thinking="high").write(notes(7)).go_down("thinks_on")
    report = written.build()
    assert len(written.endpoint.requests) == report.model.calls == 4
    assert len(report.sources.failed) == 7
    assert all('on thinking. Set `thinking = "off"`' in p.reason for p in report.sources.failed)
    assert {entry.state for entry in queue(written).values()} == {"given up"}


def test_so_does_a_judge_that_only_thinks(written):
    judge = f'[models.judge]\nname = "openai/judge"\napi_base = "{written.endpoint.url}"\n'
    written.model.vary = True
    written.use(tables=judge + "window = 2048").write(notes(4))
    written.endpoint.fault = lambda request: "thinks_on" if kind_of(request) == "judge" else None
    report = written.build()
    assert len(written.asked("judge")) == 4 and len(written.titles()) == 4
    assert "[models.judge]" in report.sources.failed[0].reason


def test_a_plan_and_a_cap_learn_what_the_model_writes_and_thinks(written):
    written.endpoint.thinking = 3000
    written.alter("notes", lambda reply, _: reply.update(musings="Hmm. " * 600))
    first = written.use(**PRICES).write(notes(3)).json("plan")["model"]
    assert written.build().model.cost > 3 * first["cost"]
    written.write(notes(6))
    planned = written.json("plan")["model"]
    written.use(tables="[budget]\nsource_tokens = 9000", **PRICES)
    assert "It needs about" in written.build().sources.failed[0].reason and not written.asked()
    assert planned["cost"] == pytest.approx(written.use(**PRICES).build().model.cost, rel=0.3)
    written.use(thinking="low", reply_limit=999, parameters={}, **PRICES)
    assert written.build().ok and written.endpoint.requests == []


def test_a_cap_rests_on_the_costs_that_a_provider_reports(written):
    written.endpoint.usage = {"cost": 0.1}
    written.use(name="openrouter/maker/new", parallel=1, tables="[budget]\nrun_cost = 0.2")
    use = written.write(notes(4)).build().model
    assert use.priced and use.cost == pytest.approx(0.2)


def test_a_plan_and_a_capped_build_say_how_old_the_prices_are(written):
    written.use(name="openai/gpt-4o", tables="[budget]\nrun_cost = 0.000001").write(THREE)
    assert "no newer than" in written.build().prices
    assert "no newer than" in written.use(name="openai/gpt-4o").run("plan").output


@pytest.mark.parametrize(("mode", "records"), [("distill", 6), ("distill", 150), ("verbatim", 3)])
def test_a_declined_text_affects_nothing_else_and_is_not_sent_again(written, mode, records):
    half = filler("mill", records).partition("\n\nRecord 2")
    mill = f"# Mill\n\n{half[0]}\n\n{SECRET}{half[1]}{half[2]}\n"
    written.use(mode).write(THREE | {"mill.md": mill})
    written.endpoint.fault = failing_on("gunpowder", "declined")
    report = written.build()
    (warning,) = report.warnings
    assert report.ok and warning.path == "raw/mill.md" and "declined the text" in warning.reason
    assert SECRET in written.everything() and len(written.titles()) >= 4
    if mode == "distill":
        assert warning.reason.startswith("line 7: ")
        assert any("Mill" in str(data) for data in written.asked("review"))
    assert written.differences() == {}
    written.edit("mill.md", "# Mill\n", "\n# Mill\n")
    written.edit("kiln.md", "nine", "ten")
    assert written.build().ok and "gunpowder" not in str(written.endpoint.requests)
    written.use(mode, name="openai/bolder").recover()
    assert written.build().ok and "gunpowder" in str(written.endpoint.requests)
    assert written.json("status")["warnings"] == []


def test_a_source_that_is_declined_whole_is_skipped(written):
    written.write({"kiln.md": KILN, "mill.md": note("Mill", SECRET)})
    written.endpoint.fault = failing_on("gunpowder", "declined")
    (skipped,) = written.build().sources.skipped
    assert skipped.path == "raw/mill.md" and "declined the text" in skipped.reason
    assert written.titles() == ["Kiln"]


def test_a_claim_that_the_judge_declines_gives_way_to_its_quote(written):
    written.model.vary = True
    declines = failing_on("1240", "declined")
    written.endpoint.fault = lambda r: declines(r) if kind_of(r) == "judge" else None
    report = written.write(THREE).build()
    assert report.ok and [warning.path for warning in report.warnings] == ["raw/kiln.md"]
    assert "A glaze firing reaches 1240 degrees after nine hours." in written.everything()
    assert written.differences() == {}
    written.edit("tea.md", "two", "three")
    assert written.build().ok and not any("1240" in str(data) for data in written.asked("judge"))


def test_a_throttle_loses_nothing(written, monkeypatch):
    monkeypatch.setattr(gateway, "SHORTEST_PAUSE", 0.002)
    throttle = (429, "rate_limit_exceeded", "Slow down.", {})
    written.endpoint.fault = lambda _: throttle if 2 < len(written.endpoint.requests) < 15 else None
    assert written.write(notes(6)).build().ok and len(written.titles()) == 6


@pytest.mark.parametrize("is_scheduled", [False, True])
def test_the_ladder_waits_for_a_known_reset(written, is_scheduled):
    written.use(tables=NIGHTLY * is_scheduled).write({"kiln.md": KILN})
    written.go_down((429, "rate", "Weekly limit.", {"Retry-After": DAYS * 24 * 3600}))
    night = Night(written)
    if is_scheduled:
        night.at("01:00").tick("night")
        assert queue(written)["raw/kiln.md"].state == "given up"
        return
    written.build()
    written.recover()
    night.passes(step=3600, days=DAYS)
    assert night.runs == [] and queue(written)["raw/kiln.md"].state == "retrying"
    assert sum("Weekly limit" in message for message in night.messages) == 1
    night.passes(minutes=2)
    assert written.titles() == ["Kiln"]
