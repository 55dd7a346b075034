"""Asking the writer to finish pages: a summary, labels, and how claims from several sources fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wiki_build.models.prompt import Prompt
from wiki_build.models.questions import Question, Reading, batches
from wiki_build.writing.page_view import LARGEST_VIEW, Line, PageItem, size_of
from wiki_build.writing.review_checks import ArticlesReply, ExcerptsReply, PageReply, review_from
from wiki_build.writing.reviews import (
    REVIEWS,
)

BATCH_SIZE = 9000
# What a page adds to a prompt beyond its claims, and to a reply.
PAGE_SIZE, PAGE_REPLY_SIZE = 110, 330


@dataclass(frozen=True)
class Finish(Question[PageItem, Any]):
    # The categories in use, or else some titles. No part of what a reply is stored under.
    hints: Mapping[str, Sequence[str]]
    most_shown: int

    @cached_property
    def _views(self) -> list[list[Line]]:
        return [item.view(self.most_shown) for item in self.items]

    def make_prompt(self) -> Prompt[Any]:
        pages = []
        for number, (item, view) in enumerate(zip(self.items, self._views, strict=True), start=1):
            letters = {source: f"s{place}" for place, source in enumerate(item.sources, start=1)}
            claims: dict[str, list[tuple[object, ...]]] = {}
            for place, line in enumerate(view, start=1):
                source = [letters[line.source]] if len(letters) > 1 else []
                claims.setdefault(line.heading, []).append((place, *source, line.text))
            pages.append({"page": number, "title": item.title, "claims": claims})
        reply_type = ExcerptsReply if self.items[0].is_quoted else ArticlesReply
        return Prompt(self.instructions, {**self.hints, "pages": pages}, reply_type)

    def reply_size(self) -> float:
        return PAGE_REPLY_SIZE * len(self.items)

    def read(self, reply: ArticlesReply | ExcerptsReply, *, is_retry: bool) -> Reading:
        said: dict[int, PageReply] = {page.page: page for page in reply.pages}
        reading = Reading()
        for number, (item, view) in enumerate(zip(self.items, self._views, strict=True), start=1):
            review = (
                review_from(item, view, said[number]) if number in said else "it left out a page"
            )
            if isinstance(review, str):
                reading.faults[item.key] = review
            else:
                # What it keeps of an earlier review may hold words of a source that has left.
                sources = (*item.sources, *item.standing.sources)
                reading.records.append(REVIEWS.record(self.recipe, sources, review))
        return reading


def review_questions(
    items: Sequence[PageItem],
    instructions: str,
    recipe: str,
    room: int,
    *,
    hints: Callable[[], Mapping[str, Sequence[str]]],
) -> list[Finish]:
    most = int(min(LARGEST_VIEW, room * 0.6))
    parts = batches(items, lambda item: size_of(item.view(most)) + PAGE_SIZE, min(BATCH_SIZE, most))
    given = hints()
    return [Finish(instructions, recipe, part, given, most) for part in parts]
