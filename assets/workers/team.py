"""The workers of one build, from their start to their end."""

import os
import socket
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import dagster as dg

from assets.workers.database import cluster_url
from assets.workers.dispatcher import Dispatcher
from assets.workers.job import BOX_TAG, BUILD_TAG, LAUNCH_TAG, MAILBOX_VARIABLE, PATIENCE_TAG
from assets.workers.mailbox import Mailbox
from assets.workers.messages import Alive
from assets.workers.runs import Ending, Launch, WorkRun
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.project import Project
from wiki_build.settings.workers import DATABASE_VARIABLE

# In seconds, for the steps to end: after all is done, and after a loss or a failure.
_GRACE, _SHORT_GRACE = 20, 3
_TO_RECORD_THE_END = 10


class Team:
    def __init__(self, project: Project, instance: dg.DagsterInstance, build_run: str) -> None:
        self._settings = settings = project.settings.workers
        self._instance = dg.serialize_value(instance.get_ref())
        self._folder = tempfile.TemporaryDirectory(prefix="wiki-work-", ignore_cleanup_errors=True)
        self._variables: dict[str, str] = {}
        if settings.executor == "celery":
            url = cluster_url()
        else:
            url = self._variables[MAILBOX_VARIABLE] = f"sqlite:///{self._folder.name}/mail.db"
            # Each would otherwise start a thread for every core.
            share = str(max(1, (os.cpu_count() or 1) // settings.count))
            self._variables["OMP_NUM_THREADS"] = os.environ.get("OMP_NUM_THREADS", share)
        mark = digest_text(f"{socket.gethostname()}:{project.root}")
        self._mailbox = Mailbox(url, f"{mark}/{uuid.uuid4().hex}")
        self._mailbox.open()
        self._tags = {
            BOX_TAG: self._mailbox.name,
            PATIENCE_TAG: str(settings.patience),
            BUILD_TAG: build_run,
        }
        self._runs: list[WorkRun] = []
        self._lost: list[Alive] = []
        self._endings: list[Ending] = []
        self._launch(settings.count)
        self.dispatcher = Dispatcher(
            self._mailbox, settings.patience, self._replace, self._while_alone
        )

    def dismiss(self, *, is_done: bool) -> None:
        """Does not wait for the steps to end."""
        if self._endings:
            return
        self.dispatcher.stop()
        for launch, run in enumerate(self._runs):
            lost = ", ".join(last.worker for last in self._lost if last.launch == launch)
            grace = _GRACE if is_done and not lost else _SHORT_GRACE
            self._endings.append(Ending(grace, lost and f"Lost: {lost}."))
            run.end(self._endings[-1])
        # If the database is gone, the next build clears the mailbox.
        with suppress(WikiError):
            self._mailbox.close()
        self._mailbox.disconnect()

    def close(self) -> None:
        self.dismiss(is_done=False)
        for run, ending in zip(self._runs, self._endings, strict=False):
            run.wait(ending.grace + _TO_RECORD_THE_END)
        self._folder.cleanup()

    def _launch(self, count: int) -> None:
        tags = self._tags | {LAUNCH_TAG: str(len(self._runs))}
        launch = Launch(self._instance, self._settings.executor, count, tags)
        self._runs.append(WorkRun(launch, Path(self._folder.name), self._variables))

    def _replace(self, lost: Alive) -> None:
        """Under Celery, the new step waits for a worker that is free, or is started again."""
        self._lost.append(lost)
        self._launch(1)

    def _while_alone(self, seconds: float) -> None:
        is_celery = self._settings.executor == "celery"
        if all(run.is_over for run in self._runs):
            raise WikiError(
                f"The workers could not start: {self._runs[-1].last_words}\n`wiki ui` shows their "
                'run. To build without them, set executor = "in_process" under [workers] in '
                "wiki.toml."
            )
        if seconds > 2 * self._settings.patience:
            fix = (
                f"Start one with `wiki worker`, with the same {DATABASE_VARIABLE}"
                if is_celery
                else "Lower `count`"
            )
            raise WikiError(
                f"No worker has answered for {seconds:.0f} s. {fix}, or raise `timeout` under "
                "[workers] in wiki.toml. The next build goes on from here."
            )
