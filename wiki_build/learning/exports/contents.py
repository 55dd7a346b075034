"""What a bundle holds, under which names, and where a page's links lead in it."""

import html
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import unquote

from wiki_build.answering.browsing import read_image, read_page
from wiki_build.answering.results import Page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import read_source
from wiki_build.errors import UsageError
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.parsing.syntax import PARSER, TAG, Find, Tag, find_inline
from wiki_build.ingest.paths import original_path
from wiki_build.pages.editing.pieces import with_bracketed_citations
from wiki_build.pages.naming import free_path, name_key, wanted_path
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pages.rendering.linking import Linker, linked_path
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import fold, shorten
from wiki_build.text.links import html_image, web_url, with_title
from wiki_build.text.markup import escape, heading_slug, loose_key

_IMAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp|ico)$", re.IGNORECASE)
# Obsidian gives an image's width after its description.
_WIDTH = re.compile(r"(?:^|\\?\|)\d+(?:x\d+)?$")
_Edit = tuple[int, int, str]
_REFERENCES = "references"
_LONGEST_NAME = 32
LARGEST_IMAGE = 10 * 2**20
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)
_SCRIPT = re.compile(r"(javascript|vbscript|data(?!:image/)):", re.IGNORECASE)
# At the end of a citation's label, and as the fragment of a link.
_LINES = re.compile(r"(?:^| )L(\d+)(?:[–-]L?(\d+))?$")


# Finding the links of a page, in any flavor, and writing them again as plain Markdown.


class Link(NamedTuple):
    target: str
    label: str
    is_wikilink: bool = False
    is_image: bool = False


class Address(NamedTuple):
    # Empty if it leads nowhere. The link then leaves its label.
    url: str = ""
    # What follows it as one of a statement's citations.
    footnote: str = ""


Resolve = Callable[[Link], Address]


def _relinked(text: str, resolve: Resolve) -> str:
    """Code and formulas stay as they are."""
    pieces: list[str] = []
    position = 0
    for start, end, new in sorted(_edits(text, resolve)):
        if start >= position:
            pieces += text[position:start], new
            position = end
    return "".join([*pieces, text[position:]])


def _headings(text: str) -> list[str]:
    tokens = PARSER.parse(text)
    found = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    return [plain_text(_relinked(each.content, lambda _: Address())) for each in found]


def _edits(text: str, resolve: Resolve) -> Iterator[_Edit]:
    offsets = [0, *accumulate(len(row) + 1 for row in text.split("\n"))]
    environment: dict[str, Any] = {}
    for token in PARSER.parse(text, environment):
        first, last = token.map or (0, 0)
        offset = offsets[first]
        block = text[offset : max(offset, offsets[last] - 1)]
        found: list[_Edit] = []
        if token.type == "definition":
            # The links that used it have become inline ones.
            found = [(block.index("["), len(block), "")]
        elif token.type == "html_block":
            found = [e for tag in TAG.finditer(block) for e in _tag(tag[0], tag.start(), resolve)]
        elif token.type in ("paragraph_open", "heading_open", "tr_open"):
            finds = find_inline(block, environment)
            found = [edit for find in finds for edit in _inline(block, find, resolve)]
        yield from ((offset + start, offset + end, new) for start, end, new in found)


def _inline(block: str, find: Find, resolve: Resolve) -> Iterator[_Edit]:
    written = block[find.start : find.end]
    if find.kind == "tag":
        yield from _tag(written, find.start, resolve)
    elif find.kind == "wikilink":
        yield find.start, find.end, _wikilink(written, resolve, block[find.end : find.end + 1])
    elif find.kind in ("link", "image"):
        opening, closing = find.label
        label, is_image = block[opening:closing], find.kind == "image"
        address = resolve(Link(find.target, label, is_image=is_image))
        if is_image and not label.isdigit() and (width := _WIDTH.search(label)):
            closing = opening + width.start()
        if address.url:
            footnote = _footnote(address, block[find.end : find.end + 1])
            yield closing, find.end, f"]({with_title(address.url, find.title)}){footnote}"
        else:
            yield from [(find.start, opening, ""), (closing, find.end, "")]


def _wikilink(written: str, resolve: Resolve, following: str) -> str:
    inside = written.removeprefix("!")[2:-2].replace("\\|", "|")
    target, _, label = (part.strip() for part in inside.partition("|"))
    is_image = written[0] == "!" and bool(_IMAGE.search(target))
    label = (_WIDTH.sub("", label) if is_image else label) or target
    address = resolve(Link(target, label, is_wikilink=True, is_image=is_image))
    label = escape(label).replace("|", "\\|")
    if not address.url:
        return label
    return f"{'!' * is_image}[{label}]({address.url}){_footnote(address, following)}"


