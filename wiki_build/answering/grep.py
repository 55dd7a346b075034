"""Finding lines in the sources: by a string, a regular expression, or the name that they define."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, takewhile

import regex

from wiki_build.answering.freshness import status_of
from wiki_build.answering.query import LONGEST_QUERY
from wiki_build.answering.results import Excerpt, Excerpts
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import place_in_original, published_lines
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest.formats import is_converted, syntax_of
from wiki_build.ingest.parsing.code.languages import LANGUAGES
from wiki_build.ingest.parsing.model import Block
from wiki_build.ingest.paths import cited_path
from wiki_build.ingest.scan import is_within
from wiki_build.pipeline.rules.reading import document_of

_SECONDS = 5.0
# Compiling writes out each repeat, and no timeout covers that.
_MOST_REPEATS = 100_000
_LONGEST_LINE = 400
_MOST_DEFINITIONS = 20
# With these, a pattern may match a line and not the text that has it.
_LOOKS_PAST_LINE = re.compile(r"\\[AZ]|\(\?(?:<?!|>)|[*+?}]\+")


class Pattern:
    """All its searches share one allowance of time."""

    def __init__(self, text: str, *, is_regex: bool, ignore_case: bool) -> None:
        self._seconds = _SECONDS
        if not text or "\n" in text or len(text) > LONGEST_QUERY:
            raise UsageError(f"Give a pattern of one line, with 1 to {LONGEST_QUERY:,} characters.")
        flags = regex.MULTILINE | regex.IGNORECASE * ignore_case
        try:
            written = _checked(text) if is_regex else regex.escape(text)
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


def grep(snapshot: Snapshot, pattern: Pattern, folders: tuple[str, ...], limit: int) -> Excerpts:
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no lines. Give 1 or more.")
    matches = _matches(snapshot, pattern, _paths(snapshot, folders))
    found = list(islice(matches, min(limit, 2**30) + 1))
    return Excerpts(found[:limit], len(found) > limit)


def _excerpt(snapshot: Snapshot, path: str, lines: tuple[int, int], text: str) -> Excerpt:
    place = place_in_original(snapshot, path, lines[0], text) if is_converted(path) else ""
    return Excerpt(cited_path(path), lines, text, path, place, status_of(snapshot, path))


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


def _matches(snapshot: Snapshot, pattern: Pattern, paths: list[str]) -> Iterator[Excerpt]:
    for path in paths:
        if not pattern.may_be_in(snapshot.ledger.texts.get(snapshot.source_ids[path]) or ""):
            continue
        for number, line in enumerate(snapshot.derived(published_lines, path), 1):
            if line and (offset := pattern.offset_in(line)) is not None:
                start = max(0, min(offset - _LONGEST_LINE // 4, len(line) - _LONGEST_LINE))
                shown = line[start : start + _LONGEST_LINE]
                yield _excerpt(snapshot, path, (number, number), shown)


# The code of a function, a class or a method.


def definitions(snapshot: Snapshot, name: str) -> Excerpts:
    """Any of its folders, its file and its class may stand before the name."""
    wanted, found = _parts(name), list[Excerpt]()
    for path, source in sorted(snapshot.source_ids.items()) if wanted else ():
        if syntax_of(path) in LANGUAGES and wanted[-1] in (snapshot.ledger.texts.get(source) or ""):
            found += _defined_in(snapshot, path, wanted)
        if len(found) > _MOST_DEFINITIONS:
            break
    if not found:
        raise NotFoundError(
            f"No function, class or method is called {name}. Give a name such as Kiln.fire, or "
            "look for it with grep."
        )
    return Excerpts(found[:_MOST_DEFINITIONS], len(found) > _MOST_DEFINITIONS)


def _defined_in(snapshot: Snapshot, path: str, wanted: list[str]) -> Iterator[Excerpt]:
    blocks = snapshot.value(document_of, snapshot.source_ids[path]).blocks
    above: list[Block] = []
    for at, block in enumerate(blocks):
        if not block.level:
            continue
        above = [*(each for each in above if each.level < block.level), block]
        names = [*_parts(path), *(part for each in above for part in _parts(each.text))]
        rest = iter(names[:-1])
        if names[-1] != wanted[-1] or not all(part in rest for part in wanted[:-1]):
            continue
        lines = snapshot.derived(published_lines, path)
        for first, last in _runs(blocks, at, lines):
            if (text := "\n".join(lines[first - 1 : last])).strip():
                yield _excerpt(snapshot, path, (first, last), text)


def _runs(blocks: Sequence[Block], at: int, lines: list[str]) -> Iterator[tuple[int, int]]:
    """In Go or Rust, other code may stand between a type and its methods."""
    level = blocks[at].level
    inside = takewhile(lambda n: not 0 < blocks[n].level <= level, range(at + 1, len(blocks)))
    own, taken = {at, *inside}, {n for b in blocks for n in range(b.first, b.last + 1)}
    in_order = sorted(range(len(blocks)), key=lambda n: blocks[n].first)
    for is_own, group in groupby(in_order, key=own.__contains__):
        if is_own:
            run = [blocks[n] for n in group]
            last = max(block.last for block in run)
            # A closing brace is in no block.
            while last < len(lines) and lines[last].strip() and last + 1 not in taken:
                last += 1
            yield run[0].first, last


def _parts(name: str) -> list[str]:
    return re.findall(r"[\w$~?!]+", name)
