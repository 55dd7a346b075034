"""Asking the writer which pairs of pages to link, and why.

A verdict is keyed by the two titles and summaries, which are all that the writer sees. So an edit
that leaves both alone asks nothing. When a summary goes, so do the reasons; whether the two pages
are linked stands until it is asked again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.quotes import invents, markdown_of
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import digest_value
from wiki_build.links.selection import Judgement, Relation
from wiki_build.models.prompt import Prompt, Question, Reading
from wiki_build.text.language import one_line, shorten, size

MOST_PAIRS = 80
# What a listed page adds to a prompt, and a pair to a reply, if two in five are chosen.
FACE_SIZE, PAIR_REPLY_SIZE = 170, 75
_REASON_SIZE, _ROW_SIZE = 140, 10
# A page that is near to very many would list very many, so their summaries are cut shorter.
_SHORTEST_SUMMARY, _LONGEST_SUMMARY, _LISTING_SIZE = 50, 240, 4000
_RELATIONS: dict[str, Relation] = {"background": "background", "child": "child"}
_OPPOSITE: dict[Relation, Relation] = {"background": "child", "child": "background"}


@dataclass(frozen=True)
class Face:
    """A page as the writer sees it here."""

    title: str
    summary: str
    sources: tuple[str, ...]

    @cached_property
    def key(self) -> str:
        return digest_value([self.title, self.summary])[:12]

    @cached_property
    def name(self) -> str:
        """The same whatever its summary."""
        return digest_value([self.title, self.sources[:1]])[:12]


@dataclass(frozen=True)
class Pair:
    one: Face
    other: Face

    @property
    def key(self) -> str:
        return "".join(sorted((self.one.key, self.other.key)))

    @property
    def names(self) -> str:
        return "".join(sorted((self.one.name, self.other.name)))

    @property
    def sources(self) -> tuple[str, ...]:
        return self.one.sources[:1]


class LinkVerdicts(Struct, frozen=True, omit_defaults=True):
    """Either one link, from the face whose key is `origin`, or pairs that get none."""

    pairs: tuple[str, ...]
    origin: str = ""
    link: Judgement | None = None
    # The same pairs, and the same origin, by their names.
    names: tuple[str, ...] = ()
    origin_name: str = ""


def _faces(verdicts: LinkVerdicts) -> Iterator[str]:
    """The keys and the names of all that it is about."""
    for pair in (*verdicts.pairs, *verdicts.names):
        yield from (pair[: len(pair) // 2], pair[len(pair) // 2 :])


LINK_VERDICTS = ReplyKind(instructions.LINK, LinkVerdicts, _faces)


class Verdicts:
    def __init__(self, stored: Sequence[Stored[LinkVerdicts]], face: Face) -> None:
        """Of the pairs that have this face."""
        key, name = face.key, face.name
        self._by_pair: dict[str, Stored[LinkVerdicts]] = {}
        self._first: dict[str, LinkVerdicts] = {}
        self._keys: dict[str, list[str]] = defaultdict(list)
        for each in sorted(stored, key=lambda each: not each.is_current):
            for pair, names in zip(each.value.pairs, each.value.names, strict=False):
                if name in names and each.is_current:
                    self._first.setdefault(names, each.value)
                    self._keys[names].append(pair)
            for pair in (pair for pair in each.value.pairs if key in pair):
                self._by_pair.setdefault(pair, each)

    def __contains__(self, pair: Pair) -> bool:
        return pair.key in self._by_pair or self.has_met(pair)

    def is_current(self, pair: Pair) -> bool:
        return pair.key in self._by_pair and self._by_pair[pair.key].is_current

    def has_met(self, pair: Pair) -> bool:
        """Whether the writer has ruled on the two pages, with whatever summaries."""
        return pair.names in self._first

    def has_seen_one(self, pair: Pair) -> bool:
        """Whether it has done so with the summary that `pair.one` has now."""
        return any(pair.one.key in key for key in self._keys[pair.names])

    def first_confidence(self, pair: Pair) -> float:
        return link.confidence if (link := self._first[pair.names].link) else 0

    def link(self, pair: Pair) -> Judgement | None:
        """As seen from `pair.one`."""
        if pair.key in self._by_pair:
            verdict = self._by_pair[pair.key].value
            link, is_origin = verdict.link, verdict.origin == pair.one.key
        else:
            verdict = self._first[pair.names]
            link = verdict.link and replace(verdict.link, reason="", reason_back="")
            is_origin = verdict.origin_name == pair.one.name
        if link is None or is_origin:
            return link
        relation = _OPPOSITE.get(link.relation, link.relation)
        return Judgement(relation, link.confidence, link.reason_back, link.reason)


class LinkReply(Struct):
    origin: int = field(name="from")
    to: int
    relation: str
    why: str
    back: str
    confidence: float


class LinksReply(Struct):
    links: list[LinkReply]


@dataclass(frozen=True)
class ChooseLinks(Question[Pair, LinksReply]):
    @cached_property
    def _numbers(self) -> dict[Face, int]:
        faces = dict.fromkeys(face for pair in self.items for face in (pair.one, pair.other))
        return {face: number for number, face in enumerate(faces, start=1)}

    def make_prompt(self) -> Prompt[LinksReply]:
        left = _LISTING_SIZE - sum(size(face.title) + _ROW_SIZE for face in self._numbers)
        each = max(_SHORTEST_SUMMARY, min(_LONGEST_SUMMARY, left // len(self._numbers)))
        pairs = Counter(face for pair in self.items for face in (pair.one, pair.other))
        pages = []
        for face, number in self._numbers.items():
            room = each if pairs[face] < 3 else _LONGEST_SUMMARY
            pages.append((number, face.title, shorten(face.summary, room)))
        candidates = defaultdict(list)
        for pair in self.items:
            candidates[self._numbers[pair.one]].append(self._numbers[pair.other])
        return Prompt(self.instructions, {"pages": pages, "candidates": candidates}, LinksReply)

    def reply_size(self) -> float:
        return 20 + PAIR_REPLY_SIZE * len(self.items)

    def read(self, reply: LinksReply, *, is_retry: bool) -> Reading:
        said = {frozenset((link.origin, link.to)): link for link in reversed(reply.links)}
        offered = {frozenset((self._numbers[p.one], self._numbers[p.other])): p for p in self.items}
        if said and not said.keys() & offered.keys():
            fault = "it named only pairs that were not offered"
            return Reading(faults={pair.key: fault for pair in self.items})
        reading, unlinked = Reading(), []
        for numbers, pair in offered.items():
            if (link := said.get(numbers)) is None:
                unlinked.append(pair)
            elif (judgement := _judgement(link, pair)).reason or judgement.reason_back or is_retry:
                origin = pair.one if self._numbers[pair.one] == link.origin else pair.other
                verdict = LinkVerdicts(
                    (pair.key,), origin.key, judgement, (pair.names,), origin.name
                )
                sources = (*pair.one.sources, *pair.other.sources)
                reading.records.append(LINK_VERDICTS.record(self.recipe, sources, verdict))
            else:
                reading.faults[pair.key] = "a link's reasons are empty or invented"
        if unlinked:
            keys, names = zip(*((pair.key, pair.names) for pair in unlinked), strict=True)
            verdict = LinkVerdicts(keys, names=names)
            reading.records.append(LINK_VERDICTS.record(self.recipe, (), verdict))
        return reading


def link_questions(
    pairs: Sequence[Pair], instructions: str, recipe: str, room: int
) -> list[ChooseLinks]:
    most_pairs = min(MOST_PAIRS, room // (2 * PAIR_REPLY_SIZE + FACE_SIZE))
    return [ChooseLinks(instructions, recipe, batch) for batch in _close_knit(pairs, most_pairs)]


def _close_knit(pairs: Sequence[Pair], most: int) -> Iterator[tuple[Pair, ...]]:
    """Batches that list few pages for their pairs: a page, its candidates, and all among those."""
    left: dict[Face, dict[Face, Pair]] = defaultdict(dict)
    for pair in pairs:
        left[pair.one][pair.other] = left[pair.other][pair.one] = pair
    batch: list[Pair] = []
    listed: set[Face] = set()
    for centre in sorted(left, key=lambda face: (-len(left[face]), face.key)):
        while left[centre]:
            for face in (centre, next(iter(left[centre]))):
                listed.add(face)
                for other in [other for other in left[face] if other in listed]:
                    if len(batch) < most:
                        batch.append(left[face].pop(other))
                        left[other].pop(face, None)
            if len(batch) == most:
                yield tuple(batch)
                batch, listed = [], set()
    if batch:
        yield tuple(batch)


def _judgement(link: LinkReply, pair: Pair) -> Judgement:
    """A reason that invents something is left empty, and rules then make one."""
    why, back = (
        markdown_of(shorten(one_line(text), _REASON_SIZE)) for text in (link.why, link.back)
    )
    seen = " ".join(f"{face.title} {face.summary}" for face in (pair.one, pair.other))
    why, back = ("" if invents(text, seen) else text for text in (why, back))
    # Some models answer in percent.
    confidence = link.confidence / 100 if link.confidence > 1 else link.confidence
    relation = _RELATIONS.get(link.relation.strip().lower(), "related")
    return Judgement(relation, round(min(1.0, max(0.0, confidence)), 2), why, back)
