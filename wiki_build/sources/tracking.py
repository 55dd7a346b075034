"""Matching the files on disk with the sources of the last build."""

import posixpath
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from wiki_build.hashing import new_id
from wiki_build.ledger.records import SourceRecord

_SAME_SOURCE_SHARE = 0.5
_SAMPLE = 200
_FEW = 8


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
    records = dict(before)
    live = {record.path: record for record in before.values() if not record.removed}
    gone = {path: record for path, record in live.items() if path not in present}
    arrived = {path: digest for path, digest in sorted(present.items()) if path not in live}
    moves = _exact_moves(gone, arrived)
    moved = set(moves.values())
    left = {path: old_text(record.id) for path, record in gone.items() if path not in moved}
    if left:
        moves |= edited_moves(left, {p: new_text(p) for p in arrived if p not in moves})
    retired = {
        key: record for record in before.values() if record.removed
        for key in (record.path, record.digest)
    }  # fmt: skip

    for path, digest in sorted(present.items()):
        record = live.get(moves.get(path, path))
        if record is None:
            record = retired.get(path) or retired.get(digest)
            if record is None or not records[record.id].removed:
                record = SourceRecord(new_id("s", path, records), path, digest, ingest_date(path))
        if (record.path, record.digest, record.removed) != (path, digest, False):
            record = replace(record, path=path, digest=digest, removed=False)
        records[record.id] = record
    for path in gone.keys() - moves.values():
        records[gone[path].id] = replace(gone[path], removed=True)
    return records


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


def _exact_moves(gone: Mapping[str, SourceRecord], arrived: Mapping[str, str]) -> dict[str, str]:
    by_digest = defaultdict(list)
    for path, record in sorted(gone.items()):
        by_digest[record.digest].append(path)
    moves = {}
    for path, digest in arrived.items():
        if twins := by_digest[digest]:
            moves[path] = next((twin for twin in twins if _same_name(twin, path)), twins[0])
            twins.remove(moves[path])
    return moves


def edited_moves(gone: Mapping[str, str], arrived: Mapping[str, str]) -> dict[str, str]:
    """Pair the texts that share most of their content, the most alike first."""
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
            share = len(pieces & old_pieces[old]) / max(len(pieces), len(old_pieces[old]))
            if share >= _SAME_SOURCE_SHARE:
                pairs.append((-share, not _same_name(old, path), path, old))
    moves: dict[str, str] = {}
    claimed = set()
    for _, _, path, old in sorted(pairs):
        if path not in moves and old not in claimed:
            moves[path] = old
            claimed.add(old)
    return moves


def _pieces(text: str) -> set[int]:
    """A sample of overlapping runs of characters, which need neither spaces nor line breaks."""
    data = "".join(text[:20_000].split()).encode()
    hashes = {zlib.crc32(data[start : start + 10]) for start in range(max(1, len(data) - 9))}
    return set(sorted(hashes)[:_SAMPLE])


def _same_name(one: str, other: str) -> bool:
    return posixpath.basename(one) == posixpath.basename(other)
