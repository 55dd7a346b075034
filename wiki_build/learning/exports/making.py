"""The files of an export, as data: a bundle with llms.txt, a skill, and a section of AGENTS.md.

The bundle is in the Open Knowledge Format 0.2, and needs no file outside it.
"""

import posixpath
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from math import ceil
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from wiki_build.answering.results import Page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_text
from wiki_build.ingest.converters.interface import document, heading
from wiki_build.ingest.scan import is_within
from wiki_build.learning.access import Access
from wiki_build.learning.exports.contents import Contents, url_from
from wiki_build.learning.exports.results import (
    AGENTS_FILE,
    BUNDLE_FOLDER,
    FORMATS,
    LLMS_FILE,
    SKILLS_FOLDER,
    Export,
    ExportedFile,
    ExportRequest,
)
from wiki_build.learning.exports.writing import marked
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
_MOST_ROWS = 200
_MAIN_PAGES = 30
_LONGEST_NAME, _LONGEST_NOTE = 40, 200
_SUMMARY = "Each page is about one subject, cites the lines of its sources, and links to others."
# Readers may skip the section of this name, which is the same in every language.
_OPTIONAL = "Optional"
_STATUS_OF_ENTRY = {"draft": "draft", "stale": "draft", "archived": "deprecated"}
_TEMPLATES = Path(__file__).parent / "templates"
_DEFAULT_NAME = "project-wiki"
_RESERVED = re.compile("claude|anthropic")
_LONGEST_STEM = 48
_LONGEST = 1000


# Lists of pages: the indexes and the log.


class Row(NamedTuple):
    # With its path in the bundle.
    page: Page
    created: str
    incoming_links: int


class Style(NamedTuple):
    heading_level: int
    bullet: str
    before_summary: str


_INDEX_STYLE, _LLMS_STYLE = Style(1, "*", " - "), Style(2, "-", ": ")


def _by_category(rows: Iterable[Row], language: Language) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (natural_order(row.page.title), row.page.path)):
        groups[one_line(row.page.category) or phrase(GENERAL, language)].append(row)
    return dict(sorted(groups.items(), key=lambda group: (natural_order(group[0]), group[0])))


def _sections(origin: str, rows: Iterable[Row], language: Language, style: Style) -> Iterator[str]:
    for category, members in _by_category(rows, language).items():
        is_reserved = style == _LLMS_STYLE and category.title() == _OPTIONAL
        yield heading(style.heading_level, f"{category} pages" if is_reserved else category)
        yield "\n".join(_page_entry(origin, row.page, style) for row in members)


def _page_entry(origin: str, page: Page, style: Style) -> str:
    summary = shorten(one_line(page.summary), _LONGEST_SUMMARY)
    return _entry(origin, page.title, page.path, summary, style)


def _entry(origin: str, title: str, path: str, note: str, style: Style) -> str:
    after = style.before_summary + escape(note) if note else ""
    return f"{style.bullet} {_link(origin, title, path)}{after}"


def _link(origin: str, title: str, path: str) -> str:
    return f"[{escape(one_line(title).translate(_NO_BRACKETS))}]({url_from(origin, path)})"


def _count(rows: Sequence[Row], language: Language) -> str:
    return phrase("Pages: {pages}", language, pages=len(rows))


def _indexes(title: str, rows: Sequence[Row], language: Language) -> dict[str, str]:
    folders: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        folders[posixpath.dirname(row.page.path)].append(row)
    at_top = _sections(INDEX, folders.pop("", []), language, _INDEX_STYLE)
    files, entries = {}, []
    for folder, own in sorted(folders.items()):
        path = f"{folder}/{INDEX}"
        files[path] = document(_sections(path, own, language, _INDEX_STYLE))
        entries.append(_entry(INDEX, folder, path, _count(own, language), _INDEX_STYLE))
    top = [heading(1, title) or "# Wiki", "\n".join(entries), *at_top]
    return files | {INDEX: document(['---\nokf_version: "0.2"\n---', *top])}


