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
from wiki_build.walking.compass import ENTRY_PAGES, Compass
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.findings import Finding
from wiki_build.walking.guide import Guide
from wiki_build.walking.instructions import PLAN, Plan, Route
from wiki_build.walking.notebook import Notebook, RefusalError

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


def plan(
    expedition: Expedition, guide: Guide, history: Sequence[Turn], passages: list[Quote]
) -> Start:
    compass, notebook = expedition.compass, Notebook(expedition.edition)
    ranked = [option.page for option in compass.options([], _MOST_ROWS)]
    data = _data(expedition, ranked, guide.room, history)
    data["sections"] = notebook.sections(passages, names_pages=True)
    reply, finding = Plan(), Finding()
    try:
        reply = guide.ask(Prompt(PLAN, data, Plan))
        finding = notebook.finding(reply)
    except (BadReplyError, RefusalError) as error:
        expedition.note(Step("refused", "", str(error), explorer=0))
    question = (cut_to_fit(reply.question) if history else "") or compass.query.text
    # A model may copy the empty route from the form of its reply.
    if finding.quotes and not finding.missing and set(reply.routes) <= {Route()}:
        return Start(question, finding, [], [])
    known = [*finding.quotes, *notebook.quotes(reply.keep)]
    return Start(question, finding, known, _routes(expedition, reply, question, ranked))


def _routes(expedition: Expedition, reply: Plan, question: str, ranked: list[str]) -> list[Route]:
    """What the model got wrong, the best hits replace."""
    compass, asked = expedition.compass, expedition.compass.query.text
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
    return routes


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
    rows, room = [], min(_INDEX, room // 3)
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
