"""Reading all the results of one kind in one pass. A target's key is `kind:item`."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from wiki_build.hashing import digest_bytes
from wiki_build.ledger.store import Ledger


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
