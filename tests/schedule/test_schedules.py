"""Jobs on schedules and the news of them, by a clock that the tests turn."""

import json
import sys
from datetime import UTC, datetime

import pytest

from tests.hook import Hook
from tests.night import REJECTED, Night
from tests.notes import BICYCLE, KILN, TEA
from tests.schedule.test_ladder import NIGHTLY, queue
from wiki_build.answering.status import jobs_of
from wiki_build.schedule.news import Notifier
from wiki_build.store.ledger import open_ledger


def script(name, code, when='cron = "0 1 * * *"'):
    command = json.dumps([sys.executable, "-X", "utf8", "-c", code], ensure_ascii=False)
    return f'[schedules."{name}"]\njob = "script"\ncommand = {command}\n{when}\n'


def jobs(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        return {job.name: job for job in jobs_of(folder.project, ledger)}


@pytest.fixture
def hook():
    with Hook() as receiver:
        yield receiver


def test_a_tick_with_nothing_to_do_starts_no_run_and_tells_nothing(folder, hook):
    folder.write({"kiln.md": KILN}).configure(f'{NIGHTLY}[notify]\nurl = "{hook.url}"')
    night = Night(folder).at("01:00")
    assert night.tick("night") == ""
    assert night.at("01:00", days=1).tick("night") == "There is nothing to do."
    assert len(night.runs) == 1 and [body["changes"]["added"] for body in hook.bodies] == [
        ["raw/kiln.md"]
    ]
    job = jobs(folder)["night"]
    assert job.last_tick == job.last_success and job.last_tick.startswith("2030-01-02T01:00")


def test_a_schedule_keeps_its_own_time_zone(folder):
    folder.configure(script("tea", "pass", 'cron = "30 6 * * *"\ntimezone = "Asia/Shanghai"'))
    next_tick = datetime.fromisoformat(jobs(folder)["tea"].next_tick)
    assert f"{next_tick.astimezone(UTC):%H:%M}" == "22:30"


def test_jobs_follow_each_other_and_read_what_the_last_one_gave(folder):
    fetch = f"open('raw/tea.md', 'w').write({TEA!r}); print('fetched')"
    folder.write({"kiln.md": KILN}).configure(
        script("fetch", fetch)
        + 'tell = false\n[schedules.compile]\nafter = "fetch"\n[watch]\nquiet = "0s"\n'
        + script("汇报", "import sys; print('读到', sys.stdin.read())", 'after = "compile"')
    )
    night = Night(folder).at("01:00")
    night.tick("fetch")
    assert [name for _, name in night.runs] == ["fetch", "compile", "汇报"]
    (message,) = night.messages
    assert "汇报: 读到 Sources added (2): raw/kiln.md, raw/tea.md" in message
    assert "fetched" not in message
    # A build with nothing to do does not start, and is followed by nothing.
    night.at("01:00", days=1).tick("fetch")
    assert [name for _, name in night.runs[3:]] == ["fetch"]


def test_a_follower_that_fails_has_no_success_and_needs_a_person(folder):
    follower = script("b", "exit(1)", 'after = "a"')
    folder.configure(script("a", "pass") + follower + '[retry]\nguard = "90s"')
    night = Night(folder).at("01:00")
    night.tick("a")
    night.passes(minutes=3)
    assert jobs(folder)["a"].last_success and jobs(folder)["b"].last_success is None
    assert [need["path"] for need in folder.json("status")["needs_you"]] == ["schedule b"]


def test_even_a_first_tick_is_made_up(folder):
    folder.configure(script("a", "pass"))
    night = Night(folder).passes(hours=1)
    assert night.runs == [] and night.at("08:00", days=1).passes(hours=1).runs == [("08:01", "a")]


def test_settings_that_stay_broken_are_told_once(folder):
    project, messages = folder.project, []
    notifier = Notifier(messages.append)
    for minute in range(30):
        Night(folder).at(f"10:{minute}")
        notifier.look(project, "wiki.toml is not valid TOML.")
        assert len(messages) == (minute >= 10)
    assert "wiki.toml is not valid TOML." in messages[0]


def test_a_follower_runs_also_when_the_watcher_did_the_work(folder):
    folder.write({"kiln.md": KILN}).configure(NIGHTLY + script("copy", "pass", 'after = "night"'))
    folder.build()
    night = Night(folder).at("01:00")
    night.tick("night")
    night.at("01:00", days=1).tick("night")
    assert night.runs == [("01:00", "copy")] and night.messages == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (script("a", "import sys; sys.exit('disk 3 is full')"), "status 1: disk 3 is full"),
        (script("a", "import time; time.sleep(60)") + 'timeout = "0.1s"', "Raise `timeout`"),
        (
            '[schedules.a]\njob = "script"\ncommand = ["./no"]\ncron = "0 1 * * *"',
            "Correct `command`",
        ),
    ],
)
def test_a_script_that_fails_climbs_the_ladder_and_is_told_once(folder, text, cause):
    follower = script("b", "print(1)", 'after = "a"')
    folder.configure(f'{text}\n{follower}[retry]\nquick_retries = 1\nguard = "2h"')
    night = Night(folder).at("01:00")
    night.tick("a")
    night.passes(hours=3).at("00:59", days=1).passes(hours=3)
    assert night.runs == [(time, "a") for time in ("01:00", "01:01", "02:01")] * 2
    (message,) = night.messages
    assert "Gave up on schedule a" in message and cause in message
    assert jobs(folder)["a"].last_success is None


