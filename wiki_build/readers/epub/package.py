"""What an EPUB says about itself: its files in reading order, and its table of contents."""

import posixpath
import zipfile
from dataclasses import dataclass
from urllib.parse import unquote

from lxml import etree

from wiki_build.readers.html import tree
from wiki_build.readers.html.parsing import decode_page, parse
from wiki_build.readers.html.tree import Element
from wiki_build.readers.interface import UnreadableError
from wiki_build.text.language import fold

_NO_BOOK = "is damaged, or is not an EPUB book: it lists no chapters. Export it again."
_DRM = "is locked with DRM, so its text cannot be read. Use a copy without DRM."


@dataclass(frozen=True)
class Entry:
    """Of the table of contents. The top level has depth 1."""

    label: str
    path: str
    anchor: str
    depth: int


def located(origin: str, address: str) -> tuple[str, str]:
    """The file in the book, and the anchor in that, to which a link in `origin` leads."""
    name, _, anchor = address.partition("#")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), unquote(name)))
    return fold(path.lstrip("/")) if name else origin, unquote(anchor)


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Books are made on systems that ignore case.
        self._names = {fold(name): name for name in archive.namelist()}
        listed = self._xml("meta-inf/container.xml").iterfind(".//{*}rootfile")
        paths = [located("", file.get("full-path", ""))[0] for file in listed]
        paths += [name for name in self._names if name.endswith(".opf")]
        self._path = next((path for path in paths if path in self._names), "")
        self._root = self._xml(self._path)
        self._items = {item.get("id"): item for item in self._root.iterfind(".//{*}item")}
        used = (self._items.get(ref.get("idref")) for ref in self._root.iterfind(".//{*}itemref"))
        self.spine = list(dict.fromkeys(self._file(item) for item in used if item is not None))
        if not self.spine:
            raise UnreadableError(_NO_BOOK)
        # Fonts are often scrambled in books that are free of DRM.
        locked = self._xml("meta-inf/encryption.xml").iterfind(".//{*}CipherReference")
        if {located("", file.get("URI", ""))[0] for file in locked} & {*self.spine}:
            raise UnreadableError(_DRM)

    def said(self, field: str) -> list[str]:
        found = self._root.iterfind(f".//{{http://purl.org/dc/elements/1.1/}}{field}")
        return [text for element in found if (text := tree.text_of(element))]

    def page(self, path: str) -> tuple[Element | None, tuple[str, ...]]:
        """Its tree, unless the book lacks it or it is a picture, and warnings."""
        if path not in self._names or path.endswith((".jpg", ".jpeg", ".png", ".gif")):
            return None, ()
        text, warnings = decode_page(self._archive.read(self._names[path]))
        return parse(text, is_xhtml=True), warnings

    def contents(self) -> list[Entry]:
        """From EPUB 3's navigation document, or else from EPUB 2's NCX file."""
        for item in self._items.values():
            is_navigation = "nav" in item.get("properties", "").split()
            if is_navigation and (entries := self._navigation(self._file(item))):
                return entries
        path = next((p for p in map(self._file, self._items.values()) if p.endswith(".ncx")), "")
        return [
            Entry(
                " ".join(point.findtext("{*}navLabel/{*}text", "").split()),
                *located(path, content.get("src", "")),
                1 + len(list(point.iterancestors("{*}navPoint"))),
            )
            for point in self._xml(path).iter("{*}navPoint")
            for content in point.iterfind("{*}content")
        ]

    def _navigation(self, path: str) -> list[Entry]:
        root, _ = self.page(path)
        lists = [] if root is None else [e for e in root.iter("nav") if "toc" in tree.roles(e)]
        return [
            Entry(
                tree.text_of(link),
                *located(path, link.get("href")),
                len(link.xpath("ancestor::li[a]")) or 1,
            )
            for contents in lists[:1]
            for link in contents.xpath(".//a[@href]")
        ]

    def _file(self, item: Element) -> str:
        return located(self._path, item.get("href", ""))[0]

    def _xml(self, path: str) -> Element:
        parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True)
        data = self._archive.read(self._names[path]).strip() if path in self._names else b""
        root = etree.fromstring(data, parser) if data else None
        return etree.Element("missing") if root is None else root
