"""Finding lines in the sources: by a string or a regular expression."""

import math
import re
import time
from collections.abc import Iterator
from itertools import islice

import regex

from wiki_build.answering.freshness import status_of
from wiki_build.answering.query import LONGEST_QUERY
from wiki_build.answering.results import Excerpt, Excerpts, GrepRequest
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import place_in_original, published_lines
from wiki_build.errors import UsageError
from wiki_build.ingest.formats import is_converted
from wiki_build.ingest.paths import cited_path
from wiki_build.ingest.scan import is_within

_SECONDS = 5.0
# Compiling writes out each repeat, and no timeout covers that.
_MOST_REPEATS = 100_000
_LONGEST_LINE = 400
# With these, a pattern may match a line and not the text that has it.
_LOOKS_PAST_LINE = re.compile(r"\\[AZ]|\(\?(?:<?!|>)|[*+?}]\+")


def grep(snapshot: Snapshot, request: GrepRequest) -> Excerpts:
    if request.limit < 1:
        raise UsageError(f"A limit of {request.limit} leaves no lines. Give 1 or more.")
    matches = _matches(snapshot, _Pattern(request), _paths(snapshot, request.folders))
    found = list(islice(matches, min(request.limit, 2**30) + 1))
    return Excerpts(found[: request.limit], len(found) > request.limit)


def excerpt(snapshot: Snapshot, path: str, lines: tuple[int, int], text: str) -> Excerpt:
    place = place_in_original(snapshot, path, lines[0], text) if is_converted(path) else ""
    return Excerpt(cited_path(path), lines, text, path, place, status_of(snapshot, path))


class _Pattern:
    """All its searches share one allowance of time."""

    def __init__(self, request: GrepRequest) -> None:
        text, self._seconds = request.pattern, _SECONDS
        if not text or "\n" in text or len(text) > LONGEST_QUERY:
            raise UsageError(f"Give a pattern of one line, with 1 to {LONGEST_QUERY:,} characters.")
        flags = regex.MULTILINE | regex.IGNORECASE * request.ignore_case
        try:
            written = _checked(text) if request.regex else regex.escape(text)
            self._compiled = regex.compile(written, flags)
        except (re.error, regex.error, ValueError, OverflowError, RecursionError) as error:
            raise UsageError(
                f"The pattern is not a valid regular expression: {error}. Put \\ before a sign "
                "that is meant as it stands, or search for it as a plain string."
            ) from error

    def may_be_in(self, text: str) -> bool:
        """Whether its lines need a closer look, which those of most sources do not."""
        return (
            bool(_LOOKS_PAST_LINE.search(self._compiled.pattern))
            or self.offset_in(text) is not None
        )

    def offset_in(self, text: str) -> int | None:
        started = time.monotonic()
        try:
            found = self._compiled.search(text, timeout=max(self._seconds, 1e-6), concurrent=True)
        except (TimeoutError, MemoryError) as error:
            raise UsageError(
                "The pattern takes too long to match. Avoid a repeat within a repeat, such as "
                "(a+)+, or keep to a folder."
            ) from error
        self._seconds -= time.monotonic() - started
        return int(found.start()) if found else None


def _checked(pattern: str) -> str:
    """In Python's own syntax, which has no recursion."""
    compiled = re.compile(pattern)
    bare = re.sub(r"\(\?#[^)]*\)", "", pattern)
    if compiled.flags & re.VERBOSE or re.search(r"\(\?[a-z]*x", bare):
        raise ValueError("the flag x is not supported")
    counts = [(bool(group), int(n) or 1) for group, n in re.findall(r"(\))?\{(\d+)", bare)]
    nested = math.prod(count for is_group, count in counts if is_group)
    if nested * sum(count for is_group, count in counts if not is_group) + nested > _MOST_REPEATS:
        raise ValueError("its counts of repeats are too large")
    return pattern


def _paths(snapshot: Snapshot, folders: tuple[str, ...]) -> list[str]:
    """As in a filter, a folder goes from the project or from a source folder."""
    tops, paths = snapshot.generation.source_folders, sorted(snapshot.source_ids)
    named = [snapshot.project.relative(folder) for folder in folders]
    wanted = [*named, *(f"{top}/{folder}" for top in tops for folder in named)]
    if wanted and not (paths := [p for p in paths if any(is_within(p, w) for w in wanted)]):
        raise UsageError(
            f"No source lies in {' or '.join(folders)}. Give a file or folder from the project's "
            "root, such as raw/design."
        )
    return paths


def _matches(snapshot: Snapshot, pattern: _Pattern, paths: list[str]) -> Iterator[Excerpt]:
    for path in paths:
        if not pattern.may_be_in(snapshot.ledger.texts.get(snapshot.source_ids[path]) or ""):
            continue
        for number, line in enumerate(snapshot.derived(published_lines, path), 1):
            if line and (offset := pattern.offset_in(line)) is not None:
                start = max(0, min(offset - _LONGEST_LINE // 4, len(line) - _LONGEST_LINE))
                yield excerpt(snapshot, path, (number, number), line[start : start + _LONGEST_LINE])
