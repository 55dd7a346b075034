"""The process that keeps the models loaded, and builds on save."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from wiki_build.engine.rules import Rule
from wiki_build.errors import WikiError
from wiki_build.ingest.clutter import is_clutter
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.ignoring import IGNORE_FILES, WIKIIGNORE, files_above
from wiki_build.ingest.scan import source_folders
from wiki_build.learning.exports.refreshing import refresh_bundles
from wiki_build.models.encoder import encode
from wiki_build.models.local import locate_model
from wiki_build.pipeline.checking import Checker
from wiki_build.pipeline.report import NoProgress, Progress, Report
from wiki_build.pipeline.rules.composing import profile_of
from wiki_build.pipeline.rules.evidence import prose_of, rare_names_of, terms_of
from wiki_build.pipeline.rules.placing import name_of
from wiki_build.pipeline.rules.rendering import incoming_of
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.pipeline.state import Records, begin_build, kept
from wiki_build.pipeline.steps import build_directly, derive
from wiki_build.pipeline.survey import Request, Survey
from wiki_build.project import EDITS_FOLDER, FOLLOW_UPS_FOLDER, NOTES_FOLDER, WIKI_FOLDER, Project
from wiki_build.schedule import turns
from wiki_build.schedule.jobs import build_outcome
from wiki_build.schedule.turns import ON_CHANGE, change_to_build
from wiki_build.search.table import load_lancedb
from wiki_build.settings.table import seconds
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import is_building, writer_lock

# An edit reads hundreds of each.
_READ_OF_OTHER_PAGES: tuple[Rule[object], ...] = (
    prose_of, profile_of, rare_names_of, terms_of, name_of, neighbours_of, incoming_of
)  # fmt: skip
# In seconds: between looks at the settings and the queue, and for a file to come back.
_IDLE_LOOK, _GRACE = 1.0, 1.0
# A larger bundle would hold up the next save, so it waits for a full build.
_FEW_PAGES = 200
_LOG = logging.getLogger(__name__)
# In milliseconds: a burst ends after so long a pause, or at the latest after so long.
_PAUSE, _LONGEST_BURST = 60, 2000


class Saved(NamedTuple):
    # A document is gone or empty, as it is for a moment while some editors save.
    looks_unfinished: bool
    # Only pages, or their notes, into which someone may still be typing.
    is_in_wiki: bool


def warm_up(project: Project, checker: Checker) -> None:
    """Loads what a build needs, so that the first save is as quick as the next.

    It is a rehearsal on a copy of the ledger. What goes wrong is for a real build to report.
    """
    with suppress(WikiError), open_ledger(project.ledger_file, snapshot=True) as ledger:
        if not (published := ledger.published()).page_count:
            return
        build = begin_build(project, ledger, Request(leave_changes=True), approach="do without")
        # One page and all that spans the wiki are made again, which loads their code and data.
        record = next(iter(build.pages_before.values()))
        for rule in build.db.rules.rules.values():
            for item in rule.over if isinstance(rule.over, tuple) else (record.source, record.id):
                build.db.demand(rule, item)
        draft = derive(build, checker)
        for rule in _READ_OF_OTHER_PAGES:
            build.db.all(rule)
        build.end(Records(published, build.sources_before, build.pages_before, build.files_before))
        encode(locate_model(draft.model, project.root), ["A first sentence."])
        load_lancedb()
        if build.writer:
            build.writer.gateway.check()


def keep_warm(project: Project, checker: Checker) -> None:
    """After another process has built, what this one has loaded is of no use."""
    with open_ledger(project.ledger_file) as ledger:
        is_outdated = (loaded := kept(project.root)) and not loaded.records.are_of(ledger)
    if is_outdated:
        warm_up(project, checker)


@dataclass
class Watcher:
    root: Path
    checker: Checker
    # A build as `wiki build` makes it, through Dagster. A save is too small for that.
    run_build: Callable[[Project, Request, Progress], Report]
    on_report: Callable[[Report, float], None]
    on_error: Callable[[str], None]
    # With no daemon beside it, it also does what falls due, and has nobody to tell.
    is_alone: bool

    def __post_init__(self) -> None:
        self._events: SimpleQueue[Saved] = SimpleQueue()
        self._listener: SaveListener | None = None
        self._project = Project.open(self.root)
        # When to look for changes, by the monotonic clock.
        self._look_at: float | None = None
        self._last_error = ""

    def run(self, stop: threading.Event, on_ready: Callable[[], None]) -> None:
        """The caller holds the keeper's lock."""
        try:
            self._guarded(self._catch_up)
            on_ready()
            while not stop.is_set():
                self._guarded(self._step)
        finally:
            if self._listener:
                self._listener.close()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # It must outlive a bad setting or a full disk.
            if (reason := turns.reason_of(error)) != self._last_error:
                self.on_error(reason)
            self._last_error = reason

    def _catch_up(self) -> None:
        self._listen()
        if change_to_build(self._project):
            self._build(after_save=False)

    def _step(self) -> None:
        left = _IDLE_LOOK if self._look_at is None else self._look_at - time.monotonic()
        try:
            event = self._events.get(timeout=min(max(left, 0), _IDLE_LOOK))
        except Empty:
            self._when_idle()
            return
        if not event.is_in_wiki:
            self._look_in(_GRACE * event.looks_unfinished)
        elif self._look_at is None or self._look_at > time.monotonic() + _GRACE:
            # Taking an edit in rewrites the page, which must not happen under the cursor.
            self._look_in(self._quiet)

    def _when_idle(self) -> None:
        try:
            before, self._project = self._project, Project.open(self.root)
        except WikiError:
            # What is saved meanwhile must be built once the settings are mended.
            self._look_in(max(_IDLE_LOOK * 2, self._quiet))
            raise
        if self._look_at is not None and self._look_at <= time.monotonic():
            self._look_at = None
            if change := change_to_build(self._project):
                self._build(after_save=True, survey=change.survey)
                self._build_if_due()
                # A build leaves few objects, but large ones, so the collector would wait long.
                gc.collect()
        elif self._project.settings != before.settings:
            self._look_in(self._quiet)
        elif not (self._build_if_due() or self._look_at or is_building(self._project.state)):
            keep_warm(self._project, self.checker)
        if self._listen():
            self._look_in(0)

    def _build_if_due(self) -> bool:
        if is_due := self.is_alone and ON_CHANGE in turns.due_jobs(self._project):
            self._build(after_save=False, is_small=turns.follows_few_saves(self._project))
        return is_due

    def _listen(self) -> bool:
        """True if it now listens to other folders, in which it may have missed something."""
        with open_ledger(self._project.ledger_file) as ledger:
            folders = source_folders(self._project, ledger.published())
        if self._listener and self._listener.covers(self._project.root, folders):
            return False
        old, self._listener = self._listener, None
        if old:
            old.close()
        self._listener = SaveListener(self._project.root, folders, self._events.put)
        return True

    def _build(
        self, *, after_save: bool, is_small: bool = False, survey: Survey | None = None
    ) -> None:
        project, started = self._project, time.monotonic()
        request = turns.request_for(project, ON_CHANGE, after_save=after_save)
        with turns.taking_turn(project, ON_CHANGE) as turn:
            if after_save or is_small:
                report = build_directly(project, request, self.checker, survey)
                if report.pages.total <= _FEW_PAGES or report.sources.removed:
                    with writer_lock(project.state):
                        refresh_bundles(project, report)
            else:
                report = self.run_build(project, request, NoProgress())
            turn.outcome = build_outcome(project, turn, report, tells=not self.is_alone)
        self._last_error = ""
        self.on_report(report, time.monotonic() - started)

    def _look_in(self, wait: float) -> None:
        self._look_at = time.monotonic() + wait

    @property
    def _quiet(self) -> float:
        return seconds(self._project.settings.watch.quiet)


