"""Reading the results of the last generation from the ledger."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from wiki_build.engine.rules import Rule
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_bytes
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Trace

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


# Reading all the results of one kind in one pass. A target's key is `kind:item`.


class _Digest(msgspec.Struct):
    """As much of a trace as its readers need."""

    digest: str


@dataclass
class Column:
    """All the targets of one kind, by item. A damaged result is not among the values."""

    digests: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def read_column(
    ledger: Ledger, kind: str, result_type: type, earlier: Column | None = None
) -> Column:
    """Results that are as in the `earlier` one are not read again."""
    prefix, brief = f"{kind}:", msgspec.json.Decoder(_Digest).decode
    traces = ledger.traces.stored_under(prefix)
    column = Column({key[len(prefix) :]: brief(row).digest for key, row in traces})
    rows = ledger.results.stored_under(prefix)
    if earlier:
        was, now = earlier.digests, column.digests
        column.values = {
            item: v for item, v in earlier.values.items() if was[item] == now.get(item)
        }
        keys = (prefix + item for item in now.keys() - column.values.keys())
        rows = ((key, ledger.results.get(key) or b"") for key in keys)
    decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(result_type)
    for key, row in rows:
        if digest_bytes(row) == column.digests.get(item := key[len(prefix) :]):
            try:
                column.values[item] = decoder.decode(row)
            except msgspec.ValidationError:
                continue  # It is from another release.
    return column
