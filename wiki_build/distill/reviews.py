"""The writer's review of a page: a summary, labels, and how claims from several sources fit.

A review names claims by id. It outlasts small edits, but not the loss of a claim that it rests on.
Of several that hold, the earliest counts, so that a revert gives the same page for nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.quotes import invents, markdown_of, plain_line
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.editions import Edition
from wiki_build.pages.naming import slug
from wiki_build.pages.titles import tidy
from wiki_build.text.language import detect_language, one_line, shorten, size
from wiki_build.text.markup import loose_key
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import content_stems, held_by

# A page that shares less than this with what was summarised has become another.
_LEAST_SHARE = 0.5
# Groups of claims, of each of which one must remain.
Support = tuple[tuple[str, ...], ...]
# Enough of a page to sum it up again, or to compare a few new claims with.
SUMMARY_VIEW = 2200
# What is shown of a page in `verbatim` mode, where nothing has been read yet; and of any page.
QUOTED_VIEW, LARGEST_VIEW = 6000, 16_000
_CLAIM_SIZE, _ROW_SIZE = 400, 8
_LONGEST_SUMMARY = 1000
_MOST_CITES, _MOST_HOLDERS = 4, 5
BATCH_SIZE = 9000
# What a page adds to a prompt beyond its claims, and to a reply.
PAGE_SIZE, PAGE_REPLY_SIZE = 110, 330


class Summary(Struct, frozen=True):
    markdown: str
    cites: tuple[str, ...]
    support: Support
    # All the page's claims at the time.
    among: tuple[str, ...]

    def grounds(self, ids: Collection[str]) -> list[str]:
        """As few of those claims as hold all that it took."""
        chosen = [claim for claim in self.cites if claim in ids]
        for group in self.support:
            if not any(claim in chosen for claim in group):
                chosen += [claim for claim in group if claim in ids][:1]
        return chosen


class Labels(Struct, frozen=True, omit_defaults=True):
    title: str = ""
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    category: str = ""
    support: Support = ()


class Arrangement(Struct, frozen=True, omit_defaults=True):
    # The claims that were read side by side.
    compared: tuple[str, ...] = ()
    # A claim, to the one that says the same.
    repeats: dict[str, str] = {}
    conflicts: tuple[tuple[str, ...], ...] = ()
    # A claim, to its new heading; and what each such heading rests on.
    moves: dict[str, str] = {}
    headings: dict[str, Support] = {}
    # The keys of the headings, as they are best read.
    order: tuple[str, ...] = ()

    def among(self, ids: set[str]) -> "Arrangement":
        """What still holds of it. Claims whose verdict went with another must be compared again."""
        repeats, orphans = {}, defaultdict(list)
        for claim in ids.intersection(self.repeats):
            way = [claim, self.repeats[claim]]
            while way[-1] not in ids and self.repeats.get(way[-1], claim) not in way:
                way.append(self.repeats[way[-1]])
            if way[-1] in ids:
                repeats[claim] = way[-1]
            else:
                orphans[way[-1]].append(claim)
        broken = [ids.intersection(group) for group in self.conflicts if not ids.issuperset(group)]
        unsettled = {c for group in (*orphans.values(), *broken) if len(group) > 1 for c in group}
        headings = {text: needs for text, needs in self.headings.items() if _holds(needs, ids)}
        compared = tuple(c for c in self.compared if c in ids and c not in unsettled)
        conflicts = tuple(group for group in self.conflicts if ids.issuperset(group))
        moves = {c: text for c, text in self.moves.items() if c in ids and text in headings}
        return Arrangement(compared, repeats, conflicts, moves, headings, self.order)

    def without(self, ids: set[str]) -> "Arrangement":
        """With none of those claims said to repeat or to contradict another."""
        repeats = {one: other for one, other in self.repeats.items() if not ids & {one, other}}
        conflicts = tuple(group for group in self.conflicts if ids.isdisjoint(group))
        return replace(self, repeats=repeats, conflicts=conflicts)


class Review(Struct, frozen=True):
    # A hash of the headings under which its claims were read.
    basis: str
    summary: Summary
    labels: Labels
    arrangement: Arrangement = Arrangement()
    # A hash of the page's title. Under the same one, the writer would be shown the same again.
    title: str = ""


REVIEWS = ReplyKind(instructions.REVIEW, Review)


@dataclass(frozen=True)
class Standing:
    """As much of a page's nearest review as holds."""

    summary: Summary | None = None
    labels: Labels = Labels()  # noqa: RUF009 (frozen)
    arrangement: Arrangement = Arrangement()  # noqa: RUF009
    sources: tuple[str, ...] = ()
    # Whether it is from the current model and prompt; whether its summary also still fits the page;
    # and whether nothing at all is left to ask.
    is_current: bool = False
    is_summarised: bool = False
    is_settled: bool = False


