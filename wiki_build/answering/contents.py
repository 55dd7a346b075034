"""The order of the pages in `index.md`: by category and source, each below its parent."""

import re

from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.rendering import listing_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX
from wiki_build.publishing.linking import linked_path
from wiki_build.text.links import LINK

_ROW = re.compile(rf"^( *)- (?:\[\[([^|\n]+)\||{LINK})", re.MULTILINE)


def index_depths(snapshot: Snapshot) -> dict[str, int]:
    """By each page's path, how far it is indented."""
    depths = {
        linked_path(file, url) if url else f"{name}.md": len(indent) // 2
        for file, text in snapshot.value(listing_of, INDEX).items()
        for indent, name, _, url in _ROW.findall(text)
    }
    listed = (path.removeprefix(f"{WIKI_FOLDER}/") for path in depths)
    paths = (*listed, *(card.path for card in snapshot.cards.values()))
    return {path: depths.get(f"{WIKI_FOLDER}/{path}", 0) for path in paths if path in snapshot.ids}
