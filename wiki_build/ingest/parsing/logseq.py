"""Logseq's outlines: properties, block references, macros and what it notes for itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import QUERY, Omission
from wiki_build.ingest.parsing.model import Block, Document, distinct_tags
from wiki_build.ingest.parsing.syntax import PARSER, CodeMap
from wiki_build.text.language import shorten

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
BLOCK_REFERENCE = re.compile(rf"\(\(({_ID})\)\)")
# A reference's label, until its block is found.
UNKNOWN_WORDS = "…"
# It opens a link whose label is the words of the block that it leads to.
BORROWED = "↪ "
# The properties that Logseq hides, or shows as a colour, an icon or a view.
BUILT_IN = (
    r"id|collapsed|heading|background[-_]color|icon|public|private|filters|exclude-from-graph-view"
    r"|(?:created|updated|last-modified)-at|(?:query|card|hl|ls)-[\w-]+|logseq\.[\w.-]+"
    r"|template(?:-including-parent)?"
)
_NAMES = ("title", "alias", "tags")
_PROPERTY = r"^(?P<lead>[ \t]*(?:- )?)(?P<key>\w[\w./-]*)::(?: +|$)"
_PAGE_PROPERTIES = re.compile(r"\s*(?:- (?=.*::))?(?:[ \t]*\w[\w./-]*::(?: .*)?(?:\n|\Z))+")
_PROSE = re.compile(r"^(?![ \t]|-(?: |$)|#{1,6} |\w[\w./-]*::|<!--).", re.MULTILINE)
_OWN_SIGN = re.compile(rf"^[ \t]*id:: {_ID}|\A\s*(?:.*:: .*\n)*(?:title|alias):: ", re.MULTILINE)
_ANY_SIGN = re.compile(r"::|\(\(|\{\{[a-z]|#\+BEGIN_|:LOGBOOK:|\]\(\[\[|^\s*- *$", re.MULTILINE)
_MARKUP = "|".join(
    (
        _PROPERTY,
        r"(?P<log>:LOGBOOK:(?:\n[ \t]*(?:CLOCK:|[*-] State).*)*\n[ \t]*:END:)",
        r"\{\{(?P<macro>embed|video|youtube|vimeo|bilibili|tweet|twitter|cloze) +(?P<of>.*?) *\}\}",
        r"(?P<query>\{\{(?:query|cards|function|namespace|renderer) .*?\}\}"
        r"|#\+BEGIN_QUERY(?s:.*?)#\+END_QUERY)",
        r"#\+BEGIN_(?P<kind>[A-Z]+)(?P<language> +\w+)?.*(?s:.*?)(?P<end>#\+END_(?P=kind))",
        r"\[(?P<label>[^\[\]\n]+)\]\(\[\[(?P<page>[^\[\]\n]+)\]\]\)",
        rf"(?P<reference>(?<!\]\()(?<!\]\(\()\(\({_ID}\)\))",
        r"(?P<size>(?<=\))\{:(?:height|width) [^{}\n]*\})",
        r"^[ \t]*-(?P<late>\n[ \t]+)(?![\s:-]|\S+::)",
        r"^(?P<indent>[ \t]*)(?P<empty>-) *$(?!(?:\n[ \t]*$)*\n(?P=indent)[ \t]+\S)",
    )
)
_LONGEST_REFERENCE = 600


def markup_in(text: str) -> Iterator[Omission]:
    """Other programs write `key:: value` too, and there it stays as it is."""
    if not _ANY_SIGN.search(text):
        return
    code, position, is_outline = CodeMap(text, PARSER), 0, _is_outline(text)
    names_end = max((entry.end() for entry in _page_properties(text)), default=0)
    while found := code.search(_MARKUP, position):
        start, position = found.span()
        if not is_outline and (found["key"] or found["empty"] or found["late"]):
            continue
        if found["key"]:
            is_name = found["key"].lower() in _NAMES and start < names_end
            if is_name or re.fullmatch(BUILT_IN, found["key"]):
                position = len(text) if (end := text.find("\n", position)) < 0 else end
                yield Omission(found.start("key"), position, "a property")
            else:
                yield Omission(found.end("key"), found.end("key") + 1)
                if found["lead"].isspace():
                    yield Omission(start - 1, start, new="  \n")
        elif found["empty"]:
            yield Omission(found.start("empty"), position, "an empty item")
        elif found["late"]:  # An item's text may begin on the line below its bullet.
            yield Omission(*found.span("late"), new=" ")
        elif found["kind"]:
            is_code = found["kind"] in ("SRC", "EXAMPLE", "EXPORT")
            language = (found["language"] or "").strip()
            opening = f"```{language}" if is_code else f":::{found['kind']}"
            first_line_end = start + len(found[0].partition("\n")[0])
            yield Omission(start, first_line_end if is_code else found.end("kind"), new=opening)
            yield Omission(*found.span("end"), new=opening[:3])
            position = position if is_code else found.end("kind")
        elif found["log"] or found["query"]:
            yield Omission(start, position, QUERY if found["query"] else "a log of times")
        else:
            yield Omission(start, position, new=_inline(found))


def with_properties(document: Document, text: str) -> Document:
    """With the names that its first lines give it, and the blocks that have ids."""
    if "::" not in text and "#[[" not in text:
        return document
    written = {entry["key"].lower(): entry["value"] for entry in _page_properties(text)}
    tags = re.findall(r"(?<!\S)#\[\[([^\[\]\n]+)\]\]", " ".join(map(_quotes, document.blocks)))
    metadata = replace(
        document.metadata,
        title=written.get("title", "").strip() or document.metadata.title,
        aliases=(*document.metadata.aliases, *_names(written.get("alias", ""))),
        tags=distinct_tags((*_names(written.get("tags", "")), *document.metadata.tags, *tags)),
    )
    blocks, referable = list(document.blocks), {}
    for found in re.finditer(rf"(?m)^[ \t-]*id:: ({_ID})", text):
        line = text.count("\n", 0, found.start()) + 1
        if before := [index for index, block in enumerate(blocks) if block.first < line]:
            block = blocks[before[-1]]
            blocks[before[-1]] = replace(block, anchors=(*block.anchors, found[1]))
            referable[found[1]] = shorten(_item_above(block, line), _LONGEST_REFERENCE)
    return replace(document, blocks=tuple(blocks), metadata=metadata, referable=referable)


def file_name(page: str) -> str:
    """Without its ending. A journal's page is named as in "Jan 4th, 2031"."""
    with suppress(ValueError):
        day = datetime.strptime(re.sub(r"(?<=\d)(?:st|nd|rd|th),", ",", page), "%b %d, %Y")
        return f"{day:%Y_%m_%d}"
    return page.replace("/", "___")


