"""A run of the job `work`, in a process of its own.

Dagster's Celery executor waits for ever for a worker that was killed, and only a process can be
ended from outside. It ends with its standard input, and so also when the build is killed.
"""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import dagster as dg
import msgspec
from dagster._core.instance.ref import InstanceRef

from assets.workers.job import BOX_TAG, mailbox_named, portable_job
from wiki_build.errors import WikiError
from wiki_build.processes import OWN_GROUP, kill_group, take_input


class Launch(msgspec.Struct):
    instance: str
    executor: str
    count: int
    tags: dict[str, str]


class Ending(msgspec.Struct):
    # In seconds, for the steps to end by themselves.
    grace: float = 3
    # Why they may not.
    failure: str = ""


class WorkRun:
    def __init__(self, launch: Launch, folder: Path, variables: dict[str, str]) -> None:
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            # Not in the project's root, where a user's own assets/ folder would hide ours.
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=os.environ | variables,
                bufsize=0,
                **OWN_GROUP,
            )
        self._tell(launch)

    @property
    def is_over(self) -> bool:
        return self._process.poll() is not None

    @property
    def last_words(self) -> str:
        return self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2]

    def end(self, ending: Ending) -> None:
        assert self._process.stdin
        self._tell(ending)
        self._process.stdin.close()

    def wait(self, seconds: float) -> None:
        """Then it is killed: it may be waiting for a database that is gone."""
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            kill_group(self._process.pid)
            self._process.wait()

    def _tell(self, message: Launch | Ending) -> None:
        assert self._process.stdin
        with suppress(OSError):  # On Windows a closed pipe is an invalid argument.
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")


def _execute(launch: Launch, instance: dg.DagsterInstance) -> None:
    with dg.execute_job(
        portable_job(launch.executor, launch.count),
        instance,
        run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        tags=launch.tags,
    ) as result:
        for event in result.all_events:
            error = getattr(event.event_specific_data, "error", None)
            if error and (event.is_step_failure or event.is_job_failure):
                sys.exit(" ".join((error.cause or error).message.split("Stack Trace")[0].split()))


def _end_with_the_build(launch: Launch, instance: dg.DagsterInstance, pipe: BinaryIO) -> None:
    said = pipe.read()
    ending = msgspec.json.decode(said, type=Ending) if said else Ending()
    try:
        with suppress(WikiError):
            mailbox_named(launch.tags[BOX_TAG]).close()
        threading.Event().wait(ending.grace)
        for run in instance.get_runs(dg.RunsFilter(job_name="work", tags=launch.tags)):
            if not run.is_finished and ending.failure:
                instance.report_run_failed(run, ending.failure)
            elif not run.is_finished:
                instance.report_run_canceled(run, "The build has ended.")
    finally:
        kill_group(os.getpid())


def _main() -> None:
    pipe = take_input()
    launch = msgspec.json.decode(pipe.readline(), type=Launch)
    reference = dg.deserialize_value(launch.instance, InstanceRef)
    with dg.DagsterInstance.from_ref(reference) as instance:
        threading.Thread(
            target=_end_with_the_build, args=[launch, instance, pipe], daemon=True
        ).start()
        _execute(launch, instance)


if __name__ == "__main__":
    _main()
