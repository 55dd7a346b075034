"""The title and the headings of a document, and the sections of a presentation."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.interface import Converted
from wiki_build.readers.office import marks
from wiki_build.readers.office.writing import Node, Writer, plain
from wiki_build.text.language import detect_language, one_line, size

_LONGEST_HEADING = 100
# A shorter title over nothing only opens a section.
_STATEMENT_SIZE, _COVER_SIZE = 25, 400
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)|(（[一二三四五六七八九十]+）|第.{1,4}节)")


def prose(document: Node, own_text: str, last: Sequence[str | bytes] = ()) -> Converted:
    """`last` are further paragraphs in plain text, and pictures."""
    writer, blocks = Writer(document), document.blocks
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
    sizes = {
        at: min(re.findall(f"[{marks.SIZE}-{marks.TITLE}]", t) or " ") for at, t in texts.items()
    }
    amounts: Counter[str] = Counter()
    for at, text in texts.items():
        amounts[sizes[at]] += len(text)
    looks: dict[int, tuple[int, ...]] = {}
    for at in texts.keys() - {len(blocks) - 1}:
        text, excess = (
            marks.unmarked(texts[at]).strip(),
            ord(sizes[at]) - ord(amounts.most_common(1)[0][0]),
        )
        is_bold = all(
            each.style and each.style.bold for each in blocks[at].content if plain([each]).strip()
        )
        if _is_short(text) and (excess > 1 or (is_bold and excess >= 0)):
            number = _SECTION_NUMBER.match(text)
            depth = (number[1] or "").count(".") + bool(number[2]) if number else 0
            looks[at] = -excess, not is_bold, depth
    return looks


def _is_short(text: str) -> bool:
    """Whether it could be a heading."""
    text = marks.unmarked(text).strip()
    is_sentence = text.endswith((*".。,，;；!！:：",)) or size(text) > _LONGEST_HEADING
    return not is_sentence and bool(re.search(r"[^\W\d]", text))


def _is_cover(blocks: Sequence[Node]) -> bool:
    """Whether there is little more on the slide than its title."""
    kinds = {block.kind for block in blocks}
    return (
        not kinds & {"list", "table"} and sum(size(plain(b.content)) for b in blocks) < _COVER_SIZE
    )


def split_slides(document: Node) -> list[list[Node]]:
    """Each begins after a paragraph that holds only the mark."""
    found: list[list[Node]] = [[]]
    for block in document.blocks:
        if plain(block.content) == marks.SLIDE:
            found.append([])
        else:
            found[-1].append(block)
    return found[1:]


def slides(
    document: Node,
    contents: Sequence[Sequence[Node]],
    own_text: str,
    pictures: Mapping[int, Sequence[bytes]] | None = None,
) -> Converted:
    """`pictures` are by slide, where the model does not place them."""
    writer, pictures = Writer(document), pictures or {}

    def sections() -> Iterator[str]:
        previous, level = "", 2
        for number, blocks in enumerate(contents, 1):
            # Slides made on an empty layout have their title in a box at the top.
            tops = [block for block in blocks[:1] if blocks[1:] and _is_short(plain(block.content))]
            heading = next(
                iter([block for block in blocks if block.kind == "heading"] + tops), None
            )
            title = one_line(plain(heading.content)) if heading else ""
            rest = [block for block in blocks if block is not heading]
            body = [*writer.blocks([block for block in rest if block.kind != "block_quote"])]
            body += filter(None, map(writer.figure, pictures.get(number, ())))
            for notes in (block.blocks for block in rest if block.kind == "block_quote"):
                text = "\n\n".join(writer.blocks(notes))
                label = "备注：" if detect_language(text) == "zh" else "Speaker notes:"
                gap = "\n\n" if text.startswith(("- ", "1. ")) else " "
                body.append(markup.quote(f"**{label}**{gap}{text}"))
            is_cover = number == 1 and _is_cover(rest)
            if not body and not is_cover and size(title) >= _STATEMENT_SIZE:
                # Headings alone are not cited, and here the title is all that the slide says.
                body = [markup.paragraph(title)]
            yield from [place_mark(f"slide {number}")] * bool(title or body)
            # A slide without a title, or with that of the one before, goes on with its subject.
            if title not in ("", previous):
                opens_section = not (body or rest or is_cover or pictures.get(number))
                yield writer.heading(1 if is_cover else 2 if opens_section else level, heading)
                previous, level = title, 3 if opens_section else level
            yield from body

    return writer.finish(sections(), own_text)
