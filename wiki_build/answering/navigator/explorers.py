"""The explorers that a chat model steers. Code checks each action before it is taken."""

from collections.abc import Sequence
from functools import cached_property
from threading import Thread
from typing import Any

from wiki_build.answering.findings import Finding
from wiki_build.answering.navigator.model import GLANCE, CalledOffError, Navigator, OutOfTimeError
from wiki_build.answering.navigator.prompts import (
    STEP,
    Move,
    RefusalError,
    Route,
    ShownPassages,
    cut_to_fit,
)
from wiki_build.answering.quotes import Quote
from wiki_build.answering.ranking import Candidate, PassageScorer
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
# Once the question is answered, the calls in flight get this many times the slowest call so far.
_GRACE, _LEAST_GRACE = 2, 2.0


class ExplorerPool:
    """All explore at once. One that fails or hangs does not sink the rest."""

    def __init__(self, walk: Walk, navigator: Navigator, question: str, known: list[Quote]) -> None:
        """Each explorer always sees the `known` passages."""
        self.walk, self.navigator, self.question, self.known = walk, navigator, question, known
        # Once it is, no explorer need make another call.
        self.is_answered = False
        self._explorers: list[ModelExplorer] = []
        self._crash: BaseException | None = None

    def explore(self, routes: Sequence[Route]) -> "list[ModelExplorer]":
        walk, explorers = self.walk, self._explorers
        try:
            for number, route in enumerate(routes, 1):
                explorers.append(ModelExplorer(self, number, route.question))
                is_part = route.question != self.question
                reason = route.question if is_part else walk.say("chosen as a start")
                explorers[-1].go(route.page, "", reason)
            walk.report()
            threads = [Thread(target=self._run, args=(each,), daemon=True) for each in explorers]
            for thread in threads:
                thread.start()
            # The navigator's clock ends each of them.
            while threads:
                threads[0].join(GLANCE)
                threads = [thread for thread in threads if thread.is_alive()]
                walk.report()
        finally:
            for explorer in explorers:
                walk.dismiss(explorer.number)
        if self._crash:
            raise self._crash
        return explorers

    def _run(self, explorer: "ModelExplorer") -> None:
        try:
            explorer.explore()
            if self._is_settled():
                self.is_answered = True
                self.navigator.hurry(max(_LEAST_GRACE, _GRACE * self.navigator.slowest_call))
        except CalledOffError:
            pass
        except WikiError as error:
            is_spare = isinstance(error, OutOfTimeError) and self.is_answered
            explorer.failure = (
                "It ran out of time, as another had answered." if is_spare else str(error)
            )
            explorer.note("failed", explorer.failure)
        except BaseException as error:  # A fault of ours is the asker's to see.
            self._crash = error
        finally:
            self.walk.dismiss(explorer.number)

    def _is_settled(self) -> bool:
        """By one explorer on the whole question, or by one on each part."""
        settled = {e.question for e in self._explorers if e.finding and not e.finding.missing}
        parts = {e.question for e in self._explorers} - {self.question}
        return self.question in settled or (len(parts) > 1 and parts <= settled)


