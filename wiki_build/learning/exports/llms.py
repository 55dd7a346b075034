"""llms.txt: every page of a small wiki, or the main pages of a large one and lists of the rest."""

from collections.abc import Iterator, Sequence
from math import ceil

from wiki_build.learning.exports.listings import Row, by_category, link_to, summary_of
from wiki_build.learning.exports.results import LLMS_FILE
from wiki_build.publishing.disk import INDEX, LOG
from wiki_build.readers.markup import heading
from wiki_build.text.language import Language, shorten
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

# About 10,000 tokens.
MOST_ROWS = 200
_MAIN_PAGES = 30
_LONGEST_NAME, _LONGEST_NOTE = 40, 200
_SUMMARY = "Each page is about one subject, cites the lines of its sources, and links to others."
# Readers may skip the section of this name, which is the same in every language.
_OPTIONAL = "Optional"


def llms_files(title: str, rows: Sequence[Row], language: Language) -> dict[str, str]:
    files = {}
    if len(rows) <= MOST_ROWS:
        sections = _sections(LLMS_FILE, rows, language)
    else:
        entries = []
        for number, part in enumerate(_parts(rows, language), 1):
            path, (name, note) = f"llms/{number}.txt", _described(part, language)
            listed = _sections(path, part, language)
            files[path] = _document(f"{title}: {name}", part, listed, language)
            entries.append(f"- {link_to(LLMS_FILE, name, path)}: {escape(note)}")
        main = sorted(rows, key=lambda row: (-row.incoming_links, row.page.path))[:_MAIN_PAGES]
        sections = [
            *(heading(2, phrase("Most linked pages", language)), _entries(LLMS_FILE, main)),
            *(heading(2, phrase("All pages", language)), "\n".join(entries)),
        ]
    others = (("Index", INDEX), ("Log", LOG))
    optional = (f"- {link_to(LLMS_FILE, phrase(name, language), path)}" for name, path in others)
    sections += [heading(2, _OPTIONAL), "\n".join(optional)]
    return files | {LLMS_FILE: _document(title, rows, sections, language)}


def _document(title: str, rows: Sequence[Row], sections: list[str], language: Language) -> str:
    count = phrase("Pages: {pages}", language, pages=len(rows))
    top = [heading(1, title) or "# Wiki", f"> {phrase(_SUMMARY, language)}", count]
    return "\n\n".join([*top, *sections]) + "\n"


def _sections(origin: str, rows: Sequence[Row], language: Language) -> list[str]:
    pieces = []
    for category, members in by_category(rows, language).items():
        name = f"{category} pages" if category.title() == _OPTIONAL else category
        pieces += [heading(2, name), _entries(origin, members)]
    return pieces


def _entries(origin: str, rows: Sequence[Row]) -> str:
    return "\n".join(
        f"- {link_to(origin, row.page.title, row.page.path)}{summary_of(row, ': ')}" for row in rows
    )


def _parts(rows: Sequence[Row], language: Language) -> Iterator[list[Row]]:
    """Small categories share a part, and a large one is cut evenly, by title."""
    part: list[Row] = []
    for members in by_category(rows, language).values():
        if part and len(part) + len(members) > MOST_ROWS:
            yield part
            part = []
        if len(members) <= MOST_ROWS:
            part += members
            continue
        length = ceil(len(members) / ceil(len(members) / MOST_ROWS))
        yield from (members[start : start + length] for start in range(0, len(members), length))
    if part:
        yield part


def _described(part: list[Row], language: Language) -> tuple[str, str]:
    """A name by which to find a page in the order of the alphabet, and what the part covers."""
    groups = by_category(part, language)
    count = phrase("Pages: {pages}", language, pages=len(part))
    if len(groups) > 1:
        name = _span([*groups])
        examples = sorted(groups, key=lambda category: -len(groups[category]))
    else:
        name = f"{_span([*groups])}: {_span([row.page.title for row in part])}"
        examples = [row.page.title for row in sorted(part, key=lambda row: -row.incoming_links)]
    return name, shorten(" · ".join([count, *examples]), _LONGEST_NOTE)


def _span(names: list[str]) -> str:
    return " – ".join(dict.fromkeys(shorten(n, _LONGEST_NAME) for n in (names[0], names[-1])))
