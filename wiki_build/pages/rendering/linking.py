"""Writing links and citations in the form that the reader's program follows."""

import html
import posixpath
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from wiki_build.hashing import digest_text
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.parsing.logseq import BORROWED, UNKNOWN_WORDS
from wiki_build.ingest.parsing.model import MARK, Parts, Ref, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import FIGURE, cited_path, copy_path, figure_path, original_path
from wiki_build.pages.outline import Destination, Target
from wiki_build.pages.rendering.seal import sealed, without_seal
from wiki_build.project import WIKI_FOLDER
from wiki_build.settings import Flavor
from wiki_build.store.records import Problem
from wiki_build.text.language import Language, detect_language, fold
from wiki_build.text.links import Link, html_image, path_from, split_address, web_url, with_title
from wiki_build.text.markup import escape, heading_slug
from wiki_build.text.phrases import phrase

_BREAKS_WIKILINK = re.compile(r"[#|^\[\]\n]|%%")
# Letters of any script stay readable; only what would end or bend the link is encoded.
_UNSAFE_IN_PATH = re.compile(r"[^\w/.~+,=@-]")
# By source id and target. A page is given by its path.
Destinations = Mapping[tuple[str, Target], Destination]
_DEFINITION = re.compile(r"^(\[\./(\S+)\]: )\2$", re.MULTILINE)
_FIGURE_TARGET = re.compile(rf'(\]: |\]\(|src="){FIGURE.pattern}')


@dataclass(frozen=True)
class Linker:
    """For the file `origin` under wiki/. Labels are Markdown; targets start at the project."""

    origin: str
    flavor: Flavor

    def titled(self, title: str, page: str) -> str:
        return self.file(escape(title), f"{WIKI_FOLDER}/{page}")

    def file(self, label: str, path: str, heading: str = "", *, in_table: bool = False) -> str:
        # A wikilink's label is shown as it is, so one with markup needs the Markdown form.
        is_plain = not _BREAKS_WIKILINK.search(path + label) and not re.search(r"[`*_<\\]", label)
        if self.flavor == "obsidian" and is_plain and not path.startswith("../"):
            fragment = f"#{_obsidian_heading(heading)}" if heading else ""
            bar = "\\|" if in_table else "|"
            # Without its ending, a copy would have its original's name.
            name = path if original_path(path) != path else path.removesuffix(".md")
            return f"[[{name}{fragment}{bar}{label}]]"
        return f"[{label}]({self.url(path, heading)})"

    def citation(self, source: str, first: int, last: int, heading: str, name: str) -> str:
        lines = f"L{first}" if first == last else f"L{first}–{last}"
        label = f"{escape(name)} {lines}".lstrip()
        source = cited_path(source)
        is_markdown = format_of(source) in ("markdown", "mdx")
        if self.flavor == "obsidian":
            return self.file(label, source, heading if is_markdown else "")
        query = "?plain=1" if self.flavor == "github" and is_markdown else ""
        return f"[{label}]({self.url(source)}{query}#L{first}-L{last})"

    def raised(self, citations: str) -> str:
        return f"^[ {citations} ]" if self.flavor == "obsidian" else f"<sup>{citations}</sup>"

    def url(self, path: str, heading: str = "") -> str:
        url = _relative_url(path, posixpath.dirname(self.origin))
        if not heading:
            return url
        name = _obsidian_heading(heading) if self.flavor == "obsidian" else heading_slug(heading)
        return f"{url}#{_encoded(name)}"


def linked_path(origin: str, url: str) -> str:
    """From the project, the path that `url` names in the file `origin` under wiki/."""
    return path_from(f"{WIKI_FOLDER}/{origin}", url)


def target_of(link: Link, origin: str) -> str:
    """The same for a link of either form. A wikilink may give only the end of the path."""
    return link.name.strip() if link.is_wikilink else linked_path(origin, link.name)


def is_named(path: str, name: str) -> bool:
    """Whether a wikilink with that name can lead to that Markdown file."""
    return f"/{fold(path)}".endswith(f"/{fold(name.strip()).removesuffix('.md')}.md")


def linked_page(ref: Ref, origin: str, titles: Mapping[str, str]) -> str | None:
    """`titles` are by path, and so is the page that it leads to."""
    if ref.is_wikilink:
        name = ref.target.partition("#")[0]
        named = (path for path in titles if is_named(f"{WIKI_FOLDER}/{path}", name))
        return next(named, None) or next((p for p in titles if fold(titles[p]) == fold(name)), None)
    wanted = fold(linked_path(origin, ref.target))
    return next((path for path in titles if fold(f"{WIKI_FOLDER}/{path}") == wanted), None)


@lru_cache(maxsize=50_000)
def _relative_url(path: str, folder: str) -> str:
    # A stand-in root, deep enough for sources that lie above the project.
    project = "/" + "_/" * path.count("../")
    return _encoded(posixpath.relpath(project + path, f"{project}{WIKI_FOLDER}/{folder}"))


def _encoded(text: str) -> str:
    return _UNSAFE_IN_PATH.sub(lambda match: quote(match[0], safe=""), text)


def _obsidian_heading(heading: str) -> str:
    return " ".join(re.sub(r"[#|^\[\]:\\]|%%", " ", heading).split())


# A source's Markdown, with its links and images pointed at where they now are.


@dataclass
class References:
    linker: Linker
    destinations: Destinations
    # Of the sources, by id.
    paths: Mapping[str, str]
    language: Language
    warnings: list[Problem] = field(default_factory=list)

    def markdown(self, parts: Parts, source: str) -> str:
        text = ""
        for part in parts:
            piece = part if isinstance(part, str) else self._reference(part, source)
            is_link = isinstance(part, Ref) and piece.startswith("[")
            if is_link and text.endswith("!") and not text.endswith("\\!"):
                text = text[:-1] + "\\!"  # Or the link would turn into an image.
            text += piece
        return text

    def _reference(self, ref: Ref, source: str) -> str:
        destination = self.destinations[source, Target.of(ref)]
        label = self.markdown(ref.label, source)
        if destination.words and label == UNKNOWN_WORDS:
            label = BORROWED + escape(destination.words).replace("|", "\\|")
        if "\n" in label and not ref.in_html:
            label = re.sub(r"\s*\n[\s>]*", " ", label)
        if destination.problem:
            what = "image" if ref.is_image else "link"
            message = f"line {ref.line}: the {what} “{ref.target[:120]}” {destination.problem}"
            self.warnings.append(Problem(self.paths[source], message))
        if destination.kind == "nowhere":
            return self._missing_image(ref) if ref.is_image else label

        path = destination.where
        path = f"{WIKI_FOLDER}/{path}" if destination.kind == "page" else path
        is_web = destination.kind == "web"
        url = web_url(path) if is_web else self.linker.url(path, destination.heading)
        if destination.kind == "file" and destination.heading:
            url = f"{self.linker.url(path)}#{web_url(destination.heading)}"
        is_obsidian = self.linker.flavor == "obsidian"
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
        return self.linker.file(label.strip(), path, destination.heading, in_table=ref.in_table)

    def _missing_image(self, ref: Ref) -> str:
        words = plain_text(without_refs(ref.label)) or posixpath.basename(ref.target)[:80]
        return missing_image(words, self.language, in_html=ref.in_html)


def missing_image(words: str, language: Language, *, in_html: bool = False) -> str:
    text = phrase("image: {words}", language, words=words)
    return f"({html.escape(text)})" if in_html else f"*({escape(text)})*".replace("|", "\\|")


# The Markdown copy of a converted source, as it is published. Every line keeps its number.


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
