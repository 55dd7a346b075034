"""A ZIP archive of XML parts, such as an Office file, in which some parts are being changed."""

import io
import posixpath
import shutil
import zipfile
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from wiki_build.readers.archives import open_archive
from wiki_build.readers.html.tree import Element
from wiki_build.readers.interface import UnreadableError

ON = ("1", "true", "on")


class Relation(NamedTuple):
    kind: str
    path: str


class Package:
    def __init__(self, data: bytes, kind: str) -> None:
        self._data, self.archive = data, open_archive(data, kind)
        self.names = set(self.archive.namelist())
        # For each part that was changed: its tree, or its bytes in pieces, made as they are saved.
        self.changed: dict[str, Element | Iterable[bytes]] = {}

    def read(self, path: str) -> Element:
        """An empty element for a part that is not there."""
        return parsed(self.archive.read(path) if path in self.names else b"<missing/>")

    def edit(self, path: str) -> Element:
        """As `read`, but what is done to the tree is saved."""
        if path not in self.changed:
            self.changed[path] = self.read(path)
        return self.changed[path]

    def relations(self, part: str) -> dict[str, Relation]:
        folder, name = posixpath.split(part)
        found = {}
        for link in self.read(posixpath.join(folder, "_rels", f"{name}.rels")):
            path = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            kind = posixpath.basename(link.get("Type", ""))
            found[link.get("Id")] = Relation(kind, path if path in self.names else unquote(path))
        return found

    def related(self, part: str, *kinds: str) -> list[str]:
        return [path for kind, path in self.relations(part).values() if kind in kinds]

    def main(self, usual: str) -> str:
        return next(iter(self.related("", "officeDocument")), usual)

    def saved(self) -> bytes:
        if not self.changed:
            return self._data
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as written:
            for name in dict.fromkeys(self.archive.namelist()):
                with written.open(name, "w") as target:
                    if (part := self.changed.get(name)) is None:
                        shutil.copyfileobj(self.archive.open(name), target)
                    else:
                        target.writelines([etree.tostring(part)] if etree.iselement(part) else part)
        return file.getvalue()


def parsed(xml: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        cause = "nested too deeply" if "depth" in str(error) else "damaged"
        raise UnreadableError(f"is {cause}. Open it in Office and save it again.") from error


def relation_id(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith("}id")), "")


def words_in(element: Element) -> str:
    """Of its runs, with a space between paragraphs."""
    pieces = element.iter("{*}p", "{*}t", "{*}delText")
    return "".join(
        " " if piece.tag.endswith("}p") else piece.text or "" for piece in pieces
    ).strip()


def is_repeat(element: Element) -> bool:
    """Whether it is in the second form in which something is saved, for older programs."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
