"""The wiki in the formats of other tools."""

from typing import Annotated

from pydantic import Field

from serve.mcp import texts
from serve.mcp.toolbox import Toolbox
from wiki_build.errors import NotFoundError
from wiki_build.learning.exports.results import BUNDLE_FOLDER, Format


def add_tools(box: Toolbox) -> None:
    @box.reads
    def export(
        format: Format,
        file: Annotated[str, Field(description="One that the bundle lists, or llms.txt.")] = "",
        part: Annotated[int, Field(ge=1)] = 1,
    ) -> str:
        """The text of this wiki's skill, of its section for AGENTS.md, or of its bundle.

        The bundle is in the Open Knowledge Format; without `file`, you get the list of its files.
        Nothing is written: the command `wiki export` does that.
        """
        with box.wiki() as wiki:
            files = wiki.export(format).files
            if format != "bundle":
                return texts.in_parts(f"{files[0].path}\n\n{files[0].text}", part)
            by_path = {each.path.removeprefix(f"{BUNDLE_FOLDER}/"): each for each in files}
            if not file:
                return texts.in_parts("\n".join(by_path), part)
            if (found := by_path.get(file.removeprefix(f"{BUNDLE_FOLDER}/"))) is None:
                raise NotFoundError(f"The bundle has no {file}. Call export without a file.")
            return texts.in_parts(found.text or f"An image of {len(found.data):,} bytes.", part)
