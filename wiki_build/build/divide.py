"""In `verbatim` mode: asking for topic boundaries where a source has no headings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from wiki_build.build.consulting import Consultation
from wiki_build.build.draft import Sources
from wiki_build.build.outlook import Outlook, of_pages
from wiki_build.build.rules.reading import source_order_of, stretches
from wiki_build.build.rules.remarks import incomplete
from wiki_build.build.state import Build
from wiki_build.ledger.records import Usage
from wiki_build.models.asking import estimate
from wiki_build.text.language import size
from wiki_build.writing import instructions
from wiki_build.writing.boundaries import BOUNDARIES, Stretch, boundary_questions
from wiki_build.writing.page_view import QUOTED_VIEW, PageItem
from wiki_build.writing.replies import in_order


def divide_sources(
    build: Build, writer: Consultation, sources: Sources, unreviewed: Sequence[PageItem]
) -> None:
    """`unreviewed` are the pages that lack a summary as the sources are cut now."""
    db, page_size = build.db, build.settings.pages.split_size
    batch = partial(boundary_questions, page_size=page_size)

    def unread() -> dict[str, list[Stretch]]:
        replies = writer.replies.by_key(BOUNDARIES)
        return {
            source: [
                s for s in stretches(db, source) if not s.settle(in_order(replies.get(source)))[1]
            ]
            for source in incomplete(db)
            if source in sources.in_scope
        }

    if writer.approach != "do without":
        outlooks: dict[str, Outlook] = defaultdict(Outlook)
        for item in unreviewed:
            outlooks[item.sources[0]] += _outlook(1, "".join(line.text for line in item.lines))
        due, needs, further = unread(), {}, {}
        for source in sorted({*outlooks, *due}, key=db.get(source_order_of).__getitem__):
            own = due.get(source, [])
            questions = writer.questions(instructions.BOUNDARIES, own, batch)
            text = "".join(unit.text for stretch in own for unit in stretch.units)
            further[source] = _outlook(max(0, size(text) / page_size - len(own)), text)
            needs[source] = (
                sum(map(estimate, questions), Usage()),
                outlooks[source] + further[source],
            )
        writer.admit(needs, max(0, len(build.pages_before) - len(unreviewed)))
        writer.outlook = sum((further[s] for s in needs if not writer.bar(s)), writer.outlook)
    writer.settle(
        instructions.BOUNDARIES,
        "topics",
        lambda: [stretch for own in unread().values() for stretch in own],
        batch,
    )


def _outlook(pages: float, text: str) -> Outlook:
    return of_pages(
        pages, min(QUOTED_VIEW, size(text) / max(1, pages)), len(text) / (size(text) or 1)
    )
