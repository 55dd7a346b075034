"""Recording what a person decides: on what waits for review, merges, splits, titles and edits."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.answering.browsing import find_page
from wiki_build.answering.coverage import coverage
from wiki_build.answering.snapshot import Published, Snapshot
from wiki_build.distill.groups import members_of
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.hashing import digest_text, new_id
from wiki_build.learning.access import Access, publish_saved, request_for
from wiki_build.pages.editing.notes import Change, Note, load_notes, write_note
from wiki_build.pages.editing.overlay import BuiltPage, Conflict, Overlay
from wiki_build.pages.editing.pieces import CITATION, parts_of
from wiki_build.pages.editing.word_diff import carried_over
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pages.titles import MAX_TITLE_SIZE
from wiki_build.pipeline.holding import diff_of
from wiki_build.pipeline.review import conflict_subject
from wiki_build.pipeline.rules.reading import findings_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.survey import Request
from wiki_build.project import SET_ASIDE_FOLDER, SETTINGS_FILE, WIKI_FOLDER, Project
from wiki_build.store.decisions import ACCEPTED, REJECTED, Decisions
from wiki_build.store.ledger import generation_key, open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.store.records import PageRecord, ReviewItem
from wiki_build.text.language import one_line, size
from wiki_build.tools.mining.notes import decide_on_chats
from wiki_build.tools.results import Draft, Edited

# What accepting and rejecting do.
_CHOICES = {
    "held": ("publish it as the diff shows", "leave it"),
    "conflict": ("follow the source", "keep the hand edit"),
    "remnant": ("drop the page", "keep it"),
    "page": ("publish it", "never publish it"),
    "link": ("add the link", "never add it"),
    "merge": ("merge them", "keep them apart"),
    "version": ("mark the older as superseded", "keep both in force"),
    "dispute": ("choose who is right", "let all stand"),
    "feedback": ("let the feedback count", "discard it, with all its effects"),
    "chat": ("write the note", "drop it for good"),
}

# A merge, a split or a new title. Each returns the request that publishes it.


@contextmanager
def deciding(project: Project) -> Iterator[tuple[Published, Decisions]]:
    """Whatever happens next, the next build has work to do."""
    with open_ledger(project.ledger_file) as ledger:
        Published(project, ledger)  # Before anything is created in a folder that has no wiki.
    with (
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
        ledger.transaction(),
    ):
        published, decisions = Published(project, ledger), Decisions.load(ledger)
        yield published, decisions
        decisions.save(ledger)
        generation = replace(published.generation, inputs="", seen="")
        ledger.generations.put({generation_key(generation.number): generation})


def merge(project: Project, into: str, others: Sequence[str]) -> Request:
    with deciding(project) as (published, decisions):
        pages = [_subject_page(published, name) for name in (into, *others)]
        if len({page.id for page in pages}) < len(pages):
            raise UsageError("A page cannot be merged with itself. Name different pages.")
        _merge_groups(decisions, pages)
        return _request(published, pages)


def _merge_groups(decisions: Decisions, pages: Sequence[PageRecord]) -> None:
    """Into the first, or into whichever that has just been merged into."""
    groups = [decisions.merged.get(page.place[0], page.place[0]) for page in pages]
    group, gone = groups[0], set(groups[1:]) - {groups[0]}
    decisions.groups |= {member: group for page in pages for member in page.marks}
    for member in (member for page in pages[1:] for member in page.marks):
        decisions.languages.pop(member, None)
    # For sources that are away now, and may come back.
    gone |= {old for old, new in decisions.merged.items() if new in gone}
    decisions.merged |= dict.fromkeys(gone, group)
    decisions.groups |= {m: group for m, g in decisions.groups.items() if g in gone}
    if group == pages[0].place[0]:
        # The subject that gave it its title may have a smaller share of the whole.
        decisions.leaders[group] = pages[0].marks[0]


def split(project: Project, name: str, sources: Sequence[str]) -> Request:
    """The claims of `sources` get a page of their own. With none, each subject does."""
    with deciding(project) as (published, decisions):
        page = _subject_page(published, name)
        paths = {
            member.id: published.source_path(source)
            for source in _sources(published, [page])
            for member in members_of(source, published.value(findings_of, source))
            if member.id in page.marks
        }
        named, known = set(map(project.relative, sources)), sorted(set(paths.values()))
        if len(paths) == 1:
            raise UsageError(f"{page.path} holds one subject of one source, so it cannot be split.")
        if strangers := sorted(named - set(known)):
            raise UsageError(
                f"{page.path} does not cite {strangers[0]}. Its sources: {', '.join(known)}."
            )
        if len(named) == len(known):
            raise UsageError(
                f"Those are all the sources of {page.path}. Name only those to take out."
            )
        taken_out = [member for member in page.marks if paths[member] in named]
        decisions.groups |= dict.fromkeys(page.marks, page.place[0])
        decisions.languages = {m: t for m, t in decisions.languages.items() if m not in page.marks}
        for members in [taken_out] if named else ([member] for member in page.marks[1:]):
            group = new_id("g", members[0], set(decisions.groups.values()))
            decisions.groups |= dict.fromkeys(members, group)
        return _request(published, [page])


def rename(project: Project, name: str, title: str) -> Request:
    """An empty title gives the choice back to the build."""
    title = one_line(title.encode(errors="replace").decode())
    if size(title) > MAX_TITLE_SIZE:
        raise UsageError(f"That title is too long. Keep it within {MAX_TITLE_SIZE} characters.")
    with deciding(project) as (published, decisions):
        page = _page(published, name)
        if page.origin == "person":
            raise UsageError(f"{page.path} is your own file. Change its title there.")
        for note in load_notes(project):
            if note.id == page.id and note.title:
                write_note(project, replace(note, title="", is_placed=False))
        decisions.titles.pop(page.id, None)
        if title:
            decisions.titles[page.id] = title
        return _request(published, [page])


def _page(published: Published, name: str) -> PageRecord:
    if page := published.page_named(name):
        return published.pages[page]
    raise UsageError(f"{name} is not a page of the last build. `wiki search` finds pages.")


def _subject_page(published: Published, name: str) -> PageRecord:
    page = _page(published, name)
    if not page.sources:
        raise UsageError(f"{page.path} has no source, so it cannot be merged or split.")
    if not page.is_distilled:
        raise UsageError(
            f"{page.path} quotes one source, and follows its headings. Only pages that were made "
            'with `mode = "distill"` can be merged or split.'
        )
    if page.number:
        whole = next(p for p in published.pages.values() if p.place == (page.place[0], ""))
        raise UsageError(f"{page.path} is a part of {whole.path}. Name that page.")
    return page


def _sources(published: Published, pages: Sequence[PageRecord]) -> list[str]:
    """Theirs, and those of their parts."""
    groups = {page.place[0] for page in pages if page.is_distilled}
    parts = (p for p in published.pages.values() if p.is_distilled and p.place[0] in groups)
    return sorted({source for page in (*pages, *parts) for source in page.sources})


def _request(published: Published, pages: Sequence[PageRecord]) -> Request:
    paths = map(published.source_path, _sources(published, pages))
    return Request(tuple(paths), leave_changes=True)


# What waits for review. Accepting applies the item's diff.


def choices_of(item: ReviewItem) -> tuple[str, str]:
    """What accepting does, and what rejecting does, if it can be rejected."""
    accepting, rejecting = _CHOICES["remnant" if item.subject.startswith("remnant:") else item.kind]
    return accepting, "" if item.subject.startswith(("file:", "opinion:")) else rejecting


def items_named(items: Sequence[ReviewItem], names: Sequence[str]) -> list[ReviewItem]:
    """Each name is an id, a kind or a path."""
    chosen: list[ReviewItem] = []
    for name in names:
        found = [i for i in items if name in (i.id, i.kind, i.path, f"{WIKI_FOLDER}/{i.path}")]
        if not found:
            raise NotFoundError(
                f"Nothing called {name} waits for review. `wiki review` lists it all."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def decide(
    project: Project, items: Sequence[ReviewItem], *, accepts: bool, side: int = 0
) -> Request | None:
    """Returns the request that publishes it, if one must. Changes to other sources wait.

    To accept a dispute is to choose a `side`, from 1.
    """
    if side and (not accepts or [item.kind for item in items] != ["dispute"]):
        raise UsageError("--side settles one dispute. Give it with `accept` and that one's id.")
    for item in (item for item in items if accepts and item.kind == "dispute"):
        if side not in range(1, (count := item.subject.count(":")) + 1):
            raise UsageError(
                f"{item.id} is a dispute. Choose who is right with --side, from 1 to {count}; "
                f"`wiki review {item.id}` shows them."
            )
    chats, others = ([i for i in items if (i.kind == "chat") == wanted] for wanted in (True, False))
    request = _decide_on_pages(project, others, accepts, side) if others or not chats else None
    if chats and (notes := decide_on_chats(project, chats, accepts=accepts)):
        return request_for(project, notes, asks_about=request.asks_about if request else ())
    return request


def _decide_on_pages(
    project: Project, items: Sequence[ReviewItem], accepts: bool, side: int
) -> Request:
    files = [item for item in items if item.subject.startswith("file:")]
    if files and not accepts:
        raise UsageError(
            f"wiki/{files[0].path} is a file that the build has to write. Accept it, and your copy "
            f"is kept in {SET_ASIDE_FOLDER}/; or move the file yourself."
        )
    with deciding(project) as (published, decisions):
        for item in items:
            kind, _, about = item.subject.partition(":")
            if kind == "file":
                _set_aside(project, about)
            elif kind in ("conflict", "remnant"):
                _settle(published, about.partition(":")[0], item, accepts)
            elif kind == "merge" and accepts:
                pair = (published.pages[page] for page in about.split("+"))
                _merge_groups(decisions, sorted(pair, key=lambda page: page.path != item.path))
            elif kind == "dispute" and accepts:
                decisions.reviewed[item.subject] = str(side)
            elif kind != "opinion":
                decisions.reviewed[item.subject] = ACCEPTED if accepts else REJECTED
        # The writer and the judge may have questions on a page that now takes its place.
        paths = {item.path for item in items}
        pages = (page for page in published.pages.values() if page.path in paths)
        known = {s for page in pages for s in page.sources}
        if any(item.kind in ("page", "merge", "version") for item in items):
            known = {s.id for s in published.ledger.sources.all().values() if not s.removed}
        return Request(leave_changes=True, asks_about=tuple(sorted(known)))


def _settle(published: Published, page: str, item: ReviewItem, accepts: bool) -> None:
    """What loses is set aside in the note, so no typed word is lost."""
    note = next((note for note in load_notes(published.project) if note.id == page), None)
    if note is None:
        return
    has_page = page in published.pages
    if has_page and not WikiFolder(published.project.wiki).is_untouched(item.path, None):
        raise UsageError(f"wiki/{item.path} has changed. Run `wiki build`, and look at it again.")
    if item.subject.startswith("remnant:"):
        note = _emptied(note) if accepts else replace(note, is_kept=True)
    else:
        outcomes = {
            change: [Change("set aside", change.text) if accepts else _as_own(change)]
            for change in note.changes
            if change.is_lapsed and conflict_subject(page, change) == item.subject
        }
        if has_page:
            overlay = Overlay(published.value(page_of, page).built, note)
            outcomes |= {
                conflict.change: list(_outcome(overlay, conflict, accepts))
                for conflict in overlay.conflicts
                if conflict_subject(page, conflict.change) == item.subject
            }
        changes = (new for change in note.changes for new in outcomes.get(change, [change]))
        is_kept = note.is_kept or not (has_page or accepts)
        note = replace(note, changes=tuple(changes), is_kept=is_kept)
    write_note(published.project, replace(note, revision=note.revision + 1))


def _as_own(change: Change) -> Change:
    if change.kind == "added" and not change.is_doubtful:
        # Its section is gone, and what stood around it may stand in another.
        return Change("added", change.text)
    return Change("added", change.text, "", change.above, change.below, change.lead, change.trail)


def _outcome(overlay: Overlay, conflict: Conflict, accepts: bool) -> Iterator[Change]:
    change, place = conflict.change, conflict.successor
    if accepts:
        yield from [Change("set aside", change.text, change.was)] if change.text else []
    elif place is None:
        yield _as_own(change)
    else:
        above, below = overlay.built.anchors(place - 1, place + 1)
        was = overlay.built.pieces[place].words
        yield Change(change.kind, change.text, was, above, below, section=change.section)


def _emptied(note: Note) -> Note:
    texts = {"title": note.title, "summary": note.summary, "category": note.category}
    texts |= {field: ", ".join(items) for field, items in note.added.items()}
    typed = [f"{field}: {text}" for field, text in texts.items() if text]
    typed += [*note.fields, *(change.text for change in note.changes if change.text)]
    changes = tuple(Change("set aside", text) for text in typed)
    kept = Note(note.page, note.id, note.source, note.name, changes=changes, file=note.file)
    return replace(kept, revision=note.revision)


def _set_aside(project: Project, path: str) -> None:
    file, folder = project.wiki / path, project.root / SET_ASIDE_FOLDER
    copies = (folder / f"{file.stem}-{number}{file.suffix}" for number in itertools.count(1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file.rename(next(copy for copy in copies if not copy.exists()))
    except FileNotFoundError:
        return
    except OSError as error:
        raise UsageError(
            f"wiki/{path} cannot be moved: {error.strerror}. Move it yourself."
        ) from error


# Recording that the writer is to be asked again about the blocks that it left out.


def reopen(project: Project, names: Sequence[str]) -> Request:
    """Returns the request that asks. It has no targets if there is nothing to ask about."""
    if project.settings.mode != "distill":
        raise UsageError(
            f'`--ask` needs `mode = "distill"` in {SETTINGS_FILE}. In verbatim mode the writer '
            "leaves nothing out, so there is nothing to ask it. Run `wiki coverage` without it."
        )
    with deciding(project) as (published, decisions):
        ids = published.source_ids
        blocks = {
            (source.path, omission.block)
            for source in coverage(published, names).sources
            for omission in source.omissions
            if omission.block
        }
        for key in (f"{ids[path]}:{block}" for path, block in blocks):
            decisions.reopened[key] = str(int(decisions.reopened.get(key, "0")) + 1)
    return Request(tuple(sorted({path for path, _ in blocks})), leave_changes=True)


# Typing into a page for a caller. It is saved as an editor would, and a build takes it in.


class _File(NamedTuple):
    path: str
    # The fields above the text, and the links, the sources and the seal below it, stay as they are.
    above: str
    text: str
    below: str


def draft_of(snapshot: Snapshot, name: str) -> Draft:
    file = _read(snapshot, name)
    return Draft(file.path, file.text)


def edit(access: Access, name: str, text: str, was: str) -> Edited:
    text, was = (each.replace("\r\n", "\n").strip() for each in (text, was))
    if not text:
        raise UsageError("The text is empty. To remove a page, remove its source.")
    access.snapshot()  # Before anything is created in a folder that has no wiki.
    with writer_lock(access.project.state):
        file = _read(access.snapshot(), name)
        # A line that has only shifted is no change, and a build puts its citation right.
        now, old, new = (CITATION.sub("", each) for each in (file.text, was, text))
        # A caller who got no reply may send the same text again.
        if now not in (old, new):
            merged = carried_over(was, text, file.text)
            return Edited(False, file.path, [], file.text, diff_of(old, now), merged)
        WikiFolder(access.project.wiki).write(file.path, file.above + text + file.below)
    warnings = publish_saved(access, Request(leave_changes=True), f"{WIKI_FOLDER}/{file.path}")
    return Edited(True, file.path, warnings)


def _read(snapshot: Snapshot, name: str) -> _File:
    record, wiki = snapshot.pages[find_page(snapshot, name)], WikiFolder(snapshot.project.wiki)
    # Like a source, such a file may hold what no reader is shown.
    if record.origin == "person":
        raise UsageError(f"wiki/{record.path} is a person's own file. Change it in an editor.")
    whole = wiki.text(record.path)
    built = BuiltPage(snapshot.value(page_of, record.id).unedited)
    pieces = parts_of(whole).pieces
    ends = [piece for piece in pieces[1:] if piece.text == built.pieces[built.related].text]
    if not ends or digest_text(whole) != wiki.digest(record.path):
        raise UsageError(f"wiki/{record.path} is not as a build leaves it. Build, and try again.")
    lines, first, last = whole.split("\n"), pieces[0].line - 1, ends[-1].line - 1
    above, text = "".join(f"{line}\n" for line in lines[:first]), "\n".join(lines[first:last])
    return _File(record.path, above, text.strip(), "\n\n" + "\n".join(lines[last:]))
