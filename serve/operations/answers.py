"""Filing an answer."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer
from wiki_build.answering.results import Answer
from wiki_build.errors import UsageError
from wiki_build.learning.requests import Cited, Filed, ToFile

if TYPE_CHECKING:
    from wiki_build.learning.access import Access


def _file(access: "Access", request: ToFile) -> Filed:
    """Add a cited answer to the page that covers it, or found a page for it."""
    from wiki_build.learning.filing import file_answer

    return file_answer(access, request)


FILE = Operation("file", ToFile, Filed, _file, writes=True)
OPERATIONS: tuple[Operation[Any, Any], ...] = (FILE,)


class FiledAnswersMethods(Performer):
    def file(
        self,
        answer: Answer,
        *,
        question: str = "",
        page: str = "",
        title: str = "",
        build: bool = True,
    ) -> Filed:
        """`question` replaces the one that was asked, which as a follow-up may not stand alone."""
        if not answer.found:
            raise UsageError("Nothing was found, so there is no answer to file.")
        question = question or "".join(turn.question for turn in answer.history[-1:])
        cited = tuple(Cited(c.source, c.lines, c.quote) for c in answer.citations)
        return self.perform(FILE, ToFile(question, answer.answer, cited, page, title, build))