def _log(rows: Sequence[Row], language: Language) -> str:
    """From the pages' dates. The wiki's own log also names what is gone, or out of scope."""
    days: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        link = _link(LOG, row.page.title, row.page.path)
        days[row.created].append(f"* **Creation**: {link}")
        if row.page.updated > row.created:
            days[row.page.updated].append(f"* **Update**: {link}")
    entries = ("\n".join([f"## {day}", "", *days[day]]) for day in sorted(days, reverse=True))
    return document([f"# {phrase('Log', language)}", *entries])


# llms.txt: every page of a small wiki, or the main pages of a large one and lists of the rest.


def llms_files(title: str, rows: Sequence[Row], language: Language) -> dict[str, str]:
    files, sections = {}, list[str]()
    if len(rows) <= _MOST_ROWS:
        sections += _sections(LLMS_FILE, rows, language, _LLMS_STYLE)
    else:
        entries = []
        for number, part in enumerate(_parts(rows, language), 1):
            path, (name, note) = f"llms/{number}.txt", _described(part, language)
            listed = _sections(path, part, language, _LLMS_STYLE)
            files[path] = _llms_file(f"{title}: {name}", part, listed, language)
            entries.append(_entry(LLMS_FILE, name, path, note, _LLMS_STYLE))
        main = sorted(rows, key=lambda row: (-row.incoming_links, row.page.path))[:_MAIN_PAGES]
        most_linked = "\n".join(_page_entry(LLMS_FILE, row.page, _LLMS_STYLE) for row in main)
        sections += heading(2, phrase("Most linked pages", language)), most_linked
        sections += heading(2, phrase("All pages", language)), "\n".join(entries)
    others = (("Index", INDEX), ("Log", LOG))
    optional = (f"- {_link(LLMS_FILE, phrase(name, language), path)}" for name, path in others)
    sections += heading(2, _OPTIONAL), "\n".join(optional)
    return files | {LLMS_FILE: _llms_file(title, rows, sections, language)}


def _llms_file(title: str, rows: Sequence[Row], sections: Iterable[str], language: Language) -> str:
    top = [heading(1, title) or "# Wiki", f"> {phrase(_SUMMARY, language)}", _count(rows, language)]
    return document([*top, *sections])


def _parts(rows: Sequence[Row], language: Language) -> Iterator[list[Row]]:
    """Small categories share a part, and a large one is cut evenly, by title."""
    part: list[Row] = []
    for members in _by_category(rows, language).values():
        if part and len(part) + len(members) > _MOST_ROWS:
            yield part
            part = []
        if len(members) <= _MOST_ROWS:
            part += members
            continue
        length = ceil(len(members) / ceil(len(members) / _MOST_ROWS))
        yield from (members[start : start + length] for start in range(0, len(members), length))
    if part:
        yield part


def _described(part: list[Row], language: Language) -> tuple[str, str]:
    """A name by which to find a page in the order of the alphabet, and what the part covers."""
    groups = _by_category(part, language)
    if len(groups) > 1:
        name = _span([*groups])
        examples = sorted(groups, key=lambda category: -len(groups[category]))
    else:
        name = f"{_span([*groups])}: {_span([row.page.title for row in part])}"
        examples = [row.page.title for row in sorted(part, key=lambda row: -row.incoming_links)]
    return name, shorten(" · ".join([_count(part, language), *examples]), _LONGEST_NOTE)


def _span(names: list[str]) -> str:
    return " – ".join(dict.fromkeys(shorten(n, _LONGEST_NAME) for n in (names[0], names[-1])))


# The bundle itself.


def bundle_files(contents: Contents, title: str) -> dict[str, str | bytes]:
    snapshot, concepts, rows = contents.snapshot, {}, []
    links = (link for page in snapshot.cards for link in snapshot.value(links_of, page).links)
    incoming, maker = Counter(link.to for link in links), f"wiki-build/{version('wiki-build')}"
    for page in contents.pages.values():
        key, path = snapshot.ids[page.path], contents.path_of(page)
        concepts[path] = _concept(contents, page, maker)
        rows.append(Row(replace(page, path=path), snapshot.pages[key].created, incoming[key]))
    languages = Counter(detect_language(row.page.title + row.page.summary) for row in rows)
    language: Language = "zh" if languages["zh"] > languages["en"] else "en"
    lists = _indexes(title, rows, language) | llms_files(title, rows, language)
    return {**concepts, **contents.references, **lists, LOG: _log(rows, language)}


