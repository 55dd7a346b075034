"""Answering with a chat model: from the best passages, or else from what its explorers find."""

from collections.abc import Sequence

from wiki_build.answering.quotes import Quote
from wiki_build.answering.results import Step, Turn
from wiki_build.errors import WikiError
from wiki_build.models.failures import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import size
from wiki_build.walking.briefing import best_passages, choices_for
from wiki_build.walking.evidence import Reader
from wiki_build.walking.findings import Finding
from wiki_build.walking.follow_ups import Context
from wiki_build.walking.instructions import CONCLUDE, Conclusion
from wiki_build.walking.merging import distinct, merged
from wiki_build.walking.navigator import Navigator
from wiki_build.walking.notebook import Notebook, RefusalError
from wiki_build.walking.parallel import ExplorerPool
from wiki_build.walking.planning import Start, plan
from wiki_build.walking.quoting import closest
from wiki_build.walking.ranking import Reranker
from wiki_build.walking.supporting import supported
from wiki_build.walking.walk import Walk
from wiki_build.walking.widening import from_sources

_LARGEST_PROMPT = 12_000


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
