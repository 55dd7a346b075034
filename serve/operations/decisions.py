"""Capturing a decision."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer, Several, as_tuple
from wiki_build.learning.requests import Capture, Captured

if TYPE_CHECKING:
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
        reasons: Several = (),
        rejected: Several = (),
        about: Several = (),
        reverses: str = "",
        pin: bool = False,
        title: str = "",
        date: str = "",
        build: bool = True,
    ) -> Captured:
        """What `text` does not say can be given beside it. `about` names pages."""
        lists = as_tuple(reasons), as_tuple(rejected), as_tuple(about)
        return self.perform(CAPTURE, Capture(text, *lists, reverses, pin, title, date, build))
