"""Running a format's reader on what a file shows to a person who opens it.

The module that the table of formats names has `without_hidden(data, findings) -> bytes`. Slides,
cells and rows keep their numbers, and what is let in is made plainly visible. Where a file cannot
be written again without loss, its reader takes a parameter `findings` and applies the rules itself.
"""

import inspect
import pkgutil
from functools import partial
from typing import Any

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.settings import Withheld
from wiki_build.sources.formats import converter_of


def convert_shown(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Converted:
    """`include` is the setting `reading.include`. A format's libraries load when it is needed."""
    converter, findings = converter_of(source_format), Findings(include)
    convert = _function(converter.reader, "convert")
    if converter.hidden:
        data = _function(converter.hidden, "without_hidden")(data, findings)
    if "findings" in inspect.signature(convert).parameters:
        convert = partial(convert, findings=findings)
    return findings.added_to(convert(data))


def _function(name: str, default: str) -> Any:
    name = f"wiki_build.readers{name}" if name.startswith(".") else name
    return pkgutil.resolve_name(name if ":" in name else f"{name}:{default}")
