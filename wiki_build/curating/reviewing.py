"""Recording a person's decision on what waits for review. Accepting applies the item's diff."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wiki_build.answering.published import Published
from wiki_build.build.review_items import conflict_subject
from wiki_build.build.rules.rendering import page_of
from wiki_build.build.survey import Request
from wiki_build.curating.pages import deciding, merge_groups
from wiki_build.editing.notes import Change, Note, load_notes, write_note
from wiki_build.editing.overlay import Conflict, Overlay
from wiki_build.errors import UsageError
from wiki_build.ledger.decisions import ACCEPTED, REJECTED
from wiki_build.ledger.records import ReviewItem
from wiki_build.ledger.store import open_ledger
from wiki_build.project import SET_ASIDE_FOLDER, Project
from wiki_build.publishing.disk import WikiFolder


def decide(project: Project, items: Sequence[ReviewItem], *, accepts: bool) -> Request | None:
    """Returns the request that publishes it, if one must. Changes to other sources wait."""
    chats, others = ([i for i in items if (i.kind == "chat") == wanted] for wanted in (True, False))
    request = _decide_on_pages(project, others, accepts) if others or not chats else None
    if not chats:
        return request
    # Imported here because it loads numpy.
    from wiki_build.mining.deciding import decide_on_chats

    if not (notes := decide_on_chats(project, chats, accepts=accepts)):
        return request
    with open_ledger(project.ledger_file) as ledger:
        is_built = ledger.published().number
    return Request(
        tuple(notes) if is_built else (), asks_about=request.asks_about if request else ()
    )


def _decide_on_pages(project: Project, items: Sequence[ReviewItem], accepts: bool) -> Request:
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
                merge_groups(decisions, sorted(pair, key=lambda page: page.path != item.path))
            elif kind != "opinion":
                decisions.reviewed[item.subject] = ACCEPTED if accepts else REJECTED
        # The writer and the judge may have questions on a page that now takes its place.
        paths = {item.path for item in items}
        pages = (page for page in published.pages.values() if page.path in paths)
        known = {s for page in pages for s in page.sources}
        if any(item.kind in ("page", "merge") for item in items):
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
        above, below = overlay.layout.anchors(place - 1, place + 1)
        was = overlay.layout.pieces[place].words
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
