"""Reading the results of the last generation from the ledger."""

from typing import TypeVar

import msgspec

from wiki_build.engine.rules import Rule
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_bytes
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger

T = TypeVar("T")


def decoded(rule: Rule[T], stored: bytes | None, trace: Trace | None) -> T | None:
    """None if it is missing or damaged, or of a type that another release had."""
    if stored is None or trace is None or digest_bytes(stored) != trace.digest:
        return None
    try:
        result: T = msgspec.json.decode(stored, type=rule.result_type)
    except msgspec.ValidationError:
        return None
    return result


def published_result(ledger: Ledger, rule: Rule[T], item: str) -> T | None:
    return decoded(rule, ledger.results.get(rule.key(item)), ledger.traces.get(rule.key(item)))


def load_result(ledger: Ledger, rule: Rule[T], item: str) -> T:
    if (result := published_result(ledger, rule, item)) is None:
        raise WikiError(
            f"The ledger's result for {rule.key(item)} is damaged, or is from another release. "
            "Run `wiki build --force` to derive it again."
        )
    return result
