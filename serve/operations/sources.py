"""Finding exact text and definitions in the sources."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer, Several, as_tuple
from wiki_build.answering.results import Excerpts, GrepRequest, SymbolRequest

if TYPE_CHECKING:
    from wiki_build.learning.access import Access


def _grep(access: "Access", request: GrepRequest) -> Excerpts:
    """The published lines of sources that hold a string, or match a regular expression."""
    from wiki_build.answering.grepping import grep

    return grep(access.edition(), request)


def _symbol(access: "Access", request: SymbolRequest) -> Excerpts:
    """The code of each function, class or method of that name."""
    from wiki_build.answering.symbols import definitions

    return definitions(access.edition(), request.name)


GREP = Operation("grep", GrepRequest, Excerpts, _grep, writes=False)
SYMBOL = Operation("symbol", SymbolRequest, Excerpts, _symbol, writes=False)
OPERATIONS: tuple[Operation[Any, Any], ...] = (GREP, SYMBOL)


class SourcesMethods(Performer):
    def grep(
        self,
        pattern: str,
        *,
        regex: bool = False,
        ignore_case: bool = False,
        folders: Several = (),
        limit: int = GrepRequest.limit,
    ) -> Excerpts:
        asked = GrepRequest(pattern, regex, ignore_case, as_tuple(folders), limit)
        return self.perform(GREP, asked)

    def symbol(self, name: str) -> Excerpts:
        return self.perform(SYMBOL, SymbolRequest(name))
