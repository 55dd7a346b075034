"""Part of stage 2: which pages there are, from outlines or from subjects, and their reviews."""

import posixpath
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import msgspec

from wiki_build.build.consulting import Consultation
from wiki_build.build.distil import distil_sources
from wiki_build.build.divide import divide_sources, division
from wiki_build.build.filing import answer_plans, read_filings
from wiki_build.build.focus import changed_in_lookup
from wiki_build.build.foreseeing import encoding_meanwhile
from wiki_build.build.page_plan import PagePlan
from wiki_build.build.state import Build
from wiki_build.build.targets import OUTLINE
from wiki_build.documents.model import without_refs
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import Problem
from wiki_build.pages.ordinals import in_series, without_file_number
from wiki_build.pages.outline import Outline, Topic, make_outline
from wiki_build.pages.titles import in_context
from wiki_build.project import NOTES_FOLDER
from wiki_build.settings import PageSettings
from wiki_build.sources.note_kinds import is_filed_answer, is_kept_whole
from wiki_build.sources.scan import folder_of
from wiki_build.text.language import detect_language, fold
from wiki_build.text.phrases import phrase
from wiki_build.writing import instructions
from wiki_build.writing.articles import parts_of
from wiki_build.writing.findings import Finding
from wiki_build.writing.groups import Group
from wiki_build.writing.page_view import Line, PageItem
from wiki_build.writing.reviewing import review_questions
from wiki_build.writing.reviews import REVIEWS, Reviews

_MOST_HINTS = 16


def read_with_writer(build: Build) -> None:
    """The questions about sources, whose replies decide which pages there are."""
    if writer := build.writer:
        known = build.sources_before
        writer.desk.newcomers.update({s: r for s, r in build.sources.items() if s not in known})
        _rest_sources(build)
        # As the sources are cut without it.
        _plan_pages(build)
        if build.settings.mode == "distill":
            distil_sources(build, writer)
        else:
            divide_sources(build, writer, _unreviewed(build, writer, even_if_waiting=True))


def _rest_sources(build: Build) -> None:
    assert build.writer and build.judge
    build.turns.take(build.live_sources, build.new_texts)
    for role in (build.writer, build.judge.chat):
        role.barred |= {source: entry.reason for source, entry in build.turns.resting.items()}


def plan_pages(build: Build) -> None:
    _plan_pages(build)
    read_filings(build)
    if writer := build.writer:
        is_plan = writer.approach == "price"
        with encoding_meanwhile(build):
            writer.settle(
                instructions.REVIEW,
                "summaries",
                # What may yet change is not summarised, or that would be paid for twice.
                lambda: _unreviewed(build, writer, even_if_waiting=is_plan),
                partial(review_questions, hints=partial(_category_hints, build)),
            )
    build.families += [[plan] for plan in answer_plans(build)]
    for source, outline in build.rebuilder.values(OUTLINE, build.sources_in_order()).items():
        if outline.warnings or build.sources[source].warnings or not outline.topics:
            _report_on(build, source, outline)


def _plan_pages(build: Build) -> None:
    """A family is the pages of one source or of one subject, parents first."""
    sources = build.sources_in_order()
    paths = [build.paths[source] for source in sources]
    series, filed = build.memory.whole(
        "kinds of path", paths, lambda: (in_series(paths), set(filter(is_filed_answer, paths)))
    )
    in_a_series = {s: "yes" for s, path in zip(sources, paths, strict=True) if path in series}
    build.touched |= changed_in_lookup(build, "series", in_a_series)
    for source in (source for source in sources if source in build.touched):
        _outline(build, source, is_in_series=source in in_a_series)
    outlines = build.rebuilder.values(OUTLINE, sources)
    quoted = {
        source: outline
        for source, outline in outlines.items()
        if source not in build.distilled and build.paths[source] not in filed
    }

    def family(source: str) -> list[PagePlan]:
        return [_quoted_page(build, source, topic) for topic in outlines[source].topics]

    own = (
        map(family, quoted) if build.writer else build.memory.each("plans", quoted, family).values()
    )
    order = {source: place for place, source in enumerate(outlines)}
    groups = sorted(build.groups, key=lambda group: order[group.members[0].source])
    build.families = [
        *own,
        *(list(_distilled_pages(build, group)) for group in groups),
    ]


def _outline(build: Build, source: str, *, is_in_series: bool) -> None:
    made, path = build.rebuilder, build.paths[source]
    folder = NOTES_FOLDER if is_kept_whole(path) else folder_of(path, build.survey.scan.folders)
    place = posixpath.relpath(path, folder)
    place = without_file_number(place) if is_in_series else place
    starts, sizes = {}, build.settings.pages
    if is_kept_whole(path):
        sizes = PageSettings(sys.maxsize, sys.maxsize, sizes.max_size)
    elif build.writer and build.settings.mode == "verbatim":
        build.divisions[source] = division(build, build.writer, source)
        starts = dict(build.divisions[source].starts)
    inputs = {
        **build.document_input(source),
        f"place:{source}": digest_text(place),
        "setting:pages": digest_value(sizes),
        "setting:types": digest_value(sorted(build.settings.page_types)),
    }
    types = set(build.settings.page_types)
    make = partial(make_outline, place=place, sizes=sizes, types=types, starts=starts)
    finish = _of_one_page if is_filed_answer(path) else lambda outline: outline
    made.ensure(OUTLINE, source, inputs, lambda: finish(make(build.document(source))))


