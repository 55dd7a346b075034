"""Capturing a decision."""

from serve.mcp.toolbox import Toolbox


def add_tools(box: Toolbox) -> None:
    pass
