"""Dead links that people typed under wiki/. They ask for a page, and are no fault of the build."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from checks.health.findings import Place
from checks.health.gaps import Wanted, described_names
from checks.on_disk import OnDisk
from checks.reading.page import Page
from checks.rules.links import link_facts
from wiki_build.answering.published import Published
from wiki_build.build.rules.rendering import page_of
from wiki_build.ledger.records import Failure
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import WikiFolder, is_page
from wiki_build.text.language import fold

_NO_TARGET = re.compile(r"there is no (.+)\.", re.DOTALL)


class TypedLink(NamedTuple):
    # As check 6 gives it, until a build has adopted the edit.
    failure: Failure
    # A path from the project, or a wikilink's name.
    target: str

    @property
    def could_be_citation(self) -> bool:
        return "/" in self.target and not self.target.startswith(f"{WIKI_FOLDER}/")


def dead_typed_links(published: Published) -> Iterator[TypedLink]:
    disk = OnDisk(published.project, published.ledger)
    notes, written = disk.notes, published.ledger.files.all()
    records = {r.path: r for r in published.pages.values() if r.origin != "person"}

    def has_typed_words(path: str, digest: str) -> bool:
        if path in records:
            return path in notes or digest != written.get(path)
        # With a seal it is a built page that was moved or copied.
        return not WikiFolder(published.project.wiki).seal(path)

    # Unlike the check, this reads people's own pages, and their words on the others.
    disk.notes = {}
    disk.page_paths = [
        path
        for path, digest in disk.survey.wiki_files.items()
        if is_page(path) and has_typed_words(path, digest)
    ]
    built = {
        path: _names_linked(
            Page(path, published.value(page_of, records[path].id).text, notes.get(path))
        )
        for path in disk.page_paths
        if path in records
    }
    for fact in link_facts(disk, ()):
        match = _NO_TARGET.fullmatch(fact.failure.reason) if fact.found != fact.wanted else None
        if match and _name(match[1]) not in built.get(fact.failure.path, ()):
            yield TypedLink(fact.failure, match[1])


def wanted_by_people(published: Published, links: list[TypedLink]) -> Iterator[Wanted]:
    described = described_names(published)
    for failure, target in links:
        # A wikilink may name a page by its title.
        if fold(target) not in described:
            yield Wanted(_name(target), Place.in_page(failure.path, failure.line))


def _names_linked(page: Page) -> set[str]:
    return {_name(unquote(re.split("[?#]", link.target)[0])) for link in page.markdown.links()}


def _name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")
