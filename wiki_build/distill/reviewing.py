"""Asking the writer to finish pages: a summary, labels, and how claims from several sources fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from wiki_build.distill.quotes import invents, markdown_of, plain_line
from wiki_build.distill.reviews import (
    LARGEST_VIEW,
    REVIEWS,
    Arrangement,
    Labels,
    Line,
    PageItem,
    Review,
    Summary,
    Support,
    size_of,
)
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.naming import slug
from wiki_build.pages.titles import tidy
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import content_stems, held_by

_LONGEST_SUMMARY = 1000
_MOST_CITES, _MOST_HOLDERS = 4, 5
BATCH_SIZE = 9000
# What a page adds to a prompt beyond its claims, and to a reply.
PAGE_SIZE, PAGE_REPLY_SIZE = 110, 330


class MoveReply(Struct):
    claims: list[int]
    heading: str


class PageReply(Struct):
    page: int
    summary: str
    cites: list[int] = []
    tags: list[str] = []
    category: str = ""


class ArticleReply(PageReply):
    same: list[list[int]] = []
    conflicts: list[list[int]] = []
    moves: list[MoveReply] = []


class ExcerptReply(PageReply):
    title: str = ""
    aliases: list[str] = []


class ArticlesReply(Struct):
    pages: list[ArticleReply]


class ExcerptsReply(Struct):
    pages: list[ExcerptReply]


# Checks the writer's reply about a page, and notes which claims each part of it rests on.
def review_from(item: PageItem, view: list[Line], reply: PageReply) -> Review | str:
    """The review, or what is wrong with the reply."""
    arrangement = (
        _arrangement(item, view, reply) if isinstance(reply, ArticleReply) else Arrangement()
    )
    if item.standing.summary and not item.needs_summary:
        return Review(item.basis, item.standing.summary, item.standing.labels, arrangement)
    markdown = markdown_of(one_line(reply.summary))
    words = plain_text(markdown)
    everything = " ".join((item.title, *(f"{line.heading} {line.text}" for line in item.lines)))
    if not words or size(words) > _LONGEST_SUMMARY:
        return "a summary is empty or far too long"
    if invents(words, everything):
        return "a summary has a figure or an address that its page lacks"
    stems = content_stems(words)
    cited = _lines(reply.cites, view)[:_MOST_CITES] or [
        max(view, key=lambda line: len(held_by(line.text, stems)))
    ]
    # A model may use more than it cites, so the words that it took tie the summary down too.
    rest = stems - held_by(" ".join((item.title, *(line.text for line in cited))), stems)
    cites = tuple(line.id for line in cited)
    support = (
        *((claim,) for claim in cites),
        *_support(rest, view),
        *_figure_support(words, cited, item.lines),
    )
    summary = Summary(markdown, cites, support, tuple(line.id for line in item.lines))
    return Review(item.basis, summary, _labels(item, view, reply, everything), arrangement)


def _labels(item: PageItem, view: list[Line], reply: PageReply, everything: str) -> Labels:
    def true_names(names: Iterable[str]) -> list[str]:
        found = (tidy(plain_line(name)) for name in names)
        return [name for name in found if name and not invents(name, everything)]

    title, aliases = "", []
    if isinstance(reply, ExcerptReply):
        title, aliases = "".join(true_names([reply.title])), true_names(reply.aliases)[:3]
    tags = tuple(dict.fromkeys(slug(tag) for tag in true_names(reply.tags)))[:4]
    category = shorten("".join(true_names([reply.category])), 60)
    stems = content_stems(" ".join((title, *aliases, *tags, category)))
    support = _support(stems - held_by(item.title, stems), view, item.lines)
    return Labels(title, tuple(aliases), tags, category, support)


def _support(stems: set[str], view: Sequence[Line], others: Sequence[Line] = ()) -> Support:
    """For each stem that the view has, some claims that have it."""
    held = {line.id: held_by(line.text, stems) for line in (*view, *others)}
    seen = {stem for line in view for stem in held[line.id]}
    groups = (tuple(c for c in held if stem in held[c])[:_MOST_HOLDERS] for stem in seen)
    return tuple(sorted(set(groups)))


def _figure_support(words: str, cited: Sequence[Line], lines: Sequence[Line]) -> Support:
    """A figure may be spelt out in the claim that it came from."""
    rest = figures_in(words) - numbers_in(" ".join(line.text for line in cited))
    groups = (
        tuple(line.id for line in lines if figure in numbers_in(line.text))
        for figure in sorted(rest)
    )
    return tuple(group[:_MOST_HOLDERS] for group in groups if group)


def _arrangement(item: PageItem, view: list[Line], reply: ArticleReply) -> Arrangement:
    ids = [line.id for line in item.lines]
    before = item.arrangement
    seen = set(before.compared)
    repeats, moves, headings = dict(before.repeats), dict(before.moves), dict(before.headings)
    conflicts = list(before.conflicts)
    # What was settled among the old claims stays, or each edit would reshuffle the page.
    for group in (_lines(numbers, view) for numbers in reply.conflicts):
        if len(group) > 1 and any(line.id not in seen for line in group):
            conflicts.append(tuple(line.id for line in group))
    for first, *others in filter(None, (_lines(numbers, view) for numbers in reply.same)):
        for other in others:
            is_covered = not other.is_whole and not other.text.endswith("…")
            is_disputed = any({first.id, other.id} <= set(group) for group in conflicts)
            if is_covered and not is_disputed and not {first.id, other.id} <= seen:
                repeats[other.id] = first.id
    fixed = set() if item.has_new_source else seen
    headed = [line._replace(text=f"{line.heading} {line.text}") for line in view]
    for move in reply.moves:
        if heading := tidy(plain_line(move.heading)):
            moves |= {
                line.id: heading for line in _lines(move.claims, view) if line.id not in fixed
            }
            headings.setdefault(heading, _support(content_stems(heading), headed))
    seen |= {line.id for line in view}
    return Arrangement(
        tuple(c for c in ids if c in seen), repeats, tuple(conflicts), moves, headings
    )


def _lines(numbers: Iterable[int], view: Sequence[Line]) -> list[Line]:
    return [view[number - 1] for number in dict.fromkeys(numbers) if 0 < number <= len(view)]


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
