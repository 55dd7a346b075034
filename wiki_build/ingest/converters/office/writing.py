"""Markdown from anydoc's model of a document."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

from wiki_build.ingest.converters import interface, marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.text.language import one_line, size
from wiki_build.text.links import LABEL, markdown_link
from wiki_build.text.markup import as_prose, code_span, escape, fenced

# Every field of anydoc's blocks and inlines is optional, whatever their kind.
Node = Any
_LOGO_USES = 3
_PICTURE = re.compile(b"\x89PNG|\xff\xd8\xff|GIF8|RIFF")
_FIGURE = re.compile(rf"!\[({LABEL})\]\((figure:[\w.]+)\)")
# Programs put the file's name here, or a description that they made up.
_NO_DESCRIPTION = re.compile(
    r"automatically generated|AI-generated|自动生成|^http|\.[a-z]{3,4}$", re.I
)
_LONGEST_HEADING = 100
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)|(（[一二三四五六七八九十]+）|第.{1,4}节)")


class Writer:
    def __init__(self, findings: Findings, document: Node = None) -> None:
        self._findings = findings
        self._assets = document.assets if document else []
        self._notes = {note.id: note.blocks for note in document.notes} if document else {}
        self._cited: list[str] = []

    def finish(self, blocks: Iterable[str], own_text: str, title: str = "") -> Converted:
        written = [block for block in blocks if block.strip()]
        for number, note in enumerate(self._cited, 1):
            text = "\n\n".join(self.blocks(self._notes[note]))
            written.append(f"[^{number}]: " + interface.list_item("    ", text).lstrip())
        # Tick boxes are one list, so that none is quoted apart from the others.
        text = re.sub(r"(?m)^(?=\**[☐☑☒])", "- ", "\n\n".join(written))
        text = re.sub(r"(?m)^(- \**[☐☑☒].*\n)\n(?=- \**[☐☑☒])", r"\1", text)
        text = re.sub(f"{marks.CHINESE}(\\d+){marks.CHINESE}", _in_chinese, text)
        uses = Counter(address for _, address in _FIGURE.findall(text))
        text = _FIGURE.sub(lambda found: found[0 if uses[found[2]] < _LOGO_USES else 1], text)
        if not re.search(r"\w", _FIGURE.sub(r"\1", re.sub(r"(?m)^<!-- at: .*", "", text))):
            return Converted("", why_empty="has no text. If it holds scans, save it as a PDF.")
        markdown = interface.document([marks.with_tags(text)], title=marks.as_plain(title).strip())
        return Converted(markdown, own_text=marks.unmarked(own_text))

    def blocks(self, blocks: Sequence[Node]) -> Iterator[str]:
        """A typewriter's font makes lines code, with the empty ones between them."""
        kinds: Iterator[bool | None] = map(_is_code, blocks)
        kinds = accumulate(kinds, lambda last, own: last if own is None else own)
        for is_code, run in groupby(zip(kinds, blocks, strict=True), itemgetter(0)):
            if is_code:
                code = "\n".join(block.text or plain(block.content) for _, block in run)
                code = re.sub(f"[{marks.STRIKE}]", "~~", marks.LOOKS.sub("", code))
                code = re.sub(r"(?m)[ \t]+$", "", code)
                yield fenced(marks.SHIFTED.sub(lambda found: marks.as_plain(found[0]), code))
            else:
                yield from (text for _, block in run for text in self._block(block) if text.strip())

    def _block(self, block: Node) -> Iterator[str]:
        if block.kind == "heading":
            yield self.heading(block.level, block)
        elif block.kind == "paragraph":
            for part in re.split(r"\n\s*\n", self._inline(block.content).strip()):
                yield "  \n".join(as_prose(one_line(line)) for line in part.split("\n"))
        elif block.kind == "list":
            yield self._list(block.list)
        elif block.kind == "table":
            yield from self._table(block.table.grid)
        elif block.kind == "block_quote":
            yield interface.quote("\n\n".join(self.blocks(block.blocks)))
        elif block.kind == "math":
            yield f"$$\n{block.text}\n$$"

    def heading(self, level: int, block: Node) -> str:
        """Its pictures follow it."""
        text = self._inline(block.content, is_bare=True)
        words = re.sub(r"(?<= )#+$", r"\\\g<0>", one_line(_FIGURE.sub("", text)))
        line = [f"{'#' * min(6, level)} {words}"] if words else []
        return "\n\n".join([*line, *(found[0] for found in _FIGURE.finditer(text))])

    def _list(self, listed: Node, is_nested: bool = False) -> str:
        items, gap = [], "\n"
        for number, item in enumerate(listed.items, listed.start):
            own = ([self._list(b.list, True)] if b.list else self.blocks([b]) for b in item.blocks)
            text = "\n\n".join(text for part in own for text in part)
            label = item.marker_label or interface.list_label(listed.marker, number)
            if not label or re.fullmatch(r"\d{1,8}[.)、．]?", label):
                text = re.sub(r"\n\n(?=- |1\. )", "\n", text)
                items.append(text and interface.list_item(f"{number}. " if label else "- ", text))
            elif text:
                # Markdown cannot count "(a)" or "4.2", by which a text refers to its clauses.
                text, gap = as_prose(f"{escape(label)} {text}"), "\n" * (2 - is_nested)
                items.append(interface.list_item("- ", text) if is_nested else text)
        return gap.join(filter(None, items))

    def _table(self, grid: Sequence[Sequence[Node]]) -> Iterator[str]:
        if len(grid) == 1 or all(sum(bool(slot.cell) for slot in row) <= 1 for row in grid):
            # It only draws boxes, or sets text side by side.
            cells = (slot.cell for row in grid for slot in row if slot.cell)
            yield from (text for cell in cells for text in self.blocks(cell.blocks))
            return
        rows: list[list[str]] = []
        for y, slots in enumerate(grid):
            rows.append(row := [self._cell(s.cell.blocks) if s.cell else "" for s in slots])
            is_header = y == 0 and sum(map(bool, row)) > 1
            for x, slot in enumerate(slots):
                # A merged value holds for the rows that it covers, and a header's for its columns.
                if not slot.cell and (is_header or (slot.origin_row < y and slot.origin_col == x)):
                    row[x] = rows[slot.origin_row][slot.origin_col]
        rows = [row for row in rows if any(row)]
        if len(rows) > 2 and len(rows[0]) > 1 and rows[0][0] and not any(rows[0][1:]):
            yield as_prose(rows.pop(0)[0])
        yield from (text for _, text in interface.tables(rows[0], rows[1:])) if rows else ()

    def _cell(self, blocks: Sequence[Node]) -> str:
        pieces = []
        for block in blocks:
            if block.kind == "list":
                for number, item in enumerate(block.list.items, block.list.start):
                    label = (
                        item.marker_label or interface.list_label(block.list.marker, number) or "•"
                    )
                    pieces.append(f"{escape(label)} {self._cell(item.blocks)}")
            elif block.kind == "table":
                rows = ([self._cell(s.cell.blocks) for s in r if s.cell] for r in block.table.grid)
                pieces.append("; ".join(", ".join(filter(None, row)) for row in rows if any(row)))
            elif block.text:
                pieces.append(f"${block.text}$" if block.kind == "math" else code_span(block.text))
            else:
                pieces.append(self._cell(block.blocks or ()) + self._inline(block.content or ()))
        return one_line(" ".join(pieces))

    def _inline(self, inlines: Sequence[Node], is_bare: bool = False) -> str:
        pieces = []
        for look, run in groupby((each for each in inlines if each.kind != "anchor"), _look):
            if look is None:
                pieces += [("", self._object(each, is_bare)) for each in run]
                continue
            stars, is_struck, is_code = look
            text = marks.LOOKS.sub("", "".join(each.text for each in run))
            text = re.sub(f"[{marks.STRIKE}]", "", text) if is_struck else text
            if is_code and (words := text.strip()) and words == marks.unmarked(words):
                text = text.replace(words, code_span(words), 1)
            else:
                text = escape(text)
            pieces.append(("" if is_bare else stars, marks.marked(text, ["del" * is_struck])))
        line = ""
        for (stars, text), (_, after) in zip(pieces, [*pieces[1:], ("", "")], strict=False):
            words = text.strip()
            # Stars between a letter and punctuation, or beside other stars, would stay stars.
            sides = f"{line[-1:]}{text[:1]}", f"{after[:1]}{text[-1:]}"
            if stars and words and not any(re.match(r"\w[^\w\s]|\*\S", side) for side in sides):
                text = text.replace(words, f"{stars}{words}{stars}", 1)
            line += text
        return line

    def _object(self, inline: Node, is_bare: bool) -> str:
        if inline.kind == "link":
            label, target = self._inline(inline.content, is_bare), inline.target
            if is_bare or target.kind == "anchor" or _FIGURE.search(label) or not label.strip():
                return label
            return label.replace(label.strip(), markdown_link(one_line(label), target.value), 1)
        if inline.kind == "image":
            is_held = inline.source.kind == "asset"
            data = self._assets[inline.source.asset_id].data if is_held else b""
            return f" {self.figure(data, inline.alt)} "
        if inline.kind == "note_ref" and self._cell(self._notes.get(inline.note_id, ())):
            self._cited += [inline.note_id] * (inline.note_id not in self._cited)
            return f"[^{self._cited.index(inline.note_id) + 1}]"
        return {"line_break": "\n", "math": f"${inline.text}$"}.get(inline.kind, "")

    def drawn(self, content: str | bytes) -> str:
        """A text box's words, or a picture."""
        return interface.paragraph(content) if isinstance(content, str) else self.figure(content)

    def figure(self, data: bytes, description: str = "") -> str:
        if description.startswith("Embedded object: "):
            self._findings.lost["embedded object"] += 1
            return ""
        words = "" if _NO_DESCRIPTION.search(description) else escape(one_line(description))
        self._findings.lost["picture"] += not _PICTURE.match(data)
        return f"![{words}]({address})" if (address := self._findings.figure(data)) else words


