"""A commit's message, from the build's entry in the log."""

import re

_LONGEST_SUBJECT = 72
_LINE = re.compile(r"^- \*\*(.+?)\*\*: (.+)", re.MULTILINE)
_COUNTED = re.compile(r"\d+ (sources|pages)")
_DEEDS = {
    "Ingest": ("ingest", "source"),
    "Update": ("update", "source"),
    "Move": ("move", "source"),
    "Remove": ("remove", "source"),
    "Hand edits": ("keep edits to", "page"),
    "Pages written": ("write", "page"),
    "Pages removed": ("remove", "page"),
    "Pages held": ("hold", "page"),
}


def commit_message(entry: str) -> str:
    """A subject that sums the entry up, and then the entry as it is."""
    deeds = [(*_DEEDS[label], what) for label, what in _LINE.findall(entry) if label in _DEEDS]
    named = [_phrase(*deed, by_name=not place) for place, deed in enumerate(deeds)]
    counted = [_phrase(*deed, by_name=False) for deed in deeds]
    shortened = ([*counted[:count], "…"] for count in range(len(counted) - 1, 0, -1))
    subjects = (f"Build: {', '.join(parts)}" for parts in (named, counted, *shortened) if parts)
    subject = next((s for s in subjects if len(s) <= _LONGEST_SUBJECT), "Build: update the wiki")
    return f"{subject}\n\n{entry}".replace("\0", "")


def _phrase(verb: str, noun: str, what: str, by_name: bool) -> str:
    if _COUNTED.fullmatch(what):
        return f"{verb} {what}"
    return f"{verb} {what.replace('`', '')}" if by_name else f"{verb} 1 {noun}"
