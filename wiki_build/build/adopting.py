"""Before all else: taking people's edits out of the pages, and into notes."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec
import yaml
from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.survey import is_file
from wiki_build.build.targets import CARD, LISTING, PAGE
from wiki_build.documents.metadata import load_front_matter
from wiki_build.editing.comparing import adopted
from wiki_build.editing.fields import combined
from wiki_build.editing.links import is_retargeted
from wiki_build.editing.notes import Note
from wiki_build.editing.overlay import PageText
from wiki_build.editing.pieces import parts_of, pieces_of
from wiki_build.hashing import digest_text
from wiki_build.ledger.records import PageRecord
from wiki_build.publishing.disk import INDEX, LOG, SCHEMA, is_page
from wiki_build.publishing.log import render_log
from wiki_build.publishing.seal import seal_of, without_seal

_MERGE_MARKS = re.compile(r"(?ms)^<{7} .*^={7}$.*^>{7} ")


def adopt_edits(build: Build) -> None:
    """Of each page for which the ledger has the version that was edited."""
    for note in build.stored_notes.values():
        page = note.id or note.file
        build.notes[page] = combined(build.notes[page], note) if page in build.notes else note
    pages = {p: record for p, record in build.pages_before.items() if record.origin != "person"}
    moves = dict(_moves(build, pages))
    for page, record in pages.items():
        path = moves.get(page, record.path)
        if page in moves:
            note = build.notes.get(page) or Note(path, page)
            build.notes[page] = replace(note, page=path, is_placed=True)
        elif path in moves.values():
            continue  # It was overwritten, and is written again under another name.
        if (page in moves or path in build.not_ours) and (base := _base(build, record, path)):
            _adopt(build, page, path, base, is_certain=True)
    for path in [path for path in build.not_ours if _has_only_lost_lines(build, path)]:
        build.adopted.add(path)
        build.not_ours.discard(path)


def adopt_remaining_edits(build: Build) -> bool:
    """The others can only be compared with the page as it is staged. True if there were any."""
    before = len(build.adopted)
    for page, record in build.pages.items():
        path = record.path
        if record.origin != "person" and path in build.not_ours:
            staged = build.rebuilder.value(PAGE, page)
            if path in build.files_before or build.wiki.seal(path):
                _adopt(build, page, path, staged, is_certain=_is_made_from(build, path, staged))
    return len(build.adopted) > before


def _adopt(build: Build, page: str, path: str, base: PageText, *, is_certain: bool) -> None:
    edited = build.wiki.text(path)
    # Its bytes are not all in that text if it is no UTF-8, a link, or was saved again just now.
    if digest_text(edited) != build.survey.wiki_files[path]:
        return
    if _MERGE_MARKS.search(edited) and not _MERGE_MARKS.search(base.text):
        return
    note, blank = build.notes.get(page) or Note(path, page), Note(path)
    if edited.strip():
        origin = build.pages_before[page].path if page in build.pages_before else path
        retargeted = partial(is_retargeted, origin=origin, exists=partial(is_file, build.project))
        built, shown = base.built or base.text, base.note or blank
        edited_note = adopted(note, built, shown, edited, retargeted, is_certain=is_certain)
        # A new title in the editor must not make the file vanish from it.
        is_retitled = edited_note.title != note.title
        build.notes[page] = replace(edited_note, page=path, is_placed=note.is_placed or is_retitled)
    build.adopted.add(path)
    build.not_ours.discard(path)


def _has_only_lost_lines(build: Build, path: str) -> bool:
    """A listing with no word of a person's in it can be written again."""
    if is_page(path) or path not in build.files_before:
        return False
    listing = build.rebuilder.published(LISTING, SCHEMA if path == SCHEMA else INDEX) or {}
    written = render_log(build.ledger.log.all().values()) if path == LOG else listing.get(path, "")
    text = build.wiki.text(path)
    is_whole = digest_text(text) == build.survey.wiki_files[path]
    found, known = ({p.form for p in pieces_of(without_seal(each))} for each in (text, written))
    return is_whole and found <= known


def _base(build: Build, record: PageRecord, path: str) -> PageText | None:
    versions = _versions(build, record.id)
    if build.wiki.seal(path) is None:
        written = build.files_before.get(record.path)
        return next((base for base in versions if digest_text(base.text) == written), None)
    return next((base for base in versions if _is_made_from(build, path, base)), None)


def _versions(build: Build, page: str) -> Iterator[PageText]:
    if last := build.rebuilder.published(PAGE, page):
        yield last
    if earlier := build.ledger.earlier.get(page):
        yield msgspec.json.decode(earlier, type=PageText)


def _is_made_from(build: Build, path: str, base: PageText) -> bool:
    found, ours = build.wiki.seal(path), seal_of(path, base.text)
    return bool(found and ours and found.check == ours.check)


def _moves(build: Build, pages: dict[str, PageRecord]) -> Iterator[tuple[str, str]]:
    """A missing page is the new file that has its seal, or else its title and its sources."""
    on_disk = build.survey.wiki_files
    owners = {
        seal.check: page
        for page, record in pages.items()
        if record.path in build.not_ours or record.path not in on_disk
        for version in _versions(build, page)
        if (seal := seal_of("", version.text))
    }
    # Another page may have been given its name.
    displaced = {
        record.path
        for page, record in pages.items()
        if record.path in build.not_ours and (seal := build.wiki.seal(record.path))
        if owners.get(seal.check, page) != page
    }
    missing = [p for p, r in pages.items() if r.path not in on_disk or r.path in displaced]
    known = {record.path for record in build.pages_before.values()} - displaced
    strangers = sorted(filter(is_page, on_disk.keys() - known)) if missing else []
    by_seal = {seal.check: p for p in reversed(strangers) if (seal := build.wiki.seal(p))}
    by_name = {_name(build.wiki.text(p)): p for p in reversed(strangers) if p in build.not_ours}
    taken: set[str] = set()
    for page in missing if strangers else ():
        paths = [by_seal.get(check) for check, owner in owners.items() if owner == page]
        if card := build.rebuilder.published(CARD, page):
            paths.append(by_name.get(repr((card.title, list(card.sources)))))
        if path := next((path for path in paths if path and path not in taken), None):
            taken.add(path)
            yield page, path


def _name(text: str) -> str:
    try:
        fields = load_front_matter(parts_of(text).front_matter or "")
    except (yaml.YAMLError, RecursionError):
        return ""
    return repr((fields.get("title"), fields.get("sources")))