def _of_one_page(outline: Outline) -> Outline:
    """A filed answer is shown as text, so it has neither links nor parts."""
    topics = tuple(msgspec.structs.replace(topic, links=()) for topic in outline.topics[:1])
    return Outline(topics, outline.category, outline.tags)


def _report_on(build: Build, source: str, outline: Outline) -> None:
    record = build.sources[source]
    build.warnings += [Problem(record.path, warning) for warning in outline.warnings]
    build.warnings += [Problem(record.path, warning) for warning in record.warnings]
    if outline.topics:
        return
    document = build.document(source)
    if document.failure:
        build.failed.append(Problem(record.path, document.failure))
        return
    holds = {remark.text for remark in document.left_out}
    holds |= {"headings" for block in document.blocks if block.level}
    reason = f"no text besides {' and '.join(sorted(holds))}" if holds else "empty"
    build.skipped.append(Problem(record.path, record.why_empty or reason))


def _quoted_page(build: Build, source: str, topic: Topic) -> PagePlan:
    if source not in build.divisions:
        return PagePlan(topic, (source,))
    blocks, heading, lines = build.document(source).blocks, "", []
    for block, mark in zip((blocks[i] for i in topic.blocks), topic.marks, strict=True):
        heading = block.text if block.kind == "heading" else heading
        if block.kind not in ("heading", "rule"):
            text = block.text or without_refs(block.parts)
            lines.append(Line(source[-6:] + mark, source, heading, text, block.kind == "code"))
    is_waiting = not build.divisions[source].is_complete
    return PagePlan(topic, (source,), tuple(lines), digest_text(topic.context)[:8], is_waiting)


def _distilled_pages(build: Build, group: Group) -> Iterator[PagePlan]:
    subject, types = group.members[0].subject, build.settings.page_types
    kind = subject.type if subject.type in types else "concept"
    names = {fold(name): name for m in reversed(group.members) for name in m.subject.names}
    aliases = tuple(sorted(name for key, name in names.items() if key != fold(subject.name)))
    is_undecided = any(member.id in build.undecided for member in group.members)
    seen: Counter[str] = Counter()
    for number, findings in enumerate(parts_of(group, types[kind], build.settings.pages.max_size)):
        title, part = subject.name, ""
        if number:
            part = findings[0].topic or phrase("continued", detect_language(title))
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
        lines = tuple(_line(build, finding) for finding in findings if not finding.is_declined)
        yield PagePlan(
            topic,
            tuple(dict.fromkeys(member.source for member in members)),
            lines,
            digest_text(part)[:8],
            is_undecided or any(finding.is_waiting for finding in findings),
            tuple(findings),
        )


def _line(build: Build, finding: Finding) -> Line:
    """The writer is not shown again what the judge has rejected."""
    is_rejected = build.judge and build.judge.verdicts.objection(finding.case)
    claim = (finding.stand_in if is_rejected else None) or finding.claim
    heading = finding.topic or finding.section
    return Line(finding.id, claim.source, heading, claim.block.text, not finding.is_restated)


def _unreviewed(build: Build, writer: Consultation, *, even_if_waiting: bool) -> list[PageItem]:
    """Gives each plan the review that holds for it, and lists those that need another."""
    reviews, items = Reviews(writer.replies.of(REVIEWS)), []
    for family in build.families:
        for number, plan in enumerate(family):
            ids = [line.id for line in plan.lines]
            standing = reviews.standing(plan.basis, ids, has_several_sources=len(plan.sources) > 1)
            family[number] = replace(plan, standing=standing)
            is_due = (even_if_waiting or not plan.is_waiting) and build.in_scope & set(plan.sources)
            if ids and is_due and not standing.is_settled:
                items.append(
                    PageItem(plan.topic.title, plan.basis, plan.lines, standing, not plan.findings)
                )
    return items


def _category_hints(build: Build) -> dict[str, list[str]]:
    """So that questions which do not see each other's replies still choose alike."""
    plans = [family[0] for family in build.families if family]
    used = Counter(
        build.rebuilder.value(OUTLINE, plan.sources[0]).category
        or (plan.standing.labels.category if plan.standing.is_current else "")
        for plan in plans
    )
    del used[""]
    if used:
        return {"categories": sorted(name for name, _ in used.most_common(_MOST_HINTS))}
    titles = [plan.title for plan in plans[:: len(plans) // _MOST_HINTS + 1]]
    return {"categories": [], "other_pages": titles}
