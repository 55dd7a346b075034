"""A source as blocks, whatever its format."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from wiki_build.hashing import digest_text
from wiki_build.text.language import fold, one_line, shorten

BlockKind = Literal[
    "heading", "paragraph", "caption", "list", "table", "quote", "code", "html", "rule", "footnote",
    "properties",
]  # fmt: skip
# Each with the line from which it holds.
Places = Sequence[tuple[int, str]]

MARK = re.compile(r"^<!-- at: (.+) -->$", re.MULTILINE)
_LONGEST = 40


class Ref(Struct, frozen=True, omit_defaults=True):
    """A link or an image as the author wrote it. It is resolved when a page is rendered."""

    target: str
    label: "tuple[str | Ref, ...]" = ()
    line: int = 0
    title: str = ""
    width: str = ""
    is_image: bool = False
    is_wikilink: bool = False
    # For a wikilink, where a link definition of the same name points. Some editors write those.
    fallback: str = ""
    # Where it stands decides how it must be written.
    in_html: bool = False
    in_table: bool = False


# Markdown, ready to publish but for the references in it.
Parts = tuple[str | Ref, ...]


class Item(Struct, frozen=True, omit_defaults=True):
    """An item of a list or a row of a table, within a passage."""

    first: int
    last: int
    text: str
    # Such as "  2. ", with its indentation.
    marker: str = ""
    cells: tuple[str, ...] = ()


class Passage(Struct, frozen=True, omit_defaults=True):
    """A piece of a block that is short enough to embed and to quote."""

    first: int
    last: int
    # Exactly as it stands in those lines, and as a reader sees it.
    quote: str
    text: str
    is_code: bool = False
    # Of a program's own code: its names and comments as plain words, which can be embedded.
    gist: str = ""
    # The headings, lead-in and items that it stands under, from the top.
    context: tuple[str, ...] = ()
    # What it is made of, if it is part of a list or a table; and that table's header.
    items: tuple[Item, ...] = ()
    header: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """It tells the passage again without its words."""
        return digest_text(" ".join(self.text.split()))[:16]


class Block(Struct, frozen=True, omit_defaults=True):
    kind: BlockKind
    first: int
    last: int
    parts: Parts
    passages: tuple[Passage, ...] = ()
    # Of a heading.
    level: int = 0
    # Names by which a link can lead here.
    anchors: tuple[str, ...] = ()
    # The footnotes that it uses, and the one that it defines.
    footnotes: tuple[str, ...] = ()
    defines: str = ""
    # What the author set in code (kept in backticks), bold or italics.
    marked: tuple[str, ...] = ()
    # It is the last in a `<details>`, whose summary says nothing of what follows.
    ends_fold: bool = False

    @property
    def text(self) -> str:
        return " ".join(passage.text for passage in self.passages)

    @property
    def own_words(self) -> str:
        """Its Markdown without links and images, labels and all."""
        return "".join(part for part in self.parts if isinstance(part, str))


class Remark(Struct, frozen=True):
    line: int
    text: str


class Metadata(Struct, frozen=True, omit_defaults=True):
    title: str = ""
    type: str = ""
    category: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    date: str = ""
    version: str = ""
    is_superseded: bool = False
    # Other sources, as its author named them.
    superseded_by: str = ""
    supersedes: tuple[str, ...] = ()
    # Where a site serves it ("" for its path), and then where it once did. Only a slug is relative.
    addresses: tuple[str, ...] = ()


class Surroundings(Struct, frozen=True):
    """What decides how Markdown is read, besides its own text."""

    # The keys of its front matter that are shown as properties.
    keys: tuple[str, ...] = ()
    # What its site's settings and data give for the variables in it.
    values: dict[str, str] = {}


ALONE = Surroundings()


class Import(Struct, frozen=True, array_like=True):
    module: str
    # An empty one stands for the module as a whole.
    names: tuple[str, ...]


class Class(Struct, frozen=True, array_like=True):
    name: str
    # Positions among the document's blocks: of its heading, and after its last.
    start: int
    end: int


class Module(Struct, frozen=True):
    """What a file of code declares."""

    language: str
    package: str
    imports: tuple[Import, ...]
    defines: tuple[str, ...]
    # The public ones, whose blocks come after the module's own.
    classes: tuple[Class, ...]
    is_one_class: bool


class Document(Struct, frozen=True):
    blocks: tuple[Block, ...] = ()
    metadata: Metadata = Metadata()
    warnings: tuple[Remark, ...] = ()
    # Lines that a reader of the source would not see either, each with the reason.
    left_out: tuple[Remark, ...] = ()
    # Of a converted source: its pages, slides or sheets, each with the line where it begins.
    places: tuple[tuple[int, str], ...] = ()
    # Why it could not be read at all.
    failure: str = ""
    code: Module | None = None
    # The words of the blocks that other notes can refer to, by their ids.
    referable: dict[str, str] = {}
    # Of code: all that it gives a name to.
    names: tuple[str, ...] = ()


def distinct_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Each in its first spelling."""
    spellings: dict[str, str] = {}
    for tag in filter(None, (tag.strip("#/ ").replace(" ", "-") for tag in tags)):
        spellings.setdefault(fold(tag), tag)
    return tuple(spellings.values())


def refs_in(parts: Parts) -> list[Ref]:
    return [ref for part in parts if isinstance(part, Ref) for ref in (part, *refs_in(part.label))]


def without_refs(parts: Parts) -> str:
    return "".join(part if isinstance(part, str) else without_refs(part.label) for part in parts)


# Where in its original a line of a Markdown copy stands: on which page, slide or sheet.


def place_mark(place: str) -> str:
    """A block of its own. Citations of what follows name the place, as in "p. 3" or "slide 2"."""
    words = one_line(re.sub(r"[\[\]|#^<>`*_\\%]|--+", " ", place))
    return f"<!-- at: {shorten(words, _LONGEST) or '?'} -->"


def places_in(text: str) -> tuple[tuple[int, str], ...]:
    places, line, offset = [], 1, 0
    for mark in MARK.finditer(text):
        line, offset = line + text.count("\n", offset, mark.start()), mark.start()
        places.append((line, mark[1]))
    return tuple(places)


def place_at(places: Places, line: int) -> str:
    index = bisect_right(places, line, key=lambda place: place[0])
    return places[index - 1][1] if index else ""
