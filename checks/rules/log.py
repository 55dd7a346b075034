"""Check 9: the log has the newest entry on top, and the old ones intact."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from checks.facts import Fact, equal, present
from checks.reading.log import Entry, log_entries
from wiki_build.ledger.records import Failure
from wiki_build.publishing.disk import LOG
from wiki_build.publishing.seal import seal_of

_HEADING = re.compile(r"## \d{4}-\d\d-\d\d \d\d:\d\d")
_FROM_LEDGER = "Delete the log and run `wiki build`, which writes it again from the ledger."
_FROM_HISTORY = "Restore the log from version control."
_VERDICT = "- **Checks**:"


def log_facts(text: str | None, recorded: Sequence[str] | None, new: int = 0) -> Iterator[Fact]:
    """`recorded` are the entries that it should have, the oldest first; the last `new` are new."""
    fix = _FROM_HISTORY if recorded is None else _FROM_LEDGER
    yield present(text is not None, Failure(LOG, 1, "the log is missing.", fix))
    if text is None:
        return
    entries = log_entries(text)
    for entry in entries:
        failure = Failure(LOG, entry.line, "an entry's heading is not a date and a time.", fix)
        yield present(bool(_HEADING.fullmatch(entry.rows[0])), failure)
    if recorded is None:
        yield _seal_fact(text, entries)
    else:
        yield from _entry_facts(entries, recorded[::-1], new, text.rstrip().count("\n") + 1)


def _seal_fact(text: str, entries: Sequence[Entry]) -> Fact:
    """Times alone prove nothing, since clones have different clocks; but they may show where."""
    seal = seal_of(LOG, text)
    misplaced = (above.line for above, below in pairwise(entries) if above.time < below.time)
    line = next(misplaced, text.rstrip().count("\n") + 1)
    failure = Failure(LOG, line, "the log is not as a build wrote it.", _FROM_HISTORY)
    return present(seal is not None and seal.is_intact, failure)


def _entry_facts(
    entries: Sequence[Entry], recorded: Sequence[str], new: int, last_line: int
) -> Iterator[Fact]:
    def body(rows: Sequence[str], position: int) -> str:
        # The verdict is added to a new entry once it is known.
        return "\n".join(r for r in rows if position >= new or not r.startswith(_VERDICT)).strip()

    found = [body(entry.rows, position) for position, entry in enumerate(entries)]
    wanted = [body(entry.split("\n"), position) for position, entry in enumerate(recorded)]
    runs = SequenceMatcher(None, found, wanted, autojunk=False).get_opcodes()
    for _, first, end, wanted_first, wanted_end in runs:
        ours, theirs = "\n\n".join(found[first:end]), "\n\n".join(wanted[wanted_first:wanted_end])
        line = entries[first].line if first < len(entries) else last_line
        rows = zip(ours.split("\n"), theirs.split("\n"), strict=False)
        line += next((n for n, (one, other) in enumerate(rows) if one != other), 0)
        if theirs:
            what = "was changed" if ours else "is missing here"
            reason = f"the entry of {theirs[3:19]} {what}."
        else:
            reason = "this entry is out of order, or no build of this ledger wrote it."
        yield equal(ours, theirs, Failure(LOG, line, reason, _FROM_LEDGER))
