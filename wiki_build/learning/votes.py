"""What feedback and gaps take and give, the same in Python, over HTTP and in JSON."""

from dataclasses import dataclass
from typing import Literal

from wiki_build.answering.results import Step

Vote = Literal["up", "down"]


@dataclass(frozen=True)
class Feedback:
    vote: Vote
    question: str
    # The pages that the answer rested on. Here a page goes by its path, title or file name.
    cited: tuple[str, ...] = ()
    # Those that should have been found.
    expected: tuple[str, ...] = ()
    comment: str = ""
    # The answer's own.
    trail: tuple[Step, ...] = ()
    # For a follow-up, the question before it.
    follows: str = ""


@dataclass(frozen=True)
class FeedbackSaved:
    file: str
    # Paths of pages: those that the next build gives the question as an alias, and sends to review.
    aliased: list[str]
    to_review: list[str]


@dataclass(frozen=True)
class Gap:
    # As it was last worded.
    question: str
    count: int
    first_asked: str
    last_asked: str
    # The question before it, if it makes no sense without that.
    follows: str = ""


@dataclass(frozen=True)
class Gaps:
    # The most asked first.
    gaps: list[Gap]
    # Whether the limit left some out.
    has_more: bool
    warnings: list[str]