def test_a_standing_question_is_told_only_when_its_answer_changes(folder):
    question = 'job = "ask"\nquestion = "How many degrees does a glaze firing reach?"'
    folder.write({"kiln.md": KILN}).configure(NIGHTLY + question)
    night = Night(folder).at("01:00")
    changes = [
        lambda: None,
        lambda: None,
        lambda: folder.edit("kiln.md", "# Kiln\n", "# Kiln\n\n\n"),
        lambda: folder.edit("kiln.md", "1240", "1280"),
    ]
    counts = []
    for change in changes:
        change()
        folder.build()
        night.at("01:00", days=1).tick("night")
        counts.append((len(night.runs), len(night.messages)))
    assert counts == [(1, 1), (1, 1), (2, 1), (3, 2)]
    assert "1280 degrees" in night.messages[1] and "raw/kiln.md:7-7" in night.messages[1]


def test_a_question_waits_for_its_model_instead_of_telling_another_answer(written):
    model = f'model = {{ name = "openai/own", api_base = "{written.endpoint.url}" }}'
    asks = f'job = "ask"\nquestion = "What does the kiln burn?"\n{model}'
    written.write({"kiln.md": KILN}).use(tables=NIGHTLY + asks).build()
    written.go_down(REJECTED)
    night = Night(written).at("01:00")
    night.tick("night")
    assert (
        night.messages == [] and "navigator (openai/own)" in queue(written)["schedule night"].reason
    )
    written.recover()
    assert "propane" in night.passes(minutes=1).messages[0]


def test_health_tells_only_of_new_findings(folder):
    folder.write({"kiln.md": KILN}).configure(NIGHTLY + 'job = "health"')
    folder.build()
    night = Night(folder).at("01:00")
    night.tick("night")
    before = len(night.messages)
    folder.type("concepts/kiln.md", "raw/kiln.md#L3", "raw/gone.md#L3")
    for _ in range(2):
        night.at("01:00", days=1).tick("night")
    assert len(night.runs) == 3 and len(night.messages) == before + 1
    assert "gone.md" in night.messages[-1] and folder.project.health_report.exists()


