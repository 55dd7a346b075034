"""Reading a cited span again, in its source as that is now."""

from dataclasses import replace
from difflib import SequenceMatcher

from wiki_build.answering.browsing import source_ids, text_on_disk
from wiki_build.answering.edition import Edition
from wiki_build.answering.results import Citation
from wiki_build.text.language import shorten

# Words beside a quote can change its sense, as "20" does in "200".
_MARGIN = 30
_SHOWN = 600


def verified(edition: Edition, citation: Citation) -> Citation:
    now = text_on_disk(edition.project, citation.source)
    if now is None:
        return replace(citation, state="missing")
    source = edition.derived(source_ids).get(citation.source)
    # Of a person's words, the ledger has only the passages.
    built = edition.ledger.texts.get(source) if source else None
    return compared(citation, built, now)


def compared(citation: Citation, built: str | None, now: str) -> Citation:
    """The lines of a moved quote become those where it now stands."""
    first, last = citation.lines
    new_lines, span = now.split("\n"), citation.quote
    cited = "\n".join(built.split("\n")[first - 1 : last]) if built else ""
    before, is_there, after = cited.partition(span)
    # The line feeds stand for the edges of the lines.
    before, after = (f"\n{before}"[-_MARGIN:], f"{after}\n"[:_MARGIN]) if is_there else ("", "")
    if before + span + after in "\n".join(("", *new_lines[first - 1 : last], "")):
        return replace(citation, state="unchanged")
    if (offset := f"\n{now}\n".find(before + span + after)) >= 0:
        line = now.count("\n", 0, offset + len(before) - 1) + 1
        return replace(citation, state="moved", lines=(line, line + span.count("\n")))
    standing = _in_its_place(built.split("\n"), new_lines, first, last) if built else ""
    return replace(citation, state="changed", now=shorten(standing.strip(), _SHOWN))


def _in_its_place(old: list[str], new: list[str], first: int, last: int) -> str:
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if start < last and end >= first:
            skipped, cut = max(0, first - 1 - start), max(0, end - last)
            is_aligned = kind == "equal" or end - start == new_end - new_start
            lines += (
                new[new_start + skipped : new_end - cut] if is_aligned else new[new_start:new_end]
            )
    return "\n".join(lines)
