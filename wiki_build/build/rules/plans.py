"""A page on its way through a build: first planned, then placed among the others."""

from dataclasses import dataclass, field

from wiki_build.documents.model import Document, refs_in
from wiki_build.pages.outline import Target, Topic
from wiki_build.writing.findings import Finding
from wiki_build.writing.page_view import Line
from wiki_build.writing.reviews import Labels, Standing, Summary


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

    @property
    def title(self) -> str:
        return self.standing.labels.title or self.topic.title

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
        under = {f.id: f.claim.under for f in self.findings}
        headings = [under.get(claim, lines[claim].heading) for claim in chosen]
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
