"""How many calls a model gets at once, and the pauses that it asks for."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wiki_build.models.channel import Fault, Kind

# In seconds. Most limits are by the minute. One that lasts longer than this ends the run.
PATIENCE = 120.0
SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
# How many answers earn one more call at once. A timeout has wasted more than a throttle has.
_ANSWERS_PER_PLACE, _ANSWERS_AFTER_TIMEOUT = 4, 20


class Pace:
    """Threads share it."""

    def __init__(self, parallel: int) -> None:
        self._parallel = self._places = parallel
        self._in_flight = self._answers_needed = 0
        self._paused_until = self._answered_at = -math.inf
        self._changed = threading.Condition()

    @property
    def is_throttled(self) -> bool:
        return self._paused_until > self._answered_at

    @contextmanager
    def turn(self, first_try: float, is_wanted: Callable[[], bool]) -> Iterator[None]:
        """For one request. A fault of the kind THROTTLED that leaves it is worth another turn."""
        self._enter(is_wanted)
        try:
            yield
        except Fault as fault:
            self._slow_down(fault, first_try)
            raise
        else:
            self._speed_up()
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _enter(self, is_wanted: Callable[[], bool]) -> None:
        with self._changed:
            while (
                left := self._paused_until - time.monotonic()
            ) > 0 or self._in_flight >= self._places:
                if left > PATIENCE:
                    raise _long_limit("", left)
                self._changed.wait(left if left > 0 else None)
                if not is_wanted():
                    raise Fault(Kind.TRANSIENT, "is busy", "", "Try again later.")
            self._in_flight += 1

    def _slow_down(self, fault: Fault, first_try: float) -> None:
        with self._changed:
            if fault.kind is Kind.TIMEOUT:
                # A server that takes one call at a time lets the others run out of time in line.
                self._places, self._answers_needed = 1, _ANSWERS_AFTER_TIMEOUT
            if fault.kind is not Kind.THROTTLED:
                return
            self._places, self._answers_needed = max(1, self._places // 2), _ANSWERS_PER_PLACE
            now = time.monotonic()
            waited = now - max(first_try, self._answered_at)
            pause = max(SHORTEST_PAUSE, fault.retry_after or min(waited / 2, _LONGEST_PAUSE))
            if pause <= PATIENCE < waited:
                raise Fault(Kind.REFUSED, fault.what, fault.cause, fault.fix)
            self._paused_until = max(self._paused_until, now + pause)
            if pause > PATIENCE:
                raise _long_limit(fault.cause, pause)

    def _speed_up(self) -> None:
        with self._changed:
            self._answered_at = time.monotonic()
            self._answers_needed -= 1
            if self._answers_needed <= 0:
                self._places = min(self._parallel, self._places + 1)
                self._answers_needed = _ANSWERS_PER_PLACE


def _long_limit(cause: str, seconds: float) -> Fault:
    fix = f"Try again in {math.ceil(seconds / 60)} minutes."
    return Fault(Kind.REFUSED, "has reached a rate limit", cause, fix, seconds)
