"""From a question to an answer with its citations, its pages and its trail."""

from collections import defaultdict
from dataclasses import replace

from wiki_build.answering.browsing import matching
from wiki_build.answering.excerpts import as_read
from wiki_build.answering.findings import (
    Finding,
    with_decisions,
    with_disputes,
    with_filed_inferences,
)
from wiki_build.answering.freshness import verified
from wiki_build.answering.navigator.concluding import ModelAnswer
from wiki_build.answering.navigator.model import Navigator
from wiki_build.answering.query import Query, checked
from wiki_build.answering.quoting import quote_an_answer
from wiki_build.answering.ranking import Reranker
from wiki_build.answering.results import (
    MOST_EXPLORERS,
    Answer,
    Citation,
    Disagreement,
    OnStep,
    PageRead,
    Question,
    Spent,
    Turn,
)
from wiki_build.answering.rewriting import context_of, corrected, remembered, with_synonyms
from wiki_build.answering.scorer import ENTRY_PAGES, PageScorer
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.themes import themes
from wiki_build.answering.walk import Walk, walk_locally
from wiki_build.errors import UsageError, WikiError
from wiki_build.settings import Settings
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import UNSURE, listed, phrase

_MOST_SYNONYMS = 2
_CHANGES = {
    "changed": "{source} has changed at {words} since the last build.",
    "stale": "{source}, cited at {words}, has changed since the last build.",
    "superseded": "{source}, cited at {words}, is superseded or deprecated.",
    "missing": "{source}, cited at {words}, has gone, moved or become unreadable.",
}


def ask(snapshot: Snapshot, asked: Question, settings: Settings, on_step: OnStep | None) -> Answer:
    text, allowed = checked(asked.question), matching(snapshot, asked.filters)
    if not 1 <= asked.explorers <= MOST_EXPLORERS:
        raise UsageError(f"{asked.explorers} explorers cannot be sent. Give 1 to {MOST_EXPLORERS}.")
    asked = replace(asked, history=remembered(asked.history))
    if not snapshot.generation.search_version or allowed == frozenset():
        nothing = phrase("Nothing found.", detect_language(text))
        history = remembered([*asked.history, Turn(text)])
        number = snapshot.generation.number
        return Answer(False, nothing, [], [], [], generation=number, history=history)
    synonyms = with_synonyms(text, settings.synonyms)[:_MOST_SYNONYMS]
    typed, text = text, text if synonyms else corrected(snapshot, text, completes=False)
    context = context_of(snapshot, text, asked.history, synonyms)
    scorer = PageScorer(Query(snapshot, text, allowed, context))
    walk = Walk(scorer, asked.explorers, settings.asking.pages, on_step)

    if overall := themes(walk, typed, allowed):
        return _answer(walk, asked, overall, True, Spent())
    reranker = Reranker(snapshot, settings.asking.reranker, text)
    finding, navigator = None, None
    if (model := settings.models.navigator) and not asked.local:
        try:
            navigator = Navigator(model, settings, snapshot.project)
            finding = ModelAnswer(walk, navigator, reranker).find(asked.history)
        except WikiError as error:
            walk = walk.afresh(f"Answered without the model. {error}")
    is_local = finding is None
    if finding is None:
        walk_locally(walk)
        finding = quote_an_answer(walk, reranker)
    if text != typed:
        walk.warn(walk.say("The question was read as “{words}”.", words=text))
    if reranker.failure:
        walk.warn(f"Answered without the reranker, and so less well. {reranker.failure}")
    return _answer(walk, asked, finding, is_local, navigator.spent if navigator else Spent())


def _answer(walk: Walk, asked: Question, finding: Finding, is_local: bool, spent: Spent) -> Answer:
    snapshot, query = walk.snapshot, walk.scorer.query
    walked = [option.page for option in walk.ranked]
    seen = [*dict.fromkeys([*walked, *walk.glimpsed])]
    if found := finding.is_sure and bool(finding.quotes):
        finding = with_disputes(query, finding, seen)
        finding = with_decisions(query, finding, is_quoted=is_local)
        finding = with_filed_inferences(query, finding)
    text, quotes = finding.as_text(walk.language), finding.quotes
    cited = [quote.page for quote in quotes if quote.page]
    # Passages that are merely close say less about a page than the walk does.
    leading = cited if found else cited[:1]
    cards = [snapshot.cards[page] for page in dict.fromkeys([*leading, *seen, *cited])]
    pages = [PageRead(card.path, card.title, card.sources) for card in cards]
    for page in dict.fromkeys(page for page in cited if page not in walked):
        walk.note("search", walk.say("one of its passages fits"), page)
    citations = [replace(quote.citation(), text=as_read(quote)) for quote in quotes]
    if asked.verify:
        citations = [verified(snapshot, citation) for citation in citations]
    _warn_of_changes(walk, citations)
    if found:
        walk.note("answer", walk.say("passages cited: {count}", count=len(quotes)))
    else:
        text = f"{walk.say(UNSURE)}\n\n{text}" if quotes else _not_found(walk, pages)
        walk.note("give_up", walk.say("nothing answers it"))
    walk.report()
    paths = tuple(dict.fromkeys(citation.page for citation in citations if citation.page))
    turn = Turn(query.text, text, paths) if found else Turn(query.text, text.partition("\n")[0])
    return Answer(
        found=found,
        answer=text,
        citations=citations,
        pages=pages,
        trail=walk.trail,
        disagreements=[Disagreement(d.text, finding.numbers_of(d)) for d in finding.disputes],
        warnings=walk.warnings,
        policy="local" if is_local else "model",
        model=spent,
        generation=snapshot.generation.number,
        history=remembered([*asked.history, turn]),
        confidence="high" if found else "low" if quotes else "none",
    )


def _warn_of_changes(walk: Walk, citations: list[Citation]) -> None:
    marks: dict[tuple[str, str], str] = defaultdict(str)
    for number, citation in enumerate(citations, 1):
        state: str = citation.state if citation.state in _CHANGES else citation.status
        if state:
            marks[citation.original or citation.source, state] += f"[{number}]"
    for (source, state), words in marks.items():
        warning = walk.say(_CHANGES[state], source=source, words=words)
        advice = walk.say(" Run `wiki build`, and ask again.")
        walk.warn(warning + advice * (state != "superseded"))


def _not_found(walk: Walk, pages: list[PageRead]) -> str:
    nearest = listed([f"“{page.title}”" for page in pages[:ENTRY_PAGES]], walk.language)
    tried = " Neither the pages read ({count}) nor a wider search of the sources gave an answer."
    return (
        walk.say("Nothing found.")
        + walk.say(tried, count=len(pages))
        + walk.say(" The nearest pages are {words}.", words=nearest)
    )
