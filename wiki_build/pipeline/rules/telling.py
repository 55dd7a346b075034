"""The sentences that stand for an article's claims: those of its lead, and of composed topics."""

from collections.abc import Iterator

from msgspec.structs import replace

from wiki_build.distill.judge import Case
from wiki_build.distill.prose import Meeting, loss_of, may_be_in, rows_of, runs_of, tell
from wiki_build.distill.replies import in_order
from wiki_build.engine.database import Database
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.claims import Claim, PageClaims, Sentence
from wiki_build.pipeline.rules.inputs import COMPOSITIONS, HELD
from wiki_build.pipeline.rules.placing import placement_of
from wiki_build.pipeline.rules.verdicts import Cases, verdict_on


def told(
    db: Database, cases: Cases, page: str, body: PageClaims
) -> tuple[PageClaims, list[Meeting]]:
    """The article with them, and the topics that the writer is to be asked about."""
    if db.maybe(HELD, page) is not None:
        return body, []

    def objection(case: Case) -> str:
        return verdict_on(db, case.key).objection

    def admits(case: Case) -> bool:
        return cases.admits(case.key, lambda: case)

    plan, lead = db.get(placement_of, page).plan, plain_text(body.opening)
    in_lead, prose, wanted = [], [], []
    for number, (heading, rows) in enumerate(rows_of(body, plan.topic.title)):
        whole = Meeting(page, plan.topic.title, heading, (), plan.sources)
        # These stay out of their topic whatever the verdict, or that would be composed twice.
        is_opening = not number and body.claims[0].block.kind != "heading"
        like_lead = [row for row in rows if is_opening and may_be_in(lead, row)]
        for row in like_lead:
            fault, case = loss_of(whole, row, body.opening)
            # That a lead leaves something out is no fault to report.
            if not fault and (case is None or (not objection(case) and admits(case))):
                in_lead.append(row.position)
        for run in runs_of([row for row in rows if row not in like_lead]):
            sources = tuple(dict.fromkeys((*(row.source for row in run), plan.sources[0])))
            stored = in_order(*(db.maybe(COMPOSITIONS, source) for source in sources))
            meeting = Meeting(page, plan.topic.title, heading, run, sources)
            sentences, question = tell(meeting, stored, objection, admits)
            places = {row.key: row.position for row in run}
            topic = tuple(
                Sentence(said.markdown, tuple(places[key] for key in said.claims), said.opens)
                for said in sentences
            )
            prose += [topic] if topic else []
            wanted += [question] if question else []
    body = replace(body, in_opening=tuple(in_lead), prose=tuple(prose))
    return replace(body, claims=tuple(_with_quotes(body))), wanted


def _with_quotes(body: PageClaims) -> Iterator[Claim]:
    """A claim that was its own quote needs one once it is told in other words."""
    reworded = {n for topic in body.prose for said in topic if said.markdown for n in said.claims}
    for position, claim in enumerate(body.claims):
        is_due = position in reworded and not claim.quoted
        yield replace(claim, quoted=claim.block.text) if is_due else claim
