"""File names that are legal, readable and distinct on every system, and that outlast an edit."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import TypeVar

from wiki_build.ingest.paths import is_wrapper, without_id
from wiki_build.pages.outline import Topic
from wiki_build.pages.titles import is_generic
from wiki_build.store.records import PageRecord
from wiki_build.text.language import fold
from wiki_build.text.subjects import Subject, subject_of

_MAX_STEM_BYTES = 90
# Windows devices, the wiki's own files, and names that coding agents load as instructions.
_RESERVED = re.compile(
    r"con|prn|aux|nul|(com|lpt)\d|index|log|schema|readme|agents|claude|gemini|skill"
)
K = TypeVar("K")
_SAME_PAGE_SHARE = 0.4


# Each build names every page again.
@lru_cache(maxsize=2**15)
def slug(title: str) -> str:
    text = unicodedata.normalize("NFKC", title).lower()
    text = re.sub(r"(?<=\w)#", "-sharp", re.sub(r"(?<=[\w+])\+", "-plus", text))
    text = re.sub(r"['’]", "", text)
    # Marks are the vowels of many scripts, and \w would drop them.
    kept = "".join(
        c if unicodedata.category(c)[0] in "LNM" and c != "\ufe0f" else " " for c in text
    )
    pieces = kept.split() or " ".join(unicodedata.name(c, "") for c in text[:3]).lower().split()
    name = "-".join(pieces)
    if len(name.encode()) > _MAX_STEM_BYTES:
        name = name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        name = name.rsplit("-", 1)[0] if "-" in name[-15:] else name
    return name or "page"


def as_tag(name: str) -> str:
    """Obsidian takes no tag of digits alone."""
    return f"_{name}" if name.isdecimal() else name


def wanted_path(title: str, folder: str) -> str:
    name = slug(title)
    return f"{folder}/{name}{'-page' if _RESERVED.fullmatch(name) else ''}.md"


@lru_cache(maxsize=2**16)
def name_key(path: str) -> str:
    """Names differ across folders too, since a wikilink may leave the folder out."""
    return fold(posixpath.basename(path))


def variants(wanted: str, hints: Iterable[str] = ()) -> Iterator[str]:
    """The path; and then the same with each hint, and with each number from 2."""
    yield wanted
    for suffix in chain(hints, count(2)):
        yield f"{wanted.removesuffix('.md')}-{suffix}.md"


def free_path(wanted: str, source_path: str, taken: set[str]) -> str:
    """`wanted`, or else the same with a word on where it came from. Adds its name to `taken`."""
    folder, file = posixpath.split(posixpath.splitext(source_path)[0])
    names = [file, posixpath.basename(folder)] if "/" in folder else [file]
    hints = (slug(without_id(name)) for name in names if not is_wrapper(name))
    telling = (hint for hint in hints if hint not in posixpath.basename(wanted).removesuffix(".md"))
    path = next(path for path in variants(wanted, telling) if name_key(path) not in taken)
    taken.add(name_key(path))
    return path


# Recognising pages after an edit, so that each keeps its id, name and dates.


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
