"""Feedback on answers, and the questions that found nothing."""

from serve.mcp.toolbox import Toolbox


def add_tools(box: Toolbox) -> None:
    pass
