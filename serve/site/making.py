"""The files of a site, as data."""

import json
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import lxml.html
import msgspec

from serve.site.linking import Linker, span_id, url_from
from serve.viewer.routes import STATIC, PageView, contents, lines_html, view_page
from wiki_build.answering.browsing import graph
from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped import without_questions
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.themes import view_of
from wiki_build.errors import UsageError
from wiki_build.learning.exports.contents import page_paths
from wiki_build.learning.exports.refreshing import SITE_FILE, SiteSettings
from wiki_build.learning.exports.results import SITE_FOLDER, Export, ExportedFile
from wiki_build.pages.rendering.disk import INDEX, is_guides_place
from wiki_build.pages.rendering.overview import places
from wiki_build.pipeline.rules.rendering import listing_of
from wiki_build.project import Project
from wiki_build.search.rows import searchable
from wiki_build.text.language import commonest, detect_language, one_line
from wiki_build.text.phrases import phrase
from wiki_build.text.words import stem

_HOME, _LIST = "index.html", "pages.html"
# The views that scripts draw, each with its file.
_VIEWS = {"index": _LIST, "search": "search.html", "graph": "graph.html"}
_PARTS = ("body", "related", "cited")
_ANCHOR = re.compile(r'<\w[^<>]* data-anchor="([^"]*)"')
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (*_HEADINGS, "p", "li", "tr", "pre", "dt", "dd", "summary", "figcaption", "div")


def site_export(project: Project, settings: SiteSettings) -> Export:
    site = _Site(without_questions(Snapshot(project), Scope(settings.folders)), settings)
    files = []
    for path, content in sorted(site.files()):
        text, data = (content, b"") if isinstance(content, str) else ("", content)
        files.append(ExportedFile("site", f"{SITE_FOLDER}/{path}", text, data))
    return Export(files, site.linker.warnings, site.snapshot.generation.number)


