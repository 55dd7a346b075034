"""The rows of the ledger. Fields are stored by name: add one only with a default."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Raw, Struct, field
from msgspec.structs import astuple


# No Struct, since results that hold it are described by the HTTP API's schema.
@dataclass(frozen=True, order=True)
class Problem:
    path: str
    reason: str


class Failure(Struct, frozen=True, order=True):
    """One fault that a check found."""

    # A page from wiki/, or a source from the project.
    path: str
    line: int
    reason: str
    fix: str


class CheckResult(Struct, frozen=True):
    number: int
    name: str
    passed: bool
    failures: tuple[Failure, ...] = ()
    # The AI judge's reason, if it was asked.
    judge: str = ""


class ReviewItem(Struct, frozen=True):
    """Something that a person can accept or reject."""

    id: str
    kind: Literal[
        "held", "conflict", "page", "link", "merge", "version", "dispute", "chat", "feedback"
    ]
    # From wiki/, or for an excerpt of a chat, from the project.
    path: str
    reason: str
    # What accepting it changes; for feedback or a dispute, what was said.
    diff: str
    # What a decision on it is remembered under.
    subject: str


class Usage(Struct, frozen=True):
    """What calls to a chat model took."""

    calls: int = 0
    prompt_chars: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    # 0 where the model's price is not known.
    cost: float = 0.0
    # Those of the reply's tokens that were thinking.
    thinking_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Measured(Struct, frozen=True):
    """What a model's answered calls were estimated to take, and what they took."""

    estimated: Usage = Usage()
    used: Usage = Usage()


class ReplyRecord(Struct, frozen=True):
    """What a model's reply was good for, after it was checked."""

    kind: str
    # A hash of the model and its instructions.
    recipe: str
    # The sources whose words it may hold.
    sources: tuple[str, ...]
    value: Raw


class Unpublished(Struct, frozen=True):
    """A source as a build read it that has stored replies about it, and has not published."""

    path: str
    digest: str
    text: str


class SourceRecord(Struct, frozen=True):
    id: str
    path: str
    digest: str
    ingested: str
    removed: bool = False
    # The version of the code that made its text, and what that had to say of the file.
    reader: str = ""
    warnings: tuple[str, ...] = ()
    why_empty: str = ""
    # Of one that was removed: hashes by which it is told from another file of its name.
    subject: str = ""
    # The file names of the pictures that its copy shows.
    figures: tuple[str, ...] = ()
    unpublished: Unpublished | None = None


class PageRecord(Struct, frozen=True):
    """What makes a page the same page from one build to the next."""

    id: str
    source: str
    path: str
    # The path that its title asks for. While this stays, so does `path`.
    wanted_path: str
    # Its headings and the hashes of its blocks, by which it is recognised after an edit.
    place: tuple[str, ...]
    marks: tuple[str, ...]
    created: str
    updated: str
    # A hash of what the page says, without links and line numbers.
    says: str = ""
    # Its position in its source's outline, which tells identical sections apart.
    number: int = 0
    # A distilled page belongs to a subject and not to `source`, and can have further sources.
    is_distilled: bool = False
    other_sources: tuple[str, ...] = ()
    # Its earlier paths, each with the source that it was then named for.
    former_paths: tuple[tuple[str, str], ...] = ()
    # Or else a person wrote the file, or only a person's edits are left of the page.
    origin: Literal["sources", "person", "edits"] = "sources"
    # The title of its hub, unless it is part of another page.
    topic: str = ""
    # The titles that its author or a person has given it, the present one last.
    titles: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, *self.other_sources) if self.origin == "sources" else ()

    @property
    def family(self) -> str:
        """The id of its source, or of its subject's group."""
        return self.place[0] if self.is_distilled else self.source

    @property
    def retired_key(self) -> str:
        return f"{'' if self.is_distilled else self.source}:{self.wanted_path}"


class Trace(Struct, frozen=True, gc=False):
    """What a target was made from, what came out, and why it last ran."""

    inputs: dict[str, str]
    digest: str
    reason: str
    causes: tuple[str, ...]
    generation: int


# In the stored form of an asset that no scheduler has recorded.
UNRECORDED = '"recorded":false'


class AssetRecord(Struct, frozen=True):
    """An item's current version, as the scheduler should show it."""

    kind: str
    path: str
    # Empty once the item is gone.
    version: str
    reason: str = ""
    rests_on: tuple[tuple[str, str], ...] = ()
    recorded: bool = False
    # Its share of what the chat models took in the build that made this version.
    cost: float = 0
    tokens: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.path}"


QueueState = Literal["due", "running", "retrying", "given up", "capped", "settling", "scheduled"]


class QueueEntry(Struct, frozen=True):
    """A source, a job or a message that is not done. Times are seconds since the epoch."""

    state: QueueState = "due"
    reason: str = ""
    # None while it waits for a schedule, a change or a person.
    next_try: float | None = None
    # Its ladder: the failed tries, when it began, when it ends, and whether it was slept through.
    tries: int = 0
    opened: float = 0
    guard: float | None = None
    is_made_up: bool = False
    # The schedule in whose window it is tried.
    job: str = ""
    # A hash of what was tried. Anything else starts afresh.
    version: str = ""
    # Or else it is a file that cannot be read.
    needs_model: bool = True
    # The failure that a message has told of.
    told: str = ""
    # Whether it waits, beyond its first guard, for a provider's limit to end.
    is_postponed: bool = False

    def is_due(self, now: float) -> bool:
        return self.next_try is not None and self.next_try <= now

    @property
    def is_failure(self) -> bool:
        return self.state in ("retrying", "given up", "capped")


