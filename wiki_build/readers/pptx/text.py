"""A shape's paragraphs, as prose or as nested lists."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lxml import etree

from wiki_build.readers import markup
from wiki_build.readers.docx.equations import tex_of
from wiki_build.text.language import one_line
from wiki_build.text.markup import code_span, escape, fenced

_LINK = "{*}rPr/{*}hlinkClick"
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_CODE_FONTS = ("courier", "consolas", "menlo", "monaco", " mono")


def placeholder_type(shape: Any) -> str:
    found = shape.element.find("*/{*}nvPr/{*}ph")
    return "" if found is None else str(found.get("type", "obj"))


def text_blocks(shape: Any) -> Iterator[str]:
    paragraphs = [p for p in shape.element.iterfind("{*}txBody/{*}p") if plain(p).strip()]
    # A slide's main text has bullets unless it says otherwise.
    on_slide = shape.part.partname.startswith("/ppt/slides/")
    usual = "- " if on_slide and placeholder_type(shape) in ("obj", "body") else ""
    if len(paragraphs) == 1:
        usual = ""
    for kind, run in groupby(paragraphs, lambda paragraph: _kind(paragraph, usual)):
        if kind == "list":
            yield nested_list([(_level(p), _marker(p, "- "), inline(p, shape.part)) for p in run])
        elif kind == "code":
            yield fenced("\n".join(map(plain, run)))
        else:
            for paragraph in run:
                # One line break is most often there for the layout, but two part paragraphs.
                parts = re.split(r"\n\s*\n", _lines(paragraph, shape.part))
                yield from (markup.as_prose(one_line(part)) for part in parts)


def nested_list(items: list[tuple[int, str, str]]) -> str:
    """Each has its level, its marker and its Markdown. Levels may be skipped."""
    lines = []
    # For each open list: its level, the width of its last marker, and its count.
    above: list[tuple[int, int, int]] = []
    for level, marker, words in items:
        count = 0
        while above and above[-1][0] >= level:
            count = above.pop()[2]
        count = count + 1 if marker != "- " else 0
        marker = f"{count}. " if count else marker
        lines.append(" " * sum(width for _, width, _ in above) + marker + markup.as_prose(words))
        above.append((level, len(marker), count))
    return "\n".join(lines)


def plain(element: Any) -> str:
    pieces = element.iter("{*}t", "{*}br")
    return "".join("\n" if etree.QName(p).localname == "br" else p.text or "" for p in pieces)


def inline(paragraph: Any, part: Any) -> str:
    return one_line(_lines(paragraph, part))


def worded(element: Any) -> str:
    """All its paragraphs as one line, with no markup but what changes their meaning."""
    return one_line(" ".join(_lines(paragraph, None) for paragraph in element.iter("{*}p")))


def _lines(paragraph: Any, part: Any) -> str:
    """Without a part, no links or code spans are written."""

    def look(run: Any) -> tuple[str, str, tuple[str, ...]]:
        kind = "formula" if run.find(".//{*}oMath") is not None else ""
        if part is None:
            return "", kind, _tags(run)
        return _address(run, part), kind or "code" * _is_code(run), _tags(run)

    pieces = []
    for (address, kind, tags), runs in groupby(paragraph, look):
        text = "".join(map(_formula if kind == "formula" else plain, runs))
        if words := text.strip():
            shown = _styled(one_line(words) if tags else words, kind)
            for tag in tags:
                shown = f"<{tag}>{shown}</{tag}>"
            text = text.replace(words, markup.link(shown, address) if address else shown, 1)
        pieces.append(text)
    return "".join(pieces)


def _tags(run: Any) -> tuple[str, ...]:
    paragraph = run.getparent()
    of_level = f"../{{*}}lstStyle/{{*}}lvl{_level(paragraph) + 1}pPr/{{*}}defRPr"
    layers = paragraph.find(of_level), paragraph.find("{*}pPr/{*}defRPr"), run.find("{*}rPr")
    look = {name: value for layer in layers if layer is not None for name, value in layer.items()}
    shift = look.get("baseline", "0")
    tags = ("sub" if shift.startswith("-") else "sup",) if shift.strip("0%") else ()
    return (*tags, "del") if look.get("strike", "noStrike") != "noStrike" else tags


def _styled(words: str, kind: str) -> str:
    if kind == "formula":
        return f"${one_line(words)}$"
    return code_span(words) if kind == "code" else escape(words)


def _formula(run: Any) -> str:
    return " ".join(map(tex_of, run.iter("{*}oMath")))


def _address(run: Any, part: Any) -> str:
    link = run.find(_LINK)
    relation = None if link is None else part.rels.get(link.get(f"{RELATION}id"))
    return str(relation.target_ref) if relation is not None and relation.is_external else ""


def _is_code(run: Any) -> bool:
    font = run.find("{*}rPr/{*}latin")
    return font is not None and any(
        name in font.get("typeface", "").lower() for name in _CODE_FONTS
    )


def _kind(paragraph: Any, usual: str) -> str:
    runs = paragraph.findall("{*}r")
    if (
        runs
        and all(_is_code(run) and not _tags(run) for run in runs)
        and not _marker(paragraph, "")
    ):
        return "code"
    return "list" if _marker(paragraph, usual) else "prose"


def _marker(paragraph: Any, usual: str) -> str:
    for tag, marker in (("buNone", ""), ("buAutoNum", "1. "), ("buChar", "- "), ("buBlip", "- ")):
        if paragraph.find(f"{{*}}pPr/{{*}}{tag}") is not None:
            return marker
    return "- " if _level(paragraph) else usual


def _level(paragraph: Any) -> int:
    settings = paragraph.find("{*}pPr")
    return 0 if settings is None else int(settings.get("lvl", 0))
