"""A project's files and decisions as a build finds them, and whether they are as it left them."""

import os
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from wiki_build.errors import WikiError
from wiki_build.file_hashes import FileHashes
from wiki_build.hashing import code_version, digest_value, module_version
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.records import Generation, Problem
from wiki_build.ledger.store import Ledger
from wiki_build.notes.records import record_digests
from wiki_build.project import (
    EDITS_FOLDER,
    FEEDBACK_FOLDER,
    FOLLOW_UPS_FOLDER,
    WRITE_BACK_FOLDER,
    Project,
)
from wiki_build.publishing.disk import DECISIONS_JSON, WikiFolder, is_page
from wiki_build.publishing.shared_decisions import read_shared
from wiki_build.sources.formats import format_of, library_versions
from wiki_build.sources.scan import Scan, is_within, scan_sources, source_folders, waits

_ALLOW_EMPTY = "If they are really gone, run `wiki build --allow-empty`."
Occasion = Literal["person", "window", "save", "due"]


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
        from wiki_build.sources.admission import InboxFilter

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
    code = module_version("wiki_build.build.pipeline"), code_version("readers")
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
