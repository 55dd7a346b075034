"""Matching the files on disk with the sources of the last build."""

import posixpath
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from msgspec.structs import replace

from wiki_build.hashing import new_id
from wiki_build.store.records import SourceRecord
from wiki_build.text.numbers import MONTHS
from wiki_build.text.subjects import LAST_SAVED, Subject, is_same_subject, is_version_of, subject_of
from wiki_build.text.words import tagged_words

_SAME_SOURCE_SHARE = 0.5
_SAMPLE = 200
_FEW = 8
_MOST_NEIGHBOURS = 40
_TITLE = re.compile(r"(?m)^(?:# +|title: *)(.+)|^(.+)\n={3,}$")
_MONTH = f"(?:{'|'.join(month[:3] for month in MONTHS).lower()})[a-z]*"
# Dates, and numbers that name something.
_MARK = re.compile(
    rf"(?i:\b\d\d?(?:st|nd|rd|th)? {_MONTH}|\b{_MONTH} \d+)|\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}"
    r"|\d+月\d*|\b[A-Z]{2,}-\d[\d-]*"
    r"|(?i:(?:#|\b(?:no|nr|number|id|invoice|order|ticket)\b|号)[\s.:：*|]{0,6}[a-z-]{0,5}\d[\d-]*)"
)
_VERSIONS = {"draft", "final", "old", "new", "copy", "untitled", "note", "notes", "草稿", "终稿"}
_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")


@dataclass
class SourceChanges:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    # New path to old path. A source that was moved and edited is also in `changed`.
    moved: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.moved or self.removed)


def track_sources(
    before: Mapping[str, SourceRecord],
    present: Mapping[str, str],
    ingest_date: Callable[[str], str],
    old_text: Callable[[str], str],
    new_text: Callable[[str], str],
) -> dict[str, SourceRecord]:
    """Records by id for `present` (path to hash). `old_text` takes an id, the others a path."""
    records, last_read = _as_last_read(before, present)
    live = {record.path: record for record in records.values() if not record.removed}
    gone = {path: record for path, record in live.items() if path not in present}
    arrived = {path: digest for path, digest in sorted(present.items()) if path not in live}
    staying = {path: record for path, record in live.items() if path not in gone}
    replaced = _overwritten(staying, gone, present, old_text, new_text)
    moves = _exact_moves(gone, arrived | replaced, {present[p] for p in staying.keys() - replaced})
    gone |= {path: live[path] for path in replaced if path in moves}
    moved = set(moves.values())
    left = {p: last_read.get(r.id) or old_text(r.id) for p, r in gone.items() if p not in moved}
    if left:
        texts = {path: new_text(path) for path in arrived if path not in moves}
        moves |= edited_moves(left, texts, live, lambda path: old_text(live[path].id))
    retired = {
        key: record for record in records.values() if record.removed
        for key in (record.path, record.digest)
    }  # fmt: skip

    for path, digest in sorted(present.items()):
        record = live.get(moves.get(path, path))
        if record is None:
            record = retired.get(path)
            if not (record and is_version_of(record.subject, _subject(path, new_text(path)))):
                record = retired.get(digest)
            if record is None or not records[record.id].removed:
                record = SourceRecord(new_id("s", path, records), path, digest, ingest_date(path))
        if (record.path, record.digest, record.removed) != (path, digest, False):
            record = replace(record, path=path, digest=digest, removed=False, subject="")
        records[record.id] = record
    for path in gone.keys() - moves.values():
        subject = _subject(path, left[path]).packed
        records[gone[path].id] = replace(gone[path], removed=True, subject=subject)
    return records


