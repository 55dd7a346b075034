"""The retry ladder and the quiet period, by a clock that the tests turn."""

import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.night import REJECTED, Night, failing_on
from tests.notes import BICYCLE, KILN, TEA, THREE
from wiki_build.answering.status import queue_of
from wiki_build.settings.schedules import Retry
from wiki_build.store import retries
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import QueueEntry

NIGHTLY = '[schedules.night]\ncron = "0 1 * * *"\n'
HANGS = """
import sys, time
from wiki_build.project import Project
from wiki_build.schedule.turns import taking_turn
with taking_turn(Project.open(sys.argv[1]), ""):
    print(flush=True)
    time.sleep(600)
"""


def queue(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        return {entry.path: entry for entry in queue_of(folder.project, ledger)}


def clock(stamp):
    return stamp[11:16]


@pytest.fixture
def stuck(written):
    """One source of two cannot be read by the writer."""
    written.write({"kiln.md": KILN, "tea.md": TEA}).endpoint.fault = failing_on("propane")
    return written


def test_tries_come_at_the_stated_times_through_a_restart_until_the_guard(stuck):
    stuck.use(top="stamp = true")
    night = Night(stuck)
    night.sense()
    assert stuck.titles() == ["Green tea"]
    assert "wiki_ingested" in (stuck.root / "raw/tea.md").read_text()
    assert (stuck.root / "raw/kiln.md").read_text() == KILN
    night.passes(step=20, minutes=4).passes(minutes=86)
    assert night.times == ["09:00", "09:01", "09:02", "09:03", "10:03"]
    entry = queue(stuck)["raw/kiln.md"]
    assert (entry.tries, clock(entry.next_try), clock(entry.guard)) == (5, "11:03", "15:00")
    assert "Not today" in entry.reason and night.messages == []

    night = Night(stuck).passes(hours=8)
    assert night.times == ["11:03", "12:03", "13:03", "14:03"]
    assert (queue(stuck)["raw/kiln.md"].state, len(night.messages)) == ("given up", 1)
    assert all(words in night.messages[0] for words in ("Gave up on raw/kiln.md", "raw/tea.md"))
    night.sense()
    assert len(night.runs) == 4


def test_a_source_that_lands_is_one_message_with_the_others(stuck):
    night = Night(stuck)
    night.sense()
    night.passes(minutes=2)
    stuck.recover()
    night.passes(hours=2)
    assert night.times == ["09:00", "09:01", "09:02", "09:03"]
    assert stuck.titles() == ["Green tea", "Kiln"] and queue(stuck) == {}
    (message,) = night.messages
    assert "Sources added (2): raw/kiln.md, raw/tea.md" in message
    assert stuck.differences() == {}


def test_a_person_tries_at_once_and_moves_no_rung_and_others_leave_it_alone(stuck):
    stuck.use(tables='[retry]\nquick_wait = "30m"').build()
    before = queue(stuck)["raw/kiln.md"]
    night = Night(stuck).at("09:10")
    stuck.build()
    assert set(stuck.asked()) == {"notes"} and queue(stuck)["raw/kiln.md"] == before

    stuck.write({"bicycle.md": BICYCLE}).endpoint.reset()
    night.sense()
    assert "Bicycle" in stuck.titles() and "propane" not in str(stuck.endpoint.requests)
    assert queue(stuck)["raw/kiln.md"] == before
    assert [(p.path, p.reason) for p in night.report.sources.failed] == [
        ("raw/kiln.md", before.reason)
    ]
    # An edit is a new start.
    stuck.edit("kiln.md", "propane", "wood")
    night.sense()
    assert queue(stuck) == {} and "Kiln" in stuck.titles()


def test_status_shows_the_queue_and_the_schedules(stuck):
    stuck.use(tables=NIGHTLY + '[watch]\nquiet = "0s"').now = datetime.now()
    Night(stuck).tick("night")
    status, text = stuck.json("status"), stuck.run("status").stdout
    (entry,), (job,) = status["queue"], status["jobs"]
    assert (entry["path"], entry["state"], entry["tries"]) == ("raw/kiln.md", "retrying", 1)
    assert job["last_tick"] and not job["last_success"] and clock(job["next_tick"]) == "01:00"
    assert f"next try {entry['next_try'][:19].replace('T', ' ')}" in text
    assert "Not today" in text and "last success never" in text


def test_at_the_guard_nothing_new_starts_and_what_was_paid_for_is_kept(written):
    written.write(THREE).use(tables=NIGHTLY + '[retry]\nguard = "07:00"', parallel=1)

    def slowly(request):
        written.now += timedelta(hours=4)

    written.endpoint.fault = slowly
    night = Night(written).at("01:00")
    night.tick("night")
    assert written.asked() == ["notes", "notes"]
    assert {entry.state for entry in queue(written).values()} == {"given up"}
    assert len(night.messages) == 1 and "time guard" in night.messages[0]

    written.recover()
    written.endpoint.reset()
    night.at("00:59", days=1).passes(minutes=2)
    assert len(written.asked("notes")) == 1 and len(written.titles()) == 3 and not queue(written)


def test_a_sleep_in_the_middle_of_a_build_puts_its_guard_off(written, monkeypatch):
    written.write(THREE).use(tables=NIGHTLY + '[retry]\nguard = "07:00"', parallel=1)

    def sleep(request):
        written.now += timedelta(hours=8)
        later = SimpleNamespace(time=lambda: time.time() + 8 * 3600, monotonic=time.monotonic)
        monkeypatch.setattr("wiki_build.pipeline.queue.time", later)
        written.recover()

    written.endpoint.fault = sleep
    Night(written).at("01:00").tick("night")
    assert written.now.hour == 9 and len(written.titles()) == 3 and not queue(written)


def test_a_window_that_was_slept_through_is_made_up_once_at_its_full_length(written):
    written.use(tables=NIGHTLY + '[retry]\nguard = "04:00"').write({"tea.md": TEA})
    night = Night(written).at("01:00")
    night.tick("night")
    written.write({"kiln.md": KILN}).endpoint.fault = failing_on("propane")
    night.at("10:29", days=3).passes(hours=6)
    assert night.times[1:] == ["10:30", "10:31", "10:32", "10:33", "11:33", "12:33"]
    assert clock(queue(written)["raw/kiln.md"].guard) == "13:30"
    # Dagster's own tick for that night comes to nothing.
    assert "served already" in night.tick("night")

    # The next night has a new ladder, and nothing new to tell.
    told = len(night.messages)
    night.at("00:59", days=1).passes(hours=4)
    assert night.times[7:] == ["01:00", "01:01", "01:02", "01:03", "02:03", "03:03"]
    assert len(night.messages) == told


def test_a_try_that_was_slept_through_is_made_up_once(stuck):
    stuck.use(tables="[retry]\nquick_retries = 0")
    night = Night(stuck)
    night.sense()
    night.at("20:00").look()
    assert night.times == ["09:00", "20:00"]
    assert clock(queue(stuck)["raw/kiln.md"].guard) == "02:00"
    night.at("08:00", days=1).passes(minutes=30)
    assert len(night.runs) == 2 and queue(stuck)["raw/kiln.md"].state == "given up"


def test_a_tick_does_not_hurry_a_ladder(stuck):
    stuck.use(tables='[schedules.often]\ncron = "*/5 * * * *"\n[retry]\nquick_retries = 0')
    night = Night(stuck)
    night.tick("often")
    assert night.passes(minutes=70).times == ["09:00", "10:00"]


def test_retries_stay_within_the_cap_of_their_schedule(written):
    own = f'model = {{ name = "openai/cheap", api_base = "{written.endpoint.url}" }}\n'
    written.write(THREE).use(tables=NIGHTLY + own + "budget = { run_tokens = 4500 }")
    night = Night(written).at("01:00")
    night.tick("night")
    assert night.passes(hours=2).times == ["01:00"]
    assert {request["model"] for request in written.endpoint.requests} == {"cheap"}
    assert 0 < night.report.model.tokens <= 4500 and "budget.run_tokens" in night.messages[0]
    waiting = queue(written)
    assert {entry.state for entry in waiting.values()} == {"capped"}
    # The project's own writer goes on from there, without a cap.
    assert written.build().ok and len(written.asked("notes")) == len(waiting) < 3
    assert written.differences() == {}


def test_a_build_that_fails_whole_or_is_killed_climbs_the_same_ladder(folder):
    folder.write({"kiln.md": KILN}).configure('sources = ["raw", "usb"]')
    night = Night(folder)
    night.sense()
    night.sense()
    assert night.passes(minutes=5).times == ["09:00", "09:01", "09:02", "09:03"]
    assert "no folder usb/" in queue(folder)["the build"].reason

    (folder.root / "usb").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", HANGS, folder.root], stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        assert night.passes(hours=1).times[4:] == []
        run.kill()
    night.passes(minutes=1)
    assert "cut short" in queue(folder)["the build"].reason
    night.passes(minutes=1)
    assert folder.titles() == ["Kiln"] and queue(folder) == {}


def test_a_bad_file_is_given_up_and_told_once(folder):
    folder.write({"kiln.md": KILN, "photo.txt": b"\x89PNG\0\0\0"})
    folder.configure(NIGHTLY + '[retry]\nguard = "90s"')
    night = Night(folder).at("01:00")
    night.tick("night")
    night.passes(minutes=5)
    folder.write({"tea.md": TEA})
    night.at("00:59", days=1).passes(minutes=5)
    assert night.times == ["01:00", "01:01", "01:00"]
    assert ["photo.txt" in message for message in night.messages] == [True, False]


def test_an_autosave_buys_nothing_until_the_file_lies_unchanged(written):
    written.write({"kiln.md": KILN}).build()
    written.endpoint.reset()
    night = Night(written)
    for old, new in (("nine hours.", "te"), ("after te", "after ten ho"), ("ten ho", "ten hours.")):
        written.edit("kiln.md", old, new)
        os.utime(written.root / "raw/kiln.md", (0, written.now.timestamp()))
        # The sensor is held to it as well as the watcher.
        night.sense() if new == "te" else night.save()
        assert night.report.ok and "nine hours" not in written.everything()
        night.passes(step=10, seconds=20)
    assert written.endpoint.requests == [] and night.messages == []
    night.passes(step=10, minutes=2)
    assert len(written.asked("notes")) == 1 and "ten hours." in str(written.asked("notes"))
    assert queue(written) == {} and len(night.messages) == 1 and written.differences() == {}


@pytest.mark.parametrize("builds", ["free", "none"])
def test_paid_work_can_be_left_to_the_night(written, builds):
    written.write({"kiln.md": KILN, "tea.md": TEA})
    written.use(tables=f'{NIGHTLY}[watch]\nbuilds = "{builds}"').build()
    written.write({"bicycle.md": BICYCLE}).delete("tea.md")
    written.endpoint.reset()
    night = Night(written)
    night.save()
    night.passes(minutes=5).sense()
    assert written.endpoint.requests == []
    assert ("Green tea" in written.titles()) == (builds == "none")
    night.at("01:00", days=1).tick("night")
    assert written.titles() == ["Bicycle", "Kiln"] and queue(written) == {}


def test_a_new_model_is_not_paid_for_unattended(written):
    written.write({"kiln.md": KILN}).build()
    written.use(name="openai/other").go_down(REJECTED)
    Night(written).sense()
    assert queue(written) == {} and written.json("status")["keeps_outdated"]


@given(st.integers(0, 5), st.integers(1, 90), st.integers(1, 5000), st.integers(0, 20000))
def test_any_ladder_keeps_its_waits_and_ends_before_its_guard(quick, short, long, guard):
    retry = Retry(quick, f"{short}s", f"{max(long, guard // 50)}s", f"{guard}s")
    entry, tries = QueueEntry(next_try=0), []
    while entry.next_try is not None:
        tries.append(entry.next_try)
        entry = retries.failed(retries.as_of(entry, entry.next_try), "no", entry.next_try, retry)
    waits = [short] * quick + [max(long, guard // 50)] * len(tries)
    assert [b - a for a, b in pairwise(tries)] == waits[: len(tries) - 1]
    assert tries[-1] < max(guard, 1) and tries[-1] + waits[len(tries) - 1] >= guard


def test_a_clock_time_holds_when_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")
    start = datetime(2030, 3, 30, 23, tzinfo=zone).timestamp()
    assert retries.guard_after(start, Retry(guard="07:00"), zone) - start == 7 * 3600
