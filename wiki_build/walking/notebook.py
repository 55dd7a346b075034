"""The passages that one model conversation has been shown, by number. Only those can be cited."""

import re
from collections.abc import Collection, Sequence

from wiki_build.answering.quotes import Quote
from wiki_build.text.language import size
from wiki_build.walking.evidence import Evidence
from wiki_build.walking.findings import Finding, Statement
from wiki_build.walking.instructions import Conclusion, Move, Said

# Code, or what may be a model's own citation mark, which would name another citation than it meant.
_CODE_OR_MARK = re.compile(r"(`+).*?\1|\s*(\[\d+(?:, ?\d+)*\])", re.DOTALL)


class RefusalError(Exception):
    """A reply breaks a rule. The message tells the model which."""


class Notebook:
    def __init__(self) -> None:
        self._numbers: dict[Quote, int] = {}

    def number(self, quote: Quote) -> int:
        return self._numbers.setdefault(quote, len(self._numbers) + 1)

    def excerpt(
        self, page: Sequence[Evidence], room: int, kept: Collection[int], kept_room: int
    ) -> list[tuple[int, str]]:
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
        quotes = dict.fromkeys(evidence.quote for evidence in page if evidence.quote in shown)
        return [(self.number(quote), quote.passage.text) for quote in quotes]

    def finding(self, reply: Move | Conclusion) -> Finding:
        statements = [Statement(*self._checked(said)) for said in reply.answer if said.text.strip()]
        disputes = [Statement(*self._checked(s)) for s in reply.disagreements if s.text.strip()]
        if any(len(dispute.quotes) < 2 for dispute in disputes):
            raise RefusalError("A disagreement must cite a passage for each side.")
        missing = (reply.missing.strip(),) if reply.missing.strip() else ()
        return Finding(tuple(statements), tuple(disputes), missing)

    def _checked(self, said: Said) -> tuple[str, tuple[Quote, ...]]:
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
        return text + ending, cited
