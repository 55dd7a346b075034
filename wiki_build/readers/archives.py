"""Opening a ZIP archive, which is what docx, pptx, xlsx and EPUB files are, within limits."""

import io
import zipfile

from wiki_build.readers.interface import UnreadableError

MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_MEMBERS = 100_000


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
