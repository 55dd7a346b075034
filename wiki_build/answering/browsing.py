"""Reading the published pages, their index and their links."""

import msgspec

from wiki_build.answering.filtering import matching
from wiki_build.answering.results import Entry, Filters, Graph, Page
from wiki_build.answering.scoped.listings import log_entries
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.source_texts import read_source
from wiki_build.build.rules.linking import links_of
from wiki_build.build.rules.rendering import listing_of, page_of
from wiki_build.errors import NotFoundError
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX, LOG, SCHEMA
from wiki_build.publishing.log import render_log
from wiki_build.publishing.page import Card
from wiki_build.publishing.seal import without_seal
from wiki_build.text.front_matter import split_front_matter


def index(snapshot: Snapshot, filters: Filters) -> list[Entry]:
    allowed = matching(snapshot, filters)
    return [_entry(c) for page, c in snapshot.cards.items() if allowed is None or page in allowed]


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
    """`name` is a page's path, title or file name, or the path of the index, log or schema."""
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
    return snapshot.value(listing_of, SCHEMA if path == SCHEMA else INDEX).get(path)


def _entry(card: Card) -> Entry:
    return Entry(**msgspec.structs.asdict(card))
