"""What each stage of a build leaves for those after it. None of it is stored before publishing."""

from wiki_build.build.page_plan import Admitted, Hold, PagePlan, Placement
from wiki_build.documents.model import Document
from wiki_build.editing.notes import Note
from wiki_build.ledger.records import CheckResult, PageRecord, SourceRecord
from wiki_build.links.resolver import Destination
from wiki_build.notes.lessons import Lessons
from wiki_build.pages.filed import Filing
from wiki_build.pages.outline import Target
from wiki_build.sources.tracking import SourceChanges
from wiki_build.writing.division import Division
from wiki_build.writing.findings import Findings
from wiki_build.writing.groups import Group


class Products:
    """In the order of the stages. Sources and pages go by their ids."""

    def __init__(self) -> None:
        self.sources: dict[str, SourceRecord] = {}
        self.changes = SourceChanges()
        self.new_texts: dict[str, str] = {}
        # The sources whose pages may have changed; see `focus`.
        self.touched: set[str] = set()
        # Those that the writer may be asked about, and the new ones that it has not begun.
        self.in_scope: set[str] = set()
        self.unstarted: set[str] = set()
        # Whether changes were left for later for the sake of other targets, and to which files.
        self.is_partial = False
        self.deferred: set[str] = set()
        # By path: the sources that are to be stamped, each with its bytes before and after.
        self.stamps: dict[str, tuple[bytes, bytes]] = {}

        # The sources whose files are the same, and were converted to other text.
        self.reconverted: set[str] = set()

        # People's edits by page, and the edited files whose every word is in one of them.
        self.notes: dict[str, Note] = {}
        self.adopted: set[str] = set()
        # Those of them that only a formatter has changed.
        self.reformatted: set[str] = set()
        # By path: edited copies in which the typed words cannot be told from the source's.
        self.put_aside: dict[str, str] = {}

        # By source: the topics that the writer found in it, or else the claims.
        self.divisions: dict[str, Division] = {}
        self.distilled: dict[str, Findings] = {}
        # By source: the keys of the passages that answers needed.
        self.to_write_back: dict[str, list[str]] = {}
        self.groups: list[Group] = []
        # Subjects that may yet join another's page.
        self.undecided: set[str] = set()
        # Filed answers, by their notes.
        self.filings: dict[str, Filing] = {}
        self.families: list[list[PagePlan]] = []
        # By key: vectors that were made before any page needed them.
        self.foreseen: dict[str, bytes] = {}

        # In reading order: by source, and parents before their children.
        self.pages: dict[str, PageRecord] = {}
        self.placements: dict[str, Placement] = {}
        # By page: the notes of the filed answers that it shows, and a person's own text.
        self.answers: dict[str, list[str]] = {}
        self.own_pages: dict[str, Document] = {}
        # The pages that readers do not get while they are held.
        self.withheld: dict[str, PageRecord] = {}
        self.withheld_plans: dict[str, PagePlan] = {}
        self.admitted: dict[str, Admitted] = {}
        # The pages that were looked at, and those of them with a new path or title.
        self.composed: list[str] = []
        self.renamed: set[str] = set()
        self.lessons: dict[str, Lessons] = {}

        self.model = ""
        # The keys of the vectors that were missing.
        self.embedded: set[str] = set()

        # By source.
        self.destinations: dict[str, dict[Target, Destination]] = {}
        # By path: whether a file is there that a link names and the scan does not cover.
        self.probes: dict[str, bool] = {}
        # The pages of the sources whose links lead elsewhere now.
        self.redirected: set[str] = set()

        # The text and the hash of each file that the wiki should hold.
        self.files: dict[str, str] = {}
        # The figures that the wiki should hold, each with its source.
        self.figures: dict[str, str] = {}
        self.digests: dict[str, str] = {}

        # What the rules say of the staged files, and by page what waits for a person.
        self.checks: list[CheckResult] = []
        self.holds: dict[str, Hold] = {}
        # This build's entries of the log, by key.
        self.log_entries: dict[str, str] = {}
