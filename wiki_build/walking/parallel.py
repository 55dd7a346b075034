"""A chat model's explorers, all at once. One that fails or hangs does not sink the rest."""

import threading

from wiki_build.errors import WikiError
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.explorer import Explorer
from wiki_build.walking.guide import CalledOffError, Guide, OutOfTimeError
from wiki_build.walking.model_policy import ModelPolicy
from wiki_build.walking.planning import Start

# Once the question is answered, the calls in flight get this many times the slowest call so far.
_GRACE, _LEAST_GRACE = 2, 2.0


class Party:
    def __init__(self, expedition: Expedition, guide: Guide, plan: Start) -> None:
        self._expedition, self._guide, self._plan = expedition, guide, plan
        self.explorers = [
            Explorer(expedition, number, route.question)
            for number, route in enumerate(plan.routes, 1)
        ]
        # Why each that did not end its walk failed.
        self.failures: dict[int, str] = {}
        self._crash: BaseException | None = None

    def explore(self) -> None:
        expedition = self._expedition
        try:
            for explorer, route in zip(self.explorers, self._plan.routes, strict=True):
                is_part = route.question != self._plan.question
                reason = route.question if is_part else expedition.say("chosen as a start")
                explorer.go(route.page, "", reason)
            expedition.report()
            for explorer in self.explorers:
                threading.Thread(target=self._run, args=(explorer,), daemon=True).start()
            # The guide's clock ends each of them.
            while self._is_anyone_out():
                with expedition.changed:
                    expedition.changed.wait_for(
                        lambda: expedition.has_news or not self._is_anyone_out()
                    )
                expedition.report()
        finally:
            for explorer in self.explorers:
                expedition.dismiss(explorer.number)
        if self._crash:
            raise self._crash

    def _run(self, explorer: Explorer) -> None:
        compass = self._expedition.compass
        try:
            own = compass.turned_to(explorer.question)
            ModelPolicy(explorer, own, self._guide, self._plan.known).explore()
            if self._is_answered():
                self._expedition.is_recalled = True
                self._guide.hurry(max(_LEAST_GRACE, _GRACE * self._guide.slowest_call))
        except CalledOffError:
            pass
        except WikiError as error:
            is_spare = isinstance(error, OutOfTimeError) and self._expedition.is_recalled
            reason = "It ran out of time, as another had answered." if is_spare else str(error)
            self.failures[explorer.number] = reason
            explorer.note("failed", reason)
        except BaseException as error:  # A fault of ours is the asker's to see.
            self._crash = error
        finally:
            self._expedition.dismiss(explorer.number)

    def _is_anyone_out(self) -> bool:
        return any(self._expedition.is_out(explorer.number) for explorer in self.explorers)

    def _is_answered(self) -> bool:
        """By one explorer on the whole question, or by one on each part."""
        settled = {e.question for e in self.explorers if e.finding and not e.finding.missing}
        parts = {e.question for e in self.explorers} - {self._plan.question}
        return self._plan.question in settled or (len(parts) > 1 and parts <= settled)
