"""Where the links of a page, in any flavor, lead within the viewer."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote

from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.themes import view_of
from wiki_build.errors import UsageError
from wiki_build.ingest.paths import original_path
from wiki_build.pages.rendering.disk import INDEX, LOG, SCHEMA
from wiki_build.pages.rendering.linking import linked_path
from wiki_build.pipeline.rules.rendering import listing_of
from wiki_build.project import EDITS_FOLDER, WIKI_FOLDER
from wiki_build.text.markup import loose_key

PAGE, SOURCE = "#/page/", "#/source/"
WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
# At the end of a citation's label, and as the fragment of a link.
LINES = re.compile(r"(?:^| )L(\d+)(?:[–-]L?(\d+))?$")


class Addresses:
    """For the page at `origin`. An empty address means that the viewer has nothing to show."""

    def __init__(self, snapshot: Snapshot, origin: str) -> None:
        self.origin = origin
        self._snapshot = snapshot
        self._pages = snapshot.derived(_page_paths)
        self._sources = snapshot.source_ids
        self._lines: dict[str, list[str]] = {}

    def of_url(self, url: str, label: str = "") -> str:
        url = f"https:{url}" if url.startswith("//") else url
        if SCHEME.match(url):
            return url if WEB.match(url) else ""
        return self._of_path(linked_path(self.origin, url), unquote(url.partition("#")[2]), label)

    def of_wikilink(self, target: str, label: str) -> str:
        """The build gives a path from the project. People also give a title, or a file name."""
        name, _, heading = target.strip().partition("#")
        for path in (f"{name}.md", name) if name else (f"{WIKI_FOLDER}/{self.origin}",):
            if address := self._of_path(path, heading, label):
                return address
        with suppress(UsageError):
            if page := self._snapshot.page_named(name):
                return _page(self._snapshot.pages[page].path, loose_key(heading))
        return ""

    def of_anchor(self, anchor: str) -> str:
        return _page(self.origin, anchor)

    def _of_path(self, path: str, fragment: str, label: str) -> str:
        path, snapshot = original_path(path), self._snapshot
        is_page, lines = path in self._pages, LINES.search(fragment)
        # Obsidian cannot link to lines, so its citations have them in the label alone.
        if snapshot.project.settings.flavor == "obsidian" and not lines:
            page = snapshot.pages.get(snapshot.ids.get(path.removeprefix(f"{WIKI_FOLDER}/"), ""))
            lines = None if page and page.origin != "person" else LINES.search(label)
        if is_page and not (lines and LINES.search(label)):
            return _page(path.removeprefix(f"{WIKI_FOLDER}/"), loose_key(fragment))
        if path in self._sources or is_page or path.startswith(f"{EDITS_FOLDER}/"):
            span = f"?lines={lines[1]}-{lines[2] or lines[1]}" if lines else ""
            return f"{SOURCE}{quote(path)}{span or _pdf_page(fragment)}"
        return ""

    def pdf_behind(self, address: str, name: str) -> str:
        """The address of the source with that file name, if `address` shows it or a page of it."""
        path = unquote(address.partition("?")[0].removeprefix(PAGE).removeprefix(SOURCE))
        card = self._snapshot.cards.get(self._snapshot.ids.get(path, ""))
        named = (s for s in (card.sources if card else [path]) if f"/{s}".endswith(f"/{name}"))
        return next((f"{SOURCE}{quote(source)}" for source in named), "")

    def lines_of(self, path: str) -> list[str]:
        """Of a source as the build read it. They may hold what its readers are not shown."""
        if path not in self._lines:
            text = self._snapshot.ledger.texts.get(self._sources.get(path, ""))
            self._lines[path] = (text or "").split("\n")
        return self._lines[path]


def _pdf_page(fragment: str) -> str:
    page = re.match(r"page=\d+", fragment)
    return f"?{page[0]}" if page else ""


def _page(path: str, anchor: str) -> str:
    return f"{PAGE}{quote(path)}" + (f"?at={quote(anchor)}" if anchor else "")


def _page_paths(snapshot: Snapshot) -> set[str]:
    pages = (record.path for record in snapshot.pages.values())
    listings = (LOG, SCHEMA, *snapshot.value(listing_of, INDEX), *snapshot.derived(view_of).texts)
    return {f"{WIKI_FOLDER}/{path}" for path in (*pages, *listings)}
