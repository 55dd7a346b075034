"""The files about the wiki itself: `index.md`, `SCHEMA.md` and `log.md`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import accumulate
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import Struct

from wiki_build.ingest.tracking import SourceChanges
from wiki_build.pages.naming import free_path, wanted_path
from wiki_build.pages.rendering.disk import INDEX, LOG, SCHEMA
from wiki_build.pages.rendering.linking import Linker
from wiki_build.pages.rendering.page import RELATED, SOURCES, Card
from wiki_build.pages.rendering.seal import sealed, unsealed
from wiki_build.settings import Flavor, PageType
from wiki_build.store.records import CheckResult
from wiki_build.text.language import Language, fold
from wiki_build.text.markup import code_span, escape, escape_heading
from wiki_build.text.phrases import GENERAL, phrase

# Titles and file names of a page that stands for its folder.
FRONT = re.compile(r"_?index|readme|home|overview|about|introduction|概述|总览|首页|简介")
_TEXT = """\
# Schema

This wiki is compiled from its sources by `wiki build`. To change what a page says, edit the source
that it cites, or type into the page: the next build keeps the edit in `notes/edits/`, and the rest
of the page goes on following its sources.

## Page types

| type | folder | sections | in Chinese |
|---|---|---|---|
{types}

Sections come in this order, and an empty one is left out. Headings for topics sit below them.
Every page ends with Related and Sources.

## Front matter

| field | meaning |
|---|---|
| `title`, `aliases` | the page's name, and its other names |
| `former_titles` | those of the aliases that were its title, if it was renamed |
| `type` | one of the types above |
| `tags` | the source's tags and the writer model's, or else the category |
| `sources` | the files that the page rests on, from the project's root; none if a person wrote it |
| `created`, `updated` | when the page first appeared, and when what it says last changed |
| `summary` | the source's description, the writer model's, or else the page's opening |
| `category` | where the index lists it |
| `linked_pages` | the pages that it links to under Related, or shows as its sections |
| `confidence` | its claims' mean: 1 if quoted or confirmed, 0.8 if restated, 0.4 if disputed |

## Citations and links

Each statement, list, table and code block is followed by its lines in the source, as in `(L10–14)`.
A page in a model's words has them raised, and Sources ends with the sources' own words, folded.
Text with no citation, or marked `(edited from L10)`, is a person's own.
Each link under Related gives the reason to follow it.

## Other files

| file | holds |
|---|---|
| `overview.md`, `topics/` | what the wiki covers and where to start; a hub for each topic |
| `index.md` | every page by category, as `- [title](path) — summary` |
| `log.md` | what each build changed, the newest first |
| `meta/pages.json` | `path`, `title`, `type`, `aliases`, `summary`, `tags`, `category`, `sources` |
| `meta/links.json` | `from`, `to`, `kind`, `relation`, `reason`, `confidence` |
| `meta/sources.json` | `path`, `hash`, `names`; or what code has `lost`, and what it `became` |

A link's kind is similarity, entity or hierarchy. Its relation is related, child or background.

