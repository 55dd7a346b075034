"""One published generation, for reading."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar, cast

from wiki_build.answering.scope import Scope
from wiki_build.engine.results import Column, load_result, read_column
from wiki_build.engine.rules import Rule
from wiki_build.errors import UsageError, WikiError
from wiki_build.pages.rendering.page import Card
from wiki_build.pipeline.rules.composing import card_of
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.search.table import SearchTable
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.pinned import pinned_ledger
from wiki_build.store.records import PageRecord
from wiki_build.text.language import Language, Phrasebook, fold, tag_of

T = TypeVar("T")


class Published:
    def __init__(self, project: Project, ledger: Ledger) -> None:
        self.project = project
        self.ledger = ledger
        self.generation = ledger.published()
        self._values: dict[str, Any] = {}
        self._columns: dict[str, Column] = {}
        # Of an earlier generation, most of whose results are the same.
        self._earlier_columns: dict[str, Column] = {}
        if not self.generation.number:
            raise UsageError(f"Nothing has been built in {project.root} yet. Run `wiki build`.")

    def value(self, kind: Rule[T], item: str) -> T:
        if (key := kind.key(item)) not in self._values:
            read = self._columns[kind.name].values if kind.name in self._columns else {}
            self._values[key] = read[item] if item in read else load_result(self.ledger, kind, item)
        value: T = self._values[key]
        return value

    def values(self, kind: Rule[T], items: Iterable[str]) -> dict[str, T]:
        """For many: it reads all of their kind in one pass."""
        found = self._column(kind).values
        return {item: found[item] if item in found else self.value(kind, item) for item in items}

    def items_with(self, kind: Rule[Any]) -> Set[str]:
        return self._column(kind).digests.keys()

    def _column(self, kind: Rule[Any]) -> Column:
        if kind.name not in self._columns:
            earlier = self._earlier_columns.pop(kind.name, None)
            self._columns[kind.name] = read_column(
                self.ledger, kind.name, kind.result_type, earlier
            )
        return self._columns[kind.name]

    def source_path(self, source: str) -> str:
        """A person's words have a path in place of an id."""
        record = self.ledger.sources.get(source)
        return record.path if record else source

    def with_words(self, language: Language) -> Language:
        """For `phrase`, as the pages have it."""
        return self.phrasebooks.get(tag_of(language), language)

    @cached_property
    def phrasebooks(self) -> dict[str, Phrasebook]:
        return self.project.settings.phrasebooks(Decisions.load(self.ledger).phrases)

    def page_named(self, name: str) -> str | None:
        """The id of the page with that path, title or file name; or else that former title."""
        path = self.project.relative(name).removeprefix(f"{WIKI_FOLDER}/")
        found = [self.ids[path]] if path in self.ids else self._by_short_name.get(fold(name), [])
        renamed = (p for p, r in self.pages.items() if fold(name) in map(fold, r.titles[:-1]))
        found = found or list(renamed)
        if len(found) > 1:
            choices = ", ".join(sorted(self.pages[page].path for page in found))
            raise UsageError(f"Several pages are called {name}. Name one of: {choices}.")
        return found[0] if found else None

    def take_over(self, earlier: "Published") -> None:
        """What it has read and still holds. Nothing else of it is kept alive."""
        self._earlier_columns = earlier._earlier_columns | earlier._columns
        tables = {(g.search_table, g.search_files) for g in (self.generation, earlier.generation)}
        if len(tables) == 1 and "table" in vars(earlier):
            self.table = earlier.table

    @cached_property
    def pages(self) -> dict[str, PageRecord]:
        return self.ledger.pages.all()

    @cached_property
    def ids(self) -> dict[str, str]:
        """By path."""
        return {record.path: page for page, record in self.pages.items()}

    @cached_property
    def cards(self) -> dict[str, Card]:
        """In the order of their paths."""
        return self.values(card_of, sorted(self.pages, key=lambda page: self.pages[page].path))

    @cached_property
    def source_ids(self) -> dict[str, str]:
        """By path, of those that are there."""
        return {r.path: r.id for r in self.ledger.sources.all().values() if not r.removed}

    @cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for page, card in self.cards.items():
            file = card.path.rpartition("/")[2]
            names = (card.title, file, file.removesuffix(".md"), card.path.removesuffix(".md"))
            for name in set(map(fold, names)):
                found[name].append(page)
        return found

    @cached_property
    def table(self) -> SearchTable:
        if self.generation.search_recent and not self.generation.search_has_recent:
            raise WikiError(
                "The search index is from an earlier release, and lacks the latest pages. Run "
                "`wiki build` to bring it up to date."
            )
        folder = self.project.search_folder / self.generation.search_table
        return SearchTable(folder, self.generation.search_version)


@contextmanager
def open_published(project: Project) -> Iterator[Published]:
    """While this is open, a build's commit waits, so keep it short."""
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        yield Published(project, ledger)


class Snapshot(Published):
    """Threads can read it for as long as they like: no build waits for it, and none changes it."""

    def __init__(self, project: Project, ledger: Ledger | None = None) -> None:
        if ledger is None:
            with open_ledger(project.ledger_file) as original:
                # Only builds of the present format leave the rows that they change.
                can_pin = original.has_present_format() and original.published().number
                ledger = pinned_ledger(project.ledger_file) if can_pin else original.copy()
        super().__init__(project, ledger)
        self.scope = Scope()
        self._derived: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    @property
    def whole(self) -> "Snapshot":
        """The same with no scope. Nothing that only this has may reach the caller."""
        return self

    def derived(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(self, *arguments)`, such as the wiki's link graph, made once for each snapshot."""
        if (key := (make, arguments)) not in self._derived:
            with self._lock:
                if key not in self._derived:
                    self._derived[key] = make(self, *arguments)
        return cast(T, self._derived[key])


class Snapshots:
    """Follows a project's builds."""

    def __init__(self) -> None:
        self._latest: Snapshot | None = None
        self._state: object = None
        self._lock = threading.Lock()

    def newest(self, project: Project) -> Snapshot:
        with open_ledger(project.ledger_file) as ledger:
            # An old format has no changes to tell of.
            state = ledger.published(), ledger.has_present_format() and ledger.last_change()
        with self._lock:
            if self._latest is None or self._state != state:
                snapshot = Snapshot(project)
                if self._latest:
                    snapshot.take_over(self._latest)
                self._latest, self._state = snapshot, state
            return self._latest
