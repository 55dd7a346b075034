"""What a build did, or would do. Its field names are the keys of `--json`."""

from typing import Protocol

from msgspec import Struct, field

from wiki_build.store.records import CheckResult, Problem, Usage


class SourceReport(Struct):
    added: list[str] = []
    changed: list[str] = []
    moved: list[str] = []
    removed: list[str] = []
    skipped: list[Problem] = []
    failed: list[Problem] = []
    # Of the added ones, those whose format the last build could not read.
    newly_read: list[str] = []


class PageReport(Struct):
    written: list[str] = []
    removed: list[str] = []
    held: list[str] = []
    # Those whose hand edits were taken in.
    adopted: list[str] = []
    # Those whose feedback has changed.
    feedback: list[str] = []
    total: int = 0
    # Why each written or held page is so.
    reasons: dict[str, str] = {}


class ModelUse(Struct):
    """Of the chat models."""

    calls: int = 0
    prompt_chars: int = 0
    cost: float = 0.0
    # Of prompts and replies together.
    tokens: int = 0
    # False if the model's price is not known, so that `cost` says nothing.
    priced: bool = True

    @classmethod
    def of(cls, usage: Usage, *, priced: bool) -> "ModelUse":
        return cls(usage.calls, usage.prompt_chars, round(usage.cost, 6), usage.tokens, priced)


class Report(Struct):
    sources: SourceReport = field(default_factory=SourceReport)
    pages: PageReport = field(default_factory=PageReport)
    embedded: int = 0
    model: ModelUse = field(default_factory=ModelUse)
    # In a plan, and under a cap on cost: how old the table of prices is.
    prices: str = ""
    # In a plan: whether replies are asked for again because the model or the prompts changed.
    new_recipe: bool = False
    # The warnings that this build raised for the first time.
    warnings: list[Problem] = []
    # How many comments and other hidden parts the sources that were read have, by kind.
    left_out: dict[str, int] = {}
    # Sources, or parts of them, that were published before and should not have been.
    taken_out: list[Problem] = []
    # Every target that ran, as `kind:path`.
    ran: list[str] = []
    # The verdict on the ten checks, and the models that had a say in it.
    checks: list[CheckResult] = []
    judged_by: str = ""
    # What the judge has just rejected of the writer's text, by page.
    rejected: list[Problem] = []
    # How many items `wiki review` lists.
    to_review: int = 0
    # How many findings of each kind `wiki health` would give, of those that are quick to find.
    health: dict[str, int] = {}
    # The folders of the bundles and the sites that it brought up to date.
    bundles: list[str] = []
    sites: list[str] = []

    @property
    def ok(self) -> bool:
        has_passed = all(check.passed for check in self.checks)
        return has_passed and not (self.sources.failed or self.pages.held)

    @property
    def has_changes(self) -> bool:
        sources, pages = self.sources, self.pages
        changes = (sources.added, sources.changed, sources.moved, sources.removed, pages.feedback)
        return any((*changes, pages.written, pages.removed, self.embedded, self.model.calls))


# What a build tells whoever is watching.


class Progress(Protocol):
    def stage(self, description: str, total: int | None = None) -> None: ...

    def advance(self, count: int = 1) -> None: ...


class NoProgress:
    def stage(self, description: str, total: int | None = None) -> None:
        """Nobody is watching."""

    def advance(self, count: int = 1) -> None:
        """Nobody is watching."""