class ModelExplorer(Explorer):
    def __init__(self, pool: ExplorerPool, number: int, question: str) -> None:
        super().__init__(pool.walk, number)
        self._pool, self.question, self._cards = pool, question, pool.walk.snapshot.cards
        self.finding: Finding | None = None
        # Why it did not end its walk.
        self.failure = ""
        self._shown = ShownPassages()
        self._scale = min(1, pool.navigator.room / _FULL_ROOM)
        self._kept: set[int] = set()
        self._done: list[str] = []
        # Pages from its last search, each with a hint at why; or None before any search.
        self._hits: dict[str, str] | None = None

    @cached_property
    def _scorer(self) -> PageScorer:
        return self.walk.scorer.turned_to(self.question)

    @cached_property
    def _passages(self) -> PassageScorer:
        return PassageScorer(self._scorer.query)

    def explore(self) -> None:
        objection, refusals = "", 0
        # Enough to search or go back before every page, and then to answer.
        for turns_left in range(2 * self.walk.pages_each, -1, -1):
            view = self._view(turns_left) | ({"objection": objection} if objection else {})
            try:
                move = self._pool.navigator.ask(Prompt(STEP, view, Move), self._is_wanted)
                if self._take(move, turns_left):
                    return
                objection = ""
            except (RefusalError, BadReplyError) as error:
                objection, refusals = str(error), refusals + 1
                self.note("refused", objection)
                if refusals == _MOST_REFUSALS:
                    break
        raise WikiError(f"The navigator's model could not follow the rules: {objection}")

    def _is_wanted(self) -> bool:
        return not self._pool.is_answered and self.walk.is_active(self.number)

    def _take(self, move: Move, turns_left: int) -> bool:
        """True if the walk ends with it."""
        reason = shorten(one_line(move.reason), 2 * _HINT)
        self._kept.update(move.keep)
        if move.action == "answer":
            if not (finding := self._shown.finding(move)).quotes:
                raise RefusalError("The answer is empty. State what you found, or give up.")
            self.finding = finding
        if move.action in ("answer", "give_up"):
            self.note(move.action, reason)
            return True
        if not self._is_wanted():
            return True
        if not turns_left or not (self.pages_left or move.action == "back"):
            raise RefusalError("No more can be read. Answer, or give up.")
        if move.action == "search":
            self._search(cut_to_fit(move.query), reason)
        elif (page := self._scorer.page_at(move.page)) is None:
            path = shorten(move.page, 80)
            raise RefusalError(f"There is no page “{path}”. Copy a path that you see.")
        elif move.action == "back":
            self._go_back(page, reason)
        else:
            self._navigate(page, reason)
        return False

    def _navigate(self, page: str, reason: str) -> None:
        path = self._cards[page].path
        if page in self.route:
            raise RefusalError(f"You have read {path} already. Choose another page, or answer.")
        origin = self.at if self.at and self._scorer.leads_to(self.at, page) else ""
        if not self.go(page, origin, reason):
            raise RefusalError("No more can be read. Answer, or give up.")
        self._done.append(f"navigate {path}")

    def _go_back(self, page: str, reason: str) -> None:
        action = f"back {self._cards[page].path}"
        if page not in self.walk.read:
            raise RefusalError("That page has not been read. Use `navigate` for a new one.")
        if page == self.at or action in self._done[-3:]:
            raise RefusalError("You are going round in circles. Choose a new page, or answer.")
        self.return_to(page, reason)
        self._done.append(action)

    def _search(self, text: str, reason: str) -> None:
        action, read = f"search {text}", self.walk.read
        if not text or fold(action) in map(fold, self._done):
            raise RefusalError("A search needs a `query` that you have not tried yet.")
        matches = best_matches(self._scorer.query.turned_to(text), len(read) + _HITS)
        new = [match.quote for match in matches if match.quote.page not in read]
        self._hits = {quote.page: quote.text for quote in new[:_HITS]}
        self.note("search", f"“{text}”: {reason}" if reason else f"“{text}”")
        self._done.append(action)

    def _view(self, turns_left: int) -> dict[str, Any]:
        read, pages_left = self.walk.read, self.pages_left if turns_left else 0
        view: dict[str, Any] = {
            "question": self.question,
            "read": [self._page_view(page) for page in read],
            "at": self._cards[self.at].path if self.at else "",
            "done": self._done,
            "pages_left": pages_left,
        }
        if self._pool.known:
            view["known"] = self._shown.sections(self._pool.known, names_pages=True)
        return view | self._ways_on(read) if pages_left else view

    def _ways_on(self, read: dict[str, int]) -> dict[str, Any]:
        links = self._scorer.offer(self.at, self.route, read) if self.at else {}
        if (hits := self._hits) is None:
            others = self._cards.keys() - {*read, *links}
            best = self._scorer.options(self.route, ENTRY_PAGES, others)
            hits = {option.page: self._preview(option.page) for option in best}

        def row(page: str, hint: str) -> dict[str, str]:
            hint = shorten(one_line(hint), int(_HINT * self._scale))
            return {"page": self._cards[page].path, "title": self._cards[page].title, "says": hint}

        return {
            "links": [
                row(page, self._preview(page)) | {"why": plain_text(link.reason)}
                for page, link in links.items()
            ],
            "hits": [row(page, hint) for page, hint in hits.items() if page not in read],
        }

    def _preview(self, page: str) -> str:
        """Its sentence that has the most of the question, where that is more than its summary."""
        best = self._passages.best_on([page])
        sentences = split_sentences(best[0].quote.text) if best else []
        return max([self._cards[page].summary, *sentences], key=self._scorer.query.terms.share_in)

    def _page_view(self, page: str) -> dict[str, Any]:
        card, own = self._cards[page], self._passages.all_on(page)
        room = _OPEN_PAGE if page == self.at else _LEFT_PAGE if page in self.route else _OTHERS_PAGE
        quotes = self._fitting(own, room)
        sections = self._shown.sections(quotes, names_pages=False)
        view = {"page": card.path, "title": card.title, "sections": sections}
        marks = {"cut_short": len(quotes) < len(own), "another_explorer": page not in self.route}
        return view | {name: True for name, holds in marks.items() if holds}

    def _fitting(self, page: Sequence[Candidate], room: int) -> list[Quote]:
        """The kept passages of a page and its best ones, as many as fit, in the page's order."""
        kept, shown, used = self._shown.quotes(self._kept), set[Quote](), 0

        def priority(each: Candidate) -> tuple[bool, float]:
            # A page's opening says what it is about.
            return each.quote not in kept, -(each.score + 2 * (each is page[0]))

        for quote in (each.quote for each in sorted(page, key=priority)):
            used += size(quote.text)
            # Filling the rest of the room would fill it with scraps, such as "Tip".
            if shown and used > self._scale * (max(room, _KEPT) if quote in kept else room):
                break
            shown.add(quote)
        return [each.quote for each in page if each.quote in shown]
