"""Filed answers, with their premises where those now stand."""

from collections.abc import Iterator

from wiki_build.distill.judge import filed_case
from wiki_build.distill.quotes import literal_markdown, markdown_of
from wiki_build.engine.database import Database
from wiki_build.ingest.parsing.model import Document
from wiki_build.pages.claims import Filing, Ground, Ruling, Statement
from wiki_build.pipeline.notes.answers import Premise
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.rules.inputs import FILED, has_writer, rule, source_path
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.verdicts import Cases, verdict_on
from wiki_build.text.language import fold, one_line, shorten
from wiki_build.text.markup import fenced
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import proper_names, tagged_words

_SHOWN = 60


@rule(FILED, "a statement or a premise of {}")
def filing_of(db: Database, note: str) -> Filing:
    answer, sources = db.get(FILED, note)
    grounds = {
        number: _ground(source, source_path(db, source), db.get(document_of, source), premise)
        for number, (source, premise) in enumerate(zip(sources, answer.premises, strict=True), 1)
        if source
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


def unjudged_warnings(filing: Filing) -> Iterator[str]:
    """For a wiki that has no judge."""
    for statement in filing.statements:
        if not statement.is_quotation and (lacking := _lacking(filing, statement)):
            yield (
                f"line {statement.lines[0]}: its premises do not have {', '.join(lacking)}, and "
                "no judge is set, so they are shown in its place. Cite a passage that has."
            )


def ruling_on(
    db: Database, cases: Cases, filing: Filing, statement: Statement, page: str
) -> Ruling:
    if statement.is_quotation:
        return "stated"
    if not has_writer(db):
        return "refused" if _lacking(filing, statement) else "unjudged"
    # What draws on two sources is stated by neither.
    if len({ground.source for ground in statement.grounds}) == 1:
        case = filed_case("claim", filing, statement, page)
        # If it is not stated, it may still follow.
        if not ((verdict := verdict_on(db, case.key)).is_current and verdict.objection):
            return "stated" if cases.admits(case.key, lambda: case) else "refused"
    inferred = filed_case("inference", filing, statement, page)
    return "follows" if cases.admits(inferred.key, lambda: inferred) else "refused"


def _lacking(filing: Filing, statement: Statement) -> list[str]:
    """The figures and names that it has from nowhere."""
    text = statement.text
    grounds = " ".join(f"{g.under} {g.passage.text}" for g in statement.grounds)
    figures = figures_in(text) - numbers_in(f"{filing.question} {grounds}")
    known = fold(f"{filing.question} {grounds}")
    names = proper_names(text, tagged_words(text))
    unknown = (name for name in names if not all(word in known for word in fold(name).split()))
    return [f"“{each}”" for each in (*sorted(figures), *sorted(unknown))]


def _ground(source: str, path: str, document: Document, premise: Premise) -> Ground | None:
    if is_superseded(path, document.metadata.tags) and not premise.superseded:
        return None
    under, words = "", one_line(premise.passage)
    for block in document.blocks:
        under = block.text if block.kind == "heading" else under
        for passage in block.passages:
            # In code, spaces can be the whole of a change.
            is_same_prose = not passage.is_code and one_line(passage.text) == words
            if is_same_prose or passage.text == premise.passage:
                return Ground(source, under, passage)
    return None


def _own_words(ground: Ground) -> str:
    passage = ground.passage
    return fenced(passage.text) if passage.is_code else literal_markdown(passage.text)