def plain(inlines: Sequence[Node] | None) -> str:
    """With its marks."""
    return "".join(
        "\n" if each.kind == "line_break" else each.text or plain(each.content)
        for each in inlines or ()
    )


def _look(inline: Node) -> tuple[str, bool, bool] | None:
    if inline.kind != "text":
        return None
    style = inline.style
    return "**" * style.bold + "*" * style.italic, style.strike, marks.CODE in inline.text


def _is_code(block: Node) -> bool | None:
    """None for an empty paragraph."""
    if block.kind != "paragraph":
        return bool(block.kind == "code_block")
    looks = [_look(each) for each in block.content if each.kind == "image" or plain([each]).strip()]
    return all(look and look[2] and not look[1] for look in looks) if looks else None


def _in_chinese(number: re.Match[str]) -> str:
    digits = zip(number[1].zfill(3), ("百", "十", ""), strict=False)
    text = "".join("零一二三四五六七八九"[int(d)] + unit * (d != "0") for d, unit in digits)
    return re.sub("^一十", "十", text.strip("零")) if len(number[1]) < 4 else number[1]


def prose(
    document: Node, own_text: str, findings: Findings, last: Sequence[str | bytes] = ()
) -> Converted:
    """`last` are further paragraphs in plain text, and pictures."""
    writer, blocks = Writer(findings, document), document.blocks
    texts = {at: text for at, block in enumerate(blocks) if (text := plain(block.content)).strip()}
    title = next((at for at, text in texts.items() if marks.TITLE in text), None)
    levels = {at: blocks[at].level for at in texts if blocks[at].kind == "heading" and at != title}
    looks = _heading_looks(blocks, texts)
    first = min(texts, default=0)
    if title is None and first in looks and first not in levels and looks[first][0] < 0:
        title = first if sum(look[0] <= looks[first][0] for look in looks.values()) == 1 else None
    if not levels and len(looks) * 3 <= len(texts) * 2:
        ranks = sorted({look for at, look in looks.items() if at != title})
        levels = {at: ranks.index(look) + 1 for at, look in looks.items() if at != title}
    if title is not None:
        levels = {at: level + 1 for at, level in levels.items()} | {title: 1}
    written: list[str] = []
    for is_heading, run in groupby(enumerate(blocks), lambda pair: pair[0] in levels):
        if is_heading:
            written += [writer.heading(levels[at], block) for at, block in run]
        else:
            written += writer.blocks([block for _, block in run])
    name = "" if title is None else one_line(texts[title])
    return writer.finish([*written, *map(writer.drawn, last)], own_text, name)


