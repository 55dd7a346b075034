"""All that the rules are given. The steps of a build provide these, in this order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple, cast

from wiki_build.distill.boundaries import Boundaries
from wiki_build.distill.findings import Finding
from wiki_build.distill.groups import MergeVerdict, Regrouping
from wiki_build.distill.introductions import Introduction
from wiki_build.distill.judge import Verdicts
from wiki_build.distill.notes import Notes
from wiki_build.distill.prose import Composition
from wiki_build.distill.replies import Refusals, Reply
from wiki_build.distill.reviews import Labels, Line, Review, Standing, Summary
from wiki_build.distill.translations import Translations
from wiki_build.engine.database import Database
from wiki_build.engine.rules import Input, RuleSet
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.parsing.model import Document, refs_in
from wiki_build.links.judging import LinkVerdicts
from wiki_build.models.vectors import Vector
from wiki_build.pages.editing.notes import Note
from wiki_build.pages.outline import Target, Topic
from wiki_build.pages.rendering.overview import Place
from wiki_build.pipeline.notes.answers import FiledAnswer
from wiki_build.pipeline.notes.feedback import Lessons
from wiki_build.settings import Settings
from wiki_build.store.decisions import Settlement
from wiki_build.store.records import PageRecord, SourceRecord
from wiki_build.text.language import Phrasebook

RULES = RuleSet()
rule, index = RULES.rule, RULES.index


# On its way through a build a page is first planned, and then placed among the others.
@dataclass(frozen=True)
class PagePlan:
    """A page before it has an id and a name."""

    topic: Topic
    # The first is the main one.
    sources: tuple[str, ...]
    # For the writer: its claims, and a hash of the headings that they are read under.
    lines: tuple[Line, ...] = ()
    basis: str = ""
    # Whether a missing reply may yet change its claims.
    is_waiting: bool = False
    # Of a distilled page.
    findings: tuple[Finding, ...] = ()
    standing: Standing = field(default_factory=Standing)
    # Of a distilled page: the tag of its language.
    language: str = ""

    @property
    def title(self) -> str:
        return self.standing.labels.title or self.topic.title

    @property
    def superseded(self) -> frozenset[str]:
        """The ids of the claims that the writer may compare, but not sum up."""
        return frozenset(finding.id for finding in self.findings if finding.fate == "superseded")

    @property
    def links(self) -> list[tuple[str, Target, str]]:
        """The authors' links among the words that it rests on, each with its source and label."""
        found = [(self.sources[0], *link) for link in self.topic.links]
        return found + [(f.claim.source, *link) for f in self.findings for link in f.links]

    @property
    def shown_links(self) -> list[tuple[str, Target]]:
        found = [(self.sources[0], target) for target, _ in self.topic.links]
        claims = (c for f in self.findings for c in (f.claim, f.stand_in) if c)
        return found + [
            (c.source, Target.of(ref)) for c in claims for ref in refs_in(c.block.parts)
        ]

    def grounds_of(self, summary: Summary) -> tuple[list[str], list[str]]:
        """The headings and the sources' own words that a summary rests on."""
        lines = {line.id: line for line in self.lines}
        own_words = {f.id: _own_words(f) for f in self.findings}
        chosen = summary.grounds(lines)
        under = {f.id: f.claim.above for f in self.findings}
        headings = [text for claim in chosen for text in under.get(claim, [lines[claim].heading])]
        passages = [text for claim in chosen for text in own_words.get(claim, [lines[claim].text])]
        return headings, list(dict.fromkeys(passages))


@dataclass(frozen=True)
class Placement:
    """Where a page stands among those of its source or its subject."""

    plan: PagePlan
    # With the title and the aliases that it is published under.
    topic: Topic
    parent: str | None
    children: tuple[str, ...]
    depth: int


@dataclass(frozen=True)
class Admitted:
    """What the judge lets a page show."""

    # With the source's own sentences for the claims that were not admitted, whose ids follow.
    findings: tuple[Finding, ...] = ()
    refused: tuple[str, ...] = ()
    summary: Summary | None = None


