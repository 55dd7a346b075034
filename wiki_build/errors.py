"""Errors meant for users: each message names the thing, the cause and the fix."""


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
