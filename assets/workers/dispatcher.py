"""The thread in the building process that hands out tasks and collects their results."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from assets.workers import messages
from assets.workers.mailbox import BUILD, Mailbox
from assets.workers.roster import Roster
from assets.workers.shift import BEAT, POLL
from wiki_build.errors import WikiError
from wiki_build.hashing import code_version

_LOG = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        mailbox: Mailbox,
        patience: float,
        replace: Callable[[messages.Alive], None],
        while_alone: Callable[[float], None],
    ) -> None:
        """`replace` gets each lost worker. `while_alone` gets the seconds that tasks have waited
        with no worker at all, and raises when there is no more hope."""
        self._mailbox = mailbox
        self._patience = patience
        self._replace = replace
        self._while_alone = while_alone
        self._roster = Roster()
        self._last_heard: dict[str, messages.Alive] = {}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._error: Exception | None = None
        self._beat_time = self._served_time = time.monotonic()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, task: messages.Task) -> Future[messages.Result]:
        with self._lock:
            if self._error:
                raise self._error
            self._wake.set()
            return self._roster.add(task)

    def stop(self) -> None:
        self._fail(WikiError("The build has ended."))
        self._thread.join(self._patience)

    def _run(self) -> None:
        try:
            while not self._error:
                self._exchange()
                self._wake.wait(POLL)
                self._wake.clear()
        except Exception as error:  # Those who wait for a result must hear of it.
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        with self._lock:
            self._error = self._error or error
            self._roster.fail_all(self._error)

    def _exchange(self) -> None:
        # Taken before the mail is, so that a stall of this process makes no worker seem silent.
        now = time.monotonic()
        if now - self._beat_time >= BEAT:
            self._beat_time = now
            if not self._mailbox.beat():
                raise WikiError(
                    "The workers left, because this process was silent for too long, as when "
                    "its machine sleeps. Build again."
                )
        mail = self._mailbox.receive(BUILD, messages.News)
        with self._lock:
            left = {news.worker for news in mail if self._note(news)}
            lost = left.union(self._roster.silent_since(now - self._patience))
            for worker in lost:
                self._roster.lose(worker)
            orders = list(self._roster.assign())
            if self._roster.workers or not self._roster.has_tasks:
                self._served_time = now
        for worker, order in orders:
            self._mailbox.send(worker, order)
        for worker in lost:
            _LOG.warning("The worker %s was lost. Its tasks go to another.", worker)
            self._replace(self._last_heard[worker])
        if self._served_time < now:
            self._while_alone(now - self._served_time)

    def _note(self, news: messages.News) -> bool:
        """Whether one of the workers is leaving."""
        if isinstance(news, messages.Done):
            self._roster.finish(news.number, news.result)
        elif isinstance(news, messages.Alive):
            if news.code != code_version():
                raise WikiError(
                    f"The worker {news.worker} runs another version of wiki-build. Install the "
                    "same one on every machine, and start the workers again."
                )
            self._last_heard[news.worker] = news
            self._roster.workers[news.worker] = time.monotonic()
        return isinstance(news, messages.Leaving) and news.worker in self._roster.workers
