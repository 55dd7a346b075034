"""What the server and its client agree on, beyond the results themselves."""

from dataclasses import dataclass
from ipaddress import ip_address

from wiki_build.errors import ForbiddenError, NotFoundError, UsageError, WikiError

TOKEN_VARIABLE = "WIKI_TOKEN"
DEFAULT_PORT = 8700
MCP_PATH = "/mcp"
# The narrowest first.
_ERRORS = {404: NotFoundError, 403: ForbiddenError, 400: UsageError}


@dataclass(frozen=True)
class Failure:
    error: str


@dataclass(frozen=True)
class StreamFailure(Failure):
    """A stream has sent its status by the time it fails, so the event carries the real one."""

    status: int


def status_of(error: WikiError) -> int:
    return next((status for status, kind in _ERRORS.items() if isinstance(error, kind)), 503)


def error_for(status: int, message: str) -> WikiError:
    return _ERRORS.get(status, UsageError if 400 <= status < 500 else WikiError)(message)


def is_loopback(host: str) -> bool:
    """By its spelling alone: a name that merely resolves to this machine may be anyone's."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(token: str) -> None:
    if not all("!" <= character <= "~" for character in token):
        raise UsageError(
            "The token cannot be sent in a header. Use ASCII letters, digits and punctuation, "
            "with no spaces."
        )
