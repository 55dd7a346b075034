"""Taking people's edits out of the pages and the copies under wiki/, and into notes.

A file whose every typed word is in a note is *adopted*: the build may replace or remove it.
"""

import re
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from wiki_build.hashing import digest_text, new_id
from wiki_build.ingest.paths import COPIES, original_path
from wiki_build.ingest.scan import is_within
from wiki_build.pages.editing import comparing
from wiki_build.pages.editing.notes import Change, Note, combined, load_notes
from wiki_build.pages.editing.overlay import PageText
from wiki_build.pages.editing.pieces import pieces_of
from wiki_build.pages.editing.word_diff import typed_words
from wiki_build.pages.rendering.disk import INDEX, LOG, SCHEMA, is_page
from wiki_build.pages.rendering.linking import render_copy, wording_hash
from wiki_build.pages.rendering.listings import render_log
from wiki_build.pages.rendering.seal import Seal, check_of, seal_of, without_seal
from wiki_build.pipeline.draft import Draft, Edits
from wiki_build.pipeline.recovery import unfinished
from wiki_build.pipeline.rules.composing import card_of
from wiki_build.pipeline.rules.overview import hub_guide_of, overview_of
from wiki_build.pipeline.rules.placing import name_of
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of
from wiki_build.pipeline.state import Build
from wiki_build.pipeline.survey import is_file
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.front_matter import dump_fields, fields_of, with_front_matter
from wiki_build.text.links import without_targets
from wiki_build.text.markup import escape_heading, loose_key

_MERGE_MARKS = re.compile(r"(?ms)^<{7} .*^={7}$.*^>{7} ")
_UNKNOWN = (
    "was edited from a version that the ledger does not have, so what was typed cannot be told "
    "from what its source has lost. The edited file is kept in {}."
)


def adopt_edits(build: Build) -> Edits:
    """Before drafting: of each page for which the ledger has the version that was edited."""
    edits = Edits({note.file: note for note in load_notes(build.project)}, {}, set(build.edited))
    for note in edits.stored.values():
        page = note.id or note.file
        edits.notes[page] = combined(edits.notes[page], note) if page in edits.notes else note
    edits.not_ours.update(_ahead_of_their_notes(build, edits))
    if not edits.not_ours and build.files_before.keys() <= build.survey.wiki_files.keys():
        return edits
    pages = {p: record for p, record in build.pages_before.items() if record.origin != "person"}
    moves = _moves(build, edits, pages)
    for page, record in pages.items():
        path = moves.get(page, record.path)
        if page in moves:
            note = edits.notes.get(page) or Note(path, page)
            edits.notes[page] = replace(note, page=path, is_placed=True)
        # One that another was moved over is written again under a new name.
        elif path in moves.values() or path not in edits.not_ours:
            continue
        if base := _edited_version(build, record, path):
            _adopt_page(build, edits, page, path, base, is_certain=True)
    for path in [path for path in edits.not_ours if _is_listing_without_edits(build, path)]:
        _adopt(edits, path)
    return edits


def adopt_remaining_edits(draft: Draft) -> None:
    """The other files can only be compared with their pages as these are drafted."""
    build, edits = draft.build, draft.edits
    for path in sorted(edits.not_ours & draft.files.pages.keys()):
        if (seal := build.wiki.seal(path)) or path in build.files_before:
            base = build.db.get(page_of, page := draft.files.pages[path])
            is_certain = bool(seal and seal.check == check_of(base.text))
            _adopt_page(build, edits, page, path, base, is_certain=is_certain)
    if others := edits.not_ours - draft.sources.spared_pages:
        others -= {record.path for record in (*draft.pages.values(), *draft.withheld.values())}
    for path in sorted(filter(is_page, others)):
        if (seal := build.wiki.seal(path)) and seal.marks:
            _adopt_under_other_name(draft, path, seal)


def _adopt(edits: Edits, path: str) -> None:
    edits.adopted.add(path)
    edits.not_ours.discard(path)


def _whole_text(build: Build, path: str) -> str | None:
    """None if it is no UTF-8, is a link, or was saved again just now."""
    text = build.wiki.text(path)
    return text if digest_text(text) == build.survey.wiki_files[path] else None


