"""What a build did, or would do. Its field names are the keys of `--json`."""

from msgspec import Struct, field

from wiki_build.ledger.records import Problem, Usage


class SourceReport(Struct):
    added: list[str] = []
    changed: list[str] = []
    moved: list[str] = []
    removed: list[str] = []
    skipped: list[Problem] = []
    failed: list[Problem] = []


class PageReport(Struct):
    written: list[str] = []
    removed: list[str] = []
    held: list[str] = []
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
    # In a plan: whether replies are asked for again because the model or the prompts changed.
    new_recipe: bool = False
    # The warnings that this build raised for the first time.
    warnings: list[Problem] = []
    # Every target that ran, as `kind:path`.
    ran: list[str] = []

    @property
    def ok(self) -> bool:
        return not (self.sources.failed or self.pages.held)

    @property
    def has_changes(self) -> bool:
        sources, pages = self.sources, self.pages
        changes = (sources.added, sources.changed, sources.moved, sources.removed)
        return any((*changes, pages.written, pages.removed, self.embedded, self.model.calls))
