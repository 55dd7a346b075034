"""What readers of a wiki ask and get, the same in Python, over HTTP and in JSON.

These are plain dataclasses, which msgspec, FastAPI and the MCP server all understand.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from wiki_build.store.records import Usage

Action = Literal[
    "search", "navigate", "back", "widen", "answer", "give_up", "refused", "failed"
]  # fmt: skip
# "trusted" until the source has been read again.
CitationState = Literal["trusted", "unchanged", "moved", "changed", "missing"]
# Of a source: "stale" if it has changed since the build.
Status = Literal["", "superseded", "stale"]
# With "low" the citations are only the closest passages, and with "none" nothing is near.
Confidence = Literal["high", "low", "none"]
MOST_EXPLORERS = 8
# In an answer, it opens the line that says what a quote stands under.
CONTEXT_MARK = "§ "


@dataclass(frozen=True)
class Turn:
    """An earlier question of the same conversation, and the pages that its answer cited."""

    question: str
    answer: str = ""
    pages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Filters:
    """A page must meet one entry of each list that is given."""

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Of sources, from the project; or of pages, from wiki/.
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    question: str
    explorers: int = 1
    # Whether to read each cited span again in its source.
    verify: bool = False
    # Whether to do without the chat model, if there is one.
    local: bool = False
    history: tuple[Turn, ...] = ()
    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    # Whether the wiki may learn from it: as a gap, as a follow-up, or for a write-back.
    record: bool = True

    @property
    def filters(self) -> Filters:
        return Filters(self.types, self.tags, self.folders)


@dataclass(frozen=True)
class Citation:
    source: str
    lines: tuple[int, int]
    quote: str
    # Empty for source text that no page holds.
    page: str
    state: CitationState = "trusted"
    # If it has changed, what stands in its place.
    now: str = ""
    # Where `source` is a Markdown copy: the file that it was made from, and the page or slide.
    original: str = ""
    place: str = ""
    # The title, headings, lead-in or table header that it stands under, joined by " › ".
    context: str = ""
    status: Status = ""
    # The quote as it reads, laid out like an answer: a list with its items, a row with its header.
    text: str = ""


@dataclass(frozen=True)
class PageRead:
    path: str
    title: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    action: Action
    # The page that was read or returned to, if any, and the one whose link led there.
    page: str
    reason: str
    title: str = ""
    origin: str = ""
    # From 1; 0 for what is done for all explorers.
    explorer: int = 1


OnStep = Callable[[Step], None]


@dataclass(frozen=True)
class Disagreement:
    about: str
    # Numbers of citations, from 1.
    citations: tuple[int, ...]


@dataclass(frozen=True)
class Spent:
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0

    @classmethod
    def of(cls, usage: Usage) -> "Spent":
        return cls(usage.calls, usage.tokens, usage.cost)


@dataclass(frozen=True)
class Answer:
    # Whether the wiki stands behind it.
    found: bool
    # Plain text in paragraphs, with fenced code, and with `[1]` for the first citation. A quote
    # begins with a line of "§ " and its context, and has `**` around the words that answer.
    answer: str
    citations: list[Citation]
    pages: list[PageRead]
    trail: list[Step]
    disagreements: list[Disagreement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    policy: Literal["local", "model"] = "local"
    model: Spent = Spent()
    generation: int = 0
    # What a follow-up question passes as its `history`.
    history: tuple[Turn, ...] = ()
    confidence: Confidence = "none"


@dataclass(frozen=True)
class Hit:
    path: str
    title: str
    score: float
    text: str
    source: str
    lines: tuple[int, int]
    quote: str
    # As in a citation.
    original: str = ""
    place: str = ""
    context: str = ""
    status: Status = ""
    # What was searched for instead, if a word of the query was misspelt or unfinished.
    corrected: str = ""
    # Whether it has none of the words, and is only near in meaning.
    is_near: bool = False
    # Of a list or a table: `text` with each item or row on a line of its own.
    rows: str = ""


@dataclass(frozen=True)
class Excerpt:
    """Lines of a source, named as in a citation."""

    source: str
    lines: tuple[int, int]
    text: str
    original: str
    place: str
    status: Status


@dataclass(frozen=True)
class Excerpts:
    excerpts: list[Excerpt]
    has_more: bool


@dataclass(frozen=True)
class Entry:
    """A page as the index lists it."""

    path: str
    title: str
    type: str
    aliases: tuple[str, ...]
    summary: str
    tags: tuple[str, ...]
    category: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Page(Entry):
    # Markdown, without the front matter.
    text: str
    updated: str
    generation: int


@dataclass(frozen=True)
class PageLink:
    path: str
    title: str
    # "in" if it is the other page that makes the link.
    direction: Literal["out", "in"]
    kind: str
    relation: str
    # Markdown.
    reason: str
    confidence: float


@dataclass(frozen=True)
class Graph:
    pages: list[Entry]
    # From and to, as positions in `pages`, and the kind.
    links: list[tuple[int, int, str]]


@dataclass(frozen=True)
class SourceText:
    path: str
    # As the build read it, so that the lines of citations fit.
    text: str
    # Whether the file has changed or gone since.
    is_outdated: bool
    # Where `text` is a converted file's Markdown copy, the path of that.
    copy: str = ""


@dataclass(frozen=True)
class Health:
    """A generation of 0 means that nothing has been built yet."""

    ok: bool
    generation: int
    built: str
    pages: int
    policy: Literal["local", "model"]
