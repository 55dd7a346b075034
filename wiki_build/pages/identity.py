"""Recognising pages after an edit, so that each keeps its id, name and dates."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from wiki_build.ledger.records import PageRecord
from wiki_build.pages.outline import Topic

K = TypeVar("K")
_SAME_PAGE_SHARE = 0.4
# A block that is on more pages is boilerplate.
_MOST_HOLDERS = 20


def match_pages(topics: Sequence[Topic], before: Sequence[PageRecord]) -> dict[int, PageRecord]:
    """By topic number, from `before` in its old order.

    The same headings make the same page; so does mostly the same text.
    """
    if [(t.place, t.marks) for t in topics] == [(r.place, r.marks) for r in before]:
        return dict(enumerate(before))
    holders = defaultdict(list)
    at_place = defaultdict(list)
    for position, record in enumerate(before):
        at_place[record.place].append(position)
        for mark in set(record.marks):
            holders[mark].append(position)
    pairs = []
    for number, topic in enumerate(topics):
        marks = set(topic.marks)
        telling = (mark for mark in marks if len(holders[mark]) <= _MOST_HOLDERS)
        shared = Counter(position for mark in telling for position in holders[mark])
        for position in {*shared, *at_place[topic.place]}:
            record = before[position]
            share = shared[position] / max(len(marks), len(set(record.marks)))
            if record.place == topic.place or share >= _SAME_PAGE_SHARE:
                pairs.append((record.place != topic.place, -share, number, position))
    matches: dict[int, PageRecord] = {}
    claimed = set()
    for _, _, number, position in sorted(pairs):
        if number not in matches and position not in claimed:
            matches[number] = before[position]
            claimed.add(position)
    return matches


def match_subjects(topics: Mapping[K, Topic], before: Sequence[PageRecord]) -> dict[K, PageRecord]:
    """For distilled pages, whose place is a group and a part, and whose marks are its members."""
    at_place = {record.place: record for record in before}
    matches = {key: at_place.pop(t.place) for key, t in topics.items() if t.place in at_place}
    holders = {
        (mark, record.place[1:]): record for record in at_place.values() for mark in record.marks
    }
    for key, topic in topics.items():
        known = (holders.get((mark, topic.place[1:])) for mark in topic.marks)
        record = next((found for found in known if found and found.place in at_place), None)
        if record and key not in matches:
            matches[key] = at_place.pop(record.place)
    return matches
