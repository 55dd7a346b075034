"""A Celery worker that runs steps of the job `work`, and nothing else."""

import json
import re
import tempfile
import warnings
from collections.abc import Callable
from typing import Any

import dagster as dg
from celery import Task, signals
from celery.exceptions import CPendingDeprecationWarning
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from assets.instance import DEFAULTS
from assets.workers.broker import celery_options
from assets.workers.database import DAGSTER_STORAGE
from assets.workers.job import portable_job
from assets.workers.shift import stopping
from wiki_build.settings.workers import MOST_WORKERS


def serve_builds(on_ready: Callable[[], None]) -> int:
    """Until it is stopped. Returns the exit status."""
    config = DEFAULTS | {"storage": DAGSTER_STORAGE}
    with (
        tempfile.TemporaryDirectory(prefix="wiki-worker-") as home,
        dg.DagsterInstance.local_temp(home, overrides=config) as instance,
    ):
        # Celery gives this advice at every try to reach a database that is down.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        app = make_app(celery_options())
        create_task(app, base=_OwnStep, instance=instance)
        signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
        signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
        # In the main thread, Dagster would take the signals that are meant to stop the worker.
        worker = app.Worker(
            pool="threads",
            concurrency=1,
            loglevel="WARNING",
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
        return int(worker.exitcode or 0)


class _OwnStep(Task):  # type: ignore[misc]
    """A message names the code to load and the storage classes to make. Ours are used instead."""

    instance: dg.DagsterInstance

    def __call__(self, execute_step_args_packed: dict[str, Any], executable_dict: Any) -> Any:
        (step,) = execute_step_args_packed["step_keys_to_execute"]
        number = re.fullmatch(r"worker_(\d+)", step)
        if number is None or int(number[1]) > MOST_WORKERS:
            raise ValueError(f"{step} is no step of the job `work`, and a worker runs no other.")
        run = self.instance.get_run_by_id(execute_step_args_packed["pipeline_run_id"])
        if run and run.is_finished:
            return []  # It was queued while no worker was free.
        own = {"instance_ref": json.loads(dg.serialize_value(self.instance.get_ref()))}
        job = portable_job("celery", int(number[1]))
        return self.run(execute_step_args_packed | own, job.to_dict())
