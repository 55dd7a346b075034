"""A chat model's explorers, all at once. One that fails or hangs does not sink the rest."""

import threading
import time
from collections.abc import Callable

from wiki_build.answering.query import Query
from wiki_build.errors import WikiError
from wiki_build.project import SETTINGS_FILE
from wiki_build.walking.compass import Compass
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.explorer import Explorer
from wiki_build.walking.guide import Guide
from wiki_build.walking.instructions import Plan
from wiki_build.walking.model_policy import ModelPolicy

# Once the question is answered, the calls in flight get this many times the slowest call so far.
_GRACE, _LEAST_GRACE = 2, 1.0


class Party:
    def __init__(self, expedition: Expedition, guide: Guide, plan: Plan) -> None:
        self._expedition, self._guide, self._plan = expedition, guide, plan
        self.explorers = [
            Explorer(expedition, number, route.question)
            for number, route in enumerate(plan.routes, 1)
        ]
        # Why each that did not end its walk failed.
        self.failures: dict[int, str] = {}
        self._crash: BaseException | None = None

    def explore(self, seconds: float) -> None:
        expedition = self._expedition
        try:
            for explorer, route in zip(self.explorers, self._plan.routes, strict=True):
                is_part = route.question != self._plan.question
                reason = route.question if is_part else expedition.say("chosen as a start")
                explorer.go(route.page, "", reason)
            expedition.report()
            for explorer in self.explorers:
                # A daemon, so that a call which hangs keeps no program from ending.
                threading.Thread(target=self._run, args=(explorer,), daemon=True).start()
            self._wait(seconds, self._is_answered)
            if self._is_answered():
                expedition.is_recalled = True
                self._wait(max(_LEAST_GRACE, _GRACE * self._guide.slowest_call), lambda: False)
            fix = f"Raise `timeout` under [asking] in {SETTINGS_FILE}."
            late = f"It ran out of time. {'' if self._is_answered() else fix}".strip()
            for explorer in self._still_out():
                self._fail(explorer, late)
        finally:
            for explorer in self.explorers:
                expedition.dismiss(explorer.number)
        if self._crash:
            raise self._crash

    def _run(self, explorer: Explorer) -> None:
        compass = self._expedition.compass
        try:
            if explorer.question != compass.query.text:
                query = Query(compass.edition, explorer.question, compass.query.allowed_pages)
                compass = Compass(compass.edition, query)
            ModelPolicy(explorer, compass, self._guide).explore()
        except WikiError as error:
            self._fail(explorer, str(error))
        except BaseException as error:  # A fault of ours is the asker's to see.
            self._crash = error
        finally:
            self._expedition.dismiss(explorer.number)

    def _fail(self, explorer: Explorer, reason: str) -> None:
        with self._expedition.changed:
            if self._expedition.is_out(explorer.number):
                self.failures[explorer.number] = reason
                explorer.note("failed", reason)

    def _wait(self, seconds: float, is_enough: Callable[[], bool]) -> None:
        expedition, end = self._expedition, time.monotonic() + seconds

        def is_over() -> bool:
            return not self._still_out() or is_enough() or time.monotonic() >= end

        while not is_over():
            with expedition.changed:
                left = end - time.monotonic()
                expedition.changed.wait_for(lambda: expedition.has_news or is_over(), left)
            expedition.report()

    def _still_out(self) -> list[Explorer]:
        return [e for e in self.explorers if self._expedition.is_out(e.number)]

    def _is_answered(self) -> bool:
        """By one explorer on the whole question, or by one on each part."""
        settled = {e.question for e in self.explorers if e.finding and not e.finding.missing}
        parts = {e.question for e in self.explorers} - {self._plan.question}
        return self._plan.question in settled or (len(parts) > 1 and parts <= settled)
