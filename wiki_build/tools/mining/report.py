"""What a run of mining found."""

from typing import Literal

from msgspec import Struct, field

from wiki_build.pipeline.report import ModelUse
from wiki_build.store.records import Problem


class Looked(Struct):
    path: str
    core: bool
    exists: bool
    conversations: int = 0


class Excerpt(Struct, frozen=True):
    tool: str
    conversation: str
    title: str
    date: str
    category: str
    # Why it is a candidate, or the writer's reason for its verdict.
    reason: str
    # A dry run leaves each a "candidate".
    outcome: Literal["kept", "review", "dropped", "candidate"]
    note: str = ""


class Mined(Struct):
    dry_run: bool
    # The day from which conversations were read, or "" for all.
    since: str
    sources: list[Looked] = field(default_factory=list)
    # Counts of conversations: those with something unread, and the others by the reason.
    read: int = 0
    passed_over: dict[str, int] = field(default_factory=dict)
    # Those whose topic is yet to come up often enough, and those that had nothing new.
    remembered: int = 0
    known: int = 0
    candidates: list[Excerpt] = field(default_factory=list)
    # All that wait in `wiki review`, from earlier runs too.
    to_review: int = 0
    failed: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    model: ModelUse = field(default_factory=ModelUse)

    def having(self, outcome: str) -> list[Excerpt]:
        return [excerpt for excerpt in self.candidates if excerpt.outcome == outcome]
