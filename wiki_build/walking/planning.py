"""A chat model's first step: where each explorer starts, and with which part of the question."""

from collections.abc import Sequence
from typing import Any

from wiki_build.answering.query import Query, cut_to_fit
from wiki_build.answering.results import Step, Turn
from wiki_build.answering.search import best_matches
from wiki_build.models.failures import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import shorten, size
from wiki_build.walking.compass import ENTRY_PAGES, Compass
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.guide import Guide
from wiki_build.walking.instructions import PLAN, Plan, Route

# Sizes. A larger index is shown only in the rows that are nearest to the question.
_INDEX, _SUMMARY = 5000, 200
_MOST_ROWS = 60


def plan(expedition: Expedition, guide: Guide, history: Sequence[Turn]) -> Plan:
    """Its routes name pages by their ids. What the model got wrong, the best hits replace."""
    compass, asked = expedition.compass, expedition.compass.query.text
    ranked = [option.page for option in compass.options([], _MOST_ROWS)]
    try:
        reply = guide.ask(Prompt(PLAN, _data(expedition, ranked, guide.room, history), Plan))
    except BadReplyError as error:
        expedition.note(Step("refused", "", str(error), explorer=0))
        reply = Plan(routes=())
    question = (cut_to_fit(reply.question) if history else "") or asked
    chosen = list(reply.routes[: expedition.explorers])
    if sum(bool(route.question.strip()) for route in chosen) < 2:
        # It has not split the question, so each explorer left takes a lead of its own.
        chosen += [Route()] * (expedition.explorers - len(chosen))
    pages = [compass.page_at(route.page) or _best_hit(compass, route.search) for route in chosen]
    spare = (page for page in ranked if page not in pages)
    routes = []
    for number, (route, page) in enumerate(zip(chosen, pages, strict=True)):
        if route.page and page is None:
            reason = f"There is no page “{shorten(route.page, 80)}”."
            expedition.note(Step("refused", "", reason, explorer=0))
        part = cut_to_fit(route.question) if len(chosen) > 1 else ""
        part = question if part in ("", asked) else part
        if page is None or (page in pages[:number] and part == question):
            page = next(spare, None)
        routes += [Route(page, part)] if page else []
    return Plan(question=question, routes=tuple(routes))


def _best_hit(compass: Compass, words: str) -> str | None:
    if not (words := cut_to_fit(words)):
        return None
    matches = best_matches(Query(compass.edition, words, compass.query.allowed_pages), 1)
    return matches[0].page if matches else None


def _data(
    expedition: Expedition, ranked: list[str], room: int, history: Sequence[Turn]
) -> dict[str, Any]:
    cards = [expedition.edition.cards[page] for page in ranked]
    hits = max(ENTRY_PAGES, expedition.explorers)
    rows, room = [], min(_INDEX, room // 2)
    for card in cards[hits:]:
        row = card.path, card.title, shorten(card.summary, _SUMMARY)
        if (room := room - size("".join(row))) < 0:
            break
        rows.append(row)
    earlier = [{"question": turn.question, "answer": turn.answer} for turn in history]
    return {
        "question": expedition.compass.query.text,
        **({"earlier": earlier} if earlier else {}),
        "explorers": expedition.explorers,
        "hits": [{"page": c.path, "title": c.title, "says": c.summary} for c in cards[:hits]],
        "index": rows,
    }
