"""Filing an answer."""

from typing import Annotated

from pydantic import Field

from serve.interface import WikiReader
from serve.mcp import targets
from serve.mcp.decisions import kept
from serve.mcp.toolbox import Toolbox
from serve.operations.answers import FILE
from wiki_build.errors import UsageError
from wiki_build.learning.requests import Cited, ToFile

_ANSWER = (
    "Yours, in short paragraphs that each end in the numbers of their citations, as in [1][2]. "
    "Leave it out to file what `ask` answers."
)


def add_tools(box: Toolbox) -> None:
    @box.writes
    def file(
        question: Annotated[str, Field(description="It must make sense on its own.")],
        answer: Annotated[str, Field(description=_ANSWER)] = "",
        citations: Annotated[
            list[str], Field(description="Lines of sources, as in raw/a.md#L9-L12.")
        ] = [],  # noqa: B006
        page: Annotated[str, Field(description="To add it to. By default, one that fits.")] = "",
        title: Annotated[str, Field(description="Of a new page for it.")] = "",
    ) -> str:
        """Keep a good answer in the wiki, so that nobody has to work it out again.

        What no source states is labelled as an inference. If a cited passage changes, the answer
        is marked stale; filing the same question again replaces it.
        """
        with box.wiki() as wiki:
            if answer:
                cited = tuple(_cited(box, wiki, name) for name in citations)
                done = wiki.perform(FILE, ToFile(question, answer, cited, page, title))
            else:
                done = wiki.file(wiki.ask(question), page=page, title=title)
        return kept(done, f"Labelled as inferences: {done.inferences}." * bool(done.inferences))


def _cited(box: Toolbox, wiki: WikiReader, name: str) -> Cited:
    path, lines = targets.split_lines(name, "")
    if lines is None:
        raise UsageError(f"{name} names no lines. Cite as in raw/a.md#L9-L12.")
    source, span = targets.look_up(wiki.source, path), slice(lines[0] - 1, lines[1])
    then = box.shown.get(source.path, source.text)
    if then.split("\n")[span] != source.text.split("\n")[span]:
        raise UsageError(f"{name} has changed since you were shown it. Read it or ask again.")
    return Cited(source.path, lines)