class JobRecord(Struct, frozen=True):
    """What a schedule last did."""

    last_tick: float | None = None
    last_success: float | None = None
    # The time that the last tick stood for, and the cron line and zone that gave it.
    slot: float | None = None
    cron: str = ""
    # Its window, which is open until all its work is done or given up, and what that has taken.
    opened: float = 0
    guard: float = 0
    is_open: bool = False
    spent: Usage = Usage()
    # What it gave; a hash of what it was made from; and what tells one outcome from the next.
    output: str = ""
    inputs: str = ""
    gist: tuple[str, ...] = ()
    # The time that it was told to be overdue for.
    told_overdue: float | None = None


class NewsItem(Struct, frozen=True):
    """Something that is yet to be told: a job's text, or else what a build changed."""

    time: float
    job: str = ""
    text: str = ""
    # Paths, by what happened to them.
    changes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cost: float = 0


class ManifestRow(Struct, frozen=True, omit_defaults=True):
    """A row of `meta/sources.json`: a source, or a name that the code at `path` has lost."""

    path: str
    hash: str = ""
    # Those that its code gives, with spaces between them.
    names: str = ""
    lost: str = ""
    became: str = ""
    # A source that has the lost name. While that does, no other is searched.
    named_in: str = ""

    @property
    def is_file(self) -> bool:
        """Whether what is lost is the file itself."""
        return self.lost == self.path


class Generation(Struct, frozen=True):
    """One published state of the wiki."""

    number: int = 0
    time: str = ""
    # Hashes of all that the build read and of what it left on disk. While they hold, there is
    # nothing to do.
    inputs: str = ""
    outputs: str = ""
    search_files: str = ""
    # As `inputs`, but also while sources wait for a model.
    seen: str = ""
    # A folder in the search cache, and the version of the table in it; 0 if there is none.
    search_table: str = ""
    search_version: int = 0
    # The pages that have come, changed or gone since that table was written.
    search_recent: tuple[str, ...] = ()
    # Whether it has their rows, which an earlier release left out.
    search_has_recent: bool = False
    page_count: int = 0
    # The ids of pages that readers do not get yet, where those could not be derived again.
    withheld: dict[str, list[str]] = field(default_factory=dict)
    # Files outside the scanned ones that links asked for, and whether they existed.
    probes: dict[str, bool] = field(default_factory=dict)
    source_folders: tuple[str, ...] = ()
    # The files and folders in them that are ignored or marked as private.
    private: tuple[str, ...] = ()
    chosen_model: str = ""
    model: str = ""
    # What the build had to say about files that it did read.
    skipped: tuple[Problem, ...] = ()
    failed: tuple[Problem, ...] = ()
    held: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    # The writer's recipe for each mode and kind of question; all it has had, the latest first; and
    # what this build's calls took.
    recipes: dict[str, str] = field(default_factory=dict)
    used_recipes: tuple[str, ...] = ()
    spent: Usage = Usage()
    # Of all builds so far, by role and model.
    measured: dict[str, Measured] = field(default_factory=dict)
    # The verdict on each of the ten checks, and who gave it.
    checks: tuple[CheckResult, ...] = ()
    judged_by: str = ""
    # The writer's text that the judge keeps off the pages.
    rejected: tuple[Problem, ...] = ()
    # What the code has lost, in case wiki/ is deleted.
    losses: tuple[ManifestRow, ...] = ()
    # Of all builds so far, this one included. None if any of them did not record its time.
    seconds: float | None = None
    # A hash of the figures that it left in wiki/.
    figures: str = ""
    # The extensions that were read. The first release did not record these, its own.
    extensions: str = (
        ".md .markdown .mdown .mkd .mdx .txt .text .py .pyi .js .jsx .mjs .cjs .ts .mts .cts .tsx "
        ".go .rs .java .c .h .cpp .cc .cxx .hpp .hh .hxx .cs .rb .html .htm .xhtml .epub .pdf .rst "
        ".docx .pptx .csv .tsv .xlsx .xlsm .ipynb"
    )


# The rows of chat mining. Their text has its keys masked.


class Exchange(Struct, frozen=True):
    """What a person said, and the replies to it."""

    question: str
    answers: tuple[str, ...]
    time: float
    # Its place among all that were read of its conversation.
    number: int = 0


class Topic(Struct):
    """One subject of one conversation."""

    # Short texts whose vectors place it, and how often each of its rarest words came.
    cues: list[str] = field(default_factory=list)
    terms: dict[str, int] = field(default_factory=dict)
    # Held until the topic is a candidate, by when the tool may have deleted the chat.
    exchanges: list[Exchange] = field(default_factory=list)


class ChatRecord(Struct):
    """A conversation that passed the filters."""

    tool: str
    id: str
    title: str = ""
    category: str = ""
    folder: str = ""
    is_core: bool = False
    # Marks that it shares with its branches and copies, which are not further conversations.
    kin: list[str] = field(default_factory=list)
    # A hash of each message that has been read.
    seen: list[str] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    # Its notes, each with the hash of what was written there. The last may be added to.
    notes: dict[str, str] = field(default_factory=dict)
    is_forgotten: bool = False


class Candidate(Struct, frozen=True):
    """An excerpt that waits for the writer or for a person."""

    # Why it is one, and the time of its last message.
    reason: str
    time: float
    # The Markdown of each exchange.
    sections: tuple[str, ...]
