"""`index.md`: every page by category, with its summary."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from wiki_build.pages.naming import free_path, wanted_path
from wiki_build.publishing.disk import INDEX, LOG, SCHEMA
from wiki_build.publishing.linking import Linker, titled
from wiki_build.publishing.page import Card
from wiki_build.publishing.seal import sealed
from wiki_build.settings import Flavor
from wiki_build.text.language import Language, fold
from wiki_build.text.markup import code_span, escape, escape_heading
from wiki_build.text.phrases import GENERAL, phrase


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
    categories: dict[str, list[IndexEntry]] = defaultdict(list)
    uncategorised = (GENERAL, phrase(GENERAL, "zh"))
    for entry in sorted(entries, key=lambda entry: entry.card.category in uncategorised):
        categories[entry.card.category].append(entry)
    linker = Linker(INDEX, flavor)
    sources = len({source for entry in entries for source in entry.card.sources})
    counts = phrase(
        "Pages: {pages} · Sources: {sources}", language, pages=len(entries), sources=sources
    )
    log, schema = phrase("Log", language), phrase("Schema", language)
    pieces = [
        f"# {phrase('Index', language)}",
        f"{counts} · {linker.page(log, LOG)} · {linker.page(schema, SCHEMA)}",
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
            rows.append(f"- {titled(linker, category, path)} — {count} · {' · '.join(tops)}")
        pieces.append("\n".join(rows))
    files[INDEX] = "\n\n".join(pieces)
    return {path: sealed(path, text) for path, text in files.items()}


def _rows(entries: Sequence[IndexEntry], file: str, flavor: Flavor, language: Language) -> str:
    titles = Counter(fold(entry.card.title) for entry in entries)
    return "\n".join(
        _row(entry, file, flavor, language, titles[fold(entry.card.title)] > 1) for entry in entries
    )


# One new summary has the whole index written again.
@lru_cache(maxsize=2**16)
def _row(entry: IndexEntry, file: str, flavor: Flavor, language: Language, has_twin: bool) -> str:
    card = entry.card
    link = titled(Linker(file, flavor), card.title, card.path)
    row = f"{'  ' * entry.depth}- {link} — {escape(card.summary)}"
    if aliases := [alias for alias in card.aliases if fold(alias) not in fold(card.title)]:
        row += phrase(" (also: {names})", language, names=escape(", ".join(aliases)))
    if has_twin and not entry.depth:
        row += f" ({code_span(next(iter(card.sources), card.path))})"
    return row
