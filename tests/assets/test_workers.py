"""Workers' tasks, the pool of processes, and the settings. Celery is in test_celery.py."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing, suppress

import msgspec
import psutil
import pytest
import yaml

from assets import instance
from assets.instance import has_default_storage, open_instance
from assets.workers import tasks, workers_for
from tests.fake_model import data_of
from tests.notes import KILN, THREE
from tests.pdfs import Sheet, pdf_of
from wiki_build.errors import UsageError, WikiError
from wiki_build.ingest.converters.interface import StoppedError, UnreadableError
from wiki_build.ingest.converters.isolation import stop_idle
from wiki_build.ingest.converters.loading import Loaded, load_text
from wiki_build.models.channel import Answer, Fault, Kind
from wiki_build.models.local import ENGLISH_MODEL, locate_model
from wiki_build.pipeline.embedding import Encoding, encode_shard
from wiki_build.settings import ReadingSettings, WorkerSettings, broker_url
from wiki_build.settings.models import ModelSettings
from wiki_build.store.ledger import open_ledger

PDF = ("a.pdf", pdf_of(Sheet().paragraph("The glaze is fired twice.")), ReadingSettings())


def performed(task, value_type, version=None):
    message = json.loads(json.dumps(msgspec.to_builtins(task)))
    outcome = tasks.perform(version or tasks.version_for(message), message)
    return tasks.value_of(json.loads(json.dumps(outcome)), value_type)


def ask(model):
    return performed(
        tasks.Ask(model, 100, 4096, "Say it.", '{"word":"水"}', {"type": "text"}), Answer
    )


def pool_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] * ("popen_loky" in " ".join(child.cmdline()))
    return found


@pytest.fixture
def pool():
    with closing(workers_for(WorkerSettings("processes", count=1, min_size=100))) as made:
        yield made


def test_a_pool_starts_for_enough_work_and_outlives_a_death(pool, tmp_path):
    (file := tmp_path / "a.pdf").write_bytes(b"small")
    assert pool.converting([file, tmp_path / "gone.pdf"]) == (load_text, None)
    file.write_bytes(PDF[1])
    convert, at_once = pool.converting([file])
    assert convert(*PDF) == load_text(*PDF) and at_once == 1
    with pytest.raises(UnreadableError, match="damaged"):
        convert("b.pdf", b"%PDF-1.4 and no more", ReadingSettings())

    # It takes seconds to load the model.
    (first,) = pool_processes()
    threading.Timer(0.3, first.kill).start()
    encoding = Encoding(locate_model(ENGLISH_MODEL, tmp_path), {"key": "A kiln that is new."})
    assert [*pool.encode(encoding)] == [*encode_shard(encoding)] and not first.is_running()
    pool.close()
    assert not pool_processes()


def test_a_task_that_kills_its_workers_is_not_tried_for_ever(pool, monkeypatch, tmp_path):
    def fatal(version, task):
        with (tmp_path / "tries").open("a") as tries:
            tries.write("x")
        os._exit(1)

    monkeypatch.setattr(tasks, "perform", fatal)
    for _ in range(2):
        with pytest.raises(WikiError, match="3 workers were lost over one task"):
            pool.run(Loaded, tasks.Convert(*PDF))
    assert (tmp_path / "tries").read_text() == "xxx"


def test_a_pool_runs_no_main_script_again_and_ends_with_a_killed_build(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from assets.workers import workers_for\n"
        "from wiki_build.settings import WorkerSettings\n"
        "print('started')\n"
        "workers_for(WorkerSettings('processes', count=1)).send('another version', {})\n"
        "print('sent', flush=True)\n"
        "input()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as build:
        assert [build.stdout.readline() for _ in range(2)] == ["started\n", "sent\n"]
        assert pool_processes(build.pid)
        build.kill()
        build.wait()
        # The pipe ends once no worker holds it.
        assert build.communicate(timeout=60)[0] == ""


def test_a_stopped_reader_costs_its_file_as_it_does_without_workers():
    stop_idle()  # A new reader must load its libraries first, which no machine does in time.
    with pytest.raises(StoppedError, match="was not read within"):
        performed(tasks.Convert(*PDF[:2], ReadingSettings(seconds=1e-6)), Loaded)


def test_a_worker_of_another_version_says_so():
    with pytest.raises(
        WikiError, match=r"another version \(.*pypdfium2==.*\) than the build \(old\)"
    ):
        performed(tasks.Convert(*PDF), Loaded, version="old")


def test_a_worker_calls_with_its_own_key_and_keeps_it(written, monkeypatch):
    monkeypatch.setenv("OWN", "the-workers-own-key")
    model = ModelSettings("openai/fake", api_base=written.endpoint.url, key_variable="OWN")
    assert ask(model).text == '{"word": "水"}'
    assert written.endpoint.keys == ["the-workers-own-key"]
    assert data_of(written.endpoint.requests[0]) == {"word": "水"}

    written.go_down((503, "busy", "No room for KEY.", {"Retry-After": "7"}))
    with pytest.raises(Fault) as raised:
        ask(model)
    fault = raised.value
    assert (fault.kind, fault.retry_after) == (Kind.THROTTLED, 7)
    assert "on the worker" in fault.what and "No room for [hidden]" in fault.cause


def test_half_a_surrogate_pair_in_a_reply_arrives():
    outcome = json.dumps({"value": msgspec.to_builtins(Answer("a\ud83d"))})
    assert tasks.value_of(json.loads(outcome), Answer).text == "a\ud83d"


def test_a_worker_runs_no_command(tmp_path):
    mark = tmp_path / "ran"
    with pytest.raises(WikiError, match="runs no `command`"):
        ask(ModelSettings(command=(sys.executable, "-c", f"open({str(mark)!r}, 'w')")))
    assert not mark.exists()


def test_what_celery_lacks_is_named(folder, monkeypatch):
    folder.write(THREE).configure('[workers]\nexecutor = "celery"')
    monkeypatch.delenv("WIKI_DATABASE_URL", raising=False)
    monkeypatch.setenv("WIKI_BROKER_URL", "amqp://wiki:pass/word@127.0.0.1/wiki")
    assert "WIKI_BROKER_URL does not name one" in folder.json("build", status=2)["error"]
    monkeypatch.setenv("WIKI_DATABASE_URL", "postgresql://wiki@127.0.0.1/wiki")
    with pytest.raises(UsageError, match="Install RabbitMQ as"):
        broker_url()
    monkeypatch.setitem(sys.modules, "celery", None)
    assert "extra `cluster`" in folder.json("build", status=2)["error"]


def test_a_history_in_postgresql_is_not_left_behind_unawares(folder, monkeypatch):
    folder.write({"kiln.md": KILN}).configure('[workers]\nexecutor = "celery"')
    monkeypatch.delenv("WIKI_DATABASE_URL", raising=False)
    assert has_default_storage(folder.project)
    (home := folder.project.dagster_home).mkdir(parents=True)
    (home / "dagster.yaml").write_text(yaml.safe_dump({"storage": instance.STORAGE}))
    assert "history is kept in PostgreSQL" in folder.json("build", status=2)["error"]


def test_another_storage_is_told_of_every_asset(folder, tmp_path):
    folder.write({"kiln.md": KILN}).json("build")

    def recorded():
        project = folder.project
        with open_ledger(project.ledger_file, write=True) as ledger, open_instance(project, ledger):
            return {asset.recorded for asset in ledger.assets.all().values()}

    assert recorded() == {True}
    (folder.root / "dagster.yaml").write_text(f"storage: {{sqlite: {{base_dir: {tmp_path}/new}}}}")
    assert recorded() == {False}
