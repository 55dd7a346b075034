"""Errors meant for users: each message names the thing, the cause and the fix."""

from collections.abc import Iterator

INTERRUPTED = "Interrupted. Nothing is lost; the next build goes on from here."
INTERRUPTED_STATUS = 130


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


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """It, and each error that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
