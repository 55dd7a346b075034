"""The pages as a bundle in the Open Knowledge Format 0.2, which needs no file outside it."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from wiki_build.answering.results import Page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.linking import links_of
from wiki_build.learning.exports.contents import Contents
from wiki_build.learning.exports.links import Address, Link, relinked
from wiki_build.learning.exports.listings import Row, by_category, link_to, summary_of
from wiki_build.learning.exports.llms import llms_files
from wiki_build.notes.decisions import is_superseded
from wiki_build.project import EXPERIENCE_FOLDER
from wiki_build.publishing.disk import INDEX, LOG
from wiki_build.readers.markup import heading
from wiki_build.sources.scan import is_within
from wiki_build.text.front_matter import dump_fields, fields_of, string_of, with_front_matter
from wiki_build.text.language import Language, detect_language, one_line
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

_STATUS_OF_ENTRY = {"draft": "draft", "stale": "draft", "archived": "deprecated"}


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
