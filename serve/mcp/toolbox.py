"""What every tool is made with."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from inspect import cleandoc
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from serve.discovery import find_server
from serve.interface import WikiReader
from wiki_build.errors import WikiError


class Toolbox:
    def __init__(self, server: MCPServer, root: Path) -> None:
        self._server, self._root = server, root

    def reads(self, run: Callable[..., str]) -> None:
        """Makes a function a tool, with its docstring as the description."""
        self._add(run, ToolAnnotations(read_only_hint=True, open_world_hint=False))

    def writes(self, run: Callable[..., str]) -> None:
        """Likewise, for one that adds to notes/."""
        hints = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
        self._add(run, hints)

    @contextmanager
    def wiki(self) -> Iterator[WikiReader]:
        """A running server has its model loaded already. It may come and go between calls."""
        try:
            with ExitStack() as held:
                client = find_server(self._root)
                yield held.enter_context(client) if client else self._local
        except WikiError as error:
            # The message of any other error is kept from the agent.
            raise ToolError(str(error)) from error

    @cached_property
    def _local(self) -> WikiReader:
        from serve.local import Wiki

        return Wiki(self._root)

    def _add(self, run: Callable[..., str], hints: ToolAnnotations) -> None:
        description = cleandoc(run.__doc__ or "")
        # Structured output would repeat the text, at twice the tokens.
        self._server.add_tool(
            run, description=description, annotations=hints, structured_output=False
        )
