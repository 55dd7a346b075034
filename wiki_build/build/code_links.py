"""Part of stage 5: the ties of pages of code, by imports and by being mentioned."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from wiki_build.build.state import Build
from wiki_build.build.targets import WORDING
from wiki_build.links.imports import Found, ImportResolver
from wiki_build.links.reasons import Basis
from wiki_build.links.resolver import LinkableSource
from wiki_build.links.selection import Tie
from wiki_build.links.symbols import SymbolFinder
from wiki_build.sources.formats import is_code

# So that the pages which mention a class leave room for what it uses.
_MOST_DOCUMENTS = 3
_BASES: dict[str, Basis] = {"module": "imports", "class": "uses", "test": "tests"}


def code_ties(build: Build, sources: Mapping[str, LinkableSource]) -> dict[str, dict[str, Tie]]:
    """By the page that links, and the page that it links to. `sources` are by path."""
    paths = build.memory.whole("code", [*sources], lambda: [*filter(is_code, sources)])
    code = {path: sources[path] for path in paths}
    ties: dict[str, dict[str, Tie]] = defaultdict(dict)
    if not code:
        return ties
    names: dict[str, list[str]] = defaultdict(list)
    for source in code.values():
        for topic, page in zip(source.outline.topics, source.pages, strict=False):
            if topic.code and topic.code.kind != "test" and page in build.pages:
                names[page] += (topic.title, *topic.aliases, *topic.code.defines)
    resolver = ImportResolver({path: source.outline.code for path, source in code.items()})
    for path, source in code.items():
        for page, basis, (file, name) in _needs(path, source, resolver):
            if (other := _page_of(code[file], name)) in build.pages and other != page:
                before = ties[page].get(other, Tie(basis, ()))
                words = dict.fromkeys(filter(None, (*before.words, name)))
                ties[page][other] = Tie(before.basis, tuple(words))
    _add_mentions(build, build.memory.whole("symbols", names, lambda: SymbolFinder(names)), ties)
    for page, readme in _readmes(sources, code):
        if page in build.pages and readme in build.pages and page != readme:
            ties[page].setdefault(readme, Tie("project", ()))
    return ties


def _readmes(
    sources: Mapping[str, LinkableSource], code: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Each file's first page, and that of the nearest README above it which has code below it."""
    with_code = {folder for path in code for folder in PurePosixPath(path).parents}
    files = {
        PurePosixPath(path): own.pages[0] for path, own in sorted(sources.items()) if own.pages
    }
    readmes = {
        file.parent: page
        for file, page in files.items()
        if file.stem.lower() == "readme" and file.parent in with_code
    }
    for file, page in files.items():
        if folder := next((folder for folder in file.parents if folder in readmes), None):
            yield page, readmes[folder]


def _needs(
    path: str, source: LinkableSource, resolver: ImportResolver
) -> Iterator[tuple[str, Basis, Found]]:
    """A file's first page has all its imports, and the others those that their code names."""
    if not (module := source.outline.code):
        return
    imported = resolver.imported_by(path)
    known = resolver.in_reach_of(path) | {name: file for file, name in imported if name}
    known |= {each.name: path for each in module.classes}
    for topic, page in zip(source.outline.topics, source.pages, strict=False):
        assert topic.code
        used = [(known[name], name) for name in topic.code.uses if name in known]
        for found in (*(imported if topic.parent is None else ()), *used):
            if found[0] != path or topic.code.kind == "class":
                yield page, _BASES[topic.code.kind], found


def _page_of(source: LinkableSource, name: str) -> str:
    """The class's own, or else the module's."""
    topics = zip(source.outline.topics, source.pages, strict=False)
    own = (page for topic, page in topics if topic.code and name in topic.code.defines)
    return next(own, "".join(source.pages[:1]))


def _add_mentions(build: Build, finder: SymbolFinder, ties: dict[str, dict[str, Tie]]) -> None:
    documents = defaultdict(list)
    wordings = build.rebuilder.values(WORDING, build.pages)
    given = {page: (wording, finder) for page, wording in wordings.items()}
    mentions = build.memory.each("symbols", given, lambda page: finder.find(wordings[page]))
    for page, wording in wordings.items():
        for other, mention in mentions[page].items():
            if other != page:
                ties[page].setdefault(other, Tie("names", (mention.name, mention.under)))
            if other != page and not wording.code:
                documents[other].append((-mention.times, build.paths[page], page, mention))
    for page, found in documents.items():
        for _, _, document, mention in sorted(found)[:_MOST_DOCUMENTS]:
            ties[page].setdefault(document, Tie("named", (mention.name, mention.under)))
