"""The sources' own text in ordinary chunks. Nothing here comes from a page."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.reading import document_of
from wiki_build.documents.model import BlockKind, Document, Passage
from wiki_build.text.language import size


@dataclass(frozen=True)
class Chunk:
    source: str
    # The file's title, and the heading that the chunk begins under.
    heading: str
    body: str
    # The passages that are worth embedding. Code and labels are left to the search by words.
    prose: tuple[str, ...]

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}"


def chunks_of(snapshot: Snapshot) -> list[Chunk]:
    """From the text that the last build read, so that both sides have the same."""
    limit = snapshot.project.settings.pages.split_size
    return [
        chunk
        for path, source in sorted(snapshot.source_ids.items())
        for chunk in cut(path, snapshot.value(document_of, source), limit)
    ]


def cut(path: str, document: Document, limit: int) -> Iterator[Chunk]:
    """A chunk ends when it is full, or at a heading once it is half full."""
    blocks = [block for block in document.blocks if block.passages]
    title = document.metadata.title
    if blocks and blocks[0].kind == "heading" and title in ("", blocks[0].text):
        title = blocks[0].text
        blocks = blocks[1:] or blocks
    title = title or posixpath.splitext(posixpath.basename(path))[0]
    latest = heading = title
    passages: list[tuple[BlockKind, Passage]] = []
    filled = 0
    for block in blocks:
        is_heading = block.kind == "heading"
        latest = f"{title}: {block.text}" if is_heading else latest
        for passage in block.passages:
            if passages and filled + size(passage.text) > (limit // 2 if is_heading else limit):
                yield _chunk(path, heading, passages)
                passages, filled = [], 0
            heading = heading if passages else latest
            passages.append((block.kind, passage))
            filled += size(passage.text)
    if passages:
        yield _chunk(path, heading, passages)


def _chunk(path: str, heading: str, passages: list[tuple[BlockKind, Passage]]) -> Chunk:
    prose = (p.text for kind, p in passages if not p.is_code and kind not in ("heading", "caption"))
    return Chunk(path, heading, "\n".join(p.text for _, p in passages), tuple(prose))
