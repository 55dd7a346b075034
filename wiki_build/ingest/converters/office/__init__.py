"""Reading an office file by what it holds, since many a `.doc` is RTF and many an `.xls` is HTML.

anydoc reads documents and slides. It shows all that a file hides and knows no superscripts, so each
format's module first takes out the one and marks the other.
"""

import email
import re
from typing import cast

import anydoc

from wiki_build.ingest.converters.grids import convert_csv
from wiki_build.ingest.converters.interface import Converted, Findings, UnreadableError
from wiki_build.ingest.converters.office import doc, docx, odf, ppt, rtf, sheets, slides

_READERS = {"doc": doc.read, "docx": docx.read, "rtf": rtf.read, "ppt": ppt.read}
_READERS |= {"pptx": slides.read_pptx, "xlsx": sheets.read_excel}
_READERS |= dict.fromkeys(("odt", "odp", "ods"), odf.read)
_PASSWORD = "has a password. Save a copy without it."


def convert(data: bytes, findings: Findings) -> Converted:
    kind = anydoc.format_from_bytes(data)
    if kind is None and data.startswith(b"PK") and re.search(rb"xl[/\\]workbook", data):
        kind = "xlsx"
    if kind is None and (page := _web_page_in(data)):
        from wiki_build.ingest.converters.web.page import convert as convert_page

        return convert_page(page, findings)
    if kind is None and re.match(rb"[^\0<{]*[\t,;][^\0]*\Z|\xff\xfe[^<]", data[:4096]):
        return convert_csv(data, findings)
    if not data.startswith(b"PK") and "EncryptedPackage".encode("utf-16-le") in data:
        raise UnreadableError(_PASSWORD)
    if kind is None or kind not in _READERS:
        raise UnreadableError(
            "is damaged, or is not an office file. Save it again, or give it its true extension."
        )
    if re.search(rb"(?i)charts/chartEx|word/afchunk", data):
        warning = "was read without its inserted files, or its charts of the newest kinds"
        findings.warnings.append(warning)
    try:
        return _READERS[kind](data, findings)
    except anydoc.EncryptedError as error:
        raise UnreadableError(_PASSWORD) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError("is too large or nested too deeply. Split it.") from error
    except (anydoc.ConvertError, LookupError, OSError, SyntaxError, ValueError) as error:
        raise UnreadableError(
            "is damaged, or older than Office 97. Open it and save it in a current format."
        ) from error


def _web_page_in(data: bytes) -> bytes:
    """Confluence's export to Word, and Office's web archives, wrap the page as a mail does."""
    if re.search(rb"(?im)^MIME-Version:", data[:1024]):
        parts = email.message_from_bytes(data).walk()
        page = next((part for part in parts if part.get_content_type() == "text/html"), None)
        return cast(bytes, page.get_payload(decode=True)) if page else b""
    return data if re.match(rb"(?i)[^\0]{0,200}<(!doctype html|html|table)", data) else b""