def _heading_looks(blocks: Sequence[Node], texts: Mapping[int, str]) -> dict[int, tuple[int, ...]]:
    """Of short lines that are larger than the text, or all bold. The least is the most striking."""
    sizes, amounts = dict[int, int](), Counter[int]()
    for at, text in texts.items():
        sizes[at] = ord(min(re.findall(f"[{marks.SIZE}-{marks.TITLE}]", text) or " "))
        amounts[sizes[at]] += len(text)
    usual, looks = max(amounts, key=amounts.__getitem__, default=0), dict[int, tuple[int, ...]]()
    for at in texts.keys() - {len(blocks) - 1}:
        text, excess = marks.unmarked(texts[at]).strip(), sizes[at] - usual
        runs = (each for each in blocks[at].content if plain([each]).strip())
        is_bold = all(each.style and each.style.bold for each in runs)
        if could_be_heading(text) and (excess > 1 or (is_bold and excess >= 0)):
            number = _SECTION_NUMBER.match(text)
            depth = (number[1] or "").count(".") + bool(number[2]) if number else 0
            looks[at] = -excess, not is_bold, depth
    return looks


def could_be_heading(text: str) -> bool:
    text = marks.unmarked(text).strip()
    is_sentence = text.endswith((*".。,，;；!！:：",)) or size(text) > _LONGEST_HEADING
    return not is_sentence and bool(re.search(r"[^\W\d]", text))
