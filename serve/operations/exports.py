"""The wiki in the formats of other tools."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer
from wiki_build.learning.exports.results import Export, ExportRequest, Format

if TYPE_CHECKING:
    from wiki_build.learning.access import Access


def _export(access: "Access", request: ExportRequest) -> Export:
    """The files of a skill, a section for AGENTS.md, and a bundle with llms.txt.

    The server writes none of them. An image has `data`, in base64, and any other file `text`.
    """
    from wiki_build.learning.exports.making import make_export

    return make_export(access, request)


EXPORT = Operation("export", ExportRequest, Export, _export, writes=False)
OPERATIONS: tuple[Operation[Any, Any], ...] = (EXPORT,)


class ExportsMethods(Performer):
    def export(self, *formats: Format, name: str = "", project: str = "") -> Export:
        """With no format, all three. It writes nothing; `write_export` does."""
        return self.perform(EXPORT, ExportRequest(formats, name, project))
