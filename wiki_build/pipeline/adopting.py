"""Taking people's edits out of the pages and the copies, and into notes."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from wiki_build.hashing import digest_text, new_id
from wiki_build.ingest.paths import COPIES, original_path
from wiki_build.ingest.scan import is_within
from wiki_build.pages.editing.comparing import adopted
from wiki_build.pages.editing.lapsing import typed_words
from wiki_build.pages.editing.links import is_retargeted
from wiki_build.pages.editing.notes import Change, Note, combined, load_notes
from wiki_build.pages.editing.overlay import PageText
from wiki_build.pages.editing.pieces import looks_edited, pieces_of, without_old_statements
from wiki_build.pages.rendering.disk import INDEX, LOG, SCHEMA, is_page
from wiki_build.pages.rendering.linking import render_copy, wording_hash
from wiki_build.pages.rendering.log import render_log
from wiki_build.pages.rendering.seal import seal_of, without_seal
from wiki_build.pipeline.draft import Draft, Edits
from wiki_build.pipeline.recovery import unfinished
from wiki_build.pipeline.rules.composing import card_of
from wiki_build.pipeline.rules.placing import name_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of
from wiki_build.pipeline.state import Build
from wiki_build.pipeline.survey import is_file
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.front_matter import dump_fields, fields_of, with_front_matter
from wiki_build.text.markup import escape_heading

_MERGE_MARKS = re.compile(r"(?ms)^<{7} .*^={7}$.*^>{7} ")
_UNKNOWN = (
    "was edited from a version that the ledger does not have, so what was typed cannot be told "
    "from what its source has lost. The edited file is kept in {}."
)


def adopt_edits(build: Build) -> Edits:
    """Of each page for which the ledger has the version that was edited."""
    edits = Edits({note.file: note for note in load_notes(build.project)}, {}, set(build.edited))
    for note in edits.stored.values():
        page = note.id or note.file
        edits.notes[page] = combined(edits.notes[page], note) if page in edits.notes else note
    edits.not_ours.update(_ahead_of_their_notes(build, edits))
    if not edits.not_ours and build.files_before.keys() <= build.survey.wiki_files.keys():
        return edits
    pages = {p: record for p, record in build.pages_before.items() if record.origin != "person"}
    moves = dict(_moves(build, edits, pages))
    for page, record in pages.items():
        path = moves.get(page, record.path)
        if page in moves:
            note = edits.notes.get(page) or Note(path, page)
            edits.notes[page] = replace(note, page=path, is_placed=True)
        elif path in moves.values():
            continue  # It was overwritten, and is written again under another name.
        if (page in moves or path in edits.not_ours) and (base := _base(build, record, path)):
            _adopt(build, edits, page, path, base, is_certain=True)
    for path in [path for path in edits.not_ours if _has_only_lost_lines(build, path)]:
        edits.adopted.add(path)
        edits.not_ours.discard(path)
    return edits


def adopt_remaining_edits(draft: Draft) -> bool:
    """The others can only be compared with the page as it is drafted. True if there were any."""
    build, edits, before = draft.build, draft.edits, len(draft.edits.adopted)
    for path in sorted(edits.not_ours & draft.files.pages.keys()):
        if path in build.files_before or build.wiki.seal(path):
            staged = build.db.get(page_of, page := draft.files.pages[path])
            _adopt(build, edits, page, path, staged, is_certain=_is_made_from(build, path, staged))
    for path in _orphans(draft):
        _adopt_orphan(draft, path)
    return len(edits.adopted) > before


def _ahead_of_their_notes(build: Build, edits: Edits) -> Iterator[str]:
    """Pages from elsewhere, which were committed without their note or with an older one."""
    revisions = {note.page: note.revision for note in edits.stored.values()}
    for path in build.recovered.by_path:
        text = build.wiki.text(path)
        if (seal := seal_of(path, text)) and seal.marks:
            if seal.revision is not None and seal.revision > revisions.get(path, -1):
                yield path
        elif seal and seal.is_intact and path not in revisions and looks_edited(text):
            yield path


def _orphans(draft: Draft) -> list[str]:
    """Edited pages from a clone or a killed build, which no source gives now. A copy is none."""
    build, is_first = draft.build, not draft.build.survey.published.number
    paths = sorted(filter(is_page, draft.edits.not_ours))
    seals = {path: seal for path in paths if (seal := build.wiki.seal(path)) and seal.marks}
    checks = unfinished(build.project) if seals else set()
    killed = {p for p, seal in seals.items() if seal.check in checks}
    edited = [
        path
        for path, seal in seals.items()
        if is_first or seal.is_intact or path in build.files_before or path in killed
    ]
    if not edited:
        return []
    records = (*draft.pages.values(), *draft.withheld.values())
    taken = {record.path for record in records} | draft.sources.spared_pages
    names = build.db.all(name_of)
    named = {(build.path_of(r.source), names[p].title) for p, r in draft.pages.items() if r.source}
    untaken = (path for path in edited if path not in taken)
    return [p for p in untaken if p in killed or _source_and_title(build, p) not in named]


def _adopt_orphan(draft: Draft, path: str) -> None:
    build, edits = draft.build, draft.edits
    # A killed build had saved its note, and the page has got another name since.
    files = {note.file for note in edits.stored.values() if note.page == path}
    for page, note in edits.notes.items():
        if note.file in files and page in draft.pages and draft.pages[page].sources:
            _adopt(build, edits, page, path, build.db.get(page_of, page), is_certain=False)
            return
    source, title = _source_and_title(build, path)
    pages = (page for page, note in edits.notes.items() if note.page == path)
    page = next(pages, None) or new_id("p", path, {*draft.pages, *edits.notes})
    note = edits.notes.setdefault(page, Note(path, page, source, title))
    body = f"\n# {escape_heading(title)}\n\n## Related\n\n## Sources\n"
    built = with_front_matter(dump_fields({"title": title}), body)
    _adopt(build, edits, page, path, PageText(built, (), built, note), is_certain=False)
    edits.notes[page] = replace(edits.notes[page], is_away=True)


def _source_and_title(build: Build, path: str) -> tuple[str, str]:
    fields = fields_of(build.wiki.text(path))
    sources = fields.get("sources")
    source = str(sources[0]) if sources and isinstance(sources, list) else ""
    return source, str(fields.get("title") or "")


def _adopt(
    build: Build, edits: Edits, page: str, path: str, base: PageText, *, is_certain: bool
) -> None:
    edited = build.wiki.text(path)
    # Its bytes are not all in that text if it is no UTF-8, a link, or was saved again just now.
    if digest_text(edited) != build.survey.wiki_files[path]:
        return
    if _MERGE_MARKS.search(edited) and not _MERGE_MARKS.search(base.text):
        return
    note, blank = edits.notes.get(page) or Note(path, page), Note(path)
    if edited.strip():
        origin = build.pages_before[page].path if page in build.pages_before else path
        retargeted = partial(is_retargeted, origin=origin, exists=partial(is_file, build.project))
        built, shown = base.built or base.text, base.note or blank
        seal = seal_of(path, edited)
        if seal and seal.is_intact and not seal.marks:
            edited = without_old_statements(edited, base.text)
        edited_note = adopted(note, built, shown, edited, retargeted, is_certain=is_certain)
        # A new title in the editor must not make the file vanish from it.
        is_retitled = edited_note.title != note.title
        is_typed_into = edited_note != note and not (seal and seal.is_intact)
        if edited_note == note and path == origin:
            edits.reformatted.add(path)
        edits.notes[page] = replace(
            edited_note,
            page=path,
            is_placed=note.is_placed or is_retitled,
            revision=max(note.revision, (seal and seal.revision) or 0) + is_typed_into,
        )
    edits.adopted.add(path)
    edits.not_ours.discard(path)


def _has_only_lost_lines(build: Build, path: str) -> bool:
    """A listing with no word of a person's in it can be written again."""
    if is_page(path) or path not in build.files_before:
        return False
    listing = build.db.published(listing_of, SCHEMA if path == SCHEMA else INDEX) or {}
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
    if last := build.db.published(page_of, page):
        yield last
    if earlier := build.ledger.earlier.get(page):
        yield msgspec.json.decode(earlier, type=PageText)


