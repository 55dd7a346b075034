"""A chat model's explorers, all at once. One that fails or hangs does not sink the rest."""

import threading

from wiki_build.errors import WikiError
from wiki_build.walking.explorer import Explorer
from wiki_build.walking.model_policy import ModelPolicy
from wiki_build.walking.navigator import CalledOffError, Navigator, OutOfTimeError
from wiki_build.walking.planning import Start
from wiki_build.walking.walk import Walk

# Once the question is answered, the calls in flight get this many times the slowest call so far.
_GRACE, _LEAST_GRACE = 2, 2.0


class ExplorerPool:
    def __init__(self, walk: Walk, navigator: Navigator, plan: Start) -> None:
        self._walk, self._navigator, self._plan = walk, navigator, plan
        self.explorers = [
            Explorer(walk, number, route.question) for number, route in enumerate(plan.routes, 1)
        ]
        # Why each that did not end its walk failed.
        self.failures: dict[int, str] = {}
        self._crash: BaseException | None = None

    def explore(self) -> None:
        walk = self._walk
        try:
            for explorer, route in zip(self.explorers, self._plan.routes, strict=True):
                is_part = route.question != self._plan.question
                reason = route.question if is_part else walk.say("chosen as a start")
                explorer.go(route.page, "", reason)
            walk.report()
            for explorer in self.explorers:
                threading.Thread(target=self._run, args=(explorer,), daemon=True).start()
            # The navigator's clock ends each of them.
            while self._is_anyone_out():
                with walk.changed:
                    walk.changed.wait_for(lambda: walk.has_news or not self._is_anyone_out())
                walk.report()
        finally:
            for explorer in self.explorers:
                walk.dismiss(explorer.number)
        if self._crash:
            raise self._crash

    def _run(self, explorer: Explorer) -> None:
        scorer = self._walk.scorer
        try:
            own = scorer.turned_to(explorer.question)
            ModelPolicy(explorer, own, self._navigator, self._plan.known).explore()
            if self._is_answered():
                self._walk.is_recalled = True
                self._navigator.hurry(max(_LEAST_GRACE, _GRACE * self._navigator.slowest_call))
        except CalledOffError:
            pass
        except WikiError as error:
            is_spare = isinstance(error, OutOfTimeError) and self._walk.is_recalled
            reason = "It ran out of time, as another had answered." if is_spare else str(error)
            self.failures[explorer.number] = reason
            explorer.note("failed", reason)
        except BaseException as error:  # A fault of ours is the asker's to see.
            self._crash = error
        finally:
            self._walk.dismiss(explorer.number)

    def _is_anyone_out(self) -> bool:
        return any(self._walk.is_out(explorer.number) for explorer in self.explorers)

    def _is_answered(self) -> bool:
        """By one explorer on the whole question, or by one on each part."""
        settled = {e.question for e in self.explorers if e.finding and not e.finding.missing}
        parts = {e.question for e in self.explorers} - {self._plan.question}
        return self._plan.question in settled or (len(parts) > 1 and parts <= settled)
