"""A notebook without the parts that its tags remove. Tags such as `hide-cell` only fold."""

import json
import re
from typing import Any

from wiki_build.documents import hidden
from wiki_build.readers.hidden.findings import Findings
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.sources.formats import COPY

_TAG = re.compile(r"remove[-_ ]?(cell|input|source|code|output|stdout|stderr)s?", re.IGNORECASE)
_MARKDOWN = "text/markdown"


def without_hidden(data: bytes, findings: Findings) -> bytes:
    text, guess = decode(data)
    if not (_TAG.search(text) or _MARKDOWN in text):
        return data
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError:
        return data  # The reader refuses it, and says where the fault is.
    if not isinstance(notebook, dict):
        return data
    findings.guesses = guess_warnings(guess)
    for sheet in notebook.get("worksheets") or [notebook]:
        for cell in sheet.get("cells", ()):
            if not findings.keeps_hidden:
                _clear(cell, findings)
            for output in cell.get("outputs") or ():
                _clear_markdown(output.get("data", {}), findings)
    return json.dumps(notebook).encode()


def _clear(cell: dict[str, Any], findings: Findings) -> None:
    tags = str((cell.get("metadata") or {}).get("tags"))
    parts = {part.lower() for part in _TAG.findall(tags)}
    if parts & {"cell", "input", "source", "code"}:
        cell["input" if "input" in cell else "source"] = ""
        cell.pop("attachments", None)
        findings.count("hidden cell" if "cell" in parts else "hidden input")
    outputs = cell.get("outputs") or []
    kept = [o for o in outputs if not parts & {"cell", "output", o.get("name", o.get("stream"))}]
    if len(kept) < len(outputs):
        cell["outputs"] = kept
        findings.count("hidden output", "cell" not in parts)


def _clear_markdown(forms: dict[str, Any], findings: Findings) -> None:
    """Jupyter renders such an output. The copy has it as code, where nothing is hidden."""
    if written := "".join(forms.get(_MARKDOWN, "")):
        forms[_MARKDOWN] = hidden.without_hidden(written, COPY, findings.include).text
        findings.count("hidden passage", forms[_MARKDOWN] != written)
