"""Errors meant for users: each message names the thing, the cause and the fix."""

import errno
import sys
from collections.abc import Iterator

INTERRUPTED = "Interrupted. Nothing is lost; the next build goes on from here."
INTERRUPTED_STATUS = 130
# In characters, of a path on Windows.
_LONGEST = 259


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


def fix_in_system(error: OSError) -> str:
    """What to do, if Windows or macOS refuses a file for a reason that its error does not give."""
    # A new folder must leave room for a short name.
    if sys.platform == "win32" and len(str(error.filename2 or error.filename)) > _LONGEST - 12:
        return (
            f"Windows refuses paths of over {_LONGEST} characters by default. Turn on its "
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
