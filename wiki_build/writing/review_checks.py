"""Checking the writer's reply about a page, and noting which claims each part of it rests on."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from wiki_build.documents.passages import plain_text
from wiki_build.pages.naming import slug
from wiki_build.pages.titles import tidy
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.borrowing import invents
from wiki_build.writing.page_view import Line, PageItem
from wiki_build.writing.prose import markdown_of, plain_line
from wiki_build.writing.reviews import (
    Arrangement,
    Labels,
    Review,
    Summary,
    Support,
)

_LONGEST_SUMMARY = 1000
_MOST_CITES, _MOST_HOLDERS = 4, 5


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
