"""The kinds of target, and reading one's result from the ledger."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_bytes
from wiki_build.ledger.store import Ledger

T = TypeVar("T")


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A family of targets, one per source or page, with the type of their results."""

    name: str
    result_type: type[T]

    def key(self, item: str) -> str:
        return f"{self.name}:{item}"


def load_result(ledger: Ledger, kind: Kind[T], item: str) -> T:
    key = kind.key(item)
    stored, trace = ledger.results.get(key), ledger.traces.get(key)
    try:
        if stored is not None and trace is not None and digest_bytes(stored) == trace.digest:
            return msgspec.json.decode(stored, type=kind.result_type)
        cause = "is damaged"
    except msgspec.ValidationError:
        cause = "is from another release"
    raise WikiError(
        f"The ledger's result for {key} {cause}. Run `wiki build --force` to derive it again."
    )


def published_result(ledger: Ledger, kind: Kind[T], item: str) -> T | None:
    """The last build's result, if it can be read."""
    try:
        return load_result(ledger, kind, item)
    except WikiError:
        return None
