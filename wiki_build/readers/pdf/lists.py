"""The bullets and numbers of lists."""

import re
from collections.abc import Sequence
from dataclasses import replace

from wiki_build.readers.pdf.model import Line, Span

BULLETS = "•◦▪▫‣●○■□◆◇►▶➢➤✓✔∙⁃"
_MARKER = re.compile(
    rf"[{BULLETS}]|(?:[-–—*∗·]|\d{{1,3}}[.)]|\(\d{{1,3}}\)|\(?(?:[a-z]|[ivx]{{1,4}})[.)])(?= |$)"
    r"|\[\d{1,3}\](?= |$)|\d{1,3}[、．）](?!\d)|\d{1,3}\.(?=[\u4e00-\u9fff])|[–—](?=[“（])"
    r"|（[\d一二三四五六七八九十]{1,3}）"
)


def marker_of(line: Line) -> str:
    first, *rest = line.pieces
    # Where a tab follows, more will do: Word's "o", a bare number, or what OCR makes of a bullet.
    is_tabbed = len(rest) == 1 and rest[0].left - first.right < 2.5 * line.size
    if is_tabbed and re.fullmatch(r"[o+«¢»§]|\d\d?", first.text) and not line.is_code:
        return first.text
    match = _MARKER.match(line.text)
    if not match or not line.text[match.end() :].strip():
        return ""
    return "" if line.spans[0].font.is_mono and match[0] not in BULLETS else match[0]


def without_start(spans: Sequence[Span], count: int) -> list[Span]:
    rest = []
    for span in spans:
        if count < len(span.text):
            rest.append(replace(span, text=span.text[count:]) if count else span)
        count = max(0, count - len(span.text))
    return rest
