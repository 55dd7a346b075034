"""Reading plain text. Nothing in it is markup, so whatever looks like markup is escaped."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft, Span, merged, substituted
from wiki_build.ingest.parsing.model import Block, BlockKind, Document, Remark
from wiki_build.ingest.parsing.passages import BLOCK_SIZE, Leaf, passages_of, split_paragraph
from wiki_build.ingest.parsing.plain_headings import ENDS_SENTENCE, find_headings
from wiki_build.text.language import size
from wiki_build.text.markup import backticks_around

_LINE = re.compile(r"\S(?:.*\S)?")
# Brackets count in pairs, and Chinese only where a path or a value begins with it.
_URL = re.compile(
    r"https?://(?:[A-Za-z0-9_\-./?=&%#~+:@*,;!$]|\([^\s()<>]*\)|(?<=[/=])[^\W\x00-\x7f]+)+"
    r"(?<![.,;:!?*])"
)
_COLUMNS = re.compile(r"\S(?: {3,}|\t)\S|^[+|].*[+|]$")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])[ \t]+(?=\w)")
_REQUIREMENT = re.compile(
    r"(?:--?[a-z][\w-]*[ =]\S+|[\w.-]+(?:\[[\w,-]+\])?(?:,?[<>=~!]=?\d[\w.*+]*)*)(?: *[;#].*| \\)?",
    re.ASCII,
)
_BLOCK_MARK = re.compile(r"[#>|~:=+-]")
# Text is wrapped at less than this, so a longer line is a paragraph of its own.
_WRAP_SIZE = 140


def read_plain_text(text: str, breaks: Sequence[int] = ()) -> Document:
    if _lists_packages(text):
        return Document(left_out=(Remark(1, "a list of packages to install"),))
    draft = Draft(text, breaks)
    blocks: list[Block] = []
    position = 0
    for heading in find_headings(text, list(_lines(text, (0, len(text))))):
        blocks += _text_blocks(draft, (position, heading.span[0]))
        # A draft of its own, since these words may stand in the text below too.
        own = Draft(text[slice(*heading.span)], first_line=draft.line_at(heading.span[0]))
        _escape_inline(own, whole := (0, len(own.text)))
        block = _block(own, "heading" if heading.level else "caption", whole)
        blocks.append(replace(block, level=heading.level))
        position = heading.resumes
    return Document((*blocks, *_text_blocks(draft, (position, len(text)))))


def _lists_packages(text: str) -> bool:
    """As pip's requirement files do."""
    lines = (line[0] for line in _LINE.finditer(text) if not line[0].startswith("#"))
    has_version = re.search(r"\w(?:==|>=|~=)\d", text[:10_000]) is not None
    return has_version and all(map(_REQUIREMENT.fullmatch, lines))


def _lines(text: str, span: Span) -> Iterator[Span]:
    """Those that are not empty, without their indentation."""
    return (match.span() for match in _LINE.finditer(text, *span))


def _text_blocks(draft: Draft, span: Span) -> Iterator[Block]:
    text = draft.text
    for lines in _paragraphs(text, span):
        if _is_laid_out(draft, lines):
            yield _preformatted(draft, lines)
            continue
        for line in lines:
            bullet = _BULLET.match(text, *line)
            if not bullet and _BLOCK_MARK.match(text, *line):
                draft.replace(line[0], line[0] + 1, "\\" + text[line[0]])
                _escape_inline(draft, (line[0] + 1, line[1]))
            else:
                _escape_inline(draft, (bullet.end() if bullet else line[0], line[1]))
        for piece in split_paragraph(draft, (lines[0][0], lines[-1][1])):
            yield _block(draft, "paragraph", piece)


def _paragraphs(text: str, span: Span) -> Iterator[list[Span]]:
    lines: list[Span] = []
    for line in _lines(text, span):
        if lines and _is_break(text, lines[-1], line):
            yield lines
            lines = []
        lines.append(line)
    if lines:
        yield lines


def _is_break(text: str, above: Span, below: Span) -> bool:
    if text.count("\n", above[1], below[0]) > 1:
        return True
    previous = text[slice(*above)]
    above_is_row, below_is_row = (
        text[start] == "|" == text[end - 1] for start, end in (above, below)
    )
    if above_is_row != below_is_row:
        # A table's edge, unless it is drawn.
        return not re.match(r"[+=-]{2}", previous) and not text.startswith(("+-", "+="), below[0])
    return size(previous) > _WRAP_SIZE and ENDS_SENTENCE.search(previous[-4:]) is not None


def _is_laid_out(draft: Draft, lines: list[Span]) -> bool:
    """Whether its spaces matter, as in a table, a command or a traceback."""
    if not lines or lines[-1][1] - lines[0][0] > BLOCK_SIZE:
        return False
    texts = [draft.text[start:end] for start, end in lines]
    if sum(bool(_COLUMNS.search(text)) for text in texts) > 1:
        return True
    # Prose may indent its first line, and a list hangs.
    is_indented = any(draft.text.endswith(("  ", "\t"), 0, start) for start, _ in lines[1:])
    return is_indented and not any(_BULLET.match(text) for text in texts)


def _preformatted(draft: Draft, lines: list[Span]) -> Block:
    span = draft.text.rfind("\n", 0, lines[0][0]) + 1, lines[-1][1]
    text = draft.text[span[0] : span[1]]
    fence = backticks_around(text, 3)
    for line in lines:
        _escape_inline(draft, line)
    # Unlike code, it is worth embedding, so its passages are those of prose.
    passages = passages_of(draft, [Leaf(line) for line in lines], [])
    return Block("code", *draft.lines_of(span), (f"{fence}text\n{text}\n{fence}",), passages)


def _escape_inline(draft: Draft, span: Span) -> None:
    position = span[0]
    for url in _URL.finditer(draft.text, *span):
        draft.escape(position, url.start())
        draft.replace(*url.span(), f"<{url[0]}>")
        position = url.end()
    draft.escape(position, span[1])


def _block(draft: Draft, kind: BlockKind, span: Span) -> Block:
    # The author's line breaks are kept: in a log or an address they carry meaning.
    parts = substituted(draft.parts(span), r"[^\S\n]*\n\s*", "  \n")
    if _BLOCK_MARK.match(str(parts[0])) and not _BULLET.match(str(parts[0])):
        parts = merged(("\\", *parts))
    return Block(kind, *draft.lines_of(span), parts, passages_of(draft, [Leaf(span)], []))
