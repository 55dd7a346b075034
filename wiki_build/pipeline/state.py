"""What a build starts from. No step changes it: each returns what it has found."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wiki_build.distill.instructions import instructions_for, recipes_for
from wiki_build.distill.judge import INSTRUCTIONS, JUDGE, judge_recipes
from wiki_build.distill.replies import Replies
from wiki_build.engine.database import Database
from wiki_build.engine.rules import Rule
from wiki_build.models.budget import Budget, spent_on
from wiki_build.models.gateway import Gateway, Relay
from wiki_build.models.local import locate_model
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.consulting import (
    Approach,
    Consultation,
    Judge,
    SharedState,
    stored_replies,
)
from wiki_build.pipeline.private_answers import withhold_answers
from wiki_build.pipeline.queue import Turns
from wiki_build.pipeline.recovery import Recovered, recover
from wiki_build.pipeline.report import NoProgress, Progress
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.inputs import PLACED, RULES, SOURCES
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.survey import Request, Survey, take_survey
from wiki_build.project import Project
from wiki_build.settings import Settings
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Generation, Measured, PageRecord, SourceRecord

_STAGES: dict[Rule[Any], str] = {
    document_of: "Reading sources",
    claims_of: "Composing pages",
    links_of: "Linking pages",
    page_of: "Rendering pages",
}


# The published generation in memory. A process that stays, such as the watcher, loads it once.


class Records(NamedTuple):
    generation: Generation
    sources: dict[str, SourceRecord]
    pages: dict[str, PageRecord]
    # The hash of each file under wiki/.
    files: dict[str, str]

    @classmethod
    def load(cls, ledger: Ledger) -> "Records":
        return cls(ledger.published(), ledger.sources.all(), ledger.pages.all(), ledger.files.all())

    def are_of(self, ledger: Ledger) -> bool:
        """A search table may be renewed in a generation, and a failed build leaves new sources."""
        generations = (self.generation, ledger.published())
        ours, theirs = ((g.number, g.time, g.seconds, g.outputs) for g in generations)
        return ours == theirs and len(self.sources) == ledger.sources.count()


class Loaded(NamedTuple):
    records: Records
    db: Database
    replies: Replies | None


_KEPT: ContextVar[dict[Path, Loaded | None]] = ContextVar("loaded")


@contextmanager
def remembering(root: Path) -> Iterator[None]:
    """From one of this project's builds in this thread to the next."""
    token = _KEPT.set({root: None})
    try:
        yield
    finally:
        _KEPT.reset(token)


def take_loaded(root: Path, ledger: Ledger) -> Loaded | None:
    """A build changes it, so it is no longer kept unless that build ends well."""
    if (loaded := kept(root)) is None:
        return None
    keep(root, None)
    return loaded if loaded.records.are_of(ledger) and loaded.db.is_of(ledger) else None


def kept(root: Path) -> Loaded | None:
    return _KEPT.get({}).get(root)


def keep(root: Path, loaded: Loaded | None) -> None:
    if root in _KEPT.get({}):
        _KEPT.get()[root] = loaded


# One build's starting point.


