"""Part of stages 2 and 3: filed answers, with their premises where those now stand."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from wiki_build.build.page_plan import PagePlan
from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT, FILING, OUTLINE
from wiki_build.documents.model import Document
from wiki_build.hashing import digest_value
from wiki_build.judging.cases import filed_case
from wiki_build.ledger.records import Problem
from wiki_build.notes.answers import FiledAnswer, NotAnAnswerError, Premise, read_answer
from wiki_build.notes.decisions import is_superseded
from wiki_build.pages.filed import Filing, Ground, Ruling, Statement
from wiki_build.sources.note_kinds import is_filed_answer
from wiki_build.text.language import fold, one_line, shorten
from wiki_build.text.markup import fenced
from wiki_build.text.names import proper_names
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import tagged_words
from wiki_build.writing.prose import literal_markdown, markdown_of

_SHOWN = 60


def read_filings(build: Build) -> None:
    ids = {record.path: source for source, record in build.live_sources.items()}
    for path in sorted(filter(is_filed_answer, ids)):
        note = ids[path]
        try:
            answer = read_answer(build.text_of(note))
        except NotAnAnswerError as error:
            reason = f"is no filed answer: {error}. Correct it, or move it to another folder."
            build.failed.append(Problem(path, reason))
            continue
        sources = [_source_of(build, premise, ids) for premise in answer.premises]
        inputs = {f"source:{note}": build.sources[note].digest}
        inputs["the list of its premises' sources"] = digest_value(
            [(source, build.paths.get(source)) for source in sources]
        )
        for source in filter(None, sources):
            inputs |= build.rebuilder.input(DOCUMENT, source)
        build.rebuilder.ensure(FILING, note, inputs, partial(_filing, build, note, answer, sources))
        build.filings[note] = filing = build.rebuilder.value(FILING, note)
        build.warnings += [Problem(path, warning) for warning in filing.warnings]


def answer_plans(build: Build) -> Iterator[PagePlan]:
    """Each gets this page unless it finds the one that it was added to. Those come last."""
    for note, filing in sorted(build.filings.items(), key=lambda item: bool(item[1].page)):
        title = filing.title or filing.question
        yield PagePlan(
            replace(
                build.rebuilder.value(OUTLINE, note).topics[0],
                title=title,
                context=filing.question,
                aliases=(filing.question,) * (title != filing.question),
                type=filing.type if filing.type in build.settings.page_types else "synthesis",
            ),
            (note,),
        )


def add_to_host(build: Build, note: str) -> bool:
    """False if the answer needs a page of its own."""
    filing = build.filings[note]
    at_path = (
        page
        for page, record in build.pages.items()
        if filing.page in (record.path, record.wanted_path)
    )
    host = (
        filing.page_id
        if filing.page_id in build.pages
        else next(at_path, "")
        if filing.page
        else ""
    )
    if host:
        add_answer(build, host, note)
    return bool(host)


def add_answer(build: Build, page: str, note: str) -> None:
    record = build.pages[page]
    sources = dict.fromkeys((*record.sources, *build.filings[note].sources))
    build.pages[page] = replace(record, other_sources=tuple(sources)[1:])
    build.answers.setdefault(page, []).append(note)


def rulings_on(build: Build, filing: Filing, page: str) -> tuple[Ruling, ...]:
    return tuple(_ruling(build, filing, statement, page) for statement in filing.statements)


def _ruling(build: Build, filing: Filing, statement: Statement, page: str) -> Ruling:
    if statement.is_quotation:
        return "stated"
    if (judge := build.judge) is None:
        if lacking := _lacking(filing, statement):
            reason = (
                f"line {statement.lines[0]}: its premises do not have {', '.join(lacking)}, and "
                "no judge is set, so they are shown in its place. Cite a passage that has."
            )
            build.warnings.append(Problem(build.paths[filing.note], reason))
        return "refused" if lacking else "unjudged"
    # What draws on two sources is stated by neither.
    if len({ground.source for ground in statement.grounds}) == 1:
        case = filed_case("claim", filing, statement, page)
        if judge.admits(case.key, lambda: case):
            return "stated"
        if judge.rejected.pop(case.key, None) is None:
            return "refused"
    inferred = filed_case("inference", filing, statement, page)
    return "follows" if judge.admits(inferred.key, lambda: inferred) else "refused"


def _lacking(filing: Filing, statement: Statement) -> list[str]:
    """The figures and names that it has from nowhere."""
    text = statement.text
    grounds = " ".join(f"{g.under} {g.passage.text}" for g in statement.grounds)
    figures = figures_in(text) - numbers_in(f"{filing.question} {grounds}")
    known = fold(f"{filing.question} {grounds}")
    names = proper_names(text, tagged_words(text))
    unknown = (name for name in names if not all(word in known for word in fold(name).split()))
    return [f"“{each}”" for each in (*sorted(figures), *sorted(unknown))]


def _source_of(build: Build, premise: Premise, ids: dict[str, str]) -> str:
    record = build.sources.get(premise.source_id)
    source = record.id if record and not record.removed else ids.get(premise.source, "")
    # No answer is evidence for another.
    return "" if source and is_filed_answer(build.paths[source]) else source


def _filing(build: Build, note: str, answer: FiledAnswer, sources: list[str]) -> Filing:
    grounds = {
        number: _ground(source, build.paths[source], document, premise)
        for number, (source, premise) in enumerate(zip(sources, answer.premises, strict=True), 1)
        if source
        for document in [build.rebuilder.value(DOCUMENT, source)]
    }
    statements, warnings, lost = [], [], []
    for said in answer.statements:
        if not said.premises or not all(1 <= n <= len(sources) for n in said.premises):
            warnings.append(
                f"line {said.lines[0]}: a statement is left out, since it does not end in the "
                f"numbers of its premises, from [1] to [{len(sources)}]. Add them."
            )
        elif gone := [n for n in said.premises if not grounds.get(n)]:
            lost += [answer.premises[n - 1].source for n in gone]
        elif markdown := markdown_of(said.markdown, is_escaped=True):
            own = tuple(ground for n in said.premises if (ground := grounds[n]))
            statements.append(Statement(markdown, said.lines, own, tuple(map(_own_words, own))))
    if lost:
        warnings.append(
            f"is stale: what it cites in {', '.join(dict.fromkeys(lost))} has changed or gone. "
            f"Ask “{shorten(answer.question, _SHOWN)}” again with `--file`, or delete this note."
        )
    return Filing(
        note=note,
        question=answer.question,
        question_line=answer.question_line,
        filed=one_line(answer.filed),
        title=one_line(answer.title),
        type=answer.type,
        page=answer.page,
        page_id=answer.page_id,
        statements=tuple(statements),
        is_stale=bool(lost),
        warnings=tuple(warnings),
    )


def _ground(source: str, path: str, document: Document, premise: Premise) -> Ground | None:
    if is_superseded(path, document.metadata.tags) and not premise.superseded:
        return None
    under, words = "", one_line(premise.passage)
    for block in document.blocks:
        under = block.text if block.kind == "heading" else under
        for passage in block.passages:
            # In code, spaces can be the whole of a change.
            if (
                passage.text == premise.passage
                if passage.is_code
                else one_line(passage.text) == words
            ):
                return Ground(source, under, passage)
    return None


def _own_words(ground: Ground) -> str:
    passage = ground.passage
    return fenced(passage.text) if passage.is_code else literal_markdown(passage.text)
