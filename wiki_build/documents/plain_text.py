"""Reading plain text. Nothing in it is markup, so whatever looks like markup is escaped."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wiki_build.documents.draft import Draft, Span, merged, substituted
from wiki_build.documents.model import Block, BlockKind, Document
from wiki_build.documents.passages import BLOCK_SIZE, Leaf, passages_of, split_paragraph
from wiki_build.text.language import size
from wiki_build.text.markup import INLINE_SPECIAL, backticks_around

_LINE = re.compile(r"^[^\S\n]*(\S(?:.*\S)?)", re.MULTILINE)
# Brackets count in pairs, and Chinese only where a path or a value begins with it.
_URL = re.compile(
    r"https?://(?:[A-Za-z0-9_\-./?=&%#~+:@*,;!$]|\([^\s()<>]*\)|(?<=[/=])[^\W\x00-\x7f]+)+"
    r"(?<![.,;:!?*])"
)
_COLUMNS = re.compile(r"\S(?: {3,}|\t)\S|^[+|].*[+|]$")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])[ \t]+(?=\w)")
_BLOCK_MARK = re.compile(r"[#>|~:=+-]")
_UNDERLINE = re.compile(r"[=-]{3,}")
_ENDS_SENTENCE = re.compile(r"[.!?:;,。！？：；，][\"”’」）)]?$")
_TITLE_SIZE = 90
# Text is wrapped at less than this, so a longer line is a paragraph of its own.
_WRAP_SIZE = 140


def read_plain_text(text: str, breaks: Sequence[int] = ()) -> Document:
    draft = Draft(text, breaks)
    paragraphs = list(_paragraphs(draft))
    blocks = []
    for number, lines in enumerate(paragraphs):
        first_line = text[lines[0][0] : lines[0][1]]
        is_short = size(first_line) <= _TITLE_SIZE and not _ENDS_SENTENCE.search(first_line)
        underline = _UNDERLINE.fullmatch(text, *lines[1]) if len(lines) > 1 else None
        is_title = number == 0 and len(lines) == 1 and len(paragraphs) > 1
        if is_short and re.search(r"\w", first_line) and (underline or is_title):
            _escape_inline(draft, lines[0])
            heading = _block(draft, "heading", lines[0])
            blocks.append(replace(heading, level=1 if number == 0 else 2))
            lines = lines[2:]
        if _is_laid_out(draft, lines):
            blocks.append(_preformatted(draft, lines))
        elif lines:
            for line in lines:
                bullet = _BULLET.match(text, *line)
                if not bullet and _BLOCK_MARK.match(text, *line):
                    draft.replace(line[0], line[0] + 1, "\\" + text[line[0]])
                    _escape_inline(draft, (line[0] + 1, line[1]))
                else:
                    _escape_inline(draft, (bullet.end() if bullet else line[0], line[1]))
            spans = split_paragraph(draft, (lines[0][0], lines[-1][1]))
            blocks += [_block(draft, "paragraph", span) for span in spans]
    return Document(tuple(blocks))


def _paragraphs(draft: Draft) -> Iterator[list[Span]]:
    lines: list[Span] = []
    for match in _LINE.finditer(draft.text):
        if lines:
            previous = draft.text[lines[-1][0] : lines[-1][1]]
            has_gap = draft.text.count("\n", lines[-1][1], match.start(1)) > 1
            if has_gap or (size(previous) > _WRAP_SIZE and _ENDS_SENTENCE.search(previous)):
                yield lines
                lines = []
        lines.append(match.span(1))
    if lines:
        yield lines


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
    for url in [*_URL.finditer(draft.text, *span), None]:
        for match in INLINE_SPECIAL.finditer(draft.text, position, url.start() if url else span[1]):
            draft.replace(*match.span(), "\\" + match[0])
        if url:
            draft.replace(*url.span(), f"<{url[0]}>")
            position = url.end()


def _block(draft: Draft, kind: BlockKind, span: Span) -> Block:
    # The author's line breaks are kept: in a log or an address they carry meaning.
    parts = substituted(draft.parts(span), r"[^\S\n]*\n\s*", "  \n")
    if _BLOCK_MARK.match(str(parts[0])) and not _BULLET.match(str(parts[0])):
        parts = merged(("\\", *parts))
    return Block(kind, *draft.lines_of(span), parts, passages_of(draft, [Leaf(span)], []))
