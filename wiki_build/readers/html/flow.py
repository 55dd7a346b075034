"""Gathering runs of text into lines, and lines into blocks."""

import re
from dataclasses import dataclass, replace

from wiki_build.readers import markup
from wiki_build.readers.html.inline import Run, line_of

HARD_BREAK = "  \n"


@dataclass(frozen=True)
class Block:
    text: str
    kind: str = "paragraph"
    anchors: tuple[str, ...] = ()


def indented(marker: str, blocks: list[Block], width: int) -> str:
    """A list item or a footnote."""
    text = blocks[0].text if blocks else ""
    for block in blocks[1:]:
        # Only a list that starts at its beginning may follow a line directly.
        is_tight = block.kind == "list" and block.text.startswith(("- ", "1. "))
        text += ("\n" if is_tight else "\n\n") + block.text
    return marker + re.sub(r"\n(?=.)", "\n" + " " * width, text)


class Flow:
    """The blocks so far, and the paragraph that is being filled."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.runs: list[Run] = []
        self.anchors: list[str] = []
        self.has_term = self.is_defining = False
        self._lines: list[str] = []

    def end_line(self) -> None:
        line, self.runs = line_of(self.runs), []
        if line:
            self._lines.append(line if line.startswith(("~~", "$$")) else markup.as_prose(line))
        elif self._lines:
            self.add(Block(HARD_BREAK.join(self._lines), "term" if self.has_term else "paragraph"))

    def end_paragraph(self) -> None:
        if self.runs:
            self.end_line()
        if self._lines:
            self.end_line()

    def add(self, block: Block) -> None:
        anchors = tuple(self.anchors)
        # A term shares a paragraph with its definition, so that the two are quoted together.
        is_joined = block.kind == "term" or (self.is_defining and block.kind == "paragraph")
        if is_joined and self.blocks and self.blocks[-1].kind == "term":
            term = self.blocks.pop()
            block = replace(block, text=f"{term.text}{HARD_BREAK}{block.text}")
            anchors = term.anchors + anchors
        self.blocks.append(replace(block, anchors=anchors))
        self._lines, self.anchors, self.has_term, self.is_defining = [], [], False, False
