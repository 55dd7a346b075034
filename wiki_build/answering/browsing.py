"""Reading the published pages, their index, their links and their images."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from wiki_build.answering.graph import LinkGraph
from wiki_build.answering.query import Query, checked
from wiki_build.answering.results import Entry, Filters, Graph, Page, PageLink
from wiki_build.answering.scoped_files import log_entries
from wiki_build.answering.scorer import PageScorer
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import read_source
from wiki_build.answering.themes import guide_text
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest.paths import COPIES, is_figure, original_path
from wiki_build.ingest.scan import is_within, lies_in
from wiki_build.pages.rendering.disk import INDEX, LOG, SCHEMA
from wiki_build.pages.rendering.listings import render_log
from wiki_build.pages.rendering.page import Card
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.front_matter import split_front_matter
from wiki_build.text.language import fold

_MOST_NAMED = 12
_MAX_BYTES = 100 * 2**20
MEDIA_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


def matching(snapshot: Snapshot, filters: Filters) -> frozenset[str] | None:
    """The pages that the filters let through. None stands for all."""
    wanted = {
        "type": {fold(kind) for kind in filters.types},
        "tag": {fold(tag).lstrip("#") for tag in filters.tags},
        "folder": {fold(snapshot.project.relative(folder)) for folder in filters.folders},
    }
    allowed = None
    for noun, chosen in wanted.items():
        if not chosen:
            continue
        known = snapshot.derived(_pages_by_label, noun)
        if chosen.isdisjoint(known):
            choices = ", ".join(sorted(known.keys() - {"."}, key=_shallow_first)[:_MOST_NAMED])
            raise UsageError(
                f"No page has the {noun} {' or '.join(sorted(chosen))}. "
                + (f"Choose from those in use, such as: {choices}." if known else "None has one.")
            )
        pages = frozenset(page for label in chosen for page in known.get(label, ()))
        allowed = pages if allowed is None else allowed & pages
    return allowed


def _pages_by_label(snapshot: Snapshot, noun: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for page, card in snapshot.cards.items():
        for label in _labels(snapshot, card, noun):
            found[label].append(page)
    return dict(found)


def _labels(snapshot: Snapshot, card: Card, noun: str) -> set[str]:
    """A nested tag or folder also counts as each of those above it."""
    if noun == "type":
        return {fold(card.type)}
    if noun == "tag":
        return _ancestry(fold(tag).lstrip("#") for tag in card.tags)
    # A folder goes from the project, and from wiki/ or its source folder.
    tops = (*snapshot.generation.source_folders, WIKI_FOLDER)
    paths = (*card.sources, f"{WIKI_FOLDER}/{card.path}")
    forms = {path.removeprefix(f"{top}/") for path in paths for top in tops}
    return {".", *_ancestry(map(fold, (*paths, *forms)))}


def _ancestry(paths: Iterable[str]) -> set[str]:
    split = (path.split("/") for path in paths)
    return {"/".join(parts[:count]) for parts in split for count in range(1, len(parts) + 1)}


def _shallow_first(label: str) -> tuple[bool, int, str]:
    return "." in label.rpartition("/")[2], label.count("/"), label


def index(snapshot: Snapshot, filters: Filters) -> list[Entry]:
    allowed = matching(snapshot, filters)
    cards = (card for page, card in snapshot.cards.items() if allowed is None or page in allowed)
    return [Entry(**msgspec.structs.asdict(card)) for card in cards]


def graph(snapshot: Snapshot) -> Graph:
    number = {page: position for position, page in enumerate(snapshot.cards)}
    links = [
        (number[page], number[link.to], str(link.kind))
        for page, chosen in snapshot.values(links_of, number).items()
        for link in chosen.links
    ]
    return Graph(index(snapshot, Filters()), links)


def find_page(snapshot: Snapshot, name: str) -> str:
    if (page := snapshot.page_named(name)) is None:
        raise NotFoundError(f"No page is called {name}. Search for it, or look in the index.")
    return page


def read_page(snapshot: Snapshot, name: str) -> Page:
    """`name` is a page's path, title or file name, or the path of a listing such as the index."""
    generation, path = snapshot.generation, name.removeprefix(f"{WIKI_FOLDER}/")
    if (listing := _listing(snapshot, path)) is not None:
        title = listing.partition("\n")[0].removeprefix("# ")
        card = Card(path, title, "listing", (), "", (), "", ())
        text, updated = listing, generation.time[:10]
    else:
        page = find_page(snapshot, name)
        card, record = snapshot.cards[page], snapshot.pages[page]
        if record.origin == "person":
            text = read_source(snapshot, f"{WIKI_FOLDER}/{record.path}").text
        else:
            text = snapshot.value(page_of, page).text
        text, updated = split_front_matter(text)[1], record.updated
    fields = msgspec.structs.asdict(card)
    text = without_seal(text).strip() + "\n"
    return Page(**fields, text=text, updated=updated, generation=generation.number)


