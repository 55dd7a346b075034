"""The ties of pages of code, by imports and by being mentioned."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.ingest.formats import is_code
from wiki_build.ingest.parsing.model import Module
from wiki_build.links.imports import Found, ImportResolver
from wiki_build.links.mentions import Mention, SymbolFinder
from wiki_build.links.selection import Basis, Tie
from wiki_build.pages.outline import Topic
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.pipeline.rules.inputs import PAGES, SOURCES, index, page_path, rule, source_path
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.pipeline.rules.resolving import linkable_of

# So that the pages which mention a class leave room for what it uses.
_MOST_DOCUMENTS = 3
_BASES: dict[str, Basis] = {"module": "imports", "class": "uses", "test": "tests"}


class CodeFile(NamedTuple):
    path: str
    module: Module | None
    # By page, the names that it can be mentioned by.
    names: dict[str, list[str]]


class Imports(NamedTuple):
    resolver: ImportResolver
    # By path.
    sources: dict[str, str]


@rule(SOURCES)
def code_file_of(db: Database, source: str) -> CodeFile | None:
    if not is_code(path := source_path(db, source)):
        return None
    names: dict[str, list[str]] = defaultdict(list)
    for topic, page in _topics(db, source):
        if topic.code and topic.code.kind != "test" and db.maybe(PAGES, page):
            names[page] += (topic.title, *topic.aliases, *topic.code.defines)
    module = db.get(outline_of, source).code
    return CodeFile(path, module, dict(names))


@rule(ONCE, keeps="nothing")
def imports_of(db: Database, _: str) -> Imports:
    files = db.all(code_file_of)
    resolver = ImportResolver({file.path: file.module for file in files.values()})
    return Imports(resolver, {file.path: source for source, file in files.items()})


@rule(ONCE)
def symbols_of(db: Database, _: str) -> dict[str, str]:
    """Each name's page. A name that several define is nobody's."""
    bearers = defaultdict(set)
    for file in db.all(code_file_of).values():
        for page, names in file.names.items():
            for name in names:
                bearers[name].add(page)
    return {name: min(pages) for name, pages in bearers.items() if len(pages) == 1}


@index(SOURCES)
def needs_of(db: Database, source: str) -> dict[str, dict[str, Tie]]:
    """By the page that imports, and the page that it imports from."""
    ties: dict[str, dict[str, Tie]] = defaultdict(dict)
    if (file := db.maybe(code_file_of, source)) and file.module:
        imports = db.get(imports_of)
        for page, basis, (path, name) in _needs(
            db, source, file.path, file.module, imports.resolver
        ):
            other = _page_with(db, imports.sources[path], name)
            if other != page and db.maybe(PAGES, other) is not None:
                before = ties[page].get(other, Tie(basis, ()))
                words = dict.fromkeys(filter(None, (*before.words, name)))
                ties[page][other] = Tie(before.basis, tuple(words))
    return dict(ties)


@index(PAGES)
def named_code_of(db: Database, page: str) -> dict[str, tuple[Mention, bool]]:
    """By the page of code that it mentions: how, and whether it is code itself."""
    if not (symbols := db.get(symbols_of)):
        return {}
    wording = db.get(wording_of, page)
    found = SymbolFinder(symbols).find(wording).items()
    return {other: (mention, bool(wording.code)) for other, mention in found if other != page}


@index(ONCE)
def readmes_of(db: Database, _: str) -> dict[str, str]:
    """For each file's first page, that of the nearest README above it which has code below it."""
    with_code = {
        f for file in db.all(code_file_of).values() for f in PurePosixPath(file.path).parents
    }
    if not with_code:
        return {}
    records, linkable = db.all(SOURCES), db.all(linkable_of).items()
    firsts = sorted((records[source].path, own.pages[0]) for source, own in linkable if own.pages)
    files = {PurePosixPath(path): page for path, page in firsts}
    readmes = {
        file.parent: page
        for file, page in files.items()
        if file.stem.lower() == "readme" and file.parent in with_code
    }
    found: dict[str, str] = {}
    for file, page in files.items():
        readme = next((readmes[folder] for folder in file.parents if folder in readmes), page)
        found |= {page: readme} if readme != page and page not in found else {}
    return found


def ties_from(db: Database, page: str) -> dict[str, Tie]:
    """By the page that it links to."""
    if not db.get(has_code_of):
        return {}
    ties = {other: tie for own in db.find(needs_of, page).values() for other, tie in own.items()}
    for other, (mention, _) in db.get(named_code_of, page).items():
        ties.setdefault(other, Tie("names", (mention.name, mention.under)))
    documents = [
        (-mention.times, page_path(db, other), other, mention)
        for other, (mention, is_of_code) in db.find(named_code_of, page).items()
        if not is_of_code
    ]
    for _, _, other, mention in sorted(documents)[:_MOST_DOCUMENTS]:
        ties.setdefault(other, Tie("named", (mention.name, mention.under)))
    if (readme := db.entry(readmes_of, page)) and db.maybe(PAGES, readme):
        ties.setdefault(readme, Tie("project", ()))
    return ties


@rule(ONCE)
def has_code_of(db: Database, _: str) -> bool:
    return bool(db.all(code_file_of))


def _topics(db: Database, source: str) -> Iterator[tuple[Topic, str]]:
    return zip(db.get(outline_of, source).topics, db.get(linkable_of, source).pages, strict=False)


def _needs(
    db: Database, source: str, path: str, module: Module, resolver: ImportResolver
) -> Iterator[tuple[str, Basis, Found]]:
    """A file's first page has all its imports, and the others those that their code names."""
    imported = resolver.imported_by(path)
    known = resolver.in_reach_of(path) | {name: file for file, name in imported if name}
    known |= {each.name: path for each in module.classes}
    for topic, page in _topics(db, source):
        assert topic.code
        used = [(known[name], name) for name in topic.code.uses if name in known]
        for found in (*(imported if topic.parent is None else ()), *used):
            if found[0] != path or topic.code.kind == "class":
                yield page, _BASES[topic.code.kind], found


def _page_with(db: Database, source: str, name: str) -> str:
    """The class's own, or else the module's."""
    own = (page for topic, page in _topics(db, source) if topic.code and name in topic.code.defines)
    return next(own, "".join(db.get(linkable_of, source).pages[:1]))
