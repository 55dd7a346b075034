"""The pages of a file of code: one for the module, and one for each public class."""

import posixpath
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.parsing.code.languages import LANGUAGES
from wiki_build.ingest.parsing.model import Block, Class, Module
from wiki_build.pages.cutting import Cut, split_giant
from wiki_build.pages.titles import in_context
from wiki_build.text.phrases import listed
from wiki_build.text.words import commonness

# Folders that say where code is kept, and nothing of what it is.
SOURCE_ROOTS = {"src", "lib", "source", "sources", "include", "site-packages"}
_VERSION = re.compile(r"[-_@]v?\d+\.\d.*")
_TEST_FOLDER = re.compile(r"tests?|__tests__|specs?|testdata|.*\.(unit)?tests?", re.IGNORECASE)
_TEST_FILE = re.compile(r"test_.*|conftest|tests|.*[_.](test|unittest)|.*\.spec|.*[a-z]Tests?")
CodeKind = Literal["", "module", "class", "test"]
# On the Zipf scale. A class named by a word as common as "client" needs its module beside it.
EVERYDAY = 3.8
_MOST_NAMED = 4
_HAVE_MODULES = ("python", "javascript", "typescript", "tsx", "rust")


# What a file of code is called, and whether it is a test, from its path alone.


def is_test(place: str) -> bool:
    *folders, name = posixpath.splitext(place)[0].split("/")
    return bool(_TEST_FILE.fullmatch(name)) or any(map(_TEST_FOLDER.fullmatch, folders))


def without_version(folder: str) -> str:
    return _VERSION.sub("", folder)


def module_names(place: str, language: str) -> list[str]:
    """Its title, and then other names for it. `place` is its path within its source folder."""
    *folders, file = place.split("/")
    stem = posixpath.splitext(file)[0]
    if language == "python" and (parts := _python_parts(folders, stem)):
        return [".".join(parts[start:]) for start in range(max(1, len(parts) - 1))]
    if language == "rust" and "src" in folders[1:]:
        root = len(folders) - 1 - folders[::-1].index("src")
        crate = without_version(folders[root - 1]).replace("-", "_")
        own = [] if stem in ("lib", "mod") else [stem]
        return ["::".join([crate, *folders[root + 1 :], *own])]
    telling = [without_version(folder) for folder in folders if folder not in SOURCE_ROOTS]
    return ["/".join([*telling[-2:], file])]


def _python_parts(folders: list[str], stem: str) -> list[str]:
    """Empty for a script that stands in no package."""
    parts: list[str] = []
    for folder in reversed(folders):
        # A repository is often named after the package in it.
        if folder in SOURCE_ROOTS or not folder.isidentifier() or parts[:1] == [folder]:
            break
        parts.insert(0, folder)
    return [*parts, stem][: -1 if stem == "__init__" else None] if parts else []


# The pages.


class CodeTopic(Struct, frozen=True):
    kind: CodeKind
    # The class that it is about; or, for a module, its other definitions.
    defines: tuple[str, ...] = ()
    # Those of the names in its code that may be imported, or be classes.
    uses: tuple[str, ...] = ()
    # A summary, if its author gave none.
    gloss: str = ""
    # Blocks of classes' pages that a module's page shows too, each with that page's number.
    borrowed: tuple[tuple[int, int], ...] = ()


class CodePage(NamedTuple):
    cut: Cut
    aliases: tuple[str, ...]
    topic: CodeTopic


def code_pages(blocks: Sequence[Block], module: Module, place: str, limit: int) -> list[CodePage]:
    """A cut's heading is its page's title."""
    title, *aliases = module_names(place, module.language)
    own = list(range(module.classes[0].start if module.classes else len(blocks)))
    language = LANGUAGES[module.language].title
    if is_test(place):
        topic = CodeTopic("test", gloss=_gloss(f"{language} tests", "in", module.defines))
        pages = [CodePage(Cut(title, (), None, None, list(range(len(blocks)))), (), topic)]
    elif module.is_one_class:
        page = _class_page(blocks, module.classes[0], module, title)
        body = page.cut.blocks
        members = next((n for n, at in enumerate(body) if blocks[at].kind == "heading"), len(body))
        body[members:members] = own
        page.cut.place, page.cut.parent = (), None
        pages = [page]
    else:
        pages = [_class_page(blocks, each, module, title) for each in module.classes]
        borrowed = {
            at: number
            for number, page in enumerate(pages, 1)
            for at in (module.classes[number - 1].start, _opening(blocks, page.cut.blocks))
        }
        classes = {each.name for each in module.classes}
        gloss = "" if _is_documented(blocks, own) else _module_gloss(module)
        defines = tuple(name for name in module.defines if name not in classes)
        # The classes stand before the functions, so that they stay on the module's first page.
        first = next((at for at in own if blocks[at].kind == "heading"), len(own))
        cut = Cut(title, (), None, None, [*own[:first], *borrowed, *own[first:]])
        topic = CodeTopic("module", defines, gloss=gloss, borrowed=tuple(borrowed.items()))
        pages.insert(0, CodePage(cut, tuple(aliases), topic))
    return _within_limit(pages, blocks, module, limit)