@dataclass(frozen=True)
class OwnPage:
    """One with no source: a person wrote it, or only their edits are left."""

    topic: Topic
    labels: Labels
    document: Document | None = None


def _own_words(finding: Finding) -> list[str]:
    claim = finding.stand_in or finding.claim
    return [*(place.quoted for place in claim.context), claim.quoted or claim.block.text]


class Answered(NamedTuple):
    answer: FiledAnswer
    # For each premise, its source, or "" if that is gone.
    sources: tuple[str, ...]


class LinkDecisions(NamedTuple):
    accepted: frozenset[str] = frozenset()
    rejected: frozenset[str] = frozenset()


def _marks(replies: Sequence[Reply[Any]]) -> object:
    return [reply.mark for reply in replies]


def _unversioned(_: object) -> object:
    return ""


def _contents(record: SourceRecord) -> object:
    return format_of(record.path), record.digest, record.reader


def _set_of(name: str, description: str) -> Input[object]:
    return RULES.input(name, description, _unversioned, is_consequence=True)


SETTING: Input[Any] = RULES.input("setting", "the setting `{}`")
# The "source folders", and the "vaults" and "attachments" in them.
FILES: Input[tuple[str, ...]] = RULES.input("files", "the list of {}")

# By source. The text itself is fetched only when it is needed, and goes by its contents' version.
SOURCES: Input[SourceRecord] = RULES.input("source", "{}", attrgetter("path", "ingested"))
CONTENTS: Input[SourceRecord] = RULES.input("contents", "{}", _contents)
TEXTS: Input[Callable[[str], str]] = RULES.input("texts", "", _unversioned)
# Those in which the writer finds topics, or claims; and those that have a copy.
DIVIDED, DISTILLED = _set_of("divided", "the mode"), _set_of("distilled", "the mode")
CONVERTED = _set_of("converted", "the format of {}")
# Those whose published pages quote them, in `distill` mode.
QUOTED = _set_of("quoted", "the mode of {}")
FILED: Input[Answered] = RULES.input("filed", "{}")
WRITE_BACK: Input[list[str]] = RULES.input(
    "write_back", "the list of passages to write back from {}"
)
REOPENED: Input[dict[str, int]] = RULES.input("reopened", "the list of blocks to ask again of {}")
# By path: the sources that give a site's pages their variables; the files that a copy may link to;
# and those that links name, which are there although the scan does not cover them.
SITE: Input[str] = RULES.input("site", "{}")
SCANNED: Input[str] = RULES.input("scanned", "{}", _unversioned)
OUTSIDE: Input[bool] = RULES.input("outside", "{}", _unversioned)

# The writer's replies: by source, but for merges, and for links, which go by a face's key and name.
NOTES: Input[Sequence[Reply[Notes]]] = RULES.input("notes", "what the writer said of {}", _marks)
BOUNDARIES: Input[Sequence[Reply[Boundaries]]] = RULES.input(
    "boundaries", "the writer's list of topics of {}", _marks
)
REVIEWS: Input[Sequence[Reply[Review]]] = RULES.input(
    "reviews", "the writer's review of {}", _marks
)
TRANSLATIONS: Input[Sequence[Reply[Translations]]] = RULES.input(
    "translations", "the writer's translation of {}", _marks
)
COMPOSITIONS: Input[Sequence[Reply[Composition]]] = RULES.input(
    "compositions", "the writer's prose from {}", _marks
)
MERGES: Input[Sequence[Reply[MergeVerdict]]] = RULES.input("merges", "a verdict on merging", _marks)
LINK_VERDICTS: Input[Sequence[Reply[LinkVerdicts]]] = RULES.input(
    "link_verdicts", "the writer's choice of links", _marks
)
REFUSALS: Input[Refusals] = RULES.input("refusals", "what the writer declined", Refusals.version)
# A verdict of the present judge is final. Whoever lacks one reads how many replies have come, and
# whether what it lacks is presumed to be accepted.
VERDICTS: Input[Verdicts] = RULES.input("verdicts", "the judge", attrgetter("recipes"))
HEARD: Input[int] = RULES.input("heard", "the judge's verdict")
PRESUMING: Input[bool] = RULES.input("presuming", "the judge's verdict")

