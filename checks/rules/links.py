"""Check 6: every link, image, anchor and citation leads somewhere. The web is not asked."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from checks.evidence import Evidence
from checks.reading.markdown import (
    PLACE,
    Link,
    fragment_lines,
    labelled_lines,
    path_of_url,
    target_of,
)
from checks.reading.page import Page
from checks.reading.source import Anchors
from checks.suite import Fact, at_most, equal, present
from wiki_build.ingest.paths import original_path
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
from wiki_build.text.language import fold

_WEB = re.compile(r"\s*(?:[a-z][a-z0-9+.-]+:|//)", re.IGNORECASE)
_FIX = "Correct the link or restore its target; if a source has changed, run `wiki build`."


def link_facts(evidence: Evidence, listings: Iterable[str]) -> Iterator[Fact]:
    links = _Links(evidence)
    for page in evidence.pages:
        yield from links.facts(page)
        yield from links.line_facts(page)
    for path in listings:
        yield from links.facts(evidence.page(path))


class _Links:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._exists = cache(evidence.exists)
        self._anchors = cache(self._read_anchors)

    def facts(self, page: Page) -> Iterator[Fact]:
        cited = {(row, place.source) for row, place in page.cited}
        cited |= {(quote.row, quote.place.source) for quote in page.quotes}
        for link in page.markdown.links():
            if _WEB.match(link.target) and (not link.is_wikilink or "://" in link.target):
                continue
            path, fragment = self._resolve(link, page.path)
            line, exists = page.line(link.row), self._exists(path)
            yield present(exists, Failure(page.path, line, f"there is no {path}.", _FIX))
            # An author's fragment for another kind of file, such as a PDF's page, is not known.
            source = original_path(path)
            is_heading = source.startswith(f"{WIKI_FOLDER}/") and path.endswith(".md")
            is_heading |= (link.row, source) in cited and not fragment_lines(fragment)
            if exists and fragment and is_heading and (anchors := self._anchors(path)):
                reason = f"{path} has no heading “{fragment}”."
                yield present(anchors.has(fragment), Failure(page.path, line, reason, _FIX))

    def line_facts(self, page: Page) -> Iterator[Fact]:
        places = [*page.cited, *((quote.row, quote.place) for quote in page.quotes)]
        for row, place in places:
            if self._exists(place.source):
                count = len(self._evidence.source_lines(place.source) or ())
                reason = f"{place} is not within the {count} lines of that file."
                failure = Failure(page.path, page.line(row), reason, _FIX)
                yield at_most(place.last, count, failure)
                yield at_most(1, min(place.first, place.last - place.first + 1), failure)
        for row in {row for row, _ in places}:
            for link in re.findall(PLACE, page.markdown.rows[row]):
                label, path, fragment = target_of(link, page.path)
                # A heading can look like one line, but hardly like a range.
                is_range = original_path(path) in page.sources and "-" in fragment
                if is_range and (lines := fragment_lines(fragment)):
                    reason = f"the citation reads {label}, but leads to {fragment}."
                    failure = Failure(page.path, page.line(row), reason, _FIX)
                    yield equal(lines, labelled_lines(label), failure)

    def _resolve(self, link: Link, origin: str) -> tuple[str, str]:
        if not link.is_wikilink:
            return path_of_url(link.target, origin)
        name, _, fragment = (part.strip() for part in link.target.partition("#"))
        if not name:
            return f"{WIKI_FOLDER}/{origin}", fragment
        names = (f"{name}.md", name)
        whole = (path for path in names if self._exists(path))
        beside = (posixpath.normpath(f"{WIKI_FOLDER}/{origin}/../{path}") for path in names)
        by_ending = (
            path
            for ending in names
            for path in self._by_name.get(fold(posixpath.basename(ending)), ())
            if fold(f"/{path}").endswith(fold(f"/{ending}"))
        )
        found = next(whole, None) or next(filter(self._exists, beside), None)
        return found or next(by_ending, name), fragment

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """A wikilink may give only the end of a path."""
        paths = defaultdict(list)
        pages = (f"{WIKI_FOLDER}/{path}" for path in self._evidence.wiki_files)
        for path in (*sorted(pages), *sorted(self._evidence.source_files)):
            paths[fold(posixpath.basename(path))].append(path)
        return paths

    def _read_anchors(self, path: str) -> Anchors | None:
        evidence, inside = self._evidence, path.removeprefix(f"{WIKI_FOLDER}/")
        text = evidence.source_text(path) if inside == path else evidence.wiki_text(inside)
        if text is None:
            return None
        # A person's change to a heading must not hold back the pages that link to it.
        if inside in evidence.notes:
            struck = (piece.text for piece in evidence.page(inside).struck)
            text = "\n\n".join([text, evidence.without_edits(inside), *struck])
        return Anchors(text)
