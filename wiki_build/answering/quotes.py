"""Passages that can be cited, on a page or not."""

import re
from dataclasses import dataclass, field, replace

from wiki_build.answering.freshness import status_of, verified
from wiki_build.answering.results import Citation, Status
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import place_in_original
from wiki_build.ingest.formats import is_converted
from wiki_build.ingest.parsing.logseq import BLOCK_REFERENCE
from wiki_build.ingest.parsing.model import Passage
from wiki_build.ingest.paths import cited_path
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.text.markup import loose_key

STATUS_LABELS = {"superseded": "Superseded", "stale": "Changed since the last build"}


@dataclass(frozen=True)
class Quote:
    snapshot: Snapshot = field(compare=False, repr=False)
    source: str
    passage: Passage
    # The id of its page; empty for a source's text that no page holds.
    page: str = ""

    @property
    def text(self) -> str:
        return self.passage.text

    @property
    def context(self) -> list[str]:
        """From the title down, with nothing said twice."""
        title = self.snapshot.cards[self.page].title if self.page else ""
        above = [text for text in dict.fromkeys(self.passage.context) if text != self.text]
        named = loose_key(" ".join(above))
        if all(loose_key(part) in named for part in re.split(": |：", title)):
            return above
        return [title, *(text for text in above if loose_key(text) not in loose_key(title))]

    @property
    def status(self) -> Status:
        is_past = self.page and self.text in self.snapshot.value(claims_of, self.page).past
        return "superseded" if is_past else status_of(self.snapshot, self.source)

    @property
    def is_old(self) -> bool:
        """A passage still holds if its source has changed only elsewhere."""
        if (status := self.status) == "stale":
            return verified(self.snapshot, self.citation()).state in ("changed", "missing")
        return bool(status)

    def citation(self) -> Citation:
        path = self.snapshot.cards[self.page].path if self.page else ""
        lines, header = (self.passage.first, self.passage.last), " | ".join(self.passage.header)
        under = " › ".join(filter(None, (*self.context, header)))
        cited = Citation(
            self.source, lines, self.passage.quote, path, context=under, status=self.status
        )
        if not is_converted(self.source):
            return cited
        place = place_in_original(self.snapshot, self.source, lines[0], self.text)
        return replace(cited, source=cited_path(self.source), original=self.source, place=place)


def quote_at(snapshot: Snapshot, page: str, position: int) -> Quote:
    claim, passage = snapshot.value(claims_of, page).passages[position]
    return Quote(snapshot, snapshot.source_path(claim.source), passage, page)


def quotes_on(snapshot: Snapshot, page: str) -> list[Quote]:
    """By position."""
    passages = snapshot.value(claims_of, page).passages
    paths = {s: snapshot.source_path(s) for s in {claim.source for claim, _ in passages}}
    return [Quote(snapshot, paths[claim.source], passage, page) for claim, passage in passages]


def referred_to(quote: Quote) -> list[Quote]:
    """The blocks for which Logseq's references in it stand."""
    ids = dict.fromkeys(BLOCK_REFERENCE.findall(quote.passage.quote))
    return [found for each in ids if (found := quote.snapshot.derived(_by_anchor).get(each))]


def _by_anchor(snapshot: Snapshot) -> dict[str, Quote]:
    found = {}
    for page in snapshot.pages:
        claims = snapshot.value(claims_of, page)
        for position, (claim, passage) in enumerate(claims.passages):
            for anchor in () if claim in claims.own else claim.block.anchors:
                words = snapshot.value(outline_of, claim.source).referable.get(anchor)
                if words and anchor not in found and words[:60] in passage.text:
                    found[anchor] = quote_at(snapshot, page, position)
    return found
