"""A caller's text, before it is saved."""

from wiki_build.errors import UsageError
from wiki_build.text.language import CONTROL
from wiki_build.text.secrets import masked

LONGEST_TEXT = 20_000


def fit_to_keep(text: str, what: str) -> str:
    """A caller's text without control characters and secrets. `what` names it in an error."""
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"{what} is too long. Keep it within {LONGEST_TEXT:,} characters.")
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    return masked(CONTROL.sub("", text))[0].strip()
