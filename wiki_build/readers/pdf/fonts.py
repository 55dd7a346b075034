"""What a font's name and flags say of it."""

import re

from wiki_build.readers.pdf.model import Font

_FIXED_PITCH, _FORCE_BOLD = 1, 1 << 18
_BOLD = re.compile(
    r"bold|black|heavy|demi|-medi(?:ital)?$|^(?:cm|ec|sf)(?:ss)?(?:bx|b\d|sx)|[-.]bd?i?$|simhei",
    re.IGNORECASE,
)
_MONO = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?![a-z])|codepro|cascadia|nimbusmon"
    r"|cursor|lettergothic|iosevka|^hack\b|^(?:cm|ec|sf|tx|t1x)(?:sl|i)?tt|^sf[is]t\d",
    re.IGNORECASE,
)
# Fonts for Chinese and Japanese prose have a fixed pitch too, and so has that of OCR programs.
_PROSE = re.compile(r"sun|song|hei|kai|ming|mincho|gothic|cjk|glyphless|[^ -~]", re.IGNORECASE)


def font_named(name: str, flags: int) -> Font:
    name = re.sub(r"^[A-Z]{6}\+", "", name)
    is_mono = _MONO.search(name) or (flags & _FIXED_PITCH and not _PROSE.search(name))
    return Font(name, bool(_BOLD.search(name) or flags & _FORCE_BOLD), bool(is_mono))


def is_from_ocr(font: Font) -> bool:
    return "glyphless" in font.name.lower()
