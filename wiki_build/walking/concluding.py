"""Answering with a chat model: plan, explore, and make one answer of what was found."""

from collections.abc import Sequence

from wiki_build.answering.quotes import Quote
from wiki_build.answering.results import Step, Turn
from wiki_build.errors import WikiError
from wiki_build.models.failures import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import shorten, size
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.walking.evidence import Reader
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.findings import Finding
from wiki_build.walking.guide import Guide
from wiki_build.walking.instructions import CONCLUDE, Conclusion
from wiki_build.walking.merging import distinct, merged
from wiki_build.walking.notebook import Notebook, RefusalError
from wiki_build.walking.parallel import Party
from wiki_build.walking.planning import plan
from wiki_build.walking.widening import from_sources

_LARGEST_PROMPT = 12_000
_FURTHER = 8


def ask_the_model(expedition: Expedition, guide: Guide, history: Sequence[Turn]) -> Finding:
    """Raises WikiError if the model could neither answer nor tell that there is no answer."""
    planned = plan(expedition, guide, history)
    party = Party(expedition, guide, planned)
    party.explore()
    guide.start_the_clock()
    finders = [explorer for explorer in party.explorers if explorer.finding]
    if not finders and len(party.failures) == len(party.explorers) > 0:
        raise WikiError(party.failures[min(party.failures)])
    for number, reason in sorted(party.failures.items()):
        expedition.warn(f"Explorer {number} failed. {reason}")

    findings, question = [e.finding for e in finders if e.finding], planned.question
    if is_whole := all(explorer.question == question for explorer in finders):
        findings = distinct(findings)
    found = merged(findings)
    if not findings or not is_whole or len(findings) > 1:
        reader = Reader(expedition.compass.turned_to(question).query)
        pages = filter(None, map(reader.evidence_on, expedition.read))
        best = [max(page, key=lambda evidence: evidence.score).quote for page in pages]
        if findings:
            found = _merge(expedition, guide, question, found, best)
        else:
            expedition.note_wider_search()
            others = [*reader.nominees(_FURTHER), *from_sources(reader)]
            wider = [each.quote for each in sorted(others, key=lambda each: -each.score)]
            found = _conclude(expedition, guide, question, found, [*wider, *best])
    _point_out_figures(expedition, found, question)
    return found


def _merge(
    expedition: Expedition, guide: Guide, question: str, found: Finding, others: list[Quote]
) -> Finding:
    try:
        joined = _conclude(expedition, guide, question, found, [*found.quotes, *others])
    except WikiError as error:
        expedition.warn(f"The explorers' findings stand side by side, unmerged. {error}")
        return found
    return merged([joined, Finding(disputes=found.disputes)]) if joined.quotes else found


def _conclude(
    expedition: Expedition,
    guide: Guide,
    question: str,
    found: Finding,
    quotes: list[Quote],
) -> Finding:
    notebook, cards = Notebook(), expedition.edition.cards
    said, disputed = (
        [{"text": p.text, "cites": [notebook.number(quote) for quote in p.quotes]} for p in parts]
        for parts in (found.statements, found.disputes)
    )
    passages, room, cited = [], min(guide.room, _LARGEST_PROMPT), set(found.quotes)
    for quote in dict.fromkeys(quotes):
        if (room := room - size(quote.passage.text)) >= 0 or quote in cited:
            where = cards[quote.page].title if quote.page else quote.source
            passages.append((notebook.number(quote), where, quote.passage.text))
    data: dict[str, object] = {"question": question, "findings": said, "passages": sorted(passages)}
    data |= {k: v for k, v in (("disputed", disputed), ("unsettled", [*found.missing])) if v}
    objection = ""
    for _ in range(2 if passages else 0):
        try:
            extra = {"objection": objection} if objection else {}
            return notebook.finding(guide.ask(Prompt(CONCLUDE, data | extra, Conclusion)))
        except (RefusalError, BadReplyError) as error:
            objection = str(error)
            expedition.note(Step("refused", "", objection, explorer=0))
    if objection:
        raise WikiError(f"The navigator's model could not follow the rules: {objection}")
    return Finding()


def _point_out_figures(expedition: Expedition, found: Finding, question: str) -> None:
    """It may have been worked out rightly, so it is not refused."""
    for statement in (*found.statements, *found.disputes):
        grounds = " ".join(
            (question, *(f"{q.passage.text} {q.passage.quote}" for q in statement.quotes))
        )
        if unsupported := figures_in(statement.text) - numbers_in(grounds):
            figures = ", ".join(map(str, sorted(unsupported)))
            expedition.warn(
                f"What “{shorten(statement.text, 60)}” cites does not have {figures}. Check it."
            )
