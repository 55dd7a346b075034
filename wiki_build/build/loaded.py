"""The published generation in memory. A process that stays, such as the watcher, loads it once."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from wiki_build.engine.database import Database
from wiki_build.ledger.records import Generation, PageRecord, SourceRecord
from wiki_build.ledger.store import Ledger
from wiki_build.writing.replies import Replies


class Records(NamedTuple):
    generation: Generation
    sources: dict[str, SourceRecord]
    pages: dict[str, PageRecord]
    # The hash of each file under wiki/.
    files: dict[str, str]

    @classmethod
    def load(cls, ledger: Ledger) -> "Records":
        return cls(ledger.published(), ledger.sources.all(), ledger.pages.all(), ledger.files.all())

    def are_of(self, ledger: Ledger) -> bool:
        """A search table may be renewed in a generation, and a failed build leaves new sources."""
        generations = (self.generation, ledger.published())
        ours, theirs = ((g.number, g.time, g.seconds, g.outputs) for g in generations)
        return ours == theirs and len(self.sources) == ledger.sources.count()


class Loaded(NamedTuple):
    records: Records
    db: Database
    replies: Replies | None


_KEPT: ContextVar[dict[Path, Loaded | None]] = ContextVar("loaded")


@contextmanager
def remembering(root: Path) -> Iterator[None]:
    """From one of this project's builds in this thread to the next."""
    token = _KEPT.set({root: None})
    try:
        yield
    finally:
        _KEPT.reset(token)


def take_loaded(root: Path, ledger: Ledger) -> Loaded | None:
    """A build changes it, so it is no longer kept unless that build ends well."""
    if (loaded := kept(root)) is None:
        return None
    keep(root, None)
    return loaded if loaded.records.are_of(ledger) and loaded.db.is_of(ledger) else None


def kept(root: Path) -> Loaded | None:
    return _KEPT.get({}).get(root)


def keep(root: Path, loaded: Loaded | None) -> None:
    if root in _KEPT.get({}):
        _KEPT.get()[root] = loaded
