"""Finding the code of a function, a class or a method by its name."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from wiki_build.answering.grep import excerpt
from wiki_build.answering.results import Excerpt, Excerpts
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import published_lines
from wiki_build.errors import NotFoundError
from wiki_build.ingest.formats import syntax_of
from wiki_build.ingest.parsing.code.languages import LANGUAGES
from wiki_build.ingest.parsing.model import Block
from wiki_build.pipeline.rules.reading import document_of

_MOST = 20


def definitions(snapshot: Snapshot, name: str) -> Excerpts:
    """Any of its folders, its file and its class may stand before the name."""
    wanted, found = _parts(name), list[Excerpt]()
    for path, source in sorted(snapshot.source_ids.items()) if wanted else ():
        if syntax_of(path) in LANGUAGES and wanted[-1] in (snapshot.ledger.texts.get(source) or ""):
            found += _defined_in(snapshot, path, wanted)
        if len(found) > _MOST:
            break
    if not found:
        raise NotFoundError(
            f"No function, class or method is called {name}. Give a name such as Kiln.fire, or "
            "look for it with grep."
        )
    return Excerpts(found[:_MOST], len(found) > _MOST)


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
                yield excerpt(snapshot, path, (first, last), text)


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
