"""Telling what a coding agent puts into the user's turn from markup that the user pasted."""

import re
from collections.abc import Sequence

# The tools submit these as if they were typed, or put them before what was.
_KNOWN = (
    r"system-reminder|ide_\w+|local-command-\w+|command-(?:name|message|args|contents)"
    r"|bash-(?:input|stdout|stderr)|session-start-hook|(?:task|subagent)[_-]notification"
    r"|(?:agent|teammate|cross-session)-message|(?:environment|goal)_context|in-app-browser-context"
    r"|(?:external_)?codex_\w+|turn_aborted|user_instructions|user_shell_command"
    r"|(?P<word>tick|heartbeat|skill)"
)
_KNOWN_OPENING = re.compile(rf"(?s)\s*<({_KNOWN})(?:\s[^<>]*)?>.*?(?:(?P<end></\1>)|\Z)")
_IMAGE_MARK = re.compile(r"\s*</?image(?: name=[^<>]*)?>\s*")
_REMINDER = re.compile(
    r"<(system-reminder|ide_opened_file|ide_selection)\b[^<>]*>(?:(?!<\1).)*?</\1>", re.DOTALL
)
_ELEMENT = re.compile(r"\s*<([a-z][a-z0-9_-]*)(?:\s[^<>]*)?>(.*?)</\1>\s*", re.DOTALL)
# Around the user's own text. The closing tag repeats the id.
_PASTE_MARK = re.compile(r'</?pasted_content(?: id="[^"]*")?>\n?')


def own_words(blocks: Sequence[str], is_typed: bool | None = None) -> list[str]:
    """The blocks of one message. `is_typed` is None if the log does not say who wrote it."""
    texts = [_without_known(block, bool(is_typed)) for block in blocks]
    texts = [text for text in texts if text.strip() and not _IMAGE_MARK.fullmatch(text)]
    if not is_typed:
        # A person types one block, so markup in a block beside it is the tool's.
        is_tools = is_typed is False or len(texts) > 1
        texts = [
            text
            for text in texts
            if text.lstrip().startswith("<pasted_content") or not _is_note(text, is_tools)
        ]
    return [_PASTE_MARK.sub("", text) for text in texts]


def _without_known(text: str, is_typed: bool) -> str:
    start = 0
    while found := _KNOWN_OPENING.match(text, start):
        # A person may ask about such a tag, or have one of the same plain name.
        if (is_typed and not found["end"]) or (found["word"] and text[found.end() :].strip()):
            break
        start = found.end()
    return _REMINDER.sub("", text[start:])


def _is_note(text: str, is_any_markup: bool) -> bool:
    """Whether it is only elements such as `<two_words>Prose</two_words>`.

    Pasted HTML has names of one word, and pasted XML has further elements where a note has prose.
    """
    start = 0
    while found := _ELEMENT.match(text, start):
        is_tools = re.search("[_-]", found[1]) and not found[2].lstrip().startswith("<")
        if not (is_any_markup or is_tools):
            return False
        start = found.end()
    return start == len(text)
