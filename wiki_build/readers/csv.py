"""Reading a table of separated values. Values stay as they are written."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

from wiki_build.readers import markup
from wiki_build.readers.grids.layout import tables_in
from wiki_build.readers.grids.writing import grid_blocks, header_warnings
from wiki_build.readers.interface import Converted
from wiki_build.sources.decode import decode, guess_warnings

# In the order that settles a tie: a comma is the likeliest to be part of a value.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*\n', re.IGNORECASE)
_FENCED = re.compile(r"\A```\w*\n(.*\n)```\s*\Z", re.DOTALL)
_SAMPLE_LINES = 500


@dataclass
class _Reading:
    rows: list[list[str]] = field(default_factory=list)
    # The lines that each row takes, from 0.
    spans: list[range] = field(default_factory=list)
    stray_quotes: list[int] = field(default_factory=list)

    @property
    def usual_width(self) -> int:
        widths = Counter(len(row) for row in self.rows if len(row) > 1)
        return max(widths, key=lambda width: widths[width], default=1)


def convert(data: bytes) -> Converted:
    text, guess = decode(data)
    warnings = list(guess_warnings(guess))
    # A table copied from a chat or a README may still have its fence.
    text = _FENCED.sub(r"\n\1", text)
    if declared := _DECLARATION.match(text):
        text = text[declared.end() - 1 :]
    lines = [f"{line}\n" for line in text.split("\n")]
    separator = declared[1] if declared else _separator(lines[:_SAMPLE_LINES], warnings)
    reading = _read(lines, separator)
    tables = tables_in(reading.rows)
    if not tables or not text.strip(" \n" + "".join(_SEPARATORS)):
        return Converted("", why_empty="has only empty cells")
    if len(tables) == 1 and tables[0].header and not (tables[0].rows or tables[0].notes):
        return Converted("", why_empty="has a header and no rows")
    warnings += _quote_warnings(reading, lines, separator)
    if len(tables) == 1 and tables[0].header and not tables[0].header[-1]:
        warnings += _overflow_warnings(reading)
    return Converted(markup.document(grid_blocks(tables, 1)), (*warnings, *header_warnings(tables)))


def _separator(lines: list[str], warnings: list[str]) -> str:
    """The one that gives the most even rows. For a single column, one that parts nothing."""
    readings = {separator: _read(lines, separator) for separator in _SEPARATORS}
    scores = {separator: _evenness(reading) for separator, reading in readings.items()}
    tied = [separator for separator in scores if scores[separator] == max(scores.values()) > 0]
    if len(tied) > 1 and not any(re.search(r"(?<!\d),(?! )|,(?![\d ])", line) for line in lines):
        # Commas that are all in numbers or in sentences.
        tied = [separator for separator in tied if separator != ","]
    best = max(tied, key=lambda separator: readings[separator].usual_width, default="\0")
    if len(tied) > 1:
        warnings.append(
            f"could be separated by {' or '.join(_SEPARATORS[each] for each in tied)}, and was "
            f"read with {_SEPARATORS[best]}. If that is wrong, add a first line such as sep=;"
        )
    return best


def _evenness(reading: _Reading) -> float:
    widths = [len(row) for row in reading.rows if "".join(row).strip()]
    wide = [at for at, width in enumerate(widths) if width > 1]
    # A title may stand above the first such row, but most rows from there on must be parted.
    if not wide or len(wide) * 2 < len(widths) - wide[0] or (len(wide) == 1 and wide[0] > 1):
        return 0
    if wide[0] and len(wide) * 4 < len(widths):
        return 0
    even = widths.count(reading.usual_width)
    return max(0.5, even + len(wide) - len(reading.stray_quotes)) / len(widths)


def _read(lines: list[str], separator: str) -> _Reading:
    csv.field_size_limit(2**31 - 1)
    reading, at = _Reading(), 0
    while at < len(lines):
        start, rest = at, (lines[number] for number in range(at, len(lines)))
        reader = csv.reader(
            rest, delimiter=separator, skipinitialspace=separator != " ", strict=True
        )
        try:
            for row in reader:
                reading.rows.append(row)
                reading.spans.append(range(at, at := start + reader.line_num))
        except csv.Error:
            # Read on, the quote would take the rows after it for one value.
            reading.rows.append(_lone_row(lines[at].rstrip("\n"), separator))
            if any(cell.startswith('"') for cell in reading.rows[-1]):
                reading.stray_quotes.append(at)
            reading.spans.append(range(at, at := at + 1))
    return reading


def _lone_row(line: str, separator: str) -> list[str]:
    """A quote that does not close at the end of its cell is text."""
    parting = re.escape(separator)
    cells = re.findall(
        rf' *"((?:[^"]|"")*+)" *{parting}|([^{parting}]*){parting}', line + separator
    )
    return [quoted.replace('""', '"') or plain.strip() for quoted, plain in cells]


def _quote_warnings(reading: _Reading, lines: list[str], separator: str) -> list[str]:
    width = reading.usual_width
    joined = [
        span[0]
        for span in reading.spans
        if len(span) > 1 and all(lines[at].count(separator) == width - 1 > 0 for at in span)
    ]
    return [
        *_at_lines(reading.stray_quotes, "a quote is not closed where its cell ends; read as text"),
        *_at_lines(joined, "a quoted value runs over what look like rows. Check its quotes."),
    ]


def _overflow_warnings(reading: _Reading) -> list[str]:
    width = next(len(row) for row in reading.rows if sum(map(bool, row)) > 1)
    rows = zip(reading.rows, reading.spans, strict=True)
    longer = [span[0] for row, span in rows if "".join(row[width:]).strip()]
    return _at_lines(longer, "more cells than the header. Quote values that hold the separator.")


def _at_lines(lines: list[int], remark: str) -> list[str]:
    more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
    return [f"line {lines[0] + 1}{more}: {remark}"] if lines else []
