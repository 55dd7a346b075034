"""Recognising pages after an edit, so that each keeps its id, name and dates."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from wiki_build.ledger.records import PageRecord
from wiki_build.pages.outline import Topic
from wiki_build.pages.titles import is_generic
from wiki_build.text.subjects import Subject, subject_of

K = TypeVar("K")
_SAME_PAGE_SHARE = 0.4


def section_subject(heading: str, body: str) -> Subject:
    return subject_of("" if is_generic(heading) else heading, body)


def match_pages(
    topics: Sequence[Topic],
    before: Sequence[PageRecord],
    is_same: Callable[[int, PageRecord], bool],
    is_retitled: bool,
) -> dict[int, PageRecord]:
    """By topic number, from `before` in its old order.

    The same headings make the same page. So does mostly the same text, if it `is_same` in subject.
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
        # A block that is on several pages is boilerplate.
        marks = {mark for mark in topic.marks if len(holders[mark]) < 2}
        shared = Counter(position for mark in marks for position in holders[mark])
        for position in {*shared, *at_place[topic.place]}:
            record = before[position]
            own = {mark for mark in record.marks if len(holders[mark]) < 2}
            share = shared[position] / max(len(marks), len(own), 1)
            if record.place == topic.place or share >= _SAME_PAGE_SHARE:
                pairs.append((record.place != topic.place, -share, number, position))
    matches: dict[int, PageRecord] = {}
    claimed, refused = set(), set()
    for is_elsewhere, _, number, position in sorted(pairs):
        if number in matches or position in claimed:
            continue
        place = topics[number].place
        is_sure = not (is_elsewhere or len(at_place[place]) > 1 or (is_retitled and not place))
        if is_sure or is_same(number, before[position]):
            matches[number] = before[position]
            claimed.add(position)
        else:
            refused.add(number)
    refused -= matches.keys()
    for number, topic in enumerate(topics):
        # The "Terms" of one client are not those of the next.
        if topic.parent in refused and (is_retitled or is_generic(topic.place[-1])):
            matches.pop(number, None)
            refused.add(number)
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