class Reviews:
    def __init__(self, stored: Sequence[Stored[Review]]) -> None:
        self._stored = stored
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, each in enumerate(stored):
            review = each.value
            for claim in {*review.summary.among, *review.arrangement.compared}:
                self._holders[claim].append(number)

    def standing(
        self,
        basis: str,
        claims: Collection[str],
        old: Set[str],
        *,
        has_several_sources: bool,
        title: str,
    ) -> Standing:
        """No summary or label may rest on the `old` ones among the claims."""
        ids, title = set(claims), _title_hash(title)
        numbers = sorted({n for claim in ids for n in self._holders.get(claim, ())})
        standings = [
            _standing(each, ids, old, has_several_sources)
            for each in (self._stored[number] for number in numbers)
            if each.value.basis == basis or each.value.title == title
        ]
        settled = next((standing for standing in standings if standing.is_settled), None)
        return settled or max(
            reversed(standings),
            key=lambda s: (s.is_current, len(s.arrangement.compared), s.is_summarised),
            default=Standing(),
        )


def _standing(
    stored: Stored[Review], ids: set[str], old: Set[str], has_several_sources: bool
) -> Standing:
    review, arrangement = stored.value, stored.value.arrangement.among(ids)
    among = set(review.summary.among)
    is_alike = len(ids & among) >= _LEAST_SHARE * len(ids | among)
    has_summary = _holds(review.summary.support, ids - old)
    has_labels = _holds(review.labels.support, ids - old)
    is_summarised = stored.is_current and has_summary and has_labels and is_alike
    is_compared = not has_several_sources or ids.issubset(arrangement.compared)
    return Standing(
        review.summary if has_summary else None,
        review.labels if has_labels else Labels(),
        arrangement,
        stored.sources,
        stored.is_current,
        is_summarised,
        is_summarised and is_compared,
    )


def _title_hash(title: str) -> str:
    return digest_text(title)[:8]


def _holds(support: Support, ids: set[str]) -> bool:
    return all(ids.intersection(group) for group in support)


# A page's claims as the writer is shown them, within what a question has room for.


class Line(NamedTuple):
    """A claim, as the writer sees it here."""

    id: str
    source: str
    heading: str
    text: str
    # Code, a table or a list, which is never folded into another claim.
    is_whole: bool = False
    # A whole block of its source, whose start is enough to tell what it is.
    is_kept: bool = False


