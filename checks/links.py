"""Check 6: every link, image, anchor and citation leads somewhere. The web is not asked."""

import posixpath
import re
from collections.abc import Container, Iterator

from checks.evidence import Evidence, OnDisk
from checks.listings import index_files
from checks.reading.markdown import PLACE, fragment_lines, labelled_lines, path_of_url, target_of
from checks.reading.page import Page
from checks.suite import Fact, at_most, equal, failure_at, present
from wiki_build.ingest.paths import original_path
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
from wiki_build.text.language import fold

_WEB = re.compile(r"\s*(?:[a-z][a-z0-9+.-]+:|//)", re.IGNORECASE)
_FIX = "Correct the link or restore its target; if a source has changed, run `wiki build`."


def in_page(evidence: Evidence, page: Page) -> Iterator[Fact]:
    places = [*page.cited, *((quote.row, quote.place) for quote in page.quotes)]
    yield from _target_facts(evidence, page, {(row, place.source) for row, place in places})
    for row, place in places:
        if evidence.exists(place.source):
            count = len(evidence.words.lines(place.source))
            reason = f"{place} is not within the {count} lines of that file."
            failure = failure_at(page, row, reason, _FIX)
            yield at_most(place.last, count, failure)
            yield at_most(1, min(place.first, place.last - place.first + 1), failure)
    for row in {row for row, _ in places}:
        for link in re.findall(PLACE, page.markdown.rows[row]):
            label, path, fragment = target_of(link, page.path)
            # A heading can look like one line, but hardly like a range.
            is_range = original_path(path) in page.sources and "-" in fragment
            if is_range and (lines := fragment_lines(fragment)):
                reason = f"the citation reads {label}, but leads to {fragment}."
                yield equal(lines, labelled_lines(label), failure_at(page, row, reason, _FIX))


def in_index(disk: OnDisk) -> Iterator[Fact]:
    for path in (*index_files(disk), *disk.guides):
        yield from _target_facts(disk, disk.page(path), ())


def _target_facts(
    evidence: Evidence, page: Page, cited: Container[tuple[int, str]]
) -> Iterator[Fact]:
    """`cited` has the row and the source of each citation."""
    for row, path, fragment in targets(evidence, page):
        exists, source = evidence.exists(path), original_path(path)
        yield present(exists, no_target(page, row, path))
        # An author's fragment for another kind of file, such as a PDF's page, is not known.
        is_heading = source.startswith(f"{WIKI_FOLDER}/") and path.endswith(".md")
        is_heading |= (row, source) in cited and not fragment_lines(fragment)
        if exists and fragment and is_heading and (anchors := evidence.anchors(path)):
            reason = f"{path} has no heading “{fragment}”."
            yield present(anchors.has(fragment), failure_at(page, row, reason, _FIX))


def no_target(page: Page, row: int, path: str) -> Failure:
    return failure_at(page, row, f"there is no {path}.", _FIX)


def targets(evidence: Evidence, page: Page) -> Iterator[tuple[int, str, str]]:
    """Of each link that is not to the web: its row, its path from the project, and its fragment."""
    for target, is_wikilink, row in page.markdown.links():
        if not is_wikilink and not _WEB.match(target):
            yield row, *path_of_url(target, page.path)
        elif is_wikilink and not (_WEB.match(target) and "://" in target):
            name, _, fragment = (part.strip() for part in target.partition("#"))
            yield row, _path_of_wikilink(evidence, name, f"{WIKI_FOLDER}/{page.path}"), fragment


def _path_of_wikilink(evidence: Evidence, name: str, origin: str) -> str:
    """It may give a whole path, one from its own folder, or only the end of one."""
    if not name:
        return origin
    names = (f"{name}.md", name)
    beside = (posixpath.normpath(f"{origin}/../{path}") for path in names)
    by_ending = (
        path
        for ending in names
        for path in evidence.files_by_name.get(fold(posixpath.basename(ending)), ())
        if fold(f"/{path}").endswith(fold(f"/{ending}"))
    )
    return next(filter(evidence.exists, (*names, *beside)), None) or next(by_ending, name)
