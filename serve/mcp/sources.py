"""Exact search in the sources."""

from typing import Annotated

from pydantic import Field

from serve.mcp import texts
from serve.mcp.toolbox import Toolbox


def add_tools(box: Toolbox) -> None:
    @box.reads
    def grep(
        pattern: Annotated[str, Field(description="An exact string, unless `regex` is set.")],
        regex: Annotated[bool, Field(description="In Python's syntax.")] = False,
        ignore_case: bool = False,
        folder: Annotated[str, Field(description="Only this folder or file of sources.")] = "",
        limit: Annotated[int, Field(ge=1, le=500)] = 50,
        part: Annotated[int, Field(ge=1)] = 1,
    ) -> str:
        """List every line of the sources that has an identifier, an error message or a pattern."""
        with box.wiki() as wiki:
            folders = (folder,) if folder else ()
            found = wiki.grep(
                pattern, regex=regex, ignore_case=ignore_case, folders=folders, limit=limit
            )
            box.showing(wiki, (each.source for each in found.excerpts))
            return texts.in_parts(texts.matches(found), part)
