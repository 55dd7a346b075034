"""Which sources' subjects are one, and so share a page.

A newcomer is judged against a whole group and joins it. Groups never join each other, so no chain
of near-equals can form, and a group outlives the source that founded it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from wiki_build.distill import instructions
from wiki_build.distill.findings import Finding, Findings
from wiki_build.distill.names import Form, NameIndex, forms_of, have_other_numbers
from wiki_build.distill.notes import Subject
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import new_id
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.text.language import shorten

# After so many refusals a subject is not put forward again, though others may still join it.
_MOST_REFUSALS = 4
_EVIDENCE_SIZE = 300
_BATCH_SIZE = 12_000


class MergeVerdict(Struct, frozen=True):
    member: str
    # The id of its founder, unless a person made it.
    group: str
    same: bool


MERGES = ReplyKind(instructions.MERGE, MergeVerdict, lambda _: [""])


class Regrouping(Struct, frozen=True):
    """People's decisions on groups, as `Decisions` has them."""

    groups: dict[str, str]
    merged: dict[str, str]
    leaders: dict[str, str]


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

    @classmethod
    def of(cls, group: str, members: Iterable[Member], decided: Regrouping) -> "Group":
        leader = decided.leaders.get(group, group)
        return cls(group, tuple(sorted(members, key=lambda m: (m.id != leader, *_weight(m)))))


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
    def __init__(self, verdicts: Sequence[Stored[MergeVerdict]], decided: Regrouping) -> None:
        self._decided = decided
        self._joins = [stored for stored in verdicts if stored.value.same]
        self._refused: dict[str, set[str]] = defaultdict(set)
        for stored in verdicts:
            if stored.is_current and not stored.value.same:
                self._refused[stored.value.member].add(stored.value.group)

    def groups(self, subjects: Iterable[Member], awaited: Collection[str] = ()) -> list[Group]:
        """An outdated verdict counts only for the members whose next is `awaited`."""
        by_id = {member.id: member for member in subjects}
        decided, merged = self._decided.groups, self._decided.merged
        joins = [
            stored.value
            for stored in self._joins
            if (stored.is_current or stored.value.member in awaited)
            and stored.value.member in by_id
            and stored.value.member not in decided
        ]
        joining = {verdict.member for verdict in joins}
        homes = {m: decided.get(m) or merged.get(m, m) for m in by_id if m not in joining}
        members: dict[str, list[Member]] = defaultdict(list)
        for member, home in homes.items():
            members[home].append(by_id[member])
        # Two that were each accepted, at once or in turn, may still rule each other out.
        for verdict in joins:
            group = merged.get(verdict.group, verdict.group)
            joiner = by_id[verdict.member]
            if joiner.id not in homes and _fits(joiner, members[group]):
                homes[joiner.id] = group
                members[group].append(joiner)
        for member in sorted(joining - homes.keys()):
            members[member].append(by_id[member])
        return [Group.of(group, own, self._decided) for group, own in members.items() if own]

    def likes(self, groups: Mapping[str, Group]) -> dict[str, dict[str, int]]:
        """For each subject that stands alone, the groups that it might join, and how alike."""
        index, found = NameIndex(), {}
        for group in groups.values():
            index.add(group.id, {form for each in group.members for form in each.forms})
        for group in groups.values():
            if self._is_free(group) and self._tries_left(member := group.members[0]):
                like = index.like(member.forms).items()
                found[group.id] = {g: n for g, n in like if self._may_join(member, groups[g])}
        return {group: others for group, others in found.items() if others}

    def nominations(
        self,
        groups: Iterable[Group],
        likes: Mapping[str, Mapping[str, int]],
        published: Collection[str],
    ) -> list[Nomination]:
        """Of two, the junior is put forward. `published` are the members that have a page."""
        seniors: dict[str, tuple[int, Group]] = {}
        found = []
        for rank, group in enumerate(sorted(groups, key=lambda g: self._seniority(g, published))):
            member, like = group.members[0], likes.get(group.id, {})
            others = sorted(like.keys() & seniors.keys(), key=lambda g: (-like[g], seniors[g][0]))
            found += [Nomination(member, seniors[g][1]) for g in others[: self._tries_left(member)]]
            # What may yet join another must gather no group of its own.
            if not others:
                seniors[group.id] = rank, group
        return found

    def _seniority(self, group: Group, published: Collection[str]) -> tuple[object, ...]:
        """Being published must not lift one that is out of tries above those it never met."""
        first = group.members[0]
        is_new = not any(member.id in published for member in group.members)
        return self._is_free(group), is_new, not self._tries_left(first), *_weight(first)

    def _tries_left(self, member: Member) -> int:
        return max(0, _MOST_REFUSALS - len(self._refused[member.id]))

    def _is_free(self, group: Group) -> bool:
        is_alone = [member.id for member in group.members] == [group.id]
        return is_alone and group.id not in self._decided.groups

    def _may_join(self, member: Member, group: Group) -> bool:
        ids = {group.id, *(other.id for other in group.members)}
        if self._refused[member.id] & ids or any(member.id in self._refused[i] for i in ids):
            return False
        return _fits(member, group.members)


def _fits(member: Member, others: Sequence[Member]) -> bool:
    """The writer has already told two subjects of one source apart."""
    return not any(
        other.source == member.source or have_other_numbers(member.subject.name, other.subject.name)
        for other in others
    )


def _weight(member: Member) -> tuple[int, str]:
    """The one that says most comes first. A path would not do: a move must change nothing."""
    return -len(member.findings), member.id


# Asking the writer whether like-named subjects are one.


class PairReply(Struct):
    pair: int
    same: bool


class MergeReply(Struct):
    pairs: list[PairReply]


@dataclass(frozen=True)
class MergeQuestion(Question[Nomination, MergeReply]):
    def make_prompt(self) -> Prompt[MergeReply]:
        listed = {m.id: m for item in self.items for m in (item.member, item.group.members[0])}
        numbers = {member: number for number, member in enumerate(listed, start=1)}
        subjects = [(numbers[m.id], m.subject.names, _evidence(m)) for m in listed.values()]
        pairs = [
            (number, numbers[item.member.id], numbers[item.group.members[0].id])
            for number, item in enumerate(self.items, start=1)
        ]
        return Prompt(self.instructions, {"subjects": subjects, "pairs": pairs}, MergeReply)

    def reply_size(self) -> float:
        return 20 + 30 * len(self.items)

    def read(self, reply: MergeReply, *, is_retry: bool) -> Reading:
        said = {pair.pair: pair.same for pair in reply.pairs}
        reading = Reading()
        for number, item in enumerate(self.items, start=1):
            if number in said:
                verdict = MergeVerdict(item.member.id, item.group.id, said[number])
                reading.records.append(MERGES.record(self.recipe, item.sources, verdict))
            else:
                reading.faults[item.key] = "it left out a pair of subjects"
        return reading


def merge_questions(
    items: Sequence[Nomination], instructions: str, recipe: str, room: int
) -> list[MergeQuestion]:
    parts = batches(items, lambda _: 2 * _EVIDENCE_SIZE, min(_BATCH_SIZE, room * 0.7))
    return [MergeQuestion(instructions, recipe, part) for part in parts]


def _evidence(member: Member) -> str:
    findings = sorted(member.findings, key=lambda finding: not finding.is_restated)
    return shorten(" ".join(finding.claim.block.text for finding in findings[:4]), _EVIDENCE_SIZE)
