"""Where the paragraphs, entries and examples of a comment begin and end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wiki_build.documents.code.comments import Comment
from wiki_build.documents.code.fields import Entry, entry_at

_FENCE = re.compile(r"(?:```|~~~)[^`]*$|<pre>\s*(?:\{@code|<code>)?$|<code>$|[@\\]code\b\S*$")
_FENCE_END = re.compile(r"(?:```+|~~~+|\}?\s*(?:</code>)?</pre>|</code>|[@\\]endcode)$")
_CODE_DIRECTIVE = re.compile(r"\.\. +(?:code|code-block|sourcecode|doctest|math)::|::$")
_SECTION = re.compile(r"([A-Z][a-z]+(?: [A-Za-z]+)?):$")
_HEADING = re.compile(r"(?:#{1,4}|={1,4}) +(\w[\w ,'-]{0,60})$|@(example)$")
_LISTS = re.compile(r"arg|param|attribute|raise|return|yield|warn|field|option", re.IGNORECASE)
_NO_WORDS = re.compile(r"([-=~*#/_^+])\1{2,}$|(?:</?(?:p|para|summary|remarks|example|[uo]l)>)+$")


@dataclass
class Run:
    kind: str
    rows: range
    entry: Entry | None = None
    caption: str = ""
    depth: int = 0

    @property
    def bullet(self) -> str:
        return self.entry.bullet if self.entry else ""


class Splitter:
    def __init__(self, comment: Comment) -> None:
        self._lines = [line.strip() for line in comment.lines]
        self._depths = [len(t := line.expandtabs(8)) - len(t.lstrip()) for line in comment.lines]
        said = [row for row, line in enumerate(self._lines) if line and (row or not comment.hangs)]
        self._margin = min((self._depths[row] for row in said), default=0)
        if comment.hangs:
            self._depths[0] = self._margin
        # The style of the list of parameters that is open, and how deep its entries stand.
        self._section, self._entries = "", 0

    def runs(self) -> Iterator[Run]:
        row, last = 0, None
        while row < len(self._lines):
            if self._is_blank(row):
                row += 1
                continue
            last, row = self._run_at(row, last)
            yield last

    def _run_at(self, row: int, last: Run | None) -> tuple[Run, int]:
        line, depth, rest = self._lines[row], self._depths[row], range(row + 1, len(self._lines))

        def until(rows: Iterator[int]) -> int:
            return next(rows, len(self._lines))

        def outdented(limit: int) -> int:
            return until(r for r in rest if self._lines[r] and self._depths[r] <= limit)

        if _FENCE.match(line):
            end = until(r for r in rest if _FENCE_END.match(self._lines[r]))
            return Run("code", range(row + 1, end)), end + 1
        if _CODE_DIRECTIVE.match(line):
            return Run("code", range(row + 1, end := outdented(depth))), end
        if line.startswith(">>>"):
            return Run("code", range(row, end := until(r for r in rest if not self._lines[r]))), end
        if caption := self._caption_at(row):
            style = "google" if line.endswith(":") else "numpy"
            self._section = style if _LISTS.search(caption) else ""
            first = until(r for r in rest if not self._is_blank(r))
            self._entries = self._depths[first] if first < len(self._lines) else 0
            return Run("caption", range(row, row + 1), caption=caption), row + 1
        if last and last.caption == "example" and not line.startswith("@"):
            end = until(r for r in rest if self._lines[r].startswith("@"))
            return Run("code", range(row, end)), end
        self._section = self._section if depth >= self._entries else ""
        entry = self._entry_at(row)
        if last and not entry and self._is_set_off(row, last):
            end = outdented(self._depths[last.rows.start])
            return Run("code", range(row, end)), end
        end = until(r for r in rest if self._ends_text(r))
        return Run("text", range(row, end), entry, depth=depth), end

    def _is_set_off(self, row: int, last: Run) -> bool:
        """Deeper text is an example, unless it goes on with an entry."""
        if self._depths[row] < self._depths[last.rows.start] + 2 or last.kind == "code":
            return False
        if last.caption:
            return last.caption.lower().startswith(("example", "usage"))
        return self._lines[last.rows[-1]].endswith("::") or not last.entry

    def _ends_text(self, row: int) -> bool:
        line, is_deeper = self._lines[row], self._depths[row] > self._depths[row - 1] + 1
        if self._is_blank(row) or line.startswith((">>>", "<p>", "<para>")) or _FENCE.match(line):
            return True
        is_announced = is_deeper and self._lines[row - 1].endswith(":")
        is_announced = is_announced and not self._entry_at(row - 1)
        # A wrapped sentence may leave one word and a colon on its last line.
        is_caption = self._caption_at(row) and (self._section or _LISTS.search(line) or "@" in line)
        return bool(is_announced or is_caption or self._entry_at(row))

    def _entry_at(self, row: int) -> Entry | None:
        return entry_at(self._lines[row], self._section * (self._depths[row] == self._entries))

    def _caption_at(self, row: int) -> str:
        line, below = self._lines[row], "".join(self._lines[row + 1 : row + 2])
        if re.fullmatch(r"-{3,}|={3,}", below) and re.fullmatch(r"\w[\w ]{0,40}", line):
            return line
        if self._section == "google" and self._depths[row] >= self._entries > self._margin:
            return ""
        found = _SECTION.match(line) or _HEADING.match(line)
        return found[found.lastindex or 0] if found else ""

    def _is_blank(self, row: int) -> bool:
        return not self._lines[row] or bool(_NO_WORDS.match(self._lines[row]))
