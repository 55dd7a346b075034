"""A ZIP archive of XML parts, such as an Office file, in which some parts are being changed."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from lxml import etree

from wiki_build.ingest.converters.interface import UnreadableError, open_archive

Element = Any
ON = ("1", "true", "on")


class Package:
    def __init__(self, data: bytes) -> None:
        self.archive = open_archive(data, "an office file")
        # Office heeds neither the case of a part's name nor the slant of its slashes.
        self.names = {name.replace("\\", "/").lower(): name for name in self.archive.namelist()}
        self._trees: dict[str, Element] = {}

    def read(self, path: str) -> bytes:
        return self.archive.read(self.names[path]) if path in self.names else b""

    def tree(self, path: str) -> Element:
        """What is done to it is saved. It is empty for a part that is not there."""
        if path not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            try:
                self._trees[path] = etree.fromstring(self.read(path) or b"<missing/>", parser)
            except etree.XMLSyntaxError as error:
                cause = "nested too deeply" if "depth" in str(error) else "damaged"
                raise UnreadableError(f"is {cause}. Open it and save it again.") from error
        return self._trees[path]

    def related(self, part: str, kind: str = "") -> dict[str, str]:
        """By the ids that the part gives them: the paths of other parts, and web addresses."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self.tree(posixpath.join(folder, "_rels", f"{name}.rels")):
            if link.get("Type", "").endswith(kind):
                target = link.get("Target", "").replace("\\", "/")
                path = posixpath.normpath(posixpath.join(folder, target)).lstrip("/").lower()
                path = path if path in self.names else unquote(path)
                found[link.get("Id")] = target if link.get("TargetMode") == "External" else path
        return found

    def first(self, part: str, kind: str, usual: str = "") -> str:
        return next(iter(self.related(part, f"/{kind}").values()), usual)

    def saved(self) -> bytes:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as written:
            for path, name in self.names.items():
                content = etree.tostring(self._trees[path]) if path in self._trees else None
                written.writestr(name, content or self.read(path))
        return file.getvalue()


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get(element: Element | None, attribute: str = "val") -> str:
    """In whichever namespace."""
    pairs = () if element is None else element.items()
    return next((value for name, value in pairs if name.endswith(f"}}{attribute}")), "")


def words_in(element: Element) -> str:
    """Of its runs, with a line for each paragraph."""
    pieces = element.iter("{*}t", "{*}delText", "{*}p", "{*}br", "{*}tab", "{*}cr")
    return "".join(p.text or "" if name_of(p) in ("t", "delText") else "\n" for p in pieces).strip()


def remove(*elements: Element) -> None:
    for element in elements:
        if (parent := element.getparent()) is not None:
            parent.remove(element)


def choose_forms(root: Element) -> None:
    """Some things are saved twice, for new programs and for old ones."""
    for forms in list(root.iter("{*}AlternateContent")):
        remove(*forms[1:])
    etree.strip_tags(root, "{*}AlternateContent", "{*}Choice", "{*}Fallback")
