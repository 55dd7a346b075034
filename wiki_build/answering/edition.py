"""A private copy of one generation, which threads can read for as long as they like."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

from wiki_build.answering.published import Published
from wiki_build.answering.results import Filters
from wiki_build.answering.scope import Scope
from wiki_build.build.targets import CARD
from wiki_build.errors import UsageError
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.publishing.page import Card
from wiki_build.text.language import fold

T = TypeVar("T")
_MOST_NAMED = 12


class Edition(Published):
    """No build waits for it, and none changes it."""

    def __init__(self, project: Project, ledger: Ledger | None = None) -> None:
        if ledger is None:
            with open_ledger(project.ledger_file) as original:
                ledger = original.copy()
        super().__init__(project, ledger)
        self.scope = Scope()
        self._derived: dict[Callable[[Edition], Any], Any] = {}
        self._lock = threading.RLock()

    @property
    def whole(self) -> "Edition":
        """The same with no scope. Nothing that only this has may reach the caller."""
        return self

    def derived(self, make: "Callable[[Edition], T]") -> T:
        """Something over the whole wiki, such as its link graph, made once for each edition."""
        if make not in self._derived:
            with self._lock:
                if make not in self._derived:
                    self._derived[make] = make(self)
        return cast(T, self._derived[make])

    @cached_property
    def cards(self) -> dict[str, Card]:
        """In the order of their paths."""
        by_path = sorted(self.pages, key=lambda page: self.pages[page].path)
        return {page: self.value(CARD, page) for page in by_path}

    @cached_property
    def ids(self) -> dict[str, str]:
        """By path."""
        return {record.path: page for page, record in self.pages.items()}

    def matching(self, filters: Filters) -> frozenset[str] | None:
        """The pages that the filters let through. None stands for all."""
        wanted = {
            "type": (_types, {fold(kind) for kind in filters.types}),
            "tag": (_tags, {fold(tag).lstrip("#") for tag in filters.tags}),
            "folder": (self._folders, {fold(self.project.relative(f)) for f in filters.folders}),
        }
        allowed = None
        for noun, (labels_of, chosen) in wanted.items():
            if not chosen:
                continue
            labels = {page: labels_of(card) for page, card in self.cards.items()}
            known = set().union(*labels.values())
            if chosen.isdisjoint(known):
                choices = ", ".join(sorted(known - {"."}, key=_shallow_first)[:_MOST_NAMED])
                raise UsageError(
                    f"No page has the {noun} {' or '.join(sorted(chosen))}. "
                    + (
                        f"Choose from those in use, such as: {choices}."
                        if known
                        else "None has one."
                    )
                )
            pages = frozenset(page for page in labels if not chosen.isdisjoint(labels[page]))
            allowed = pages if allowed is None else allowed & pages
        return allowed

    def _folders(self, card: Card) -> set[str]:
        """From the project, and from wiki/ or its source folder."""
        paths = (*card.sources, f"{WIKI_FOLDER}/{card.path}")
        tops = (*self.generation.source_folders, WIKI_FOLDER)
        forms = {path.removeprefix(f"{top}/") for path in paths for top in tops}
        return {".", *(above for path in (*paths, *forms) for above in _ancestry(fold(path)))}


class Editions:
    """Follows a project's builds."""

    def __init__(self) -> None:
        self._latest: Edition | None = None
        self._lock = threading.Lock()

    def newest(self, project: Project) -> Edition:
        with open_ledger(project.ledger_file) as ledger:
            generation = ledger.published()
        with self._lock:
            if self._latest is None or self._latest.generation != generation:
                self._latest = Edition(project)
            return self._latest


def _types(card: Card) -> set[str]:
    return {fold(card.type)}


def _tags(card: Card) -> set[str]:
    """A nested tag also counts as each of those above it."""
    return {above for tag in card.tags for above in _ancestry(fold(tag).lstrip("#"))}


def _ancestry(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _shallow_first(label: str) -> tuple[bool, int, str]:
    return "." in label.rpartition("/")[2], label.count("/"), label
