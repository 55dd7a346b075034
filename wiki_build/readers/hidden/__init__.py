"""The step before a reader: the same file, without what it hides from a person who opens it.

The module named for a format has `without_hidden(data, findings) -> bytes`. Slides, cells and rows
keep their numbers. What is let in is made plainly visible, so that no reader needs these rules.
A PDF cannot be written again without loss, so its reader hands each page to `pdf.clear_page`.
"""

import importlib
from functools import partial

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.settings import Withheld


def convert_shown(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Converted:
    """`include` is the setting `reading.include`. A format's libraries load when it is needed."""
    reader = importlib.import_module(f"wiki_build.readers.{source_format}")
    findings = Findings(include)
    if source_format == "csv":
        return findings.added_to(reader.convert(data))
    rules = importlib.import_module(f"{__name__}.{source_format}")
    if source_format == "pdf":
        return findings.added_to(reader.convert(data, partial(rules.clear_page, findings)))
    return findings.added_to(reader.convert(rules.without_hidden(data, findings)))
