"""`meta/decisions.json`: people's decisions, for a clone that has another ledger or none.

There a decision misses a source that had been moved, or a subject that the writer now names
differently.
"""

import msgspec
from msgspec import Struct

from wiki_build.errors import WikiError
from wiki_build.store.decisions import Decisions


class SharedRow(Struct):
    key: str
    value: str


def shared_rows(decisions: Decisions) -> list[SharedRow]:
    """Which replies were kept or reopened means nothing to another ledger."""
    rows, local = sorted(decisions.rows.items()), ("kept_recipes:", "reopened:")
    return [SharedRow(key, value) for key, value in rows if not key.startswith(local)]


def read_shared(text: str) -> dict[str, str]:
    try:
        return {row.key: row.value for row in msgspec.json.decode(text, type=list[SharedRow])}
    except msgspec.DecodeError as error:
        raise WikiError(
            f"wiki/meta/decisions.json cannot be read: {error}. Restore it; or delete it, and the "
            "decisions in this ledger are written again."
        ) from error
