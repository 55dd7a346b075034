"""Words and excerpts that the command line and the MCP tools both show."""

import re

from wiki_build.answering.results import Hit, Status
from wiki_build.text.language import one_line, shorten

_STATUSES = {"superseded": "SUPERSEDED", "stale": "STALE: changed since the last build"}


def status_label(status: Status) -> str:
    return f" [{_STATUSES[status]}]" if status else ""


def correction(hits: list[Hit]) -> list[str]:
    return [f"Showing results for “{hit.corrected}”." for hit in hits[:1] if hit.corrected]


def snippet(hit: Hit, query: str, length: int) -> str:
    """The part of a long passage that has the query, or else its longest word."""
    text, query = one_line(hit.text), (hit.corrected or query).strip('"`“” ')
    wanted = [query, *sorted(query.split(), key=len, reverse=True)]
    found = next(filter(None, (re.search(re.escape(w), text, re.I) for w in wanted)), None)
    if not found or found[0] in shorten(text, length):
        return shorten(text, length)
    start = max(0, found.start() - length // 4)
    start = text.find(" ", start, found.start()) + 1 or start
    return "…" * bool(start) + shorten(text[start:], length)
