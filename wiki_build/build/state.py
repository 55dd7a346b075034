"""What the stages of one build hand to each other. None of it is stored before publishing."""

from dataclasses import dataclass
from typing import Protocol

from wiki_build.build import targets
from wiki_build.build.survey import Request, take_survey
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import PageRecord, Problem, SourceRecord
from wiki_build.ledger.store import Ledger
from wiki_build.links.resolver import Destination
from wiki_build.pages.outline import Target, Topic
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder
from wiki_build.publishing.recovery import recover
from wiki_build.rebuilder import Rebuilder
from wiki_build.sources.scan import is_within
from wiki_build.sources.tracking import SourceChanges


class Progress(Protocol):
    def stage(self, description: str, total: int | None = None) -> None: ...

    def advance(self, count: int = 1) -> None: ...


class NoProgress:
    def stage(self, description: str, total: int | None = None) -> None:
        """Nobody is watching."""

    def advance(self, count: int = 1) -> None:
        """Nobody is watching."""


@dataclass(frozen=True)
class Placement:
    """Where a page stands in its source's outline."""

    topic: Topic
    parent: str | None
    children: tuple[str, ...]
    depth: int


class Build:
    def __init__(
        self,
        project: Project,
        ledger: Ledger,
        request: Request,
        progress: Progress | None = None,
        *,
        trust_traces: bool = True,
    ) -> None:
        self.project = project
        self.settings = project.settings
        self.ledger = ledger
        self.request = request
        self.progress = progress or NoProgress()
        self.now = project.clock()
        self.today = self.now.date().isoformat()
        self.wiki = WikiFolder(project.wiki)
        self.survey = take_survey(project, ledger, request)

        self.sources_before = ledger.sources.all()
        self.pages_before = ledger.pages.all()
        self.files_before = ledger.files.all()
        # Files under wiki/ that a person wrote or changed.
        self.not_ours = {
            path
            for path, digest in self.survey.wiki_files.items()
            if digest != self.files_before.get(path)
            and not self.wiki.is_untouched(path, self.files_before.get(path))
        }
        on_disk = self.survey.wiki_files
        # Pages that the ledger does not know as they are: from a crash, or from another clone.
        unknown = (on_disk.keys() - self.files_before.keys()) | {
            path
            for path in on_disk.keys() - self.not_ours
            if on_disk[path] != self.files_before.get(path)
        }
        self.recovered = recover(self.wiki, unknown)
        # The path of each source and page by id, those that have just gone included.
        before = self.sources_before | self.pages_before
        self.paths = {item: record.path for item, record in before.items()}
        self.rebuilder = Rebuilder(
            ledger, lambda name: targets.describe(name, self.paths), trust_traces=trust_traces
        )

        self.sources: dict[str, SourceRecord] = {}
        self.changes = SourceChanges()
        self.new_texts: dict[str, str] = {}
        # Whether changes were left for later, because the request named other targets.
        self.is_partial = False
        # In reading order: by source, and parents before their children.
        self.pages: dict[str, PageRecord] = {}
        self.placements: dict[str, Placement] = {}
        self.destinations: dict[str, dict[Target, Destination]] = {}
        self.probes: dict[str, bool] = {}
        self.chosen_model = self.survey.published.chosen_model
        self.model = ""
        self.embedded = 0
        # The text of each file that the wiki should hold, but for the log.
        self.files: dict[str, str] = {}
        self.skipped = list(self.survey.scan.skipped)
        self.failed = list(self.survey.scan.unreachable)
        self.warnings: list[Problem] = []

    @property
    def live_sources(self) -> dict[str, SourceRecord]:
        return {source: record for source, record in self.sources.items() if not record.removed}

    def spared_pages(self) -> set[str]:
        """Pages unknown to the ledger, whose sources could not be read or were left for later."""
        waiting = self.survey.scan.documents.keys() - {s.path for s in self.live_sources.values()}
        return {
            found.path
            for (source, _), found in self.recovered.pages.items()
            if found.path not in self.files_before
            and (
                source in waiting or any(is_within(source, problem.path) for problem in self.failed)
            )
        }

    def setting(self, name: str) -> dict[str, str]:
        """A setting, or a table of them, as an input."""
        return {f"setting:{name}": digest_value(getattr(self.settings, name))}

    def name_of(self, page: str) -> dict[str, str]:
        """A page's path and title, as an input."""
        return {
            f"name:{page}": digest_text(f"{self.paths[page]}\0{self.placements[page].topic.title}")
        }
