"""Asking the writer what decides which pages there are, and for its review of each."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from wiki_build.distill import instructions
from wiki_build.distill.boundaries import BOUNDARIES, Stretch, boundary_questions
from wiki_build.distill.distilling import BlockItem, distil_questions, shown
from wiki_build.distill.groups import Nomination, merge_questions
from wiki_build.distill.notes import subject_key
from wiki_build.distill.prose import Meeting, prose_questions
from wiki_build.distill.replies import in_order
from wiki_build.distill.reviews import PageItem, review_questions
from wiki_build.distill.translations import LABELS, TRANSLATIONS, Original, translate_questions
from wiki_build.engine.database import Database
from wiki_build.ingest.paths import is_filed_answer, is_kept_whole
from wiki_build.ingest.scan import is_within
from wiki_build.links.mentions import MentionFinder, bearers_by_name
from wiki_build.pages.titles import file_title
from wiki_build.pipeline.consulting import Consultation
from wiki_build.pipeline.draft import Sources
from wiki_build.pipeline.embedding import encoding_meanwhile
from wiki_build.pipeline.estimates import Outlook, after_reading, judging_prose, of_quoting
from wiki_build.pipeline.notes.answers import NotAnAnswerError, Premise, read_answer
from wiki_build.pipeline.notes.records import WriteBack, read_records
from wiki_build.pipeline.providing import provide_languages
from wiki_build.pipeline.reading import unpublished_records
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.composing import untold_of
from wiki_build.pipeline.rules.families import (
    Reviewing,
    family_of,
    nominations_of,
    reviewing_of,
    subjects_of,
    translating_of,
)
from wiki_build.pipeline.rules.inputs import PagePlan
from wiki_build.pipeline.rules.languages import third_language_of
from wiki_build.pipeline.rules.placing import in_reading_order, placement_of
from wiki_build.pipeline.rules.reading import (
    distilled,
    document_of,
    edition_of,
    notebook,
    outline_of,
    source_order_of,
    stretches,
)
from wiki_build.pipeline.rules.remarks import incomplete, remarks_of
from wiki_build.pipeline.state import Build
from wiki_build.project import WRITE_BACK_FOLDER
from wiki_build.store.records import Problem
from wiki_build.text.language import size
from wiki_build.text.phrases import PHRASES, is_built_in, phrase, phrasebooks

# An edit to fewer blocks is not invited to take up another subject.
_LEAST_FOR_HINTS = 4
_MOST_SUBJECT_HINTS = 8
_MOST_CATEGORY_HINTS = 16


# In `distill` mode: asking for each source's claims, and which of their subjects are one.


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
            usage = writer.estimate(instructions.NOTES, items, whole_batch)
            needs[source] = usage, _outlook_of_blocks(items)
        writer.admit(needs, len(build.pages_before))
        # A source that has pages shows in a plan what it will ask next; a new one does not.
        for source, (_, outlook) in needs.items():
            subjects = db.maybe(subjects_of, source)
            if not (writer.bar(source) or subjects):
                writer.outlook += outlook
    chosen = whole_batch if writer.approach == "price" else batch
    writer.settle(instructions.NOTES, "claims", lambda: [*chain(*unanswered().values())], chosen)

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
            hints = [name for name in ranked if subject_key(name) not in own][:_MOST_SUBJECT_HINTS]
        title = file_title(posixpath.basename(build.path_of(source)))
        edition = db.get(edition_of, source)
        own_items = (
            BlockItem(book, unit, title, tuple(hints), edition) for unit in book.unanswered
        )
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


def _outlook_of_blocks(items: list[BlockItem]) -> Outlook:
    texts = {
        u.number: shown(u, len(u.text) * 3) for u in items[0].book.units if u.role != "heading"
    }
    asked = sum(size(texts[item.unit.number]) for item in items)
    return after_reading(asked, "".join(texts.values()), may_meet=bool(items[0].elsewhere))


# In `verbatim` mode: asking for topic boundaries where a source has no headings.


def divide_sources(build: Build, writer: Consultation, sources: Sources) -> None:
    db, page_size = build.db, build.settings.pages.split_size
    batch = partial(boundary_questions, page_size=page_size)

    def unread(source: str) -> list[Stretch]:
        stored = in_order(writer.replies.by_key(BOUNDARIES).get(source))
        return [stretch for stretch in stretches(db, source) if not stretch.settle(stored)[1]]

    def all_unread() -> dict[str, list[Stretch]]:
        return {source: unread(source) for source in incomplete(db) if source in sources.in_scope}

    if writer.approach != "do without":
        # The pages that lack a summary as the sources are cut now.
        unreviewed = _unreviewed(build, sources, even_if_waiting=True)
        outlooks: dict[str, Outlook] = defaultdict(Outlook)
        for item in unreviewed:
            outlooks[item.sources[0]] += of_quoting(1, "".join(line.text for line in item.lines))
        due, needs, further = all_unread(), {}, {}
        for source in sorted({*outlooks, *due}, key=db.get(source_order_of).__getitem__):
            own = due.get(source, [])
            text = "".join(unit.text for stretch in own for unit in stretch.units)
            further[source] = of_quoting(max(0, size(text) / page_size - len(own)), text)
            usage = writer.estimate(instructions.BOUNDARIES, own, batch)
            needs[source] = usage, outlooks[source] + further[source]
        writer.admit(needs, max(0, len(build.pages_before) - len(unreviewed)))
        writer.outlook = sum((further[s] for s in needs if not writer.bar(s)), writer.outlook)
    writer.settle(
        instructions.BOUNDARIES, "topics", lambda: [*chain(*all_unread().values())], batch
    )


# Asking for what a page lacks in its language: claims, headings and our own phrases.


def translate(build: Build, writer: Consultation, sources: Sources) -> None:
    db, decisions = build.db, build.decisions

    def missing() -> list[Original]:
        families = sorted(db.all(translating_of).items())
        wanted = {text.key: text for _, each in families for text in each.wanted}
        texts = [text for text in wanted.values() if text.source in sources.in_scope]
        return [*_missing_phrases(build, writer, sources), *texts]

    writer.settle(instructions.TRANSLATE, "translations", missing, translate_questions)
    for each in db.all(translating_of).values():
        decisions.languages |= dict.fromkeys(each.foreign, each.language)
    provide_languages(build)


def _missing_phrases(build: Build, writer: Consultation, sources: Sources) -> list[Original]:
    """Those that have come are kept like names, whichever model writes later."""
    settings, kept = build.settings, build.decisions.phrases
    # Each with a source that waits for them.
    if settings.language == "auto":
        found = sorted(build.db.all(third_language_of).items())
        due = {tag: source for source, tag in found if source in sources.in_scope}
    else:
        present = sources.in_scope & sources.live.keys()
        is_due = present and not is_built_in(settings.language)
        due = {settings.language: min(present)} if is_due else {}
    replies = reversed(in_order(writer.replies.by_key(TRANSLATIONS).get("")))
    said = {key: text for reply in replies for key, text in reply.value.texts.items()}
    given, missing = phrasebooks({}, settings.phrases, due), []
    for tag, source in due.items():
        for english in (each for each in PHRASES if f"{tag}:{each}" not in kept):
            if (original := Original(source, tag, english, LABELS)).key in said:
                kept[f"{tag}:{english}"] = said[original.key] or phrase(english, tag)
            elif tag not in given or english not in given[tag].words:
                missing.append(original)
    return missing


# Planning the pages, and asking for their reviews.


def plan_pages(build: Build, sources: Sources) -> tuple[Sources, dict[str, bytes]]:
    """The sources with what the rules have to say of them; and vectors that were made meanwhile."""
    db, writer, is_distilling = build.db, build.writer, build.settings.mode == "distill"
    live = sources.live.items() if writer else ()
    written = {source: True for source, record in live if not is_kept_whole(record.path)}
    db.provide(inputs.DISTILLED, written if is_distilling else {})
    db.provide(inputs.DIVIDED, {} if is_distilling else written)
    ids = {record.path: source for source, record in sources.live.items()}
    failed = [*sources.failed, *_provide_answers(build, sources, ids)]
    warnings = [*sources.warnings, *_provide_write_backs(build, sources, ids)]
    db.update(document_of)
    foreseen: dict[str, bytes] = {}
    if writer:
        writer.shared.unpublished.update(unpublished_records(build, sources))
        build.turns.take(sources.live, sources.new_texts)
        if is_distilling:
            distil_sources(build, writer, sources)
        else:
            divide_sources(build, writer, sources)
        translate(build, writer, sources)
        with encoding_meanwhile(build, sources, list(_due_plans(build))) as foreseen:
            writer.settle(
                instructions.REVIEW,
                "summaries",
                # What may yet change is not summarised, or that would be paid for twice.
                partial(_unreviewed, build, sources, even_if_waiting=writer.approach == "price"),
                partial(review_questions, hints=partial(_category_hints, build)),
            )
    return _with_remarks(build, replace(sources, failed=failed, warnings=warnings)), foreseen


def _provide_answers(build: Build, sources: Sources, ids: Mapping[str, str]) -> list[Problem]:
    """Returns the notes that are none."""

    def source_of(premise: Premise) -> str:
        is_there = premise.source_id in sources.live
        source = premise.source_id if is_there else ids.get(premise.source, "")
        # No answer is evidence for another.
        return "" if is_filed_answer(build.path_of(source)) else source

    filed, failed = {}, []
    for path in sorted(filter(is_filed_answer, ids)):
        try:
            answer = read_answer(sources.text_of(ids[path]))
            filed[ids[path]] = inputs.Answered(answer, tuple(map(source_of, answer.premises)))
        except NotAnAnswerError as error:
            reason = f"is no filed answer: {error}. Correct it, or move it to another folder."
            failed.append(Problem(path, reason))
    build.db.provide(inputs.FILED, filed)
    return failed


def _provide_write_backs(build: Build, sources: Sources, ids: Mapping[str, str]) -> list[Problem]:
    """Returns the faults in their records."""
    wanted, problems = defaultdict(list), []
    if build.settings.mode == "distill":
        records = read_records(build.project, WRITE_BACK_FOLDER, WriteBack)
        problems += records.problems
        for row in sorted(records.rows, key=lambda row: row.passage):
            if source := row.source_id if row.source_id in sources.live else ids.get(row.source):
                wanted[source].append(row.passage)
    build.db.provide(inputs.WRITE_BACK, wanted)
    return problems


def _with_remarks(build: Build, sources: Sources) -> Sources:
    failed, skipped, warnings = [*sources.failed], [*sources.skipped], [*sources.warnings]
    remarks, writer = build.db.all(remarks_of), build.writer
    unread, unstarted = set[str](), set[str]()
    for source in sorted(remarks, key=build.db.get(source_order_of).__getitem__):
        said, path = remarks[source], build.path_of(source)
        warnings += [Problem(path, warning) for warning in said.warnings]
        skipped += [Problem(path, said.skipped)] * bool(said.skipped)
        failed += [Problem(path, said.failure)] * bool(said.failure)
        if writer and not said.is_started:
            unread.update([source] if distilled(build.db, source) else ())
            is_new = source not in build.sources_before or build.sources_before[source].removed
            if is_new and (writer.approach != "price" or writer.bar(source)):
                unstarted.add(source)
    waiting = set(map(build.path_of, unstarted))
    added = [path for path in sources.changes.added if path not in waiting]
    return replace(
        sources,
        changes=replace(sources.changes, added=added),
        unstarted=unstarted,
        spared_pages=_spared_pages(build, sources.live.keys() - unread, failed),
        failed=failed,
        skipped=skipped,
        warnings=warnings,
    )


def _spared_pages(build: Build, read: set[str], failed: list[Problem]) -> set[str]:
    if not build.recovered.pages:
        return set()
    waiting = build.survey.scan.documents.keys() - map(build.path_of, read)
    return {
        found.path
        for (source, _), found in build.recovered.pages.items()
        if found.path not in build.files_before
        and (source in waiting or any(is_within(source, problem.path) for problem in failed))
    }


def _due_plans(build: Build) -> Iterator[PagePlan]:
    """Those that need another review, as the writer left them."""
    due = {family: each for family, each in build.db.all(reviewing_of).items() if each.is_due}
    for family in _in_order(build, due):
        found = build.db.get(family_of, family)
        plans = found.written or found.plans
        yield from (plan for plan in plans if plan.lines and not plan.standing.is_settled)


def _unreviewed(build: Build, sources: Sources, *, even_if_waiting: bool) -> list[PageItem]:
    return [
        PageItem(
            plan.topic.title,
            plan.basis,
            plan.lines,
            plan.standing,
            not plan.findings,
            plan.superseded,
            {source: build.db.get(edition_of, source) for source in plan.sources},
            plan.language,
        )
        for plan in _due_plans(build)
        if (even_if_waiting or not plan.is_waiting) and sources.in_scope.intersection(plan.sources)
    ]


def _category_hints(build: Build) -> dict[str, list[str]]:
    """So that questions which do not see each other's replies still choose alike."""
    families = build.db.all(reviewing_of)
    if used := Counter(each.category for each in families.values() if each.category):
        commonest = sorted(used, key=lambda name: (-used[name], name))
        return {"categories": sorted(commonest[:_MOST_CATEGORY_HINTS])}
    spread = _in_order(build, families)[:: len(families) // _MOST_CATEGORY_HINTS + 1]
    return {"categories": [], "other_pages": [families[family].title for family in spread]}


def _in_order(build: Build, families: Mapping[str, Reviewing]) -> list[str]:
    order = build.db.get(source_order_of)
    return sorted(families, key=lambda family: families[family].rank.key(order))


# Asking for the topics on which sources meet, once their pages have names.


def compose_topics(build: Build, sources: Sources) -> None:
    db, writer, judge = build.db, build.writer, build.judge
    # While quotes stand in for claims, what is made of them would be paid for twice.
    if not (writer and judge) or judge.waiting or build.settings.mode != "distill":
        return

    def missing() -> list[Meeting]:
        due = db.all(untold_of)
        plans = ((page, db.get(placement_of, page).plan) for page in in_reading_order(db, due))
        return [
            meeting
            for page, plan in plans
            if writer.approach == "price" or (plan.standing.is_settled and not plan.is_waiting)
            for meeting in due[page]
            if sources.in_scope.intersection(meeting.sources)
        ]

    writer.settle(instructions.PROSE, "paragraphs", missing, prose_questions)
    if writer.approach == "price":
        text = "".join(row.text for meeting in missing() for row in meeting.untold)
        judge.chat.expected[instructions.PROSE] = judging_prose(text)