def _as_last_read(
    before: Mapping[str, SourceRecord], present: Mapping[str, str]
) -> tuple[dict[str, SourceRecord], dict[str, str]]:
    """Records and texts as if an interrupted build had published, so its replies follow a move."""
    records, texts = dict(before), {}
    interrupted = [(record, read) for record in before.values() if (read := record.unpublished)]
    taken = {r.path for r in before.values() if not r.removed} if interrupted else set()
    for record, read in interrupted:
        records[record.id] = record = replace(record, unpublished=None)
        is_in_place = not record.removed and record.path in present
        is_free = read.path not in taken or (not record.removed and read.path == record.path)
        if is_free and not is_in_place:
            records[record.id] = replace(record, path=read.path, digest=read.digest, removed=False)
            texts[record.id] = read.text
            taken.add(read.path)
    return records, texts


def changes_between(
    before: Mapping[str, SourceRecord], after: Mapping[str, SourceRecord]
) -> SourceChanges:
    changes = SourceChanges()
    differing = (record for record in after.values() if before.get(record.id) != record)
    for record in sorted(differing, key=lambda record: record.path):
        old = before.get(record.id)
        if old is None or old.removed:
            changes.added += [] if record.removed else [record.path]
        elif record.removed:
            changes.removed.append(record.path)
        else:
            if old.path != record.path:
                changes.moved[record.path] = old.path
            if old.digest != record.digest:
                changes.changed.append(record.path)
    return changes


def _overwritten(
    staying: Mapping[str, SourceRecord],
    gone: Mapping[str, SourceRecord],
    present: Mapping[str, str],
    old_text: Callable[[str], str],
    new_text: Callable[[str], str],
) -> dict[str, str]:
    """The paths that now have the bytes of a file that has gone, unless that is a later version."""
    digests = {record.digest for record in gone.values()}
    alike = sorted(path for path in staying if present[path] in digests)
    return {
        path: present[path]
        for path in alike
        if present[path] != (record := staying[path]).digest
        if not is_version_of(
            _subject(path, old_text(record.id)).packed, _subject(path, new_text(path))
        )
    }


def _exact_moves(
    gone: Mapping[str, SourceRecord], arrived: Mapping[str, str], staying: set[str]
) -> dict[str, str]:
    """Bytes that a further file has too may be a blank template, so then the name must agree."""
    by_digest = defaultdict(list)
    for path, record in sorted(gone.items()):
        by_digest[record.digest].append(path)
    moves = {}
    for path, digest in arrived.items():
        twins = by_digest[digest]
        named = [twin for twin in twins if _same_name(twin, path)]
        if named or (twins and digest not in staying):
            moves[path] = (named or twins)[0]
            twins.remove(moves[path])
    return moves


def edited_moves(
    gone: Mapping[str, str],
    arrived: Mapping[str, str],
    known: Iterable[str],
    known_text: Callable[[str], str],
) -> dict[str, str]:
    """Pair the texts that share most of their content and their subject, the most alike first.

    `known` are the paths of further files, which show what is only a template.
    """
    old_pieces = {path: _pieces(text) for path, text in gone.items()}
    holders = defaultdict(list)
    by_name = defaultdict(list)
    for path, pieces in old_pieces.items():
        by_name[posixpath.basename(path)].append(path)
        for piece in pieces:
            holders[piece].append(path)
    pairs = []
    for path, text in arrived.items():
        pieces = _pieces(text)
        # A template's pieces are in every note, and would have each compared with all.
        telling = (holders.get(piece, []) for piece in pieces)
        votes = Counter(old for olds in telling if len(olds) <= _FEW for old in olds)
        likely = {
            *(old for old, _ in votes.most_common(_FEW)),
            *by_name[posixpath.basename(path)][:_FEW],
        }
        for old in likely:
            if (share := _share(pieces, old_pieces[old])) >= _SAME_SOURCE_SHARE:
                pairs.append((-share, not _same_name(old, path), path, old))
    folders = defaultdict(list)
    for path in sorted(known) if pairs else ():
        folders[posixpath.dirname(path)].append(path)
    text_at = cache(known_text)
    moves: dict[str, str] = {}
    claimed = set()
    for _, _, path, old in sorted(pairs):
        if path not in moves and old not in claimed:
            near = (p for at in (old, path) for p in folders[posixpath.dirname(at)])
            others = map(text_at, islice((p for p in near if p != old), _MOST_NEIGHBOURS))
            if _is_move((old, gone[old]), (path, arrived[path]), others):
                moves[path] = old
                claimed.add(old)
    return moves


