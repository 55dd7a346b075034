"""The records of votes and follow-ups. They name pages, and hold no text of any source."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import PageRecord

# A rewording is a follow-up that asked a failed question again, and was answered. A possible one
# counts as that once a person has accepted it.
RecordKind = Literal["up", "down", "follow-up", "rewording", "possible rewording"]

# In a vote's `follows`. Votes are shared, and the voter chose to share only the one question.
WITHHELD = "(an earlier question)"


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
