"""Which sources' subjects are one, and so share a page.

A newcomer is judged against a whole group and joins it. Groups never join each other, so no chain
of near-equals can form, and a group outlives the source that founded it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from msgspec import Struct

from wiki_build.hashing import new_id
from wiki_build.ledger.decisions import Decisions
from wiki_build.writing import instructions
from wiki_build.writing.findings import Finding, Findings
from wiki_build.writing.names import Form, NameIndex, forms_of, have_other_numbers
from wiki_build.writing.notes import Subject
from wiki_build.writing.replies import ReplyKind, Stored

# After so many refusals a subject is not put forward again, though others may still join it.
_MOST_REFUSALS = 4


class MergeVerdict(Struct, frozen=True):
    member: str
    # The id of its founder, unless a person made it.
    group: str
    same: bool


MERGES = ReplyKind(instructions.MERGE, MergeVerdict)


@dataclass(frozen=True)
class Member:
    """One source's subject."""

    id: str
    source: str
    subject: Subject
    findings: tuple[Finding, ...]

    @cached_property
    def forms(self) -> set[Form]:
        return forms_of(self.subject.names)


@dataclass(frozen=True)
class Group:
    id: str
    # The first gives the page its title and type.
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Nomination:
    member: Member
    group: Group

    @property
    def key(self) -> str:
        return f"{self.member.id}:{self.group.id}"

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.member.source,)


def members_of(source: str, findings: Findings) -> list[Member]:
    members: dict[str, Member] = {}
    for subject in findings.subjects:
        member = new_id("m", f"{source}\0{subject.identity}", members)
        own = tuple(finding for finding in findings.findings if finding.subject == subject.key)
        members[member] = Member(member, source, subject, own)
    return list(members.values())


class Grouping:
    def __init__(
        self,
        members: Iterable[Member],
        verdicts: Sequence[Stored[MergeVerdict]],
        decisions: Decisions,
        published: Collection[str],
    ) -> None:
        """`published` are the members that have a page."""
        self._members = {member.id: member for member in members}
        self._decisions = decisions
        self._published = published
        self._joins = [stored for stored in verdicts if stored.value.same]
        self._refused: dict[str, set[str]] = defaultdict(set)
        for stored in verdicts:
            if stored.is_current and not stored.value.same:
                self._refused[stored.value.member].add(stored.value.group)

    @cached_property
    def groups(self) -> list[Group]:
        """An outdated verdict holds a page together only while its successor is awaited."""
        return self._grouped({nomination.member.id for nomination in self.nominations})

    @cached_property
    def nominations(self) -> list[Nomination]:
        """Subjects that stand alone, each with the groups that it might belong to."""
        groups = {group.id: group for group in sorted(self._grouped(()), key=self._seniority)}
        rank = {group: place for place, group in enumerate(groups)}
        index, found = NameIndex(), []
        for group in groups.values():
            member, own = group.members[0], []
            if self._is_free(group) and (tries := self._tries_left(member)):
                like = index.like(member.forms)
                ordered = (groups[g] for g in sorted(like, key=lambda g: (-like[g], rank[g])))
                allowed = (other for other in ordered if self._may_join(member, other))
                own = [Nomination(member, other) for other in islice(allowed, tries)]
            found += own
            # What may yet join another must gather no group of its own.
            if not own:
                index.add(group.id, {form for each in group.members for form in each.forms})
        return found

    def _grouped(self, awaited: Collection[str]) -> list[Group]:
        decided, merged = self._decisions.groups, self._decisions.merged
        joins = [
            stored.value
            for stored in self._joins
            if (stored.is_current or stored.value.member in awaited)
            and stored.value.member in self._members
            and stored.value.member not in decided
        ]
        joining = {verdict.member for verdict in joins}
        homes = {m: decided.get(m) or merged.get(m, m) for m in self._members if m not in joining}
        members: dict[str, list[Member]] = defaultdict(list)
        for member, home in homes.items():
            members[home].append(self._members[member])
        # Two that were each accepted, at once or in turn, may still rule each other out.
        for verdict in joins:
            group = merged.get(verdict.group, verdict.group)
            joiner = self._members[verdict.member]
            if joiner.id not in homes and _fits(joiner, members[group]):
                homes[joiner.id] = group
                members[group].append(joiner)
        for member in sorted(joining - homes.keys()):
            homes[member] = member
            members[member].append(self._members[member])
        in_order = dict.fromkeys(homes[member] for member in self._members)
        return [self._group(group, members[group]) for group in in_order]

    def _group(self, group: str, members: list[Member]) -> Group:
        leader = self._decisions.leaders.get(group, group)
        return Group(group, tuple(sorted(members, key=lambda m: (m.id != leader, *_weight(m)))))

    def _seniority(self, group: Group) -> tuple[object, ...]:
        """Being published must not lift one that is out of tries above those it never met."""
        first = group.members[0]
        is_new = not any(member.id in self._published for member in group.members)
        return self._is_free(group), is_new, not self._tries_left(first), *_weight(first)

    def _tries_left(self, member: Member) -> int:
        return max(0, _MOST_REFUSALS - len(self._refused[member.id]))

    def _is_free(self, group: Group) -> bool:
        is_alone = [member.id for member in group.members] == [group.id]
        return is_alone and group.id not in self._decisions.groups

    def _may_join(self, member: Member, group: Group) -> bool:
        ids = {group.id, *(other.id for other in group.members)}
        if self._refused[member.id] & ids or any(member.id in self._refused[i] for i in ids):
            return False
        return _fits(member, group.members)


def _fits(member: Member, others: Sequence[Member]) -> bool:
    """The writer has already told two subjects of one source apart."""
    names = {other.subject.name for other in others}
    return all(other.source != member.source for other in others) and not any(
        have_other_numbers(member.subject.name, name) for name in names
    )


def _weight(member: Member) -> tuple[int, str]:
    """The one that says most comes first. A path would not do: a move must change nothing."""
    return -len(member.findings), member.id
