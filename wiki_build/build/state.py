"""What the stages of one build hand to each other. None of it is stored before publishing."""

from wiki_build.build import targets
from wiki_build.build.consulting import Approach, Consultation
from wiki_build.build.page_plan import PagePlan, Placement
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.survey import Request, take_survey
from wiki_build.documents.model import Document
from wiki_build.editing.notes import Note
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import PageRecord, Problem, SourceRecord
from wiki_build.ledger.store import Ledger
from wiki_build.links.resolver import Destination
from wiki_build.pages.outline import Target
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder
from wiki_build.publishing.index import natural_order
from wiki_build.publishing.recovery import recover
from wiki_build.rebuilder import Rebuilder
from wiki_build.sources.scan import is_within
from wiki_build.sources.tracking import SourceChanges
from wiki_build.writing.division import Division
from wiki_build.writing.findings import Findings
from wiki_build.writing.groups import Group
from wiki_build.writing.instructions import recipes_for


class Build:
    def __init__(
        self,
        project: Project,
        ledger: Ledger,
        request: Request,
        progress: Progress | None = None,
        *,
        trust_traces: bool = True,
        approach: Approach = "ask",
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

        self.decisions = self.survey.decisions
        self.writer = self._consultation(approach) if self.settings.models.writer else None

        self.sources: dict[str, SourceRecord] = {}
        # Those that the writer may be asked about, and the new ones that it has not begun.
        self.in_scope: set[str] = set()
        self.unstarted: set[str] = set()
        self.changes = SourceChanges()
        self.new_texts: dict[str, str] = {}
        # Whether changes were left for later, because the request named other targets.
        self.is_partial = False
        # By source: the topics that the writer found in it, or else the claims.
        self.divisions: dict[str, Division] = {}
        self.distilled: dict[str, Findings] = {}
        self.groups: list[Group] = []
        # Subjects that may yet join another's page.
        self.undecided: set[str] = set()
        self.families: list[list[PagePlan]] = []
        # In reading order: by source, and parents before their children.
        self.pages: dict[str, PageRecord] = {}
        self.placements: dict[str, Placement] = {}
        # By source.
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
        # By page id: people's edits, and the pages that are kept from readers, each with why.
        self.notes: dict[str, Note] = {}
        self.withheld: dict[str, PageRecord] = {}
        # This build's entries of the log, by key.
        self.log_entries: dict[str, str] = {}
        # By path: the sources that are to be stamped, each with its bytes before and after.
        self.stamps: dict[str, tuple[bytes, bytes]] = {}

    @property
    def live_sources(self) -> dict[str, SourceRecord]:
        return {source: record for source, record in self.sources.items() if not record.removed}

    @property
    def failures(self) -> list[Problem]:
        """Sources that could not be read, and those that lack a reply."""
        waiting = self.writer.waiting if self.writer else {}
        return sorted([*self.failed, *(Problem(self.paths[s], why) for s, why in waiting.items())])

    def sources_in_order(self) -> list[str]:
        live = self.live_sources
        return sorted(
            live, key=lambda source: (natural_order(live[source].path), live[source].path)
        )

    def text_of(self, source: str) -> str:
        if source in self.new_texts:
            return self.new_texts[source]
        return self.ledger.texts.get(source) or ""

    def document(self, source: str) -> Document:
        """With its paragraphs broken where the writer says that topics begin."""
        divided = self.divisions[source].document if source in self.divisions else None
        return divided or self.rebuilder.value(targets.DOCUMENT, source)

    def document_input(self, source: str) -> dict[str, str]:
        divided = self.rebuilder.input(targets.DIVISION, source) if source in self.divisions else {}
        return self.rebuilder.input(targets.DOCUMENT, source) | divided

    def spared_pages(self) -> set[str]:
        """Pages unknown to the ledger, whose sources could not be read or were left for later."""
        unread = {source for source, found in self.distilled.items() if not found.is_started}
        read = {self.paths[source] for source in self.live_sources.keys() - unread}
        waiting = self.survey.scan.documents.keys() - read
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

    def _consultation(self, approach: Approach) -> Consultation:
        kept, recipes = self.decisions.kept_recipes, recipes_for(self.settings)
        used = self.survey.published.used_recipes
        if self.request.outdated == "redo":
            kept.clear()
        elif self.request.outdated == "keep":
            stored = {(reply.kind, reply.recipe) for reply in self.ledger.replies.all().values()}
            for kind, recipe in recipes.items():
                others = sorted(r for k, r in stored if k == kind and r != recipe)
                if others:
                    latest_first = dict.fromkeys([*(r for r in used if r in others), *others])
                    kept[recipe] = " ".join(latest_first)
        also = [old for recipe in recipes.values() for old in kept.get(recipe, "").split()]
        return Consultation(
            self.settings, self.ledger, self.today, self.progress, approach, also, used
        )
