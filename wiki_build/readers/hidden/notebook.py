"""A notebook without the parts that its tags remove. Tags such as `hide-cell` only fold."""

import json
import re
from typing import Any

from wiki_build.readers.hidden.findings import Findings
from wiki_build.sources.decode import decode, guess_warnings

_TAG = re.compile(r"remove[-_ ]?(cell|input|source|code|output|stdout|stderr)s?", re.IGNORECASE)


def without_hidden(data: bytes, findings: Findings) -> bytes:
    text, guess = decode(data)
    if findings.keeps_hidden or not _TAG.search(text):
        return data
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError:
        return data  # The reader refuses it, and says where the fault is.
    findings.guesses = guess_warnings(guess)
    for sheet in notebook.get("worksheets") or [notebook]:
        for cell in sheet.get("cells", ()):
            _clear(cell, findings)
    return json.dumps(notebook).encode()


def _clear(cell: dict[str, Any], findings: Findings) -> None:
    tags = str((cell.get("metadata") or {}).get("tags"))
    parts = {part.lower() for part in _TAG.findall(tags)}
    if parts & {"cell", "input", "source", "code"}:
        cell["input" if "input" in cell else "source"] = ""
        cell.pop("attachments", None)
        findings.withholds("hidden cell" if "cell" in parts else "hidden input")
    outputs = cell.get("outputs") or []
    kept = [o for o in outputs if not parts & {"cell", "output", o.get("name", o.get("stream"))}]
    if len(kept) < len(outputs):
        cell["outputs"] = kept
        findings.withholds("hidden output", "cell" not in parts)
