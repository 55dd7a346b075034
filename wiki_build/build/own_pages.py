"""Part of stage 3: pages with no source. A person wrote them, or only their edits are left."""

import posixpath

from msgspec.structs import replace

from wiki_build.build.page_plan import PagePlan, Placement
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD
from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Document
from wiki_build.documents.reader import read_document
from wiki_build.editing.fields import edited_list
from wiki_build.hashing import new_id
from wiki_build.ledger.records import PageRecord, Problem
from wiki_build.pages.claims import Claim, PageClaims
from wiki_build.pages.naming import name_key, wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.pages.titles import file_title, tidy, tidy_stated
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import is_page
from wiki_build.sources.decode import NotTextError, decode
from wiki_build.text.secrets import masked
from wiki_build.writing.reviews import Labels, Standing

_PRIVATE = (
    "has what was typed into the page of a source that is now private. It is on no page; delete "
    "it unless it may be committed."
)
_AFTER_FORGETTING = "Kept remarks"
_COPY = (
    "is a copy of a page, or was edited after its source went, so it is neither updated nor "
    "indexed. Delete it, or delete its last line to keep it as your own."
)


def add_own_pages(build: Build) -> None:
    """A sealed file is a copy of a page, and would keep its source's words after they went."""
    taken, spared = {record.path for record in build.pages.values()}, build.spared_pages()
    for path in sorted(filter(is_page, build.not_ours - taken)):
        if build.wiki.seal(path):
            build.warnings += [Problem(f"{WIKI_FOLDER}/{path}", _COPY)] * (path not in spared)
            continue
        if not (document := _read(build, path)).blocks:
            continue
        page, metadata = new_id("o", path, build.pages), document.metadata
        heading = next((block.text for block in document.blocks[:1] if block.level == 1), "")
        title = tidy_stated(metadata.title) or tidy(heading) or file_title(posixpath.basename(path))
        new = PageRecord(page, "", path, path, (), (), build.today, build.today, origin="person")
        build.own_pages[page] = document
        labels = Labels(tags=metadata.tags, category=metadata.category)
        kind = (
            metadata.type if metadata.type in build.settings.page_types else _type_at(build, path)
        )
        _add(
            build, build.pages_before.get(page, new), _topic(title, metadata.aliases, kind), labels
        )


def add_remnants(build: Build) -> None:
    """A page whose sources are gone stays for the sake of what a person typed into it."""
    spared = build.spared_pages()
    taken = {name_key(record.path) for record in build.pages.values()}
    for page, note in sorted(build.notes.items()):
        if page in build.pages or not note.has_words or note.page in spared:
            continue
        before = build.pages_before.get(page)
        source = note.source or build.paths.get(before.source if before else "", "")
        if note.is_private or build.survey.scan.is_private(source):
            name = note.name or _last_title(build, page)
            build.notes[page] = replace(note, source=source, name=name, is_private=True)
            build.warnings.append(Problem(note.file or note.page, _PRIVATE))
            continue
        # The title and the file's name are the source's words too.
        is_forgotten = bool(before and before.source in build.decisions.purged)
        is_renamed = is_forgotten and note.name != _AFTER_FORGETTING
        note = replace(note, name=_AFTER_FORGETTING) if is_renamed else note
        title = note.title or note.name or _last_title(build, page)
        kind = _type_at(build, note.page)
        wanted = wanted_path(title, build.settings.page_types[kind].folder)
        record = build.pages_before.get(page) or PageRecord(
            page, "", "", wanted, (), (), *_dates(build, note.page)
        )
        is_foreign = note.page in build.not_ours and not build.wiki.seal(note.page)
        is_taken = name_key(note.page) in taken or is_foreign
        taken.add(name_key(note.page))
        build.notes[page] = replace(note, name=note.name or title)
        if is_renamed:
            record, is_taken = replace(record, wanted_path=wanted, place=(), marks=()), True
        record = replace(record, path="" if is_taken else note.page, origin="edits")
        _add(build, record, _topic(title, edited_list(note, "aliases", ()), kind), Labels())


def own_claims(build: Build, page: str) -> PageClaims:
    record, title = build.pages[page], build.placements[page].topic.title
    document = build.own_pages[page] if record.origin == "person" else Document()
    own = tuple(Claim(f"{WIKI_FOLDER}/{record.path}", "", block) for block in document.blocks)
    return PageClaims(context=title, description=document.metadata.description, claims=(), own=own)


def _add(build: Build, record: PageRecord, topic: Topic, labels: Labels) -> None:
    build.pages[record.id] = record
    plan = PagePlan(topic, (), standing=Standing(labels=labels))
    build.placements[record.id] = Placement(plan, topic, None, (), 0)


def _topic(title: str, aliases: tuple[str, ...], kind: str) -> Topic:
    return Topic(title, (), title, aliases, kind, None, (), (), ())


def _type_at(build: Build, path: str) -> str:
    types = build.settings.page_types
    return next((name for name in types if path.startswith(f"{types[name].folder}/")), "concept")


def _last_title(build: Build, page: str) -> str:
    card = build.rebuilder.published(CARD, page)
    return card.title if card else file_title(posixpath.basename(build.notes[page].page))


def _dates(build: Build, path: str) -> tuple[str, str, str]:
    found = build.recovered.by_path.get(path)
    return (found.created, found.updated, found.says) if found else (build.today, build.today, "")


def _read(build: Build, path: str) -> Document:
    file = build.project.wiki / path
    try:
        text = decode(file.read_bytes() if file.is_file() else b"")[0]
        return read_document(masked(without_hidden(text).text)[0], "markdown")
    except (NotTextError, OSError) as error:
        cause = error if isinstance(error, NotTextError) else f"cannot be read: {error.strerror}."
        build.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", f"{cause} It was not indexed."))
        return Document()
