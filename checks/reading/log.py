"""The entries of `log.md`."""

import re
from typing import NamedTuple

from checks.reading.markdown import CODE_SPAN
from wiki_build.publishing.seal import without_seal

_LABEL = re.compile(r"- \*\*(.+?)\*\*:")


class Entry(NamedTuple):
    line: int
    rows: list[str]

    @property
    def time(self) -> str:
        return self.rows[0].removeprefix("## ")


def log_entries(text: str) -> list[Entry]:
    """From the top."""
    entries: list[Entry] = []
    for line, row in enumerate(without_seal(text).rstrip().split("\n"), start=1):
        if row.startswith("## "):
            entries.append(Entry(line, []))
        if entries:
            entries[-1].rows.append(row)
    return [Entry(line, "\n".join(rows).rstrip().split("\n")) for line, rows in entries]


def ingest_dates(text: str) -> dict[str, str]:
    """By each path that a source has had, the day on which the log first names the source."""
    dates: dict[str, str] = {}
    for entry in reversed(log_entries(text)):
        label = ""
        for row in entry.rows:
            label = match[1] if (match := _LABEL.match(row)) else label
            spans = (m for m in CODE_SPAN.finditer(row) if m["ticks"])
            paths = [_content(span[0], len(span["ticks"])) for span in spans]
            if paths and label in ("Ingest", "Update", "Move"):
                dates.setdefault(paths[-1], dates.get(paths[0], entry.time[:10]))
    return dates


def _content(span: str, ticks: int) -> str:
    text = span[ticks:-ticks]
    return text[1:-1] if "`" in text else text
