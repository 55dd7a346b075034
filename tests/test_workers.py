"""Work in other processes. Those tests that need PostgreSQL are in test_workers_cluster.py."""

import sqlite3
import sys
import threading
import time
from contextlib import closing

import dagster as dg
import pytest

from assets.instance import open_instance
from assets.workers import messages
from assets.workers.crew import Crew
from assets.workers.dispatcher import Dispatcher
from assets.workers.mailbox import BUILD, Mailbox
from assets.workers.roster import Roster
from assets.workers.shift import Shift
from assets.workers.tasks import answer_from, perform
from scripts.compare_workers import wiki_of, work_of
from tests.conftest import WrittenFolder
from tests.fake_model import data_of
from tests.notes import KILN, THREE
from wiki_build.build.extract import Reading, read_shard
from wiki_build.errors import WikiError
from wiki_build.hashing import code_version
from wiki_build.ledger.store import open_ledger
from wiki_build.models.channel import Fault, Kind
from wiki_build.settings import ModelSettings, ReadingSettings

READ = messages.Read([Reading("kiln", KILN, "markdown", ReadingSettings())])


def call_to(model):
    return messages.Call(model, "Say it.", '{"word":"水"}', {"type": "text"}, 100, 4096)


def test_processes_build_the_same_wiki_and_a_small_edit_starts_none(written, tmp_path):
    # With the command's clock, so that the dates agree.
    alone = WrittenFolder(tmp_path / "alone", written.endpoint).write(THREE)
    alone.json("build")
    calls = len(written.endpoint.requests)
    written.use(tables='[workers]\nexecutor = "processes"\nmin_size = 0').write(THREE)
    report = written.json("build")

    assert wiki_of(written.root) == wiki_of(alone.root)
    assert not written.differences()
    statuses, steps = work_of(written.root)
    assert statuses == ["SUCCESS"] and len({step["worker"] for step in steps}) == 2
    assert sum(step["sources read"] for step in steps) == 3
    assert sum(step["model calls"] for step in steps) == calls == report["model"]["calls"]
    assert sum(step["passages embedded"] for step in steps) == report["embedded"] > 0

    written.use(tables='[workers]\nexecutor = "processes"').edit("kiln.md", "nine", "ten")
    assert written.json("build")["model"]["calls"]
    assert work_of(written.root) == ([], [])


@pytest.fixture
def mailbox(tmp_path):
    box = Mailbox(f"sqlite:///{tmp_path}/mail.db", "project/one")
    box.open()
    yield box
    box.close()
    box.disconnect()


@pytest.fixture
def dispatcher(mailbox):
    lost = []
    made = Dispatcher(mailbox, 1.5, lost.append, lambda seconds: None)
    made.lost = lost
    yield made
    made.stop()


def unread(mailbox):
    with closing(sqlite3.connect(mailbox.url.removeprefix("sqlite:///"))) as database:
        return [box for (box,) in database.execute("select box from wiki_mail")]


def take_order(mailbox, worker):
    for _ in range(200):
        mailbox.send(BUILD, messages.Alive(worker, code_version()))
        if orders := mailbox.receive(worker, messages.Order):
            return orders[0]
        time.sleep(0.05)
    pytest.fail("No order came.")


@pytest.mark.parametrize("says_so", [False, True])
def test_the_task_of_a_lost_worker_goes_to_another(mailbox, dispatcher, says_so):
    outcome = dispatcher.submit(READ)
    assert take_order(mailbox, "first").task == READ
    if says_so:
        mailbox.send(BUILD, messages.Leaving("first"))
    second = threading.Thread(target=Shift(mailbox, "second", 30).work, daemon=True)
    second.start()
    assert outcome.result(20).by_source == read_shard(READ.readings)
    dispatcher.stop()
    assert dispatcher.lost[0].worker == "first"

    mailbox.close()
    second.join(20)
    assert not second.is_alive() and unread(mailbox) == []


def test_a_worker_of_another_version_ends_the_build(mailbox, dispatcher):
    outcome = dispatcher.submit(READ)
    mailbox.send(BUILD, messages.Alive("old:1", "another"))
    with pytest.raises(WikiError, match="old:1 runs another version"):
        outcome.result(20)
    with pytest.raises(WikiError, match="another version"):
        dispatcher.submit(READ)


