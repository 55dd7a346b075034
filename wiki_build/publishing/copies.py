"""The Markdown copy of a converted source, as it is published. Every line keeps its number."""

import html
import posixpath
import re
from collections.abc import Container
from pathlib import PurePosixPath
from urllib.parse import unquote

from wiki_build.documents.places import MARK
from wiki_build.hashing import digest_text
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.linking import Linker
from wiki_build.publishing.seal import sealed, without_seal
from wiki_build.sources.copies import FIGURE, copy_path, figure_path
from wiki_build.sources.formats import format_of
from wiki_build.text.language import detect_language
from wiki_build.text.links import path_from, split_address
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

_DEFINITION = re.compile(r"^(\[\./(\S+)\]: )\2$", re.MULTILINE)
_FIGURE_TARGET = re.compile(rf'(\]: |\]\(|src="){FIGURE.pattern}')


def render_copy(source: str, text: str, documents: Container[str]) -> str:
    linker = Linker(copy_path(source), "markdown")
    original = linker.url(source)

    def place(mark: re.Match[str]) -> str:
        page = re.match(r"pp?\. (\d+)", mark[1]) if format_of(source) == "pdf" else None
        return f"*[{escape(mark[1])}]({original}{f'#page={page[1]}' if page else ''})*"

    def definition(found: re.Match[str]) -> str:
        if FIGURE.fullmatch(found[2]):
            return found[0]
        name, rest = split_address(found[2])
        if name.startswith("/"):
            # From the root of a site or a manual, which is some folder above.
            tried = (f"{above}{unquote(name)}" for above in PurePosixPath(source).parents)
            home = next((p for p in map(posixpath.normpath, tried) if p in documents), None)
            return f"{found[1]}{linker.url(home)}{rest}" if home else found[0]
        return f"{found[1]}{linker.url(path_from(source, name))}{rest}"

    def figure(found: re.Match[str]) -> str:
        return found[1] + linker.url(f"{WIKI_FOLDER}/{figure_path(source, found[2])}")

    language = detect_language(text[:2000])
    note = phrase(
        "A copy of {file}. Edit the original.", language, file=linker.file(escape(source), source)
    )
    body = _DEFINITION.sub(definition, MARK.sub(place, text))
    body = _FIGURE_TARGET.sub(figure, body).rstrip("\n")
    copy = f"{body}\n\n---\n\n{note}"
    return sealed(copy_path(source), copy, wording_hash(copy))


def wording_hash(text: str) -> str:
    """Equal after a formatter, which changes signs, spaces, list numbers and link definitions."""
    bare = re.sub(r"(?m)^[ \t>]*(?:\d+[.)](?= |$)|\[[^\]\n]+\]:\s+\S+$)", "", without_seal(text))
    return digest_text(re.sub(r"[\W_]+", "", html.unescape(bare)).lower())[:16]