class _Site:
    """Paths are those of wiki/, and files those of the site."""

    def __init__(self, snapshot: Snapshot, settings: SiteSettings) -> None:
        self.snapshot, self._settings = snapshot, settings
        self._pages: dict[str, PageView] = {}
        warnings = [] if snapshot.ids else ["The site has no pages."]
        for path in (*sorted(snapshot.ids), *snapshot.derived(view_of).texts):
            try:
                self._pages[path] = view_page(snapshot, path)
            except UsageError as error:
                warnings.append(f"A page was left out: {error}")
        reserved = (file.replace(".html", ".md") for file in _VIEWS.values())
        names = page_paths(snapshot, list(self._pages), reserved)
        self._files = {path: f"{name.removesuffix('.md')}.html" for path, name in names.items()}
        if (overview := places((), filter(is_guides_place, snapshot.ids))[0]) in self._files:
            self._files[overview] = _HOME
        lists = dict.fromkeys(snapshot.value(listing_of, INDEX), _LIST)
        anchors = {
            path: set(_ANCHOR.findall(page.body + page.related + page.cited))
            for path, page in self._pages.items()
        }
        self.linker = Linker(snapshot, lists | self._files, anchors, settings.whole_sources)
        self.linker.warnings += warnings
        self._language = commonest(map(_language, self._pages.values()))
        templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        source = (Path(__file__).parent / "page.html").read_text("utf-8")
        self._template = templates.from_string(source)

    def files(self) -> Iterator[tuple[str, str | bytes]]:
        rows = [row for row in contents(self.snapshot).pages if row.path in self._pages]
        rows = [replace(row, path=self._files[row.path]) for row in rows]
        by_file = {self._files[path]: page for path, page in self._pages.items()}
        words = _WordIndex()
        for file in dict.fromkeys((*(row.path for row in rows), *by_file)):
            yield from self._page(file, by_file[file], words)
        for path, source in self.linker.sources.items():
            lines, citing = source.rows(), {file: by_file[file].title for file in source.pages}
            language = detect_language("\n".join(line for _, line, _ in lines))
            shown = {"lines": lines, "citing": citing, "is_whole": source.is_whole}
            yield self._html(source.file, "source", path, language=language, **shown)
            quotes = {span_id(*at): self._quote(path, text) for at, text in source.cited.items()}
            yield _data(f"{source.file.removesuffix('.html')}", [path, quotes])
        for view, file in _VIEWS.items():
            yield self._html(file, view, "", rows=rows)
        if _HOME not in by_file:
            yield self._html(_HOME, "index", "", rows=rows)
        yield from self.linker.images.items()

        network, shards = graph(self.snapshot), words.shards()
        nodes = [replace(page, path=self._files.get(page.path, _LIST)) for page in network.pages]
        yield _data("graph", replace(network, pages=nodes))
        built = self.snapshot.generation.time[:10]
        yield _data("contents", {"pages": rows, "shards": len(shards), "built": built})
        yield from (_data(f"words/{number}", shard) for number, shard in enumerate(shards))
        sources = tuple(sorted({source for row in rows for source in row.sources}))
        record = msgspec.structs.replace(self._settings, sources=sources)
        yield SITE_FILE, msgspec.json.encode(record)
        yield "assets/site.css", _styles()
        yield "assets/site.js", _script()
        yield "assets/icon.svg", (STATIC / "icon.svg").read_bytes()

    def _page(self, file: str, page: PageView, words: "_WordIndex") -> Iterator[tuple[str, str]]:
        parts, ids = {}, set[str]()
        for part in _PARTS:
            tree = _parsed(getattr(page, part))
            self.linker.relink(tree, file, ids)
            if part == "body" and page.path in self.snapshot.ids:
                passages = _passages(tree)
                headings = (text for _, text, is_heading in passages if is_heading)
                names, text = (page.title, *page.aliases, *page.tags), (p[1] for p in passages)
                words.add(" ".join(names), " ".join(headings), " ".join(text))
                yield _data(f"text/{file.removesuffix('.html')}", passages)
            parts[part] = _written(tree)
        facts = {name: value for name, value in asdict(page).items() if name not in _PARTS}
        facts["path"] = file
        yield self._html(file, "page", page.title, language=_language(page), page=facts, **parts)

    def _quote(self, path: str, lines: list[str]) -> str:
        """For a citation's card. Links and images leave their words."""
        tree = _parsed(lines_html(self.snapshot, path, lines))
        for element in tree.xpath("//a | //img[@data-path]"):
            element.text = element.text or element.get("alt")
            element.drop_tag()
        return _written(tree)

    def _html(self, file: str, view: str, title: str, **values: Any) -> tuple[str, str]:
        values = {"language": self._language, "view": view, "title": title} | values
        say: Callable[[str], str] = partial(phrase, language=self._language)
        return file, self._template.render(
            values, name=self._settings.name, url=partial(url_from, file), say=say
        )


def _language(page: PageView) -> str:
    return detect_language(f"{page.title} {page.summary}")


def _parsed(html: str) -> lxml.html.HtmlElement:
    return lxml.html.fromstring(f"<main>{html}</main>", parser=lxml.html.HTMLParser(huge_tree=True))


def _written(tree: lxml.html.HtmlElement) -> str:
    html: str = lxml.html.tostring(tree, encoding="unicode")
    return html.removeprefix("<main>").removesuffix("</main>")


def _passages(tree: lxml.html.HtmlElement) -> list[tuple[str, str, bool]]:
    """Each block's id, which it is given if it has none, its words, and whether it is a heading."""
    pieces: dict[lxml.html.HtmlElement, list[str]] = {}
    for text in tree.xpath("//text()[not(ancestor::a[@class='cite'] or ancestor::annotation)]"):
        holder = text.getparent().getparent() if text.is_tail else text.getparent()
        block = holder if holder.tag in _BLOCKS else next(holder.iterancestors(*_BLOCKS), None)
        if block is not None:
            pieces.setdefault(block, []).append(text)
    found: list[tuple[str, str, bool]] = []
    for block, texts in pieces.items():
        if words := one_line("".join(texts)):
            block.set("id", block.get("id") or f"p_{len(found)}")
            found.append((block.get("id"), words, block.tag in _HEADINGS))
    return found


