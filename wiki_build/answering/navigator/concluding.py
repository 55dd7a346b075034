"""Answering with a chat model: from the best passages, or else from what its explorers find."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from wiki_build.answering.excerpts import excerpts
from wiki_build.answering.findings import Finding, Statement, merged
from wiki_build.answering.navigator.explorers import ExplorerPool
from wiki_build.answering.navigator.model import Navigator
from wiki_build.answering.navigator.prompts import (
    CONCLUDE,
    PLAN,
    Conclusion,
    Plan,
    RefusalError,
    Route,
    ShownPassages,
    cut_to_fit,
)
from wiki_build.answering.quotes import STATUS_LABELS, Quote
from wiki_build.answering.quoting import Choice, choose, closest
from wiki_build.answering.ranking import PassageScorer, Reranker
from wiki_build.answering.results import Turn
from wiki_build.answering.scorer import ENTRY_PAGES, PageScorer
from wiki_build.answering.search import best_matches
from wiki_build.answering.walk import Walk, walk_locally
from wiki_build.distill.judge import ON_ANSWERS, Case, StatementsReply, listed
from wiki_build.distill.quotes import invents
from wiki_build.errors import WikiError
from wiki_build.ingest.paths import is_decision
from wiki_build.models.channel import BadReplyError
from wiki_build.models.prompt import Prompt
from wiki_build.text.contradictions import shape_of
from wiki_build.text.language import shorten, size
from wiki_build.text.numbers import figures_in
from wiki_build.text.words import proper_names, tagged_words

_PASSAGES, _MOST_ROWS = 14, 60
# Sizes. A larger index is shown only in the rows that are nearest to the question.
_LARGEST_PROMPT, _INDEX, _SUMMARY = 12_000, 3000, 120


class ModelAnswer:
    def __init__(self, walk: Walk, navigator: Navigator, reranker: Reranker) -> None:
        self._walk, self._navigator, self._reranker = walk, navigator, reranker
        # The model rewords a follow-up so that it stands alone.
        self._question = walk.scorer.query.text

    def find(self, history: Sequence[Turn]) -> Finding:
        """Raises WikiError if the model could neither answer nor tell that there is no answer."""
        walk, scorer = self._walk, self._walk.scorer
        choices = self._choices(scorer)
        shown = self._best_passages(choices)
        walk.glimpsed = [*dict.fromkeys(q.page for q in shown if q.page)][: walk.pages_each]
        self._navigator.start_the_clock()
        found = self._plan_and_explore(history, shown)
        if not found.quotes:
            walk.note_wider_search()
            if (scorer := scorer.turned_to(self._question)) is not walk.scorer:
                choices = self._choices(scorer)
            left_out = [each.quote for each in PassageScorer(scorer.query).left_out()]
            if new := [q for q in (*self._best_passages(choices), *left_out) if q not in shown]:
                found = self._conclude(found, new)
        return self._supported(found) or closest(walk, choices)

    def _choices(self, scorer: PageScorer) -> list[Choice]:
        """As without a model, by a walk that uses none of the model's pages and leaves no trail."""
        own = Walk(scorer, self._walk.explorers, self._walk.pages_each, None)
        walk_locally(own)
        return choose(own, self._reranker)

    def _best_passages(self, choices: Sequence[Choice]) -> list[Quote]:
        """Each with the neighbours that it cannot be read without. The choices take turns."""
        parts = []
        for choice in choices:
            best = [*dict.fromkeys([*choice.quotes, *(each.quote for each in choice.ranked)])]
            parts.append(excerpts(choice.ranking, best[:_PASSAGES], is_answer=True))
        in_turn = filter(None, chain(*zip_longest(*parts)))
        quotes, room = list[Quote](), min(self._navigator.room // 2, _LARGEST_PROMPT)
        for quote in dict.fromkeys(quote for excerpt in in_turn for quote in excerpt.quotes):
            room -= size(" ".join((*quote.passage.context, quote.text)))
            if quotes and room < 0:
                break
            quotes.append(quote)
        return quotes

    def _plan_and_explore(self, history: Sequence[Turn], passages: list[Quote]) -> Finding:
        """The first call answers from those passages, or says where each explorer starts."""
        shown, plan, found = ShownPassages(), Plan(), Finding()
        ranked = [option.page for option in self._walk.scorer.options([], _MOST_ROWS)]
        data = self._overview(history, ranked)
        data["sections"] = shown.sections(passages, names_pages=True)
        try:
            plan = self._navigator.ask(Prompt(PLAN, data, Plan))
            found = shown.finding(plan)
        except (BadReplyError, RefusalError) as error:
            self._walk.note("refused", str(error))
        if history:
            self._question = cut_to_fit(plan.question) or self._question
        # A model may copy the empty route from the form of its reply.
        is_settled = found.quotes and not found.missing and set(plan.routes) <= {Route()}
        if is_settled or not (routes := self._routes(plan, ranked)):
            return found
        explored = self._explore(routes, [*found.quotes, *shown.quotes(plan.keep)])
        # Unless the first answer says what is open, it was only a step on the way.
        return explored or (found if found.missing else Finding())

    def _overview(self, history: Sequence[Turn], ranked: list[str]) -> dict[str, Any]:
        cards = [self._walk.snapshot.cards[page] for page in ranked]
        hits = max(ENTRY_PAGES, self._walk.explorers)
        rows, room = [], min(_INDEX, self._navigator.room // 3)
        for card in cards[hits:]:
            row = card.path, card.title, shorten(card.summary, _SUMMARY)
            if (room := room - size("".join(row))) < 0:
                break
            rows.append(row)
        earlier = [{"question": turn.question, "answer": turn.answer} for turn in history]
        return {
            "question": self._question,
            **({"earlier": earlier} if earlier else {}),
            "explorers": self._walk.explorers,
            "hits": [{"page": c.path, "title": c.title, "says": c.summary} for c in cards[:hits]],
            "index": rows,
        }

    def _routes(self, plan: Plan, ranked: list[str]) -> list[Route]:
        """With the pages' ids. What the model got wrong, the best hits replace."""
        walk, scorer = self._walk, self._walk.scorer
        chosen = list(plan.routes[: walk.explorers])
        if sum(bool(route.question.strip()) for route in chosen) < 2:
            # It has not split the question, so each explorer left takes a lead of its own.
            chosen += [Route()] * (walk.explorers - len(chosen))
        pages = [scorer.page_at(route.page) or self._best_hit(route.search) for route in chosen]
        spare = (page for page in ranked if page not in pages)
        routes = []
        for number, (route, page) in enumerate(zip(chosen, pages, strict=True)):
            if route.page and page is None:
                walk.note("refused", f"There is no page “{shorten(route.page, 80)}”.")
            part = cut_to_fit(route.question) if len(chosen) > 1 else ""
            part = self._question if part in ("", scorer.query.text) else part
            if page is None or (page in pages[:number] and part == self._question):
                page = next(spare, None)
            routes += [Route(page, part)] if page else []
        return routes

    def _best_hit(self, words: str) -> str | None:
        words = cut_to_fit(words)
        matches = best_matches(self._walk.scorer.query.turned_to(words), 1) if words else []
        return matches[0].quote.page if matches else None

    def _explore(self, routes: list[Route], known: list[Quote]) -> Finding | None:
        walk = self._walk
        explorers = ExplorerPool(walk, self._navigator, self._question, known).explore(routes)
        self._navigator.start_the_clock()
        if all(explorer.failure for explorer in explorers):
            raise WikiError(explorers[0].failure)
        for explorer in (explorer for explorer in explorers if explorer.failure):
            walk.warn(f"Explorer {explorer.number} failed. {explorer.failure}")

        if not (findings := [explorer.finding for explorer in explorers if explorer.finding]):
            return None
        is_whole = all(each.question == self._question for each in explorers if each.finding)
        if is_whole and len(findings := _distinct(findings)) == 1:
            return findings[0]
        found = merged(findings)
        best = PassageScorer(walk.scorer.turned_to(self._question).query).best_on(walk.read)
        try:
            joined = self._conclude(found, [*found.quotes, *known, *(each.quote for each in best)])
        except WikiError as error:
            walk.warn(f"The explorers' findings stand side by side, unmerged. {error}")
            return found
        return merged([joined, Finding(disputes=found.disputes)]) if joined.quotes else found

    def _conclude(self, found: Finding, quotes: list[Quote]) -> Finding:
        """One answer from those passages, and from what was `found` in them so far."""
        shown = ShownPassages()
        said, disputed = (
            [{"text": p.text, "cites": [shown.number(quote) for quote in p.quotes]} for p in parts]
            for parts in (found.statements, found.disputes)
        )
        passages, room, cited = [], min(self._navigator.room, _LARGEST_PROMPT), set(found.quotes)
        for quote in dict.fromkeys(quotes):
            if (room := room - size(quote.text)) >= 0 or quote in cited:
                passages.append(quote)
        if not passages:
            return Finding()
        sections = shown.sections(passages, names_pages=True)
        data: dict[str, Any] = {"question": self._question, "findings": said, "sections": sections}
        data |= {k: v for k, v in (("disputed", disputed), ("unsettled", [*found.missing])) if v}
        for _ in range(2):
            try:
                return shown.finding(self._navigator.ask(Prompt(CONCLUDE, data, Conclusion)))
            except (RefusalError, BadReplyError) as error:
                data = data | {"objection": str(error)}
                self._walk.note("refused", str(error))
        raise WikiError(f"The navigator's model could not follow the rules: {data['objection']}")

    def _supported(self, found: Finding) -> Finding | None:
        """As far as its passages support it. None if its direct answer is unsupported, or old."""
        walk, parts = self._walk, [*found.statements, *found.disputes]
        if not parts or all(quote.is_old for quote in parts[0].quotes):
            return None
        self._navigator.start_the_clock()
        cases = {part: _case(part, part.is_inferred or part in found.disputes) for part in parts}
        refused = {
            part: "it has a figure, an address or code that its passages lack"
            for part, case in cases.items()
            if case.kind == "claim"
            and invents(case.text, "\n".join((self._question, *case.evidence)))
        }
        if parts[0] not in refused:
            refused |= self._refused_by_judge({p: c for p, c in cases.items() if p not in refused})
        for part, reason in refused.items():
            walk.note("refused", f"“{shorten(part.text, 80)}”: {reason}")
        if parts[0] in refused:
            walk.warn(walk.say("The model's answer was not supported by its passages."))
            return None
        if refused:
            left_out = "Statements left out, as their passages do not support them: {count}."
            walk.warn(walk.say(left_out, count=len(refused)))
        statements = (self._labelled(each) for each in found.statements if each not in refused)
        disputes = (each for each in found.disputes if each not in refused)
        return replace(found, statements=tuple(statements), disputes=tuple(disputes))

    def _refused_by_judge(self, cases: dict[Statement, Case]) -> dict[Statement, str]:
        """Each with the reason."""
        data = {"question": self._question, **listed([*cases.values()])}
        for _ in range(2):
            try:
                said = self._navigator.ask_the_judge(
                    Prompt(ON_ANSWERS, data, StatementsReply)
                ).reasons()
                return {part: said[number] for number, part in enumerate(cases, 1) if said[number]}
            except BadReplyError as error:
                fault = str(error)
            except KeyError:
                fault = "The judge left out a statement."
        raise WikiError(f"Its answer could not be checked. {fault}")

    def _labelled(self, statement: Statement) -> Statement:
        """An earlier decision gets its label where the one in force is added."""
        if any(is_decision(quote.source) or not quote.is_old for quote in statement.quotes):
            return statement
        label = self._walk.say(STATUS_LABELS[statement.quotes[0].status])
        return replace(statement, text=f"({label}) {statement.text}")


def _case(statement: Statement, is_inferred: bool) -> Case:
    """It is held to the rules for a writer's claims."""
    evidence = tuple(f"{quote.citation().context} › {quote.text}" for quote in statement.quotes)
    return Case("", "inference" if is_inferred else "claim", statement.text, evidence, (), "")


def _distinct(findings: list[Finding]) -> list[Finding]:
    """Without those that only repeat another in other words, which need no call to merge them."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda each: (-len(each.quotes), -len(each.disputes))):
        if not any(_repeats(finding, other) for other in kept):
            kept.append(finding)
    return sorted(kept, key=findings.index)


def _repeats(one: Finding, other: Finding) -> bool:
    ours, theirs = (" ".join(s.text for s in finding.statements) for finding in (one, other))
    return (
        set(one.quotes) <= set(other.quotes)
        and bool(one.missing) == bool(other.missing)
        and len(one.disputes) <= len(other.disputes)
        and shape_of(ours).is_negated == shape_of(theirs).is_negated
        and figures_in(ours) <= figures_in(theirs)
        and proper_names(ours, tagged_words(ours)) <= proper_names(theirs, tagged_words(theirs))
    )
