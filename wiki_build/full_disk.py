"""One message for a full disk, whichever library ran into it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wiki_build.errors import WikiError, causes_of

# A quota and a limit on the size of files come to the same.
_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite has no name of its own for the last two, or for a write-ahead log that cannot grow.
_SQLITE_NAMES = (
    "SQLITE_FULL",
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMOPEN",
    "SQLITE_IOERR_SHMSIZE",
)


class FullDiskError(WikiError):
    """Something could not be written for lack of room."""


def lack_of_room(error: BaseException) -> str:
    """The system's words for it, or "" if the error has another cause."""
    for cause in causes_of(error):
        if getattr(cause, "sqlite_errorname", "") in _SQLITE_NAMES:
            return str(cause)
        for number in _NUMBERS:
            # LanceDB passes on nothing but the text.
            if getattr(cause, "errno", None) == number or f"(os error {number})" in str(cause):
                return os.strerror(number)
    return ""


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except FullDiskError:
        raise
    except Exception as error:
        if not (cause := lack_of_room(error)):
            raise
        raise FullDiskError(
            f"There is no room to write in {folder}, or for temporary files: {cause}. Nothing "
            "that was saved is lost. Free some space on the disk, and try again."
        ) from error
