"""HTML's tables. The library keeps one with spanning cells as HTML, and cuts no long one."""

import re
from collections.abc import Callable

from turbohtml import Element

from wiki_build.readers import markup
from wiki_build.readers.web.tree import HEADINGS, found, rename

# A figure, a label or a sentence.
_NO_HEADER = re.compile(r"^(?!(19|20)\d\d$)[-+$€£¥]?[\d.,]+%?$|[:：]$|.{60}")


def is_layout(table: Element) -> bool:
    rows = _rows(table)
    if len(rows) < 2 or table.matches("[role=presentation], table table"):
        return True
    if all(len(row) == 1 for row in rows):
        return not table.find("thead")
    cells = [cell for row in rows for cell in row]
    is_grid = len(rows) > 2 and len(set(map(len, rows))) == 1
    has_blocks = table.select_one(f"table, {HEADINGS}") or any(len(c.text) > 2000 for c in cells)
    is_headed = any(cell.tag == "th" for cell in cells)
    return not is_headed and bool(table.select_one("h1, h2") or (has_blocks and not is_grid))


def write(table: Element, markdown_of: Callable[[Element], str]) -> None:
    """Leaves it empty, with its Markdown in the attribute `markdown`."""
    for caption in table.select("caption"):
        table.insert_before(Element("p", None, list(caption)))
    rename(table, f"pre, blockquote, {HEADINGS}", "div")
    rows = _rows(table.remove("hr"))
    for cell in (cell for row in rows for cell in row):
        text = re.sub(r"(?m)^ *[-*] ", "• ", markdown_of(Element("div", None, list(cell))))
        cell.text = re.sub(r"\s*\n\s*", "<br>", re.sub(r"(?m)^\\(?=[-+#>])", "", text))
    # A spanning cell is repeated, so that each row is true alone, unless it fills its row.
    lines = zip(rows, filter(None, table.rows()), strict=False)
    grid = [line[:1] if len(row) == len(set(line)) == 1 else line for row, line in lines]
    are_marked = [all(c.matches("th, thead *") or not c.text for c in row) for row in rows[:-1]]
    # Most authors mark no header, so the first row is one unless it looks like the others.
    is_data = any(cell.tag == "th" or _NO_HEADER.search(cell.text) for cell in rows[0])
    top = [*are_marked[:3], False].index(False) or int(not is_data)
    columns = (
        [cell for line in grid[:top] for cell in line[at : at + 1] if cell]
        for at in range(max(map(len, grid)))
    )
    header = [" / ".join(dict.fromkeys(column)) for column in columns]
    parts = [part for _, part in markup.tables(header, [line for line in grid[top:] if any(line)])]
    table.clear()
    table.attrs["markdown"] = "\n\n".join(parts or [" ".join(header)])


def _rows(table: Element) -> list[list[Element]]:
    return [found(row, "td | th") for row in found(table, "*/tr[td | th]")]
