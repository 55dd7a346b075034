"""A passage that can be cited, on a page or not."""

from dataclasses import dataclass

from wiki_build.answering.edition import Edition
from wiki_build.answering.results import Citation
from wiki_build.build.targets import CLAIMS, OUTLINE
from wiki_build.documents.model import Passage
from wiki_build.documents.places import place_at
from wiki_build.sources.copies import cited_path
from wiki_build.sources.formats import is_converted


@dataclass(frozen=True)
class Quote:
    source: str
    passage: Passage
    # The id of its page; empty for a source's text that no page holds.
    page: str = ""

    def citation(self, edition: Edition) -> Citation:
        path = edition.cards[self.page].path if self.page else ""
        lines = self.passage.first, self.passage.last
        if not is_converted(self.source):
            return Citation(self.source, lines, self.passage.quote, path)
        places = edition.value(OUTLINE, edition.source_ids[self.source]).places
        copy, place = cited_path(self.source), place_at(places, lines[0])
        return Citation(copy, lines, self.passage.quote, path, original=self.source, place=place)


def quote_at(edition: Edition, page: str, position: int) -> Quote:
    claim, passage = edition.value(CLAIMS, page).passages[position]
    return Quote(edition.source_path(claim.source), passage, page)


def quotes_on(edition: Edition, page: str) -> list[Quote]:
    """By position."""
    passages = edition.value(CLAIMS, page).passages
    paths = {s: edition.source_path(s) for s in {claim.source for claim, _ in passages}}
    return [Quote(paths[claim.source], passage, page) for claim, passage in passages]