def _class_page(blocks: Sequence[Block], one: Class, module: Module, home: str) -> CodePage:
    qualified = {"python": f"{home}.{one.name}", "rust": f"{home}::{one.name}"}.get(module.language)
    if "/" in home and module.language in ("python", "rust"):
        qualified = None
    qualified = f"{module.package}.{one.name}" if module.package else qualified
    is_everyday = commonness(one.name) >= EVERYDAY or len(one.name) < 3
    title = (qualified or f"{one.name} ({home})") if is_everyday else one.name
    body = list(range(one.start + 1, one.end))
    headings = [blocks[at].text for at in body if blocks[at].kind == "heading"]
    methods = [heading.removesuffix("()") for heading in headings if " " not in heading]
    kind = f"A {LANGUAGES[module.language].title} type in {home}"
    gloss = "" if _is_documented(blocks, body) else _gloss(kind, "with", methods)
    aliases = (qualified,) if qualified and qualified != title else ()
    cut = Cut(title, (one.name,), 0, one.start, body)
    return CodePage(cut, aliases, CodeTopic("class", (one.name,), gloss=gloss))


def _within_limit(
    pages: list[CodePage], blocks: Sequence[Block], module: Module, limit: int
) -> list[CodePage]:
    cuts = [page.cut for page in pages]
    for number in range(len(pages)):
        split_giant(number, cuts, blocks, limit)
    for cut in cuts[len(pages) :]:
        whole = pages[cut.parent or 0]
        cut.heading = in_context(cut.heading, whole.cut.heading)
        if cut.heading_block is not None:  # Here the title does not say which function comes first.
            cut.blocks, cut.heading_block = [cut.heading_block, *cut.blocks], None
        names = [blocks[at].text.removesuffix("()") for at in cut.blocks if blocks[at].level]
        gloss = _gloss(f"More of {whole.cut.heading}", "with", names)
        pages.append(CodePage(cut, (), replace(whole.topic, defines=(), gloss=gloss)))
    imported = {name for each in module.imports for name in each.names}
    return [
        page._replace(topic=replace(page.topic, uses=_uses(blocks, page, imported)))
        for page in pages
    ]


def _uses(blocks: Sequence[Block], page: CodePage, imported: set[str]) -> tuple[str, ...]:
    borrowed = dict(page.topic.borrowed)
    own = (blocks[at] for at in page.cut.blocks if at not in borrowed)
    code = " ".join(block.text for block in own if block.kind == "code")
    names = set(re.findall(r"[^\W\d]\w*", code))
    return tuple(sorted(name for name in names if name in imported or name[0].isupper()))


def _opening(blocks: Sequence[Block], body: list[int]) -> int:
    """A class's first paragraph, or else its declaration."""
    return next((at for at in _intro(blocks, body) if blocks[at].kind == "paragraph"), body[0])


def _intro(blocks: Sequence[Block], body: list[int]) -> list[int]:
    return body[: next((n for n, at in enumerate(body) if blocks[at].level), len(body))]


def _is_documented(blocks: Sequence[Block], body: list[int]) -> bool:
    return any(blocks[at].kind == "paragraph" for at in _intro(blocks, body))


def _module_gloss(module: Module) -> str:
    unit = "module" if module.language in _HAVE_MODULES else "file"
    subject = f"A {LANGUAGES[module.language].title} {unit}"
    imported = [name for each in module.imports if each.module[:1] == "." for name in each.names]
    if any(imported) and all(name.startswith("_") for name in module.defines):
        return _gloss(subject, "that imports", [*filter(None, imported)])
    return _gloss(subject, "that defines", module.defines)


def _gloss(subject: str, joint: str, names: Sequence[str]) -> str:
    names = list(dict.fromkeys([name for name in names if not name.startswith("_")] or names))
    rest = len(names) - _MOST_NAMED
    shown = [*names[:_MOST_NAMED], f"{rest} more"] if rest > 1 else names
    return f"{subject} {joint} {listed(shown, 'en')}." if names else f"{subject}."
