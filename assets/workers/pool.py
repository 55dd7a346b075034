"""Converting and embedding in a pool of processes, once there is enough of it."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import loky
import msgspec

from assets.workers import tasks
from wiki_build.errors import WikiError
from wiki_build.ingest.converters.cache import Convert
from wiki_build.ingest.converters.isolation import on_all_cores
from wiki_build.ingest.converters.loading import Loaded
from wiki_build.pipeline.embedding import Encoding, Vectors, batches_of
from wiki_build.pipeline.workers import Workers
from wiki_build.processes import end_with
from wiki_build.settings import WorkerSettings


class Pool(Workers):
    def __init__(self, settings: WorkerSettings) -> None:
        self.settings, self._is_started = settings, False
        self.failure = ""  # Once it is set, no task is sent or waited for.
        self._executor: Any = None

    def converting(self, files: Iterable[Path]) -> tuple[Convert, int | None]:
        if not self.pays(sum(file.stat().st_size for file in files if file.is_file())):
            return super().converting(files)
        return lambda *file: self.run(Loaded, tasks.Convert(*file)), self.settings.count

    def encode(self, encoding: Encoding) -> Vectors:
        if not self.pays(sum(map(len, encoding.texts.values()))):
            return super().encode(encoding)
        embed, batches = partial(self.run, dict[str, bytes]), map(tasks.Embed, batches_of(encoding))
        return (done.result() for _, done in on_all_cores(embed, batches, self.settings.count))

    def close(self) -> None:
        self.failure = "The build has ended."
        if self._executor:
            self._executor.shutdown(kill_workers=bool(sys.exception()))  # As after Ctrl-C.

    def pays(self, size: int) -> bool:
        """Once workers have started, they get small piles too: they have the libraries loaded."""
        self._is_started |= size >= self.settings.min_size
        return self._is_started

    def run(self, value_type: Any, task: msgspec.Struct) -> Any:
        message = msgspec.to_builtins(task)
        return tasks.value_of(self.send(tasks.version_for(message), message), value_type)

    def send(self, version: str, task: tasks.Json) -> tasks.Json:
        count = self.settings.count
        # Each would otherwise start a thread for every core.
        threads = os.environ.get("OMP_NUM_THREADS", str(max(1, loky.cpu_count() // count)))
        # With a safe path, a file in the project cannot stand in for a library.
        env = {"OMP_NUM_THREADS": threads, "PYTHONSAFEPATH": "1"}
        for _ in range(tasks.MOST_LOSSES):
            # A death fails all tasks in hand, and the next call replaces the pool.
            with suppress(loky.BrokenProcessPool):
                if not self.failure:
                    self._executor = loky.get_reusable_executor(
                        count, timeout=None, env=env, initializer=end_with, initargs=(os.getpid(),)
                    )
                    return dict(self._executor.submit(tasks.perform, version, task).result())
        self.failure = self.failure or tasks.LOST
        raise WikiError(self.failure)
