"""Stage 2 in `distill` mode: from documents to claims, and from their subjects to groups."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from wiki_build.build.consulting import Consultation
from wiki_build.build.extract import unmarked_text
from wiki_build.build.outlook import Outlook, after_reading
from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT, FINDINGS, OUTLINE
from wiki_build.documents.model import Remark
from wiki_build.hashing import digest_value
from wiki_build.ledger.records import Problem, Usage
from wiki_build.links.mentions import MentionFinder
from wiki_build.models.asking import estimate
from wiki_build.notes.records import read_records
from wiki_build.notes.write_back import WriteBack
from wiki_build.pages.titles import file_title
from wiki_build.project import WRITE_BACK_FOLDER
from wiki_build.text.language import size
from wiki_build.writing import instructions
from wiki_build.writing.distilling import BlockItem, distil_questions, shown
from wiki_build.writing.findings import Findings, findings_of
from wiki_build.writing.groups import MERGES, Grouping, Nomination, members_of
from wiki_build.writing.merging import merge_questions
from wiki_build.writing.notes import NOTES, Notebook, subject_key

# An edit to fewer blocks is not invited to take up another subject.
_LEAST_FOR_HINTS = 4
_MOST_HINTS = 8


def distil_sources(build: Build, writer: Consultation) -> None:
    _read_write_backs(build)
    skim_instructions = writer.instructions[instructions.SKIM]
    batch = partial(
        distil_questions, types=build.settings.page_types, skim_instructions=skim_instructions
    )
    whole_batch = partial(batch, all_at_once=True)
    if writer.approach != "do without":
        unanswered = _unanswered(build, writer)
        needs = {}
        for source, items in unanswered.items():
            questions = writer.questions(instructions.NOTES, items, whole_batch)
            needs[source] = sum(map(estimate, questions), Usage()), _outlook(items)
        writer.admit(needs, len(build.pages_before))
        # A source that has pages shows in a plan what it will ask next; a new one does not.
        for source, (_, outlook) in needs.items():
            if source not in writer.barred and not findings(build, writer, source).subjects:
                writer.outlook += outlook
    writer.settle(
        instructions.NOTES,
        "claims",
        lambda: [item for items in _unanswered(build, writer).values() for item in items],
        whole_batch if writer.approach == "price" else batch,
    )
    _note_outcomes(build, writer)
    _group_subjects(build, writer)


def findings(build: Build, writer: Consultation, source: str) -> Findings:
    inputs = {
        **build.rebuilder.input(DOCUMENT, source),
        f"source:{source}": build.sources[source].digest,
        f"replies:{source}": writer.replies.digest(NOTES, source),
        f"refusals:{source}": writer.refusals.digest(source),
        "the list of blocks to ask about again": digest_value(_reopened(build, source)),
    }
    if wanted := build.to_write_back.get(source, ()):
        inputs[f"write-back:{source}"] = digest_value(wanted)

    def make() -> Findings:
        book = _notebook(build, writer, source)
        return _with_declined(findings_of(book, unmarked_text(build, source), wanted), book, writer)

    build.rebuilder.ensure(FINDINGS, source, inputs, make)
    return build.rebuilder.value(FINDINGS, source)


def _with_declined(found: Findings, book: Notebook, writer: Consultation) -> Findings:
    """Nothing waits for a block that the writer has declined. It is shown as it stands."""
    items = (BlockItem(book, unit, "", ()) for unit in book.unanswered)
    remarks = {
        item.unit.number: Remark(item.unit.block.first, message)
        for item in items
        if (message := writer.refusals.of(instructions.NOTES, item))
    }
    if not remarks:
        return found
    is_complete = len(remarks) == len(book.unanswered)
    return replace(
        found,
        findings=tuple(
            replace(each, is_waiting=False, is_declined=True) if each.unit in remarks else each
            for each in found.findings
        ),
        left_out=found.left_out if found.subjects else (*found.left_out, *remarks.values()),
        warnings=tuple(remarks.values()),
        is_complete=is_complete,
        is_started=found.is_started or is_complete,
    )


def _read_write_backs(build: Build) -> None:
    records, live = read_records(build.project, WRITE_BACK_FOLDER, WriteBack), build.live_sources
    build.warnings += records.problems
    ids = {record.path: source for source, record in live.items()}
    for row in sorted(records.rows, key=lambda row: row.passage):
        if source := row.source_id if row.source_id in live else ids.get(row.source):
            build.to_write_back.setdefault(source, []).append(row.passage)


def _notebook(build: Build, writer: Consultation, source: str) -> Notebook:
    document = build.rebuilder.value(DOCUMENT, source)
    return Notebook(source, document, writer.replies.of(NOTES, source), _reopened(build, source))


def _reopened(build: Build, source: str) -> dict[str, int]:
    prefix, decided = f"{source}:", build.decisions.reopened.items()
    return {key.removeprefix(prefix): int(n) for key, n in decided if key.startswith(prefix)}


def _unanswered(build: Build, writer: Consultation) -> dict[str, list[BlockItem]]:
    found = {source: findings(build, writer, source) for source in build.sources_for_writer()}
    due = [s for s in found if not found[s].is_complete and s in build.in_scope]
    finder = MentionFinder(_known_names(build, found) if due else {})
    items = {}
    for source in due:
        book = _notebook(build, writer, source)
        units, own = book.unanswered, {*book.subjects, subject_key(_title(build, source))}
        hints = []
        if len(units) >= _LEAST_FOR_HINTS or not book.subjects:
            mentions = Counter(name for unit in units for name in finder.find(unit.text))
            ranked = sorted(mentions, key=lambda name: (-mentions[name], name))
            hints = [name for name in ranked if subject_key(name) not in own][:_MOST_HINTS]
        title = file_title(posixpath.basename(build.paths[source]))
        own_items = (BlockItem(book, unit, title, tuple(hints)) for unit in units)
        items[source] = [i for i in own_items if not writer.refusals.of(instructions.NOTES, i)]
    return items


def _known_names(build: Build, found: Mapping[str, Findings]) -> dict[str, tuple[str, ...]]:
    """Each subject with all its names. A source that is not distilled yet goes by its title."""
    names: dict[str, tuple[str, ...]] = {}
    for source, own in found.items():
        names |= {subject.name: subject.names for subject in own.subjects}
        if not own.is_started:
            for topic in build.rebuilder.value(OUTLINE, source).topics[:1]:
                names.setdefault(topic.title, (topic.title, *topic.aliases))
    return names


def _title(build: Build, source: str) -> str:
    return "".join(topic.title for topic in build.rebuilder.value(OUTLINE, source).topics[:1])


def _outlook(items: list[BlockItem]) -> Outlook:
    texts = {
        u.number: shown(u, len(u.text) * 3) for u in items[0].book.units if u.role != "heading"
    }
    whole = "".join(texts.values())
    asked = sum(size(texts[item.unit.number]) for item in items)
    return after_reading(asked, size(whole), len(whole) / (size(whole) or 1))


def _note_outcomes(build: Build, writer: Consultation) -> None:
    quoted = {record.source for record in build.pages_before.values() if not record.is_distilled}
    for source in build.sources_for_writer():
        found, path = findings(build, writer, source), build.paths[source]
        build.warnings += [Problem(path, f"line {w.line}: {w.text}") for w in found.warnings]
        if found.is_complete and found.left_out and not found.subjects:
            build.skipped.append(Problem(path, found.why_none))
        if found.is_complete or found.subjects or source not in quoted:
            build.distilled[source] = found
        # Otherwise the mode has just changed, and its old pages stay until the new ones come.
        is_new = source not in build.sources_before or build.sources_before[source].removed
        if (
            is_new
            and not found.is_started
            and (writer.approach != "price" or source in writer.barred)
        ):
            build.unstarted.add(source)
            build.changes.added.remove(path)


def _group_subjects(build: Build, writer: Consultation) -> None:
    members = [m for source, found in build.distilled.items() for m in members_of(source, found)]
    published = {mark for page in build.pages_before.values() for mark in page.marks}

    def grouping() -> Grouping:
        return Grouping(members, writer.replies.of(MERGES), build.decisions, published)

    def nominations() -> list[Nomination]:
        return [n for n in grouping().nominations if n.member.source in build.in_scope]

    writer.settle(instructions.MERGE, "verdicts on merging", nominations, merge_questions)
    settled = grouping()
    build.groups = settled.groups
    build.undecided = {
        n.member.id for n in settled.nominations if not writer.refusals.of(instructions.MERGE, n)
    }