def _is_made_from(build: Build, path: str, base: PageText) -> bool:
    found, ours = build.wiki.seal(path), seal_of(path, base.text)
    return bool(found and ours and found.check == ours.check)


def _moves(build: Build, edits: Edits, pages: dict[str, PageRecord]) -> Iterator[tuple[str, str]]:
    """A missing page is the new file that has its seal, or else its title and its sources."""
    on_disk = build.survey.wiki_files
    owners = {
        seal.check: page
        for page, record in pages.items()
        if record.path in edits.not_ours or record.path not in on_disk
        for version in _versions(build, page)
        if (seal := seal_of("", version.text))
    }
    # Another page may have been given its name.
    displaced = {
        record.path
        for page, record in pages.items()
        if record.path in edits.not_ours and (seal := build.wiki.seal(record.path))
        if owners.get(seal.check, page) != page
    }
    missing = [p for p, r in pages.items() if r.path not in on_disk or r.path in displaced]
    known = {record.path for record in build.pages_before.values()} - displaced
    strangers = sorted(filter(is_page, on_disk.keys() - known)) if missing else []
    by_seal = {seal.check: p for p in reversed(strangers) if (seal := build.wiki.seal(p))}
    by_name = {_name(build.wiki.text(p)): p for p in reversed(strangers) if p in edits.not_ours}
    taken: set[str] = set()
    for page in missing if strangers else ():
        paths = [by_seal.get(check) for check, owner in owners.items() if owner == page]
        if card := build.db.published(card_of, page):
            paths.append(by_name.get(repr((card.title, list(card.sources)))))
        if path := next((path for path in paths if path and path not in taken), None):
            taken.add(path)
            yield page, path


