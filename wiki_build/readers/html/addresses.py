"""Where a page's links and images lead."""

import re
from urllib.parse import urldefrag, urljoin

from wiki_build.readers.html.tree import Element, become, drop

SAVED_FROM = re.compile(r"<!--\s*(?:saved from url=\(\d+\)|Page saved with \w+\s+url: )(\S+)")
_WEB = re.compile(r"https?://[^\s/\[\]]+(?:/|$)", re.IGNORECASE)
# The folder that a browser saves beside a page, in some of its languages.
_SAVED_BESIDE = re.compile(
    r"(?:\./)?[^/:]+[_.-](?:files|Dateien|fichiers|archivos|arquivos|bestanden|file|pliki)/"
)
_NO_PLACE = re.compile(r"(?:javascript|vbscript|data|blob|about|cid):|#$|$", re.IGNORECASE)
_LAZY_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc")


def settle_addresses(root: Element, text: str) -> None:
    """Makes them absolute if the page says where it came from. `text` is the page's source."""
    saved = SAVED_FROM.search(text[:4096])
    own = _web(saved[1].removesuffix("-->") if saved else "")
    base = _web(_joined(own, root.xpath("string(//base/@href)").strip()))
    canonical = _web(
        root.xpath("string(//link[@rel='canonical']/@href | //meta[@property='og:url']/@content)")
    )

    def settled(address: str) -> str:
        address = re.sub(r"[\t\n\r]", "", address).strip()
        if _NO_PLACE.match(address):
            return ""
        if address.startswith("#") or _SAVED_BESIDE.match(address):
            return address
        # A manual names its home on the web too, but its pages should link to one another here.
        address = _joined(base or (canonical if address.startswith("/") else ""), address)
        page, _, fragment = address.partition("#")
        if fragment and page and page in (own, canonical):
            return f"#{fragment}"
        return f"https:{address}" if address.startswith("//") else address

    for link in root.iter("a"):
        link.set("href", settled(link.get("href", "")))
    for image in list(root.iter("img")):
        source = settled(image.get("src", ""))
        if not _SAVED_BESIDE.match(source):
            source = next(filter(None, (settled(image.get(a, "")) for a in _LAZY_SOURCES)), source)
        image.set("src", source)
        if {image.get("width"), image.get("height")} & {"0", "1"}:
            drop(image)
        elif re.search(r"emoji|emoticon|smiley", image.get("class", "")):
            become(image, "span", image.get("alt", ""))


def _web(address: str) -> str:
    return urldefrag(address.strip()).url if _WEB.match(address.strip()) else ""


def _joined(base: str, address: str) -> str:
    try:
        return urljoin(base, address)
    except ValueError:
        return address