@dataclass(frozen=True)
class Build:
    project: Project
    ledger: Ledger
    request: Request
    progress: Progress
    # Or else it reads every file, and derives everything again.
    is_trusting: bool
    now: datetime
    started: float
    survey: Survey
    wiki: WikiFolder
    db: Database
    sources_before: dict[str, SourceRecord]
    pages_before: dict[str, PageRecord]
    files_before: dict[str, str]
    # Files under wiki/ that a person wrote or changed.
    edited: frozenset[str]
    # Pages that the ledger does not know as they are: from a crash, or from another clone.
    recovered: Recovered
    turns: Turns
    measured: dict[str, Measured]
    writer: Consultation | None
    judge: Judge | None

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def decisions(self) -> Decisions:
        return self.survey.decisions

    @property
    def today(self) -> str:
        return self.now.date().isoformat()

    @property
    def waiting(self) -> dict[str, str]:
        """By source, which reply it lacks and why."""
        return self.judge.waiting | self.writer.waiting if self.writer and self.judge else {}

    def behind(self, source: str) -> str:
        """For one that was not asked about: the source that rests or is capped, maybe itself."""
        assert self.writer and self.judge
        role = self.writer if source in self.writer.waiting else self.judge.chat
        return role.behind.get(source, "")

    def path_of(self, item: str) -> str:
        """Of a source or a page, also of one that has just gone. Anything else is its own name."""
        now = self.db.as_it_stands(SOURCES).get(item) or self.db.as_it_stands(PLACED).get(item)
        record = now or self.sources_before.get(item) or self.pages_before.get(item)
        return record.path if record else item

    def was_published(self, page: str) -> bool:
        """By the ledger, or in a clone by its file."""
        return page in self.pages_before or self.path_of(page) in self.recovered.by_path

    def end(self, records: Records) -> None:
        """With what the ledger now has."""
        if self.db.end():
            replies = self.writer.replies if self.writer else None
            keep(self.project.root, Loaded(records, self.db, replies))


def begin_build(
    project: Project,
    ledger: Ledger,
    request: Request,
    progress: Progress | None = None,
    *,
    is_trusting: bool = True,
    approach: Approach = "ask",
    relay: Relay | None = None,
    survey: Survey | None = None,
) -> Build:
    started, now, progress = time.monotonic(), project.clock(), progress or NoProgress()
    if survey is None or not survey.is_of(ledger):
        survey = take_survey(project, ledger, request, trust_times=is_trusting)
    if approach == "ask" and withhold_answers(project, ledger, survey.scan):
        survey = take_survey(project, ledger, request)
    loaded = take_loaded(project.root, ledger) if is_trusting else None
    _, sources, pages, files = loaded.records if loaded else Records.load(ledger)
    wiki = WikiFolder(project.wiki)
    differing = {path for path, digest in survey.wiki_files.items() if files.get(path) != digest}
    edited = frozenset(path for path in differing if not wiki.is_untouched(path, files.get(path)))

    turns, measured = Turns(project, ledger, request), dict(survey.published.measured)
    settings, models, writer, judge = project.settings, turns.models, None, None
    if models.writer and models.chat_judge:
        writing = Gateway("writer", models.writer, relay, measured)
        judging = Gateway("judge", models.chat_judge, relay, measured)
        replies = stored_replies(
            settings, ledger, survey, request, loaded.replies if loaded else None
        )
        today = now.date().isoformat()
        budget = Budget(turns.budget, spent_on(ledger, today), writing.cost)
        consult = partial(
            Consultation, SharedState(ledger, today, progress, replies, budget, turns)
        )
        writer = consult(writing, instructions_for(settings), recipes_for(settings), approach)
        chat = consult(judging, {JUDGE: INSTRUCTIONS}, judge_recipes(settings), approach)
        judge = Judge(chat, models.entailment and locate_model(models.entailment, project.root))

    build = Build(
        project=project,
        ledger=ledger,
        request=request,
        progress=progress,
        is_trusting=is_trusting,
        now=now,
        started=started,
        survey=survey,
        wiki=wiki,
        db=loaded.db if loaded else Database(RULES, ledger, is_trusting=is_trusting),
        sources_before=sources,
        pages_before=pages,
        files_before=files,
        edited=edited,
        recovered=recover(wiki, (differing - files.keys()) | (differing - edited)),
        turns=turns,
        measured=measured,
        writer=writer,
        judge=judge,
    )
    build.db.begin(ledger, build.path_of, partial(_tracked, progress))
    return build


def _tracked(progress: Progress, rule: Rule[Any], items: list[str]) -> Iterable[str]:
    if rule not in _STAGES:
        yield from items
        return
    progress.stage(_STAGES[rule], len(items))
    for item in items:
        yield item
        progress.advance()
