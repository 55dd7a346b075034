"""Capturing a decision."""

from typing import Annotated

from pydantic import Field

from serve.mcp.toolbox import Toolbox
from wiki_build.learning.requests import Kept


def add_tools(box: Toolbox) -> None:
    @box.writes
    def capture(
        text: Annotated[str, Field(description="What was decided, in the user's own words.")],
        reasons: Annotated[list[str], Field(description="Those that the text lacks.")] = [],  # noqa: B006
        rejected: Annotated[list[str], Field(description='Each as "option: why".')] = [],  # noqa: B006
        about: Annotated[list[str], Field(description="Pages that it concerns.")] = [],  # noqa: B006
        reverses: Annotated[str, Field(description="An earlier decision's title or path.")] = "",
        pin: Annotated[bool, Field(description="Keep the exact words, if the user asks.")] = False,
    ) -> str:
        """Record a decision that the user has made and that stands in no document.

        It becomes a page. A decision that it reverses is kept, and marked as superseded.
        """
        with box.wiki() as wiki:
            done = wiki.capture(
                text, reasons=reasons, rejected=rejected, about=about, reverses=reverses, pin=pin
            )
        return kept(done, f"It supersedes {done.supersedes}." * bool(done.supersedes))


def kept(done: Kept, remark: str) -> str:
    lines = [
        f"Saved as {done.note}" + f", and published on {done.page}" * bool(done.page) + ".",
        remark,
        *(f"Warning: {warning}" for warning in done.warnings),
    ]
    return "\n".join(filter(None, lines))
