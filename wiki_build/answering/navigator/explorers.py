"""The explorers that a chat model steers. Code checks each action before it is taken."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from wiki_build.answering.evidence import Reader
from wiki_build.answering.findings import Finding
from wiki_build.answering.navigator.model import (
    PLAN,
    STEP,
    CalledOffError,
    Move,
    Navigator,
    Notebook,
    OutOfTimeError,
    Plan,
    RefusalError,
    Route,
)
from wiki_build.answering.query import Query, cut_to_fit
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.results import Step, Turn
from wiki_build.answering.scorer import ENTRY_PAGES, PageScorer
from wiki_build.answering.search import best_matches
from wiki_build.answering.walk import Explorer, Walk
from wiki_build.errors import WikiError
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.channel import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.language import fold, one_line, shorten, size
from wiki_build.text.sentences import split_sentences

_MOST_REFUSALS = 3
_HITS = 5
# Sizes: of the page that it is on, of one that it has left, of another explorer's, and of a hint.
_OPEN_PAGE, _LEFT_PAGE, _OTHERS_PAGE, _HINT = 6000, 1200, 500, 200
# Of the passages that it keeps from one page.
_KEPT = 3000
# With less room than this, all of those shrink.
_FULL_ROOM = 20_000
# Sizes. A larger index is shown only in the rows that are nearest to the question.
_INDEX, _SUMMARY = 3000, 120
_MOST_ROWS = 60
# Once the question is answered, the calls in flight get this many times the slowest call so far.
_GRACE, _LEAST_GRACE = 2, 2.0


class LostError(WikiError):
    """The model keeps breaking the rules of the walk."""


class ModelPolicy:
    def __init__(
        self, explorer: Explorer, scorer: PageScorer, navigator: Navigator, known: list[Quote]
    ) -> None:
        """`scorer` is for the explorer's own question. It always sees the `known` passages."""
        self._explorer, self._scorer, self._navigator = explorer, scorer, navigator
        self._walk, self._snapshot = explorer.walk, scorer.snapshot
        self._reader = Reader(scorer.query)
        self._notebook, self._known = Notebook(self._snapshot), known
        self._scale = min(1, navigator.room / _FULL_ROOM)
        self._kept: set[int] = set()
        self._done: list[str] = []
        # Pages from its last search, each with a hint at why; or None before any search.
        self._hits: dict[str, str] | None = None
        self._objection = ""

    def explore(self) -> None:
        explorer, refusals = self._explorer, 0
        # Enough to search or go back before every page, and then to answer.
        for turns_left in range(2 * self._walk.pages_each, -1, -1):
            try:
                move = self._navigator.ask(
                    Prompt(STEP, self._view(turns_left), Move), self._is_wanted
                )
                self._objection = ""
                if self._take(move, turns_left):
                    return
            except (RefusalError, BadReplyError) as error:
                self._objection, refusals = str(error), refusals + 1
                explorer.note("refused", self._objection)
                if refusals == _MOST_REFUSALS:
                    break
        raise LostError(f"The navigator's model could not follow the rules: {self._objection}")

    def _is_wanted(self) -> bool:
        return not self._walk.is_recalled and self._walk.is_out(self._explorer.number)

    def _take(self, move: Move, turns_left: int) -> bool:
        """True if the walk ends with it."""
        explorer, reason = self._explorer, shorten(one_line(move.reason), 2 * _HINT)
        self._kept.update(move.keep)
        if not self._walk.is_out(explorer.number):
            return True
        if move.action == "answer":
            if not (finding := self._notebook.finding(move)).quotes:
                raise RefusalError("The answer is empty. State what you found, or give up.")
            explorer.finding = finding
        if move.action in ("answer", "give_up"):
            explorer.note(move.action, reason)
            return True
        if self._walk.is_recalled:
            return True
        if not turns_left or not (explorer.pages_left or move.action == "back"):
            raise RefusalError("No more can be read. Answer, or give up.")
        if move.action == "search":
            self._search(cut_to_fit(move.query), reason)
        elif move.action == "back":
            self._go_back(self._page_at(move.page), reason)
        else:
            self._navigate(self._page_at(move.page), reason)
        return False

    def _navigate(self, page: str, reason: str) -> None:
        explorer, path = self._explorer, self._snapshot.cards[page].path
        if page in explorer.route:
            raise RefusalError(f"You have read {path} already. Choose another page, or answer.")
        origin = explorer.at if explorer.at and self._scorer.leads_to(explorer.at, page) else ""
        if not explorer.go(page, origin, reason):
            raise RefusalError("No more can be read. Answer, or give up.")
        self._done.append(f"navigate {path}")

    def _go_back(self, page: str, reason: str) -> None:
        action = f"back {self._snapshot.cards[page].path}"
        if page not in self._walk.read:
            raise RefusalError("That page has not been read. Use `navigate` for a new one.")
        if page == self._explorer.at or self._done[-3:].count(action):
            raise RefusalError("You are going round in circles. Choose a new page, or answer.")
        self._explorer.return_to(page, reason)
        self._done.append(action)

    def _search(self, text: str, reason: str) -> None:
        action = f"search {text}"
        if not text or fold(action) in map(fold, self._done):
            raise RefusalError("A search needs a `query` that you have not tried yet.")
        read = self._walk.read
        query = Query(self._snapshot, text, self._scorer.query.allowed_pages)
        matches = [m for m in best_matches(query, len(read) + _HITS) if m.page not in read]
        self._hits = {
            page: quote_at(self._snapshot, page, position).passage.text
            for page, position, _ in matches[:_HITS]
        }
        self._explorer.note("search", f"“{text}”: {reason}" if reason else f"“{text}”")
        self._done.append(action)

    def _page_at(self, path: str) -> str:
        if (page := self._scorer.page_at(path)) is None:
            raise RefusalError(f"There is no page “{shorten(path, 80)}”. Copy a path that you see.")
        return page

    def _view(self, turns_left: int) -> dict[str, Any]:
        explorer, cards, read = self._explorer, self._snapshot.cards, self._walk.read
        pages_left = explorer.pages_left if turns_left else 0
        view: dict[str, Any] = {
            "question": explorer.question,
            "read": [self._shown(page) for page in read],
            "at": cards[explorer.at].path if explorer.at else "",
            "done": self._done,
            "pages_left": pages_left,
        }
        if self._known:
            view["known"] = self._notebook.sections(self._known, names_pages=True)
        if pages_left:
            view |= self._ways_on(read)
        return view | ({"objection": self._objection} if self._objection else {})

    def _ways_on(self, read: dict[str, int]) -> dict[str, Any]:
        explorer, cards, scorer = self._explorer, self._snapshot.cards, self._scorer
        links = scorer.offer(explorer.at, explorer.route, read) if explorer.at else {}
        hits = self._hits
        if hits is None:
            best = scorer.options(explorer.route, ENTRY_PAGES, cards.keys() - {*read, *links})
            hits = {option.page: self._preview(option.page) for option in best}

        def row(page: str, hint: str) -> dict[str, str]:
            card = cards[page]
            hint = shorten(one_line(hint), int(_HINT * self._scale))
            return {"page": card.path, "title": card.title, "says": hint}

        return {
            "links": [
                row(page, self._preview(page)) | {"why": plain_text(link.reason)}
                for page, link in links.items()
            ],
            "hits": [row(page, hint) for page, hint in hits.items() if page not in read],
        }

    def _preview(self, page: str) -> str:
        """Its sentence that has the most of the question, where that is more than its summary."""
        terms, summary = self._scorer.query.terms, self._snapshot.cards[page].summary
        best = sorted(self._reader.evidence_on(page), key=lambda evidence: -evidence.score)[:1]
        sentences = (text for e in best for text in split_sentences(e.quote.passage.text))
        return max([summary, *sentences], key=lambda text: terms.share(terms.held_by(text)))

    def _shown(self, page: str) -> dict[str, Any]:
        explorer, card = self._explorer, self._snapshot.cards[page]
        room = _LEFT_PAGE if page in explorer.route else _OTHERS_PAGE
        room = int((_OPEN_PAGE if page == explorer.at else room) * self._scale)
        evidence = self._reader.evidence_on(page)
        passages = self._notebook.excerpt(evidence, room, self._kept, int(_KEPT * self._scale))
        sections = self._notebook.sections(passages, names_pages=False)
        shown = {"page": card.path, "title": card.title, "sections": sections}
        marks = {
            "cut_short": len(passages) < len(evidence),
            "another_explorer": page not in explorer.route,
        }
        return shown | {name: True for name, holds in marks.items() if holds}


