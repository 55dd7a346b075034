"""Running a format's reader on what a file shows to a person who opens it.

A reader that applies rules on hidden content takes a parameter `findings`, where it counts what
stays out. Slides, cells and rows keep their numbers, and what is let in is made plainly visible.
"""

import inspect
import pkgutil

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.settings import Withheld
from wiki_build.sources.formats import converter_of


def convert_shown(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Converted:
    """`include` is the setting `reading.include`. A format's libraries load when it is needed."""
    name, findings = converter_of(source_format).reader, Findings(include)
    name = f"wiki_build.readers{name}" if name.startswith(".") else name
    convert = pkgutil.resolve_name(name if ":" in name else f"{name}:convert")
    takes_findings = "findings" in inspect.signature(convert).parameters
    return findings.added_to(convert(data, findings=findings) if takes_findings else convert(data))
