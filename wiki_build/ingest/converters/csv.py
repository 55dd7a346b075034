"""Reading a table of separated values. Values stay as they are written.

The separator is the one that gives the most even rows, unless a first line such as `sep=;` names
it. A file that is separated by spaces is one column.
"""

import csv
import re
from collections import Counter

from wiki_build.ingest.converters import grids, interface
from wiki_build.ingest.converters.interface import Converted, Findings

# In the order that settles a tie: a comma is the likeliest to be part of a value.
_SEPARATORS = {"\0": "nothing", "\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*\n', re.IGNORECASE)
_FENCED = re.compile(r"\A```\w*\n(.*\n)```\s*\Z", re.DOTALL)


def convert(data: bytes, findings: Findings) -> Converted:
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
    return Converted(interface.document(grids.blocks(rows)), own_text=own_text)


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
