"""The records of votes and follow-ups. They name pages, and hold no text of any source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from wiki_build.hashing import digest_text, digest_value
from wiki_build.links.selection import weight_of
from wiki_build.store.records import PageRecord
from wiki_build.text.language import one_line, size
from wiki_build.text.words import stem, words

# A rewording is a follow-up that asked a failed question again, and was answered. A possible one
# counts as that once a person has accepted it.
RecordKind = Literal["up", "down", "follow-up", "rewording", "possible rewording"]

# In a vote's `follows`. Votes are shared, and the voter chose to share only the one question.
WITHHELD = "(an earlier question)"
MOST_ALIASES = 25
_LONGEST_ALIAS = 500
# Going on from a page says less of a link than a vote does.
_FOLLOW_UP = 0.5


class PageMark(Struct, frozen=True, omit_defaults=True):
    path: str
    id: str = ""
    # The path of its first source.
    source: str = ""
    # In a trail, the path of the page whose link led here.
    origin: str = ""


class FeedbackRecord(Struct, frozen=True, omit_defaults=True):
    time: str
    kind: RecordKind
    question: str
    # The question before it. A vote has `WITHHELD` here if its own makes no sense without.
    follows: str = ""
    comment: str = ""
    cited: tuple[PageMark, ...] = ()
    expected: tuple[PageMark, ...] = ()
    trail: tuple[PageMark, ...] = ()
    # For a follow-up, what the answer before it cited.
    earlier: tuple[PageMark, ...] = ()
    # For a rewording, the `passage_mark` of each quote.
    passages: tuple[str, ...] = ()


class PageFinder:
    """Which page a mark stands for now."""

    def __init__(self, pages: Mapping[str, PageRecord], source_path: Callable[[str], str]) -> None:
        self._pages, self._source_path = pages, source_path
        self._by_path = {record.path: record for record in pages.values()}

    def find(self, mark: PageMark) -> str | None:
        if mark.id in self._pages:
            return mark.id
        # Its id is another after a change of mode, or in a clone after a move. A page that has
        # only taken over its name has another source.
        if (record := self._by_path.get(mark.path)) is None:
            return None
        sources = [self._source_path(source) for source in record.sources] or [""]
        return record.id if not mark.id or mark.source in sources else None

    def find_all(self, marks: Iterable[PageMark]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.find, marks))))


def passage_mark(quote: str) -> str:
    return digest_text(" ".join(quote.split()))[:12]


def keyed(records: Iterable[FeedbackRecord]) -> Iterator[tuple[str, FeedbackRecord]]:
    """Each with a name for decisions in review, which holds when other lines come and go."""
    seen = Counter[str]()
    for record in records:
        said = digest_value([record.time, record.kind, record.question, record.comment])
        seen[said] += 1
        yield digest_value([said, seen[said]])[:10], record


# What the records of feedback come to, page by page. It is a function of them alone.


class Alias(Struct, frozen=True):
    """A question by which a page is found."""

    text: str
    # Whether the page was missed for it, or else only approved of.
    is_correction: bool
    # The `passage_mark` of each passage that is known to answer it.
    passages: tuple[str, ...] = ()


class Lessons(Struct, frozen=True):
    aliases: tuple[Alias, ...] = ()
    # By the page at a link's other end, whichever way it goes.
    weights: dict[str, float] = {}


class Reading:
    """One record, with the ids of those of its pages that there still are."""

    def __init__(self, record: FeedbackRecord, finder: PageFinder) -> None:
        self.record, self._finder = record, finder
        self._cited, self._expected = map(finder.find_all, (record.cited, record.expected))
        is_down = record.kind == "down"
        self.blamed = [page for page in self._cited if is_down and page not in self._expected]
        # A rewording's further quotes may be there only for the sake of its own words.
        cited = self._cited if record.kind == "up" else [] if is_down else self._cited[:1]
        self.approved = list(dict.fromkeys([*self._expected, *cited]))

    @property
    def to_review(self) -> list[str]:
        """If no page was wrong, those that were missed."""
        is_for_review = self.record.kind in ("down", "possible rewording")
        return (self.blamed or self.approved) if is_for_review else []

    @property
    def wording(self) -> str:
        """The question that it tells about, if that makes sense by itself."""
        record = self.record
        own = record.question if record.kind in ("up", "down") and not record.follows else ""
        text = one_line(record.follows if record.kind == "rewording" else own)
        return text if size(text) <= _LONGEST_ALIAS else ""

    @property
    def aliased(self) -> list[str]:
        return sorted(self.approved) if wording_key(self.wording) else []

    def alias(self, page: str) -> Alias:
        was_missed = self.record.kind != "up" or page in self._expected
        return Alias(self.wording, was_missed, self.record.passages)

    def link_votes(self) -> dict[frozenset[str], float]:
        if self.record.kind in ("follow-up", "possible rewording"):
            ends = [*self._finder.find_all(self.record.earlier)[:1], *self._cited[:1]]
            return {frozenset(ends): _FOLLOW_UP}
        origins = self._origins()
        against = {frozenset((origins[page], page)) for page in self.blamed if page in origins}
        in_favour = {link for page in self.approved for link in _way_to(page, origins)}
        return dict.fromkeys(against, -1.0) | dict.fromkeys(in_favour, 1.0)

    def _origins(self) -> dict[str, str]:
        """For each page that a link led to, the page with that link."""
        if not self.record.trail and self.record.kind == "up":
            # The way is not known, but the pages of a good answer belong together.
            return {page: origin for origin, page in pairwise(self._cited)}
        ids = {mark.path: self._finder.find(mark) for mark in self.record.trail}
        steps = ((ids[mark.path], ids.get(mark.origin)) for mark in self.record.trail)
        return {page: origin for page, origin in steps if page and origin}


def wording_key(question: str) -> str:
    """The same in spite of case, punctuation and the forms of words."""
    return " ".join(map(stem, words(question)))


def draw_lessons(readings: Sequence[Reading]) -> dict[str, Lessons]:
    """Only for the pages that have any. The oldest record comes first."""
    aliases, weights = _aliases(readings), _weights(readings)
    return {
        page: Lessons(tuple(aliases[page].values())[-MOST_ALIASES:], weights[page])
        for page in sorted({*aliases, *weights})
        if aliases[page] or weights[page]
    }


def _aliases(readings: Iterable[Reading]) -> dict[str, dict[str, Alias]]:
    """The last word on a wording and a page counts."""
    found: dict[str, dict[str, Alias]] = defaultdict(dict)
    for reading in readings:
        key = wording_key(reading.wording)
        for page in reading.blamed:
            found[page].pop(key, None)
        for page in reading.aliased:
            new, old = reading.alias(page), found[page].pop(key, None)
            # Approving of a corrected answer must not undo the correction.
            found[page][key] = old if old and not new.is_correction else new
    return found


def _weights(readings: Iterable[Reading]) -> dict[str, dict[str, float]]:
    totals: dict[frozenset[str], float] = defaultdict(float)
    for reading in readings:
        for link, votes in reading.link_votes().items():
            totals[link] += votes
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for link, votes in totals.items():
        if len(link) == 2 and votes:
            one, other = link
            found[one][other] = found[other][one] = weight_of(votes)
    return found


def _way_to(page: str, origins: dict[str, str]) -> Iterator[frozenset[str]]:
    """A caller's trail may go round in a circle."""
    left = dict(origins)
    while origin := left.pop(page, None):
        yield frozenset((origin, page))
        page = origin
