"""Telling a header from data, by the kinds of value in each column."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from wiki_build.readers.grids.marks import unmarked

Row = Sequence[str]

# How many rows are looked at to learn what a column holds.
SAMPLE = 20
_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"(\d{4}-\d\d(-\d\d)?|\d{1,4}([./-])\d\d?\3\d{1,4})([ T][\d:.Z+-]+)?"),
    "number": re.compile(r"[-+−(]?[$€£¥]? ?-?[.,]?\d[\d.,:' \xa0]*([eE][-+]?\d+)? ?[%€)]?"),
}


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def is_all_text(row: Row) -> bool:
    return all(_kind(cell) != "number" for cell in row)


def heads(row: Row, body: Sequence[Row]) -> bool | None:
    """Whether the row names the columns of the body. None if nothing shows it, as with text."""
    votes = [
        _kind(cell) == "text" or (_kind(cell) != "number" and _kind(cell) != kind)
        for cell, kind in zip(row, _column_kinds(body), strict=False)
        if cell and kind not in ("text", "")
    ]
    if not votes:
        return None
    # One amount that looks like a year, or one "n/a", makes no header.
    return sum(votes) * 2 > len(votes)


def split_header(rows: Sequence[Row]) -> tuple[Row, Sequence[Row]]:
    """The header, which is empty if the first row is data, and the body."""
    first, *body = rows
    if len(body) > 1 and _groups_columns(first, body[0], body[1:]):
        groups: Iterable[str] = accumulate(first, lambda before, cell: cell or before)
        levels = zip(first, groups, body[0], strict=True)
        names = [dict.fromkeys((group, name)) if name else [own] for own, group, name in levels]
        return [" ".join(name).strip() for name in names], body[1:]
    kinds = zip(first, _column_kinds(body), strict=False)
    names_values = any(_kind(cell) == "text" and kind not in ("text", "") for cell, kind in kinds)
    return ((), rows) if heads(first, body) is False and not names_values else (first, body)


def _groups_columns(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    is_merged = any(left and left == right for left, right in pairwise(upper))
    has_gap = any(left and not right for left, right in pairwise(upper))
    verdict = heads(lower, body)
    if verdict is None:
        return is_merged and lower[0] in ("", upper[0])
    return verdict and (is_merged or has_gap)


def _column_kinds(body: Sequence[Row]) -> list[str]:
    columns = zip(*body[:SAMPLE], strict=True)
    counts = (Counter(map(_kind, filled(column))) for column in columns)
    return [count.most_common(1)[0][0] if count else "" for count in counts]


def _kind(cell: str) -> str:
    kinds = (kind for kind, pattern in _KINDS.items() if pattern.fullmatch(unmarked(cell)))
    return next(kinds, "text") if cell else ""
