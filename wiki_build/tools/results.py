"""What adding, reviewing and correcting give back. A client imports this, so it stays light."""

from msgspec import Struct

from wiki_build.store.records import Problem


class Arrival(Struct, frozen=True):
    given: str
    path: str
    # Or else it was there already, with the same bytes.
    is_new: bool


class Arrivals(Struct):
    added: list[Arrival] = []
    refused: list[Problem] = []
    # By the path of each source that was replaced, where its old version is kept.
    old_versions: dict[str, str] = {}


class Uploaded(Arrivals):
    # Sources that have its name and other bytes. With any, nothing was saved.
    namesakes: list[str] = []


class Choice(Struct, frozen=True):
    """An item of the review list, as `ReviewItem` has it."""

    id: str
    kind: str
    path: str
    reason: str
    diff: str
    # What each does. One that is empty cannot be chosen.
    accepting: str
    rejecting: str


class Settled(Struct, frozen=True):
    ids: list[str]
    warnings: list[str]


class Draft(Struct, frozen=True):
    path: str
    # From its title to its last statement.
    text: str


class Edited(Struct, frozen=True):
    is_saved: bool
    path: str
    warnings: list[str] = []
    # If it was not saved: the page's newer text, and a diff of how that differs from the old.
    newer: str = ""
    diff: str = ""
    # The newer text with the caller's changes, unless their place in it is gone.
    merged: str | None = None
