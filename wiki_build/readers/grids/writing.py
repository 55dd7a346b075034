"""The Markdown for a grid's tables, under headings that can be pages' titles."""

import re
from collections.abc import Iterator, Sequence

from wiki_build.readers import markup
from wiki_build.readers.grids.headers import Row, filled
from wiki_build.readers.grids.layout import Table
from wiki_build.readers.grids.marks import closed, unmarked
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.markup import escape
from wiki_build.text.phrases import counted
from wiki_build.text.secrets import MASK, masked

# Past either, each row reads better as a section of its own.
_MOST_COLUMNS = 15
_PROSE_SIZE = 200
_LONGEST_KEY = 30
_LONGEST_HEADING = 80


def grid_blocks(tables: Sequence[Table], level: int) -> Iterator[str]:
    """`level` is that of a title. A sole table's title may head the document; no other does."""
    level = max(level, 1 + (len(tables) > 1))
    for table in tables:
        yield markup.heading(level, table.title)
        yield from map(markup.paragraph, table.notes)
        below = max(2, level + bool(table.title))
        if table.header and table.rows and _is_unwieldy(table):
            yield from _records(table, below)
        elif table.header or table.rows:
            yield from _parts(table, below)
        yield from map(markup.paragraph, table.footnotes)


def header_warnings(tables: Sequence[Table]) -> tuple[str, ...]:
    firsts = [filled(table.rows[0])[0] for table in tables if table.rows and not table.header]
    if not firsts:
        return ()
    count, first = counted(len(firsts), "table"), _short(unmarked(firsts[0]), _LONGEST_KEY)
    return (
        f'has {count} with no header: the row of "{first}" was read as data. Name the columns.',
    )


def _is_unwieldy(table: Table) -> bool:
    totals = (sum(map(size, column)) for column in zip(*table.rows, strict=True))
    return len(table.header) > _MOST_COLUMNS or max(totals) > _PROSE_SIZE * len(table.rows)


def _parts(table: Table, level: int) -> Iterator[str]:
    rows = [[escape(one_line(cell)) for cell in row] for row in table.rows]
    parts = list(markup.tables([escape(one_line(name)) for name in table.header], rows))
    shown = _without_secrets(table) if len(parts) > 1 else table.rows
    column = _key_column(shown)
    for run, text in parts:
        if len(parts) > 1:
            # Keys, since the numbers of rows would change with each insertion above.
            keyed = [at for at in run if shown[at][column]] or run
            keys = (_key(shown[at], column, _LONGEST_KEY) for at in (keyed[0], keyed[-1]))
            name = _short(table.header[column], _LONGEST_KEY) if table.header else ""
            span = " – ".join(dict.fromkeys(keys))
            yield markup.heading(level, f"{name}: {span}" if name else span)
        yield text


def _records(table: Table, level: int) -> Iterator[str]:
    shown = _without_secrets(table)
    column = _key_column(shown)
    for row, keys in zip(table.rows, shown, strict=True):
        key, name = _key(keys, column, _LONGEST_HEADING), one_line(table.header[column])
        is_word = re.search(r"[^\W\d]{2}", key)
        yield markup.heading(level, key if is_word else f"{name} {key}")
        fields = [(name, cell) for name, cell in zip(table.header, row, strict=True) if cell]
        short = [field for field in fields if size(field[1]) <= _PROSE_SIZE]
        # A lone key, such as a question over its answer, has been said by the heading.
        if len(fields) == 1 or [cell for _, cell in short] != [key]:
            yield "\n".join(f"- {_field(*field)}" for field in short)
        for name, cell in fields:
            if size(cell) > _PROSE_SIZE:
                first, *rest = re.split(r"\n\s*\n", cell)
                yield from (_field(name, first), *map(markup.paragraph, rest))


def _field(name: str, value: str) -> str:
    label = escape(one_line(name).rstrip(":： "))
    return f"**{label}:** {escape(one_line(value))}" if label else markup.paragraph(value)


def _without_secrets(table: Table) -> Sequence[Row]:
    """For headings, where a secret would stand without its label, and perhaps cut short."""
    rule = ["-"] * len(table.header)
    cells = [[one_line(c).replace("|", "/") for c in row] for row in (table.header, *table.rows)]
    text = "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:]))
    lines = masked(text)[0].split("\n")[2:]
    return [
        tuple(
            cell if f"| {as_sent} |" in line else MASK
            for cell, as_sent in zip(row, sent, strict=True)
        )
        for row, sent, line in zip(table.rows, cells[1:], lines, strict=True)
    ]


def _key_column(rows: Sequence[Row]) -> int:
    """The first that tells most rows apart."""
    columns = enumerate(zip(*rows, strict=True))
    return next((at for at, column in columns if len(set(filled(column))) * 2 > len(rows)), 0)


def _key(row: Row, column: int, limit: int) -> str:
    return _short(row[column] or filled(row)[0], limit)


def _short(cell: str, limit: int) -> str:
    return closed(shorten(one_line(cell), limit))
