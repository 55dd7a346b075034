"""Whether a source still holds: it may be superseded, or have changed since the build."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path

from wiki_build.answering.results import Citation, CitationState, Status
from wiki_build.answering.snapshot import Published, Snapshot
from wiki_build.answering.sources import as_shown, text_now
from wiki_build.engine.results import published_result
from wiki_build.hashing import digest_bytes
from wiki_build.pages.editions import find_successors
from wiki_build.pipeline.rules.reading import outline_of, stated_in, successor_of
from wiki_build.store.decisions import Decisions, supersessions
from wiki_build.text.language import shorten

# Words beside a quote can change its sense, as "20" does in "200".
_MARGIN = 30
_SHOWN = 600
_SENTENCE_END = r"[.!?。！？]"


def status_of(snapshot: Snapshot, path: str) -> Status:
    if path in snapshot.whole.derived(successors):
        return "superseded"
    source = snapshot.source_ids.get(path)
    record = snapshot.ledger.sources.get(source) if source else None
    return "stale" if record and _digest_now(snapshot.project.root / path) != record.digest else ""


def successors(published: Published) -> dict[str, str]:
    """By path, as the build found them."""
    paths = {source: path for path, source in published.source_ids.items()}
    found = published_result(published.ledger, successor_of, "")
    if found is None:
        # An earlier release's ledger lacks the result, but has all that it is made from.
        outlines = published.values(outline_of, paths)
        stated = {s: said for s, path in paths.items() if (said := stated_in(path, outlines[s]))}
        decided = supersessions(Decisions.load(published.ledger))
        found = find_successors(stated, decided, paths, published.generation.source_folders)
    return {paths[old]: paths.get(new, "") for old, new in found.items()}


def _digest_now(file: Path) -> str:
    try:
        status = file.stat()
        signature = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return _digest(file, signature) if file.is_file() else ""
    except OSError:
        return ""


@lru_cache(maxsize=4096)
def _digest(file: Path, signature: tuple[int, ...]) -> str:
    return digest_bytes(file.read_bytes())


def verified(snapshot: Snapshot, citation: Citation) -> Citation:
    """Reads the cited span again, in its source as that is now."""
    path = citation.original or citation.source
    now = text_now(snapshot, path)
    if now is None:
        return replace(citation, state="missing")
    source = snapshot.source_ids.get(path)
    # Of a person's words, the ledger has only the passages.
    built = snapshot.ledger.texts.get(source) if source else None
    if built == now:
        return replace(citation, state="unchanged")
    return compared(citation, as_shown(snapshot, path, built or ""), as_shown(snapshot, path, now))


def compared(citation: Citation, built: str, now: str) -> Citation:
    """The lines of a moved quote become those where it now stands."""
    (first, last), old, new = citation.lines, built.split("\n"), now.split("\n")
    before, is_there, after = "\n".join(old[first - 1 : last]).partition(citation.quote)
    if is_there:
        # The line feeds stand for the edges of the lines.
        left, right = re.escape(f"\n{before}"[-_MARGIN:]), re.escape(f"{after}\n"[:_MARGIN])
    else:
        left = rf"(?:\n[^\w\n]*(?:\d+[.)] )?|{_SENTENCE_END}[^\w\n]*)"
        right = rf"(?<={_SENTENCE_END})|[^\w\n]*\n"
    offset = before.count("\n")
    changes = SequenceMatcher(None, old, new)
    # The same words may always have stood elsewhere too, about something else.
    was = {
        b + n + 1: a + n + 1 for a, b, size in changes.get_matching_blocks() for n in range(size)
    }
    text = f"\n{now}\n"
    found = re.finditer(f"(?=(?:{left})({re.escape(citation.quote)})(?:{right}))", text)
    lines = (text.count("\n", 0, match.start(1)) for match in found)
    if starts := [n - offset for n in lines if was.get(n, first + offset) == first + offset]:
        start = min(starts, key=lambda line: abs(line - first))
        state: CitationState = "unchanged" if start == first else "moved"
        return replace(citation, state=state, lines=(start, start + last - first))
    standing = _in_its_place(changes, new, first, last) if built else ""
    return replace(citation, state="changed", now=shorten(standing.strip(), _SHOWN))


def _in_its_place(changes: "SequenceMatcher[str]", new: list[str], first: int, last: int) -> str:
    lines = []
    for _, start, end, new_start, new_end in changes.get_opcodes():
        if start < last and end >= first:
            if end - start == new_end - new_start:
                new_start += max(0, first - 1 - start)
                new_end -= max(0, end - last)
            lines += new[new_start:new_end]
    return "\n".join(lines)
