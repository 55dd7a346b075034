"""Putting users' text into Markdown so that it stays text, and reading its inline marks as text."""

import re
import unicodedata

from wiki_build.text.language import fold

# On GitHub, a single one can end a strike.
CLOSING_TILDE = r"(?:(?<=\w)~|(?<=\S)~(?!\w))"
# Each match is one character that needs a backslash before it. The first look-ahead is for speed.
INLINE_SPECIAL = re.compile(
    r"(?=[`*\[\]\\<_&~%=$^])"
    r"(?:[`*\[\]]|\\(?=[!-/:-@\[-`{-~]|$)|<(?=\S)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)"
    rf"|~(?=~)|{CLOSING_TILDE}|%(?=%)|=(?==\S)|\$(?=[^\s\d])|(?<!\S)\^(?=[A-Za-z0-9-]+$))",
    re.MULTILINE,
)
# CommonMark does not see bold that ends in Chinese punctuation, but its author did.
UNSEEN_BOLD = re.compile(r"\*\*([^*]+[：。，！？）”])\*\*")
_OPENS_BLOCK = re.compile(r"[#>|~:=+-]|\d{1,9}(?=[.)](?:\s|$))")
_PLAIN = "0123456789+-−–=()"
_SHIFTED = {
    "sup": dict(zip(_PLAIN + "n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ", strict=True)),
    "sub": dict(zip(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True)),
}
RAISED, LOWERED = ("".join(signs.values()) for signs in _SHIFTED.values())
_NEXT_BLOCK = r"\n[ \t>]*(?:\n|\||(?:[-*+]|\d+\.) )"
# Code, formulas and escapes come first, so that nothing in them is taken for a mark.
_MARKED = re.compile(
    r"\\.|(?<!`)(?P<ticks>`+)(?!`)(?s:.+?)(?<!`)(?P=ticks)(?!`)"
    rf"|(?P<struck>(?<!~)~~(?![\s~])(?:\\.|`[^`\n]*`|(?!~~|{_NEXT_BLOCK})(?s:.))++(?<!\s)~~(?!~)"
    r"|<(?P<tag>del|s|strike)>(?s:.*?)</(?P=tag)>)"
    r"|<(?P<shift>su[pb])>(?P<shifted>[^<>\n]*)</(?P=shift)>",
    re.IGNORECASE,
)
# These read the same on the line.
_UNSHIFTED = re.compile(r"st|nd|rd|th|[®™©†‡°]|TM|\\?\[.*\]|\\?\*+|", re.IGNORECASE)


def escape(text: str) -> str:
    return INLINE_SPECIAL.sub(_with_backslash, text)


def escape_heading(text: str) -> str:
    return re.sub(r"(?<= )#+$", _with_backslash, escape(text))


def _with_backslash(found: re.Match[str]) -> str:
    return f"\\{found[0]}"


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


# Strikes, superscripts and subscripts, for where only plain text can stand.


def as_read(markdown: str, *, keeps_struck: bool = False) -> str:
    """Without what is struck out, and with 10<sup>6</sup> as 10⁶. Other markup stays."""
    if "~~" not in markdown and "</" not in markdown:
        return markdown

    def read(found: re.Match[str]) -> str:
        if found["shift"]:
            return _shifted(found["shifted"], found["shift"].lower())
        if not found["struck"]:
            return found[0]
        inner = re.sub(r"\A(?:~~|<\w+>)|(?:~~|</\w+>)\Z", "", found[0])
        return rf"\~\~{as_read(inner)}\~\~" if keeps_struck else ""

    return _MARKED.sub(read, markdown)


def struck_spans(markdown: str) -> list[tuple[int, int]]:
    found = _MARKED.finditer(markdown) if "~~" in markdown or "</" in markdown else ()
    return [each.span() for each in found if each["struck"]]


def _shifted(text: str, shift: str) -> str:
    signs, bare = _SHIFTED[shift], re.sub(r"\\(?=[-+=()])|[*_]", "", text).strip()
    if bare and set(bare) <= signs.keys():
        return "".join(signs[sign] for sign in bare)
    # A whole phrase in a <sub> is only small print.
    if _UNSHIFTED.fullmatch(text) or len(text.split()) > 3:
        return text
    mark = "^" if shift == "sup" else "\\_"
    return f"{mark}{text}" if re.fullmatch(r"\w", text) else f"{mark}({text})"
