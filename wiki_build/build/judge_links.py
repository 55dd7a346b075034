"""Part of stage 5: the writer's verdict on each page's candidates."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from wiki_build.build.consulting import Consultation
from wiki_build.build.outlook import Outlook
from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS, NEIGHBOURS, WORDING
from wiki_build.documents.passages import plain_text
from wiki_build.links.judging import LINK_VERDICTS, Face, Pair, Verdicts, link_questions
from wiki_build.links.selection import Evidence, Judged
from wiki_build.pages.wording import shortened
from wiki_build.writing import instructions

# Beyond the nearest pages: those that it links to, names, or is a part of.
_MOST_FURTHER = 5
# A page can be near to dozens. With a new summary, only so many of its pairs are asked about again.
_MOST_RENEWED = 10


def face_of(build: Build, page: str) -> Face:
    """As the writer left it, so that neither a person's title nor a verdict has it asked again."""
    plan, summary = build.placements[page].plan, build.rebuilder.value(WORDING, page).summary
    offered = plan.standing.summary
    if offered and not build.rebuilder.value(CLAIMS, page).description:
        summary = shortened(plain_text(offered.markdown))
    return Face(plan.title, summary, plan.sources)


def judge_links(
    build: Build, writer: Consultation, evidence: Mapping[str, Evidence]
) -> dict[str, Judged]:
    made = build.rebuilder
    plans = {page: placement.plan for page, placement in build.placements.items()}
    faces = {page: face_of(build, page) for page in plans}
    # A verdict on a page whose summary is yet to come would be paid for twice.
    ready = {page for page, plan in plans.items() if plan.standing.is_summarised}
    # A page shows only so many links, so the writer is not asked about pages that are further off.
    limit = build.settings.links.limit
    nearest = {page: dict(made.value(NEIGHBOURS, page).scores[:limit]) for page in plans}

    if writer.approach == "price":
        ready |= _expect_summaries(build, writer, plans.keys() - ready, faces, nearest)

    def pairs(page: str, others: Iterable[str]) -> list[Pair]:
        found = (Pair(faces[page], faces[other]) for other in others if other in ready)
        return [pair for pair in found if pair.one.key != pair.other.key]

    def missing() -> list[Pair]:
        verdicts = Verdicts(writer.replies.of(LINK_VERDICTS))
        renewed = _to_renew(nearest, faces, verdicts)

        def is_due(pair: Pair) -> bool:
            is_wanted = not verdicts.has_met(pair) or pair.key in renewed
            return is_wanted and not verdicts.is_current(pair)

        found: dict[str, Pair] = {}
        for page in (p for p in plans if p in ready and build.in_scope & set(plans[p].sources)):
            own = [pair for pair in pairs(page, nearest[page]) if is_due(pair)]
            # The further ones only come along: a move or a new name can change which they are.
            further = [other for other in evidence[page].named if other not in nearest[page]]
            for pair in own + pairs(page, further[:_MOST_FURTHER]) if own else ():
                if is_due(pair):
                    found.setdefault(pair.key, pair)
        return list(found.values())

    # While quotes stand in, pages have neighbours that they will not keep.
    if not (build.judge and build.judge.waiting):
        writer.settle(instructions.LINK, "links", missing, link_questions)
    verdicts = Verdicts(writer.replies.of(LINK_VERDICTS))
    judged: dict[str, Judged] = {}
    for page in plans:
        around = (other for other, _ in made.value(NEIGHBOURS, page).scores)
        others = {*nearest[page], *evidence[page].pages, *(o for o in around if page in nearest[o])}
        offered = {other: Pair(faces[page], faces[other]) for other in others}
        judged[page] = {o: verdicts.link(pair) for o, pair in offered.items() if pair in verdicts}
    return judged


def _to_renew(
    nearest: Mapping[str, dict[str, int]], faces: Mapping[str, Face], verdicts: Verdicts
) -> set[str]:
    """The keys of each changed page's surest pairs. Neither a reply nor a path alters the order."""
    scores: dict[str, dict[str, int]] = {page: {} for page in faces}
    for page in faces:
        for other, score in nearest[page].items():
            scores[page][other] = scores[other][page] = score
    renewed: set[str] = set()
    for page, others in scores.items():
        met = [(Pair(faces[page], faces[other]), score) for other, score in others.items()]
        met = [(pair, score) for pair, score in met if verdicts.has_met(pair)]
        met.sort(key=lambda m: (-verdicts.first_confidence(m[0]), -m[1], m[0].other.name))
        renewed |= {pair.key for pair, _ in met[:_MOST_RENEWED] if not verdicts.has_seen_one(pair)}
    return renewed


def _expect_summaries(
    build: Build,
    writer: Consultation,
    pages: set[str],
    faces: dict[str, Face],
    nearest: Mapping[str, dict[str, int]],
) -> set[str]:
    """For a plan: the pages whose pairs can be counted. Those with no vector yet are estimated."""
    due = {
        page
        for page in pages
        if (plan := build.placements[page].plan).lines
        and writer.barred.keys().isdisjoint(plan.sources)
        and build.in_scope.intersection(plan.sources)
    }
    for page in due:
        faces[page] = replace(faces[page], summary=faces[page].summary + "…")
    placed = {page for page in due if nearest[page]}
    outlook = writer.outlook + Outlook(linked=len(due - placed))
    writer.expected += outlook.usage(writer.instructions, len(build.pages) - len(due - placed))
    if build.judge:
        following = outlook + Outlook(linked=len(placed))
        build.judge.chat.expected += following.judging(len(build.pages) - len(due))
    return placed
