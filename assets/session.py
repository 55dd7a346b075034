"""The resource that the steps of one run share."""

from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.report import Report
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project


class Session:
    """Whoever makes one holds the writer's lock until the run has ended."""

    def __init__(self, project: Project, ledger: Ledger, progress: Progress | None = None) -> None:
        self.project = project
        self.ledger = ledger
        self.progress = progress or NoProgress()
        self.report: Report | None = None
