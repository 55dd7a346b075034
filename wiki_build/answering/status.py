"""A project's state at a glance, and what needs a person, with the command that settles it."""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

from wiki_build.answering.timetable import overdue_since, slot_after, subject_of
from wiki_build.models.budget import spent_on
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.consulting import all_recipes
from wiki_build.pipeline.report import ModelUse, Report
from wiki_build.pipeline.steps import plan_build
from wiki_build.pipeline.survey import Request
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.running import background_of
from wiki_build.store import retries
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import keeper
from wiki_build.store.records import Generation, JobRecord, Problem, QueueState, ReviewItem, Usage


class Need(Struct, frozen=True):
    # From the project's root.
    path: str
    reason: str
    command: str


class Waiting(Struct):
    # A source's path; or else "schedule NAME", "the build" or "the webhook".
    path: str
    state: QueueState
    reason: str
    tries: int
    next_try: str | None
    guard: str | None


class Job(Struct):
    name: str
    job: str
    # Its cron line and zone, or the schedule that it follows.
    when: str
    last_tick: str | None
    last_success: str | None
    next_tick: str | None
    overdue: bool


class Spent(Struct):
    last_build: ModelUse
    today: ModelUse
    total: ModelUse


class Status(Struct):
    generation: int
    built: str | None
    up_to_date: bool
    sources: int
    pages: int
    embedding_model: str | None
    # Files under wiki/ that differ from what was published.
    edited: list[str]
    warnings: list[Problem]
    # What the next build would do.
    pending: Report
    writer: str | None
    # Whether it was told to keep replies from an earlier model or prompt.
    keeps_outdated: bool
    spent: Spent
    # The model that judges the writer, and the writer's text that it keeps off the pages.
    judge: str | None
    rejected: list[Problem]
    needs_you: list[Need]
    queue: list[Waiting]
    jobs: list[Job]
    # The command that keeps it current, if one is running.
    kept_by: str | None
    # The id of the background process, if one is running.
    background: int | None = None


def project_status(project: Project, review_list: Callable[[Project], list[ReviewItem]]) -> Status:
    pending = plan_build(project, Request())
    with open_ledger(project.ledger_file) as ledger:
        is_built = bool(ledger.published().number)
    items = review_list(project) if is_built else []
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        published, on_disk = ledger.published(), WikiFolder(project.wiki).scan()
        writer, by_day = project.settings.models.writer, ledger.spending.all()
        today = spent_on(ledger, project.clock().date().isoformat())
        kept = Decisions.load(ledger).kept_recipes
        queue, kept_by = queue_of(project, ledger), keeper(project.state)
        return Status(
            generation=published.number,
            built=published.time or None,
            up_to_date=bool(published.number) and not pending.has_changes,
            sources=sum(not source.removed for source in ledger.sources.all().values()),
            pages=published.page_count,
            embedding_model=published.model or None,
            edited=[
                p for p, digest in ledger.files.all().items() if on_disk.get(p, digest) != digest
            ],
            warnings=list(published.warnings),
            pending=pending,
            writer=writer.label if writer else None,
            keeps_outdated=not kept.keys().isdisjoint(all_recipes(project.settings).values()),
            spent=Spent(*map(_use, (published.spent, today, sum(by_day.values(), Usage())))),
            judge=judge.label if writer and (judge := project.settings.models.chat_judge) else None,
            rejected=list(published.rejected),
            needs_you=_with_queue(_needs(published, pending, items), queue, is_kept=bool(kept_by)),
            queue=queue,
            jobs=jobs_of(project, ledger),
            kept_by=kept_by,
            background=found.pid if (found := background_of(project.root)) else None,
        )


def queue_of(project: Project, ledger: Ledger) -> list[Waiting]:
    now = project.clock().timestamp()
    entries = {key: retries.as_of(entry, now) for key, entry in ledger.queue.all().items()}
    return [
        Waiting(subject_of(key), e.state, e.reason, e.tries, _time(e.next_try), _time(e.guard))
        for key, e in entries.items()
    ]


def jobs_of(project: Project, ledger: Ledger) -> list[Job]:
    now, jobs = project.clock().timestamp(), []
    for name, schedule in project.settings.schedules.items():
        record, entry = ledger.jobs.get(name) or JobRecord(), ledger.queue.get(retries.JOB + name)
        when = f"{schedule.cron} {schedule.timezone}".strip() or f"after {schedule.after}"
        next_tick = slot_after(schedule, now) if schedule.cron else None
        times = _time(record.last_tick), _time(record.last_success), _time(next_tick)
        is_overdue = overdue_since(schedule, record, entry, now, 0) is not None
        jobs.append(Job(name, schedule.job, when, *times, is_overdue))
    return jobs


def _needs(published: Generation, pending: Report, items: Sequence[ReviewItem]) -> list[Need]:
    # A plan asks no model, and so does not know that one was down.
    failed = pending.sources.failed or (published.failed if pending.model.calls else ())
    found = [
        *(Need(problem.path, problem.reason, "wiki build") for problem in failed),
        *(
            Need(f"{WIKI_FOLDER}/{path}", "has a hand edit that is not taken in yet.", "wiki build")
            for path in pending.pages.adopted
        ),
        *map(_to_review, items),
    ]
    reviewed = {item.path for item in items}
    for check in published.checks:
        for failure in (f for f in check.failures if f.path not in reviewed):
            reason = f"fails check {check.number} at line {failure.line}: {failure.reason}"
            found.append(Need(failure.path, reason, "wiki check"))
    return found


def _with_queue(found: Sequence[Need], queue: Sequence[Waiting], *, is_kept: bool) -> list[Need]:
    """What will be tried again needs nobody, and a job that was given up does."""
    in_hand = {entry.path for entry in queue if is_kept and entry.next_try}
    paths = {need.path for need in found}
    given_up = (e for e in queue if e.state == "given up" and e.path not in paths)
    return [
        *(need for need in found if not (need.path in in_hand and need.command == "wiki build")),
        *(Need(entry.path, entry.reason, _way_to_try(entry.path)) for entry in given_up),
    ]


def _way_to_try(subject: str) -> str:
    if subject == subject_of(retries.NEWS):
        return "wiki doctor --notify"
    return "wiki ui" if subject.startswith("schedule ") else "wiki build"


def _to_review(item: ReviewItem) -> Need:
    reason = f"{item.reason} `wiki review {item.id}` shows the choice."
    verb = "review" if item.kind == "dispute" else "review accept"
    return Need(f"{WIKI_FOLDER}/{item.path}", reason, f"wiki {verb} {item.id}")


def _use(usage: Usage) -> ModelUse:
    return ModelUse.of(usage, priced=bool(usage.cost) or not usage.calls)


def _time(time: float | None) -> str | None:
    if time is None:
        return None
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")