def _adopt_page(
    build: Build, edits: Edits, page: str, path: str, base: PageText, *, is_certain: bool
) -> None:
    edited = _whole_text(build, path)
    if edited is None or (_MERGE_MARKS.search(edited) and not _MERGE_MARKS.search(base.text)):
        return
    _adopt(edits, path)
    if not edited.strip():
        return
    seal = seal_of(path, edited) or Seal()
    if seal.is_intact and not seal.marks:
        edited = comparing.without_old_statements(edited, base.text)
    origin = build.pages_before[page].path if page in build.pages_before else path
    retargeted = partial(
        comparing.is_retargeted,
        origin=origin,
        exists=partial(is_file, build.project),
        is_gone=partial(_is_gone, build),
        lacks_heading=partial(_lacks_heading, build),
        is_certain=is_certain,
    )
    old, shown = edits.notes.get(page) or Note(path, page), base.note or Note(path)
    headings = _source_headings(build, page)
    new = comparing.adopted(
        old, base.unedited, shown, edited, retargeted, is_certain=is_certain, headings=headings
    )
    if new == old and path == origin:
        edits.reformatted.add(path)
    edits.notes[page] = replace(
        new,
        page=path,
        # A new title in the editor must not make the file vanish from it.
        is_placed=old.is_placed or new.title != old.title,
        revision=max(old.revision, seal.revision or 0) + (new != old and not seal.is_intact),
    )


def _source_headings(build: Build, page: str) -> Iterator[str]:
    for source in build.pages_before[page].sources if page in build.pages_before else ():
        if document := build.db.maybe(document_of, source):
            yield from (block.text for block in document.blocks if block.kind == "heading")


def _is_gone(build: Build, path: str) -> bool:
    name = path.removeprefix(f"{WIKI_FOLDER}/")
    return name in build.files_before and name not in build.survey.wiki_files


def _lacks_heading(build: Build, path: str, key: str) -> bool:
    text = build.wiki.text(path.removeprefix(f"{WIKI_FOLDER}/").removesuffix(".md") + ".md")
    headings = (without_targets(piece.words) for piece in pieces_of(text) if piece.level)
    return bool(text) and key not in map(loose_key, headings)


def _ahead_of_their_notes(build: Build, edits: Edits) -> Iterator[str]:
    """Pages from elsewhere, which were committed without their note or with an older one."""
    revisions = {note.page: note.revision for note in edits.stored.values()}
    for path in build.recovered.by_path:
        text = build.wiki.text(path)
        seal = seal_of(path, text) or Seal()
        if seal.marks:
            if seal.revision is not None and seal.revision > revisions.get(path, -1):
                yield path
        elif seal.is_intact and path not in revisions and comparing.looks_edited(text):
            yield path


def _is_listing_without_edits(build: Build, path: str) -> bool:
    """It may have been formatted, or have lost lines, but has no word of a person's."""
    guide = build.db.published(hub_guide_of, path) or build.db.published(overview_of, "")
    above = {guide.path: guide.text} if guide else {}
    if (is_page(path) and path not in above) or path not in build.files_before:
        return False
    if (text := _whole_text(build, path)) is None:
        return False
    listing = above | (build.db.published(listing_of, SCHEMA if path == SCHEMA else INDEX) or {})
    written = render_log(build.ledger.log.all().values()) if path == LOG else listing.get(path, "")
    found, known = ({p.form for p in pieces_of(without_seal(each))} for each in (text, written))
    return found <= known


# Which page a file is, and which version of it.


def _versions(build: Build, page: str) -> Iterator[PageText]:
    if last := build.db.published(page_of, page):
        yield last
    if earlier := build.ledger.earlier.get(page):
        yield msgspec.json.decode(earlier, type=PageText)


def _edited_version(build: Build, record: PageRecord, path: str) -> PageText | None:
    """The one that its seal names. If that was deleted, the one that was last written."""
    versions, written = _versions(build, record.id), build.files_before.get(record.path)
    if seal := build.wiki.seal(path):
        return next((each for each in versions if check_of(each.text) == seal.check), None)
    return next((each for each in versions if digest_text(each.text) == written), None)


def _moves(build: Build, edits: Edits, pages: dict[str, PageRecord]) -> dict[str, str]:
    """A missing page is the new file that has its seal, or else its title and its sources."""
    on_disk, text = build.survey.wiki_files, build.wiki.text
    touched = {
        p: r.path for p, r in pages.items() if r.path in edits.not_ours or r.path not in on_disk
    }
    owners = {check_of(each.text): page for page in touched for each in _versions(build, page)}
    # Its file is gone, or another page has been given its name.
    missing = {
        page: path
        for page, path in touched.items()
        if path not in on_disk or owners.get(check_of(text(path)), page) != page
    }
    known = {record.path for record in build.pages_before.values()} - set(missing.values())
    files = sorted(filter(is_page, on_disk.keys() - known), reverse=True) if missing else []
    by_seal = {check_of(text(path)): path for path in files}
    by_name = {_title_and_sources(text(path)): path for path in files if path in edits.not_ours}
    moves: dict[str, str] = {}
    for page in missing if files else ():
        paths = [by_seal.get(check) for check, owner in owners.items() if owner == page]
        if card := build.db.published(card_of, page):
            paths.append(by_name.get((card.title, card.sources)))
        if path := next((path for path in paths if path and path not in moves.values()), None):
            moves[page] = path
    return moves


