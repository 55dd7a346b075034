"""The files that sources were converted from. They hold what a build masks and hides."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass

from serve.viewer.drawing import pdf_page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest import scan
from wiki_build.ingest.formats import format_of, is_converted
from wiki_build.text.language import fold


@dataclass(frozen=True)
class Sheet:
    """One page of a PDF as a picture, which any browser shows and in which nothing runs."""

    image: str
    number: int
    count: int


def is_scan(snapshot: Snapshot, path: str) -> bool:
    """Whether an image is itself a source, by any spelling that a disk may take for its path."""
    return fold(posixpath.normpath(path.replace("\\", "/"))) in snapshot.derived(_scans)


def _scans(snapshot: Snapshot) -> set[str]:
    """Also former ones: a scan is no source once a note embeds it, which any editor can do."""
    paths = (source.path for source in snapshot.whole.ledger.sources.all().values())
    return {fold(path) for path in paths if format_of(path) == "image"}


def read_original(snapshot: Snapshot, path: str) -> bytes:
    if path not in snapshot.source_ids or not is_converted(path):
        raise NotFoundError(f"{path} is not a converted source of this wiki.")
    with suppress(OSError):
        # A pipe would never end.
        if (snapshot.project.root / path).is_file():
            return scan.read_source(snapshot.project, path)
    raise NotFoundError(f"{path} has gone since the last build. Run `wiki build`.")


def read_sheet(snapshot: Snapshot, path: str, number: int) -> Sheet:
    data = read_original(snapshot, path)
    image, count = pdf_page(data, number) if format_of(path) == "pdf" else ("", 0)
    if not image:
        raise UsageError(f"{path} cannot be shown as a PDF. Download it instead.")
    return Sheet(image, min(number, count), count)
