"""Which of a snapshot's pages and sources a scope shows.

The wiki itself puts words of other files into some notes. These are hidden with those files.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from wiki_build.answering.scope import Scope
from wiki_build.answering.snapshot import Snapshot
from wiki_build.ingest.paths import is_decision, is_filed_answer, original_path
from wiki_build.pipeline.notes.answers import FiledAnswer, NotAnAnswerError, read_answer
from wiki_build.pipeline.notes.decisions import CONCERNS, SUPERSEDED_ON, SUPERSEDES
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import PageRecord
from wiki_build.text.links import file_links, path_from
from wiki_build.text.phrases import openings_of

_POINTERS = openings_of(CONCERNS, SUPERSEDES, SUPERSEDED_ON)


def hidden_decisions(notes: Mapping[str, str], scope: Scope) -> set[str]:
    """Of texts by path. Each has the titles of what it concerns, reverses or is reversed by."""
    named = {path: _named_by(path, text) for path, text in notes.items()}
    hidden = {path for path in notes if not all(map(scope.allows, (path, *named[path])))}
    while more := {path for path in notes.keys() - hidden if named[path] & hidden}:
        hidden |= more
    return hidden


def filed_answer(text: str) -> FiledAnswer:
    """One that cannot be read is on no page."""
    with suppress(NotAnAnswerError):
        return read_answer(text)
    return FiledAnswer()


def _named_by(path: str, text: str) -> set[str]:
    lines = (line for line in text.splitlines() if line.startswith(_POINTERS))
    links = (link for line in lines for link in file_links(line, in_code_too=True))
    return {path_from(path, link.name) for link in links if not link.is_wikilink}


class ScopeView:
    def __init__(self, whole: Snapshot, scope: Scope) -> None:
        self.whole, self.scope = whole, scope
        # By id, also of those that are gone.
        self.paths = {source: record.path for source, record in whole.ledger.sources.all().items()}
        texts = whole.ledger.texts
        self._answers = {
            source: filed_answer(texts.get(source) or "")
            for source, path in self.paths.items()
            if is_filed_answer(path)
        }
        decisions = {p: texts.get(s) or "" for s, p in self.paths.items() if is_decision(p)}
        self._hidden_decisions = hidden_decisions(decisions, scope)
        self.pages = self._pages()
        hidden = [record for page, record in whole.pages.items() if page not in self.pages]
        shown = {source for page in self.pages for source in whole.pages[page].sources}
        only_shown = shown.difference(*(record.sources for record in hidden))
        self.sources = {
            source
            for source, path in self.paths.items()
            if scope.allows(path) and path not in self._hidden_decisions
            if source not in self._answers or (source in only_shown and self._shows_host(source))
        }
        self.cited_sources = self.sources | shown
        self._hidden_pages = {f"{WIKI_FOLDER}/{record.path}" for record in hidden}
        self._known = set(self.paths.values())

    def hides_page(self, path: str) -> bool:
        """Paths start at the project."""
        return path in self._hidden_pages

    def hides_file(self, path: str) -> bool:
        """Of the files in wiki/, a copy goes with its original, and a listing is made anew."""
        path = original_path(path)
        is_page = path.startswith(f"{WIKI_FOLDER}/") and path.endswith(".md")
        if is_page:
            return self.hides_page(path)
        return path in self._hidden_decisions or not self.scope.allows(path)

    def is_source(self, path: str) -> bool:
        return path in self._known

    def _pages(self) -> frozenset[str]:
        """The parts of a long distilled page have their titles and aliases from all its sources."""
        wholes: dict[tuple[str, ...], list[PageRecord]] = defaultdict(list)
        for page, record in self.whole.pages.items():
            is_part = record.is_distilled and record.sources
            wholes[record.place[:1] if is_part else (page,)].append(record)
        shown = (records for records in wholes.values() if all(map(self._allows, records)))
        return frozenset(record.id for records in shown for record in records)

    def _allows(self, record: PageRecord) -> bool:
        """A page that has outlived its sources has none to be judged by, and so is hidden."""
        if record.origin == "person":
            return self.scope.allows(f"{WIKI_FOLDER}/{record.path}")
        paths = [self.paths[source] for source in record.sources]
        # A stale answer no longer cites what has changed, and is still about it.
        answers = (self._answers[source] for source in record.sources if source in self._answers)
        premises = (premise for answer in answers for premise in answer.premises)
        paths += [self.paths.get(p.source_id, p.source) for p in premises if not p.is_forgotten]
        return self.scope.allows_page(paths) and self._hidden_decisions.isdisjoint(paths)

    def _shows_host(self, note: str) -> bool:
        """A note keeps the name of the page that it was added to, also when that has gone."""
        answer = self._answers[note]
        return (
            not answer.page
            or answer.page_id in self.pages
            or (self.whole.ids.get(answer.page) in self.pages)
        )