def _concept(contents: Contents, page: Page, maker: str) -> str:
    body = contents.text_in_bundle(page)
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
        "status": _status(contents, page),
        # The format wants a person's id for what a person wrote, and we know none.
        "generated": page.sources and {"by": maker, "at": f"{page.updated}T00:00:00Z"},
        "sources": sources,
    }
    written = dump_fields({key: value for key, value in fields.items() if value})
    return "\n".join(filter(None, (with_front_matter(written, ""), body, footnotes)))


def _status(contents: Contents, page: Page) -> str:
    """Without one, it counts as stable. A page of another type may only cite such a note."""
    for source in page.sources:
        if page.type == "decision" and is_superseded(source, page.tags):
            return "deprecated"
        if page.type == "experience" and is_within(source, EXPERIENCE_FOLDER):
            status = string_of(fields_of(contents.text_of(source)).get("status"))
            return _STATUS_OF_ENTRY.get(status.lower(), "")
    snapshot = contents.snapshot
    return "draft" if snapshot.value(claims_of, snapshot.ids[page.path]).is_stale else ""


# What an agent is told: the skill, and the section of AGENTS.md. No page's words are in them.


def skill_name(name: str) -> str:
    """Within what every validator accepts. Where letters are lost, a hash keeps names apart."""
    if not name.strip():
        return _DEFAULT_NAME
    letters = unicodedata.normalize("NFKD", name).lower()
    words = re.findall("[a-z0-9]+", _RESERVED.sub(" ", letters))
    stem = "-".join(word for word in words if word != "wiki")[:_LONGEST_STEM].strip("-")
    kept = len(stem.replace("-", "")) + len("wiki") * words.count("wiki")
    is_whole = stem and kept == sum(map(str.isalnum, letters))
    return "-".join(filter(None, (stem, "wiki", "" if is_whole else digest_text(name)[:6])))


def skill(name: str, project: str) -> str:
    return _filled("skill.md", name, project)


def section(name: str, project: str) -> str:
    return marked(name, _filled("agents.md", name, project))


def _filled(template: str, name: str, project: str) -> str:
    command = shlex.join(["wiki", "-C", project] if project else ["wiki"])
    return Template((_TEMPLATES / template).read_text("utf-8")).substitute(name=name, wiki=command)


# The export as a whole.


def make_export(access: Access, request: ExportRequest) -> Export:
    _check(request)
    formats, name = request.formats or FORMATS, skill_name(request.name)
    files = []
    if "skill" in formats:
        path = f"{SKILLS_FOLDER}/{name}/SKILL.md"
        files.append(ExportedFile("skill", path, skill(name, request.project)))
    if "agents" in formats:
        files.append(ExportedFile("agents", AGENTS_FILE, section(name, request.project)))
    if "bundle" not in formats:
        return Export(files, [], 0)
    bundle = bundle_export(access.snapshot(), request.name)
    return Export([*files, *bundle.files], bundle.warnings, bundle.generation)


def bundle_export(snapshot: Snapshot, name: str) -> Export:
    contents, title, files = Contents(snapshot), name.strip() or snapshot.project.root.name, []
    for path, content in sorted(bundle_files(contents, title).items()):
        text, data = (content, b"") if isinstance(content, str) else ("", content)
        files.append(ExportedFile("bundle", f"{BUNDLE_FOLDER}/{path}", text, data))
    return Export(files, contents.warnings, snapshot.generation.number)


def _check(request: ExportRequest) -> None:
    for kind in request.formats:
        if kind not in FORMATS:
            raise UsageError(f"There is no format {kind}. Choose from: {', '.join(FORMATS)}.")
    for what, text in (("name", request.name), ("project's path", request.project)):
        if len(text) > _LONGEST or not text.replace("\u3000", "").isprintable():
            raise UsageError(
                f"The {what} cannot stand in an export. Make it one line of plain text, within "
                f"{_LONGEST:,} characters."
            )
