"""One build: what it starts from, and what every stage asks of it."""

import time
from collections.abc import Mapping
from functools import lru_cache

from wiki_build.build import targets
from wiki_build.build.consulting import Approach, Consultation, Desk
from wiki_build.build.judge import Judge
from wiki_build.build.memory import Memory, memory_of
from wiki_build.build.private_answers import withhold_answers
from wiki_build.build.products import Products
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.queueing import Turns
from wiki_build.build.recipes import stored_replies
from wiki_build.build.survey import Request, Survey, take_survey
from wiki_build.documents.model import Document
from wiki_build.editing.notes import load_notes
from wiki_build.embeddings.location import locate_model
from wiki_build.hashing import digest_text, digest_value
from wiki_build.judging.instructions import INSTRUCTIONS, JUDGE, judge_recipes
from wiki_build.ledger.records import Problem, SourceRecord, Usage
from wiki_build.ledger.spending import spent_on
from wiki_build.ledger.store import Ledger
from wiki_build.models.budget import Purse
from wiki_build.models.gateway import Gateway, Relay
from wiki_build.notes.feedback import FeedbackRecord
from wiki_build.notes.records import read_together
from wiki_build.project import FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER, Project
from wiki_build.publishing.disk import WikiFolder
from wiki_build.publishing.index import natural_order
from wiki_build.publishing.recovery import missing_ledger, recover
from wiki_build.rebuilder import Rebuilder
from wiki_build.rebuilder.traces import state_of_traces
from wiki_build.sources.note_kinds import is_kept_whole
from wiki_build.sources.scan import is_within
from wiki_build.writing.instructions import instructions_for, recipes_for


