"""The pages of each source or subject, before they have ids and names."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.articles import parts_of
from wiki_build.distill.findings import Finding
from wiki_build.distill.groups import Group, Grouping, Member, Nomination, members_of
from wiki_build.distill.history import beside_their_likes
from wiki_build.distill.notes import Subject
from wiki_build.distill.replies import in_order
from wiki_build.distill.reviews import Line, Reviews
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.hashing import digest_text
from wiki_build.ingest.parsing.model import without_refs
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.outline import Topic
from wiki_build.pages.titles import in_context
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.inputs import (
    DISTILLED,
    ESTABLISHED,
    MERGES,
    REFUSALS,
    REGROUPING,
    REVIEWS,
    SOURCES,
    PagePlan,
    has_writer,
    index,
    rule,
    settings,
    source_path,
)
from wiki_build.pipeline.rules.languages import Translating, in_one_language, with_words
from wiki_build.pipeline.rules.reading import (
    distilled,
    divided,
    division_of,
    fated_findings,
    findings_of,
    outline_of,
)
from wiki_build.pipeline.rules.verdicts import verdict_on, without_made_up_words
from wiki_build.settings import PageType
from wiki_build.text.language import fold
from wiki_build.text.phrases import phrase

_QUOTED, _DISTILLED, _ANSWER, _ADDED_ANSWER = range(4)


# Which sources' subjects share a page.
#
# The rules over all subjects read only their names, so that an edit of a claim reaches none of
# them.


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


# Each family's pages.


class Rank(Struct, frozen=True, array_like=True):
    """Where a family stands in reading order."""

    kind: int
    source: str
    # Of a group: each member's source, and its place among the subjects there.
    members: tuple[tuple[str, int], ...] = ()

    def key(self, order: Mapping[str, int]) -> tuple[int, ...]:
        """`order` is that of the sources."""
        first = min(((order[source], place) for source, place in self.members), default=())
        return self.kind, order[self.source], *first


@dataclass(frozen=True)
class Family:
    rank: Rank
    # Parents first.
    plans: Sequence[PagePlan]
    # The same as the writer left them, if words that it made up were taken out of those.
    written: Sequence[PagePlan] = ()
    translating: Translating | None = None


class Reviewing(Struct, frozen=True, array_like=True):
    """What asking for reviews needs to know of every family."""

    rank: Rank
    title: str
    category: str
    is_due: bool


@rule(families_of, keeps="hash")
def family_of(db: Database, family: str) -> Family:
    seats, translating = db.find(families_of, family), None
    if family not in seats:
        rank, plans, translating = _of_group(db, family, seats)
    elif is_filed_answer(source_path(db, family)):
        return _of_answer(db, family)
    else:
        topics = db.get(outline_of, family).topics
        rank, plans = Rank(_QUOTED, family), [_quoted_page(db, family, topic) for topic in topics]
    if not any(plan.lines or plan.findings for plan in plans):
        return Family(rank, plans)
    reviews = Reviews(in_order(*(db.maybe(REVIEWS, source) for source in seats)))
    for number, plan in enumerate(plans):
        ids = [line.id for line in plan.lines]
        has_several = len({line.source for line in plan.lines}) > 1
        standing = reviews.standing(
            plan.basis,
            ids,
            plan.superseded,
            has_several_sources=has_several,
            title=plan.topic.title,
        )
        plans[number] = dataclasses.replace(plan, standing=standing)
    sound = without_made_up_words(db, plans)
    return Family(rank, sound, () if sound is plans else plans, translating)


@rule(families_of)
def translating_of(db: Database, family: str) -> Translating | None:
    found = db.get(family_of, family).translating if has_writer(db) else None
    return found if found and (found.wanted or found.foreign) else None


@rule(families_of)
def reviewing_of(db: Database, family: str) -> Reviewing | None:
    if not has_writer(db):
        return None
    found = db.get(family_of, family)
    if not (plans := found.written or found.plans) or found.rank.kind > _DISTILLED:
        return None
    first, standing = plans[0], plans[0].standing
    category = db.get(outline_of, first.sources[0]).category
    category = category or (standing.labels.category if standing.is_current else "")
    is_due = any(plan.lines and not plan.standing.is_settled for plan in plans)
    return Reviewing(found.rank, first.title, category, is_due)


def _of_answer(db: Database, note: str) -> Family:
    """It gets this page unless it finds the one that it was added to."""
    if (filing := db.maybe(filing_of, note)) is None:
        return Family(Rank(_ANSWER, note), ())
    title = filing.title or filing.question
    topic = replace(
        db.get(outline_of, note).topics[0],
        title=title,
        context=filing.question,
        aliases=(filing.question,) * (title != filing.question),
        type=filing.type if filing.type in settings(db).page_types else "synthesis",
    )
    return Family(Rank(_ADDED_ANSWER if filing.page else _ANSWER, note), [PagePlan(topic, (note,))])


def _of_group(
    db: Database, family: str, seats: Mapping[str, list[Seat]]
) -> tuple[Rank, list[PagePlan], Translating]:
    seated = [(seat, source) for source, own in seats.items() for seat in own]
    group = group_with(db, family, ((seat.member, source) for seat, source in seated))
    group, translating = in_one_language(db, group)
    subjects = {source: db.get(subjects_of, source) for _, source in seated}
    places = tuple(
        (source, [*dict(subjects[source] or ())].index(seat.member)) for seat, source in seated
    )
    is_undecided = any(seat.is_undecided for seat, _ in seated) or bool(translating.wanted)
    plans = list(_distilled_pages(db, group, is_undecided, translating.language))
    return Rank(_DISTILLED, group.members[0].source, places), plans, translating


def _quoted_page(db: Database, source: str, topic: Topic) -> PagePlan:
    if (division := db.maybe(division_of, source)) is None:
        return PagePlan(topic, (source,))
    blocks, heading, lines = divided(db, source).blocks, "", []
    for block, mark in zip((blocks[i] for i in topic.blocks), topic.marks, strict=True):
        heading = block.text if block.kind == "heading" else heading
        if block.kind not in ("heading", "rule"):
            text = block.text or without_refs(block.parts)
            lines.append(
                Line(source[-6:] + mark, source, heading, text, is_kept=block.kind == "code")
            )
    is_waiting = not division.is_complete
    return PagePlan(topic, (source,), tuple(lines), digest_text(topic.context)[:8], is_waiting)


def _distilled_pages(
    db: Database, group: Group, is_undecided: bool, language: str
) -> Iterator[PagePlan]:
    subject, types = group.members[0].subject, settings(db).page_types
    kind = subject.type if subject.type in types else "concept"
    names = {fold(name): name for m in reversed(group.members) for name in m.subject.names}
    aliases = tuple(sorted(name for key, name in names.items() if key != fold(subject.name)))
    seen: Counter[str] = Counter()
    for number, findings in enumerate(_parts(db, group, types[kind])):
        title, part = subject.name, ""
        if number:
            part = findings[0].topic or phrase("continued", with_words(db, language))
            seen[fold(part)] += 1
            part += f" ({seen[fold(part)]})" if seen[fold(part)] > 1 else ""
            title = in_context(part, title)
        sources = {finding.claim.source for finding in findings}
        members = [member for member in group.members if member.source in sources]
        topic = Topic(
            title=title,
            place=(group.id, part),
            context=title,
            aliases=() if number else aliases,
            type=kind,
            parent=0 if number else None,
            blocks=(number,),
            marks=tuple(member.id for member in (members if number else group.members)),
            links=(),
        )
        read = (f for f in findings if not f.is_declined and f.fate in ("", "superseded"))
        lines = tuple(_line(db, finding) for finding in read)
        yield PagePlan(
            topic,
            tuple(dict.fromkeys(member.source for member in members)),
            lines,
            digest_text(part)[:8],
            is_undecided or any(finding.is_waiting for finding in findings),
            tuple(findings),
            language=language,
        )


def _parts(db: Database, group: Group, kind: PageType) -> list[list[Finding]]:
    """Only what is in force decides where a long page is cut."""
    fated = {finding.id: finding for finding in fated_findings(db, group)}
    current = {claim: f for claim, f in fated.items() if not f.fate}
    if not current:  # Decisions have overruled each other.
        return parts_of(group, kind, settings(db).pages.max_size)
    members = tuple(
        dataclasses.replace(m, findings=tuple(current[f.id] for f in m.findings if f.id in current))
        for m in group.members
    )
    parts = parts_of(Group(group.id, members), kind, settings(db).pages.max_size)
    return beside_their_likes(parts, [finding for finding in fated.values() if finding.fate])


def _line(db: Database, finding: Finding) -> Line:
    """The writer is not shown again what the judge has rejected."""
    is_rejected = finding.case and verdict_on(db, finding.case).objection
    claim = (finding.stand_in if is_rejected else None) or finding.claim
    heading = instructions.OLD_CLAIMS if finding.fate else finding.topic or finding.section
    is_whole, is_kept = not finding.is_prose, not finding.is_restated
    return Line(finding.id, claim.source, heading, claim.block.text, is_whole, is_kept)
