"""Writing the Markdown of a copy. Arguments called `text` are plain, and stay so."""

import re
from collections.abc import Iterable, Iterator, Sequence

from wiki_build.text.cuts import Piece, local_cuts
from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import as_prose, escape, escape_heading
from wiki_build.text.typography import as_read

_BARE_BAR = re.compile(r"(?<!\\)((?:\\\\)*)\|")
# A table is cited whole and never cut between pages, so a long one is written as several.
_TABLE_SIZE = 3000


def document(blocks: Iterable[str], **fields: str | Sequence[str]) -> str:
    """`fields` are front matter, such as `title` and `tags`. Without text there is no document."""
    body = "\n\n".join(block.strip("\n") for block in blocks if block.strip())
    given = {key: v if isinstance(v, str) else list(v) for key, v in fields.items() if v}
    if not (body and given):
        return f"{body}\n" if body else ""
    return with_front_matter(dump_fields(given), f"\n{body}\n")


def heading(level: int, text: str) -> str:
    return f"{'#' * min(6, level)} {escape_heading(one_line(text))}" if text.strip() else ""


def paragraph(text: str) -> str:
    return as_prose(escape(one_line(text)))


def shifted(text: str, tag: str) -> str:
    """A superscript or a subscript where no tag can stand, so that 10⁶ does not become 106."""

    def written(part: re.Match[str]) -> str:
        return as_read(f"<{tag}>{part[0]}</{tag}>").replace("\\_", "_")

    # A list of notes, as in ¹,², keeps its commas, and a note's star stays beside its number.
    is_list = re.fullmatch(r"[\d\s,*∗†‡–-]+", text)
    return re.sub(r"[\d–-]+" if is_list else r"[\w+−–(.-](?:[^<>\n]*[^<>\s])?", written, text)


def quote(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n") if markdown)


def list_item(marker: str, markdown: str) -> str:
    """`marker` is such as "- " or "12. "."""
    return marker + re.sub(r"\n(?=[^\n])", "\n" + " " * len(marker), markdown)


def tables(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[tuple[range, str]]:
    """Each with the rows that it holds, under the same header. Cells are inline Markdown."""
    width = max(map(len, (header, *rows)))
    top = f"{_row(header, width)}\n|{' --- |' * width}"
    lines = [_row(row, width) for row in rows]
    for run in local_cuts([Piece(line, size(line)) for line in lines], _TABLE_SIZE):
        yield run, "\n".join([top, *lines[run.start : run.stop]])


def _row(cells: Sequence[str], width: int) -> str:
    shown = [_BARE_BAR.sub(r"\1\\|", one_line(cell)) for cell in cells]
    return f"| {' | '.join(shown + [''] * (width - len(cells)))} |"
