"""When two task types, environments or accounts are the same."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wiki_build.pages.naming import slug
from wiki_build.text.language import fold, has_unspaced_script, one_line
from wiki_build.text.words import stem

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(.*)")
_SETTING = re.compile(r"(.+?)(?:\s*(?:==?|: )\s*|\s+(?=v?\d))(.+)")
# The stemmer leaves a word without vowels as it is, such as "pdfs".
_PLURAL_OF_INITIALS = re.compile(r"^([b-df-hj-np-tv-z]{3,})(?<!s)s$")


def key_of(name: str) -> str:
    """Equal for "PDF conversions" and "pdf-conversion". The order of the words counts."""
    parts = slug(name).split("-") if name.strip() else []
    return "-".join(stem(_PLURAL_OF_INITIALS.sub(r"\1", part)) for part in parts)


def is_kind_of(one: str, other: str) -> bool:
    """Whether either task type's key is part of the other, as "sql" is of "sql-report"."""
    short, long = sorted((one, other), key=len)
    return f"-{short}-" in f"-{long}-" or (has_unspaced_script(short) and short in long)


def overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(1, len(one | other))


def environment_of(settings: Iterable[str]) -> dict[str, str]:
    """From such as "python=3.12", "python 3.12" and "docker"."""
    found = {}
    for setting in filter(None, (one_line(each).strip("= ") for each in settings)):
        pair = _SETTING.fullmatch(setting)
        found[pair[1] if pair else setting] = pair[2] if pair else ""
    return found


def spelt(environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" if value else name for name, value in environment.items()]


@dataclass(frozen=True)
class Fit:
    # Another value, or another major version.
    conflicts: bool
    score: float
    differences: tuple[str, ...]


def fit_of(wanted: Mapping[str, str], own: Mapping[str, str]) -> Fit:
    """What only one of the two names says nothing either way."""
    values = {fold(name): value for name, value in own.items()}
    scores, differences = [], []
    for name, value in wanted.items():
        if (theirs := values.get(fold(name))) is not None:
            scores.append(_likeness(fold(value), fold(theirs)))
            differences += [f"{name} is {theirs} there, and {value} here"] * (scores[-1] < 1)
    return Fit(0 in scores, sum(scores), tuple(differences))


def _likeness(one: str, other: str) -> float:
    if not (one and other) or one == other:
        return 1
    first, second = _VERSION.fullmatch(one), _VERSION.fullmatch(other)
    if not (first and second):
        return 0
    pairs = zip(first[1].split("."), second[1].split("."), strict=False)
    same = [a.lstrip("0") == b.lstrip("0") for a, b in pairs]
    if all(same) and (first[2] == second[2] or {first[2], second[2]} == {"", ".x"}):
        return 1
    agreeing = [*same, False].index(False)
    return agreeing / (agreeing + 1)
