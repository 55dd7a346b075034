"""What the tables of `wiki.toml` are made of."""

import re
from typing import Annotated

from msgspec import Meta, Struct

Name = Annotated[str, Meta(pattern=r"^[^\r\n]+\Z")]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=0)]
_UNITS = {"s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,6}(?:\.[0-9]+)?)([smh])"


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of `wiki.toml`, in which a misspelt key is an error."""


def seconds(duration: str, key: str = "") -> float:
    """Of a duration as it is written. `key` is for the error."""
    if not re.fullmatch(f"(?:{_PART} ?)+", duration):
        raise ValueError(f'`{key}` must be a duration such as "30s", "5m" or "1h30m"')
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, duration))
