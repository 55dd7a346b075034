"""Part of stage 3: whether a planned page is about what an earlier one was."""

from collections.abc import Iterable

from wiki_build.build.page_plan import PagePlan
from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS
from wiki_build.documents.model import Block, without_refs
from wiki_build.documents.passages import plain_text
from wiki_build.ledger.records import PageRecord
from wiki_build.pages.identity import section_subject
from wiki_build.text.subjects import Subject, is_version_of


def planned_subject(build: Build, plan: PagePlan) -> Subject:
    blocks = build.document(plan.sources[0]).blocks
    return _subject(plan.topic.context, plan.topic.place, (blocks[n] for n in plan.topic.blocks))


def continues(build: Build, plan: PagePlan, record: PageRecord) -> bool:
    page = build.rebuilder.published(CLAIMS, record.id)
    if page is None or record.marks == plan.topic.marks:
        return True
    old = _subject(page.context, record.place, (claim.block for claim in page.claims))
    return is_version_of(old.packed, planned_subject(build, plan))


def is_retitled(build: Build, plan: PagePlan, records: Iterable[PageRecord]) -> bool:
    """Of a source's first page."""
    before = (build.rebuilder.published(CLAIMS, r.id) for r in records if not r.place)
    return any(page and page.context != plan.topic.context for page in before)


def _subject(context: str, place: tuple[str, ...], blocks: Iterable[Block]) -> Subject:
    body = "\n".join(plain_text(without_refs(block.parts)) for block in blocks)
    return section_subject(place[-1] if place else context, body)
