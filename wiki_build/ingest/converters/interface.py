"""What a format's reader is given and gives, and what readers share: archives and Markdown.

A reader is `convert(data, findings) -> Converted`, and one from another package is given only
`data`. It is not told the file's name, so that a move changes no word. It writes links as the
original has them, relative to the original's folder.
"""

import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wiki_build.ingest.decode import decode, guess_warnings
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.ingest.paths import FIGURE
from wiki_build.settings import Withheld
from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import as_prose, escape, escape_heading
from wiki_build.text.phrases import counted
from wiki_build.text.sentences import Piece, local_cuts

MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_MEMBERS = 100_000
# The kinds that a browser shows.
PICTURE_KINDS = ("PNG", "JPEG", "GIF", "WEBP")
_BARE_BAR = re.compile(r"(?<!\\)((?:\\\\)*)\|")
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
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


class Findings:
    """What a reader meets in one file besides its text: hidden things, pictures and faults.

    Slides, cells and rows keep their numbers when others stay out, and what `reading.include` lets
    in is made plainly visible.
    """

    def __init__(self, include: tuple[Withheld, ...] = ()) -> None:
        self.include, self.keeps_hidden = include, "hidden" in include
        self.warnings: list[str] = []
        self.figures: dict[str, bytes] = {}
        # By their nouns: what the file hides, and what it shows that cannot be read.
        self.withheld: Counter[str] = Counter()
        self.lost: Counter[str] = Counter()
        self._comments: list[str] = []

    def withholds(self, noun: str, count: int = 1, kind: Withheld = "hidden") -> bool:
        """Whether things of this kind stay out. If so, these are counted."""
        if kind not in self.include:
            self.withheld[noun] += count
        return kind not in self.include

    def comment(self, text: str, subject: str = "", place: str = "") -> None:
        """`subject` is what it is about, and `place` is what a citation of it names."""
        if text.strip() and not self.withholds("comment", kind="comments"):
            label = paragraph(f"Comment on {subject}" if subject else "Comment")
            mark = place_mark(place) if place else ""
            self._comments += [mark, quote(f"**{label}:** {paragraph(text)}")]

    def decode(self, data: bytes) -> str:
        """With a warning if the encoding had to be guessed."""
        text, guess = decode(data)
        self.warnings += guess_warnings(guess)
        return text

    def figure(self, picture: bytes) -> str:
        """Keeps it and gives its address, unless it is an icon or of a kind that is not shown."""
        from PIL import Image

        with suppress(OSError, ValueError, Image.DecompressionBombError):
            image = Image.open(io.BytesIO(picture), formats=PICTURE_KINDS)
            if max(image.size) > 48 and min(image.size) > 8:
                kind = "jpg" if image.format in ("JPEG", "MPO") else str(image.format).lower()
                self.figures[address := figure_address(picture, kind)] = picture
                return address
        return ""

    def added_to(self, result: Converted) -> Converted:
        markdown, warnings = result.markdown, [*self.warnings, *result.warnings]
        if withheld := +self.withheld:
            them = "it" if withheld.total() == 1 else "them"
            warnings.insert(0, f"{_without(withheld.items())}. `reading.include` lets {them} in.")
        if lost := +self.lost:
            warnings.append(_without(sorted(lost.items())))
        if self._comments and markdown:
            markdown = document([markdown, heading(2, "Comments"), *self._comments])
        shown = {found[0] for found in FIGURE.finditer(markdown)}
        figures = {a: data for a, data in (self.figures | result.figures).items() if a in shown}
        return replace(result, markdown=markdown, warnings=tuple(warnings), figures=figures)


def _without(counts: Iterable[tuple[str, int]]) -> str:
    return f"was read without {', '.join(counted(count, noun) for noun, count in counts)}"


def open_archive(data: bytes, kind: str) -> zipfile.ZipFile:
    """A ZIP file, within limits. `kind` is for messages, as in "a Word document"."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UnreadableError(
            f"is damaged, or is not {kind}. Save it again, or give it its true extension."
        ) from error
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise UnreadableError(f"holds more than {MAX_MEMBERS:,} files. Split it.")
    # No member gives more than it declares.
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


def quote(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n") if markdown)


def list_item(marker: str, markdown: str) -> str:
    """`marker` is such as "- " or "12. "."""
    return marker + re.sub(r"\n(?=[^\n])", "\n" + " " * len(marker), markdown)


def list_label(style: str, number: int) -> str:
    """`style` is such as "lower_alpha" or "upper_roman". A "bullet" has no label."""
    text = str(number)
    if style.endswith("alpha") and 0 < number < 200:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("roman") and 0 < number < 40:
        text = "x" * (number // 10) + _ROMAN[number % 10]
    return "" if style == "bullet" else f"{text.upper() if 'upper' in style else text}."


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
