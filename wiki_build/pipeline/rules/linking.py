"""Each page's link set: the writer's verdicts on its candidates, and what people have decided."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill.judge import Case, reason_key
from wiki_build.distill.replies import in_order
from wiki_build.engine.database import Database
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.links.judging import Face, Pair, Verdicts
from wiki_build.links.selection import Judgement, Link, LinkSet, select_links
from wiki_build.links.subjects import Subjects
from wiki_build.pages.wording import Profile, shortened
from wiki_build.pipeline.rules.composing import (
    admit,
    admitted_of,
    answers_on,
    claims_of,
    lessons_of,
    plain_article_of,
    profile_of,
    told,
    wording_of,
)
from wiki_build.pipeline.rules.evidence import evidence_of, heading_words_of
from wiki_build.pipeline.rules.inputs import (
    APPROVED,
    EXPECTED,
    FEEDBACK,
    LINK_DECISIONS,
    LINK_VERDICTS,
    PAGES,
    WRITTEN,
    LinkDecisions,
    index,
    page_path,
    rule,
    settings,
)
from wiki_build.pipeline.rules.languages import with_words
from wiki_build.pipeline.rules.placing import placement_of
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.pipeline.rules.verdicts import Cases
from wiki_build.text.language import tag_of

# Beyond the nearest pages: those that it links to, names, or is a part of.
_MOST_FURTHER = 5
# A page can be near to dozens. With a new summary, only so many of its pairs are asked about again.
_MOST_RENEWED = 10


class Candidate(Struct, frozen=True, array_like=True):
    """A page, for the choice of links."""

    face: Face
    # A verdict on a page whose summary is yet to come would be paid for twice.
    is_ready: bool
    # A reason is made from two summaries, and falls with either.
    is_sound: bool


class Docket(Struct, frozen=True):
    """Of one page: what has no verdict, and what it leaves out, each with the judge's reason."""

    unheard: list[Case]
    rejected: list[tuple[Case, str]]


@rule(WRITTEN)
def candidate_of(db: Database, page: str) -> Candidate:
    """As the writer left it, so that neither a person's title nor a verdict has it asked again."""
    plan, summary = db.get(placement_of, page).plan, db.get(wording_of, page).summary
    offered, is_ready = plan.standing.summary, plan.standing.is_summarised
    if offered and not db.get(claims_of, page).description:
        summary = shortened(plain_text(offered.markdown))
    if db.maybe(EXPECTED, page):
        summary, is_ready = f"{summary}…", True
    is_sound = bool(db.get(admitted_of, page).summary)
    return Candidate(Face(plan.title, summary, plan.sources), is_ready, is_sound)


@rule(WRITTEN)
def unsummarised_of(db: Database, page: str) -> tuple[str, ...] | None:
    """Its sources, if it lacks a summary that the writer could give."""
    plan = db.get(placement_of, page).plan
    return plan.sources if plan.lines and not plan.standing.is_summarised else None


@index(WRITTEN)
def nearest_of(db: Database, page: str) -> dict[str, int]:
    return dict(_nearest(db, page))


@rule(WRITTEN)
def renewed_of(db: Database, page: str) -> list[str] | None:
    """With a new summary, the keys of its surest pairs. Neither a reply nor a path alters those."""
    face = db.get(candidate_of, page).face
    verdicts = _verdicts(db, face)
    scores = {**db.find(nearest_of, page), **db.get(nearest_of, page)}
    met = [(Pair(face, db.get(candidate_of, other).face), s) for other, s in sorted(scores.items())]
    met = [(pair, score) for pair, score in met if verdicts.has_met(pair)]
    met.sort(key=lambda m: (-verdicts.first_confidence(m[0]), -m[1], m[0].other.name))
    return [pair.key for pair, _ in met[:_MOST_RENEWED] if not verdicts.has_seen_one(pair)] or None


@rule(WRITTEN)
def unjudged_pairs_of(db: Database, page: str) -> list[Pair] | None:
    """Those that the writer is to be asked about."""
    own = db.get(candidate_of, page)
    if not own.is_ready:
        return None
    verdicts = _verdicts(db, own.face)

    def due(others: Iterable[str]) -> Iterator[Pair]:
        for other in others:
            theirs = db.get(candidate_of, other)
            pair = Pair(own.face, theirs.face)
            if not theirs.is_ready or own.face.key == theirs.face.key or verdicts.is_current(pair):
                continue
            renewed = (key for each in (page, other) for key in db.maybe(renewed_of, each) or ())
            if not verdicts.has_met(pair) or pair.key in renewed:
                yield pair

    nearest = dict(_nearest(db, page))
    if not (pairs := list(due(nearest))):
        return None
    # The further ones only come along: a move or a new name can change which they are.
    further = [other for other in db.get(evidence_of, page).named if other not in nearest]
    return [*pairs, *due(further[:_MOST_FURTHER])]


