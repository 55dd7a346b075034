"""Asking the writer whether like-named subjects are one."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from wiki_build.models.prompt import Prompt
from wiki_build.models.questions import Question, Reading, batches
from wiki_build.text.language import shorten
from wiki_build.writing.groups import MERGES, Member, MergeVerdict, Nomination

_EVIDENCE_SIZE = 300
_BATCH_SIZE = 12_000


class PairReply(Struct):
    pair: int
    same: bool


class MergeReply(Struct):
    pairs: list[PairReply]


@dataclass(frozen=True)
class Merge(Question[Nomination, MergeReply]):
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
) -> list[Merge]:
    parts = batches(items, lambda _: 2 * _EVIDENCE_SIZE, min(_BATCH_SIZE, room * 0.7))
    return [Merge(instructions, recipe, part) for part in parts]


def _evidence(member: Member) -> str:
    findings = sorted(member.findings, key=lambda finding: not finding.is_restated)
    return shorten(" ".join(finding.claim.block.text for finding in findings[:4]), _EVIDENCE_SIZE)