The comment that ends each Markdown file is a checksum, by which a build tells its own files from
edited ones.
"""


class IndexEntry(Struct, frozen=True):
    card: Card
    # How far down its source's heading tree the page is.
    depth: int


def natural_order(path: str) -> list[tuple[int, str]]:
    """Chapter 2 before chapter 10."""
    pieces = re.findall(r"([0-9]{1,9})|([^0-9]+)", fold(path))
    return [(int(number), "") if number else (10**9, text) for number, text in pieces]


def render_index(
    entries: Sequence[IndexEntry], language: Language, flavor: Flavor, split_above: int
) -> dict[str, str]:
    """The index files by path. Entries come in the order of their sources, parents first."""
    categories = _by_category(entries, language)
    linker = Linker(INDEX, flavor)
    sources = len({source for entry in entries for source in entry.card.sources})
    counts = phrase(
        "Pages: {pages} · Sources: {sources}", language, pages=len(entries), sources=sources
    )
    log, schema = phrase("Log", language), phrase("Schema", language)
    pieces = [
        f"# {phrase('Index', language)}",
        f"{counts} · {linker.titled(log, LOG)} · {linker.titled(schema, SCHEMA)}",
    ]
    files = {}
    if len(entries) <= split_above or len(categories) == 1:
        for category, members in categories.items():
            pieces += [f"## {escape_heading(category)}", _rows(members, INDEX, flavor, language)]
    else:
        rows = []
        taken: set[str] = set()
        for category, members in categories.items():
            path = free_path(wanted_path(category, "index"), "", taken)
            listing = _rows(members, path, flavor, language)
            files[path] = f"# {escape_heading(category)}\n\n{listing}"
            count = phrase("Pages: {pages}", language, pages=len(members))
            tops = [escape(entry.card.title) for entry in members if entry.depth == 0][:5]
            rows.append(f"- {linker.titled(category, path)} — {count} · {' · '.join(tops)}")
        pieces.append("\n".join(rows))
    files[INDEX] = "\n\n".join(pieces)
    return {path: sealed(path, text) for path, text in files.items()}


def _by_category(entries: Sequence[IndexEntry], language: Language) -> dict[str, list[IndexEntry]]:
    """Each before those below it, and with its front page first.

    The pages that have no category come last, unless one of them is the front page of all.
    """
    fronts: dict[str, list[IndexEntry]] = defaultdict(list)
    others: dict[str, list[IndexEntry]] = defaultdict(list)
    is_front = False
    for entry in entries:
        if not entry.depth:
            is_front = any(map(_is_front, entry.card.sources[:1]))
        (fronts if is_front else others)[entry.card.category].append(entry)
    uncategorised = (GENERAL, phrase(GENERAL, "zh"), phrase(GENERAL, language))
    ranks: dict[str, int] = {}

    def place(category: str) -> list[int]:
        if category in uncategorised:
            return [-1 if category in fronts else 1]
        above = accumulate(category.split(" / "), "{} / {}".format)
        return [0, *(ranks.setdefault(each, len(ranks)) for each in above)]

    names = sorted(dict.fromkeys(entry.card.category for entry in entries), key=place)
    return {name: fronts[name] + others[name] for name in names}


@lru_cache(maxsize=2**16)
def _is_front(source: str) -> bool:
    return bool(FRONT.fullmatch(fold(PurePosixPath(source).stem)))


def _rows(entries: Sequence[IndexEntry], file: str, flavor: Flavor, language: Language) -> str:
    titles = Counter(fold(entry.card.title) for entry in entries)
    return "\n".join(
        _row(entry, file, flavor, language, titles[fold(entry.card.title)] > 1) for entry in entries
    )


# One new summary has the whole index written again.
@lru_cache(maxsize=2**16)
def _row(entry: IndexEntry, file: str, flavor: Flavor, language: Language, has_twin: bool) -> str:
    card = entry.card
    link = Linker(file, flavor).titled(card.title, card.path)
    row = f"{'  ' * entry.depth}- {link} — {escape(card.summary)}"
    if aliases := [alias for alias in card.aliases if fold(alias) not in fold(card.title)]:
        row += phrase(" (also: {names})", language, names=escape(", ".join(aliases)))
    if has_twin and not entry.depth:
        row += f" ({code_span(next(iter(card.sources), card.path))})"
    return row


def render_schema(types: Mapping[str, PageType]) -> str:
    rows = []
    for name, page_type in types.items():
        sections = (*page_type.sections, RELATED, SOURCES)
        chinese = "、".join(phrase(section, "zh") for section in sections)
        cells = (name, f"{page_type.folder}/", ", ".join(sections), chinese)
        rows.append("| " + " | ".join(escape(cell).replace("|", "\\|") for cell in cells) + " |")
    return sealed(SCHEMA, _TEXT.format(types="\n".join(rows)))


# `log.md`: what each build changed, the newest first.
#
# Paths are code and not links: an old entry must not change, and what it names may be gone.


_HEADING = "# Log"
_MOST_NAMED = 20
_NAME = re.compile(r"(`+) ?(?P<name>.+?) ?\1(?!`)|\((?:private|forgotten)\)")


class PageChanges(NamedTuple):
    adopted: Sequence[str]
    written: Sequence[str]
    removed: Sequence[str]
    held: Sequence[str]


def log_entry(
    time: datetime,
    sources: SourceChanges,
    pages: PageChanges,
    verdict: str,
    written_back: Sequence[str] = (),
) -> str:
    moves = [f"{code_span(old)} → {code_span(new)}" for new, old in sources.moved.items()]
    lines = _lines("Ingest", "sources", map(code_span, sources.added))
    lines += _lines("Update", "sources", map(code_span, sources.changed))
    lines += _lines("Update by write-back", "sources", map(code_span, written_back))
    lines += _lines("Move", "sources", moves)
    lines += _lines("Remove", "sources", map(code_span, sources.removed))
    labels = ("Hand edits", "Pages written", "Pages removed", "Pages held")
    for label, paths in zip(labels, pages, strict=True):
        lines += _lines(label, "pages", map(code_span, paths))
    if verdict:
        lines.append(f"- **Checks**: {escape(verdict)}")
    body = "\n".join(lines)
    return f"## {time:%Y-%m-%d %H:%M}\n\n{body}"


def verdict_line(checks: Sequence[CheckResult], judged_by: str, rejected: int) -> str:
    """With no reasons: they may quote a source, whose words must be able to go."""
    failed = [f"{check.number} ({check.name})" for check in checks if not check.passed]
    line = f"failed {', '.join(failed)}" if failed else "all ten passed"
    line += f", by the rules and the judge ({judged_by})" if judged_by else "; only rules ran"
    return line + f"; the judge rejected {rejected} of the writer's statements" * bool(rejected)


def render_log(entries_oldest_first: Iterable[str]) -> str:
    return sealed(LOG, "\n\n".join([_HEADING, *reversed(list(entries_oldest_first))]))


def entries_in(log_text: str) -> list[str]:
    """The oldest first."""
    return [entry.strip() for entry in reversed(re.split(r"\n(?=## )", unsealed(log_text))[1:])]


def without_names(entry: str, is_private: Callable[[str], bool]) -> str:
    return _NAME.sub(lambda name: "(private)" if is_private(name["name"] or "") else name[0], entry)


def is_with_fewer_names(entry: str, earlier: str) -> bool:
    """As when another clone has taken a private or forgotten name out of it."""
    if _NAME.sub("", entry) != _NAME.sub("", earlier):
        return False
    pairs = zip(_NAME.finditer(entry), _NAME.finditer(earlier), strict=False)
    return all(now["name"] in (None, was["name"]) for now, was in pairs)


def _lines(label: str, noun: str, names: Iterable[str]) -> list[str]:
    if len(items := list(names)) <= 1:
        return [f"- **{label}**: {item}" for item in items]
    shown = items if noun == "sources" else items[:_MOST_NAMED]
    rest = [f"  - and {len(items) - len(shown)} more"] if len(items) > len(shown) else []
    return [f"- **{label}**: {len(items)} {noun}", *(f"  - {item}" for item in shown), *rest]