def _footnote(address: Address, following: str) -> str:
    """A statement's citations stand in brackets. Those in the list of sources do not."""
    return address.footnote if following in (")", ",") else ""


def _tag(written: str, start: int, resolve: Resolve) -> Iterator[_Edit]:
    tag = Tag.parse(written, start)
    name, get = tag.name.lower(), tag.attributes.get
    if name == "a" and (target := get("href")):
        url = resolve(Link(target, "")).url
        yield tag.start, tag.end, f'<a href="{html.escape(url)}">' if url else "<a>"
    elif name == "img" and (target := get("src")):
        url, words = resolve(Link(target, "", is_image=True)).url, get("alt", "")
        new = html_image(url, words, get("width", "")) if url else html.escape(words)
        yield tag.start, tag.end, new


def url_from(origin: str, path: str) -> str:
    """Both start at the bundle."""
    return Linker(origin, "markdown").url(f"{WIKI_FOLDER}/{path}")


# The bundle's files and their names.


class Contents:
    """Paths that are keys start at the project, and those that are values at the bundle."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.warnings: list[str] = []
        self.pages: dict[str, Page] = {}
        for card in snapshot.cards.values():
            try:
                self.pages[f"{WIKI_FOLDER}/{card.path}"] = read_page(snapshot, card.path)
            except UsageError as error:
                self.warnings.append(f"A page was left out: {error}")
        # Sources and images, by their paths in the bundle.
        self.references: dict[str, str | bytes] = {}
        names = page_paths(snapshot, [page.path for page in self.pages.values()]) | {INDEX: INDEX}
        self._paths = {f"{WIKI_FOLDER}/{path}": name for path, name in names.items()}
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

    def text_in_bundle(self, page: Page) -> str:
        lost = set()

        def resolve(link: Link) -> Address:
            if not (address := self._address(page, link)).url:
                lost.add(link.target)
            return address

        text = _relinked(with_bracketed_citations(page.text), resolve)
        if lost:
            warning = f"links to what the bundle does not hold became text ({len(lost)})."
            self.warnings.append(f"{page.path}: {warning}")
        return text

    def _address(self, page: Page, link: Link) -> Address:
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

    def _add_sources(self) -> dict[str, str]:
        """As plain text, each keeps its line numbers, and is neither concept nor instructions."""
        paths, taken = {}, {"llms.md"}
        for source in sorted({source for page in self.pages.values() for source in page.sources}):
            try:
                text = read_source(self.snapshot, source).text
            except UsageError as error:
                self.warnings.append(f"A source was left out: {error}")
                continue
            paths[source] = free_name(source, _REFERENCES, ".txt", taken)
            self.references[paths[source]] = text
        return paths

    def _image(self, path: str) -> str:
        if path not in self._images:
            self._images[path] = ""
            with suppress(UsageError):
                data = read_image(self.snapshot, path).content
                if len(data) > LARGEST_IMAGE:
                    self.warnings.append(f"{path} was left out, since it is over 10 MB.")
                elif data:
                    ending, folder = posixpath.splitext(path)[1].lower(), f"{_REFERENCES}/images"
                    ending = ending if ending[1:].isalnum() else ""
                    self._images[path] = free_name(path, folder, ending, self._image_names)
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
            for slug in map(heading_slug, _headings(self.pages[path].text)):
                anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
                anchors.setdefault(loose_key(anchor), anchor)
                seen[slug] += 1
        anchor = self._anchors[path].get(loose_key(fragment), "")
        return anchor and f"#{anchor}"


def page_paths(
    snapshot: Snapshot, paths: list[str], reserved: Iterable[str] = ()
) -> dict[str, str]:
    """The build's names are safe. A person may have chosen one such as AGENTS.md."""
    own = {record.path for record in snapshot.pages.values() if record.origin == "person"}
    safe = {path: path for path in paths if path not in own}
    taken = set(map(name_key, (*safe, *reserved)))
    for path in paths:
        if path not in safe:
            *folders, name = posixpath.splitext(path)[0].split("/")
            folder = "/".join([".", *map(_safe, folders)])
            safe[path] = posixpath.normpath(free_path(wanted_path(name, folder), "", taken))
    return safe


def _beside(page: Page, name: str) -> str:
    here = f"{WIKI_FOLDER}/{page.path}"
    return posixpath.normpath(posixpath.join(posixpath.dirname(here), name)) if name else here


def _safe(name: str) -> str:
    return posixpath.basename(wanted_path(name, ".")).removesuffix(".md")


def free_name(path: str, folder: str, ending: str, taken: set[str]) -> str:
    """A short one, since each citation has it twice."""
    name = posixpath.splitext(posixpath.basename(path))[0]
    wanted = wanted_path(shorten(re.sub("[-_]", " ", name), _LONGEST_NAME), folder)
    return free_path(wanted, path, taken).removesuffix(".md") + ending
