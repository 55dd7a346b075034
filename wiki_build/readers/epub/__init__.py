"""Reading an EPUB book as one document."""

import posixpath
import re
from collections import defaultdict
from urllib.parse import quote

from wiki_build.readers import markup
from wiki_build.readers.archives import open_archive
from wiki_build.readers.epub.chapters import head_chapters
from wiki_build.readers.epub.package import Entry, Package, located
from wiki_build.readers.html import tree
from wiki_build.readers.html.link_lists import drop_contents
from wiki_build.readers.html.parsing import parse
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.unseen import keep_what_is_seen
from wiki_build.readers.html.writing import are_only_headings, markdown_blocks
from wiki_build.readers.interface import Converted
from wiki_build.text.markup import loose_key

_NOT_TEXT = {"toc", "landmarks", "page-list", "pagebreak", "cover"}
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:", re.IGNORECASE)


def convert(data: bytes) -> Converted:
    package = Package(open_archive(data, "an EPUB book"))
    title = next(iter(package.said("title")), "")
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in package.contents():
        entries[entry.path].append(entry)
    names = _names(package.spine)
    book, level, missing = parse(""), 1, 0
    warnings: list[str] = []
    for path in package.spine:
        root, guesses = package.page(path)
        warnings += guesses
        if root is None:
            missing += 1
            continue
        _keep_text(root, path, names)
        if tree.text_of(root):
            level = head_chapters(root, entries[path], level)
        _join(root, path, names)
        book.append(root)
    if missing:
        warnings.append(f"lacks the text of {missing} of its {len(package.spine)} parts")
    _entitle(book, title)
    blocks = markdown_blocks(book)
    if are_only_headings(blocks):
        return Converted("", tuple(warnings), "has no text, only pictures. Run OCR on it first.")
    about = parse(" ".join(package.said("description")))
    description = " ".join(" ".join(about.itertext()).split())
    markdown = markup.document(
        blocks, title=title, description=description, tags=package.said("subject")
    )
    return Converted(markdown, tuple(dict.fromkeys(warnings)))


def _names(spine: list[str]) -> dict[str, str]:
    """A short name for each file, from which its anchors are made."""
    names: dict[str, str] = {}
    taken = set()
    for index, path in enumerate(spine):
        name = re.sub(r"[\W_]+", "-", posixpath.splitext(posixpath.basename(path))[0])
        names[path] = f"{name}-{index}-file" if loose_key(name) in taken else f"{name}-file"
        taken.add(loose_key(name))
    return names


def _keep_text(root: Element, path: str, names: dict[str, str]) -> None:
    keep_what_is_seen(root)
    for element in root.xpath("//*[@role or @*[name()='epub:type']]"):
        roles = _NOT_TEXT.intersection(tree.roles(element))
        # A page's number may be marked on the paragraph that opens it.
        if roles and (roles != {"pagebreak"} or len(tree.text_of(element)) < 12):
            tree.become(element, "div" if element.tag in tree.BLOCKS else "span")
    for image in root.iter("img"):
        # The pictures stay in the book. Many have only their file's name for a description.
        is_described = not re.fullmatch(r"\S+\.\w{3,4}|(?i:image|cover|img)?", image.get("alt", ""))
        tree.become(image, "img", alt=image.get("alt") if is_described else "")
    for link in root.xpath("//a[@href]"):
        if _ELSEWHERE.match(address := link.get("href").strip()):
            link.set("href", "" if address.lower().startswith("data:") else address)
        else:
            file, anchor = located(path, address)
            link.set("href", f"#{quote(_anchor(names[file], anchor))}" if file in names else "")
    drop_contents(root)


def _anchor(name: str, anchor: str) -> str:
    return f"{name}-{anchor}" if anchor else name


def _join(root: Element, path: str, names: dict[str, str]) -> None:
    """Makes its anchors differ from those of the other files."""
    for element in root.xpath("//*[@id or @name]"):
        for key in {"id", "name"}.intersection(element.attrib):
            element.set(key, _anchor(names[path], element.get(key)))
    tree.prepend(root, "a", id=names[path])


def _entitle(book: Element, title: str) -> None:
    """The title page's heading gives way to one for the whole book."""
    for heading in list(book.iter(*tree.HEADINGS))[:2]:
        if title and loose_key(tree.heading_text(heading)) == loose_key(title):
            tree.become(heading, "div")
    tree.prepend(book, "h1", title)
