"""Real PostgreSQL, Celery workers and signals. `make test-cluster` runs these."""

import os
import re
import signal
import threading
import time

import dagster as dg
import pytest
import sqlalchemy as sql
from dagster_celery import celery_executor

from assets.instance import DEFAULTS
from assets.workers.broker import celery_options
from assets.workers.database import DAGSTER_STORAGE, check_cluster, cluster_url
from scripts.cluster import Cluster
from scripts.compare_workers import (
    CELERY,
    KEYS,
    SAMPLE,
    compare,
    make_project,
    start,
    succeed,
    work_of,
)
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel

pytestmark = pytest.mark.cluster


@pytest.fixture
def cluster(monkeypatch):
    with Cluster() as started:
        monkeypatch.setenv("WIKI_DATABASE_URL", started.url)
        check_cluster()
        yield started


@pytest.fixture
def endpoint():
    with Endpoint(FakeModel()) as started:
        yield started


def rows(query):
    with sql.create_engine(cluster_url(), poolclass=sql.NullPool).connect() as connection:
        return connection.execute(sql.text(query)).all()


def stored():
    tables = rows("select tablename from pg_tables where schemaname = 'public'")
    return "\n".join(
        str(tuple(row)) for (table,) in tables for row in rows(f"select * from {table}")
    )


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def build_that_waits_for_the_model(root, endpoint):
    endpoint.reset()
    endpoint.fault = lambda request: "hang"
    build = start(root, "build")
    wait_until(lambda: endpoint.requests)
    return build


def test_two_workers_build_what_one_process_does_also_if_one_is_killed(cluster, endpoint, tmp_path):
    for key in KEYS:
        cluster.start_worker(MODEL_KEY=key)
    compare(SAMPLE, tmp_path, cluster, endpoint)

    everything = stored()
    assert "worker_2" in everything and not rows("select * from wiki_mail")
    sentence = max((SAMPLE / "overview.md").read_text().splitlines(), key=len)[:40]
    for private in (sentence, "key-of-", sql.make_url(cluster.url).password):
        assert private not in everything


def test_a_build_without_workers_or_database_says_so(cluster, endpoint, tmp_path):
    root = make_project(tmp_path, SAMPLE, endpoint, CELERY.replace("10s", "3s"))
    _, errors = start(root, "build").communicate(timeout=90)
    assert re.search(
        r"Error: No worker has answered for \d s. Start one with `wiki worker`", errors
    )
    assert work_of(root)[0] == ["CANCELED"] and not rows("select * from wiki_mail")

    cluster.stop_database()
    _, errors = start(root, "build").communicate(timeout=90)
    assert re.search(r"Error: PostgreSQL at 127.0.0.1:\d+ cannot be used: .*refused", errors)


def test_a_worker_outlives_builds_that_end_badly(cluster, endpoint, tmp_path):
    worker = cluster.start_worker(MODEL_KEY=KEYS[0])
    root = make_project(tmp_path, SAMPLE, endpoint, f"{CELERY}\ncount = 1")

    for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        build = build_that_waits_for_the_model(root, endpoint)
        build.send_signal(number)
        build.communicate(timeout=30)
        assert build.returncode == status
        wait_until(lambda: work_of(root)[0] in (["SUCCESS"], ["CANCELED"]), 30)
        assert not rows("select * from wiki_mail")

    build = build_that_waits_for_the_model(root, endpoint)
    cluster.stop_database()
    _, errors = build.communicate(timeout=180)
    assert "Error: PostgreSQL at" in errors and "Traceback" not in errors
    cluster.start_database()

    # A worker that is stopped hands its calls back, and one that is started takes them over.
    build = build_that_waits_for_the_model(root, endpoint)
    endpoint.fault = lambda request: None
    worker.terminate()
    worker.wait(20)
    cluster.start_worker(MODEL_KEY=KEYS[1])
    _, errors = build.communicate(timeout=300)
    assert build.returncode == 0 and f":{worker.pid} was lost" in errors
    assert endpoint.keys[-1] == KEYS[1] and not rows("select * from wiki_mail")
    succeed(root, "verify")


def test_a_worker_runs_no_other_job(cluster, tmp_path):
    cluster.start_worker()
    overrides = DEFAULTS | {"storage": DAGSTER_STORAGE}
    with (
        dg.DagsterInstance.local_temp(str(tmp_path), overrides) as instance,
        pytest.raises(Exception, match="stranger is no step of the job `work`"),
    ):
        dg.execute_job(dg.reconstructable(another_job), instance, raise_on_error=True)


def another_job():
    @dg.op
    def stranger():
        pass

    @dg.job(executor_def=celery_executor.configured(celery_options()))
    def another():
        stranger()

    return another


def test_a_killed_process_is_replaced(endpoint, tmp_path):
    workers = CELERY.replace("celery", "processes") + "\ncount = 1"
    root = make_project(tmp_path, SAMPLE, endpoint, workers)
    once = threading.Lock()

    def kill_the_caller(request):
        if once.acquire(blocking=False):
            with dg.DagsterInstance.from_config(str(root / ".wiki/dagster")) as instance:
                (run,) = instance.get_runs(dg.RunsFilter(job_name="work"))
                said = " ".join(event.user_message for event in instance.all_logs(run.run_id))
            os.kill(int(re.search(r"The worker is \S+:(\d+)", said)[1]), signal.SIGKILL)

    endpoint.fault = kill_the_caller
    succeed(root, "build")
    assert work_of(root)[0] == ["FAILURE", "SUCCESS"]
    succeed(root, "verify")


def test_forgetting_reaches_the_history_in_postgresql(cluster, folder):
    cluster.start_worker()
    folder.configure('[workers]\nexecutor = "celery"\nmin_size = 0\n')
    folder.write({"a.md": "# Zyzzyva\n\nIt has quokka fever.\n", "b.md": "# Tea\n\nIt is hot.\n"})
    folder.json("build")
    assert "quokka" in stored()
    assert folder.json("forget", "raw/a.md")["warnings"] == []
    assert not re.search("quokka|zyzzyva", stored(), re.IGNORECASE)
    folder.json("build")
    assert "It is hot" in stored()
