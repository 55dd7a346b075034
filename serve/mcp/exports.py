"""The wiki in the formats of other tools."""

from serve.mcp.toolbox import Toolbox


def add_tools(box: Toolbox) -> None:
    pass