def _adopt_under_other_name(draft: Draft, path: str, seal: Seal) -> None:
    """Of a file that no drafted page is to be written to. A person's copy of a page is left."""
    build, edits = draft.build, draft.edits
    title, sources = _title_and_sources(build.wiki.text(path))
    is_unfinished = seal.check in unfinished(build.project)
    # The page may have got another name since a killed build, or another clone, saved its note.
    noted = {
        note.file
        for note in edits.stored.values()
        if note.page == path
        or (is_unfinished and note.source in sources and title in (note.title, note.name))
    }
    page = next((p for p, n in edits.notes.items() if n.file in noted or n.page == path), "")
    if is_unfinished and not page:
        page = _page_named(draft, title, sources)
    if page in draft.pages:
        if check_of(build.wiki.text(draft.pages[page].path)) != seal.check:
            _adopt_page(build, edits, page, path, build.db.get(page_of, page), is_certain=False)
        return
    was_a_page = seal.is_intact or path in build.files_before or not build.survey.published.number
    if is_unfinished or (was_a_page and not _page_named(draft, title, sources)):
        # No source gives it now, so it is compared with an empty page.
        page = page or new_id("p", path, {*draft.pages, *edits.notes})
        note = edits.notes.setdefault(page, Note(path, page, "".join(sources[:1]), title))
        body = f"\n# {escape_heading(title)}\n\n## Related\n\n## Sources\n"
        empty = with_front_matter(dump_fields({"title": title}), body)
        _adopt_page(build, edits, page, path, PageText(empty, (), note=note), is_certain=False)
        edits.notes[page] = replace(edits.notes[page], is_away=True)


def _page_named(draft: Draft, title: str, sources: tuple[str, ...]) -> str:
    pages = (page for page, name in draft.db.all(name_of).items() if name.title == title)
    return min(
        (p for p in pages if draft.build.path_of(draft.pages[p].source) in sources), default=""
    )


def _title_and_sources(text: str) -> tuple[str, tuple[str, ...]]:
    fields = fields_of(text)
    sources = fields["sources"] if isinstance(fields.get("sources"), list) else ()
    return str(fields.get("title") or ""), tuple(map(str, sources))


# A converted source's copy that someone changed must still follow its source, and go with it.


def adopt_copies(draft: Draft) -> None:
    """One with typed words is left as it is, until its source changes or goes."""
    build, edits = draft.build, draft.edits
    for path in sorted(path for path in edits.not_ours if path.startswith(COPIES)):
        text, drafted = _whole_text(build, path), draft.files.get(path)
        seal, source = seal_of(path, text or "") or Seal(), original_path(f"{WIKI_FOLDER}/{path}")
        if text is None or not (seal.check or path in build.files_before):
            continue
        if not drafted and _is_unread(draft, source):
            continue
        is_current = drafted and seal.check == check_of(drafted)
        base = drafted if is_current else _published_copy(build, path, source, seal)
        if wording_hash(text) not in (seal.says, base and wording_hash(base)):
            if drafted and drafted == base:
                continue
            if not base:
                edits.put_aside[path] = text
                place = build.project.relative(build.project.edited_copies / path)
                edits.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", _UNKNOWN.format(place)))
            elif typed := _typed_into(base, text):
                page = new_id("c", path, ())
                note = edits.notes.get(page) or Note("copies.md", page, source)
                edits.notes[page] = note.with_changes(Change("set aside", typed))
        _adopt(edits, path)


def _is_unread(draft: Draft, path: str) -> bool:
    """Whether a source is there, but could not be read or was left for later."""
    sources, is_there = draft.sources, path in draft.build.survey.scan.documents
    is_read = any(r.path == path and s not in sources.unstarted for s, r in sources.live.items())
    return (is_there and not is_read) or any(is_within(path, p.path) for p in sources.failed)


def _published_copy(build: Build, path: str, source: str, seal: Seal) -> str | None:
    """If the file was made from that."""
    records = (r for r in build.sources_before.values() if r.path == source and not r.removed)
    text = next((build.ledger.texts.get(record.id) for record in records), None)
    if text is None or any(problem.path == path for problem in build.survey.published.held):
        return None
    copy = render_copy(source, text, build.survey.scan.documents)
    # The file may have come with a pull, from a source that this ledger has not seen.
    return copy if seal.says in ("", (seal_of(path, copy) or Seal()).says) else None


def _typed_into(copy: str, edited: str) -> str:
    texts = [without_seal(copy), without_seal(edited)]
    # Comparing word by word is slow, so the paragraphs and lines that agree go first.
    for separator in ("\n\n", "\n"):
        parts = [{wording_hash(p): p for p in each.split(separator)} for each in texts]
        same = parts[0].keys() & parts[1].keys()
        texts = [separator.join(p for key, p in each.items() if key not in same) for each in parts]
    return typed_words(*(re.sub(r"(?m)^[\s>]*\d+[.)] ", "", each) for each in texts))
