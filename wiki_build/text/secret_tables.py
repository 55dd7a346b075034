"""Secrets in a table: under a label in its header, or beside one in a row."""

import re
from collections.abc import Iterator, Sequence

from wiki_build.text.secret_labels import Label, is_about
from wiki_build.text.secret_values import (
    Kind,
    Place,
    Span,
    is_mixed,
    is_password,
    unescaped,
    value_at,
)

Row = list[Span]

_HTML_ROW = re.compile(r"<tr\b", re.IGNORECASE)
_HTML_PART = re.compile(r"<(/?)(table|tr|t[dh])\b[^<>]{0,300}>", re.IGNORECASE)
# In the order in which they are tried on a line.
_DIVIDERS = [re.compile(d) for d in (r"(?<!\\)\|", r"\t", r"(?<! )  +", ";", "[,，]")]
_JIRA_HEADER = re.compile(r" *\|\|(?:[^|\n]+\|\|){2,} *")
_RULE = re.compile(r"[\s|:+=>-]*[-=][\s|:+]*")
_WRAPPING = re.compile(r"\s|</?[a-z]{1,6}(?: [^<>]{0,80})?>")
_AFTER_LABEL = re.compile(
    r"(?:s|值| ?[(（][^()（）]{1,30}[)）]| ?/ ?\w{1,12}| (?:for )?\w{1,12})?"
    r"[\s*_`\"':：]*(?:</\w+>)*"
)
_NAME = re.compile(r"[\w *`\"'/\\.:：-]{0,40}(?:[(（][\w ]{1,30}[)）])?")
_ACCOUNT = re.compile(r"(?i)\b(?:user|login|account|e-?mail|ssid|host)|[账帐]号|用户|账户")
_NOT_PLAIN = re.compile(
    r"(?i)^[`*\"'(]|\]\(|\n|^(?:in|on|at|see|ask|same|as|no|not|via|uses?|with|from|to|set|sent) "
)
_LONGEST_LABEL = 50


def in_tables(text: str, labels: Sequence[Label]) -> Iterator[Span]:
    named = {label.end: label for label in labels if label.kind != "owner"}
    if not named:
        return
    if _HTML_ROW.search(text):
        for rows in _html_tables(text):
            yield from _in_table(text, rows, named)
    done = 0
    for label in named.values():
        if label.start >= done:
            rows, done = _rows_from(text, text.rfind("\n", 0, label.start) + 1, named)
            yield from _in_table(text, rows, named)


def _html_tables(text: str) -> Iterator[list[Row]]:
    rows: list[Row] = []
    start = None
    for tag in _HTML_PART.finditer(text):
        if start is not None and rows:
            rows[-1].append(_trimmed(text, start, tag.start()))
        name, start = tag[2].lower(), None
        if name == "table":
            yield rows
            rows = []
        elif name == "tr" and not tag[1]:
            rows.append([])
        elif not tag[1]:
            start = tag.end()
    yield rows


def _rows_from(text: str, start: int, named: dict[int, Label]) -> tuple[list[Row], int]:
    """The table from the line that starts there, if a label fills a cell of it, and its end."""
    end = _end_of_line(text, start)
    for divider in _DIVIDERS:
        if not divider.search(text, start, end):
            continue
        first = _cells(text, start, end, divider)
        is_marked = divider in _DIVIDERS[:2]
        if not is_marked and not all(_NAME.fullmatch(text, *cell) for cell in first):
            continue
        if len(first) < 2 or not any(_kind(text, cell, named) for cell in first):
            continue
        rows = [first]
        while end < len(text):
            start, stop = end + 1, _end_of_line(text, end + 1)
            row = _cells(text, start, stop, divider)
            if _RULE.fullmatch(text[start:stop][:400]):
                rows += [[]] * (len(rows) == 1)
            elif len(row) == len(first) or (is_marked and divider.search(text, start, stop)):
                rows.append(row)
            else:
                break
            end = stop
        # A lone line with bars and no spaces is a regular expression.
        is_marked &= len(rows) > 1 or bool(re.search(r"\| |\t", text[first[0][0] : end]))
        is_table = is_marked or [] in rows or _ACCOUNT.search(text, first[0][0], first[-1][1])
        return rows if is_table else [], end
    return [], end


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _cells(text: str, start: int, end: int, divider: re.Pattern[str]) -> Row:
    if _JIRA_HEADER.fullmatch(text, start, end):
        divider = re.compile(r"\|\|")
    borders = [at for found in divider.finditer(text, start, end) for at in found.span()]
    edges = [start, *borders, end]
    cells = [_trimmed(text, *cell) for cell in zip(edges[::2], edges[1::2], strict=True)]
    # A row of a Markdown table may or may not begin with a bar.
    has_edge = divider is not _DIVIDERS[1] and text[slice(*cells[0])] in ("", ">")
    return cells[has_edge:]