def _listing(snapshot: Snapshot, path: str) -> str | None:
    if path == LOG:
        return render_log(log_entries(snapshot))
    listed = snapshot.value(listing_of, SCHEMA if path == SCHEMA else INDEX).get(path)
    return listed or guide_text(snapshot, path)


class Image(NamedTuple):
    content: bytes
    media_type: str


def read_image(snapshot: Snapshot, path: str) -> Image:
    """`path` starts at the project. It must lie in a source folder or the wiki, as must its end."""
    root, folders = snapshot.project.root, (*snapshot.generation.source_folders, WIKI_FOLDER)
    path = posixpath.normpath(path.replace("\\", "/"))
    # A null character in the path, or a loop of links, is no image either.
    with suppress(OSError, ValueError, RuntimeError):
        if not path.startswith("/") and any(is_within(path, folder) for folder in folders):
            file = (root / path).resolve()
            media_type, ends = MEDIA_TYPES.get(file.suffix.lower()), _paths_of(file, root, folders)
            # Also by another spelling, which a link or a disk that ignores case would allow.
            private = snapshot.whole.derived(_private_places)
            is_private = any(lies_in(fold(each), private) for each in (path, *ends))
            is_open = ends and not is_private and _is_allowed(snapshot, path, file)
            if media_type and is_open and file.is_file() and file.stat().st_size < _MAX_BYTES:
                return Image(file.read_bytes(), media_type)
    raise NotFoundError(f"{path} is not an image in the source folders or in {WIKI_FOLDER}/.")


def _paths_of(file: Path, root: Path, folders: Iterable[str]) -> list[str]:
    """Through each folder that shows it. As in a build, names that start with a dot are unseen."""
    paths = []
    for folder in folders:
        if file.is_relative_to(real := (root / folder).resolve()):
            names = file.relative_to(real).parts
            if not any(name.startswith(".") for name in names):
                paths.append(posixpath.normpath(posixpath.join(folder, *names)))
    return paths


def _private_places(whole: Snapshot) -> set[str]:
    return set(map(fold, whole.generation.private))


def _is_allowed(snapshot: Snapshot, path: str, file: Path) -> bool:
    """A figure goes with its source, and a link must not lead out of the scope."""
    root, folders = snapshot.project.root, snapshot.scope.folders
    if is_figure(path):
        is_plain = file == snapshot.project.wiki.resolve() / path.removeprefix(f"{WIKI_FOLDER}/")
        return is_plain and original_path(path) in snapshot.source_ids
    # Not by another spelling either, which a link or a disk that ignores case would allow.
    copies = f"{snapshot.project.wiki.resolve().as_posix()}/{COPIES}".lower()
    is_among_copies = file.as_posix().lower().startswith(copies)
    if not snapshot.scope.allows(path) or (is_among_copies and folders is not None):
        return False
    return folders is None or any(file.is_relative_to((root / f).resolve()) for f in folders)


def links_to_follow(snapshot: Snapshot, name: str, question: str) -> list[PageLink]:
    page = find_page(snapshot, name)
    if not snapshot.generation.search_version:
        return []
    if question.strip():
        scorer = PageScorer(Query(snapshot, checked(question)))
        return list(scorer.offer(page, [page], ()).values())
    graph = snapshot.derived(LinkGraph)
    return list(graph.listed(graph.passages.number[page]).values())
