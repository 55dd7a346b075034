"""What a chat model starts from: the passages that an answer without it would choose among."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from wiki_build.answering.quotes import Quote
from wiki_build.text.language import size
from wiki_build.walking.excerpts import excerpts
from wiki_build.walking.follow_ups import Context
from wiki_build.walking.local_policy import walk_locally
from wiki_build.walking.quoting import Choice, choose
from wiki_build.walking.ranking import Reranker
from wiki_build.walking.scorer import PageScorer
from wiki_build.walking.walk import Walk

_PASSAGES = 14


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
