"""The queue where schedules, caps, shared pages and settings meet."""

import os
import random
from datetime import timedelta

import pytest

from tests.fake_model import kind_of
from tests.night import REJECTED, Night, failing_on
from tests.notes import BICYCLE, KILN, TEA, THREE, note
from tests.schedule.test_ladder import NIGHTLY, queue
from tests.schedule.test_schedules import jobs, script
from wiki_build.schedule.turns import change_to_build, taking_turn
from wiki_build.store.ledger import open_ledger
from wiki_build.tools import reviewing

SHARING = {"kiln.md": KILN, "shelves.md": note("Kiln", "Its shelves are washed with alumina.")}
BINARY = b"\x89PNG\0\0\0"


def test_free_builds_ask_about_no_unchanged_source_either(written):
    written.write(SHARING).use("verbatim").build()
    written.use("distill", tables='[watch]\nbuilds = "free"').endpoint.reset()
    night = Night(written)
    night.sense()
    night.passes(minutes=3)
    assert written.endpoint.requests == [] and queue(written)["raw/kiln.md"].state == "scheduled"
    written.use("distill")
    night.passes(minutes=1)
    assert queue(written) == {} and written.titles() == ["Kiln"]


def test_a_cap_counts_what_a_try_spent_before_it_failed_whole(written):
    written.write({f"{n}.md": note(f"Crate {n}", f"It holds {n * 7} nails.") for n in range(9)})
    written.use(tables=NIGHTLY + "budget = { run_tokens = 6000 }")
    written.file("").mkdir()
    written.file("concepts").write_text("in the way")
    night = Night(written).at("01:00")
    night.tick("night")
    assert len(night.passes(minutes=3).runs) > 1
    with open_ledger(written.project.ledger_file) as ledger:
        assert 0 < sum(day.tokens for day in ledger.spending.all().values()) <= 6000


def test_a_later_tick_keeps_the_window_open_for_what_is_still_retried(written):
    hourly = '[schedules.often]\ncron = "0 * * * *"\n' + script("then", "pass", 'after = "often"')
    written.use(tables=hourly + '[retry]\nquick_retries = 0\nslow_wait = "25m"')
    written.write({"kiln.md": KILN, "photo.txt": BINARY}).endpoint.fault = failing_on("propane")
    night = Night(written)
    night.tick("often")
    written.write({"tea.md": TEA}).delete("photo.txt")
    night.passes(step=300, minutes=90)
    assert "Green tea" in written.titles() and jobs(written)["often"].last_success is None
    written.recover()
    night.passes(step=300, hours=2)
    assert [run for run in night.runs if run[1] == "then"] == [("10:40", "then")]


def test_a_source_that_was_given_up_holds_no_other_on_its_page_back(written):
    written.write(SHARING).use(tables='[retry]\nguard = "90s"').build()
    written.endpoint.fault = lambda request: REJECTED if kind_of(request) == "review" else None
    written.edit("kiln.md", "nine", "ten")
    night = Night(written)
    night.save()
    night.passes(minutes=5)
    assert [entry.state for entry in queue(written).values()] == ["given up"] * 2
    written.recover()
    written.edit("kiln.md", "ten", "eleven")
    night.sense()
    assert queue(written) == {} and written.differences() == {}


def test_a_forced_target_leaves_no_work_behind_and_a_decision_does(written):
    written.write(THREE).build()
    written.build("raw/kiln.md", force=True)
    assert not change_to_build(written.project)
    reviewing.rename(written.project, "Kiln", "Oven")
    assert change_to_build(written.project)


def test_a_bad_file_gives_a_tick_nothing_to_do(written):
    written.use(tables='[schedules.often]\ncron = "*/5 * * * *"\n[retry]\nquick_retries = 0')
    night = Night(written.write({"photo.txt": BINARY}))
    night.sense()
    night.passes(step=600, hours=6).runs.clear()
    written.write({"kiln.md": KILN}).endpoint.fault = failing_on("propane")
    night.sense()
    assert night.passes(step=300, minutes=55).times == ["15:00"]


def test_what_a_person_has_seen_or_stopped_is_no_news(written):
    written.write(THREE).use(tables="[budget]\nrun_tokens = 4500\n" + script("a", "pass"))
    assert not written.build().ok
    with pytest.raises(KeyboardInterrupt), taking_turn(written.project, "a") as turn:
        turn.is_cancelled = True
        raise KeyboardInterrupt
    night = Night(written).passes(minutes=5)
    assert night.runs == night.messages == [] and queue(written)["schedule a"].state == "given up"


def test_what_stops_every_build_is_told_once_and_ends_with_any_success(folder):
    folder.write({"kiln.md": KILN})
    folder.configure(f'sources = ["raw", "usb"]\n{NIGHTLY}[retry]\nguard = "90s"')
    night = Night(folder).at("01:00")
    night.tick("night")
    night.passes(minutes=5).sense()
    assert len(night.passes(minutes=5).messages) == 1 and len(queue(folder)) == 2
    (folder.root / "usb").mkdir()
    assert folder.build().ok and queue(folder) == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_day_ends_with_an_empty_queue_and_the_wiki_of_a_full_build(written, seed):
    chance, night = random.Random(seed), Night(written)
    mode, builds = ("distill", "verbatim")[seed % 2], ("all", "all", "free")[seed % 3]
    written.write({"bicycle.md": BICYCLE})
    written.use(mode, tables=f'{NIGHTLY}[watch]\nbuilds = "{builds}"\n[retry]\nguard = "2h"')

    def save():
        name, fact = f"{chance.choice('abc')}.md", f"It holds {chance.randrange(99)} crates."
        written.write({name: note(chance.choice(["Shed", "Shed", "Barn"]), fact)})
        os.utime(written.root / "raw" / name, (0, written.now.timestamp()))
        written.endpoint.reset()
        chance.choice([night.save, night.sense])()
        assert fact not in str(written.endpoint.requests)

    def fail():
        written.endpoint.fault = failing_on(chance.choice(["crates", "Shed", "statements"]))

    def sleep():
        written.now += timedelta(hours=chance.choice([3, 20]))

    steps = [save, save, save, fail, written.recover, sleep, lambda: night.passes(minutes=3)]
    for _ in range(12):
        chance.choice(steps)()
    written.recover()
    night.passes(step=1800, hours=30)
    runs = len(night.runs)
    assert queue(written) == {} and written.differences() == {}
    assert len(night.passes(step=1800, hours=30).runs) == runs
