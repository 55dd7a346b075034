"""From a question to an answer with its citations, its pages and its trail."""

from collections import defaultdict
from dataclasses import replace

from wiki_build.answering.edition import Edition
from wiki_build.answering.filtering import matching
from wiki_build.answering.query import Query, checked
from wiki_build.answering.results import (
    MOST_EXPLORERS,
    Answer,
    Citation,
    OnStep,
    PageRead,
    Question,
    Spent,
    Step,
    Turn,
)
from wiki_build.answering.spelling import corrected, with_synonyms
from wiki_build.errors import UsageError, WikiError
from wiki_build.settings import Settings
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import UNSURE, listed, phrase
from wiki_build.walking.compass import ENTRY_PAGES, Compass
from wiki_build.walking.concluding import ask_the_model
from wiki_build.walking.decisions import with_decisions
from wiki_build.walking.disputes import disputes_over
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.filed import filed_inferences
from wiki_build.walking.findings import Finding
from wiki_build.walking.follow_ups import context_of, remembered
from wiki_build.walking.guide import Guide
from wiki_build.walking.local_policy import walk_locally
from wiki_build.walking.merging import merged, written
from wiki_build.walking.quoting import quote_an_answer
from wiki_build.walking.ranking import Reranker
from wiki_build.walking.verifying import verified

_MOST_SYNONYMS = 2
_CHANGES = {
    "changed": "{source} has changed at {words} since the last build.",
    "stale": "{source}, cited at {words}, has changed since the last build.",
    "superseded": "{source}, cited at {words}, is superseded or deprecated.",
    "missing": "{source}, cited at {words}, has gone, moved or become unreadable.",
}


def ask(edition: Edition, asked: Question, settings: Settings, on_step: OnStep | None) -> Answer:
    text, allowed = checked(asked.question), matching(edition, asked.filters)
    if not 1 <= asked.explorers <= MOST_EXPLORERS:
        raise UsageError(f"{asked.explorers} explorers cannot be sent. Give 1 to {MOST_EXPLORERS}.")
    asked = replace(asked, history=remembered(asked.history))
    if not edition.generation.search_version or allowed == frozenset():
        nothing = phrase("Nothing found.", detect_language(text))
        history = remembered([*asked.history, Turn(text)])
        number = edition.generation.number
        return Answer(False, nothing, [], [], [], generation=number, history=history)
    synonyms = with_synonyms(text, settings.synonyms)[:_MOST_SYNONYMS]
    typed, text = text, text if synonyms else corrected(edition, text, completes=False)
    context = context_of(edition, text, asked.history, synonyms)
    compass = Compass(edition, Query(edition, text, allowed, context.texts), context.favoured)
    expedition = Expedition(compass, asked.explorers, settings.asking.pages, on_step)

    reranker = Reranker(edition, settings.asking.reranker, text)
    finding, guide = None, None
    if (model := settings.models.navigator) and not asked.local:
        try:
            guide = Guide(model, settings, edition.project)
            finding = ask_the_model(expedition, guide, reranker, context, asked.history)
        except WikiError as error:
            expedition = expedition.afresh(f"Answered without the model. {error}")
    is_local = finding is None
    if finding is None:
        walk_locally(expedition)
        finding = quote_an_answer(expedition, reranker, context)
    if text != typed:
        expedition.warn(expedition.say("The question was read as “{words}”.", words=text))
    if reranker.failure:
        expedition.warn(f"Answered without the reranker, and so less well. {reranker.failure}")
    return _answer(expedition, asked, finding, is_local, guide.spent if guide else Spent())


def _answer(
    expedition: Expedition, asked: Question, finding: Finding, is_local: bool, spent: Spent
) -> Answer:
    edition, query = expedition.edition, expedition.compass.query
    walked, language = [option.page for option in expedition.ranked], detect_language(query.text)
    seen = [*dict.fromkeys([*walked, *expedition.glimpsed])]
    if found := finding.is_sure and bool(finding.quotes):
        finding = merged([finding, disputes_over(edition, query.terms, finding.quotes, seen)])
        finding = with_decisions(edition, query.text, finding, is_quoted=is_local)
        finding = merged([finding, filed_inferences(edition, query.text, query.terms, finding)])
    text, quotes, disagreements = written(finding, language)
    cited = [quote.page for quote in quotes if quote.page]
    # Passages that are merely close say less about a page than the walk does.
    cards = [
        edition.cards[p] for p in dict.fromkeys([*cited[: None if found else 1], *seen, *cited])
    ]
    pages = [PageRead(card.path, card.title, card.sources) for card in cards]
    for page in dict.fromkeys(page for page in cited if page not in walked):
        expedition.note(
            Step("search", page, expedition.say("one of its passages fits"), explorer=0)
        )
    citations = [quote.citation(edition) for quote in quotes]
    if asked.verify:
        citations = [verified(edition, citation) for citation in citations]
    _warn_of_changes(expedition, citations)
    if found:
        reason = expedition.say("passages cited: {count}", count=len(quotes))
    else:
        text = f"{phrase(UNSURE, language)}\n\n{text}" if quotes else _not_found(expedition, pages)
        reason = expedition.say("nothing answers it")
    expedition.note(Step("answer" if found else "give_up", "", reason, explorer=0))
    expedition.report()
    paths = tuple(dict.fromkeys(citation.page for citation in citations if citation.page))
    turn = Turn(query.text, text, paths) if found else Turn(query.text, text.partition("\n")[0])
    return Answer(
        found=found,
        answer=text,
        citations=citations,
        pages=pages,
        trail=expedition.trail,
        disagreements=disagreements,
        warnings=expedition.warnings,
        policy="local" if is_local else "model",
        model=spent,
        generation=edition.generation.number,
        history=remembered([*asked.history, turn]),
        confidence="high" if found else "low" if quotes else "none",
    )


def _warn_of_changes(expedition: Expedition, citations: list[Citation]) -> None:
    marks: dict[tuple[str, str], str] = defaultdict(str)
    for number, citation in enumerate(citations, 1):
        state: str = citation.state if citation.state in _CHANGES else citation.status
        if state:
            marks[citation.original or citation.source, state] += f"[{number}]"
    for (source, state), words in marks.items():
        warning = expedition.say(_CHANGES[state], source=source, words=words)
        advice = expedition.say(" Run `wiki build`, and ask again.")
        expedition.warn(warning + advice * (state != "superseded"))


def _not_found(expedition: Expedition, pages: list[PageRead]) -> str:
    language = detect_language(expedition.compass.query.text)
    nearest = listed([f"“{page.title}”" for page in pages[:ENTRY_PAGES]], language)
    tried = " Neither the pages read ({count}) nor a wider search of the sources gave an answer."
    return (
        expedition.say("Nothing found.")
        + expedition.say(tried, count=len(pages))
        + expedition.say(" The nearest pages are {words}.", words=nearest)
    )
