"""`meta/sources.json`: what the wiki was built from, and the names that its code has lost.

It is all that a clone knows of either. A lost name is kept only while some source still has it, so
the file gives away nothing that the sources do not show.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache

import msgspec
from msgspec.structs import replace

from wiki_build.hashing import digest_value
from wiki_build.ingest.formats import format_of, is_code
from wiki_build.ingest.parsing.hidden import EXPORTED
from wiki_build.ingest.parsing.model import Document
from wiki_build.ingest.scan import is_within
from wiki_build.pages.code_pages import is_test
from wiki_build.pipeline.survey import Survey, is_file
from wiki_build.project import Project
from wiki_build.store.records import ManifestRow as Row
from wiki_build.text.words import spelled_out

_RST_COMMENT = re.compile(r"(?m)^( *)\.\.(?: +(?![_\[| ]|\S+ ?::).*)?$(?:\n(?:\1 +.*)?$)*")
# How alike two names must be, or what two things hold, for one to be taken for the other.
_ALIKE, _SAME_CONTENTS = 0.8, 0.6


def row_of(path: str, document: Document) -> Row:
    """The hash is of what pages are made from, so neither hidden text nor a line end is in it.

    A file that only `wiki export` wrote has none, and is not listed.
    """
    if not document.blocks and any(remark.text == EXPORTED for remark in document.left_out):
        return Row(path)
    blocks = [(block.first, block.last, block.level, block.parts) for block in document.blocks]
    names = () if is_test(path) else document.names
    return Row(path, digest_value([document.metadata, blocks])[:16], " ".join(names))


def rows_in(text: str) -> list[Row]:
    """Line by line, so that both sides of an unfinished merge count."""
    rows, decoder = [], msgspec.json.Decoder(Row)
    for line in text.split("\n"):
        try:
            rows.append(decoder.decode(line.rstrip(", \r")))
        except msgspec.DecodeError:
            continue
    return rows


def bare(name: str) -> str:
    return name.rpartition(".")[2]


def spellings(loss: Row) -> dict[str, str]:
    """How prose may write what was lost, each with the same for what it became."""
    if loss.lost == loss.path:
        forms = {posixpath.basename(loss.path): loss.became}
        return forms | ({module: _module(loss.became)} if (module := _module(loss.path)) else {})
    name, became = bare(loss.lost), bare(loss.became)
    # Many libraries make an option of a parameter or a field.
    is_option = name[:1].islower() and (became or len(spelled_out(name)) > 1)
    return {name: became} | ({_option(name): became and _option(became)} if is_option else {})


def _option(name: str) -> str:
    return "--" + "-".join(spelled_out(name))


def _module(path: str) -> str:
    """The end of a Python module's name, with its package."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return ".".join(parts[-2:]) if path.endswith(".py") and len(parts) > 1 else ""


