"""A worker's part in one build: it does what it is sent, until the mailbox is closed."""

import math
import threading
import time
from collections import Counter
from queue import Empty, SimpleQueue

from assets.workers import messages
from assets.workers.mailbox import BUILD, Mailbox
from assets.workers.tasks import perform
from wiki_build.hashing import code_version

# In seconds.
POLL = 0.05
BEAT = 0.5
# Set when this process is told to stop.
stopping = threading.Event()


class Shift:
    def __init__(self, mailbox: Mailbox, worker: str, patience: float, launch: int = 0) -> None:
        self._mailbox = mailbox
        self._worker = worker
        self._alive = messages.Alive(worker, code_version(), launch)
        self._patience = patience
        self._finished: SimpleQueue[messages.Done] = SimpleQueue()
        # Model calls only wait, and so run side by side. The rest takes its turn.
        self._processor = threading.Lock()
        self._pulse: bytes | None = None
        self._pulse_time = self._beat_time = -math.inf
        self._is_over = False
        self.tally = Counter({"sources read": 0, "model calls": 0, "passages embedded": 0})

    def work(self) -> None:
        try:
            while not stopping.is_set() and self._is_wanted():
                for order in self._mailbox.receive(self._worker, messages.Order):
                    # A daemon, so that the step need not wait for a slow model.
                    threading.Thread(target=self._perform, args=[order], daemon=True).start()
                self._hand_in()
        finally:
            self._is_over = True
            self._mailbox.send(BUILD, messages.Leaving(self._worker))

    def _is_wanted(self) -> bool:
        now = time.monotonic()
        if now - self._beat_time < BEAT:
            return True
        self._beat_time = now
        if (pulse := self._mailbox.pulse()) is None:
            return False
        if pulse != self._pulse:
            self._pulse, self._pulse_time = pulse, now
        elif now - self._pulse_time > 4 * self._patience:
            # The build's machine is gone, and cannot delete the text that it sent.
            self._mailbox.close()
            return False
        self._mailbox.send(BUILD, self._alive)
        return True

    def _perform(self, order: messages.Order) -> None:
        is_call = isinstance(order.task, messages.Call)
        with threading.Lock() if is_call else self._processor:
            if not self._is_over:
                result = perform(order.task, self._worker)
                self._finished.put(messages.Done(self._worker, order.number, result))

    def _hand_in(self) -> None:
        try:
            done = self._finished.get(timeout=POLL)
        except Empty:
            return
        self._mailbox.send(BUILD, done)
        if isinstance(done.result, messages.Documents):
            self.tally["sources read"] += len(done.result.by_source)
        elif isinstance(done.result, messages.Vectors):
            self.tally["passages embedded"] += len(done.result.by_key)
        elif not isinstance(done.result, messages.Failed):
            self.tally["model calls"] += 1
