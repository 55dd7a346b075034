"""A real RabbitMQ, and real processes of `wiki worker`."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from assets.workers import tasks, workers_for
from tests.broker import Broker
from tests.conftest import WrittenFolder
from tests.notes import THREE
from tests.pdfs import Sheet, pdf_of
from wiki_build.errors import WikiError
from wiki_build.ingest.converters.loading import Loaded
from wiki_build.settings import ReadingSettings, WorkerSettings
from wiki_build.settings.models import ModelSettings

PDF = pdf_of(Sheet().heading("Glaze").paragraph("The blue glaze is fired twice."))
SOURCES = THREE | {"glaze.pdf": PDF, "damaged.pdf": b"%PDF-1.4 and no more"}
PARALLEL = 4


def wiki_of(folder):
    """Byte for byte, but for the log's times and its seal over them."""
    files = folder.wiki_files()
    log = files["log.md"].rstrip().rpartition("\n")[0]
    return files | {"log.md": re.sub(r"(?m)^(## \S+) \d\d:\d\d$", r"\1", log)}


@pytest.fixture
def broker(tmp_path_factory, monkeypatch):
    with closing(Broker(tmp_path_factory.mktemp("broker"))) as made:
        monkeypatch.setenv("WIKI_BROKER_URL", made.url)
        monkeypatch.delenv("WIKI_DATABASE_URL", raising=False)
        yield made.start()


def test_two_workers_build_the_same_wiki_though_one_is_killed(
    broker, written, tmp_path, monkeypatch
):
    def cluster():
        return workers_for(WorkerSettings("celery", min_size=0, timeout="3s"))

    def convert():
        return cluster().run(Loaded, tasks.Convert("a.pdf", PDF, ReadingSettings()))

    assert cluster().relay(ModelSettings(command=("agent",)), 10) is None
    assert cluster().relay(ModelSettings("openai/x", api_base="http://a:b@127.0.0.1"), 10) is None
    unattended = ThreadPoolExecutor().submit(convert)
    monkeypatch.setenv("MODEL_KEY", "key-of-the-build")
    model, endpoint = {"key_variable": "MODEL_KEY", "parallel": PARALLEL}, written.endpoint
    alone = WrittenFolder(tmp_path / "alone", endpoint).use(**model).write(SOURCES)
    expected = alone.json("build", status=1)
    endpoint.reset()
    with pytest.raises(WikiError, match=r"No worker has answered for \d+ s. Start one"):
        unattended.result()

    workers = {key: broker.start_worker(MODEL_KEY=key) for key in ("key-one", "key-two")}

    def kill_during_its_call(request):
        calls = zip(endpoint.requests, endpoint.keys, strict=False)
        if any(each is request and key == "key-one" for each, key in calls):
            workers["key-one"].kill()
            workers["key-one"].wait()
            return "hang"
        return None

    endpoint.fault = kill_during_its_call
    written.use(tables='[workers]\nexecutor = "celery"\nmin_size = 0', **model).write(SOURCES)
    broker.wait_for_workers(2)
    report = written.json("build", status=1)

    assert workers["key-one"].returncode == -9
    assert wiki_of(written) == wiki_of(alone) and "fired twice" in written.everything()
    assert report["sources"] == expected["sources"] and len(report["sources"]["failed"]) == 1
    calls = Counter(endpoint.keys)
    assert calls.keys() == workers.keys()
    assert 1 <= calls.total() - expected["model"]["calls"] <= PARALLEL
    assert "key-" not in broker.log() and "fired" not in broker.log()

    broker.close()
    with pytest.raises(WikiError, match=r"RabbitMQ at 127.0.0.1 cannot be used .*refused"):
        convert()
