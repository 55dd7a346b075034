"""The files that cover the whole wiki, made again from what a scope shows."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import NotFoundError
from wiki_build.pages.rendering.disk import INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.pages.rendering.linking import linked_path
from wiki_build.pages.rendering.listings import IndexEntry, render_index
from wiki_build.pipeline.meta import render_links_json, render_pages_json
from wiki_build.pipeline.rules.composing import profile_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.rendering import listing_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import Language
from wiki_build.text.links import LINK
from wiki_build.text.markup import code_span

_INDEX_ROW = re.compile(rf"^( *)- (?:\[\[([^|\n]+)\||{LINK})", re.MULTILINE)
_ROW = re.compile(r"^- \*\*([^*\n]+)\*\*: (.*)((?:\n  - .*)*)", re.MULTILINE)


# The order of the pages in `index.md`: by category and source, each below its parent.
def index_depths(snapshot: Snapshot) -> dict[str, int]:
    """By each page's path, how far it is indented."""
    depths = {
        linked_path(file, url) if url else f"{name}.md": len(indent) // 2
        for file, text in snapshot.value(listing_of, INDEX).items()
        for indent, name, _, url in _INDEX_ROW.findall(text)
    }
    listed = (path.removeprefix(f"{WIKI_FOLDER}/") for path in depths)
    paths = (*listed, *(card.path for card in snapshot.cards.values()))
    return {path: depths.get(f"{WIKI_FOLDER}/{path}", 0) for path in paths if path in snapshot.ids}


def listing(snapshot: Snapshot, name: str) -> dict[str, str]:
    cards = snapshot.cards
    if name == INDEX:
        return _index(snapshot)
    if name == PAGES_JSON:
        return {name: render_pages_json(cards.values())}
    if name == LINKS_JSON:
        links = {page: snapshot.value(links_of, page) for page in cards}
        return {name: render_links_json(links, {page: card.path for page, card in cards.items()})}
    if name == SCHEMA:
        return snapshot.whole.value(listing_of, name)
    raise NotFoundError(f"There is no listing {name}.")


def log_entries(snapshot: Snapshot) -> list[str]:
    """The oldest first. Nothing says whose a page was once it is gone, so that goes too."""
    entries = snapshot.whole.ledger.log.all().values()
    if snapshot.whole is snapshot:
        return list(entries)
    paths = (*(record.path for record in snapshot.ledger.sources.all().values()), *snapshot.ids)
    named = set(map(code_span, paths))
    rows = ((entry.partition("\n")[0], "\n".join(_rows(entry, named))) for entry in entries)
    return [f"{heading}\n\n{body}" for heading, body in rows if body]


def _rows(entry: str, named: Container[str]) -> Iterator[str]:
    for label, first, rest in _ROW.findall(entry):
        # Of a move, only where it ended.
        items = (item.rpartition(" → ")[2] for item in rest.split("\n  - ")[1:] or [first])
        kept = [item for item in items if item in named]
        if len(kept) == 1:
            yield f"- **{label}**: {kept[0]}"
        elif kept:
            yield f"- **{label}**: {len(kept)} {first.rpartition(' ')[2]}"
            yield from (f"  - {item}" for item in kept)


def _index(snapshot: Snapshot) -> dict[str, str]:
    depths = snapshot.whole.derived(index_depths)
    entries = [
        IndexEntry(snapshot.cards[snapshot.ids[path]], depth)
        for path, depth in depths.items()
        if path in snapshot.ids
    ]
    counts = Counter(snapshot.value(profile_of, page).language for page in snapshot.cards)
    language: Language = "zh" if counts["zh"] > counts["en"] else "en"
    settings = snapshot.project.settings
    return render_index(entries, language, settings.flavor, settings.index.split_above)