@rule(WRITTEN)
def judged_of(db: Database, page: str) -> dict[str, Judgement | None]:
    return _judged(db, Cases(db), page)


@rule(WRITTEN)
def docket_of(db: Database, page: str) -> Docket | None:
    """Apart from the rules that the same cases come up in, which an acceptance leaves the same."""
    cases = Cases(db, is_listing=True)
    admit(db, cases, page)
    if article := db.maybe(plain_article_of, page):
        told(db, cases, page, article)
    answers_on(db, cases, page)
    _judged(db, cases, page)
    docket = Docket(list(cases.unheard.values()), list(cases.rejected.values()))
    return docket if docket.unheard or docket.rejected else None


@rule(FEEDBACK)
def weights_of(db: Database, page: str) -> dict[str, float] | None:
    return db.get(lessons_of, page).weights or None


@rule(PAGES, "the link set of {}")
def links_of(db: Database, page: str) -> LinkSet:
    evidence, neighbours = db.get(evidence_of, page), db.get(neighbours_of, page)
    others = (page, *sorted(evidence.pages), *(other for other, _ in neighbours.scores))
    decided = db.maybe(LINK_DECISIONS, page) or LinkDecisions()
    weights = db.maybe(weights_of, page)
    subjects = Subjects(
        db.get(wording_of, page),
        _profile(db, page),
        lambda word: bool(db.find(heading_words_of, word)),
    )
    chosen = select_links(
        page,
        evidence,
        db.maybe(judged_of, page) or {},
        neighbours,
        {other: _profile(db, other) for other in others},
        {other: page_path(db, other) for other in others},
        settings(db).links,
        subjects,
        decided.rejected,
        weights or {},
    )
    if not settings(db).review:
        return chosen

    def waits(link: Link) -> bool:
        """The heading tree is a fact."""
        is_known = link.kind == "hierarchy" or link.to in decided.accepted
        return not (is_known or db.peek(APPROVED)(page, link.to))

    shown = tuple(link for link in chosen.links if not waits(link))
    return replace(chosen, links=shown, waiting=tuple(filter(waits, chosen.links)))


def _profile(db: Database, page: str) -> Profile:
    profile = db.get(profile_of, page)
    return replace(profile, language=with_words(db, tag_of(profile.language)))


def _nearest(db: Database, page: str) -> tuple[tuple[str, int], ...]:
    """A page shows only so many links, so the writer is not asked about those further off."""
    return db.get(neighbours_of, page).scores[: settings(db).links.limit]


def _verdicts(db: Database, face: Face) -> Verdicts:
    return Verdicts(
        in_order(*(db.maybe(LINK_VERDICTS, key) for key in (face.key, face.name))), face
    )


def _judged(db: Database, cases: Cases, page: str) -> dict[str, Judgement | None]:
    """A reason that is not admitted is left empty, and rules then make one.

    All are judged, also those of links that are not kept: a mere move can change which.
    """
    own, near_to = db.get(candidate_of, page), db.find(nearest_of, page)
    mutual = (other for other, _ in db.get(neighbours_of, page).scores if other in near_to)
    verdicts, judged = _verdicts(db, own.face), dict[str, Judgement | None]()
    for other in sorted({*db.get(nearest_of, page), *db.get(evidence_of, page).pages, *mutual}):
        theirs = db.get(candidate_of, other)
        if (pair := Pair(own.face, theirs.face)) not in verdicts:
            continue
        if said := verdicts.link(pair):
            is_sound = own.is_sound and theirs.is_sound
            why = _admitted(cases, said.reason * is_sound, page, own.face, theirs.face)
            back = _admitted(cases, said.reason_back * is_sound, other, theirs.face, own.face)
            said = replace(said, reason=why, reason_back=back)
        judged[other] = said
    return judged


def _admitted(cases: Cases, reason: str, page: str, origin: Face, target: Face) -> str:
    def case() -> Case:
        """The pages are given by their titles and summaries, which are judged in their turn."""
        shown = tuple(f"{face.title}: {face.summary}" for face in (target, origin))
        sources = tuple(dict.fromkeys((*origin.sources, *target.sources)))
        return Case(key, "link reason", plain_text(reason), shown, sources, page)

    key = reason_key(reason, target.key, origin.key)
    return reason if reason and cases.admits(key, case) else ""
