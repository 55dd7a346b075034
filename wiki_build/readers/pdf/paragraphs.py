"""Grouping the lines of a column into paragraphs, list items, code and tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from wiki_build.readers.pdf.lists import BULLETS, marker_of
from wiki_build.readers.pdf.model import Block, Line
from wiki_build.readers.pdf.numbering import number_depth
from wiki_build.readers.pdf.tables import tables_in


@dataclass(frozen=True)
class Typography:
    body_size: float
    # From baseline to baseline within a paragraph, by font size.
    leadings: dict[float, float]
    # Of the widest lines of prose, for pages that have none.
    width: float

    def is_next_line(self, above: Line, line: Line) -> bool:
        size = max(above.size, line.size)
        usual = self.leadings.get(self.body_size, 1.3 * self.body_size) / self.body_size
        leading = self.leadings.get(size, max(1.25, usual) * size)
        has_raised = any(span.is_raised for span in line.spans)
        return line.y - above.y < leading + (0.45 if has_raised else 0.24) * size


def typography_of(columns: Iterable[Sequence[Line]], body_size: float) -> Typography:
    steps: dict[float, Counter[float]] = defaultdict(Counter)
    widths = []
    for above, line in (pair for lines in columns for pair in pairwise(lines)):
        is_prose = len(above.pieces) == 1 and above.right - above.left > 15 * above.size
        wraps = is_prose and not (above.ends_sentence or above.is_code or marker_of(line))
        if wraps and above.size == line.size and line.y - above.y < 2.7 * line.size:
            steps[line.size][round(2 * (line.y - above.y)) / 2] += 1
            widths.append(above.right - above.left)
    leadings = {
        size: min(step for step in seen if seen[step] * 2 >= max(seen.values()))
        for size, seen in steps.items()
        if size == body_size or seen.total() > 3
    }
    return Typography(body_size, leadings, sorted(widths)[len(widths) // 2] if widths else 0)


def blocks_of(lines: Sequence[Line], page: int, typography: Typography) -> list[Block]:
    blocks: list[Block] = []
    tables = {run.start: (run, rows) for run, rows in tables_in(lines)}
    index = 0
    while index < len(lines):
        line = lines[index]
        margins = _margins(lines, index, typography)
        if index in tables:
            run, rows = tables[index]
            blocks.append(Block("table", list(lines[run.start : run.stop]), page, rows=rows))
            index = run.stop
            continue
        index += 1
        if blocks and _continues(blocks[-1], line, typography):
            if blocks[-1].kind == "code" and not line.is_code:
                blocks[-1].kind = "paragraph"
            blocks[-1].lines.append(line)
        elif line.level:
            blocks.append(Block("heading", [line], page, level=line.level))
        elif marker := marker_of(line):
            blocks.append(Block("item", [line], page, marker=marker))
        else:
            is_code = line.is_code and line.size < 1.25 * typography.body_size
            blocks.append(Block("code" if is_code else "paragraph", [line], page))
        blocks[-1].margins = margins
    return blocks


def _margins(lines: Sequence[Line], index: int, typography: Typography) -> tuple[float, float]:
    """By the lines around, since an abstract or a quotation has its own."""
    line = lines[index]
    near = [line]
    for step in (-1, 1):
        for at in range(index + step, index + 4 * step, step):
            if not 0 <= at < len(lines) or abs(lines[at].y - lines[at - step].y) > 1.9 * line.size:
                break
            near.append(lines[at])
    left = min(other.left for other in near)
    rights = sorted(other.right for other in near)
    # One line may stick out.
    right = rights[-2] if len(rights) > 2 and rights[-2] - rights[-3] < 1 else rights[-1]
    if right - left < 0.7 * typography.width or not typography.width:
        around = lines[max(0, index - 10) : index + 10]
        start = min(other.left for other in around)
        right = max(right, start + (typography.width or 30 * line.size))
    return left, right


def is_full(block: Block, following: Line) -> bool:
    """Whether its last line ended for want of room."""
    last, (left, right) = block.lines[-1], block.margins
    room = right - last.right - following.pieces[0].first_word_width
    if last.ends_sentence:
        return room < 0.08 * (right - left)
    return room < (0.4 if following.text[0].islower() else 0.2) * (right - left)


def opens_item(block: Block, line: Line) -> bool:
    """A dash or a number may also happen to begin a line of a sentence."""
    if not (marker := marker_of(line)):
        return False
    if marker in BULLETS or block.lines[-1].ends_sentence or not is_full(block, line):
        return True
    if block.kind == "item":
        return line.left < block.lines[0].left + line.size / 2 or marker in ("1.", "–", "(a)")
    return line.left > block.lines[-1].left + line.size / 2


def have_one_style(last: Line, line: Line) -> bool:
    tolerance = 0.2 if last.is_code or line.is_code else 0.06
    if abs(last.size - line.size) <= tolerance * line.size:
        return True
    # Most of a line may be an address, in a font of its own.
    sizes = [{s.size for s in x.spans if len(s.text) > 3 and not s.is_raised} for x in (last, line)]
    return abs(last.size - line.size) < 0.2 * line.size and bool(sizes[0] & sizes[1])


def _is_more_of_heading(last: Line, line: Line) -> bool:
    """A heading wraps anywhere, and may be centred or hang from its number."""
    left, right = line.left - last.left, line.right - last.right
    is_aligned = -3 < left < 6 * line.size or abs(left + right) < line.size or abs(right) < 3
    return is_aligned and last.is_bold == line.is_bold and number_depth(line.text) < 2


def _continues(block: Block, line: Line, typography: Typography) -> bool:
    last = block.lines[-1]
    if line.level or block.kind in ("heading", "table"):
        return line.continues and block.kind == "heading"
    step = (line.y - last.y) / line.size
    if block.kind == "code" and line.is_code:
        return step < 4.2 and have_one_style(last, line)
    if not have_one_style(last, line) or opens_item(block, line):
        return False
    full = is_full(block, line)
    runs_on = full and not last.ends_sentence and line.text[0].islower() and not line.is_code
    if line.size > 1.12 * typography.body_size and not line.is_code:
        return step < (1.6 if full else 1.4) and _is_more_of_heading(last, line)
    if not (typography.is_next_line(last, line) or (runs_on and step < 1.9)):
        return False
    if block.kind == "code":
        return len(block.lines) == 1 and full and abs(line.left - last.left) < line.size
    if line.is_code and last.text.endswith((":", "：")):
        return False
    if last.is_bold != line.is_bold and not runs_on:
        is_heading = all(x.is_bold for x in block.lines) if last.is_bold else last.ends_sentence
        if is_heading:
            return False
    shift = (line.left - last.left) / line.size
    if block.kind == "item" and len(block.lines) == 1:
        return full and (shift > 0.3 or (shift > -3 and not last.ends_sentence))
    if last.ends_sentence and (shift > 0.7 or (shift < -0.7 and len(block.lines) > 1)):
        return False
    return full