REGROUPING: Input[Regrouping] = RULES.input("regrouping", "a decision on merging")
SUPERSESSIONS: Input[dict[str, str]] = RULES.input("supersessions", "a decision on versions")
SETTLEMENTS: Input[list[Settlement]] = RULES.input("settlements", "a decision on a dispute")
# By subject, the language that its page keeps; and by tag, the words for the build's phrases.
KEPT_LANGUAGE: Input[str] = RULES.input("kept_language", "a page's language", is_consequence=True)
PHRASEBOOKS: Input[Phrasebook] = RULES.input("phrasebook", "the list of phrases for `{}`")
# The subjects that have a published page.
ESTABLISHED = _set_of("established", "the page of a subject")
# The paths of pages and of sources that a note of hand edits names.
NOTED = _set_of("noted", "a hand edit of {}")

# By page. Those that are placed include those that are withheld from readers.
PLACED: Input[PageRecord] = RULES.input(
    "placed",
    "the place of {}",
    attrgetter(
        "source", "other_sources", "is_distilled", "origin", "number", "place", "marks", "path",
        "wanted_path", "titles",
    ),
    is_consequence=True,
)  # fmt: skip
PAGES: Input[PageRecord] = RULES.input("path", "{}", attrgetter("path"), is_consequence=True)
# Those that get a file, and those that the writer is asked about.
DATES: Input[PageRecord] = RULES.input(
    "dates", "the date of {}", attrgetter("created", "updated", "says"), is_consequence=True
)
WRITTEN = _set_of("written", "the writer of {}")
OWN: Input[OwnPage] = RULES.input("own", "a hand edit of {}")
EDITS: Input[Note] = RULES.input("edits", "a hand edit of {}")
TITLES: Input[str] = RULES.input("title", "the title of {}")
# The notes of the filed answers that a page shows.
ANSWERS: Input[list[str]] = RULES.input("answers", "the list of filed answers on {}")
# Of a held page, the claims that it may go on showing, as `claim_key`s.
HELD: Input[frozenset[str]] = RULES.input("held", "what is held back of {}")
FEEDBACK: Input[Lessons] = RULES.input("feedback", "the feedback on {}")
LINK_DECISIONS: Input[LinkDecisions] = RULES.input("approvals", "a decision on the links of {}")
# Whether a link from one page to another needs no approval. Publishing it does not change that.
APPROVED: Input[Callable[[str, str], bool]] = RULES.input("approved", "", _unversioned)
# In a plan, the pages whose summaries are yet to come, and count as come.
EXPECTED = _set_of("expected", "the summary of {}")

MODEL: Input[str] = RULES.input("model", "the embedding model")
# By model and text. A vector never changes, and none that is in use goes.
VECTORS: Input[Callable[[str, str], Vector | None]] = RULES.input("vectors", "", _unversioned)

# By page, its topic. The writer's introductions to the topics are all under one key.
TOPIC: Input[Place] = RULES.input("topic", "the topic of {}", is_consequence=True)
OVERVIEW_PATH: Input[str] = RULES.input("overview_path", "the place of the overview")
INTRODUCTIONS: Input[Sequence[Reply[Introduction]]] = RULES.input(
    "introductions", "the writer's introduction", _marks
)

# The settings that a rule may read, and one that says whether there is a writer.
SETTINGS_READ = (
    "flavor",
    "gate",
    "index",
    "language",
    "links",
    "page_types",
    "pages",
    "reading",
    "review",
)
WRITER = "models.writer"


class _SettingsRead:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __getattr__(self, name: str) -> Any:
        return self._db.get(SETTING, name)


def settings(db: Database) -> Settings:
    """Each one that is read from this is a dependency."""
    return cast(Settings, _SettingsRead(db))


def has_writer(db: Database) -> bool:
    return bool(db.get(SETTING, WRITER))


def source_path(db: Database, source: str) -> str:
    return db.get(SOURCES, source).path


def page_path(db: Database, page: str) -> str:
    return db.get(PAGES, page).path


def source_text(db: Database, source: str) -> str:
    db.get(CONTENTS, source)
    return db.peek(TEXTS)(source)
