"""WordprocessingML's names, and the parts of a Word file."""

import posixpath
import zipfile

from lxml import etree

from wiki_build.readers.html.tree import Element
from wiki_build.readers.interface import UnreadableError

_SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{_SCHEMAS}/wordprocessingml/2006/main",
    "m": f"{_SCHEMAS}/officeDocument/2006/math",
    "mc": f"{_SCHEMAS}/markup-compatibility/2006",
}
W, M, MC = (f"{{{uri}}}" for uri in NAMESPACES.values())
# "Strict Open XML" has other names for the same things.
_STRICT = {
    b"http://purl.oclc.org/ooxml/wordprocessingml/main": NAMESPACES["w"].encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/math": NAMESPACES["m"].encode(),
}


def read_part(archive: zipfile.ZipFile, path: str) -> Element:
    """An empty element for a part that is not there."""
    try:
        data = archive.read(path)
    except KeyError:
        return etree.Element("missing")
    for strict, usual in _STRICT.items():
        data = data.replace(strict, usual)
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        cause = "nested too deeply" if "depth" in str(error) else "damaged"
        raise UnreadableError(f"is {cause}. Open it in Word and save it again.") from error


def relationships_path(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that one uses, by their kind, such as "styles"."""
    return {
        posixpath.basename(link.get("Type", "")): posixpath.normpath(
            posixpath.join(posixpath.dirname(part), link.get("Target", ""))
        ).lstrip("/")
        for link in read_part(archive, relationships_path(part))
    }


def select(element: Element, query: str) -> list[Element]:
    return list(element.xpath(query, namespaces=NAMESPACES))


def value(element: Element, *path: str) -> str | None:
    """Of the property at that path. One that is only named, as bold is, has the value ""."""
    for name in path:
        if (element := next(element.iterchildren(W + name), None)) is None:
            return None
    return str(element.get(f"{W}val", ""))


def is_on(written: str | None) -> bool:
    return written not in (None, "0", "false", "off")


def text_in(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter(f"{W}t"))


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def put(element: Element, group: str, name: str, written: str) -> None:
    """Sets a property, such as `pStyle` in a paragraph's `pPr`."""
    if (properties := element.find(W + group)) is None:
        element.insert(0, properties := element.makeelement(W + group))
    if (found := properties.find(W + name)) is None:
        found = etree.SubElement(properties, W + name)
    found.set(f"{W}val", written)


def new_run(text: str, style: str = "") -> Element:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    if style:
        put(run, "rPr", "rStyle", style)
    return run
