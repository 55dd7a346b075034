"""Writing links and citations in the form that the reader's program follows."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from wiki_build.project import WIKI_FOLDER
from wiki_build.settings import Flavor
from wiki_build.sources.copies import cited_path, original_path
from wiki_build.sources.formats import format_of
from wiki_build.text.links import path_from
from wiki_build.text.markup import escape, heading_slug

_BREAKS_WIKILINK = re.compile(r"[#|^\[\]\n]|%%")
# Letters of any script stay readable; only what would end or bend the link is encoded.
_UNSAFE_IN_PATH = re.compile(r"[^\w/.~+,=@-]")


@dataclass(frozen=True)
class Linker:
    """For the file `origin` under wiki/. Labels are Markdown; targets start at the project."""

    origin: str
    flavor: Flavor

    def page(self, label: str, page: str) -> str:
        return self.file(label, f"{WIKI_FOLDER}/{page}")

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

    def url(self, path: str, heading: str = "") -> str:
        url = _relative_url(path, posixpath.dirname(self.origin))
        if not heading:
            return url
        fragment = (
            _obsidian_heading(heading) if self.flavor == "obsidian" else heading_slug(heading)
        )
        return f"{url}#{_encoded(fragment)}"


def linked_path(origin: str, url: str) -> str:
    """From the project, the path that `url` names in the file `origin` under wiki/."""
    return path_from(f"{WIKI_FOLDER}/{origin}", url)


def titled(linker: Linker, title: str, page: str) -> str:
    return linker.page(escape(title), page)


@lru_cache(maxsize=50_000)
def _relative_url(path: str, folder: str) -> str:
    # A stand-in root, deep enough for sources that lie above the project.
    project = "/" + "_/" * path.count("../")
    return _encoded(posixpath.relpath(project + path, f"{project}{WIKI_FOLDER}/{folder}"))


def _encoded(text: str) -> str:
    return _UNSAFE_IN_PATH.sub(lambda match: quote(match[0], safe=""), text)


def _obsidian_heading(heading: str) -> str:
    return " ".join(re.sub(r"[#|^\[\]:\\]|%%", " ", heading).split())
