"""Answering with a chat model: from the best passages, or else from what its explorers find."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from wiki_build.answering.evidence import Reader, from_sources
from wiki_build.answering.excerpts import excerpts
from wiki_build.answering.findings import Finding, Statement, distinct, merged
from wiki_build.answering.follow_ups import Context
from wiki_build.answering.navigator.explorers import ExplorerPool, Start, plan
from wiki_build.answering.navigator.model import (
    CONCLUDE,
    Conclusion,
    Navigator,
    Notebook,
    RefusalError,
)
from wiki_build.answering.quotes import STATUS_LABELS, Quote, status_of
from wiki_build.answering.quoting import Choice, choose, closest
from wiki_build.answering.ranking import Reranker, is_old
from wiki_build.answering.results import Step, Turn
from wiki_build.answering.scorer import PageScorer
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.walk import Walk, walk_locally
from wiki_build.distill.judge import ON_ANSWERS, Case, StatementsReply, listed
from wiki_build.distill.quotes import invents
from wiki_build.errors import WikiError
from wiki_build.ingest.paths import is_decision
from wiki_build.models.channel import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import shorten, size

_PASSAGES = 14
_LARGEST_PROMPT = 12_000


# What a chat model starts from: the passages that an answer without it would choose among.
def choices_for(
    walk: Walk, scorer: PageScorer, reranker: Reranker, context: Context
) -> list[Choice]:
    """By a walk of its own, which uses none of the model's pages and leaves no trail."""
    scout = Walk(scorer, walk.explorers, walk.pages_each, None)
    walk_locally(scout)
    return choose(scout, reranker, context)


def best_passages(choices: Sequence[Choice], room: int) -> list[Quote]:
    """Each with the neighbours that it cannot be read without. A question's parts take turns."""
    runs = []
    for choice in choices:
        best = [*dict.fromkeys(each.quote for each in (*choice.chosen, *choice.ranked))]
        runs.append([each.quotes for each in excerpts(choice.ranking, best[:_PASSAGES], True)])
    quotes: list[Quote] = []
    for run in filter(None, chain(*zip_longest(*runs))):
        for quote in (quote for quote in run if quote not in quotes):
            room -= size(" ".join((*quote.passage.context, quote.passage.text)))
            if quotes and room < 0:
                return quotes
            quotes.append(quote)
    return quotes


# A model's answer as far as its passages support it, by the rules for a writer's claims.
def supported(walk: Walk, navigator: Navigator, question: str, found: Finding) -> Finding:
    """Nothing, if the direct answer is unsupported or no longer holds."""
    snapshot = walk.snapshot
    if not found.quotes:
        return Finding()
    parts = [*found.statements, *found.disputes]
    if all(is_old(snapshot, quote) for quote in parts[0].quotes):
        return Finding()
    navigator.start_the_clock()
    cases = {p: _case(snapshot, p, p.is_inferred or p in found.disputes) for p in parts}
    reasons = {
        part: "it has a figure, an address or code that its passages lack"
        for part, case in cases.items()
        if case.kind == "claim" and invents(case.text, "\n".join((question, *case.evidence)))
    }
    if parts[0] not in reasons:
        heard = [part for part in cases if part not in reasons]
        reasons |= zip(
            heard, _hear(navigator, question, [cases[part] for part in heard]), strict=True
        )
    refused = {part: reason for part, reason in reasons.items() if reason}
    for part, reason in refused.items():
        walk.note(Step("refused", "", f"“{shorten(part.text, 80)}”: {reason}", explorer=0))
    if parts[0] in refused:
        walk.warn(walk.say("The model's answer was not supported by its passages."))
        return Finding()
    if refused:
        left_out = "Statements left out, as their passages do not support them: {count}."
        walk.warn(walk.say(left_out, count=len(refused)))
    statements = (_labelled(walk, each) for each in found.statements if each not in refused)
    disputes = (each for each in found.disputes if each not in refused)
    return replace(found, statements=tuple(statements), disputes=tuple(disputes))


def _case(snapshot: Snapshot, statement: Statement, is_inferred: bool) -> Case:
    evidence = tuple(f"{q.citation(snapshot).context} › {q.passage.text}" for q in statement.quotes)
    return Case("", "inference" if is_inferred else "claim", statement.text, evidence, (), "")


def _hear(navigator: Navigator, question: str, cases: list[Case]) -> list[str]:
    """For each, why it is refused, or else ""."""
    prompt = Prompt(ON_ANSWERS, {"question": question, **listed(cases)}, StatementsReply)
    for _ in range(2):
        try:
            said = navigator.ask_the_judge(prompt).reasons()
            return [said[number] for number in range(1, len(cases) + 1)]
        except BadReplyError as error:
            fault = str(error)
        except KeyError:
            fault = "The judge left out a statement."
    raise WikiError(f"Its answer could not be checked. {fault}")


