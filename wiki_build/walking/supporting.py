"""A model's answer as far as its passages support it, by the rules for a writer's claims."""

from dataclasses import replace

from wiki_build.answering.currency import STATUS_LABELS, status_of
from wiki_build.answering.results import Step
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.judging.cases import Case
from wiki_build.judging.hearing import StatementsReply, listed
from wiki_build.judging.instructions import ON_ANSWERS
from wiki_build.models.failures import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.sources.note_kinds import is_decision
from wiki_build.text.language import shorten
from wiki_build.walking.findings import Finding, Statement
from wiki_build.walking.navigator import Navigator
from wiki_build.walking.ranking import is_old
from wiki_build.walking.walk import Walk
from wiki_build.writing.borrowing import invents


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
