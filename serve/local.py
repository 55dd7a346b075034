"""A wiki on this machine. It imports the core only for the calls that need it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from serve.declaring import Arguments, Operation
from serve.operations import WikiReader
from wiki_build.answering.results import Answer, OnStep, Question
from wiki_build.answering.scope import Scope
from wiki_build.errors import WikiError
from wiki_build.project import Project

if TYPE_CHECKING:
    from wiki_build.answering.snapshot import Snapshot, Snapshots
    from wiki_build.learning.access import Access, Builder
    from wiki_build.pipeline.report import Report
    from wiki_build.pipeline.survey import Request

T = TypeVar("T")


@dataclass
class Stage:
    """A build's `Progress`, kept for whoever asks."""

    description: str = ""
    done: int = 0
    total: int | None = None

    def stage(self, description: str, total: int | None = None) -> None:
        self.description, self.done, self.total = description, 0, total

    def advance(self, count: int = 1) -> None:
        self.done += count


# By project, how far the build that this process started has come.
STAGES: dict[Path, Stage] = {}


def build_here(project: Project, request: Request) -> Report:
    """By the project's watcher, or else in this process. Dagster's next run records it."""
    from checks.acceptance import AcceptanceChecks
    from wiki_build.learning.exports.refreshing import refresh_bundles
    from wiki_build.pipeline.steps import build_directly
    from wiki_build.schedule.handover import hand_over
    from wiki_build.store.lock import writer_lock

    progress = STAGES.setdefault(project.root, Stage())
    try:
        if (report := hand_over(project, request, progress)) is None:
            report = build_directly(project, request, AcceptanceChecks(), progress=progress)
            with writer_lock(project.state):
                refresh_bundles(project, report)
        return report
    finally:
        progress.stage("")


class Wiki(WikiReader):
    """Threads may share it. It follows builds and changes of `wiki.toml`."""

    def __init__(
        self, root: Path | str = ".", *, scope: Scope | None = None, build: Builder = build_here
    ) -> None:
        """`build` is how it builds, also to publish a decision or an answer that it has saved."""
        project = Project.open(root)
        self.root = project.root
        self.scope = (scope or Scope()).found_in(project)
        self._build = build
        self._snapshots = cache(_new_snapshots)

    def close(self) -> None:
        self._snapshots = cache(_new_snapshots)

    def within(self, scope: Scope) -> Self:
        """The same wiki, as far as both scopes allow. They share what is loaded."""
        narrower = copy(self)
        narrower.scope = self.scope & scope
        return narrower

    def perform(self, operation: Operation, arguments: Arguments) -> Any:
        operation.require(self.scope)
        return operation.call(partial(operation.run, self), arguments)

    def answer(self, question: Question, on_step: OnStep | None = None) -> Answer:
        """`ask`, with its arguments in one value."""
        from wiki_build.answering.ask import ask
        from wiki_build.learning.feedback import notice

        access = self.access()
        settings = access.project.settings

        def answered(snapshot: Snapshot) -> Answer:
            answer = ask(snapshot, question, settings, on_step)
            may_learn = question.record and settings.asking.record and not self.scope.is_read_only
            return notice(access, snapshot, question, answer) if may_learn else answer

        return self.read(answered)

    @property
    def project(self) -> Project:
        """With its settings as they are now."""
        return Project.open(self.root)

    def snapshot(self) -> Snapshot:
        """The newest generation, for several reads that must agree."""
        from wiki_build.answering.scoped import limited

        return limited(self._snapshots().newest(self.project), self.scope)

    def read(self, read: Callable[[Snapshot], T]) -> T:
        """For what uses the search table, which later builds clear away: it then starts again."""
        snapshot = self.snapshot()
        try:
            return read(snapshot)
        except WikiError:
            if (newest := self.snapshot()) is snapshot:
                raise
        return read(newest)

    def access(self, may_spend: bool = True) -> Access:
        from wiki_build.learning.access import Access

        return Access(self.project, self.scope, self.snapshot, self._build, may_spend)

    @property
    def _local(self) -> Wiki:
        return self


def _new_snapshots() -> Snapshots:
    from wiki_build.answering.snapshot import Snapshots

    return Snapshots()
