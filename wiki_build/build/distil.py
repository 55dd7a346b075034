"""In `distill` mode: asking for each source's claims, and which of their subjects are one."""

import posixpath
from collections import Counter
from functools import cache, partial

from wiki_build.build.consulting import Consultation
from wiki_build.build.draft import Sources
from wiki_build.build.outlook import Outlook, after_reading
from wiki_build.build.rules.grouping import nominations_of, subjects_of
from wiki_build.build.rules.reading import notebook, outline_of, source_order_of
from wiki_build.build.rules.remarks import incomplete, remarks_of
from wiki_build.build.state import Build
from wiki_build.engine.database import Database
from wiki_build.ledger.records import Usage
from wiki_build.links.mentions import MentionFinder, bearers_by_name
from wiki_build.models.asking import estimate
from wiki_build.pages.titles import file_title
from wiki_build.text.language import size
from wiki_build.writing import instructions
from wiki_build.writing.distilling import BlockItem, distil_questions, shown
from wiki_build.writing.groups import Nomination
from wiki_build.writing.merging import merge_questions
from wiki_build.writing.notes import subject_key

# An edit to fewer blocks is not invited to take up another subject.
_LEAST_FOR_HINTS = 4
_MOST_HINTS = 8


def distil_sources(build: Build, writer: Consultation, sources: Sources) -> None:
    db, unanswered = build.db, partial(_unanswered, build, writer, sources)
    skim_instructions = writer.instructions[instructions.SKIM]
    batch = partial(
        distil_questions, types=build.settings.page_types, skim_instructions=skim_instructions
    )
    whole_batch = partial(batch, all_at_once=True)
    if writer.approach != "do without":
        needs = {}
        for source, items in unanswered().items():
            questions = writer.questions(instructions.NOTES, items, whole_batch)
            needs[source] = sum(map(estimate, questions), Usage()), _outlook(items)
        writer.admit(needs, len(build.pages_before))
        # A source that has pages shows in a plan what it will ask next; a new one does not.
        for source, (_, outlook) in needs.items():
            subjects = db.maybe(subjects_of, source)
            if not (writer.bar(source) or subjects):
                writer.outlook += outlook
    writer.settle(
        instructions.NOTES,
        "claims",
        lambda: [item for items in unanswered().values() for item in items],
        whole_batch if writer.approach == "price" else batch,
    )

    def nominations() -> list[Nomination]:
        return [n for n in db.get(nominations_of) if n.member.source in sources.in_scope]

    writer.settle(instructions.MERGE, "verdicts on merging", nominations, merge_questions)


def _unanswered(build: Build, writer: Consultation, sources: Sources) -> dict[str, list[BlockItem]]:
    db, items = build.db, {}
    finder = cache(lambda: MentionFinder(bearers_by_name(_known_names(db))))
    for source in (source for source in incomplete(db) if source in sources.in_scope):
        book, hints = notebook(db, source), []
        if len(book.unanswered) >= _LEAST_FOR_HINTS or not book.subjects:
            first = db.get(outline_of, source).topics[:1]
            own = {*book.subjects, subject_key("".join(topic.title for topic in first))}
            mentions = Counter(name for u in book.unanswered for name in finder().find(u.text))
            ranked = sorted(mentions, key=lambda name: (-mentions[name], name))
            hints = [name for name in ranked if subject_key(name) not in own][:_MOST_HINTS]
        title = file_title(posixpath.basename(build.path_of(source)))
        own_items = (BlockItem(book, unit, title, tuple(hints)) for unit in book.unanswered)
        items[source] = [i for i in own_items if not writer.refusals.of(instructions.NOTES, i)]
    return items


def _known_names(db: Database) -> dict[str, tuple[str, ...]]:
    """Each subject with all its names. A source that is not distilled yet goes by its title."""
    subjects, remarks = db.all(subjects_of), db.all(remarks_of)
    names: dict[str, tuple[str, ...]] = {}
    for source in sorted({*subjects, *remarks}, key=db.get(source_order_of).__getitem__):
        names |= {subject.name: subject.names for _, subject in subjects.get(source, ())}
        if source in remarks and not remarks[source].is_started:
            for topic in db.get(outline_of, source).topics[:1]:
                names.setdefault(topic.title, (topic.title, *topic.aliases))
    return names


def _outlook(items: list[BlockItem]) -> Outlook:
    texts = {
        u.number: shown(u, len(u.text) * 3) for u in items[0].book.units if u.role != "heading"
    }
    whole = "".join(texts.values())
    asked = sum(size(texts[item.unit.number]) for item in items)
    return after_reading(asked, size(whole), len(whole) / (size(whole) or 1))
