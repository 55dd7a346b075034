"""Which sources' subjects share a page.

The rules over all subjects read only their names, so that an edit of a claim reaches none of them.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from wiki_build.build.rules.inputs import (
    DISTILLED,
    ESTABLISHED,
    MERGES,
    REFUSALS,
    REGROUPING,
    SOURCES,
    index,
    rule,
)
from wiki_build.build.rules.reading import distilled, findings_of
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.writing import instructions
from wiki_build.writing.groups import Group, Grouping, Member, Nomination, members_of
from wiki_build.writing.notes import Subject
from wiki_build.writing.replies import in_order


class Seat(Struct, frozen=True, array_like=True):
    """A subject in its group."""

    member: str
    # Whether it may yet join another.
    is_undecided: bool


class Rivals(Struct, frozen=True):
    """Subjects that stand alone and are named like another group, and those groups."""

    # By the two groups, how alike they are.
    likes: dict[str, dict[str, int]]
    # Each group's members, with their sources.
    members: dict[str, dict[str, str]]


@rule(DISTILLED)
def subjects_of(db: Database, source: str) -> tuple[tuple[str, Subject], ...] | None:
    """Each with its id as a member."""
    members = members_of(source, db.get(findings_of, source))
    return tuple((member.id, member.subject) for member in members) or None


@rule(ONCE)
def rivals_of(db: Database, _: str) -> Rivals:
    groups = {group.id: group for group in _grouping(db).groups(_named_members(db))}
    likes = _grouping(db).likes(groups)
    involved = {*likes, *(other for others in likes.values() for other in others)}
    return Rivals(likes, {g: {m.id: m.source for m in groups[g].members} for g in involved})


@rule(ONCE, keeps="hash")
def nominations_of(db: Database, _: str) -> list[Nomination]:
    rivals = db.get(rivals_of)
    groups = [group_with(db, group, own.items()) for group, own in sorted(rivals.members.items())]
    established = {m.id for group in groups for m in group.members if db.maybe(ESTABLISHED, m.id)}
    return _grouping(db).nominations(groups, rivals.likes, established)


@rule(ONCE)
def nominees_of(db: Database, _: str) -> dict[str, bool]:
    """Each with whether a verdict on it can still come."""
    found: dict[str, bool] = defaultdict(bool)
    for nomination in db.get(nominations_of):
        found[nomination.member.id] |= not db.get(REFUSALS).of(instructions.MERGE, nomination)
    return dict(found)


@index(ONCE)
def seats_of(db: Database, _: str) -> dict[str, dict[str, list[Seat]]]:
    """By source, and by group."""
    nominees = db.get(nominees_of)
    seats: dict[str, dict[str, list[Seat]]] = defaultdict(dict)
    # An outdated verdict holds a page together only while its successor is awaited.
    for group in _grouping(db).groups(_named_members(db), awaited=nominees):
        for member in group.members:
            seat = Seat(member.id, nominees.get(member.id, False))
            seats[member.source].setdefault(group.id, []).append(seat)
    return dict(seats)


@index(SOURCES)
def families_of(db: Database, source: str) -> dict[str, list[Seat]]:
    """A family is the pages of one source or of one group, and goes by the id of that."""
    return (db.entry(seats_of, source) or {}) if distilled(db, source) else {source: []}


def group_with(db: Database, group: str, members: Iterable[tuple[str, str]]) -> Group:
    """`members` are ids, each with its source."""
    found = (
        member
        for wanted, source in members
        for member in members_of(source, db.get(findings_of, source))
        if member.id == wanted
    )
    return Group.of(group, found, db.get(REGROUPING))


def _grouping(db: Database) -> Grouping:
    return Grouping(in_order(db.maybe(MERGES)), db.get(REGROUPING))


def _named_members(db: Database) -> list[Member]:
    """Without their claims."""
    subjects = sorted(db.all(subjects_of).items())
    return [
        Member(member, source, subject, ()) for source, own in subjects for member, subject in own
    ]
