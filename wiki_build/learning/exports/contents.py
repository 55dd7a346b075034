"""What a bundle holds, under which names, and where a page's links lead in it."""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from wiki_build.answering.browsing import read_page
from wiki_build.answering.images import read_image
from wiki_build.answering.results import Page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.source_texts import read_source
from wiki_build.errors import UsageError
from wiki_build.learning.exports.links import Address, Link, headings
from wiki_build.pages.naming import free_path, name_key, wanted_path
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX
from wiki_build.publishing.linking import Linker, linked_path
from wiki_build.sources.copies import original_path
from wiki_build.text.language import fold, shorten
from wiki_build.text.links import web_url
from wiki_build.text.markup import heading_slug, loose_key

_REFERENCES = "references"
_LONGEST_NAME = 32
_LARGEST_IMAGE = 10 * 2**20
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)
_SCRIPT = re.compile(r"(javascript|vbscript|data(?!:image/)):", re.IGNORECASE)
# At the end of a citation's label, and as the fragment of a link.
_LINES = re.compile(r"(?:^| )L(\d+)(?:[–-]L?(\d+))?$")


def url_from(origin: str, path: str) -> str:
    """Both start at the bundle."""
    return Linker(origin, "markdown").url(f"{WIKI_FOLDER}/{path}")


class Contents:
    """Paths that are keys start at the project, and those that are values at the bundle."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.warnings: list[str] = []
        self.pages: dict[str, Page] = {}
        for card in snapshot.cards.values():
            try:
                self.pages[f"{WIKI_FOLDER}/{card.path}"] = read_page(snapshot, card.path)
            except UsageError as error:
                self.warnings.append(f"A page was left out: {error}")
        # Sources and images, by their paths in the bundle.
        self.references: dict[str, str | bytes] = {}
        self._paths = self._page_paths()
        self._sources = self._add_sources()
        self._images: dict[str, str] = {}
        self._image_names: set[str] = set()
        self._anchors: dict[str, dict[str, str]] = {}

    def path_of(self, page: Page) -> str:
        return self._paths[f"{WIKI_FOLDER}/{page.path}"]

    def text_of(self, source: str) -> str:
        return str(self.references.get(self._sources.get(source, ""), ""))

    def source_url(self, page: Page, source: str) -> str:
        path = self._sources.get(source)
        return url_from(self.path_of(page), path) if path else ""

    def source_id(self, page: Page, source: str) -> str:
        """Its footnote's label, which no footnote of the author's may have."""
        label = f"src-{posixpath.splitext(posixpath.basename(self._sources[source]))[0]}"
        while fold(f"[^{label}]") in fold(page.text):
            label = f"_{label}"
        return label

    def address(self, page: Page, link: Link) -> Address:
        if not link.is_wikilink and _SCHEME.match(link.target):
            return Address("" if _SCRIPT.match(link.target) else web_url(link.target))
        name, _, fragment = link.target.partition("#")
        if link.is_wikilink:
            path = self._named(page, name)
        else:
            path, fragment = linked_path(page.path, name), unquote(fragment)
        here, source = self.path_of(page), original_path(path)
        if link.is_image or not (path in self._paths or source in self._sources):
            image = self._image(path)
            return Address(image and url_from(here, image))
        if path in self._paths:
            return Address(url_from(here, self._paths[path]) + self._anchor(path, fragment))
        url = self.source_url(page, source)
        # Obsidian cannot link to lines, so its citations have them in the label alone.
        if not (lines := _LINES.search(fragment) or _LINES.search(link.label)):
            return Address(url)
        footnote = f"[^{self.source_id(page, source)}]" if source in page.sources else ""
        return Address(f"{url}#L{lines[1]}-L{lines[2] or lines[1]}", footnote)

    def _page_paths(self) -> dict[str, str]:
        """The build's names are safe. A person may have chosen one such as AGENTS.md."""
        own = {r.path for r in self._snapshot.pages.values() if r.origin == "person"}
        paths = {path: page.path for path, page in self.pages.items() if page.path not in own}
        taken = set(map(name_key, paths.values()))
        for path, page in self.pages.items():
            if path not in paths:
                *folders, name = posixpath.splitext(page.path)[0].split("/")
                folder = "/".join([".", *map(_safe, folders)])
                paths[path] = posixpath.normpath(free_path(wanted_path(name, folder), "", taken))
        return paths | {f"{WIKI_FOLDER}/{INDEX}": INDEX}

    def _add_sources(self) -> dict[str, str]:
        """As plain text, each keeps its line numbers, and is neither concept nor instructions."""
        paths, taken = {}, {"llms.md"}
        for source in sorted({source for page in self.pages.values() for source in page.sources}):
            try:
                text = read_source(self._snapshot, source).text
            except UsageError as error:
                self.warnings.append(f"A source was left out: {error}")
                continue
            paths[source] = _free_name(source, _REFERENCES, ".txt", taken)
            self.references[paths[source]] = text
        return paths

    def _image(self, path: str) -> str:
        if path not in self._images:
            self._images[path] = ""
            with suppress(UsageError):
                data = read_image(self._snapshot, path).content
                if len(data) > _LARGEST_IMAGE:
                    self.warnings.append(f"{path} was left out, since it is over 10 MB.")
                elif data:
                    ending, folder = posixpath.splitext(path)[1].lower(), f"{_REFERENCES}/images"
                    ending = ending if ending[1:].isalnum() else ""
                    self._images[path] = _free_name(path, folder, ending, self._image_names)
                    self.references[self._images[path]] = data
        return self._images[path]

    def _named(self, page: Page, name: str) -> str:
        """The build gives a path from the project. People also give a title, or a file name."""
        for path in (f"{name}.md", name) if name else (_beside(page, ""),):
            if path in self._paths or original_path(path) in self._sources:
                return path
        return self._short_names.get(fold(name)) or (name if "/" in name else _beside(page, name))

    @cached_property
    def _short_names(self) -> dict[str, str]:
        return {
            fold(name): path
            for path, page in reversed(self.pages.items())
            for file in (page.path, posixpath.basename(page.path))
            for name in (page.title, file, file.removesuffix(".md"))
        }

    def _anchor(self, path: str, fragment: str) -> str:
        """In GitHub's form, if the page has such a heading."""
        if not fragment or path not in self.pages:
            return ""
        if path not in self._anchors:
            anchors = self._anchors[path] = {}
            seen: Counter[str] = Counter()
            for slug in map(heading_slug, headings(self.pages[path].text)):
                anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
                anchors.setdefault(loose_key(anchor), anchor)
                seen[slug] += 1
        anchor = self._anchors[path].get(loose_key(fragment), "")
        return anchor and f"#{anchor}"


def _beside(page: Page, name: str) -> str:
    here = f"{WIKI_FOLDER}/{page.path}"
    return posixpath.normpath(posixpath.join(posixpath.dirname(here), name)) if name else here


def _safe(name: str) -> str:
    return posixpath.basename(wanted_path(name, ".")).removesuffix(".md")


def _free_name(path: str, folder: str, ending: str, taken: set[str]) -> str:
    """A short one, since each citation has it twice."""
    name = posixpath.splitext(posixpath.basename(path))[0]
    wanted = wanted_path(shorten(re.sub("[-_]", " ", name), _LONGEST_NAME), folder)
    return free_path(wanted, path, taken).removesuffix(".md") + ending
