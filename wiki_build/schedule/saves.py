"""Noticing that files were saved, and waiting until the editor has done."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiki_build.ingest.clutter import is_clutter
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.ignoring import IGNORE_FILES, WIKIIGNORE, files_above
from wiki_build.project import EDITS_FOLDER, FOLLOW_UPS_FOLDER, NOTES_FOLDER, WIKI_FOLDER

_LOG = logging.getLogger(__name__)
# In milliseconds: a burst ends after so long a pause, or at the latest after so long.
_PAUSE, _LONGEST_BURST = 60, 2000


class Saved(NamedTuple):
    # A document is gone or empty, as it is for a moment while some editors save.
    looks_unfinished: bool
    # Only pages, or their notes, into which someone may still be typing.
    is_in_wiki: bool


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