class Build(Products):
    def __init__(
        self,
        project: Project,
        ledger: Ledger,
        request: Request,
        progress: Progress | None = None,
        *,
        trust_traces: bool = True,
        approach: Approach = "ask",
        relay: Relay | None = None,
        survey: Survey | None = None,
    ) -> None:
        super().__init__()
        self.project = project
        self.settings = project.settings
        self.ledger = ledger
        self.request = request
        self.trusts_traces = trust_traces
        self.progress = progress or NoProgress()
        self.started = time.monotonic()
        self.now = project.clock()
        self.today = self.now.date().isoformat()
        self.wiki = WikiFolder(project.wiki)
        if survey is None or not survey.is_of(ledger):
            survey = take_survey(project, ledger, request, trust_times=trust_traces)
        if approach == "ask" and withhold_answers(project, ledger, survey.scan):
            survey = take_survey(project, ledger, request)
        self.survey = survey

        self.memory = memory_of(project.root) if trust_traces else Memory()
        self.sources_before = self.memory.table("source records", ledger.sources)
        self.pages_before = self.memory.table("page records", ledger.pages)
        self.files_before = ledger.files.all()
        # Files under wiki/ that a person wrote or changed.
        on_disk = survey.wiki_files
        differing = {path for path, _ in on_disk.items() - self.files_before.items()}
        self.not_ours = {
            path
            for path in differing
            if not self.wiki.is_untouched(path, self.files_before.get(path))
        }
        # Pages that the ledger does not know as they are: from a crash, or from another clone.
        unknown = (differing - self.files_before.keys()) | (differing - self.not_ours)
        self.recovered = recover(self.wiki, unknown)
        # The path of each source and page by id, those that have just gone included.
        before = self.sources_before | self.pages_before
        self.paths = paths = {item: record.path for item, record in before.items()}

        self.decisions = self.survey.decisions
        self.turns = Turns(project, ledger, request)
        self.measured = dict(self.survey.published.measured)
        self.writer, self.judge = self._consult(approach, relay)

        published = self.survey.published
        is_same_basis = trust_traces and published.basis == self.basis()
        # See `focus`.
        self.is_narrow = is_same_basis and not request.force
        if not (is_same_basis and self.memory.is_at(published)):
            self.memory.start_over(published)
        self.rebuilder = Rebuilder(
            ledger,
            lambda name: targets.describe(name, paths),
            trust_traces=trust_traces,
            columns=self.memory.columns,
        )
        self._settings_as_inputs: dict[str, str] = {}

        # The stages go on from these.
        self.chosen_model = published.chosen_model
        self.skipped = list(survey.scan.skipped)
        self.failed = list(survey.scan.unreachable)
        self.warnings = missing_ledger(project, ledger, self.recovered)

        # People's edits by file, as they were read.
        self.stored_notes = {note.file: note for note in load_notes(project)}
        self.feedback = read_together(project, (FOLLOW_UPS_FOLDER, FEEDBACK_FOLDER), FeedbackRecord)

    @property
    def live_sources(self) -> dict[str, SourceRecord]:
        return {source: record for source, record in self.sources.items() if not record.removed}

    @property
    def failures(self) -> list[Problem]:
        """Sources that could not be read, and those that lack a reply."""
        failures = list(self.failed)
        for source, why in self.waiting.items():
            entry = self.turns.resting.get(self.behind(source))
            if entry is None or entry.is_failure:
                failures.append(Problem(self.paths[source], entry.reason if entry else why))
        return sorted(failures)

    @property
    def waiting(self) -> dict[str, str]:
        """By source, which reply it lacks and why."""
        return self.judge.waiting | self.writer.waiting if self.writer and self.judge else {}

    def wait_of(self, source: str) -> float | None:
        """For one that lacks a reply: the seconds until another try is of use, if known."""
        assert self.writer and self.judge
        return (self.judge.chat.waits | self.writer.waits).get(source)

    def behind(self, source: str) -> str:
        """For one that was not asked about: the source that rests or is capped, maybe itself."""
        assert self.writer and self.judge
        role = self.writer if source in self.writer.waiting else self.judge.chat
        return role.behind.get(source, "")

    def sources_in_order(self) -> list[str]:
        paths = {source: record.path for source, record in self.live_sources.items()}

        def in_order() -> list[str]:
            keys = self.memory.each("sort keys", paths, lambda s: natural_order(paths[s]))
            return sorted(paths, key=lambda source: (keys[source], paths[source]))

        return self.memory.whole("order of sources", paths, in_order)

    def basis(self) -> str:
        """A hash of what bears on every page."""
        settings = [self.settings.for_pages, bool(self.writer), self.survey.scan.folders]
        stored = [self.decisions.rows, self.ledger.pages.count(), state_of_traces(self.ledger)]
        return digest_value([*settings, *stored])

    def stage(self, name: str, files: Mapping[str, str]) -> None:
        """Adds a group of files that the wiki should hold."""
        self.files.update(files)
        self.digests.update(
            self.memory.each(f"hashes of {name}", files, lambda p: digest_text(files[p]))
        )

    def sources_for_writer(self) -> list[str]:
        return [s for s in self.sources_in_order() if not is_kept_whole(self.paths[s])]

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
        if not self.recovered.pages:
            return set()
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

    def is_unread(self, path: str) -> bool:
        """Whether a source is there, but could not be read or was left for later."""
        is_there = path in self.survey.scan.documents
        is_read = any(
            r.path == path and s not in self.unstarted for s, r in self.live_sources.items()
        )
        return (is_there and not is_read) or any(is_within(path, p.path) for p in self.failed)

    def keep_warning(self, warning: Problem) -> None:
        """One that outlasts a `rewind`."""
        self.warnings.append(warning)
        self._planned[0].append(warning)

    def setting(self, name: str) -> dict[str, str]:
        """A setting, or a table of them, as an input."""
        if name not in self._settings_as_inputs:
            self._settings_as_inputs[name] = digest_value(getattr(self.settings, name))
        return {f"setting:{name}": self._settings_as_inputs[name]}

    def name_of(self, page: str) -> dict[str, str]:
        """A page's path and title, as an input."""
        return {f"name:{page}": _name_digest(self.paths[page], self.placements[page].topic.title)}

    def was_published(self, page: str) -> bool:
        """By the ledger, or in a clone by its file."""
        return page in self.pages_before or self.paths[page] in self.recovered.by_path

    def is_replaceable(self, path: str) -> bool:
        """Looked at again, since someone may have typed into it while the build ran."""
        is_as_adopted = (
            path in self.adopted and self.wiki.digest(path) == self.survey.wiki_files[path]
        )
        return is_as_adopted or self.wiki.is_untouched(path, self.files_before.get(path))

    def checkpoint(self) -> None:
        """The pages are planned. From here on they may have to be composed more than once."""
        self._rewind_targets = self.rebuilder.checkpoint()
        self._planned = list(self.warnings), list(self.skipped)
        self._expected = self.writer.expected if self.writer else Usage()

    def rewind(self) -> None:
        self._rewind_targets()
        self.warnings, self.skipped = map(list, self._planned)
        self.chosen_model = self.survey.published.chosen_model
        self.pages, self.placements, self.withheld, self.files = {}, {}, {}, {}
        self.answers, self.digests = {}, {}
        if self.writer and self.judge:
            self.judge.docket, self.judge.rejected = {}, {}
            self.writer.expected, self.judge.chat.expected = self._expected, Usage()

    def _consult(
        self, approach: Approach, relay: Relay | None
    ) -> tuple[Consultation | None, Judge | None]:
        settings, models, published = self.settings, self.turns.models, self.survey.published
        if models.writer is None or models.chat_judge is None:
            return None, None
        writing = Gateway("writer", models.writer, relay, self.measured)
        judging = Gateway("judge", models.chat_judge, relay, self.measured)
        replies = stored_replies(
            settings, self.ledger, published, self.decisions, self.request.outdated
        )
        purse = Purse(self.turns.budget, spent_on(self.ledger, self.today), writing.cost)
        desk = Desk(self.ledger, self.today, self.progress, replies, purse, self.turns)
        writer = Consultation(
            desk, writing, instructions_for(settings), recipes_for(settings), approach
        )
        judge = Consultation(
            desk, judging, {JUDGE: INSTRUCTIONS}, judge_recipes(settings), approach
        )
        local_model = models.entailment and locate_model(models.entailment, self.project.root)
        return writer, Judge(judge, local_model)


# A page's name is an input of dozens of its neighbours' targets.
@lru_cache(maxsize=2**15)
def _name_digest(path: str, title: str) -> str:
    return digest_text(f"{path}\0{title}")