class Present:
    """The sources as they are now, by path. `rows` has at least those of code."""

    def __init__(
        self,
        project: Project,
        survey: Survey,
        paths: Collection[str],
        rows: Mapping[str, Row],
        text_of: Callable[[str], str],
    ) -> None:
        self._project, self._survey, self._paths, self._rows = project, survey, paths, rows
        self._text_of, self.text = text_of, cache(self._text)

    def losses(self, before: Collection[Row]) -> list[Row]:
        """Those among `before` that still hold, and what the code has lost since."""
        lost = [row for row in before if row.lost]
        old = [r for r in before if r != self._rows.get(r.path) and not r.lost and is_code(r.path)]
        old = [row for row in old if row.path in self._rows or self._is_deleted(row.path)]
        added = sorted(filter(is_code, self._rows.keys() - {r.path for r in before if not r.lost}))
        if old or (added and lost):
            lost = list(self._updated(lost, old, [self._rows[path] for path in added]))
        named = (self._named(row) for row in lost if not self._is_withheld(row.path))
        found = {(row.path, row.lost): row for row in named if row.named_in}
        return [found[key] for key in sorted(found)]

    def _updated(self, lost: list[Row], old: list[Row], added: list[Row]) -> Iterator[Row]:
        had = {name for row in old for name in row.names.split()}
        new = [*(self._rows[row.path] for row in old if row.path in self._rows), *added]
        has = {name for row in new for name in row.names.split()}
        holders = {name: held for name, held in _members(has).items() if name not in had}
        just_lost = []
        for row in old:
            if not (heir := self._rows.get(row.path)):
                heir = _heir(row, added)
                just_lost.append(Row(row.path, lost=row.path, became=heir.path))
            successors = _successors(row.names.split(), heir.names.split(), holders)
            just_lost += [Row(row.path, lost=n, became=s) for n, s in successors if n not in has]
        if not (lost or just_lost):
            return
        names = {name for row in self._rows.values() for name in row.names.split()}
        there, defined = names | self._rows.keys(), set(map(bare, names))
        renamed = {row.lost: row.became for row in just_lost if row.lost not in there}
        for row in (*lost, *just_lost):
            became = renamed.get(row.became, row.became)
            became = became if became in there else ""
            # A name that something else has too is lost only if it was clearly replaced.
            if row.lost not in there and (became or bare(row.lost) not in defined or row.is_file):
                yield replace(row, became=became)

    def _named(self, loss: Row) -> Row:
        forms = spellings(loss)
        word = re.compile(rf"(?<![A-Za-z\d_])(?:{'|'.join(map(re.escape, forms))})(?![A-Za-z\d_])")

        def has_it(path: str) -> bool:
            return any(form in self.text(path) for form in forms) and bool(
                word.search(self.text(path))
            )

        if loss.named_in in self._paths and has_it(loss.named_in):
            return loss
        return replace(loss, named_in=next(filter(has_it, sorted(self._paths)), ""))

    def _text(self, path: str) -> str:
        """reStructuredText is taken as written, since its copy lacks `autoclass` and the like."""
        if format_of(path) == "rst":
            with suppress(OSError):
                written = (self._project.root / path).read_text("utf-8", errors="replace")
                return _RST_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), written)
        return self._text_of(path)

    def _is_deleted(self, path: str) -> bool:
        is_unreachable = any(is_within(path, each.path) for each in self._survey.scan.unreachable)
        return not (is_unreachable or is_file(self._project, path))

    def _is_withheld(self, path: str) -> bool:
        return self._survey.scan.is_private(path) or path in self._survey.decisions.forgotten


# What a lost thing seems to have become.


def _heir(file: Row, added: Iterable[Row]) -> Row:
    """The new file with the same text, or with most of its names. Its own name counts as one."""

    def marks(row: Row) -> set[str]:
        return {posixpath.basename(row.path), *map(bare, row.names.split())}

    own = marks(file)
    scores = {row: (row.hash == file.hash) + _overlap(own, marks(row)) for row in added}
    return max((r for r in scores if scores[r] >= 0.5), key=scores.__getitem__, default=Row(""))


def _successors(
    old: list[str], new: list[str], holders: Mapping[str, set[str]]
) -> Iterator[tuple[str, str]]:
    """For each name that a file has lost: a new one in its place, like it, or with its members.

    `holders` are the new names in all files, with their members.
    """
    gone, fresh = set(old) - set(new), set(new) - set(old)
    if not gone:
        return
    steps = SequenceMatcher(None, [*map(bare, old)], [*map(bare, new)], False).get_opcodes()
    replaced = {
        pair
        for kind, start, end, new_start, new_end in steps
        if kind == "replace" and end - start == new_end - new_start
        for pair in zip(old[start:end], new[new_start:new_end], strict=True)
    }
    members, gone_words, fresh_words = _members(old), set(map(bare, gone)), set(map(bare, fresh))
    for name in sorted(gone):
        scores = {}
        # One that has only changed its owner has none.
        for other in () if bare(name) in fresh_words else sorted(fresh | holders.keys()):
            if bare(other) in gone_words or name.startswith("-") != other.startswith("-"):
                continue
            shared = _overlap(members[name], holders.get(other, set())) if name in members else 0
            is_beside = other in fresh and _owner(name) == _owner(other)
            alike = SequenceMatcher(None, bare(name), bare(other)).ratio() if is_beside else 0
            is_in_place = is_beside and (name, other) in replaced
            if is_in_place or alike >= _ALIKE or shared >= _SAME_CONTENTS:
                scores[other] = is_in_place + alike + shared
        yield name, max(scores, key=scores.__getitem__, default="")


def _owner(name: str) -> str:
    return name.rpartition(".")[0]


def _members(names: Iterable[str]) -> dict[str, set[str]]:
    """Of the names that have enough of them to be known by."""
    held = defaultdict(set)
    for name in (names := list(names)):
        held[_owner(name)].add(bare(name))
    return {name: held[bare(name)] for name in names if len(held[bare(name)]) > 2}


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other)
