"""An answer without a chat model: the passages that answer, or else the closest ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from wiki_build.answering.evidence import Evidence, Reader, from_sources
from wiki_build.answering.excerpts import excerpts
from wiki_build.answering.findings import Finding, Statement
from wiki_build.answering.follow_ups import Context, leans
from wiki_build.answering.forms import parts_of
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote
from wiki_build.answering.ranking import Ranking, Reranker, is_old
from wiki_build.answering.scorer import Option, PageScorer
from wiki_build.answering.sureness import features_of, is_near, is_sure, is_vague, lacking
from wiki_build.answering.walk import Walk
from wiki_build.text.language import fold, size

# A further quote must be at least this likely, as a share of the first one's odds.
_RIVAL = 0.2
_MOST_QUOTES, _MOST_CLOSEST, _CLOSEST_SIZE = 3, 5, 1200
# Of a page that the walk takes for a step of the answer: its chance, and its link's odds.
_SURE_CHANCE, _SURE_ODDS = 0.25, 3
# The least share of a question that is worth a step.
_NEW_SHARE = 0.1
# How much the whole question counts beside one of its parts.
_WHOLE = 0.5
_STATES = re.compile(r"\d|[.!。！]\W*$")


@dataclass(frozen=True)
class Choice:
    ranking: Ranking
    ranked: list[Evidence]
    chosen: list[Evidence]
    features: dict[str, float]
    is_sure: bool
    # Why it is not, where that can be said.
    doubt: str = ""


def quote_an_answer(walk: Walk, reranker: Reranker, context: Context) -> Finding:
    choices = choose(walk, reranker, context)
    if not any(choice.is_sure for choice in choices):
        return closest(walk, choices)
    statements, missing = list[Statement](), []
    for choice in choices:
        if choice.is_sure:
            given = [quote for statement in statements for quote in statement.quotes]
            quotes = [each.quote for each in choice.chosen if each.quote not in given]
            statements += excerpts(choice.ranking, quotes, True)
        else:
            missing.append(choice.ranking.reader.query.text.strip())
    return Finding(tuple(statements), missing=tuple(missing))


def closest(walk: Walk, choices: Sequence[Choice]) -> Finding:
    """Several parts of a question take turns."""
    near = [choice for choice in choices if is_near(choice.ranked)]
    turns = ((place, e) for choice in near for place, e in enumerate(_distinct(choice.ranked)))
    quotes, filled = list[Quote](), 0
    for _, evidence in sorted(turns, key=lambda turn: turn[0])[:_MOST_CLOSEST]:
        filled += len(evidence.quote.passage.quote)
        quotes += [evidence.quote] * (filled <= _CLOSEST_SIZE or len(quotes) < _MOST_QUOTES)
    for doubt in filter(None, (choice.doubt for choice in near)):
        walk.warn(doubt)
    statements = excerpts(near[0].ranking, quotes, False) if near else []
    return Finding(tuple(statements), is_sure=False)


def choose(walk: Walk, reranker: Reranker, context: Context) -> list[Choice]:
    """One for each part of the question."""
    scorer, query = walk.scorer, walk.scorer.query
    parts, choices = parts_of(query.text), list[Choice]()
    for part in parts or [query.text]:
        own, wordings, page_scores = query, [part, *context.wordings], scorer.first_scores
        if parts:
            # A later part may say "it" for what an earlier one names.
            is_leaning = bool(choices) and leans(part)
            whole = {query.text: _WHOLE if is_leaning else _WHOLE / 3}
            own = Query(query.snapshot, part, query.allowed_pages, whole)
            asked = part if part.endswith(("?", "？")) else f"{part}?"
            wordings = [asked, query.text] if is_leaning else [asked]
            page_scores = PageScorer(query.snapshot, own, context.favoured).first_scores
        ranking = Ranking(Reader(own, page_scores), reranker, wordings, context.said)
        ranking.nominate([*walk.read], 1 / math.sqrt(len(parts) or 1))
        choice = _choose(walk, ranking, [] if parts else walk.ranked)
        if not choice.is_sure:
            walk.note_wider_search()
            if wider := from_sources(ranking.reader):
                ranking.add(wider)
                choice = _choose(walk, ranking, [] if parts else walk.ranked)
        choices.append(_by_feedback(walk, choice, bool(parts)))
    return choices


def _choose(walk: Walk, ranking: Ranking, walked: Sequence[Option]) -> Choice:
    if not (ranked := ranking.best()):
        return Choice(ranking, [], [], {}, False)
    query, best = ranking.reader.query, ranked[0]
    rivals = [each for each in _distinct(ranked) if each.score - best.score >= math.log(_RIVAL)]
    steps = _steps(ranking, ranked, walked)
    further = (each for each in rivals[1:] if each not in steps and _says_something(each))
    chosen = [best, *steps, *further]
    chosen = chosen[: max(_MOST_QUOTES, len(steps) + 1)]
    features, doubt = features_of(query, ranked, chosen), ""
    if missing := lacking(query, chosen):
        words = ", ".join(f"“{each}”" for each in missing)
        doubt = walk.say("The closest passages do not mention {words}.", words=words)
    holds = is_sure(features) and not (
        doubt or is_old(query.snapshot, best.quote) or is_vague(query, chosen)
    )
    if not steps:
        # Of close rivals, one that gives the figure which is asked for comes first.
        chosen.sort(key=lambda each: is_vague(query, [each]))
    return Choice(ranking, ranked, chosen, features, holds, doubt)


def _steps(ranking: Ranking, ranked: list[Evidence], walked: Sequence[Option]) -> list[Evidence]:
    """For a question that needs several pages: the passages on the others."""
    reader, terms = ranking.reader, ranking.reader.query.terms
    sure = list(takewhile(lambda option: option.chance >= _SURE_CHANCE, walked))
    if ranked[0].quote.page not in [option.page for option in sure]:
        return []

    def held(evidence: Evidence) -> frozenset[str]:
        context = evidence.quote.context(reader.snapshot)
        return terms.held_by(" ".join((*context, evidence.quote.passage.text)))

    chosen, covered, needed = list[Evidence](), held(ranked[0]), set[str]()
    scored = {each.quote: each for each in ranked}
    for option in (option for option in sure if option.page != ranked[0].quote.page):
        own = [scored.get(each.quote, each) for each in reader.evidence_on(option.page)]
        links = [o for o in sure if option.page in (o.page, o.origin) and o.odds >= _SURE_ODDS]
        bridges = [fold(link.bridge.strip("`")) for link in links if link.origin == option.page]
        naming = [e for e in own if any(name in fold(e.quote.passage.text) for name in bridges)]
        step = max(naming or own, key=lambda e: terms.share(held(e) - covered), default=None)
        gain = terms.own_share(held(step) - covered) if step else 0
        title = reader.snapshot.cards[option.page].title.partition(" (")[0]
        if step and (links or fold(title) in fold(reader.query.text)):
            chosen, covered = [*chosen, step], covered | held(step)
            needed |= {option.page, option.origin} if gain >= _NEW_SHARE else set()
    # A step that adds none of the question's words is given only as the way to one that does.
    return [step for step in chosen if step.quote.page in needed]


def _by_feedback(walk: Walk, choice: Choice, is_part: bool) -> Choice:
    """People may have said which pages answer the question."""
    reader, found = choice.ranking.reader, choice.chosen if choice.is_sure else []
    led, quoted = reader.led, [each.quote.page for each in found]
    if found and (is_part or set(led.corrected) <= set(quoted[: len(led.corrected)])):
        return choice
    pages = [page for page in (led.corrected if found else led.aliases) if page in walk.read]
    if not (best := reader.best_on(pages)[: 1 if is_part else _MOST_QUOTES]):
        return choice
    walk.warn(walk.say("Earlier feedback led to these passages."))
    rest = (each for each in found if each.quote not in [first.quote for first in best])
    return replace(choice, chosen=[*best, *rest][:_MOST_QUOTES], is_sure=True)


def _says_something(evidence: Evidence) -> bool:
    """Unlike a link's title or a footer."""
    passage = evidence.quote.passage
    return passage.is_code or size(passage.text) > 40 or bool(_STATES.search(passage.text))


def _distinct(ranked: Sequence[Evidence]) -> list[Evidence]:
    """A short text, such as "Yes.", is no copy of another."""
    firsts: dict[object, Evidence] = {}
    for each in ranked:
        text = each.quote.passage.text
        firsts.setdefault(fold(text) if size(text) > 60 else each.quote, each)
    return list(firsts.values())
