"""Our section of AGENTS.md. Its first line has its name and a hash, by which an edit is seen."""

import codecs
import re

from wiki_build.documents.hidden import EXPORTED_SECTION
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_text


def marked(name: str, text: str) -> str:
    body = f"\n{text.strip()}\n\n"
    return f"<!-- wiki-export {name} {_check(body)} -->\n{body}<!-- /wiki-export {name} -->\n"


def with_section(before: bytes, section: str, file: str) -> bytes:
    """All else keeps its bytes, whatever its encoding, and the section takes its line ends."""
    if b"\0" in before or before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{file} is not UTF-8 text. Save it as that, and export again.")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    text = before.removeprefix(mark).decode(errors="surrogateescape")
    name = section.split()[2]
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    new = section.replace("\n", ending)
    markers = re.findall(rf"(?m)^[ \t]*<!-- /?wiki-export {re.escape(name)} ", text)
    old = next((m for m in EXPORTED_SECTION.finditer(text) if m["name"] == name), None)
    if len(markers) != (2 if old else 0):
        raise UsageError(
            f"{file} should have two lines with `wiki-export {name}`, around that section, or "
            "none. Delete them and what is left of the section, and export again."
        )
    if old is None:
        is_apart = not text or text.endswith(ending * 2)
        text += ("" if is_apart else ending * (1 if text.endswith("\n") else 2)) + new
    elif old["check"] == _check(old["body"]):
        text = text[: old.start()] + new.rstrip() + text[old.end() :]
    else:
        raise UsageError(
            f"{file} has been edited between the lines with `wiki-export {name}`. Move your words "
            "out of that section, delete it with both lines, and export again."
        )
    return mark + text.encode(errors="surrogateescape")


def _check(body: str) -> str:
    """A formatter that only wraps the lines makes no edit."""
    return digest_text(" ".join(body.encode(errors="replace").decode().split()))[:16]