# Noticing that files were saved, and waiting until the editor has done.


class SaveListener:
    """It listens from when it is made."""

    def __init__(
        self, root: Path, folders: Sequence[str], on_save: Callable[[Saved], None]
    ) -> None:
        self._on_save = on_save
        self._own = [root / WIKI_FOLDER, root / EDITS_FOLDER]
        self._folders = _watched_folders(root, folders)
        self._ignored = _ignore_files(root, folders)
        self._stop, self._is_listening = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        self._is_listening.wait()

    def covers(self, root: Path, folders: Sequence[str]) -> bool:
        """The project's root is not watched, so a change to an ignore file there shows here."""
        has_the_folders = self._folders == _watched_folders(root, folders)
        return has_the_folders and self._ignored == _ignore_files(root, folders)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _listen(self) -> None:
        try:
            self._watch(polling=None)
        except (OSError, RuntimeError) as error:
            # As when the system's watches are used up.
            _LOG.warning("Changes are looked for every second, since watching failed: %s", error)
            self._watch(polling=True)
        finally:
            self._is_listening.set()

    def _watch(self, *, polling: bool | None) -> None:
        import watchfiles

        if not self._folders:
            return
        for changes in watchfiles.watch(
            *self._folders,
            watch_filter=lambda _, path: self._matters(Path(path)),
            debounce=_LONGEST_BURST,
            step=_PAUSE,
            stop_event=self._stop,
            rust_timeout=200,
            yield_on_timeout=True,
            force_polling=polling,
            poll_delay_ms=1000,
            ignore_permission_denied=True,
        ):
            self._is_listening.set()
            if changes:
                self._on_save(self._saved(Path(path) for _, path in changes))

    def _matters(self, path: Path) -> bool:
        within = (path.relative_to(f) for f in self._folders if path.is_relative_to(f))
        shown = (inner.parent if inner.name in IGNORE_FILES else inner for inner in within)
        return any(
            not is_clutter(inner.name) and not any(p.startswith(".") for p in inner.parts)
            for inner in shown
        )

    def _saved(self, paths: Iterable[Path]) -> Saved:
        sources = [path for path in paths if not any(map(path.is_relative_to, self._own))]
        documents = (path for path in sources if format_of(path.name))
        return Saved(any(map(_is_gone_or_empty, documents)), not sources)


def _watched_folders(root: Path, folders: Sequence[str]) -> dict[Path, int]:
    """Each with its inode: a folder that was replaced must be watched anew."""
    found = {}
    for folder in (*folders, WIKI_FOLDER, NOTES_FOLDER, EDITS_FOLDER, FOLLOW_UPS_FOLDER):
        with suppress(OSError):
            found[(root / folder).resolve()] = (root / folder).stat().st_ino
    return found


def _ignore_files(root: Path, folders: Sequence[str]) -> list[bytes]:
    above = (file for f in folders for _, file in files_above((root / f).resolve(), root))
    return [file.read_bytes() for file in (root / WIKIIGNORE, *above) if os.access(file, os.R_OK)]


def _is_gone_or_empty(file: Path) -> bool:
    try:
        return not file.stat().st_size
    except OSError:
        return True
