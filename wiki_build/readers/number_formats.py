"""A value as Office shows it under a number format. Dates are written year first."""

import math
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|e[+-]0+|.', re.IGNORECASE | re.DOTALL)
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str = "General") -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if math.isfinite(value):
            return _number(value, number_format)
        case date() | time() | timedelta():
            codes = (token for token in _sections(number_format)[0] if len(token) == 1)
            return _moment(value, "".join(codes).lower().replace("am/pm", ""))
    return str(value)


def hides(value: float | str, number_format: str) -> bool:
    """Whether the cell looks empty, as under `;;;`. Hiding only zeros is a matter of looks."""
    sections = _sections(number_format or "General")
    if isinstance(value, str):
        return len(sections) > 3 and not {"@", "general"} & set(map(str.lower, sections[3]))
    blank = [not (_literal(s).strip() or any(map(_is_place, s)) or "@" in s) for s in sections]
    if re.search(r"\[[<>=]", number_format):
        return all(blank[:3]) and len(blank) > 2
    if value < 0 and len(blank) > 1:
        return blank[1]
    return blank[0] and (value != 0 or len(blank) < 3 or blank[2])


def _moment(value: date | time | timedelta, codes: str) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" * (value < timedelta(0))
        return f"{sign}{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in codes)
    clock = "%H:%M:%S" if "s" in codes else "%H:%M"
    has_clock, has_day = "h" in codes or "s" in codes, "d" in codes
    if isinstance(value, time) or (has_clock and not has_day and "y" not in codes):
        return value.strftime(clock)
    day = value.isoformat()[: 7 if "y" in codes and not has_day else 10]
    return f"{day} {value.strftime(clock)}" if has_clock and isinstance(value, datetime) else day


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[list[str]]:
    """For positive numbers, for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _number(value: float, number_format: str) -> str:
    if number_format in ("General", "@", "") or re.search(r"\[[<>=]", number_format):
        return _general(value)
    sections = _sections(number_format)
    choice = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[choice] if choice < len(sections) else sections[0]
    places = [at for at, token in enumerate(tokens) if _is_place(token)]
    if not places:
        return _literal(tokens).strip() or _general(value)
    start, end = places[0], places[-1] + 1
    start -= start > 0 and tokens[start - 1] == "."
    while tokens[end : end + 1] == [","]:
        end += 1
    size = Decimal(f"{abs(value):.15g}") * 100 ** tokens.count("%")
    text = _literal(tokens[:start]) + _digits(size, tokens[start:end]) + _literal(tokens[end:])
    # Where only its colour shows that a number is negative, it needs a sign here.
    has_sign = len(sections) > 1 and _literal(tokens).strip() != _literal(sections[0]).strip()
    return "-" * (value < 0 and not has_sign) + " ".join(text.split())


def _is_place(token: str) -> bool:
    return token in _DIGITS or token.lower().startswith(("general", "e+", "e-"))


def _general(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    # What sums of binary fractions leave behind.
    near = round(value, 4)
    text = f"{near if near and abs(value - near) < 1e-8 else value:.15g}"
    return f"{Decimal(text):f}" if 1e-9 < abs(value) < 1 else text.upper()


def _digits(size: Decimal, tokens: list[str]) -> str:
    pattern = "".join(token for token in tokens if len(token) == 1)
    if tokens[0].lower() == "general":
        return _general(float(size))
    if re.search(r"\?/", pattern):
        whole, part = divmod(Fraction(size).limit_denominator(999), 1)
        return f"{whole or ''} {part}" if part else str(whole)
    integer, _, fraction = pattern.partition(".")
    decimals = sum(map(fraction.count, _DIGITS))
    if tokens[-1].lower().startswith("e"):
        return f"{float(size):.{decimals}E}"
    size /= 1000 ** (len(pattern) - len(pattern.rstrip(",")))
    rounded = size.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)
    before, _, after = f"{rounded:f}".partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    before = before.lstrip("0").zfill(max(integer.count("0"), bool(after)))
    if "," in integer.rstrip(",") and before:
        before = f"{int(before):,}"
    elif "." not in tokens:
        before = _laid_into(before, [token for token in tokens if token != ","])
    return f"{before}.{after}" if after else before


def _laid_into(digits: str, tokens: list[str]) -> str:
    """As for a telephone number, with signs between its digits."""
    left, pieces = list(digits), []
    for token in reversed(tokens):
        pieces.append((left.pop() if left else "") if token in _DIGITS else _literal([token]))
    return "".join([*left, *reversed(pieces)])


def _literal(tokens: list[str]) -> str:
    return "".join(map(_sign, tokens))


def _sign(token: str) -> str:
    if _is_place(token) or token[0] in "_*@":
        return ""
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token[1:] if token[0] == "\\" else token.strip('"')
