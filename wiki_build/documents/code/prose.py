"""A comment or a docstring as paragraphs, lists and examples, each of whole lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from wiki_build.documents.code.comments import Comment
from wiki_build.documents.code.inline import mark_up
from wiki_build.documents.code.listings import listing
from wiki_build.documents.code.runs import Run, Splitter
from wiki_build.documents.draft import Draft, merged, stripped, substituted
from wiki_build.documents.model import Block, BlockKind, Parts, Passage, Ref, without_refs
from wiki_build.documents.passages import Leaf, passages_of
from wiki_build.text.markup import as_prose, escape


def prose_blocks(comment: Comment, source: Sequence[str], language: str) -> list[Block]:
    """`source` has the lines of the whole file."""
    writer = _Writer(comment, source)
    blocks: list[Block | None] = []
    for runs in _grouped(Splitter(comment).runs()):
        if (run := runs[0]).kind == "code":
            shown = comment.lines[run.rows.start : run.rows.stop]
            blocks += listing(source, comment.first + run.rows.start, shown, language)
        else:
            blocks.append(writer.caption(run) if run.caption else writer.text(runs))
    return [block for block in blocks if block]


def _grouped(runs: Iterator[Run]) -> list[list[Run]]:
    """The items of one list stay together, with those that are nested in them."""
    groups: list[list[Run]] = []
    for run in runs:
        first = groups[-1][0] if groups else None
        if (
            first
            and first.bullet
            and run.bullet
            and (run.depth > first.depth + 1 or run.bullet[-2] == first.bullet[-2])
        ):
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups


class _Writer:
    def __init__(self, comment: Comment, source: Sequence[str]) -> None:
        self._lines, self._first = comment.lines, comment.first
        self._draft = Draft("\n".join(comment.lines))
        # With its marks, and so with the same offsets.
        self._original = "\n".join(source[comment.rows.start : comment.rows.stop])
        self._starts = [0, *accumulate(len(line) + 1 for line in comment.lines)]

    def caption(self, run: Run) -> Block:
        line, words = self._first + run.rows.start + 1, run.caption.strip()
        passage = Passage(line, line, words, f"{words[0].upper()}{words[1:]}:")
        return Block("caption", line, line, (f"*{escape(passage.text)}*",), (passage,))

    def text(self, runs: list[Run]) -> Block | None:
        parts: list[str | Ref] = []
        passages: list[Passage] = []
        marked: list[str] = []
        depths: list[int] = []
        for run in runs:
            depths = [*(depth for depth in depths if depth + 1 < run.depth), run.depth]
            span = self._draft.trimmed(
                (self._starts[run.rows.start], self._starts[run.rows.stop] - 1)
            )
            words = span[0] + (run.entry.length if run.entry else 0)
            if run.entry:
                is_bare = words >= span[1]
                label = (
                    re.sub(r":(\*\*)? $", r"\1", run.entry.label) if is_bare else run.entry.label
                )
                self._draft.replace(span[0], words, label)
            mark_up(self._draft, (words, span[1]))
            own = _as_text(stripped(substituted(self._draft.parts(span), r"\s+", " ")))
            parts += ["\n" * bool(parts), "    " * (len(depths) - 1), run.bullet, *own]
            position = span[0]
            for passage in passages_of(self._draft, [Leaf(span)], marked):
                start = self._draft.text.index(passage.quote, position)
                position = start + len(passage.quote)
                first, last = passage.first + self._first, passage.last + self._first
                quote = self._original[start:position]
                passages.append(replace(passage, first=first, last=last, quote=quote))
        if not passages or not without_refs(tuple(parts)).strip():
            return None
        first, last = self._first + runs[0].rows.start + 1, self._first + runs[-1].rows.stop
        kind: BlockKind = "list" if runs[0].bullet else "paragraph"
        return Block(kind, first, last, merged(parts), tuple(passages), marked=tuple(marked))


def _as_text(parts: Parts) -> Parts:
    """What begins like a heading, a quotation or a list is none."""
    if parts and isinstance(parts[0], str):
        return (as_prose(parts[0]), *parts[1:])
    return parts
