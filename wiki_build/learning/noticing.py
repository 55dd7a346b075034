"""What is kept of a question without anyone asking for that."""

from contextlib import suppress

from wiki_build.answering.results import Answer, Filters, Question
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.learning.access import Access
from wiki_build.learning.feedback import save_follow_up
from wiki_build.learning.gaps import save_gap
from wiki_build.learning.writing_back import write_back
from wiki_build.project import FEEDBACK_FOLDER, GAPS_FOLDER


def notice(access: Access, snapshot: Snapshot, question: Question, answer: Answer) -> Answer:
    """A project that cannot be written to can still be asked."""
    # What a filter kept out of reach is not missing from the wiki.
    if not answer.found and question.filters == Filters() and access.scope.allows(GAPS_FOLDER):
        with suppress(WikiError):
            save_gap(access.project, snapshot, question, answer)
    if len(answer.history) > 1 and access.scope.allows(FEEDBACK_FOLDER):
        with suppress(WikiError):
            save_follow_up(access.project, snapshot, question.question, answer)
    with suppress(WikiError, OSError):
        return write_back(access, snapshot, answer)
    return answer