def _labelled(walk: Walk, statement: Statement) -> Statement:
    """An earlier decision gets its label where the one in force is added."""
    snapshot, quotes = walk.snapshot, statement.quotes
    if any(is_decision(quote.source) or not is_old(snapshot, quote) for quote in quotes):
        return statement
    label = walk.say(STATUS_LABELS[status_of(snapshot, quotes[0].source)])
    return replace(statement, text=f"({label}) {statement.text}")


def ask_the_model(
    walk: Walk,
    navigator: Navigator,
    reranker: Reranker,
    context: Context,
    history: Sequence[Turn],
) -> Finding:
    """Raises WikiError if the model could neither answer nor tell that there is no answer."""
    scorer, room = walk.scorer, min(navigator.room // 2, _LARGEST_PROMPT)
    choices = choices_for(walk, scorer, reranker, context)
    shown = best_passages(choices, room)
    pages = dict.fromkeys(quote.page for quote in shown if quote.page)
    walk.glimpsed = [*pages][: walk.pages_each]
    navigator.start_the_clock()
    start = plan(walk, navigator, history, shown)
    question = start.question
    found = _explore(walk, navigator, start) if start.routes else start.finding
    if not found.quotes:
        walk.note_wider_search()
        if question != scorer.query.text:
            scorer = scorer.turned_to(question)
            choices = choices_for(walk, scorer, reranker, Context({}, {}, []))
        left_out = [each.quote for each in from_sources(Reader(scorer.query))]
        if new := [q for q in (*best_passages(choices, room), *left_out) if q not in shown]:
            found = _conclude(walk, navigator, question, found, new)
    found = supported(walk, navigator, question, found)
    return found if found.quotes else closest(walk, choices)


def _explore(walk: Walk, navigator: Navigator, start: Start) -> Finding:
    pool = ExplorerPool(walk, navigator, start)
    pool.explore()
    navigator.start_the_clock()
    finders = [explorer for explorer in pool.explorers if explorer.finding]
    if not finders and len(pool.failures) == len(pool.explorers) > 0:
        raise WikiError(pool.failures[min(pool.failures)])
    for number, reason in sorted(pool.failures.items()):
        walk.warn(f"Explorer {number} failed. {reason}")

    findings, question = [e.finding for e in finders if e.finding], start.question
    if not findings:
        # Unless it says what is open, it was only a step on the way.
        return start.finding if start.finding.missing else Finding()
    is_whole = all(explorer.question == question for explorer in finders)
    if is_whole and len(findings := distinct(findings)) == 1:
        return findings[0]
    reader = Reader(walk.scorer.turned_to(question).query)
    best = [evidence.quote for evidence in reader.best_on(walk.read)]
    return _merge(walk, navigator, question, merged(findings), [*start.known, *best])


def _merge(
    walk: Walk, navigator: Navigator, question: str, found: Finding, others: list[Quote]
) -> Finding:
    try:
        joined = _conclude(walk, navigator, question, found, [*found.quotes, *others])
    except WikiError as error:
        walk.warn(f"The explorers' findings stand side by side, unmerged. {error}")
        return found
    return merged([joined, Finding(disputes=found.disputes)]) if joined.quotes else found


def _conclude(
    walk: Walk,
    navigator: Navigator,
    question: str,
    found: Finding,
    quotes: list[Quote],
) -> Finding:
    notebook = Notebook(walk.snapshot)
    said, disputed = (
        [{"text": p.text, "cites": [notebook.number(quote) for quote in p.quotes]} for p in parts]
        for parts in (found.statements, found.disputes)
    )
    passages, room, cited = [], min(navigator.room, _LARGEST_PROMPT), set(found.quotes)
    for quote in dict.fromkeys(quotes):
        if (room := room - size(quote.passage.text)) >= 0 or quote in cited:
            passages.append(quote)
    sections = notebook.sections(passages, names_pages=True)
    data: dict[str, object] = {"question": question, "findings": said, "sections": sections}
    data |= {k: v for k, v in (("disputed", disputed), ("unsettled", [*found.missing])) if v}
    objection = ""
    for _ in range(2 if passages else 0):
        try:
            extra = {"objection": objection} if objection else {}
            return notebook.finding(navigator.ask(Prompt(CONCLUDE, data | extra, Conclusion)))
        except (RefusalError, BadReplyError) as error:
            objection = str(error)
            walk.note(Step("refused", "", objection, explorer=0))
    if objection:
        raise WikiError(f"The navigator's model could not follow the rules: {objection}")
    return Finding()
