"""Masking keys and passwords in a text.

A pattern is tried only where a plain search has found a sign of it, and reads a bounded stretch
from there, so that no text can take long.
"""

import re
import string
from collections.abc import Iterator

from wiki_build.text.key_formats import KEY, WEBHOOK
from wiki_build.text.secret_commands import in_addresses, in_commands
from wiki_build.text.secret_fields import after_label, near_label
from wiki_build.text.secret_labels import labels_in
from wiki_build.text.secret_settings import in_inserts, in_settings
from wiki_build.text.secret_tables import in_tables
from wiki_build.text.secret_values import (
    Place,
    Span,
    is_code,
    is_drawn,
    is_made_up,
    is_mixed,
    is_password,
)

MASK = "‹masked›"
# Where code allows only ASCII: in a string of bytes, and in place of a name.
_PLAIN_MASK = "MASKED"
_NEEDS_PLAIN = re.compile(r"""(?:\b(?:b|br|rb)["']+[^"']*|\s=\s+)\Z""", re.IGNORECASE)

_IN_KEY = (string.ascii_letters + string.digits + "_-\\.:/+=").encode()
_KEY_CHARACTERS = bytes(ord("k" if code in _IN_KEY else " ") for code in range(256))
_LONG_RUN = re.compile(b"k" * 16 + b"k*")
_LONGEST_KEY = 8192

# A mask can change how its neighbours read, so a text is read again until nothing is found.
_MOST_READINGS = 5

_KEY_BLOCK = re.compile(r"PRIVATE KEY(?: BLOCK)?(?: ?\\?-){4,5}")
# Between the lines of a key stands whatever code, a quote or a comment needs there.
_KEY_LINE = re.compile(
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+|\\+[nr]|<br>|//|[bru](?=[\"'])"
    r"|\+(?=[\s\"'])|[\s\"'`,.>#*\\]){0,200}+"
    r"(?P<secret>(?:[A-Za-z0-9]|\\?[+/=])++)"
)
_KEY_END = re.compile(r"(?:\\+[nr]|[\s\"'`,.>#*\\+/b]|<br>|=\S{4}){0,100}+-{4,5} ?END")
_FULL_LINE = 20


def masked(text: str, *, is_configuration: bool = False) -> tuple[str, list[int]]:
    """The text with every line where it was, and the lines in which something was masked."""
    lines: set[int] = set()
    for _ in range(_MOST_READINGS):
        if not (found := _secrets(text, is_configuration)):
            break
        text, changed = _replaced(text, found)
        lines.update(changed)
    return text, sorted(lines)


def _secrets(text: str, is_configuration: bool) -> dict[Span, str]:
    """Each with its mask."""
    # One byte a character, so that offsets hold.
    shadow = text.encode("ascii", errors="replace").lower()
    labels = labels_in(text, shadow)
    spans = {
        *_known_keys(text, shadow),
        *_webhooks(text),
        *in_addresses(text),
        *in_commands(text, shadow),
        *in_tables(text, labels),
        *(in_inserts(text) if b"insert" in shadow or b"replace into" in shadow else ()),
        *(in_settings(text) if is_configuration else ()),
        *(span for label in labels for span in after_label(text, label)),
        *(span for label in labels for span in near_label(text, label)),
    }
    spans.update(_repeats(text, {text[start:end] for start, end in spans}))
    return {span: _mask_at(text, span[0]) for span in spans} | dict(_private_keys(text))


def _replaced(text: str, found: dict[Span, str]) -> tuple[str, list[int]]:
    pieces: list[str] = []
    lines: dict[int, None] = {}
    position, line = 0, 1
    for (start, end), mask in sorted(found.items()):
        if start >= position:
            line += text.count("\n", position, start)
            lines[line] = None
            pieces += text[position:start], mask
        position = max(position, end)
    return "".join([*pieces, text[position:]]), list(lines)


def _mask_at(text: str, start: int) -> str:
    return _PLAIN_MASK if _NEEDS_PLAIN.search(text, max(0, start - 100), start) else MASK


def _known_keys(text: str, shadow: bytes) -> Iterator[Span]:
    for run in _LONG_RUN.finditer(shadow.translate(_KEY_CHARACTERS)):
        # A longer run is an image or the like, in which any prefix turns up by chance.
        if run.end() - run.start() <= _LONGEST_KEY:
            for key in KEY.finditer(text, *run.span()):
                if not is_made_up(key[0].replace("\\", "")):
                    yield key.span()


def _webhooks(text: str) -> Iterator[Span]:
    for sign in re.finditer("://", text):
        if (found := WEBHOOK.match(text, sign.start())) and is_drawn(found["secret"]):
            yield found.span("secret")


def _repeats(text: str, secrets: set[str]) -> Iterator[Span]:
    """Where a secret that could be no word stands again with no label."""
    mixed = (each for each in secrets if len(each) >= 8 and is_mixed(each))
    distinct = [s for s in mixed if is_password(s, Place.PROSE) and not is_code(s, among_code=True)]
    if not distinct:
        return
    import ahocorasick

    automaton = ahocorasick.Automaton()
    for secret in distinct:
        automaton.add_word(secret, len(secret))
    automaton.make_automaton()
    for last, length in automaton.iter(text):
        start, end = last + 1 - length, last + 1
        if not re.search("[A-Za-z0-9]", text[start - 1 : start] + text[end : end + 1]):
            yield start, end


def _private_keys(text: str) -> Iterator[tuple[Span, str]]:
    """Line by line, so that the quotes and escapes between them stay."""
    position = 0
    for opening in _KEY_BLOCK.finditer(text):
        if (
            opening.start() < position
            or "END" in text[max(0, opening.start() - 16) : opening.end()]
        ):
            continue
        mask, position = _mask_at(text, opening.start()), opening.end()
        while line := _KEY_LINE.match(text, position):
            is_last = position > opening.end() and _KEY_END.match(text, line.end())
            if len(line["secret"]) < _FULL_LINE and not is_last:
                break
            yield line.span("secret"), mask
            position = line.end()
