"""Pages with no source. A person wrote them, or only their edits are left."""

import posixpath

from msgspec.structs import replace

from wiki_build.build.draft import Naming
from wiki_build.build.rules.composing import card_of
from wiki_build.build.rules.plans import OwnPage
from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Document
from wiki_build.documents.reader import read_document
from wiki_build.editing.fields import edited_list
from wiki_build.hashing import new_id
from wiki_build.ledger.records import PageRecord, Problem
from wiki_build.pages.naming import name_key, wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.pages.titles import file_title, tidy, tidy_stated
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import is_page
from wiki_build.sources.decode import NotTextError, decode
from wiki_build.text.secrets import masked
from wiki_build.writing.reviews import Labels

_PRIVATE = (
    "has what was typed into the page of a source that is now private. It is on no page; delete "
    "it unless it may be committed."
)
_AFTER_FORGETTING = "Kept remarks"
_COPY = (
    "is a copy of a page, or was edited after its source went, so it is neither updated nor "
    "indexed. Delete it, or delete its last line to keep it as your own."
)


def add_own_pages(naming: Naming) -> None:
    """A sealed file is a copy of a page, and would keep its source's words after they went."""
    build = naming.build
    taken = {record.path for record in naming.pages.values()} if naming.edits.not_ours else set()
    spared = naming.sources.spared_pages
    for path in sorted(filter(is_page, naming.edits.not_ours - taken)):
        if build.wiki.seal(path):
            naming.warnings += [Problem(f"{WIKI_FOLDER}/{path}", _COPY)] * (path not in spared)
            continue
        if not (document := _read(naming, path)).blocks:
            continue
        page, metadata = new_id("o", path, naming.pages), document.metadata
        heading = next((block.text for block in document.blocks[:1] if block.level == 1), "")
        title = tidy_stated(metadata.title) or tidy(heading) or file_title(posixpath.basename(path))
        new = PageRecord(page, "", path, path, (), (), build.today, build.today, origin="person")
        labels = Labels(tags=metadata.tags, category=metadata.category)
        kind = (
            metadata.type if metadata.type in build.settings.page_types else _type_at(naming, path)
        )
        naming.pages[page] = build.pages_before.get(page, new)
        naming.own[page] = OwnPage(_topic(title, metadata.aliases, kind), labels, document)


def add_remnants(naming: Naming) -> None:
    """A page whose sources are gone stays for the sake of what a person typed into it."""
    build, edits = naming.build, naming.edits
    spared = naming.sources.spared_pages
    has_any = edits.notes.keys() - naming.pages.keys()
    taken = {name_key(record.path) for record in naming.pages.values()} if has_any else set()
    for page, note in sorted(edits.notes.items()):
        if page in naming.pages or not note.has_words or note.page in spared:
            continue
        before = build.pages_before.get(page)
        source = note.source or build.path_of(before.source if before else "")
        if note.is_private or build.survey.scan.is_private(source):
            name = note.name or _last_title(naming, page)
            edits.notes[page] = replace(note, source=source, name=name, is_private=True)
            naming.warnings.append(Problem(note.file or note.page, _PRIVATE))
            continue
        # The title and the file's name are the source's words too.
        is_forgotten = bool(before and before.source in build.decisions.purged)
        is_renamed = is_forgotten and note.name != _AFTER_FORGETTING
        note = replace(note, name=_AFTER_FORGETTING) if is_renamed else note
        title = note.title or note.name or _last_title(naming, page)
        kind = _type_at(naming, note.page)
        wanted = wanted_path(title, build.settings.page_types[kind].folder)
        record = build.pages_before.get(page) or PageRecord(
            page, "", "", wanted, (), (), *_dates(naming, note.page)
        )
        is_foreign = note.page in edits.not_ours and not build.wiki.seal(note.page)
        is_taken = name_key(note.page) in taken or is_foreign
        taken.add(name_key(note.page))
        edits.notes[page] = replace(note, name=note.name or title)
        if is_renamed:
            record, is_taken = replace(record, wanted_path=wanted, place=(), marks=()), True
        naming.pages[page] = replace(record, path="" if is_taken else note.page, origin="edits")
        naming.own[page] = OwnPage(_topic(title, edited_list(note, "aliases", ()), kind), Labels())


def _topic(title: str, aliases: tuple[str, ...], kind: str) -> Topic:
    return Topic(title, (), title, aliases, kind, None, (), (), ())


def _type_at(naming: Naming, path: str) -> str:
    types = naming.build.settings.page_types
    return next((name for name in types if path.startswith(f"{types[name].folder}/")), "concept")


def _last_title(naming: Naming, page: str) -> str:
    card = naming.build.db.published(card_of, page)
    return card.title if card else file_title(posixpath.basename(naming.edits.notes[page].page))


def _dates(naming: Naming, path: str) -> tuple[str, str, str]:
    build = naming.build
    found = build.recovered.by_path.get(path)
    return (found.created, found.updated, found.says) if found else (build.today, build.today, "")


def _read(naming: Naming, path: str) -> Document:
    file = naming.build.project.wiki / path
    try:
        text = decode(file.read_bytes() if file.is_file() else b"")[0]
        return read_document(masked(without_hidden(text).text)[0], "markdown")
    except (NotTextError, OSError) as error:
        cause = error if isinstance(error, NotTextError) else f"cannot be read: {error.strerror}."
        naming.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", f"{cause} It was not indexed."))
        return Document()
