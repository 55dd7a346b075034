"""What a caller gives to have a decision or an answer kept, and what they get back."""

from dataclasses import dataclass, field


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
