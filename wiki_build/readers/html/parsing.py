"""From a page's bytes to a tree that holds all of its text."""

import codecs
import contextlib
import html
import re

from lxml import etree

from wiki_build.readers.html.tree import Element
from wiki_build.readers.interface import UnreadableError
from wiki_build.sources.decode import NotTextError, decode, guess_warnings

TOO_DEEP = "is nested too deeply. Close its open tags, or save it in another format."

_DECLARATION = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*[\"']?\s*([\w-]+)",
    re.IGNORECASE | re.DOTALL,
)
# Browsers read each of these as a larger set, and pages rely on that.
_READ_AS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_LEGACY = re.compile(r"cp\d+|iso8859|iso2022|gb18030|big5|euc_|koi8|mac-|tis")
_NOT_IN_XML = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?"
    r"|&#x0*(?:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-f]);?",
    re.IGNORECASE,
)
# libxml2 loses what follows the end of a page, and takes these empty elements for open ones.
_MISREAD = re.compile(r"</(?:body|html)\s*>|<(?:wbr|source|track)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)


def decode_page(data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text and warnings. Pages are saved again under their old declaration, so UTF-8 wins."""
    declared = _declared(data)
    try:
        text, guess = decode(data)
    except NotTextError:
        if declared and b"\0" not in data and not _is_mostly_utf8(data):
            with contextlib.suppress(UnicodeDecodeError):
                return data.decode(declared), ()
        raise
    is_unicode = guess is None and not (declared.startswith("iso2022") and data.isascii())
    if declared and not is_unicode:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode(declared), ()
    return text, guess_warnings(guess)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return len(text) - len(text.encode("ascii", "ignore")) > 4 * text.count("\ufffd")


def _declared(data: bytes) -> str:
    """The legacy encoding that the page names, if it names one."""
    label = next((found[1] for found in _DECLARATION.finditer(data[:65536]) if found[1]), b"")
    try:
        name = codecs.lookup(label.decode().lower().removeprefix("x-")).name
    except LookupError:
        return ""
    name = _READ_AS.get(name, name)
    return name if _LEGACY.match(name) else ""


def parse(text: str, *, is_xhtml: bool = False) -> Element:
    """The root. Its head may hold text too, where a page has no `<body>` tag."""
    if is_xhtml or text.startswith("<?xml"):
        text = _CDATA.sub(lambda section: html.escape(section[1]), text)
    text = _MISREAD.sub("", _NOT_IN_XML.sub(" ", text))
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(text.encode(errors="replace") or b" ", parser)
    # It stops at its limit on depth, and says so only here.
    if parser.error_log.filter_from_fatals():
        raise UnreadableError(TOO_DEEP)
    return parser.makeelement("html") if root is None else root
