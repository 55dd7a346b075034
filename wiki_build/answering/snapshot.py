"""One generation, which threads can read for as long as they like."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from wiki_build.answering.published import Published
from wiki_build.answering.scope import Scope
from wiki_build.ledger.pinned import pinned_ledger
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project

T = TypeVar("T")


class Snapshot(Published):
    """No build waits for it, and none changes it."""

    def __init__(self, project: Project, ledger: Ledger | None = None) -> None:
        if ledger is None:
            with open_ledger(project.ledger_file) as original:
                # Only builds of the present format leave the rows that they change.
                can_pin = original.has_present_format() and original.published().number
                ledger = pinned_ledger(project.ledger_file) if can_pin else original.copy()
        super().__init__(project, ledger)
        self.scope = Scope()
        self._derived: dict[Callable[[Snapshot], Any], Any] = {}
        self._lock = threading.RLock()

    @property
    def whole(self) -> "Snapshot":
        """The same with no scope. Nothing that only this has may reach the caller."""
        return self

    def derived(self, make: "Callable[[Snapshot], T]") -> T:
        """Something over the whole wiki, such as its link graph, made once for each snapshot."""
        if make not in self._derived:
            with self._lock:
                if make not in self._derived:
                    self._derived[make] = make(self)
        return cast(T, self._derived[make])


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
