"""Whether a planned page is about what an earlier one was."""

from collections.abc import Iterable

from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.plans import PagePlan
from wiki_build.build.rules.reading import divided
from wiki_build.build.state import Build
from wiki_build.documents.model import Block, without_refs
from wiki_build.documents.passages import plain_text
from wiki_build.ledger.records import PageRecord
from wiki_build.pages.identity import section_subject
from wiki_build.text.subjects import Subject, is_version_of


def planned_subject(build: Build, plan: PagePlan) -> Subject:
    blocks = divided(build.db, plan.sources[0]).blocks
    return _subject(plan.topic.context, plan.topic.place, (blocks[n] for n in plan.topic.blocks))


def continues(build: Build, plan: PagePlan, record: PageRecord) -> bool:
    page = build.db.published(claims_of, record.id)
    if page is None or record.marks == plan.topic.marks:
        return True
    old = _subject(page.context, record.place, (claim.block for claim in page.claims))
    return is_version_of(old.packed, planned_subject(build, plan))


def is_retitled(build: Build, plan: PagePlan, records: Iterable[PageRecord]) -> bool:
    """Of a source's first page."""
    before = (build.db.published(claims_of, r.id) for r in records if not r.place)
    return any(page and page.context != plan.topic.context for page in before)


def _subject(context: str, place: tuple[str, ...], blocks: Iterable[Block]) -> Subject:
    body = "\n".join(plain_text(without_refs(block.parts)) for block in blocks)
    return section_subject(place[-1] if place else context, body)
