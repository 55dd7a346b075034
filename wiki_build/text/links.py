"""Finding and writing Markdown links and wikilinks.

This needs no whole document, so it serves for a table's row or a few typed words. Sources are read
by the parser in `ingest.parsing.syntax`.
"""

import html
import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

# Patterns for others to build on. Only the last has groups: the label and the address.
WIKILINK = r"\[\[[^\[\]\n]+\]\]"
LABEL = r"(?:\\(?s:.)|[^\]\\])*"
LINK = rf"\[({LABEL})\]\(([^)]*)\)"
# How an address begins if it names no file: a scheme, a host, or a place on the same page.
_NO_FILE = re.compile(r"[a-z][a-z0-9+.-]+:|//|#", re.IGNORECASE)
_SIGN = (
    r"\\."
    # [[1]](notes.md) is a Markdown link, but a bracket may follow a wikilink that has a label.
    r"|(?P<embeds>!?)\[\[(?P<name>[^\[\]|#\n]*?)(?P<part>#[^\[\]|\n]*?)?"
    r"(?:(?P<bar>\\?\|)(?P<label>[^\]\n]*))?\]\](?(bar)|(?!\())"
    r"|(?P<opens>!?\[)"
    r"|(?P<closes>\])(?:\((?P<url><[^>\n]*>|[^()\s]+)(?P<title>\s+\"[^\n]*?\")?\))?"
)
_CODE = r"(?s:(?P<ticks>`+|~{3,})(?![`~]).+?(?P=ticks))"
# The look-ahead is for speed.
_SIGN_OR_CODE = rf"(?=[\\!\[\]`~])(?:{_CODE}|{_SIGN})"


class Link(NamedTuple):
    """Its parts, as they are written."""

    # Such as "[", "![" or "[[". It is empty if the link began before the text did.
    opening: str
    label: str
    # An address, or a wikilink's name; and the query or the heading after that.
    name: str
    part: str
    # A title, with the space before it; and the bar before a wikilink's label.
    title: str = ""
    bar: str = ""

    @property
    def is_wikilink(self) -> bool:
        return self.opening.endswith("[[")

    @property
    def is_to_file(self) -> bool:
        return bool(self.name) and (self.is_wikilink or not names_no_file(self.name))


def replace_links(
    text: str, new: Callable[[Link], str | None], *, in_code_too: bool = False
) -> str:
    """A link stays if `new` gives None. An image in a label comes before its link."""
    pieces: list[str] = []
    # The positions in `pieces` of the brackets that are open.
    opened: list[int] = []
    end = 0
    for sign in re.finditer(_SIGN if in_code_too else _SIGN_OR_CODE, text):
        pieces += text[end : sign.start()], sign[0]
        start, end, link = len(pieces) - 1, sign.end(), None
        if sign["opens"]:
            opened.append(start)
        elif sign["closes"]:
            start = opened.pop() if opened else start
            if sign["url"]:
                opening, *inner = pieces[start:-1] or [""]
                name, part = split_address(sign["url"].strip("<>"))
                link = Link(opening, "".join(inner), name, part, sign["title"] or "")
        elif sign["name"] is not None:
            label, name, part, bar = (sign[n] or "" for n in ("label", "name", "part", "bar"))
            link = Link(f"{sign['embeds']}[[", label, name, part, bar=bar)
        if link and (written := new(link)) is not None:
            pieces[start:] = [written]
    return "".join(pieces) + text[end:]


def file_links(text: str, *, in_code_too: bool = False) -> list[Link]:
    found: list[Link] = []
    replace_links(text, found.append, in_code_too=in_code_too)
    return [link for link in found if link.is_to_file]


def without_targets(text: str) -> str:
    """Labels, their brackets and web addresses are kept."""

    def bare(link: Link) -> str | None:
        if link.is_wikilink:
            return f"{link.opening[:-1]}{link.label or link.name}]"
        return None if names_no_file(link.name + link.part) else f"{link.opening}{link.label}]"

    return replace_links(text, bare) if "]" in text else text


def without_links(text: str) -> str:
    """Anything that looks like a link or an image leaves its words, even in code."""
    return re.sub(f"!?{LINK}", r"\1", re.sub(r"!?\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", r"\1", text))


def without_wikilinks(text: str) -> str:
    return re.sub(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]", r"\1", text)


def names_no_file(address: str) -> bool:
    return bool(_NO_FILE.match(address))


def split_address(address: str) -> tuple[str, str]:
    """The file's name, and the query and the fragment."""
    name = re.split(r"[?#]", address)[0]
    return name, address[len(name) :]


def path_from(file: str, address: str) -> str:
    """The path that an address in that file leads to."""
    name = unquote(split_address(address)[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name)) if name else file


def markdown_link(label: str, address: str) -> str:
    """The label is inline Markdown. What is percent-encoded in the address stays so."""
    return f"[{label}]({quote(address, safe='%/:?#&=+@,;!~')})"


def web_url(address: str) -> str:
    return re.sub(r"[\s()<>\\|\"]", lambda match: quote(match[0]), address)


def with_title(url: str, title: str) -> str:
    title = re.sub(r'["\\|]', r"\\\g<0>", " ".join(title.split()))
    return f'{url} "{title}"' if title else url


def html_image(url: str, description: str, width: str) -> str:
    size = f' width="{html.escape(width)}"' if width else ""
    return f'<img src="{html.escape(url)}" alt="{html.escape(description)}"{size}>'