def _name(text: str) -> str:
    fields = fields_of(text)
    return repr((fields.get("title"), fields.get("sources")))


# A converted source's copy that someone changed must still follow its source, and go with it.


def adopt_copies(draft: Draft) -> bool:
    """True if any may now be replaced or removed. One with typed words is left while it holds."""
    build, edits = draft.build, draft.edits
    before = len(edits.adopted)
    for path in sorted(path for path in edits.not_ours if path.startswith(COPIES)):
        text, staged = build.wiki.text(path), draft.files.get(path)
        seal, source = seal_of(path, text), original_path(f"{WIKI_FOLDER}/{path}")
        if not (seal or path in build.files_before) or (not staged and _is_unread(draft, source)):
            continue
        if digest_text(text) != build.survey.wiki_files[path]:
            continue
        base = _base_of_copy(draft, path, source, seal.check if seal else "")
        if wording_hash(text) not in (seal and seal.says, base and wording_hash(base)):
            if staged and staged == base:
                continue
            if base:
                _keep_typed_words(draft, path, base, text)
            else:
                edits.put_aside[path] = text
                place = build.project.relative(build.project.edited_copies / path)
                edits.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", _UNKNOWN.format(place)))
        edits.adopted.add(path)
        edits.not_ours.discard(path)
    return len(edits.adopted) > before


def _is_unread(draft: Draft, path: str) -> bool:
    """Whether a source is there, but could not be read or was left for later."""
    sources, is_there = draft.sources, path in draft.build.survey.scan.documents
    is_read = any(r.path == path and s not in sources.unstarted for s, r in sources.live.items())
    return (is_there and not is_read) or any(is_within(path, p.path) for p in sources.failed)


def _base_of_copy(draft: Draft, path: str, source: str, check: str) -> str:
    """The copy as it was published, if that is known."""
    build = draft.build
    staged = draft.files.get(path, "")
    if (seal := seal_of(path, staged)) and seal.check == check:
        return staged
    records = (r for r in build.sources_before.values() if r.path == source and not r.removed)
    text = next((build.ledger.texts.get(record.id) for record in records), None)
    is_outdated = any(problem.path == path for problem in build.survey.published.held)
    if text is None or is_outdated:
        return ""
    base = render_copy(source, text, build.survey.scan.documents)
    # It may have come with a pull, from a source that this ledger has not seen.
    found, ours = build.wiki.seal(path), seal_of(path, base)
    return base if not (found and ours and found.says and found.says != ours.says) else ""


def _keep_typed_words(draft: Draft, path: str, base: str, text: str) -> None:
    texts = [without_seal(base), without_seal(text)]
    # Comparing word by word is slow, so the paragraphs and lines that agree go first.
    for separator in ("\n\n", "\n"):
        parts = [{wording_hash(p): p for p in each.split(separator)} for each in texts]
        same = parts[0].keys() & parts[1].keys()
        texts = [separator.join(p for key, p in each.items() if key not in same) for each in parts]
    if typed := typed_words(*(re.sub(r"(?m)^[\s>]*\d+[.)] ", "", each) for each in texts)):
        page = new_id("c", path, ())
        source = original_path(f"{WIKI_FOLDER}/{path}")
        note = draft.edits.notes.get(page) or Note("copies.md", page, source)
        draft.edits.notes[page] = replace(note, changes=(*note.changes, Change("set aside", typed)))
