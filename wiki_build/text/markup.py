"""Putting users' text into Markdown so that it stays text."""

import re
import unicodedata

from wiki_build.text.language import fold

# On GitHub, a single one can end a strike.
CLOSING_TILDE = r"(?:(?<=\w)~|(?<=\S)~(?!\w))"
# Each match is one character that needs a backslash before it.
INLINE_SPECIAL = re.compile(
    r"[`*\[\]]|\\(?=[!-/:-@\[-`{-~]|$)|<(?=\S)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)"
    rf"|~(?=~)|{CLOSING_TILDE}|%(?=%)|=(?==\S)|\$(?=[^\s\d])|(?<!\S)\^(?=[A-Za-z0-9-]+$)",
    re.MULTILINE,
)
# CommonMark does not see bold that ends in Chinese punctuation, but its author did.
UNSEEN_BOLD = re.compile(r"\*\*([^*]+[：。，！？）”])\*\*")
_OPENS_BLOCK = re.compile(r"[#>|~:=+-]|\d{1,9}(?=[.)](?:\s|$))")


def escape(text: str) -> str:
    return INLINE_SPECIAL.sub(r"\\\g<0>", text)


def escape_heading(text: str) -> str:
    return re.sub(r"(?<= )#+$", r"\\\g<0>", escape(text))


def as_prose(line: str) -> str:
    """A line of inline Markdown, kept from opening a heading, a list or a quote."""
    if not (opening := _OPENS_BLOCK.match(line)):
        return line
    at = opening.end() if line[0].isdigit() else 0
    return f"{line[:at]}\\{line[at:]}"


def backticks_around(code: str, least: int) -> str:
    """A run that nothing in the code can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, language: str = "") -> str:
    fence, code = backticks_around(code, 3), code.strip("\n")
    name = language if re.fullmatch(r"[\w+#.-]+", language) else ""
    return f"{fence}{name}\n{code}\n{fence}" if code.strip() else ""


def code_span(text: str) -> str:
    text = " ".join(text.splitlines())
    ticks = backticks_around(text, 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def heading_slug(heading: str) -> str:
    """The anchor that GitHub gives a heading. It keeps marks, the vowels of many scripts."""
    letters = heading.strip().lower().replace(" ", "-")
    return "".join(
        c for c in letters if c.isalnum() or c in "_-" or unicodedata.category(c)[0] == "M"
    )


def loose_key(name: str) -> str:
    """A name without case, spaces or punctuation, on which every tool's anchors agree."""
    return re.sub(r"[\W_]", "", fold(name))