def test_workers_leave_a_silent_build_and_delete_its_text(mailbox):
    mailbox.send("another", messages.Order(0, READ))
    Shift(mailbox, "worker", 0.1).work()
    assert unread(mailbox) == []
    woken = Dispatcher(mailbox, 30, print, lambda seconds: None)
    with pytest.raises(WikiError, match="silent for too long"):
        woken.submit(READ).result(20)


def test_a_build_clears_what_its_project_left_and_nothing_else(mailbox):
    mailbox.send("worker", messages.Order(0, READ))
    for name in ("other/one", "project/two"):
        Mailbox(mailbox.url, name).open()
    assert sorted(unread(mailbox)) == ["other/one", "project/two"]


def test_batches_wait_for_a_free_worker_and_calls_do_not():
    roster = Roster()
    roster.workers = {"a": 0, "b": 0}
    outcomes = [roster.add(READ) for _ in range(5)]
    assert [worker for worker, _ in roster.assign()] == ["a", "b", "a", "b"]
    roster.add(call_to(ModelSettings("openai/fake")))
    assert [(worker, order.number) for worker, order in roster.assign()] == [("a", 5)]
    roster.finish(1, "first")
    roster.finish(1, "late")
    assert outcomes[1].result(0) == "first"
    assert [(worker, order.number) for worker, order in roster.assign()] == [("b", 4)]


def test_a_task_that_kills_its_workers_is_not_handed_out_for_ever():
    roster = Roster()
    roster.add(READ)
    with pytest.raises(WikiError, match="3 workers were lost over the same task, the last being c"):
        for worker in "abcd":
            roster.workers[worker] = 0
            assert list(roster.assign())
            roster.lose(worker)


def test_a_worker_calls_with_its_own_key_and_keeps_it(written, monkeypatch):
    monkeypatch.setenv("OWN", "the-workers-own-key")
    call = call_to(ModelSettings("openai/fake", api_base=written.endpoint.url, key_variable="OWN"))
    assert answer_from(perform(call, "far:1")).text == '{"word": "水"}'
    assert written.endpoint.keys == ["the-workers-own-key"]
    assert data_of(written.endpoint.requests[0]) == {"word": "水"}

    written.go_down((503, "busy", "No room for KEY.", {"Retry-After": "7"}))
    with pytest.raises(Fault) as raised:
        answer_from(perform(call, "far:1"))
    fault = raised.value
    assert (fault.kind, fault.retry_after) == (Kind.THROTTLED, 7)
    assert "far:1" in fault.what and "No room for [hidden]" in fault.cause


def test_commands_and_addresses_with_a_login_stay_with_the_build(folder, tmp_path):
    folder.configure('[workers]\nexecutor = "processes"\nmin_size = 0')
    crew = Crew(folder.project, dg.DagsterInstance.ephemeral(), "run")
    mark = tmp_path / "ran"
    command = ModelSettings(command=(sys.executable, "-c", f"open({str(mark)!r}, 'w')"))
    assert crew.relay(command, 10**6) is None
    assert crew.relay(ModelSettings("openai/x", api_base="http://a:b@127.0.0.1/v1"), 10**6) is None
    assert "runs no `command`" in perform(call_to(command), "far:1").message
    assert not mark.exists()


def test_what_celery_lacks_is_named(folder, monkeypatch):
    folder.write(THREE).configure('[workers]\nexecutor = "celery"')
    monkeypatch.delenv("WIKI_DATABASE_URL", raising=False)
    assert "WIKI_DATABASE_URL does not name one" in folder.json("build", status=2)["error"]
    monkeypatch.setitem(sys.modules, "dagster_celery", None)
    assert "extra `cluster`" in folder.json("build", status=2)["error"]


def test_another_storage_is_told_of_every_asset(folder, tmp_path):
    folder.write({"kiln.md": KILN}).json("build")

    def recorded():
        project = folder.project
        with open_ledger(project.ledger_file, write=True) as ledger, open_instance(project, ledger):
            return {asset.recorded for asset in ledger.assets.all().values()}

    assert recorded() == {True}
    (folder.root / "dagster.yaml").write_text(f"storage: {{sqlite: {{base_dir: {tmp_path}/new}}}}")
    assert recorded() == {False}
