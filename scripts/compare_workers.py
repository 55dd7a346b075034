"""Build one wiki in one process, on two Celery workers, and again while one of them is killed.

python -m scripts.compare_workers [FOLDER]

The model is the fake of the tests, behind HTTP. Each process has a key of its own, by which the
model's server tells who is calling.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import dagster as dg

from assets.workers.database import check_cluster
from scripts.cluster import Cluster
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, settings_for
from wiki_build.embeddings.choice import ENGLISH_MODEL
from wiki_build.settings.workers import DATABASE_VARIABLE

WIKI = Path(sys.executable).with_name("wiki")
SAMPLE = Path(__file__).parent.parent / "raw"
KEYS = ("key-of-worker-one", "key-of-worker-two")
CELERY = 'executor = "celery"\nmin_size = 0\ntimeout = "10s"'
PARALLEL = 4
# The worker is killed while it waits for the reply to this call of its own.
FATAL_CALL = 3


def make_project(root, sources, endpoint, workers=""):
    shutil.copytree(sources, root / "raw", copy_function=shutil.copyfile)
    for folder in (root / "raw", *root.rglob("*/")):
        folder.chmod(0o755)
    model = settings_for(endpoint.url, key_variable="MODEL_KEY", parallel=PARALLEL)
    tables = f'[embedding]\nmodel = "{ENGLISH_MODEL}"\n[workers]\n{workers}\n'
    (root / "wiki.toml").write_text(model + tables)
    return root


def start(root, *arguments):
    variables = os.environ | {"MODEL_KEY": "key-of-the-build"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([WIKI, "-C", root, *arguments], env=variables, text=True, **pipes)


def succeed(root, *arguments):
    with start(root, *arguments, "--json") as process:
        output, errors = process.communicate()
    assert process.returncode == 0, output + errors
    return json.loads(output)


def wiki_of(root):
    """Byte for byte, but for the log's times and its seal over them."""
    files = {f.relative_to(root / "wiki"): f.read_bytes() for f in (root / "wiki").rglob("*.*")}
    log = files[Path("log.md")].rstrip().rpartition(b"\n")[0]
    return files | {Path("log.md"): re.sub(rb"(?m)^(## \S+) \d\d:\d\d$", rb"\1", log)}


def work_of(root):
    """Of the last build: the status of each run of `work`, and what each finished step did."""
    with dg.DagsterInstance.from_config(str(root / ".wiki" / "dagster")) as instance:
        build = instance.get_runs(dg.RunsFilter(job_name="build"), limit=1)[0]
        runs = instance.get_runs(dg.RunsFilter(tags={"wiki/build_run": build.run_id}))[::-1]
        outputs = [
            event.dagster_event.step_output_data.metadata
            for run in runs
            for event in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_OUTPUT)
        ]
    steps = [{name: entry.value for name, entry in output.items()} for output in outputs]
    return [run.status.value for run in runs], steps


def kill_during_a_call(endpoint, key, worker):
    def fault(request):
        calls = [r for r, k in zip(endpoint.requests, endpoint.keys, strict=False) if k == key]
        if len(calls) >= FATAL_CALL and calls[FATAL_CALL - 1] is request:
            worker.kill()
            worker.wait()

    endpoint.fault = fault


def compare(sources, folder, cluster, endpoint):
    """The cluster has a worker for each key. The first does not survive."""

    def build(name, workers=""):
        endpoint.reset()
        root = make_project(folder / name, sources, endpoint, workers)
        began = time.monotonic()
        report = succeed(root, "build")
        seconds, calls = time.monotonic() - began, Counter(endpoint.keys)
        succeed(root, "verify")
        assert endpoint.most_at_once <= PARALLEL
        statuses, steps = work_of(root)
        print(f"{name}: {seconds:.0f} s, {report['pages']['total']} pages, calls {dict(calls)}")
        print(f"  runs of `work`: {statuses}", *(f"  {step}" for step in steps), sep="\n")
        return wiki_of(root), report, calls, statuses, steps

    expected, report, alone, statuses, _ = build("one-process")
    assert not statuses

    found, _, calls, statuses, steps = build("two-workers", CELERY)
    assert found == expected
    assert statuses == ["SUCCESS"]
    assert {int(s["worker"].rpartition(":")[2]) for s in steps} == {w.pid for w in cluster.workers}
    assert calls.keys() == set(KEYS) and calls.total() == alone.total()
    assert sum(step["sources read"] for step in steps) == len(report["sources"]["added"])
    assert sum(step["passages embedded"] for step in steps) == report["embedded"]

    kill_during_a_call(endpoint, KEYS[0], cluster.workers[0])
    found, _, calls, statuses, _ = build("one-killed", CELERY)
    assert found == expected
    assert cluster.workers[0].returncode == -9 and statuses == ["FAILURE", "SUCCESS"]
    assert calls.keys() == set(KEYS) and calls[KEYS[0]] >= FATAL_CALL
    # Only what was in flight is asked twice.
    assert 1 <= calls.total() - alone.total() <= PARALLEL
    print("The three wikis are the same, and each is what a full rebuild gives.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="?", type=Path, default=SAMPLE)
    sources = parser.parse_args().sources
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster() as cluster,
        Endpoint(FakeModel()) as endpoint,
    ):
        os.environ[DATABASE_VARIABLE] = cluster.url
        check_cluster()
        for key in KEYS:
            cluster.start_worker(MODEL_KEY=key)
        compare(sources, Path(folder), cluster, endpoint)


if __name__ == "__main__":
    main()
