"""What the chat models have used, by day. Answers have rows of their own, beside the builds'."""

from pathlib import Path

from wiki_build.ledger.records import Usage
from wiki_build.ledger.store import Ledger, open_ledger

_ANSWERS = " answers"


def spent_on(ledger: Ledger, day: str) -> Usage:
    return sum((ledger.spending.get(key) or Usage() for key in (day, day + _ANSWERS)), Usage())


def spent_building(ledger: Ledger) -> Usage:
    rows = ledger.spending.all().items()
    return sum((usage for key, usage in rows if not key.endswith(_ANSWERS)), Usage())


def charge_answer(file: Path, day: str, usage: Usage) -> Usage:
    """Returns all that the day has used. It needs no writer's lock: no build writes that row."""
    key = day + _ANSWERS
    with open_ledger(file, write=True) as ledger, ledger.transaction():
        ledger.spending.put({key: (ledger.spending.get(key) or Usage()) + usage})
        return spent_on(ledger, day)
