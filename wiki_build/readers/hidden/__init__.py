"""The step before a reader: the same file, without what it hides from a person who opens it.

The module named for a format has `without_hidden(data, findings) -> bytes`. Slides, cells and rows
keep their numbers. What is let in is made plainly visible, so that no reader needs these rules.
"""

import importlib
from collections.abc import Collection

from wiki_build.readers.hidden.findings import Findings

_FORMATS = ("notebook",)


def shown_part(source_format: str, data: bytes, include: Collection[str]) -> tuple[bytes, Findings]:
    """`include` is the setting `reading.include`."""
    findings = Findings(include)
    if source_format in _FORMATS:
        rules = importlib.import_module(f"{__name__}.{source_format}")
        data = rules.without_hidden(data, findings)
    return data, findings
