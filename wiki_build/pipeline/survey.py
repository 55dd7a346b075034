"""A project's files and decisions as a build finds them, and whether they are as it left them."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from wiki_build.errors import WikiError
from wiki_build.file_hashes import FileHashes
from wiki_build.files import ignores_itself
from wiki_build.hashing import code_version, digest_value, module_version
from wiki_build.ingest.formats import format_of, library_versions
from wiki_build.ingest.scan import Scan, is_within, scan_sources, source_folders, waits
from wiki_build.pages.rendering.disk import DECISIONS_JSON, WikiFolder, is_page
from wiki_build.pipeline.git import tracked_state
from wiki_build.pipeline.known_bundles import has_bundle_behind
from wiki_build.pipeline.notes.records import record_digests
from wiki_build.pipeline.report import PageReport, Report, SourceReport
from wiki_build.project import (
    EDITS_FOLDER,
    FEEDBACK_FOLDER,
    FOLLOW_UPS_FOLDER,
    WRITE_BACK_FOLDER,
    Project,
)
from wiki_build.store.decisions import Decisions, read_shared
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import UNRECORDED, Generation, Problem

_ALLOW_EMPTY = "If they are really gone, run `wiki build --allow-empty`."
Occasion = Literal["person", "window", "save", "due"]
# Fewer pages are read again in a few milliseconds.
_MANY_PAGES = 200


@dataclass(frozen=True)
class Request:
    # Sources, folders of sources, or pages. With none, everything.
    targets: tuple[str, ...] = ()
    force: bool = False
    allow_empty: bool = False
    # What to do with replies from another model or prompt. By default they are asked for again,
    # unless an earlier build was told to keep them.
    outdated: Literal["keep", "redo"] | None = None
    # With no targets, leave every change to a source for later.
    leave_changes: bool = False
    # With that, the ids of the sources whose unchanged text the models may be asked about.
    asks_about: tuple[str, ...] = ()
    # A person's build tries everything, and so does the first in a schedule's window. After a save
    # no model is asked, and otherwise only about what is due.
    occasion: Occasion = "person"
    schedule: str = ""


@dataclass
class Survey:
    published: Generation
    scan: Scan
    wiki_files: dict[str, str]
    search_files: str
    decisions: Decisions
    # The hash of each file under notes/edits/.
    edit_files: dict[str, str]
    # And of each file of the records that a build reads.
    record_files: dict[str, str]
    # As the ledger had them.
    decision_rows: dict[str, str]
    hashes: FileHashes
    # By path in wiki/, the name that the bytes of each figure would have.
    figures: dict[str, str]

    @cached_property
    def libraries(self) -> dict[str, str]:
        """For each format among the sources, the versions of the libraries that convert it."""
        formats = {format_of(path) or "" for path in self.scan.documents}
        return {name: library_versions(name) for name in formats}

    def is_of(self, ledger: Ledger) -> bool:
        return (self.published, self.decision_rows) == (ledger.published(), ledger.decisions.all())


def take_survey(
    project: Project, ledger: Ledger, request: Request, *, trust_times: bool = True
) -> Survey:
    published = ledger.published()
    keeper = None
    if project.settings.gate.is_on:
        # Imported here because it loads the YAML parser.
        from wiki_build.ingest.admission import InboxFilter

        keeper = InboxFilter(project)
    folders = source_folders(project, published)
    hashes = FileHashes(project.hashes_file, trust=trust_times and not request.force)
    scan = scan_sources(project, folders, keeper.look_at if keeper else None, hashes)
    wiki_files = WikiFolder(project.wiki).scan(hashes)
    figures = WikiFolder(project.wiki).figures(hashes)
    search_files = folder_fingerprint(project.search_folder)
    edit_files = WikiFolder(project.root / EDITS_FOLDER).scan(hashes)
    hashes.remember()
    records = record_digests(project, (FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER, WRITE_BACK_FOLDER))
    decisions = Decisions.load(ledger)
    survey = Survey(
        published,
        scan,
        wiki_files,
        search_files,
        decisions,
        edit_files,
        records,
        dict(decisions.rows),
        hashes,
        figures,
    )
    if wiki_files.get(DECISIONS_JSON) not in (None, ledger.files.get(DECISIONS_JSON)):
        survey.decisions.adopt(read_shared(WikiFolder(project.wiki).text(DECISIONS_JSON)))
    if survey.decisions.forgotten:
        _skip_forgotten(scan, survey.decisions.forgotten, ledger)
    if not request.allow_empty:
        _doubt_empty_folders(project, ledger, survey)
    # Last, since a folder whose files all wait is not an empty one.
    if keeper:
        keeper.keep_back(scan, survey.decisions.admitted, ledger)
    return survey


def inputs_fingerprint(project: Project, survey: Survey) -> str:
    scan = survey.scan
    # A file that waits may come, change and go without a build.
    skipped = [problem for problem in scan.skipped if not waits(problem)]
    found = [scan.folders, scan.documents, sorted(scan.attachments), scan.unreachable, skipped]
    found += [sorted(scan.private), sorted(scan.vaults), survey.libraries]
    by_people = [survey.edit_files, survey.record_files, survey.decisions.admitted]
    # Readers are imported by name.
    code = module_version("wiki_build.pipeline.steps"), code_version("ingest.converters")
    return digest_value([code, project.settings.for_pages, found, *by_people])


def folder_fingerprint(folder: Path) -> str:
    """LanceDB changes no file in place, so another size or time means that something else did."""
    found = {}
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            try:
                status = file.stat()
            except FileNotFoundError:
                continue  # A running build has just cleaned it up.
            found[file.relative_to(folder).as_posix()] = status.st_size, status.st_mtime_ns
    return digest_value(found)


def is_current(project: Project, survey: Survey) -> bool:
    return _is_as_left(project, survey, survey.published.inputs)


def has_changed(project: Project, survey: Survey) -> bool:
    """Since the last build, whether or not that left sources waiting for a model."""
    return not _is_as_left(project, survey, survey.published.seen)


def _is_as_left(project: Project, survey: Survey, inputs: str) -> bool:
    published = survey.published
    return (
        inputs == inputs_fingerprint(project, survey)
        and published.outputs == digest_value(survey.wiki_files)
        and published.figures == digest_value(survey.figures)
        and published.search_files == survey.search_files
        and all(is_file(project, path) == was for path, was in published.probes.items())
    )


def is_file(project: Project, path: str) -> bool:
    # Unlike pathlib's, this test takes a name that is too long for an absent file.
    return os.path.isfile(project.root / path)  # noqa: PTH113


def _skip_forgotten(scan: Scan, forgotten: dict[str, str], ledger: Ledger) -> None:
    """By its hash, a forgotten file is known also after a move. A copy is not forgotten."""
    by_digest = {digest: path for path, digest in forgotten.items() if path not in scan.documents}
    compiled = {source.path for source in ledger.sources.all().values() if not source.removed}
    for path, digest in list(scan.documents.items()):
        is_moved = path not in compiled and digest in by_digest
        if path in forgotten or is_moved:
            known_as = path if path in forgotten else by_digest[digest]
            del scan.documents[path]
            undo = shlex.join(["wiki", "forget", "--undo", known_as])
            scan.skipped.append(Problem(path, f"forgotten; `{undo}` brings it back"))


def _doubt_empty_folders(project: Project, ledger: Ledger, survey: Survey) -> None:
    """Several sources vanishing at once looks more like an unplugged drive than like an edit."""
    scan = survey.scan
    unreachable = {problem.path for problem in scan.unreachable}
    for folder in scan.folders:
        if folder in unreachable or any(is_within(path, folder) for path in scan.documents):
            continue
        elsewhere = set(scan.documents.values())
        live = (source for source in ledger.sources.all().values() if not source.removed)
        sources = [s for s in live if s.digest not in elsewhere and not scan.is_private(s.path)]
        count = sum(is_within(source.path, folder) for source in sources)
        if count > 1:
            reason = f"held {count} sources and now holds none, so their pages were kept."
            scan.unreachable.append(Problem(folder, f"{reason} {_ALLOW_EMPTY}"))
        elif not (survey.published.number or scan.documents or scan.private):
            wiki = WikiFolder(project.wiki)
            if any(is_page(path) and wiki.seal(path) for path in survey.wiki_files):
                raise WikiError(
                    f"{folder}/ holds no sources, but wiki/ holds pages that were built from some. "
                    f"Nothing was changed. {_ALLOW_EMPTY}"
                )


# Is there anything to build? Finding out writes nothing and imports little.


class FirstLook(NamedTuple):
    # The report of a build with nothing to do, or None if there is work.
    idle: Report | None
    new_texts: int = 0
    # That of the last build.
    model: str = ""


def report_if_idle(project: Project, request: Request) -> Report | None:
    return look_first(project, request).idle


def look_first(project: Project, request: Request, survey: Survey | None = None) -> FirstLook:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        survey = survey or take_survey(project, ledger, request)
        # A try that is due must be made, if only to fail again.
        is_demanded = request.force or request.targets or request.outdated
        if is_demanded or request.occasion == "due" or not is_current(project, survey):
            known = {source.digest for source in ledger.sources.all().values()}
            new_texts = len(set(survey.scan.documents.values()) - known)
            return FirstLook(None, new_texts, survey.published.model)
        if not project.dagster_home.exists() or ledger.assets.holding(UNRECORDED):
            return FirstLook(None)
        if not ignores_itself(project.state) or has_bundle_behind(project, survey.published.number):
            return FirstLook(None)
        report = _idle_report(survey, len(ledger.review.keys()))
    report.warnings += tracked_state(project.state)
    return FirstLook(report)


def ease_next_look(project: Project, ledger: Ledger, report: Report) -> None:
    """For the very end of a build, when its pages have lain still and their hashes can be kept."""
    if len(report.pages.written) >= _MANY_PAGES:
        # The next look meets the same fault, and reports it.
        with suppress(WikiError, OSError):
            take_survey(project, ledger, Request()).hashes.save()


def _idle_report(survey: Survey, waiting: int) -> Report:
    published = survey.published
    held = {problem.path: problem.reason for problem in published.held}
    skipped = [problem for problem in published.skipped if not waits(problem)]
    skipped += filter(waits, survey.scan.skipped)
    return Report(
        SourceReport(skipped=sorted(skipped), failed=list(published.failed)),
        PageReport(held=list(held), total=published.page_count, reasons=held),
        checks=list(published.checks),
        to_review=waiting,
    )
