"""The passages that one model conversation has been shown, by number. Only those can be cited."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from wiki_build.answering.quotes import Quote
from wiki_build.answering.snapshot import Snapshot
from wiki_build.text.language import size
from wiki_build.walking.evidence import Evidence
from wiki_build.walking.findings import Finding, Statement
from wiki_build.walking.instructions import Conclusion, Move, Plan, Said

# Code, or what may be a model's own citation mark, which would name another citation than it meant.
_CODE_OR_MARK = re.compile(r"(`+).*?\1|\s*(\[\d+(?:, ?\d+)*\])", re.DOTALL)


class RefusalError(Exception):
    """A reply breaks a rule. The message tells the model which."""


class Notebook:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._numbers: dict[Quote, int] = {}

    def number(self, quote: Quote) -> int:
        return self._numbers.setdefault(quote, len(self._numbers) + 1)

    def quotes(self, numbers: Collection[int]) -> list[Quote]:
        return [quote for quote, number in self._numbers.items() if number in numbers]

    def sections(self, quotes: Iterable[Quote], *, names_pages: bool) -> list[dict[str, Any]]:
        """As a model is shown them: those with the same context together, in their own order."""
        groups: dict[tuple[str, str, str, str], list[Quote]] = {}
        for quote in dict.fromkeys(quotes):
            cited = quote.citation(self._snapshot)
            page = cited.page * names_pages
            groups.setdefault((quote.source, page, cited.context, cited.status), []).append(quote)
        sections = []
        for (_, *facts), own in groups.items():
            own.sort(key=lambda quote: quote.passage.first)
            named = zip(("page", "under", "status"), facts, strict=True)
            passages = [(self.number(quote), quote.passage.text) for quote in own]
            sections.append({name: fact for name, fact in named if fact} | {"passages": passages})
        return sections

    def excerpt(
        self, page: Sequence[Evidence], room: int, kept: Collection[int], kept_room: int
    ) -> list[Quote]:
        """The kept passages of a page and its best ones, as many as fit, in the page's order."""

        def priority(evidence: Evidence) -> tuple[bool, float]:
            # A page's opening says what it is about.
            score = evidence.score + 2 * (evidence is page[0])
            return self._numbers.get(evidence.quote) not in kept, -score

        shown: set[Quote] = set()
        used = 0
        for evidence in sorted(page, key=priority):
            used += size(evidence.quote.passage.text)
            is_kept = self._numbers.get(evidence.quote) in kept
            # Filling the rest of the room would fill it with scraps, such as "Tip".
            if shown and used > (max(room, kept_room) if is_kept else room):
                break
            shown.add(evidence.quote)
        return [evidence.quote for evidence in page if evidence.quote in shown]

    def finding(self, reply: Plan | Move | Conclusion) -> Finding:
        statements = [self._checked(said) for said in reply.answer if said.text.strip()]
        disputes = [self._checked(s) for s in reply.disagreements if s.text.strip()]
        if any(len(dispute.quotes) < 2 for dispute in disputes):
            raise RefusalError("A disagreement must cite a passage for each side.")
        missing = (reply.missing.strip(),) if reply.missing.strip() else ()
        return Finding(tuple(statements), tuple(disputes), missing)

    def _checked(self, said: Said) -> Statement:
        quotes = dict(enumerate(self._numbers, 1))
        if not said.cites:
            raise RefusalError("A statement cites no passage. Cite one, or leave it out.")
        if unknown := [str(number) for number in said.cites if number not in quotes]:
            raise RefusalError(f"You have read no passage {', '.join(unknown[:5])}.")
        cited = tuple(quotes[number] for number in dict.fromkeys(said.cites))

        def unless_a_mark(match: re.Match[str]) -> str:
            numbers = set(map(int, re.findall(r"\d{1,9}", match[2] or "")))
            is_mark = match[2] and (len(numbers) == 1 or numbers <= set(said.cites))
            is_quoted = any(str(match[2]) in quote.passage.text for quote in cited)
            return "" if is_mark and not is_quoted else match[0]

        text = _CODE_OR_MARK.sub(unless_a_mark, said.text).strip()
        ending = "\n" if text.endswith("```") else ""
        return Statement(text + ending, cited, said.inferred)
