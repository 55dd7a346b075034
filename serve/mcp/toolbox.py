"""What every tool is made with."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from inspect import cleandoc

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from serve.interface import WikiReader
from serve.mcp.reach import Reach
from wiki_build.errors import WikiError

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_SAVES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


class Toolbox:
    def __init__(self, server: MCPServer, reach: Reach) -> None:
        self._server, self._reach = server, reach
        # By path, each source's text when the agent was last shown something of it.
        self.shown: dict[str, str] = {}

    def reads(self, run: Callable[..., str]) -> None:
        """Makes a function a tool, with its docstring as the description."""
        self._add(run, _READS)

    def writes(self, run: Callable[..., str]) -> None:
        """Likewise, for one that adds to notes/. An agent that may only read is not offered it."""
        if not self._reach.scope.is_read_only:
            self._add(run, _SAVES)

    def may_write(self, run: Callable[..., str]) -> None:
        """Likewise, for one that saves something only if the agent may."""
        self._add(run, _READS if self._reach.scope.is_read_only else _SAVES)

    @contextmanager
    def wiki(self) -> Iterator[WikiReader]:
        try:
            with self._reach.wiki() as wiki:
                yield wiki
        except WikiError as error:
            # The message of any other error is kept from the agent.
            raise ToolError(str(error)) from error

    def showing(self, wiki: WikiReader, sources: Iterable[str]) -> None:
        """An agent cites by lines alone, so only this tells that they have changed since."""
        for path in () if self._reach.scope.is_read_only else set(sources):
            with suppress(WikiError):
                source = wiki.source(path)
                self.shown[source.path] = source.text

    def _add(self, run: Callable[..., str], hints: ToolAnnotations) -> None:
        description = cleandoc(run.__doc__ or "")
        # Structured output would repeat the text, at twice the tokens.
        self._server.add_tool(
            run, description=description, annotations=hints, structured_output=False
        )
