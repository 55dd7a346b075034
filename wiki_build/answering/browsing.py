"""Reading the published pages, their index and their sources, by name."""

from contextlib import suppress

import msgspec

from wiki_build.answering.edition import Edition
from wiki_build.answering.filtering import matching
from wiki_build.answering.results import Entry, Filters, Graph, Page, SourceText
from wiki_build.answering.scoped.listings import log_entries
from wiki_build.build.targets import CLAIMS, LINKS, LISTING, PAGE
from wiki_build.documents.comments import without_comments
from wiki_build.editing.notes import Note, first_lines
from wiki_build.errors import NotFoundError
from wiki_build.hashing import digest_bytes
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX, LOG, SCHEMA
from wiki_build.publishing.log import render_log
from wiki_build.publishing.page import Card
from wiki_build.publishing.seal import without_seal
from wiki_build.readers.loading import text_on_disk
from wiki_build.sources import scan
from wiki_build.sources.copies import cited_path, original_path
from wiki_build.sources.formats import is_converted, syntax_of


def index(edition: Edition, filters: Filters) -> list[Entry]:
    allowed = matching(edition, filters)
    return [_entry(c) for page, c in edition.cards.items() if allowed is None or page in allowed]


def graph(edition: Edition) -> Graph:
    number = {page: position for position, page in enumerate(edition.cards)}
    links = [
        (number[page], number[link.to], str(link.kind))
        for page, chosen in edition.values(LINKS, number).items()
        for link in chosen.links
    ]
    return Graph(index(edition, Filters()), links)


def find_page(edition: Edition, name: str) -> str:
    if (page := edition.page_named(name)) is None:
        raise NotFoundError(f"No page is called {name}. Search for it, or look in the index.")
    return page


def read_page(edition: Edition, name: str) -> Page:
    """`name` is a page's path, title or file name, or the path of the index, log or schema."""
    generation, path = edition.generation, name.removeprefix(f"{WIKI_FOLDER}/")
    if (listing := _listing(edition, path)) is not None:
        title = listing.partition("\n")[0].removeprefix("# ")
        card = Card(path, title, "listing", (), "", (), "", ())
        text, updated = listing, generation.time[:10]
    else:
        page = find_page(edition, name)
        card, record = edition.cards[page], edition.pages[page]
        if record.origin == "person":
            text = read_source(edition, f"{WIKI_FOLDER}/{record.path}").text
        else:
            text = edition.value(PAGE, page).text
        text, updated = _without_front_matter(text), record.updated
    fields = msgspec.structs.asdict(card)
    text = without_seal(text).strip() + "\n"
    return Page(**fields, text=text, updated=updated, generation=generation.number)


def read_source(edition: Edition, path: str) -> SourceText:
    """Only what the wiki was built from can be read, so no path leads anywhere else."""
    path = original_path(path)
    source = edition.source_ids.get(path)
    if source is None and path not in edition.derived(_typed_files):
        raise NotFoundError(f"{path} is not a source of this wiki. Give a path from a citation.")
    now = text_now(edition, path)
    built = edition.ledger.texts.get(source) if source else now
    if edition.scope.folders is not None and (note := edition.derived(_notes).get(path)):
        return SourceText(path, as_shown(path, _shown_edits(note)), False)
    if built is None:
        raise NotFoundError(f"{path} has gone since the last build. Run `wiki build`.")
    copy = cited_path(path) if is_converted(path) else ""
    return SourceText(path, as_shown(path, built), now != built, copy)


def as_shown(path: str, text: str) -> str:
    """Whoever reads a source here may be a model, or not its author."""
    return without_comments(text) if "%%" in text and syntax_of(path) == "markdown" else text


def text_now(edition: Edition, path: str) -> str | None:
    """Converting takes time, so it is done only if the file has changed."""
    source = edition.source_ids.get(path)
    if source and is_converted(path) and (record := edition.ledger.sources.get(source)):
        with suppress(OSError):
            is_file = (edition.project.root / path).is_file()
            if is_file and digest_bytes(scan.read_source(edition.project, path)) == record.digest:
                return edition.ledger.texts.get(source)
    return text_on_disk(edition.project, path)


def _typed_files(edition: Edition) -> set[str]:
    """The files that hold what people typed into the wiki. The ledger has no copy of those."""
    paths = {claim.source for page in edition.pages for claim in edition.value(CLAIMS, page).own}
    root = edition.project.root
    return {path for path in paths if not (root / path).is_symlink()}


def _notes(edition: Edition) -> dict[str, Note]:
    built = (page for page, record in edition.pages.items() if record.origin != "person")
    notes = (edition.whole.value(PAGE, page).note for page in built)
    return {note.file: note for note in notes if note}


def _shown_edits(note: Note) -> str:
    """Each on its own lines. What was replaced or set aside may be of a hidden page."""
    text = ""
    for change, line in first_lines(note):
        if change in note.shown:
            text += "\n" * (line - 1 - text.count("\n")) + f"{change.text}\n"
    return text


def _listing(edition: Edition, path: str) -> str | None:
    if path == LOG:
        return render_log(log_entries(edition))
    return edition.value(LISTING, SCHEMA if path == SCHEMA else INDEX).get(path)


def _entry(card: Card) -> Entry:
    return Entry(**msgspec.structs.asdict(card))


def _without_front_matter(text: str) -> str:
    _, fence, body = text.partition("\n---\n")
    return body if fence and text.startswith("---\n") else text
