"""Feedback on answers, and the questions that found nothing."""

from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer, Several, as_tuple
from wiki_build.answering.results import Answer
from wiki_build.errors import UsageError
from wiki_build.learning.votes import Feedback, FeedbackSaved, Gaps, GapsWanted, Vote

if TYPE_CHECKING:
    from wiki_build.learning.access import Access


def _feedback(access: "Access", request: Feedback) -> FeedbackSaved:
    """Save a vote on an answer, as an input of the next build."""
    from wiki_build.learning.feedback import save_vote

    return save_vote(access, request)


def _gaps(access: "Access", request: GapsWanted) -> Gaps:
    """The questions that found nothing, and still do. The most asked come first."""
    from wiki_build.learning.gaps import open_gaps

    return open_gaps(access, request.limit)


FEEDBACK = Operation("feedback", Feedback, FeedbackSaved, _feedback, writes=True)
GAPS = Operation("gaps", GapsWanted, Gaps, _gaps, writes=False)
OPERATIONS: tuple[Operation[Any, Any], ...] = (FEEDBACK, GAPS)


class FeedbackMethods(Performer):
    def feedback(
        self, answer: Answer, vote: Vote, *, expected: Several = (), comment: str = ""
    ) -> FeedbackSaved:
        """`expected` names the pages that should have been found. The next build takes it in."""
        if not answer.history:
            raise UsageError("That answer has no `history`. Pass it as `ask` returned it.")
        *earlier, last = answer.history
        named = as_tuple(expected)
        trail, follows = tuple(answer.trail), earlier[-1].question if earlier else ""
        request = Feedback(vote, last.question, last.pages, named, comment, trail, follows)
        return self.perform(FEEDBACK, request)

    def gaps(self, limit: int = GapsWanted.limit) -> Gaps:
        """The questions that found nothing, and still do."""
        return self.perform(GAPS, GapsWanted(limit))
