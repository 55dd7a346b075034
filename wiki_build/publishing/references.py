"""A source's Markdown, with its links and images pointed at where they now are."""

import html
import posixpath
import re
from collections.abc import Mapping

from wiki_build.documents.logseq import BORROWED, UNKNOWN_WORDS
from wiki_build.documents.model import Parts, Ref, without_refs
from wiki_build.documents.passages import plain_text
from wiki_build.ledger.records import Problem
from wiki_build.pages.outline import Destination, Target
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.linking import Linker
from wiki_build.text.language import Language
from wiki_build.text.links import html_image, web_url, with_title
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

# By source id and target. A page is given by its path.
Destinations = Mapping[tuple[str, Target], Destination]


class References:
    def __init__(
        self,
        linker: Linker,
        destinations: Destinations,
        paths: Mapping[str, str],
        language: Language,
    ) -> None:
        self._linker = linker
        self._destinations = destinations
        self._paths = paths
        self._language = language
        self.warnings: list[Problem] = []

    def markdown(self, parts: Parts, source: str) -> str:
        text = ""
        for part in parts:
            piece = part if isinstance(part, str) else self._reference(part, source)
            if (
                isinstance(part, Ref)
                and piece.startswith("[")
                and re.search(r"(?<!\\)!\Z", text[-2:])
            ):
                text = text[:-1] + "\\!"  # Or the link would turn into an image.
            text += piece
        return text

    def _reference(self, ref: Ref, source: str) -> str:
        destination = self._destinations[source, Target.of(ref)]
        label = self.markdown(ref.label, source)
        if destination.words and label == UNKNOWN_WORDS:
            label = BORROWED + escape(destination.words).replace("|", "\\|")
        if "\n" in label and not ref.in_html:
            label = re.sub(r"\s*\n[\s>]*", " ", label)
        if destination.problem:
            what = "image" if ref.is_image else "link"
            message = f"line {ref.line}: the {what} “{ref.target[:120]}” {destination.problem}"
            self.warnings.append(Problem(self._paths[source], message))
        if destination.kind == "nowhere":
            return self._missing_image(ref) if ref.is_image else label

        path = destination.where
        path = f"{WIKI_FOLDER}/{path}" if destination.kind == "page" else path
        is_web = destination.kind == "web"
        url = web_url(path) if is_web else self._linker.url(path, destination.heading)
        if destination.kind == "file" and destination.heading:
            url = f"{self._linker.url(path)}#{web_url(destination.heading)}"
        is_obsidian = self._linker.flavor == "obsidian"
        if ref.is_image and ref.width.isdigit() and is_obsidian and not ref.in_html:
            label += ("\\|" if ref.in_table else "|") + ref.width
        elif ref.is_image and (ref.in_html or ref.width):
            return html_image(url, plain_text(label), ref.width)
        if ref.is_image:
            return f"![{label}]({with_title(url, ref.title)})"
        if ref.in_html:
            return f'<a href="{html.escape(url)}">{label}</a>'
        if is_web or (destination.kind == "file" and destination.heading):
            return f"[{label.strip()}]({with_title(url, ref.title)})"
        return self._linker.file(label.strip(), path, destination.heading, in_table=ref.in_table)

    def _missing_image(self, ref: Ref) -> str:
        words = plain_text(without_refs(ref.label)) or posixpath.basename(ref.target)[:80]
        return missing_image(words, self._language, in_html=ref.in_html)


def missing_image(words: str, language: Language, *, in_html: bool = False) -> str:
    text = phrase("image: {words}", language, words=words)
    return f"({html.escape(text)})" if in_html else f"*({escape(text)})*".replace("|", "\\|")
