"""Which sources' subjects are one, and so share a page.

A newcomer is judged against a whole group and joins it. Groups never join each other, so no chain
of near-equals can form, and a group outlives the source that founded it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from wiki_build.hashing import digest_value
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
    return [
        Member(
            "m" + digest_value([source, subject.key])[:12],
            source,
            subject,
            tuple(finding for finding in findings.findings if finding.subject == subject.key),
        )
        for subject in findings.subjects
    ]


class Grouping:
    def __init__(
        self,
        members: Iterable[Member],
        verdicts: Sequence[Stored[MergeVerdict]],
        decisions: Decisions,
        published: Collection[str],
    ) -> None:
        """`published` are the members that have a page."""
        self._members = list(members)
        self._decided, self._leaders = decisions.groups, decisions.leaders
        self._joined: dict[str, str] = {}
        self._joined_once: dict[str, str] = {}
        self._refused: dict[str, set[str]] = defaultdict(set)
        for stored in verdicts:
            verdict = stored.value
            if verdict.same:
                joins = self._joined if stored.is_current else self._joined_once
                joins.setdefault(verdict.member, verdict.group)
            elif stored.is_current:
                self._refused[verdict.member].add(verdict.group)
        self._published = published

    @cached_property
    def groups(self) -> list[Group]:
        """An outdated verdict holds a page together only while its successor is awaited."""
        awaited = {nomination.member.id for nomination in self.nominations}
        standing_in = {m: group for m, group in self._joined_once.items() if m in awaited}
        return self._grouped({**standing_in, **self._joined, **self._decided})

    @cached_property
    def nominations(self) -> list[Nomination]:
        """Subjects that stand alone, each with the groups that it might belong to."""
        groups = self._grouped({**self._joined, **self._decided})
        by_id = {group.id: group for group in groups}
        rank = {group.id: place for place, group in enumerate(sorted(groups, key=self._seniority))}
        index, found = NameIndex(), []
        for group in sorted(groups, key=lambda group: rank[group.id]):
            member, own = group.members[0], []
            if self._is_free(group):
                like = index.like(member.forms)
                ordered = (by_id[g] for g in sorted(like, key=lambda g: (-like[g], rank[g])))
                own = [
                    Nomination(member, other) for other in ordered if self._may_join(member, other)
                ]
                own = own[: max(0, _MOST_REFUSALS - len(self._refused[member.id]))]
            found += own
            # What may yet join another must gather no group of its own.
            if not own:
                index.add(group.id, {form for each in group.members for form in each.forms})
        return found

    def _grouped(self, homes: Mapping[str, str]) -> list[Group]:
        members = defaultdict(list)
        for member in self._members:
            members[homes.get(member.id, member.id)].append(member)
        return [
            Group(
                group,
                tuple(
                    sorted(
                        own, key=lambda m: (m.id != self._leaders.get(group, group), *_weight(m))
                    )
                ),
            )
            for group, own in members.items()
        ]

    def _seniority(self, group: Group) -> tuple[object, ...]:
        is_published = any(member.id in self._published for member in group.members)
        return self._is_free(group), not is_published, *_weight(group.members[0])

    def _is_free(self, group: Group) -> bool:
        return [member.id for member in group.members] == [
            group.id
        ] and group.id not in self._decided

    def _may_join(self, member: Member, group: Group) -> bool:
        ids = {group.id, *(other.id for other in group.members)}
        if self._refused[member.id] & ids or any(member.id in self._refused[i] for i in ids):
            return False
        # The writer has already told two subjects of one source apart.
        return not any(
            other.source == member.source
            or have_other_numbers(member.subject.name, other.subject.name)
            for other in group.members
        )


def _weight(member: Member) -> tuple[int, str]:
    """The one that says most comes first. A path would not do: a move must change nothing."""
    return -len(member.findings), member.id
