"""A book without what its pages hide, by the rules for web pages."""

from lxml import etree

from wiki_build.readers.epub.package import Package as Book
from wiki_build.readers.epub.package import located
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.hidden.html import settle_page
from wiki_build.readers.hidden.package import Package
from wiki_build.readers.html import tree
from wiki_build.text.language import fold


def without_hidden(data: bytes, findings: Findings) -> bytes:
    package = Package(data, "an EPUB book")
    book, names = Book(package.archive), {fold(name): name for name in package.names}
    for path in book.spine:
        root, guesses = book.page(path)
        # A hidden table of contents still gives the chapters their headings.
        if root is None or any("toc" in tree.roles(nav) for nav in root.iter("nav")):
            continue
        links = root.xpath("//link[@rel='stylesheet']/@href")
        sheets = filter(None, (names.get(located(path, address)[0]) for address in links))
        styles = b"\n".join(map(package.archive.read, sheets)).decode("utf-8-sig", "replace")
        if settle_page(root, findings, styles):
            findings.guesses += guesses
            for element in root.iter():
                # To HTML's parser, an element that closes itself stays open.
                element.text = element.text or (None if element.tag == "br" else "")
            package.changed[names[path]] = [etree.tostring(root, encoding="utf-8")]
    return package.saved()
