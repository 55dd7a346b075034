"""Which workers there are, and which task each has. It neither waits nor sends."""

import itertools
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

from assets.workers import messages
from wiki_build.errors import WikiError

# One is in hand while the result of the other travels.
_BATCHES_AT_ONCE = 2
# A task that so many workers were lost over may be what kills them.
_MOST_LOSSES = 3


@dataclass
class _Entry:
    task: messages.Task
    outcome: Future[messages.Result] = field(default_factory=Future)
    worker: str = ""
    losses: int = 0


class Roster:
    def __init__(self) -> None:
        # When each worker was last heard from.
        self.workers: dict[str, float] = {}
        self._numbers = itertools.count()
        self._open: dict[int, _Entry] = {}

    @property
    def has_tasks(self) -> bool:
        return bool(self._open)

    def add(self, task: messages.Task) -> Future[messages.Result]:
        entry = self._open[next(self._numbers)] = _Entry(task)
        return entry.outcome

    def assign(self) -> Iterator[tuple[str, messages.Order]]:
        """To whoever has least; of those, to whoever has had nothing for longest."""
        loads = dict.fromkeys(self.workers, 0)
        for entry in self._open.values():
            if entry.worker:
                loads[entry.worker] += 1
        for number, entry in self._open.items():
            if entry.worker or not loads:
                continue
            worker = min(self.workers, key=loads.__getitem__)
            # The model's `parallel` has already limited the calls.
            if isinstance(entry.task, messages.Call) or loads[worker] < _BATCHES_AT_ONCE:
                entry.worker = worker
                loads[worker] += 1
                self.workers[worker] = self.workers.pop(worker)
                yield worker, messages.Order(number, entry.task)

    def finish(self, number: int, result: messages.Result) -> None:
        """A worker that was given up may still deliver. The first result counts."""
        if entry := self._open.pop(number, None):
            entry.outcome.set_result(result)

    def silent_since(self, time: float) -> list[str]:
        return [worker for worker, heard in self.workers.items() if heard < time]

    def lose(self, worker: str) -> None:
        """Its tasks go to the others."""
        del self.workers[worker]
        for entry in (entry for entry in self._open.values() if entry.worker == worker):
            entry.worker = ""
            entry.losses += 1
            if entry.losses == _MOST_LOSSES:
                raise WikiError(
                    f"{_MOST_LOSSES} workers were lost over the same task, the last being "
                    f"{worker}. If they ran out of memory, lower `count` under [workers] in "
                    "wiki.toml; if they were only slow, raise `timeout`."
                )

    def fail_all(self, error: BaseException) -> None:
        while self._open:
            self._open.popitem()[1].outcome.set_exception(error)
