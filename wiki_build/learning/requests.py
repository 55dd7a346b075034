"""What a caller gives to have a decision, an answer or feedback kept, and what they get back."""

from dataclasses import dataclass, field
from typing import Literal

from wiki_build.answering.results import Step
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import one_line, shorten

Vote = Literal["up", "down"]
_LONGEST_SHOWN = 300


@dataclass(frozen=True)
class Capture:
    text: str
    reasons: tuple[str, ...] = ()
    # Each is an option, maybe with ": " and why it was rejected.
    rejected: tuple[str, ...] = ()
    # Pages, by path or title.
    about: tuple[str, ...] = ()
    # An earlier decision. With none it is looked for, and with "none" it is not.
    reverses: str = ""
    pin: bool = False
    title: str = ""
    date: str = ""
    build: bool = True


@dataclass(frozen=True)
class Cited:
    source: str
    lines: tuple[int, int]
    # Which of the passages in those lines is meant.
    quote: str = ""


@dataclass(frozen=True)
class ToFile:
    question: str
    # Paragraphs that end in marks such as [1], which count the citations.
    answer: str
    citations: tuple[Cited, ...]
    # The page to add it to; or the title of one to found.
    page: str = ""
    title: str = ""
    build: bool = True


@dataclass(frozen=True)
class Kept:
    # From the project's root.
    note: str
    # Empty until a build has published it.
    page: str = ""
    title: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Captured(Kept):
    rejected: list[str] = field(default_factory=list)
    is_pinned: bool = False
    # The note of the decision that it reverses.
    supersedes: str = ""
    related: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Filed(Kept):
    # Whether it has a page of its own.
    is_founded: bool = False
    inferences: int = 0


# What feedback and gaps take and give, the same in Python, over HTTP and in JSON.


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


# Feedback and gaps in words, for a person or an agent.


def saved_text(saved: FeedbackSaved) -> str:
    effects = [
        *(f"  this wording will find {WIKI_FOLDER}/{path}" for path in saved.aliased),
        *(f"  {WIKI_FOLDER}/{path} will go to review" for path in saved.to_review),
    ]
    opening = f"Saved in {saved.file}, for the next `wiki build`"
    return "\n".join([opening + (":" if effects else "."), *effects])


def gaps_text(found: Gaps) -> str:
    lines = ["asked  last on     question", *map(_row, found.gaps)]
    lines = lines if found.gaps else ["No question is unanswered."]
    lines += ["A higher limit shows more."] * found.has_more
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in found.warnings)])


def _row(gap: Gap) -> str:
    question, before = (shorten(one_line(t), _LONGEST_SHOWN) for t in (gap.question, gap.follows))
    after = f" (after “{before}”)" if before else ""
    return f"{gap.count:>5}  {gap.last_asked[:10]}  {question}{after}"