def _is_outline(text: str) -> bool:
    return bool(_OWN_SIGN.search(text)) or not _PROSE.search(text)


def _page_properties(text: str) -> Sequence[re.Match[str]]:
    if not (opening := _PAGE_PROPERTIES.match(text)) or not _is_outline(text):
        return []
    return list(re.finditer(f"{_PROPERTY}(?P<value>.*)", opening[0], re.MULTILINE))


def _names(value: str) -> list[str]:
    found = re.findall(r"\[\[([^\[\]]+)\]\]|([^\s,，#\[\]\"][^,，#\[\]\"]*)", value)
    return [(linked or bare).strip() for linked, bare in found]


def _inline(found: re.Match[str]) -> str:
    if found["page"]:
        return f"[[{found['page']}|{found['label']}]]"
    words = found["reference"] or found["of"] or ""
    if BLOCK_REFERENCE.fullmatch(words):
        return f"[{UNKNOWN_WORDS}]({words})"
    return f"<{words}>" if re.fullmatch(r"https?://[^\s<>]+", words) else words


def _quotes(block: Block) -> str:
    return " ".join(passage.quote for passage in block.passages if not passage.is_code)


def _item_above(block: Block, line: int) -> str:
    """The words of the item that the line belongs to. A long one has several passages."""
    words: list[str] = []
    last = 0
    for passage in block.passages:
        for piece in passage.items or (passage,):
            if piece.first < line:
                words = [*words, piece.text] if piece.first == last else [piece.text]
                last = piece.last
    return " ".join(words)
