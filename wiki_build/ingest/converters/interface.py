"""What a format's reader gives, and what readers share: opening archives and writing Markdown.

A reader is `convert(data: bytes) -> Converted`. It is not told the file's name, so that a move
changes no word. It writes links as the original has them, relative to the original's folder.
"""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import as_prose, as_read, escape, escape_heading
from wiki_build.text.sentences import Piece, local_cuts

MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_MEMBERS = 100_000
_BARE_BAR = re.compile(r"(?<!\\)((?:\\\\)*)\|")
# A table is cited whole and never cut between pages, so a long one is written as several.
_TABLE_SIZE = 3000


@dataclass(frozen=True)
class Converted:
    markdown: str
    # What was lost or had to be guessed. Each follows the file's name, as in "has 2 scanned pages".
    warnings: tuple[str, ...] = ()
    # Where there is no Markdown: why, and what to do. The file is then skipped, and has not failed.
    why_empty: str = ""
    # The text that the file shows, taken the plainest way, to find out what `markdown` lost.
    own_text: str = ""
    # The pictures inside the file, by the addresses that `markdown` gives them.
    figures: dict[str, bytes] = field(default_factory=dict)


def figure_address(picture: bytes, extension: str) -> str:
    """As in `![alt](figure:0123456789abcdef.png)`."""
    return f"figure:{hashlib.sha256(picture).hexdigest()[:16]}.{extension}"


class UnreadableError(Exception):
    """The message follows the file's name, and gives the cause and the fix."""


class StoppedError(UnreadableError):
    """The reader hung, crashed or ran out of memory."""


# Opening a ZIP archive, which is what docx, pptx, xlsx and EPUB files are, within limits.


def open_archive(data: bytes, kind: str) -> zipfile.ZipFile:
    """`kind` is for messages, as in "a Word document". No member gives more than it declares."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UnreadableError(
            f"is damaged, or is not {kind}. Save it again, or give it its true extension."
        ) from error
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise UnreadableError(f"holds more than {MAX_MEMBERS:,} files. Split it.")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise UnreadableError(f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. Split it.")
    return archive


# Writing the Markdown of a copy. Arguments called `text` are plain, and stay so.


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
