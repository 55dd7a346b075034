"""Tables: telling data from layout, and laying spanned cells out on a grid."""

import re
from collections.abc import Callable

from wiki_build.readers.html.tree import HEADINGS, Element, has, roles, text_of
from wiki_build.text.language import size

_WIDEST_SPAN = 100
# A spanning cell is repeated, so that each row is true alone, unless it is longer than this.
_LONGEST_REPEATED = 200
_LONGEST_CELL = 2000
_LONGEST_HEADER = 60
_ROWS = "tr | thead/tr | tbody/tr | tfoot/tr"
_LOOSE_TEXT = (
    "(. | thead | tbody | tfoot | tr | thead/tr | tbody/tr | tfoot/tr)/node()[normalize-space()]"
    "[not(self::thead | self::tbody | self::tfoot | self::caption | self::tr[not(parent::tr)])]"
    "[not((self::td | self::th)[parent::tr])]"
)
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-+$€£¥]?\d[\d.,]*%?")


def whole_number(written: str | None, otherwise: int) -> int:
    digits = re.match(r"\s*([0-9]{1,8})(?![0-9])", written or "")
    return int(digits[1]) if digits else otherwise


def unwrap_layout(table: Element) -> None:
    for row in table.xpath(_ROWS):
        for part in (row, *_cells(row)):
            part.tag = "div"
    table.tag = "div"


def is_layout(table: Element) -> bool:
    rows = [cells for row in table.xpath(_ROWS) if (cells := _cells(row))]
    # A grid has no room for text that stands outside the cells.
    if {"presentation", "none"} & set(roles(table)) or not rows or table.xpath(_LOOSE_TEXT):
        return True
    cells = [cell for row in rows for cell in row]
    if len(rows) > 1 and any(cell.tag == "th" for cell in cells):
        return False
    if len(rows) == 1 or all(len(row) == 1 for row in rows):
        return True
    is_grid = len(rows) > 2 and len({len(row) for row in rows}) == 1
    if has(table, "h1", "h2") or (not is_grid and has(table, "table", *HEADINGS)):
        return True
    return not is_grid and any(size(text_of(cell)) > _LONGEST_CELL for cell in cells)


def read(
    table: Element, written: Callable[[Element], str]
) -> tuple[list[str], list[str], list[list[str]]]:
    """The captions, the header and the rows, with each cell as `written` gives it."""
    captions = [written(caption) for caption in table.iterchildren("caption")]
    rows = sorted(table.xpath(_ROWS), key=lambda row: row.getparent().tag == "tfoot")
    lines = [(row, line) for row, line in zip(rows, _grid(rows, written), strict=True) if any(line)]
    while len(lines) > 2 and len(_cells(lines[0][0])) == 1 < len(_cells(lines[1][0])):
        captions.append(lines.pop(0)[1][0])
    marked = next((i for i, (row, _) in enumerate(lines) if not _is_header(row)), 1)
    if not marked and lines and _reads_as_header(lines[0][0], [line for _, line in lines]):
        spans = (whole_number(cell.get("rowspan"), 1) for cell in _cells(lines[0][0]))
        marked = min(2, max(spans, default=1))
    grid = [line for _, line in lines]
    header = [
        " / ".join(dict.fromkeys(_plain(line[i]) for line in grid[:marked] if any(line[i : i + 1])))
        for i in range(max(map(len, grid), default=0))
    ]
    return list(filter(None, captions)), header, grid[marked:]


def _cells(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


def _grid(rows: list[Element], written: Callable[[Element], str]) -> list[list[str]]:
    grid = []
    # By column: the last row that a cell above reaches, and its text.
    hanging: dict[int, tuple[int, str]] = {}
    for index, row in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[0] >= index}
        line = {column: text for column, (_, text) in hanging.items()}
        column, cells = 0, _cells(row)
        for cell in cells:
            while column in line:
                column += 1
            text = written(cell)
            repeated = text if size(text_of(cell)) <= _LONGEST_REPEATED else ""
            width = min(_WIDEST_SPAN, whole_number(cell.get("colspan"), 1) or 1)
            height = whole_number(cell.get("rowspan"), 1) or len(rows)
            for offset in range(1 if len(cells) == 1 and not hanging else width):
                line[column + offset] = repeated if offset else text
                if height > 1:
                    hanging[column + offset] = index + height - 1, repeated
        grid.append([line.get(column, "") for column in range(max(line, default=-1) + 1)])
    return grid


def _is_header(row: Element) -> bool:
    filled = [cell for cell in _cells(row) if text_of(cell)]
    return row.getparent().tag == "thead" or all(cell.tag == "th" for cell in filled)


def _reads_as_header(row: Element, grid: list[list[str]]) -> bool:
    """Most authors do not mark theirs, so the first row is one unless it looks like the others."""
    top = [text for text in grid[0] if text]
    if all(text.startswith("**") for text in top):
        return True
    is_labelled = any(cell.tag == "th" for cell in _cells(row)) or top[0].startswith("**")
    if is_labelled or _plain(top[0]).endswith((":", "：")) or row.xpath(".//a[@href != '']"):
        return False
    is_repeated = any(
        a == b != "" for line in grid[2:] for a, b in zip(grid[0], line, strict=False)
    )
    return not (is_repeated or any(_FIGURE.fullmatch(t) or size(t) > _LONGEST_HEADER for t in top))


def _plain(header: str) -> str:
    return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", header)
