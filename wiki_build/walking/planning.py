"""A chat model's first step: an answer from the best passages, or where each explorer starts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wiki_build.answering.query import Query, cut_to_fit
from wiki_build.answering.quotes import Quote
from wiki_build.answering.results import Step, Turn
from wiki_build.answering.search import best_matches
from wiki_build.models.failures import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import shorten, size
from wiki_build.walking.findings import Finding
from wiki_build.walking.instructions import PLAN, Plan, Route
from wiki_build.walking.navigator import Navigator
from wiki_build.walking.notebook import Notebook, RefusalError
from wiki_build.walking.scorer import ENTRY_PAGES, PageScorer
from wiki_build.walking.walk import Walk

# Sizes. A larger index is shown only in the rows that are nearest to the question.
_INDEX, _SUMMARY = 3000, 120
_MOST_ROWS = 60


class Start(NamedTuple):
    # So that it stands alone.
    question: str
    # What the first passages settle, and those of them that the explorers need.
    finding: Finding
    known: list[Quote]
    # They name pages by their ids. There are none if the question is settled.
    routes: list[Route]


def plan(walk: Walk, navigator: Navigator, history: Sequence[Turn], passages: list[Quote]) -> Start:
    scorer, notebook = walk.scorer, Notebook(walk.snapshot)
    ranked = [option.page for option in scorer.options([], _MOST_ROWS)]
    data = _data(walk, ranked, navigator.room, history)
    data["sections"] = notebook.sections(passages, names_pages=True)
    reply, finding = Plan(), Finding()
    try:
        reply = navigator.ask(Prompt(PLAN, data, Plan))
        finding = notebook.finding(reply)
    except (BadReplyError, RefusalError) as error:
        walk.note(Step("refused", "", str(error), explorer=0))
    question = (cut_to_fit(reply.question) if history else "") or scorer.query.text
    # A model may copy the empty route from the form of its reply.
    if finding.quotes and not finding.missing and set(reply.routes) <= {Route()}:
        return Start(question, finding, [], [])
    known = [*finding.quotes, *notebook.quotes(reply.keep)]
    return Start(question, finding, known, _routes(walk, reply, question, ranked))


def _routes(walk: Walk, reply: Plan, question: str, ranked: list[str]) -> list[Route]:
    """What the model got wrong, the best hits replace."""
    scorer, asked = walk.scorer, walk.scorer.query.text
    chosen = list(reply.routes[: walk.explorers])
    if sum(bool(route.question.strip()) for route in chosen) < 2:
        # It has not split the question, so each explorer left takes a lead of its own.
        chosen += [Route()] * (walk.explorers - len(chosen))
    pages = [scorer.page_at(route.page) or _best_hit(scorer, route.search) for route in chosen]
    spare = (page for page in ranked if page not in pages)
    routes = []
    for number, (route, page) in enumerate(zip(chosen, pages, strict=True)):
        if route.page and page is None:
            reason = f"There is no page “{shorten(route.page, 80)}”."
            walk.note(Step("refused", "", reason, explorer=0))
        part = cut_to_fit(route.question) if len(chosen) > 1 else ""
        part = question if part in ("", asked) else part
        if page is None or (page in pages[:number] and part == question):
            page = next(spare, None)
        routes += [Route(page, part)] if page else []
    return routes


def _best_hit(scorer: PageScorer, words: str) -> str | None:
    if not (words := cut_to_fit(words)):
        return None
    matches = best_matches(Query(scorer.snapshot, words, scorer.query.allowed_pages), 1)
    return matches[0].page if matches else None


def _data(walk: Walk, ranked: list[str], room: int, history: Sequence[Turn]) -> dict[str, Any]:
    cards = [walk.snapshot.cards[page] for page in ranked]
    hits = max(ENTRY_PAGES, walk.explorers)
    rows, room = [], min(_INDEX, room // 3)
    for card in cards[hits:]:
        row = card.path, card.title, shorten(card.summary, _SUMMARY)
        if (room := room - size("".join(row))) < 0:
            break
        rows.append(row)
    earlier = [{"question": turn.question, "answer": turn.answer} for turn in history]
    return {
        "question": walk.scorer.query.text,
        **({"earlier": earlier} if earlier else {}),
        "explorers": walk.explorers,
        "hits": [{"page": c.path, "title": c.title, "says": c.summary} for c in cards[:hits]],
        "index": rows,
    }
