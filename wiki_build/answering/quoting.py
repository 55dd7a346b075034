"""An answer without a chat model: the passages that answer, or else the closest ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from wiki_build.answering.excerpts import excerpts
from wiki_build.answering.findings import Finding, Statement
from wiki_build.answering.forms import parts_of
from wiki_build.answering.quotes import Quote
from wiki_build.answering.ranking import Candidate, PassageScorer, Ranking, Reranker
from wiki_build.answering.rewriting import leans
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


class Choice:
    """The passages to quote for one part of a question, and whether the wiki stands behind them."""

    def __init__(self, ranking: Ranking, walked: Sequence[Option]) -> None:
        self.ranking, self.ranked = ranking, ranking.best()
        self.quotes: list[Quote] = []
        self.features: dict[str, float] = {}
        # The dates, versions and names in the question that the quotes lack.
        self.lacking: list[str] = []
        self.is_sure = False
        if self.ranked:
            self._choose(walked)

    def _choose(self, walked: Sequence[Option]) -> None:
        query, (best, *others) = self.ranking.query, _distinct(self.ranked)
        steps = _steps(self.ranking.scorer, best.quote, walked)
        rivals = (each.quote for each in others if each.score - best.score >= math.log(_RIVAL))
        further = (quote for quote in rivals if quote not in steps and _says_something(quote))
        self.quotes = [best.quote, *steps, *further][: max(_MOST_QUOTES, len(steps) + 1)]
        self.features = features_of(query, self.ranked, self.quotes)
        self.lacking = lacking(query, self.quotes)
        current = [quote for quote in self.quotes if not quote.is_old]
        is_doubtful = self.lacking or best.quote not in current or is_vague(query, current)
        self.is_sure = is_sure(self.features) and not is_doubtful
        if not steps and best.quote in current:
            # Of close rivals, a current one that gives the figure which is asked for comes first.
            self.quotes.sort(key=lambda quote: quote not in current or is_vague(query, [quote]))

    def follow_feedback(self, walk: Walk, is_part: bool) -> None:
        """People may have said which pages answer the question."""
        scorer, found = self.ranking.scorer, self.quotes if self.is_sure else []
        corrected = scorer.led.corrected
        if found and (is_part or set(corrected) <= {q.page for q in found[: len(corrected)]}):
            return
        pages = [page for page in (corrected if found else scorer.led.aliases) if page in walk.read]
        if best := [each.quote for each in scorer.best_on(pages)][: 1 if is_part else None]:
            walk.warn(walk.say("Earlier feedback led to these passages."))
            self.quotes, self.is_sure = [*dict.fromkeys([*best, *found])][:_MOST_QUOTES], True


def quote_an_answer(walk: Walk, reranker: Reranker) -> Finding:
    choices = choose(walk, reranker)
    if not any(choice.is_sure for choice in choices):
        return closest(walk, choices)
    statements: list[Statement] = []
    for choice in (choice for choice in choices if choice.is_sure):
        given = [quote for statement in statements for quote in statement.quotes]
        quotes = [quote for quote in choice.quotes if quote not in given]
        statements += excerpts(choice.ranking, quotes, is_answer=True)
    missing = (choice.ranking.query.text.strip() for choice in choices if not choice.is_sure)
    return Finding(tuple(statements), missing=tuple(missing))


def closest(walk: Walk, choices: Sequence[Choice]) -> Finding:
    """Several parts of a question take turns."""
    near = [choice for choice in choices if is_near(choice.ranked)]
    turns = ((place, e) for choice in near for place, e in enumerate(_distinct(choice.ranked)))
    quotes, filled = list[Quote](), 0
    for _, candidate in sorted(turns, key=lambda turn: turn[0])[:_MOST_CLOSEST]:
        filled += len(candidate.quote.passage.quote)
        if filled <= _CLOSEST_SIZE or len(quotes) < _MOST_QUOTES:
            quotes.append(candidate.quote)
    for choice in near:
        if words := ", ".join(f"“{each}”" for each in choice.lacking):
            walk.warn(walk.say("The closest passages do not mention {words}.", words=words))
    statements = excerpts(near[0].ranking, quotes, is_answer=False) if near else []
    return Finding(tuple(statements), is_sure=False)


def choose(walk: Walk, reranker: Reranker) -> list[Choice]:
    """One for each part of the question."""
    whole, choices = walk.scorer.query, list[Choice]()
    parts = parts_of(whole.text)
    for part in parts or [whole.text]:
        pages, walked = walk.scorer, walk.ranked
        if parts:
            # A later part may say "it" for what an earlier one names.
            is_leaning = bool(choices) and leans(part)
            texts = {whole.text: _WHOLE if is_leaning else _WHOLE / 3}
            context = replace(whole.context, texts=texts, wordings=[*texts] if is_leaning else [])
            pages, walked = PageScorer(whole.turned_to(part, context)), []
        asked = f"{part}?" if parts and not part.endswith(("?", "？")) else part
        ranking = Ranking(PassageScorer(pages.query, pages.first_scores), reranker, asked)
        ranking.nominate(walk.read, 1 / math.sqrt(len(parts) or 1))
        choice = Choice(ranking, walked)
        if not choice.is_sure:
            walk.note_wider_search()
            if wider := ranking.scorer.left_out():
                ranking.add(wider)
                choice = Choice(ranking, walked)
        choice.follow_feedback(walk, bool(parts))
        choices.append(choice)
    return choices


def _steps(scorer: PassageScorer, best: Quote, walked: Sequence[Option]) -> list[Quote]:
    """For a question that needs several pages: the passages on the others."""
    query, terms = scorer.query, scorer.query.terms
    sure = list(takewhile(lambda option: option.chance >= _SURE_CHANCE, walked))
    if best.page not in [option.page for option in sure]:
        return []

    def held(quote: Quote) -> frozenset[str]:
        return terms.held_by(" ".join((*quote.context, quote.text)))

    steps, covered, needed = list[Quote](), held(best), set[str]()
    for option in (option for option in sure if option.page != best.page):
        own = [each.quote for each in scorer.all_on(option.page)]
        links = [o for o in sure if option.page in (o.page, o.origin) and o.odds >= _SURE_ODDS]
        title = query.snapshot.cards[option.page].title.partition(" (")[0]
        if not own or not (links or fold(title) in fold(query.text)):
            continue
        bridges = [fold(link.bridge.strip("`")) for link in links if link.origin == option.page]
        naming = [quote for quote in own if any(name in fold(quote.text) for name in bridges)]
        steps.append(max(naming or own, key=lambda quote: terms.share(held(quote) - covered)))
        if terms.own_share(held(steps[-1]) - covered) >= _NEW_SHARE:
            needed |= {option.page, option.origin}
        covered |= held(steps[-1])
    # A step that adds none of the question's words is given only as the way to one that does.
    return [step for step in steps if step.page in needed]


def _says_something(quote: Quote) -> bool:
    """Unlike a link's title or a footer."""
    return quote.passage.is_code or size(quote.text) > 40 or bool(_STATES.search(quote.text))


def _distinct(ranked: Sequence[Candidate]) -> list[Candidate]:
    """A short text, such as "Yes.", is no copy of another."""
    firsts: dict[object, Candidate] = {}
    for each in ranked:
        firsts.setdefault(fold(each.quote.text) if size(each.quote.text) > 60 else each.quote, each)
    return list(firsts.values())