def test_an_overdue_job_is_told_once_and_a_sleep_is_no_cause(folder):
    folder.configure(script("a", "pass"))
    night = Night(folder).at("01:00")
    night.tick("a")
    night.at("12:00", days=2).passes(hours=1)
    assert len(night.runs) == 2 and night.messages == []

    # Nothing ticks any more.
    messages, notifier = [], Notifier(lambda text: messages.append((f"{folder.now:%H:%M}", text)))
    for minute in range(50, 200):
        night.at(f"{minute // 60}:{minute % 60}", days=minute == 50)
        notifier.look(folder.project)
    assert [time for time, _ in messages] == ["01:15"] and "Overdue: schedule a" in messages[0][1]
    assert jobs(folder)["a"].overdue


def test_saves_are_gathered_into_few_messages(folder):
    night = Night(folder)
    for name, text in (("kiln.md", KILN), ("tea.md", TEA), ("bicycle.md", BICYCLE)):
        folder.write({name: text})
        night.save()
        night.passes(minutes=2)
    assert len(night.messages) == 1
    assert "raw/bicycle.md, raw/tea.md" in night.passes(minutes=10).messages[1]


def test_a_message_that_is_refused_is_kept_and_sent_later(folder, hook):
    folder.configure(script("a", "print('hello')") + f'[notify]\nurl = "{hook.url}"')
    hook.status = 403
    night = Night(folder).at("01:00")
    night.tick("a")
    night.passes(minutes=30)
    assert len(hook.bodies) == 4 and queue(folder)["the webhook"].tries == 4
    hook.status = 200
    Night(folder).passes(hours=2)
    assert len(hook.bodies) == 5 and "a: hello" in hook.bodies[4]["text"] and not queue(folder)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[retry]\nquick_wait = "1 minute"', '`quick_wait` must be a duration such as "30s"'),
        ('[retry]\nslow_wait = "0s"', "longer than 0"),
        ('[retry]\nguard = "25:00"', 'clock time such as "07:00"'),
        (NIGHTLY + '[schedules.a]\ncron = "nightly"', "at `schedules.a`"),
        ('[schedules.a]\ncron = "0 0 31 2 *"', "`cron` must be"),
        ("[schedules.a]", "either `cron` or `after`"),
        (NIGHTLY + 'timezone = "Mars/Olympus"', "`timezone` must be"),
        (NIGHTLY + 'job = "ask"', "needs a `question`"),
        (NIGHTLY + 'model = { name = "openai/x" }', "stands in for [models.writer]"),
        ('[schedules.a]\nafter = "b"', "names no schedule"),
        ('[schedules.a]\nafter = "b"\n[schedules.b]\nafter = "a"', "in a circle"),
    ],
)
def test_a_bad_setting_is_named(folder, text, words):
    folder.configure(text)
    error = folder.json("status", status=2)["error"]
    assert "wiki.toml" in error and words in error


def test_the_gate_holds_a_clipping_back_until_the_tick_after_it_is_switched_on(folder):
    folder.write({"kiln.md": f"---\nkeep: true\nread: true\n---\n{KILN}"})
    folder.configure(f'{NIGHTLY}[gate]\nswitches = ["keep", "read"]')
    night, seen = Night(folder).at("01:00"), []
    night.tick("night")
    for keep, read in ((False, False), (True, False), (True, True), (False, True)):
        folder.write({"tea.md": f"---\nkeep: {keep}\nread: {read}\n---\n{TEA}"})
        night.at("01:00", days=1).tick("night")
        seen.append((len(night.runs), "sealed tin" in folder.everything()))
    assert seen == [(1, False), (1, False), (2, True), (3, False)]


def test_doctor_tries_the_webhook_only_when_asked(folder, hook):
    folder.configure(f'[notify]\nurl = "{hook.url}"')
    assert folder.json("doctor")["checks"][-1]["name"] == "webhook" and hook.bodies == []
    assert folder.json("doctor", "--notify")["ok"] and len(hook.bodies) == 1
    hook.status = 404
    assert not folder.json("doctor", "--notify", status=1)["ok"]
