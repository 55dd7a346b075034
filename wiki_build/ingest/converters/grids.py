"""Grids of plain cells, which is what a CSV file and a sheet are, as titled tables."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from statistics import mode

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings, UnreadableError
from wiki_build.ingest.converters.marks import closed, unmarked
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.markup import escape
from wiki_build.text.secrets import MASK, masked

Rows = Sequence[Sequence[str]]
DEFAULT_NAME = re.compile(r"(sheet|tabelle|feuil|hoja|工作表|лист) ?\d*$", re.IGNORECASE)
_MAX_CELLS, _SAMPLE, _LONGEST_TITLE = 20_000_000, 20, 120
# Past either, each row reads better as a section of its own.
_MOST_COLUMNS, _PROSE_SIZE = 15, 200
_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"(\d{4}-\d\d(-\d\d)?|\d{1,4}([./-])\d\d?\3\d{1,4})([ T][\d:.Z+-]+)?"),
    "number": re.compile(r"[-+−(]?[$€£¥]? ?-?[.,]?\d[\d.,:' \xa0]*([eE][-+]?\d+)? ?[%€)]?"),
    "text": re.compile(r".+", re.DOTALL),
}

# In the order that settles a tie: a comma is the likeliest to be part of a value.
_SEPARATORS = {"\0": "nothing", "\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*\n', re.IGNORECASE)
_FENCED = re.compile(r"\A```\w*\n(.*\n)```\s*\Z", re.DOTALL)


def check_size(height: int, width: int) -> None:
    if height * width > _MAX_CELLS:
        raise UnreadableError(f"has a table of more than {_MAX_CELLS:,} cells. Split it.")


def blocks(grid: Rows, name: str = "", is_sole: bool = True) -> Iterator[str]:
    """`name` is the sheet's. A sole sheet's title heads the document."""
    check_size(len(grid), width := max(map(len, grid), default=0))
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in grid]
    tables = [table for side in _sides(rows) for table in _tables(side)]
    titles = [above.pop(0) if _is_title(above, body) else "" for above, body in tables]
    own = "" if DEFAULT_NAME.match(name) else name
    subject, level = own, 2
    if titles and titles[0] and not any(titles[1:]):
        subject, titles[0], level = titles[0], "", 1 if is_sole else 2
        is_said = is_sole or own.casefold() in subject.casefold()
        yield interface.heading(level, subject if is_said else f"{own}: {subject}")
    elif is_sole and not own:
        level = 1
    else:
        yield interface.heading(level, name)
    for title, (above, body) in zip(titles, tables, strict=True):
        yield interface.heading(level + 1, title)
        yield from map(interface.paragraph, above)
        yield from _table(body, title or subject, level + 1 + bool(title)) if body else ()


def _sides(rows: Rows) -> Iterator[Rows]:
    """An empty column parts two tables only if their rows do not match."""
    used, start = [any(column) for column in zip(*rows, strict=True)], 0
    for gap in [at for at in range(2, len(used) - 2) if used[at - 1] and not used[at]][:_SAMPLE]:
        sides = [row[start:gap] for row in rows], [row[gap:] for row in rows]
        own, other = ([y for y, row in enumerate(side) if len(_filled(row)) > 1] for side in sides)
        # Optional columns have gaps, and begin under the same header.
        end = 2 if own[:1] != other[:1] else -1
        unbroken = (len(ys) > 2 and ys[end] - ys[0] == end % len(ys) for ys in (own, other))
        if own != other and all(unbroken):
            yield sides[0]
            start = gap
    yield [row[start:] for row in rows]


def _tables(rows: Rows) -> list[tuple[list[str], list[Sequence[str]]]]:
    """Each with the lines of text above it. Those below the last have a table of no rows."""
    runs = [list(run) for has_text, run in groupby(rows, any) if has_text]
    lone = [_filled(row) for run in runs for row in run]
    if len(lone) > 1 and all(len(row) == 1 and size(row[0]) <= _LONGEST_TITLE for row in lone):
        return [([], [*lone])]
    tables: list[tuple[list[str], list[Sequence[str]]]] = []
    waiting: list[Sequence[str]] = []
    used = _columns(rows)
    for run, following in pairwise([*runs, []]):
        above = list(takewhile(lambda row: _is_line(row, used), run))
        if not (body := run[len(above) :]):
            waiting += above
            continue
        if len(body) == 1 and _is_header(body[0], following):  # An empty row under a header.
            following[:0] = run
            continue
        if tables and not _starts_table(body, tables[-1][1], bool(waiting or above)):
            tables[-1][1].extend(waiting + above + body[body[0] == tables[-1][1][0] :])
        elif tables and waiting and above:
            tables += [(_lines(waiting), []), (_lines(above), body)]
        else:
            tables.append((_lines(waiting + above), body))
        waiting = []
    return tables + [(_lines(waiting), [])] * bool(waiting)


def _is_line(row: Sequence[str], used: Sequence[int]) -> bool:
    """A lone cell, a pair such as "Exported: today", or a remark over each end of a wide table."""
    cells = _filled(row)
    is_pair = len(used) > 2 and cells[0].endswith((":", "："))
    is_at_ends = len(used) > 4 and bool(row[used[0]] and row[used[-1]])
    return len(cells) == 1 or (len(cells) == 2 and (is_pair or is_at_ends))


def _lines(rows: Rows) -> list[str]:
    return [re.sub(r"^#+ ", "", " ".join(_filled(row))) for row in rows]


def _is_title(above: Sequence[str], body: Rows) -> bool:
    first = unmarked(above[0]) if above and body else ""
    is_remark = re.search(r"^\w+[:：] ?\d|[.。:：]$", first) or size(first) > _LONGEST_TITLE
    return bool(re.search(r"[^\W\d]{2}", first)) and not is_remark


def _starts_table(rows: Rows, before: Rows, is_titled: bool) -> bool:
    """Or else the empty row before them was only a gap in the table."""
    if min(len(rows), len(before)) < 2 or rows[0] == before[0]:
        return min(len(rows), len(before)) > 1 and is_titled
    own, earlier = set(_columns(rows)), set(_columns(before[:_SAMPLE]))
    if (verdict := _is_header(rows[0], rows[1:])) is not None:
        return verdict or not own <= earlier
    return bool(_is_header(rows[0], before[1:])) or (is_titled and own != earlier)


def _is_header(row: Sequence[str], body: Rows) -> bool | None:
    """Whether the row names the columns of the body. None if nothing shows it, as with text."""
    votes = []
    for cell, column in zip(row, zip(*body[:_SAMPLE], strict=True), strict=False):
        if cell and (usual := mode([*map(_kind, _filled(column))] or ["text"])) != "text":
            votes.append(_kind(cell) not in ("number", usual))
    return sum(votes) * 2 >= len(votes) if votes else None


def _table(rows: Rows, subject: str, level: int) -> Iterator[str]:
    columns = _columns(rows)
    header, *body = [[row[at] for at in columns] for row in rows]
    has_groups = any(left and right in ("", left) for left, right in pairwise(header))
    if len(body) > 1 and has_groups and _is_header(body[0], body[1:]):
        header = list(_under_groups(header, body.pop(0)))
    elif _is_header(header, body) is False:
        header, body = [""] * len(header), [header, *body]
    sizes = [sum(map(size, column)) for column in zip(*body, strict=True)]
    is_prose = max(sizes, default=0) > _PROSE_SIZE * len(body)
    if any(header) and (is_prose or sum(map(bool, sizes)) > _MOST_COLUMNS):
        unused = (name for name, amount in zip(header, sizes, strict=True) if not amount)
        yield interface.paragraph(", ".join(unused))
        yield from _as_sections(header, body, subject, level)
        return
    top, *lines = [[escape(one_line(cell)) for cell in row] for row in (header, *body)]
    parts = list(interface.tables(top, lines))
    label, keys = _keys(header, body, 30) if len(parts) > 1 else ("", [])
    for run, text in parts:
        if keys:
            # Keys, since the numbers of rows would change with each insertion above.
            name, span = label or subject, " – ".join(dict.fromkeys((keys[run[0]], keys[run[-1]])))
            yield interface.heading(level, f"{name}: {span}" if name else f"Rows {span}")
        yield text


def _under_groups(upper: Sequence[str], lower: Sequence[str]) -> Iterator[str]:
    """One header of two rows, of which the upper names each group at its first column."""
    group = ""
    for at, (own, name) in enumerate(zip(upper, lower, strict=True)):
        if own and (at or name):  # What stands in the corner names no group.
            group = own
        yield " ".join(dict.fromkeys((group, name))).strip() if name else own


def _as_sections(header: Sequence[str], rows: Rows, subject: str, level: int) -> Iterator[str]:
    """One for each row, with a list of its short cells, and then its long ones as paragraphs."""
    label, keys = _keys(header, rows, 80)
    names = [one_line(name).rstrip(":： ") for name in header]
    for key, row in zip(keys, rows, strict=True):
        yield interface.heading(level, f"{label or subject or 'Row'}: {key}")
        fields = [(name, cell) for name, cell in zip(names, row, strict=True) if cell]
        yield "\n".join(f"- {_field(n, cell)}" for n, cell in fields if size(cell) <= _PROSE_SIZE)
        for name, cell in fields:
            if size(cell) > _PROSE_SIZE:
                first, *rest = re.split(r"\n\s*\n", cell)
                yield from (_field(name, first), *map(interface.paragraph, rest))


def _keys(header: Sequence[str], rows: Rows, limit: int) -> tuple[str, list[str]]:
    """The name and the values of a column that tells most rows apart, in words if one does."""
    # In a heading a secret would stand without its label, and perhaps cut short.
    top, *cells = [[one_line(c).replace("|", "/") for c in row] for row in (header, *rows)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (top, ["-"] * len(top), *cells))
    lines = zip(cells, masked(table)[0].split("\n")[2:], strict=True)
    shown = [[c if f"| {c} |" in line else MASK for c in row] for row, line in lines]
    telling = [at for at in range(len(top)) if len({row[at] for row in shown}) * 2 > len(rows)]
    worded = [at for at in telling[:3] if _kind(shown[0][at]) in ("text", "date")]
    at = [*worded, *telling, 0][0]
    keys = [closed(shorten(row[at] or _filled(row)[0], limit)) for row in shown]
    return closed(shorten(top[at], 30)), keys


def _field(name: str, value: str) -> str:
    return f"**{escape(name)}:** {escape(one_line(value))}" if name else interface.paragraph(value)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell]


def _columns(rows: Rows) -> list[int]:
    return [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]


def _kind(cell: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(unmarked(cell))), "")


# A table of separated values. Values stay as they are written.
#
# The separator is the one that gives the most even rows, unless a first line such as `sep=;` names
# it. A file that is separated by spaces is one column.


def convert_csv(data: bytes, findings: Findings) -> Converted:
    # A table copied from a chat or a README may still have its fence.
    text = _FENCED.sub(r"\n\1", findings.decode(data))
    if declared := _DECLARATION.match(text):
        text = text[declared.end() - 1 :]
    lines = [f"{line}\n" for line in text.split("\n")]
    fits = {each: _fit(lines[:500], each) for each in (declared[1] if declared else _SEPARATORS)}
    separator = max(fits, key=fits.__getitem__)
    rows, doubts = _read(lines, separator)
    filled = [row for row in rows if "".join(row).strip(" ,;|\t")]
    if not filled:
        return Converted("", why_empty="has only empty cells")
    if len(filled) == 1 and len(filled[0]) > 1 and not re.search(r"\d", text):
        return Converted("", why_empty="has a header and no rows")
    findings.warnings += (f"line {at + 1}: {doubt}" for doubt, at in doubts.items())
    tied = [_SEPARATORS.get(each, each) for each in fits if fits[each][0] == fits[separator][0] > 0]
    # Commas in numbers and in sentences part nothing.
    if "commas" in tied and not re.search(r"(?<!\d),(?! )|,(?![\d ])", text):
        tied.remove("commas")
    if len(tied) > 1:
        findings.warnings.append(
            f"could be separated by {' or '.join(tied)}, and was read with "
            f"{_SEPARATORS[separator]}. If that is wrong, add a first line such as sep=;"
        )
    own_text = "\n".join(map(" ".join, rows))
    return Converted(interface.document(blocks(rows)), own_text=own_text)


def _fit(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of rows that have the usual width, and that width. Titles above do not count."""
    widths = [len(row) for row in _read(lines, separator)[0] if "".join(row).strip()]
    wide = [width for width in widths if width > 1]
    if len(wide) * 2 < len(widths) or not wide:
        return 0, 0
    [(width, count)] = Counter(wide).most_common(1)
    return (count + len(wide)) / len(widths), width if separator != "," else width - 1


def _read(lines: list[str], separator: str) -> tuple[list[list[str]], dict[str, int]]:
    """The rows, and the first line of each kind that may be misread."""
    csv.field_size_limit(2**31 - 1)
    skips = separator != " "
    rows, doubts, at, width = [], dict[str, int](), 0, 0
    while at < len(lines):
        start, rest = at, (lines[number] for number in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=skips, strict=True)
        try:
            for row in reader:
                span = lines[at : start + reader.line_num]
                if span[1:] and all(line.count(separator) == width - 1 > 0 for line in span):
                    doubts.setdefault("a quoted value runs over what look like rows", at)
                if width > 2 and "".join(row[width:]).strip():
                    doubts.setdefault("more cells than the header. Quote such values.", at)
                rows.append(row)
                at, width = at + len(span), max(width, len(row))
        except csv.Error:
            # Read on, the quote would take the rows after it for one value.
            if is_open := lines[at].count('"') % 2:
                doubts.setdefault("a quote is not closed where its cell ends; read as text", at)
            line = lines[at].strip("\n")
            rows += [line.split(separator)] if is_open else csv.reader([line], delimiter=separator)
            at += 1
    return rows, doubts
