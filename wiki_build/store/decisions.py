"""What people have decided. Like a reply, a decision cannot be derived."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import msgspec
from msgspec import Struct

from wiki_build.errors import WikiError
from wiki_build.store.ledger import Ledger

ACCEPTED, REJECTED = "accepted", "rejected"


@dataclass
class Decisions:
    # A subject of one source, to the group whose page it is on.
    groups: dict[str, str] = field(default_factory=dict)
    # A group, to the one that it was merged into.
    merged: dict[str, str] = field(default_factory=dict)
    # A group, to the subject whose name its page has.
    leaders: dict[str, str] = field(default_factory=dict)
    # By page id.
    titles: dict[str, str] = field(default_factory=dict)
    # A source's path, to the hash that its file had.
    forgotten: dict[str, str] = field(default_factory=dict)
    # A forgotten source's id, or a hash of its chat's, to a value that each purge changes. By this
    # a restore knows a backup that is older.
    purged: dict[str, str] = field(default_factory=dict)
    # A recipe, to the earlier ones whose replies count as its own, with spaces between them.
    kept_recipes: dict[str, str] = field(default_factory=dict)
    # A review item's subject, to whether it was accepted or rejected, or to the side that won.
    reviewed: dict[str, str] = field(default_factory=dict)
    # A block of a source, to how often the writer was to be asked about it again.
    reopened: dict[str, str] = field(default_factory=dict)
    # A file's path, to its admission from the inbox or the end of that; see `ingest.admission`.
    admitted: dict[str, str] = field(default_factory=dict)
    # A build makes these two, which a clone must not make anew. A subject of one source, to the
    # language of its page, if that is not its own; and "tag:phrase", to the writer's words for it.
    languages: dict[str, str] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, ledger: Ledger) -> "Decisions":
        decisions = cls()
        decisions.adopt(ledger.decisions.all())
        return decisions

    def adopt(self, rows: Mapping[str, str]) -> None:
        names = {each.name for each in fields(self)}
        for key, value in rows.items():
            name, _, item = key.partition(":")
            if name in names:
                getattr(self, name)[item] = value

    def save(self, ledger: Ledger) -> None:
        ledger.decisions.replace(ledger.decisions.all(), self.rows)

    @property
    def rows(self) -> Mapping[str, str]:
        names = (each.name for each in fields(self))
        return {f"{n}:{item}": value for n in names for item, value in getattr(self, n).items()}


def link_subject(origin: str, target: str) -> str:
    return f"link:{origin}:{target}"


def version_subject(old: str, new: str) -> str:
    return f"version:{old}:{new}"


def supersessions(decisions: Decisions) -> dict[str, str]:
    """By source, the one that a person has agreed to be its successor."""
    accepted = (s.split(":") for s, said in sorted(decisions.reviewed.items()) if said == ACCEPTED)
    return {parts[1]: parts[-1] for parts in accepted if parts[0] == "version"}


class Settlement(NamedTuple):
    """A person's word on a dispute, in hashes of the sources' sentences."""

    sides: tuple[frozenset[str], ...]
    # Empty if the dispute was dismissed.
    overruled: frozenset[str]


def dispute_subject(sides: Iterable[Iterable[str]]) -> str:
    return ":".join(["dispute", *("+".join(sorted(side)) for side in sides)])


def settlements(decisions: Decisions) -> list[Settlement]:
    found = []
    for subject, decision in sorted(decisions.reviewed.items()):
        if subject.startswith("dispute:"):
            sides = tuple(frozenset(side.split("+")) for side in subject.split(":")[1:])
            chosen = (side for number, side in enumerate(sides, 1) if str(number) == decision)
            said = frozenset[str]().union(*sides)
            found.append(Settlement(sides, said - next(chosen, said)))
    return found


def decided_links(decisions: Decisions, wanted: str) -> dict[str, set[str]]:
    """For each page, those that its links lead to."""
    links = defaultdict(set)
    for subject, decision in decisions.reviewed.items():
        if subject.startswith("link:") and decision == wanted:
            origin, _, target = subject.removeprefix("link:").partition(":")
            links[origin].add(target)
    return links


# `meta/decisions.json`: people's decisions, for a clone that has another ledger or none.
#
# There a decision misses a source that had been moved, or a subject that the writer now names
# differently.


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
