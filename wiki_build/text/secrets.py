"""Masking keys in a text."""

import re

MASK = "‹masked›"
_KEY = re.compile(r"\b(?:sk-[\w-]{20,}|gh[pousr]_\w{36,}|AKIA[0-9A-Z]{16})\b")


def masked(text: str) -> tuple[str, list[int]]:
    """The text with every line where it was, and the lines in which something was masked."""
    lines = sorted({text.count("\n", 0, match.start()) + 1 for match in _KEY.finditer(text)})
    return _KEY.sub(MASK, text), lines
