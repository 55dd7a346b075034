"""Reading an EPUB book as one document, under the headings of its table of contents."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain, islice
from urllib.parse import quote, unquote
from zipfile import ZipFile

from turbohtml import Element, Text

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import (
    Converted,
    Findings,
    UnreadableError,
    open_archive,
)
from wiki_build.ingest.converters.web import tree, written
from wiki_build.ingest.converters.web.page import is_contents
from wiki_build.ingest.converters.web.tree import HEADINGS, made, text_of
from wiki_build.ingest.decode import decode
from wiki_build.text.language import fold
from wiki_build.text.markup import loose_key

_NO_BOOK = "is damaged, or is not an EPUB book: it lists no chapters. Export it again."
_ELSEWHERE = re.compile(r"(?i)[a-z][a-z0-9+.-]+:|//")
_DRM = "is locked with DRM, so its text cannot be read. Use a copy without DRM."
_NOT_TEXT = (
    r"[epub\:type~=toc], [role=doc-toc], nav[epub\:type], span[epub\:type~=pagebreak],"
    "span[role=doc-pagebreak]"
)


def convert(data: bytes, findings: Findings) -> Converted:
    book = _Book(open_archive(data, "an EPUB book"))
    pages = (path for path in book.spine if not re.search(r"\.(jpe?g|png|gif)$", path))
    root = Element("div", None, [book.chapter(path, findings.keeps_hidden) for path in pages])
    for contents in filter(is_contents, root.select("ul, ol, dl")):
        contents.clear()
    if not tree.has_prose(root):
        return Converted("", why_empty="has no text, only pictures. Run OCR on it first.")
    title = next(iter(book.said("title")), "")
    _head_chapters(root, title, book.entries())
    result = written(root, findings, lambda name: book.read(name.removeprefix("cid:")) or None)
    if missing := len(book.spine.keys() - book.names):
        findings.warnings.append(f"lacks the text of {missing} of its {len(book.spine)} parts")
    about, tags = text_of(tree.parse(" ".join(book.said("description")))), book.said("subject")
    markdown = interface.document([result.markdown], title=title, description=about, tags=tags)
    return Converted(markdown, own_text=result.own_text)


class _Book:
    def __init__(self, archive: ZipFile) -> None:
        # Books are made on systems that ignore case.
        self._archive, self.names = archive, {fold(name): name for name in archive.namelist()}
        listed = self._parsed("meta-inf/container.xml").select("rootfile")
        homes = [*(_path("", file.attr("full-path")) for file in listed), *self.names]
        home = next((path for path in homes if path in self.names and path.endswith(".opf")), "")
        self._package = package = self._parsed(home)
        self._files = {i.attr("id"): _path(home, i.attr("href")) for i in package.select("item")}
        used = filter(None, (self._files.get(r.attr("idref")) for r in package.select("itemref")))
        # Each file, in reading order, with the name from which its anchors are made.
        self.spine = {path: f"part-{at}" for at, path in enumerate(used, 1)}
        if not self.spine:
            raise UnreadableError(_NO_BOOK)
        # Fonts are often scrambled in books that are free of DRM.
        locked = self._parsed("meta-inf/encryption.xml").select("[uri]")
        if self.spine.keys() & {_path("", file.attr("uri")) for file in locked}:
            raise UnreadableError(_DRM)

    def read(self, path: str) -> bytes:
        return self._archive.read(self.names[path]) if path in self.names else b""

    def said(self, field: str) -> list[str]:
        return [text_of(element) for element in self._package.select(rf"dc\:{field}")]

    def chapter(self, path: str, keeps_hidden: bool) -> Element:
        root = self._parsed(path).remove(_NOT_TEXT)
        for link in root.select("link[rel~=stylesheet]"):
            sheet = self.read(_path(path, link.attr("href"))).decode("utf-8-sig", "replace")
            link.replace_with(made("style", sheet, media=link.attr("media") or "all"))
        for image in root.select("svg > image"):
            source = image.attr("xlink:href") or image.attr("href") or ""
            (image.parent or image).insert_before(made("img", src=source))
        body = tree.shown(root, keeps_hidden)
        for element in body.iter_elements(include_self=True):
            for key in {"id", "name"}.intersection(element.attrs):
                element.attrs[key] = self._anchor(path, f"#{element.attr(key)}")
            if not _ELSEWHERE.match(address := element.attr("href", "//") or ""):
                element.attrs["href"] = f"#{quote(self._anchor(path, address))}"
            if not _ELSEWHERE.match(address := element.attr("src", "//") or ""):
                element.attrs["src"] = f"cid:{_path(path, address)}"
        body.tag = "div"
        return Element("div", {"id": self.spine[path]}, [body])

    def entries(self) -> Iterator[tuple[str, str, int]]:
        """Each anchor, label and depth in EPUB 3's table of contents, or else in EPUB 2's."""
        tables = self._package.select("item[properties~=nav]")
        for table in (tables or self._package.select("item[href$='.ncx']"))[:1]:
            path = self._files[table.attr("id")]
            for link in self._parsed(path).select(r"[epub\:type~=toc] a, navpoint > content"):
                label = link if link.tag == "a" else (link.parent or link).find("navlabel") or link
                depth = len(tree.found(link, "ancestor::li[a] | ancestor::navpoint")) or 1
                address = link.attr("href") or link.attr("src") or ""
                yield self._anchor(path, address), text_of(label), depth

    def _anchor(self, origin: str, address: str) -> str:
        name, place = self.spine.get(_path(origin, address)), unquote(address.partition("#")[2])
        return f"{name}-{place}" if place else str(name)

    def _parsed(self, path: str) -> Element:
        return tree.parse(decode(self.read(path))[0], is_xhtml=True)


def _path(origin: str, address: str | None) -> str:
    """The file in the book to which an address in `origin` leads."""
    name = unquote((address or "").partition("#")[0])
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), name))
    return fold(path.lstrip("/")) if name else origin


def _head_chapters(book: Element, title: str, entries: Iterator[tuple[str, str, int]]) -> None:
    anchors, levels = tree.by_anchor(book), dict[Element, int]()
    for anchor, label, depth in entries:
        if anchor in anchors and loose_key(label):
            levels.setdefault(_heading_at(anchors[anchor], label), depth + 1)
    # The ranks as written and the levels given, of the headings above the present one.
    above: list[tuple[str, int]] = []
    for at, heading in enumerate(book.select(HEADINGS)):
        if at < 2 and loose_key(heading.text) == loose_key(title):
            heading.replace_with(made("div", id=heading.attr("id") or ""))
            continue
        above = [(rank, level) for rank, level in above if rank < heading.tag]
        above.append((heading.tag, levels.get(heading, above[-1][1] + 1 if above else 2)))
        heading.tag = f"h{min(6, above[-1][1])}"
    book.insert(0, made("h1" if title else "div", title))


def _heading_at(start: Element, label: str) -> Element:
    """The one that is there, or a paragraph with the label's words, or a new one."""
    onward = chain(start.descendants, start.following)
    texts, wanted = (t for t in onward if isinstance(t, Text) and t.data.strip()), loose_key(label)
    # A chapter's number or a motto may stand above its heading.
    for at, text in enumerate(islice(texts, 4)):
        if (heading := text.closest(HEADINGS)) and (not at or loose_key(heading.text) in wanted):
            return heading
        if (line := text.closest("p, div")) and loose_key(line.text) == wanted:
            line.tag = "h1"
            return line
    (start.closest("p") or start).insert_before(heading := made("h1", label))
    return heading
