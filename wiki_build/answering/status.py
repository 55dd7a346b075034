"""The state of a project at a glance."""

from msgspec import Struct

from wiki_build.build.pipeline import plan_build
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder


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


def project_status(project: Project) -> Status:
    pending = plan_build(project, Request())
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        published, on_disk = ledger.published(), WikiFolder(project.wiki).scan()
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
        )