def _data(name: str, value: object) -> tuple[str, str]:
    """As a script, since a page that is opened from a disk can fetch nothing."""
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
    return f"data/{name}.js", f"document.currentScript.value={text};\n"


# The words of the pages, weighed by BM25 and cut into files, of which a search loads a few.

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_TITLE_WEIGHT, _HEADING_WEIGHT = 5, 2
_ENTRIES_IN_A_FILE = 5000
# By a stem and its spellings, with spaces between: page numbers and weights in turn.
Shard = dict[str, list[int]]


class _WordIndex:
    """static/search.js cuts a query and chooses a file in the same way."""

    def __init__(self) -> None:
        self._spellings: dict[str, set[str]] = defaultdict(set)
        self._counts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._lengths: list[int] = []

    def add(self, names: str, headings: str, text: str) -> None:
        """Pages are numbered as they come."""
        counts = Counter[str]()
        for part, weight in ((names, _TITLE_WEIGHT), (headings, _HEADING_WEIGHT), (text, 1)):
            plain = searchable(unicodedata.normalize("NFKC", part).lower())
            for word, count in Counter(re.findall(r"[^\W_]{1,40}", plain)).items():
                self._spellings[root := stem(word)].add(word)
                counts[root] += count * weight
        for root, count in counts.items():
            self._counts[root].append((len(self._lengths), count))
        self._lengths.append(counts.total())

    def shards(self) -> list[Shard]:
        size = sum(map(len, self._counts.values())) // _ENTRIES_IN_A_FILE + 1
        shards: list[Shard] = [{} for _ in range(size)]
        mean = sum(self._lengths) / max(len(self._lengths), 1)
        for root, counts in sorted(self._counts.items()):
            rarity = math.log(1 + (len(self._lengths) - len(counts) + 0.5) / (len(counts) + 0.5))
            entries: list[int] = []
            for page, count in counts:
                length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[page] / mean
                entries += page, math.ceil(20 * rarity * count / (count + _SATURATION * length))
            spellings = sorted({root, *self._spellings[root]})
            for word in spellings:
                # By two letters, so that a word's beginning leads to the same file.
                number = sum(ord(letter) * 31**n for n, letter in enumerate(word[:2]))
                shards[number % size][" ".join(spellings)] = entries
        return shards


# The viewer's styles as one file, and its modules as one script, which also runs from a disk.

_OWN = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import (?:\{([^}]*)\} from )?"([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(
    r"^export (?=(?:async )?(?:function\*?|const|class) \[?(\w+(?:, \w+)*))", re.MULTILINE
)
_VARIABLE = re.compile(r"^export let (\w+)", re.MULTILINE)


def _styles() -> str:
    names = re.findall(r'href="viewer/([^"]+\.css)"', (STATIC / "index.html").read_text("utf-8"))
    files = (*(STATIC / name for name in names), _OWN / "site.css")
    return "\n".join(file.read_text("utf-8") for file in files)


def _script() -> str:
    """Each module becomes a function, after those that it imports."""
    numbers: dict[Path, int] = {}
    pieces: list[str] = []
    # An importer must see a variable change, so these stand outside their modules.
    variables: list[str] = []

    def add(file: Path) -> str:
        def imported(match: re.Match[str]) -> str:
            module = add((file.parent / match[2]).resolve())
            names = (name.strip().replace(" as ", ": ") for name in (match[1] or "").split(","))
            constants = (name for name in names if name and name not in variables)
            return f"const {{ {', '.join(constants)} }} = {module};"

        if file not in numbers:
            numbers[file] = len(numbers)
            text = _IMPORT.sub(imported, file.read_text("utf-8"))
            variables.extend(_VARIABLE.findall(text))
            body, names = _VARIABLE.sub(r"\1", _EXPORT.sub("", text)), _EXPORT.findall(text)
            result = f"return {{ {', '.join(names)} }};"
            pieces.append(f"const module{numbers[file]} = (() => {{\n{body}\n{result}\n}})();")
        return f"module{numbers[file]}"

    add(_OWN / "main.js")
    return "\n".join(['"use strict";\n{', *(f"let {name};" for name in variables), *pieces, "}\n"])
