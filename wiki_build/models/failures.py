"""Why a call gave no result. A message names the cause and the fix, and holds no key."""

from wiki_build.errors import WikiError


class BadReplyError(WikiError):
    """The model answered, but with nothing that can be used."""


class TooLongError(BadReplyError):
    """The reply was cut off, or the prompt did not fit. A smaller question may do."""


class DeclinedError(WikiError):
    """The model or a filter will not take some text in the question."""


class ThinkingError(WikiError):
    """The reply was all thinking. A smaller question would only have it think more often."""

    def __init__(self, message: str, *, cut_off: bool) -> None:
        super().__init__(message)
        self.cut_off = cut_off


class ModelDownError(WikiError):
    """No answer came, even after some tries."""


class ModelRefusesError(ModelDownError):
    """No other call will fare better for now: no key, no credit, or a long rate limit."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        # In seconds, if it is a limit whose end is known.
        self.retry_after = retry_after