@dataclass(frozen=True)
class PageItem:
    title: str
    basis: str
    lines: tuple[Line, ...]
    standing: Standing
    # Of `verbatim` mode, where there is nothing to arrange.
    is_quoted: bool
    # The ids of the superseded claims; and by source, what it is.
    old: frozenset[str] = frozenset()
    editions: Mapping[str, Edition] = field(default_factory=dict)
    language: str = ""

    @cached_property
    def key(self) -> str:
        return digest_value([self.basis, self.lines, self.standing.arrangement.compared])

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line.source for line in self.lines))

    @property
    def has_new_source(self) -> bool:
        return not set(self.sources) <= set(self.standing.sources)

    @property
    def needs_summary(self) -> bool:
        return self.has_new_source or not self.standing.is_summarised

    @property
    def arrangement(self) -> Arrangement:
        return self.standing.arrangement if self.standing.is_current else Arrangement()

    def view(self, most: int) -> list[Line]:
        """The lines to show. Where not all new ones fit, the rest wait for another question."""
        compared = set(self.arrangement.compared)
        if self.is_quoted:
            # A few long blocks are each shown at more length than many short ones.
            each = max(_CLAIM_SIZE // 2, min(most, QUOTED_VIEW) // len(self.lines) - _ROW_SIZE)
            return _spread([_cut(line, each) for line in self.lines], min(most, QUOTED_VIEW))
        lines = [_cut(line, _CLAIM_SIZE) for line in self.lines]
        if len(self.sources) == 1:
            return _spread(lines, min(most, SUMMARY_VIEW) if compared else most)
        old = [line for line in lines if line.id in compared]
        new = [line for line in lines if line.id not in compared]
        new = _spread(new, most // 2 if old else most)
        stems = content_stems(" ".join(line.text for line in new))
        old[3:] = sorted(old[3:], key=lambda line: -len(held_by(line.text, stems)))
        left = min(most - _size_of(new), max(SUMMARY_VIEW, 4 * _size_of(new)))
        chosen = {*new, *_fitting(old, left)}
        return [line for line in lines if line in chosen]


def _spread(lines: Sequence[Line], most: int) -> list[Line]:
    """What fits of the page's top, then of the first lines under its headings, then the second."""
    counts: Counter[str] = Counter()
    ranks: list[int] = []
    for line in lines:
        counts[line.heading] += 1
        ranks.append(0 if len(ranks) < 3 else counts[line.heading])
    by_rank = (lines[place] for place in sorted(range(len(lines)), key=ranks.__getitem__))
    chosen = set(_fitting(by_rank, most))
    return [line for line in lines if line in chosen]


def _fitting(lines: Iterable[Line], most: int) -> list[Line]:
    return list(next(batches(lines, lambda line: _size_of([line]), most), ()))


def _size_of(lines: Iterable[Line]) -> int:
    return sum(size(line.text) + _ROW_SIZE for line in lines)


def _cut(line: Line, most: int) -> Line:
    most = _CLAIM_SIZE // 2 if line.is_kept else most
    return line._replace(text=shorten(one_line(line.text), most))


# Asking for reviews, and checking the replies.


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
    order: list[str] = []


class ExcerptReply(PageReply):
    title: str = ""
    aliases: list[str] = []


class ArticlesReply(Struct):
    pages: list[ArticleReply]


class ExcerptsReply(Struct):
    pages: list[ExcerptReply]


def _review_from(item: PageItem, view: list[Line], reply: PageReply) -> Review | str:
    """The review, with the claims that each part rests on; or what is wrong with the reply."""
    arrangement = Arrangement()
    if isinstance(reply, ArticleReply):
        arrangement = _arrangement(item, view, reply)
    standing, title = item.standing, _title_hash(item.title)
    if standing.summary and not item.needs_summary:
        return Review(item.basis, standing.summary, standing.labels, arrangement, title)
    markdown = markdown_of(one_line(reply.summary))
    words = plain_text(markdown)
    cited = [line for line in _lines(reply.cites, view) if line.id not in item.old]
    view = [line for line in view if line.id not in item.old] or view
    current = [line for line in item.lines if line.id not in item.old]
    everything = " ".join((item.title, *(f"{line.heading} {line.text}" for line in current)))
    if not words or size(words) > _LONGEST_SUMMARY:
        return "a summary is empty or far too long"
    if invents(words, everything):
        return "a summary has a figure or an address that its page lacks"
    stems = content_stems(words)
    cited = cited[:_MOST_CITES] or [max(view, key=lambda line: len(held_by(line.text, stems)))]
    # A model may use more than it cites, so the words that it took tie the summary down too.
    rest = stems - held_by(" ".join((item.title, *(line.text for line in cited))), stems)
    cites = tuple(line.id for line in cited)
    support: Support = tuple((claim,) for claim in cites)
    support += _support(rest, view) + _figure_support(words, cited, current)
    summary = Summary(markdown, cites, support, tuple(line.id for line in item.lines))
    return Review(item.basis, summary, _labels(item, view, reply, everything), arrangement, title)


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
    groups = ([line.id for line in lines if n in numbers_in(line.text)] for n in sorted(rest))
    return tuple(tuple(group[:_MOST_HOLDERS]) for group in groups if group)


def _arrangement(item: PageItem, view: list[Line], reply: ArticleReply) -> Arrangement:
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
            moved = (line.id for line in _lines(move.claims, view) if line.id not in fixed)
            moves |= dict.fromkeys(moved, heading)
            headings.setdefault(heading, _support(content_stems(heading), headed))
    seen |= {line.id for line in view}
    compared = tuple(line.id for line in item.lines if line.id in seen)
    is_joined = item.has_new_source and len(item.sources) > 1
    order = tuple(filter(None, map(loose_key, reply.order))) if is_joined else ()
    return Arrangement(compared, repeats, tuple(conflicts), moves, headings, order or before.order)


def _lines(numbers: Iterable[int], view: Sequence[Line]) -> list[Line]:
    return [view[number - 1] for number in dict.fromkeys(numbers) if 0 < number <= len(view)]


@dataclass(frozen=True)
class ReviewQuestion(Question[PageItem, Any]):
    # The categories in use, or else some titles. No part of what a reply is stored under.
    hints: Mapping[str, Sequence[str]]
    most_shown: int

    @cached_property
    def _views(self) -> list[list[Line]]:
        return [item.view(self.most_shown) for item in self.items]

    def make_prompt(self) -> Prompt[Any]:
        shown = enumerate(zip(self.items, self._views, strict=True), start=1)
        pages = [_shown(number, item, view) for number, (item, view) in shown]
        text = instructions.explaining(self.instructions, (key for page in pages for key in page))
        reply_type = ExcerptsReply if self.items[0].is_quoted else ArticlesReply
        return Prompt(text, {**self.hints, "pages": pages}, reply_type)

    def reply_size(self) -> float:
        return PAGE_REPLY_SIZE * len(self.items)

    def read(self, reply: ArticlesReply | ExcerptsReply, *, is_retry: bool) -> Reading:
        said: dict[int, PageReply] = {page.page: page for page in reply.pages}
        reading = Reading()
        for number, (item, view) in enumerate(zip(self.items, self._views, strict=True), start=1):
            page = said.get(number)
            review = _review_from(item, view, page) if page else "it left out a page"
            if isinstance(review, str):
                reading.faults[item.key] = review
            else:
                # What it keeps of an earlier review may hold words of a source that has left.
                sources = (*item.sources, *item.standing.sources)
                reading.records.append(REVIEWS.record(self.recipe, sources, review))
        return reading


def _shown(number: int, item: PageItem, view: list[Line]) -> dict[str, object]:
    letters = {source: f"s{place}" for place, source in enumerate(item.sources, start=1)}
    claims = defaultdict(list)
    for place, line in enumerate(view, start=1):
        source = [letters[line.source]] if len(letters) > 1 else []
        claims[line.heading].append((place, *source, line.text))
    page = {"page": number, "title": item.title, "claims": claims}
    known = sum(bool(each.date or each.version) for each in item.editions.values())
    if len(letters) > 1 and (item.old or known > 1):
        page["sources"] = {letters[source]: item.editions[source] for source in letters}
    # A title such as "Docker" does not show it.
    if item.language and item.language != detect_language(item.title):
        page["language"] = instructions.language_name(item.language)
    return page


def review_questions(
    items: Sequence[PageItem],
    instructions: str,
    recipe: str,
    room: int,
    *,
    hints: Callable[[], Mapping[str, Sequence[str]]],
) -> list[ReviewQuestion]:
    most = int(min(LARGEST_VIEW, room * 0.6))
    parts = batches(
        items, lambda item: _size_of(item.view(most)) + PAGE_SIZE, min(BATCH_SIZE, most)
    )
    given = hints()
    return [ReviewQuestion(instructions, recipe, part, given, most) for part in parts]
