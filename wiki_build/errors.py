"""Errors meant for users: each message names the thing, the cause and the fix."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

INTERRUPTED = "Interrupted. Nothing is lost; the next build goes on from here."
INTERRUPTED_STATUS = 130
# In characters, of a path on Windows.
_LONGEST_PATH = 259
# A quota and a limit on the size of files come to the same.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite has no name of its own for the last two, or for a write-ahead log that cannot grow.
_NO_ROOM_IN_SQLITE = (
    "SQLITE_FULL",
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMOPEN",
    "SQLITE_IOERR_SHMSIZE",
)


class WikiError(Exception):
    """Something failed."""

    exit_status = 1


class UsageError(WikiError):
    """The command or the configuration is wrong."""

    exit_status = 2


class NotFoundError(UsageError):
    """No page or source has that name."""


class ForbiddenError(UsageError):
    """The caller's token does not allow it."""


class FullDiskError(WikiError):
    """Something could not be written for lack of room."""


def fix_in_system(error: OSError) -> str:
    """What to do, if Windows or macOS refuses a file for a reason that its error does not give."""
    # A new folder must leave room for a short name.
    if sys.platform == "win32" and len(str(error.filename2 or error.filename)) > _LONGEST_PATH - 12:
        return (
            f"Windows refuses paths of over {_LONGEST_PATH} characters by default. Turn on its "
            "setting LongPathsEnabled, or move the project to a folder with a shorter path."
        )
    if sys.platform == "darwin" and error.errno == errno.EPERM:
        return (
            "macOS keeps this folder from the program that started wiki. Allow it under System "
            "Settings > Privacy & Security, or move the folder out of Desktop, Documents, "
            "Downloads and iCloud Drive."
        )
    return ""


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """It, and each error that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def lack_of_room(error: BaseException) -> str:
    """The system's words for it, or "" if the error has another cause."""
    for cause in causes_of(error):
        if getattr(cause, "sqlite_errorname", "") in _NO_ROOM_IN_SQLITE:
            return str(cause)
        for number in _NO_ROOM:
            # LanceDB passes on nothing but the text.
            if getattr(cause, "errno", None) == number or f"(os error {number})" in str(cause):
                return os.strerror(number)
    return ""


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    """One message for it, whichever library ran into it."""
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