# A chat model's first step: an answer from the best passages, or where each explorer starts.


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


# A chat model's explorers, all at once. One that fails or hangs does not sink the rest.


class ExplorerPool:
    def __init__(self, walk: Walk, navigator: Navigator, plan: Start) -> None:
        self._walk, self._navigator, self._plan = walk, navigator, plan
        self.explorers = [
            Explorer(walk, number, route.question) for number, route in enumerate(plan.routes, 1)
        ]
        # Why each that did not end its walk failed.
        self.failures: dict[int, str] = {}
        self._crash: BaseException | None = None

    def explore(self) -> None:
        walk = self._walk
        try:
            for explorer, route in zip(self.explorers, self._plan.routes, strict=True):
                is_part = route.question != self._plan.question
                reason = route.question if is_part else walk.say("chosen as a start")
                explorer.go(route.page, "", reason)
            walk.report()
            for explorer in self.explorers:
                threading.Thread(target=self._run, args=(explorer,), daemon=True).start()
            # The navigator's clock ends each of them.
            while self._is_anyone_out():
                with walk.changed:
                    walk.changed.wait_for(lambda: walk.has_news or not self._is_anyone_out())
                walk.report()
        finally:
            for explorer in self.explorers:
                walk.dismiss(explorer.number)
        if self._crash:
            raise self._crash

    def _run(self, explorer: Explorer) -> None:
        scorer = self._walk.scorer
        try:
            own = scorer.turned_to(explorer.question)
            ModelPolicy(explorer, own, self._navigator, self._plan.known).explore()
            if self._is_answered():
                self._walk.is_recalled = True
                self._navigator.hurry(max(_LEAST_GRACE, _GRACE * self._navigator.slowest_call))
        except CalledOffError:
            pass
        except WikiError as error:
            is_spare = isinstance(error, OutOfTimeError) and self._walk.is_recalled
            reason = "It ran out of time, as another had answered." if is_spare else str(error)
            self.failures[explorer.number] = reason
            explorer.note("failed", reason)
        except BaseException as error:  # A fault of ours is the asker's to see.
            self._crash = error
        finally:
            self._walk.dismiss(explorer.number)

    def _is_anyone_out(self) -> bool:
        return any(self._walk.is_out(explorer.number) for explorer in self.explorers)

    def _is_answered(self) -> bool:
        """By one explorer on the whole question, or by one on each part."""
        settled = {e.question for e in self.explorers if e.finding and not e.finding.missing}
        parts = {e.question for e in self.explorers} - {self._plan.question}
        return self._plan.question in settled or (len(parts) > 1 and parts <= settled)
