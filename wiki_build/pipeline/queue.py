"""Whose turn it is in this build, and what becomes of the sources that it could not finish."""

import time
from collections.abc import Container, Iterable, Mapping

from msgspec.structs import asdict, replace

from wiki_build.hashing import digest_value
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.settings.models import BudgetSettings, Models
from wiki_build.settings.table import seconds
from wiki_build.store import retries
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import JobRecord, Problem, QueueEntry, SourceRecord, Usage

_GUARD = "The time guard stopped the work; the next build goes on from here."
_SETTLING = "was saved a moment ago, and a model is asked once it lies unchanged."
_FOR_SCHEDULE = "waits for a scheduled build, or for `wiki build`, to ask a model."


class Turns:
    """A person's build tries everything now. Any other obeys the queue."""

    def __init__(self, project: Project, ledger: Ledger, request: Request) -> None:
        self._project, self._ledger, self._request = project, ledger, request
        self._settings = project.settings
        self._now = project.clock().timestamp()
        self._clock_gap = time.time() - time.monotonic()
        self._quiet = seconds(self._settings.watch.quiet)
        self._job = request.schedule
        self._schedule = self._settings.schedules.get(self._job)
        self._record = ledger.jobs.get(self._job) or JobRecord()
        stored = retries.of_kind(ledger.queue.all(), retries.SOURCE)
        self._before = {path: retries.as_of(entry, self._now) for path, entry in stored.items()}
        self._sources: Mapping[str, SourceRecord] = {}
        self._changed: Container[str] = ()
        self._resting: dict[str, QueueEntry | None] = {}

    @property
    def models(self) -> Models:
        """A schedule's model answers in the writer's place, and its replies count as that one's."""
        own = self._schedule and self._schedule.model
        return replace(self._settings.models, writer=own) if own else self._settings.models

    @property
    def budget(self) -> BudgetSettings:
        """A schedule's cap on a run covers its retries too."""
        if not self._schedule:
            return self._settings.budget
        budget = self._settings.budget.overruled_by(self._schedule.budget)
        spent = self._record.spent
        used = {"run_cost": spent.cost, "run_tokens": spent.tokens}
        caps = asdict(budget)
        return replace(
            budget, **{k: max(0, caps[k] - n) for k, n in used.items() if caps[k] is not None}
        )

    def take(self, sources: Mapping[str, SourceRecord], changed: Container[str]) -> None:
        if self._request.occasion != "person":
            self._sources, self._changed = sources, changed

    def resting(self, source: str) -> QueueEntry | None:
        """Its place in the queue, if no model is asked about it."""
        if source in self._sources and source not in self._resting:
            is_changed = source in self._changed
            self._resting[source] = self._rest(self._sources[source], is_changed=is_changed)
        return self._resting.get(source)

    def objection(self, sources: Iterable[str]) -> str:
        """Why a question about them must not start any more, or ""."""
        # Also one that no source which rests has a part in.
        if self._request.occasion == "save":
            return _FOR_SCHEDULE
        now = self._project.clock().timestamp() - self._slept
        records = (self._sources[s] for s in sources if s in self._sources and not self.resting(s))
        guards = (self._current(r.path, r.digest).guard or self._window().guard for r in records)
        return _GUARD if any(guard and now >= guard for guard in guards) else ""

    def after_failure(self, problem: Problem, digest: str, wait: float | None = None) -> QueueEntry:
        entry, now = self._current(problem.path, digest), self._project.clock().timestamp()
        if entry.state == "retrying" and not self._is_turn_of(entry):
            return replace(entry, reason=problem.reason)
        if entry.state == "given up" and self._request.occasion != "person":
            return entry
        if entry.state != "retrying":
            entry = replace(self._window(), version=entry.version, told=entry.told)
        if entry.guard:
            entry = replace(entry, guard=entry.guard + self._slept)
        return retries.failed(entry, problem.reason, now, self._settings.retry, wait)

    def after_bad_file(self, problem: Problem, digest: str) -> QueueEntry:
        """Every build reads it again, so one that was given up needs no second ladder."""
        entry, same = self._before.get(problem.path), (problem.reason, self._version(digest))
        if entry and entry.state == "given up" and (entry.reason, entry.version) == same:
            return entry
        return replace(self.after_failure(problem, digest), needs_model=False)

    def after_cap(self, problem: Problem, digest: str) -> QueueEntry:
        """Trying again would only spend what the cap is there to save."""
        entry = self._current(problem.path, digest)
        capped = QueueEntry("capped", problem.reason, opened=self._now, job=self._job)
        # A person has just read it.
        is_told = self._request.occasion == "person"
        told = retries.gist_of(problem.reason) if is_told else entry.told
        return replace(capped, version=entry.version, told=told)

    def behind(self, entry: QueueEntry, path: str, digest: str) -> QueueEntry:
        """It shares a question with a source that rests, and so its turn."""
        return replace(entry, version=self._version(digest), told=self._current(path, digest).told)

    def later(self, path: str, digest: str) -> QueueEntry:
        """For a source that this build was not to ask about."""
        entry = self._current(path, digest)
        if entry.state != "due":
            return entry
        if self._settings.watch.builds == "all":
            return self._settling(entry, self._now)
        return replace(entry, state="scheduled", reason=_FOR_SCHEDULE)

    def commit(self, entries: Mapping[str, QueueEntry], untouched: set[str]) -> None:
        """Within the transaction that publishes. Both are by path."""
        before = {k: e for k, e in self._ledger.queue.all().items() if k.startswith(retries.SOURCE)}
        after = {k: e for k, e in before.items() if k.removeprefix(retries.SOURCE) in untouched}
        for path, entry in entries.items():
            old = before.get(retries.SOURCE + path)
            # It may have been told while this build ran.
            is_same = old and old.version == entry.version
            after[retries.SOURCE + path] = (
                replace(entry, told=entry.told or old.told) if old and is_same else entry
            )
        self._ledger.queue.replace(before, after)
        # Whatever made a whole build fail is over.
        for name in self._settings.build_jobs:
            whole = self._ledger.queue.get(retries.JOB + name)
            # A schedule's retry may still have sources to ask about.
            if whole and (whole.state == "given up" or (whole.is_failure and not name)):
                self._ledger.queue.delete([retries.JOB + name])

    def note_spent(self, usage: Usage) -> None:
        """As each reply is stored, so that a try which fails later counts too."""
        if self._schedule and (record := self._ledger.jobs.get(self._job)):
            self._ledger.jobs.put({self._job: replace(record, spent=record.spent + usage)})

    @property
    def _slept(self) -> float:
        """During this build, which puts its guards off. The monotonic clock stops in sleep."""
        gap = time.time() - time.monotonic() - self._clock_gap
        return gap if gap >= retries.SLEPT_AFTER else 0

    def _rest(self, record: SourceRecord, *, is_changed: bool) -> QueueEntry | None:
        entry, occasion = self._current(record.path, record.digest), self._request.occasion
        if occasion == "save":
            return self.later(record.path, record.digest)
        is_new_text = is_changed and entry.state == "due"
        if is_new_text and 0 <= (age := self._now - self._saved(record.path)) < self._quiet:
            return self._settling(entry, self._now - age)
        if entry.state == "due":
            may_spend = self._job or self._settings.watch.builds == "all"
            return None if may_spend else self.later(record.path, record.digest)
        return None if self._is_turn_of(entry) else entry

    def _is_turn_of(self, entry: QueueEntry) -> bool:
        occasion = self._request.occasion
        is_ours = occasion == "person" or (occasion == "due" and self._owner(entry) == self._job)
        return entry.is_due(self._now) and (is_ours or occasion == "window")

    def _owner(self, entry: QueueEntry) -> str:
        return self._settings.build_schedule(entry.job)

    def _current(self, path: str, digest: str) -> QueueEntry:
        """A blank entry, whose state is "due", for a new text or model, and in a new window."""
        entry, version = self._before.get(path), self._version(digest)
        if entry is None or entry.version != version:
            return QueueEntry(version=version)
        if self._request.occasion == "window" and entry.next_try is None:
            return QueueEntry(version=version, told=entry.told)
        return entry

    def _window(self) -> QueueEntry:
        """What fails in a schedule's window has that window's guard."""
        if not (self._schedule and self._record.is_open):
            return QueueEntry()
        own = [entry for entry in self._before.values() if entry.job == self._job and entry.guard]
        made_up = [(entry.guard or 0, entry.opened) for entry in own if entry.is_made_up]
        guard, opened = max([(self._record.guard, self._record.opened), *made_up])
        return QueueEntry(job=self._job, opened=opened, guard=guard)

    def _settling(self, entry: QueueEntry, since: float) -> QueueEntry:
        settling = replace(entry, state="settling", reason=_SETTLING, next_try=since + self._quiet)
        return replace(settling, opened=self._now, job=self._job)

    def _version(self, digest: str) -> str:
        return digest_value([digest, self._settings.models, self._settings.budget])[:16]

    def _saved(self, path: str) -> float:
        try:
            return (self._project.root / path).stat().st_mtime
        except OSError:
            return 0
