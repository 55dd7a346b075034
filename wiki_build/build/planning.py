"""Asking the writer what decides which pages there are, and for its review of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from wiki_build.build.distil import distil_sources
from wiki_build.build.divide import divide_sources
from wiki_build.build.draft import Sources
from wiki_build.build.foreseeing import encoding_meanwhile
from wiki_build.build.rules import inputs
from wiki_build.build.rules.families import Reviewing, family_of, reviewing_of
from wiki_build.build.rules.plans import PagePlan
from wiki_build.build.rules.reading import distilled, document_of, source_order_of
from wiki_build.build.rules.remarks import remarks_of
from wiki_build.build.state import Build
from wiki_build.ledger.records import Problem
from wiki_build.notes.answers import NotAnAnswerError, Premise, read_answer
from wiki_build.notes.records import read_records
from wiki_build.notes.write_back import WriteBack
from wiki_build.project import WRITE_BACK_FOLDER
from wiki_build.sources.note_kinds import is_filed_answer, is_kept_whole
from wiki_build.sources.scan import is_within
from wiki_build.writing import instructions
from wiki_build.writing.page_view import PageItem
from wiki_build.writing.reviewing import review_questions

_MOST_HINTS = 16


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
        new = sources.records.keys() - build.sources_before.keys()
        writer.desk.newcomers.update({source: sources.records[source] for source in new})
        build.turns.take(sources.live, sources.new_texts)
        if is_distilling:
            distil_sources(build, writer, sources)
        else:
            divide_sources(
                build, writer, sources, _unreviewed(build, sources, even_if_waiting=True)
            )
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
        said, path, before = (
            remarks[source],
            build.path_of(source),
            build.sources_before.get(source),
        )
        warnings += [Problem(path, warning) for warning in said.warnings]
        skipped += [Problem(path, said.skipped)] * bool(said.skipped)
        failed += [Problem(path, said.failure)] * bool(said.failure)
        if writer and not said.is_started:
            unread.update([source] if distilled(build.db, source) else ())
            if (not before or before.removed) and (
                writer.approach != "price" or writer.bar(source)
            ):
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
        yield from (
            p for p in found.written or found.plans if p.lines and not p.standing.is_settled
        )


def _unreviewed(build: Build, sources: Sources, *, even_if_waiting: bool) -> list[PageItem]:
    return [
        PageItem(plan.topic.title, plan.basis, plan.lines, plan.standing, not plan.findings)
        for plan in _due_plans(build)
        if (even_if_waiting or not plan.is_waiting) and sources.in_scope.intersection(plan.sources)
    ]


def _category_hints(build: Build) -> dict[str, list[str]]:
    """So that questions which do not see each other's replies still choose alike."""
    families = build.db.all(reviewing_of)
    if used := Counter(each.category for each in families.values() if each.category):
        commonest = sorted(used, key=lambda name: (-used[name], name))
        return {"categories": sorted(commonest[:_MOST_HINTS])}
    spread = _in_order(build, families)[:: len(families) // _MOST_HINTS + 1]
    return {"categories": [], "other_pages": [families[family].title for family in spread]}


def _in_order(build: Build, families: Mapping[str, Reviewing]) -> list[str]:
    order = build.db.get(source_order_of)
    return sorted(families, key=lambda family: families[family].rank.key(order))
