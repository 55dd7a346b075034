"""A passage that can be cited, on a page or not."""

import re
from dataclasses import dataclass, replace

from wiki_build.answering.currency import status_of
from wiki_build.answering.originals import place_in_original
from wiki_build.answering.results import Citation
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.reading import outline_of
from wiki_build.documents.logseq import BLOCK_REFERENCE
from wiki_build.documents.model import Passage
from wiki_build.sources.copies import cited_path
from wiki_build.sources.formats import is_converted
from wiki_build.text.markup import loose_key


@dataclass(frozen=True)
class Quote:
    source: str
    passage: Passage
    # The id of its page; empty for a source's text that no page holds.
    page: str = ""

    def context(self, snapshot: Snapshot) -> list[str]:
        """From the title down, with nothing said twice."""
        title = snapshot.cards[self.page].title if self.page else ""
        above = [text for text in dict.fromkeys(self.passage.context) if text != self.passage.text]
        named = loose_key(" ".join(above))
        is_new = not all(loose_key(part) in named for part in re.split(": |：", title))
        if is_new:
            above = [title, *(text for text in above if loose_key(text) not in loose_key(title))]
        return above

    def citation(self, snapshot: Snapshot) -> Citation:
        path = snapshot.cards[self.page].path if self.page else ""
        lines, header = (self.passage.first, self.passage.last), " | ".join(self.passage.header)
        cited = Citation(
            self.source,
            lines,
            self.passage.quote,
            path,
            context=" › ".join(filter(None, (*self.context(snapshot), header))),
            status=status_of(snapshot, self.source),
        )
        if not is_converted(self.source):
            return cited
        place = place_in_original(snapshot, self.source, lines[0], self.passage.text)
        return replace(cited, source=cited_path(self.source), original=self.source, place=place)


def quote_at(snapshot: Snapshot, page: str, position: int) -> Quote:
    claim, passage = snapshot.value(claims_of, page).passages[position]
    return Quote(snapshot.source_path(claim.source), passage, page)


def referred_to(snapshot: Snapshot, quote: Quote) -> list[Quote]:
    """The blocks for which Logseq's references in it stand."""
    ids = dict.fromkeys(BLOCK_REFERENCE.findall(quote.passage.quote))
    return [found for each in ids if (found := snapshot.derived(_by_anchor).get(each))]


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


def quotes_on(snapshot: Snapshot, page: str) -> list[Quote]:
    """By position."""
    passages = snapshot.value(claims_of, page).passages
    paths = {s: snapshot.source_path(s) for s in {claim.source for claim, _ in passages}}
    return [Quote(paths[claim.source], passage, page) for claim, passage in passages]
