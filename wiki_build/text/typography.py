"""Strikes, superscripts and subscripts, for where only plain text can stand."""

import re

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
