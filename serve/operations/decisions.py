"""Capturing a decision."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer
from wiki_build.learning.requests import Capture, Captured

if TYPE_CHECKING:
    from collections.abc import Iterable

    from wiki_build.learning.access import Access


def _capture(access: "Access", request: Capture) -> Captured:
    """Record a decision with its reasons and rejected options, and publish it as a page."""
    from wiki_build.learning.capturing import capture

    return capture(access, request)


CAPTURE = Operation("capture", Capture, Captured, _capture, writes=True)
OPERATIONS: tuple[Operation[Any, Any], ...] = (CAPTURE,)


class DecisionsMethods(Performer):
    def capture(
        self,
        text: str,
        *,
        reasons: "str | Iterable[str]" = (),
        rejected: "str | Iterable[str]" = (),
        about: "str | Iterable[str]" = (),
        reverses: str = "",
        pin: bool = False,
        title: str = "",
        date: str = "",
        build: bool = True,
    ) -> Captured:
        """What `text` does not say can be given beside it. `about` names pages."""
        lists = [(v,) if isinstance(v, str) else tuple(v) for v in (reasons, rejected, about)]
        request = Capture(text, lists[0], lists[1], lists[2], reverses, pin, title, date, build)
        return self.perform(CAPTURE, request)
