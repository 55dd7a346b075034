"""The state of a project at a glance."""

from collections.abc import Callable

from msgspec import Struct

from wiki_build.answering.attention import Need, needs, with_queue
from wiki_build.answering.timetable import Job, Waiting, jobs_of, queue_of
from wiki_build.build.pipeline import plan_build
from wiki_build.build.recipes import all_recipes
from wiki_build.build.report import ModelUse, Report
from wiki_build.build.survey import Request
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.lock import keeper
from wiki_build.ledger.records import Problem, ReviewItem, Usage
from wiki_build.ledger.spending import spent_on
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder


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
            needs_you=with_queue(needs(published, pending, items), queue, is_kept=bool(kept_by)),
            queue=queue,
            jobs=jobs_of(project, ledger),
            kept_by=kept_by,
        )


def _use(usage: Usage) -> ModelUse:
    return ModelUse.of(usage, priced=bool(usage.cost) or not usage.calls)
