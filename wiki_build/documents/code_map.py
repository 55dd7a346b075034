"""Where a Markdown text has code, in which nothing is markup."""

import re
from bisect import bisect_right
from typing import NamedTuple

from markdown_it import MarkdownIt

from wiki_build.documents.draft import Draft

_ESCAPE_OR_TICKS = r"(?P<escape>\\[^\n])|(?P<ticks>`+)"


class CodeBlock(NamedTuple):
    start: int
    end: int
    language: str


class CodeMap:
    def __init__(self, text: str, parser: MarkdownIt) -> None:
        self._text = text
        draft = Draft(text)
        # An outline's empty item is no underline, after which its text would be code.
        parsed = parser.parse(re.sub(r"(?m)(?<=\t)-$", "x", text))
        tokens = [(t, draft.span_of_rows(*t.map)) for t in parsed if t.map]
        self.blocks = [
            CodeBlock(*span, token.info.strip().lower())
            for token, span in tokens
            if token.type in ("fence", "code_block", "formula") or token.tag == "pre"
        ]
        # A code span ends with its paragraph, item or row.
        self._ends = sorted({len(text), *(span[1] for _, span in tokens)})

    def block_at(self, offset: int) -> CodeBlock | None:
        index = bisect_right(self.blocks, offset, key=lambda block: block.start) - 1
        return self.blocks[index] if index >= 0 and offset < self.blocks[index].end else None

    def search(self, pattern: str, position: int) -> re.Match[str] | None:
        """The next match that is neither in code nor escaped."""
        wanted = re.compile(f"{_ESCAPE_OR_TICKS}|{pattern}", re.MULTILINE)
        while found := wanted.search(self._text, position):
            position = found.end()
            if block := self.block_at(found.start()):
                position = max(position, block.end)
            elif found["ticks"]:
                end = self._ends[bisect_right(self._ends, found.start())]
                closer = re.compile(f"(?<!`){found[0]}(?!`)").search(self._text, position, end)
                position = closer.end() if closer else position
            elif not found["escape"]:
                return found
        return None