def _is_move(old: tuple[str, str], new: tuple[str, str], neighbours: Iterable[str]) -> bool:
    title = _title(old[1])
    is_titled_alike = title == _title(new[1])
    is_named_alike = is_titled_alike and _same_name(old[0], new[0])
    if not is_same_subject(*(_subject(*each, only_labels=is_named_alike) for each in (old, new))):
        return False
    if _is_filled_in_anew(old[1], new[1], is_named_alike):
        return False
    if is_titled_alike and _is_named_for_another(old, new):
        return False
    others = [] if is_named_alike else list(neighbours)
    if title and is_titled_alike and title not in map(_title, others):
        return True
    template = {line for text in others for line in text.splitlines()}
    own = [
        "\n".join(line for line in _TITLE.sub("", text).splitlines() if line not in template)
        for _, text in (old, new)
    ]
    is_templated = own[0].split() != _TITLE.sub("", old[1]).split()
    return not is_templated or (
        bool(own[0].strip()) and _share(*map(_pieces, own)) >= _SAME_SOURCE_SHARE
    )


def _is_filled_in_anew(old: str, new: str, is_named_alike: bool) -> bool:
    """As the next invoice is. One corrected figure is an edit; a date or a serial number is not."""
    old, new = (LAST_SAVED.sub("", text) for text in (old, new))

    def replaced(pattern: re.Pattern[str]) -> int:
        before, now = (Counter(pattern.findall(text)) for text in (old, new))
        return min((before - now).total(), (now - before).total())

    if _FIGURE.sub("", _MARK.sub("", old)).split() == _FIGURE.sub("", _MARK.sub("", new)).split():
        return replaced(_MARK) > 0 or replaced(_FIGURE) > 1
    return not is_named_alike and replaced(_MARK) > 0


def _is_named_for_another(old: tuple[str, str], new: tuple[str, str]) -> bool:
    """Under one title, acme.md and globex.md that say different things are two notes."""

    def words(text: str) -> set[str]:
        return {word.lower() for word, _, _ in tagged_words(LAST_SAVED.sub("", text))}

    def has_own(one: tuple[str, str], other: tuple[str, str]) -> bool:
        name, known = (
            words(re.sub(r"\.\w+$|[\W_\d]", " ", posixpath.basename(path)))
            for path, _ in (one, other)
        )
        name -= known | words(other[1]) | _VERSIONS
        return any(len(word) > 1 for word in name) and bool(words(one[1]) - words(other[1]))

    return has_own(old, new) and has_own(new, old)


def _title(text: str) -> str:
    return "".join(match.groups("")).strip() if (match := _TITLE.search(text)) else ""


def _subject(path: str, text: str, *, only_labels: bool = False) -> Subject:
    title = _title(text)
    body = _TITLE.sub(lambda line: line[0] * (_title(line[0]) != title), text)
    return subject_of(title, body, path, only_labels=only_labels)


def _share(one: set[int], other: set[int]) -> float:
    return len(one & other) / max(len(one), len(other))


def _pieces(text: str) -> set[int]:
    """A sample of overlapping runs of characters, which need neither spaces nor line breaks."""
    data = "".join(text[:20_000].split()).encode()
    hashes = {zlib.crc32(data[start : start + 10]) for start in range(max(1, len(data) - 9))}
    return set(sorted(hashes)[:_SAMPLE])


def _same_name(one: str, other: str) -> bool:
    return posixpath.basename(one) == posixpath.basename(other)
