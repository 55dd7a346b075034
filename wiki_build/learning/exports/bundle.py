"""The pages as a bundle in the Open Knowledge Format 0.2, which needs no file outside it."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from math import ceil
from typing import Any, NamedTuple

from wiki_build.answering.results import Page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.ingest.converters.interface import heading
from wiki_build.ingest.scan import is_within
from wiki_build.learning.exports.contents import Address, Contents, Link, relinked, url_from
from wiki_build.learning.exports.results import LLMS_FILE
from wiki_build.pages.rendering.disk import INDEX, LOG
from wiki_build.pages.rendering.listings import natural_order
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.project import EXPERIENCE_FOLDER
from wiki_build.text.front_matter import dump_fields, fields_of, string_of, with_front_matter
from wiki_build.text.language import Language, detect_language, one_line, shorten
from wiki_build.text.markup import escape
from wiki_build.text.phrases import GENERAL, phrase

_LONGEST_SUMMARY = 200
# Simple readers of these lists end a title at its first closing bracket, escaped or not.
_NO_BRACKETS = str.maketrans("[]", "()")
# About 10,000 tokens.
MOST_ROWS = 200
_MAIN_PAGES = 30
_LONGEST_NAME, _LONGEST_NOTE = 40, 200
_SUMMARY = "Each page is about one subject, cites the lines of its sources, and links to others."
# Readers may skip the section of this name, which is the same in every language.
_OPTIONAL = "Optional"
_STATUS_OF_ENTRY = {"draft": "draft", "stale": "draft", "archived": "deprecated"}


# The rows of the bundle's indexes and of llms.txt.


class Row(NamedTuple):
    # With its path in the bundle.
    page: Page
    created: str
    incoming_links: int


def by_category(rows: Iterable[Row], language: Language) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (natural_order(row.page.title), row.page.path)):
        groups[one_line(row.page.category) or phrase(GENERAL, language)].append(row)
    return dict(sorted(groups.items(), key=lambda group: (natural_order(group[0]), group[0])))


def link_to(origin: str, title: str, path: str) -> str:
    return f"[{escape(one_line(title).translate(_NO_BRACKETS))}]({url_from(origin, path)})"


def summary_of(row: Row, separator: str) -> str:
    summary = escape(shorten(one_line(row.page.summary), _LONGEST_SUMMARY))
    return summary and separator + summary


# llms.txt: every page of a small wiki, or the main pages of a large one and lists of the rest.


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


# The bundle itself.


class Bundle:
    def __init__(self, snapshot: Snapshot, title: str) -> None:
        self._snapshot, self._title = snapshot, title
        self._contents = Contents(snapshot)
        self._maker = f"wiki-build/{version('wiki-build')}"
        self.warnings = self._contents.warnings
        incoming = Counter(
            link.to for page in snapshot.cards for link in snapshot.value(links_of, page).links
        )
        self._rows = []
        for page in self._contents.pages.values():
            key = snapshot.ids[page.path]
            listed = replace(page, path=self._contents.path_of(page))
            self._rows.append(Row(listed, snapshot.pages[key].created, incoming[key]))
        languages = Counter(detect_language(r.page.title + r.page.summary) for r in self._rows)
        self._language: Language = "zh" if languages["zh"] > languages["en"] else "en"

    def files(self) -> dict[str, str | bytes]:
        pages = self._contents.pages.values()
        concepts = {self._contents.path_of(page): self._concept(page) for page in pages}
        return {
            **concepts,
            **self._contents.references,
            **self._indexes(),
            LOG: self._log(),
            **llms_files(self._title, self._rows, self._language),
        }

    def _concept(self, page: Page) -> str:
        contents, lost = self._contents, set()

        def resolve(link: Link) -> Address:
            address = contents.address(page, link)
            lost.update([] if address.url else [link.target])
            return address

        body = relinked(page.text, resolve)
        if lost:
            self.warnings.append(
                f"{page.path}: links to what the bundle does not hold became text ({len(lost)})."
            )
        sources = [
            {"id": contents.source_id(page, source), "resource": url, "title": source}
            for source in page.sources
            if (url := contents.source_url(page, source))
        ]
        footnotes = "".join(
            f"[^{each['id']}]: [{escape(each['title'])}]({each['resource']})\n"
            for each in sources
            if f"[^{each['id']}]" in body
        )
        fields: dict[str, Any] = {
            "type": page.type,
            "title": one_line(page.title),
            "description": one_line(page.summary),
            "tags": [*map(one_line, page.tags)],
            "aliases": [*map(one_line, page.aliases)],
            "category": one_line(page.category),
            "status": self._status(page),
            # The format wants a person's id for what a person wrote, and we know none.
            "generated": page.sources and {"by": self._maker, "at": f"{page.updated}T00:00:00Z"},
            "sources": sources,
        }
        written = dump_fields({key: value for key, value in fields.items() if value})
        return "\n".join(filter(None, (with_front_matter(written, ""), body, footnotes)))

    def _status(self, page: Page) -> str:
        """Without one, it counts as stable. A page of another type may only cite such a note."""
        for source in page.sources:
            if page.type == "decision" and is_superseded(source, page.tags):
                return "deprecated"
            if page.type == "experience" and is_within(source, EXPERIENCE_FOLDER):
                status = string_of(fields_of(self._contents.text_of(source)).get("status"))
                return _STATUS_OF_ENTRY.get(status.lower(), "")
        return "draft" * self._snapshot.value(claims_of, self._snapshot.ids[page.path]).is_stale

    def _indexes(self) -> dict[str, str]:
        folders: dict[str, list[Row]] = defaultdict(list)
        for row in self._rows:
            folders[posixpath.dirname(row.page.path)].append(row)
        at_top = self._sections(INDEX, folders.pop("", []))
        files = {f"{name}/{INDEX}": rows for name, rows in sorted(folders.items())}
        entries = [
            f"* {link_to(INDEX, posixpath.dirname(path), path)} - "
            + phrase("Pages: {pages}", self._language, pages=len(rows))
            for path, rows in files.items()
        ]
        top = ['---\nokf_version: "0.2"\n---', heading(1, self._title) or "# Wiki"]
        texts = {path: self._sections(path, rows) for path, rows in files.items()}
        texts[INDEX] = [*top, "\n".join(entries), *at_top]
        return {path: "\n\n".join(filter(None, pieces)) + "\n" for path, pieces in texts.items()}

    def _sections(self, origin: str, rows: list[Row]) -> list[str]:
        pieces = []
        for category, members in by_category(rows, self._language).items():
            entries = (
                f"* {link_to(origin, row.page.title, row.page.path)}{summary_of(row, ' - ')}"
                for row in members
            )
            pieces += [heading(1, category), "\n".join(entries)]
        return pieces

    def _log(self) -> str:
        """From the pages' dates. The wiki's own log also names what is gone, or out of scope."""
        days: dict[str, list[str]] = defaultdict(list)
        for row in self._rows:
            link = link_to(LOG, row.page.title, row.page.path)
            days[row.created].append(f"* **Creation**: {link}")
            if row.page.updated > row.created:
                days[row.page.updated].append(f"* **Update**: {link}")
        entries = ("\n".join([f"## {day}", "", *days[day]]) for day in sorted(days, reverse=True))
        return "\n\n".join([f"# {phrase('Log', self._language)}", *entries]) + "\n"
