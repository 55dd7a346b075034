"""Why a call gave no result. A message names the cause and the fix, and holds no key."""

from wiki_build.errors import WikiError


class BadReplyError(WikiError):
    """The model answered, but with nothing that can be used."""


class TooLongError(BadReplyError):
    """The reply was cut off, or the prompt did not fit. A smaller question may do."""


class ModelDownError(WikiError):
    """No answer came, even after some tries."""


class ModelRefusesError(ModelDownError):
    """No other call will fare better for now: no key, no credit, or a long rate limit."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        # In seconds, if it is a rate limit whose end is known.
        self.retry_after = retry_after
