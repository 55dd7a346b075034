"""Reading an office file by what it holds, since many a `.doc` is RTF and many an `.xls` is HTML.

anydoc reads documents and slides. It shows all that a file hides and knows no superscripts, so each
format's module first takes out the one and marks the other.
"""

import importlib
import re
from dataclasses import replace

import anydoc

from wiki_build.ingest.converters import csv
from wiki_build.ingest.converters.hidden import Findings, convert_shown
from wiki_build.ingest.converters.interface import Converted, UnreadableError

_MODULES = {"odt": "odf", "odp": "odf", "ods": "odf", "xlsx": "excel"}
_PASSWORD = "has a password. Save a copy without it."


def convert(data: bytes, findings: Findings) -> Converted:
    kind, opening = anydoc.format_from_bytes(data), data[:4096].lower()
    if kind is None and data.startswith(b"PK") and re.search(rb"xl[/\\]workbook", data):
        kind = "xlsx"
    if kind is None and re.match(rb"[^\0]{0,200}<(!doctype html|html|table)", opening):
        return convert_shown("html", data, findings.include)
    if kind is None and re.match(rb"[^\0<{]*[\t,;][^\0]*\Z|\xff\xfe[^<]", opening):
        return csv.convert(data)
    if not data.startswith(b"PK") and "EncryptedPackage".encode("utf-16-le") in data:
        raise UnreadableError(_PASSWORD)
    if kind is None or kind in ("pdf", "epub"):
        raise UnreadableError(
            "is damaged, or is not an office file. Save it again, or give it its true extension."
        )
    reader = importlib.import_module(f"{__name__}.{_MODULES.get(kind, kind)}")
    try:
        converted: Converted = reader.read(data, findings)
    except anydoc.EncryptedError as error:
        raise UnreadableError(_PASSWORD) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError("is too large or nested too deeply. Split it.") from error
    except (anydoc.ConvertError, LookupError, OSError, SyntaxError, ValueError) as error:
        raise UnreadableError(
            "is damaged, or older than Office 97. Open it and save it in a current format."
        ) from error
    if re.search(rb"(?i)charts/chartEx|word/afchunk", data):
        warning = "was read without its inserted files, or its charts of the newest kinds"
        return replace(converted, warnings=(*converted.warnings, warning))
    return converted