def _trimmed(text: str, start: int, end: int) -> Span:
    while wrapping := _WRAPPING.match(text, start, end):
        start = wrapping.end()
    cell = text[start:end].rstrip()
    return start, start + len(re.sub(r"(?:</[a-z]{1,6}>){1,3}\Z", "", cell))


def _kind(text: str, cell: Span, named: dict[int, Label]) -> Kind | None:
    """What the cell names, if a label is all that it holds."""
    start, end = cell
    if end - start <= _LONGEST_LABEL and text.count(" ", start, end) <= 4:
        for at in range(start + 1, end + 1):
            if at in named and _AFTER_LABEL.fullmatch(text, at, end) and not is_about(text[at:end]):
                return named[at].kind
    return None


def _in_table(text: str, rows: Sequence[Row], named: dict[int, Label]) -> Iterator[Span]:
    """An empty row stands for the rule under a header."""
    columns: dict[int, tuple[Kind, list[Span]]] = {}
    for number, row in enumerate(rows):
        kinds = {at: kind for at, cell in enumerate(row) if (kind := _kind(text, cell, named))}
        for at, (_, cells) in columns.items():
            cells += row[at : at + 1] if at not in kinds else []
        if not kinds:
            continue
        is_ruled = number + 1 < len(rows) and not rows[number + 1]
        has_account = any(
            _ACCOUNT.search(text, *row[at])
            for at in range(len(row))
            if kinds.get(at, "login") == "login"
        )
        is_header = is_ruled or (has_account and all(_NAME.fullmatch(text, *cell) for cell in row))
        if is_header and has_account:
            kinds = {at: "password" if kind == "word" else kind for at, kind in kinds.items()}
        if is_header or (number == 0 and 0 not in kinds and _is_first_row(text, row)):
            columns = {at: (kind, []) for at, kind in kinds.items()} | columns
        first = min(kinds)
        for at, cell in enumerate(row[first + 1 :]):
            is_sure = not (is_header or at) and sum(start < end for start, end in row) == 2
            for start, end in _in_cell(text, cell, kinds[first], Place(is_sure)):
                if is_sure or not text[start:end].isalpha():
                    yield start, end
    for kind, cells in columns.values():
        found = {cell: list(_in_cell(text, cell, kind, Place.FIELD)) for cell in cells}
        # Among other passwords, even an everyday word or a date is one.
        is_list = kind == "password" and any(found.values())
        for cell, spans in found.items():
            value = unescaped(text[slice(*cell)])
            is_plain = value.isascii() and not _NOT_PLAIN.search(value)
            is_word = is_plain and (not spans or " " not in value)
            yield from [cell] if is_list and is_word and is_password(value, Place.SYNTAX) else spans


def _is_first_row(text: str, row: Row) -> bool:
    above = text[max(0, row[0][0] - 400) : row[0][0]].split("\n")[-2:-1]
    return not above or bool(_RULE.fullmatch(above[0])) or not re.search(r"[|\t]|</tr", above[0])


def _in_cell(text: str, cell: Span, kind: Kind, place: Place) -> Iterator[Span]:
    """The whole of it, or else each word that could be nothing but a secret."""
    own = text[slice(*cell)]
    spans = list(value_at(f" {own}", 1, kind, place))
    yield from ((cell[0] + start - 1, cell[0] + end - 1) for start, end in spans)
    if place == Place.FIELD:
        for gap in re.finditer(r"<br ?/?>| \(?|[：（]", own[:200]):
            for start, end in value_at(own, gap.end(), kind, Place.PROSE):
                if is_mixed(own[start:end]):
                    yield cell[0] + start, cell[0] + end
