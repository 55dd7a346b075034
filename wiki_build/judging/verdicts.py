"""What a judge has ruled."""

from collections.abc import Iterable

from msgspec import Struct

from wiki_build.judging.instructions import ENTAILMENT, JUDGE
from wiki_build.writing.replies import ReplyKind, Stored


class Objection(Struct, frozen=True):
    """The judge failed a page on a check. It stands while the page says the same."""

    page: str
    says: str
    check: int
    reason: str


class Rulings(Struct, frozen=True, omit_defaults=True):
    # By the keys of cases; the rejected with the reason.
    accepted: tuple[str, ...] = ()
    rejected: dict[str, str] = {}
    objections: tuple[Objection, ...] = ()


RULINGS, LOCAL_RULINGS = ReplyKind(JUDGE, Rulings), ReplyKind(ENTAILMENT, Rulings)


class Verdicts:
    def __init__(self, stored: Iterable[Stored[Rulings]]) -> None:
        self._current: set[str] = set()
        self._reasons: dict[str, str] = {}
        self.objections: list[Objection] = []
        for each in sorted(stored, key=lambda each: not each.is_current):
            reasons = dict.fromkeys(each.value.accepted, "") | each.value.rejected
            for key, reason in reasons.items():
                self._reasons.setdefault(key, reason)
            if each.is_current:
                self._current.update(reasons)
                self.objections += each.value.objections
        self.has_rejections = any(self._reasons.values())

    def is_current(self, key: str) -> bool:
        return key in self._current

    def accepts(self, key: str) -> bool:
        """An earlier judge's verdict stands until the present one has ruled."""
        return self._reasons.get(key) == ""

    def objection(self, key: str) -> str:
        return self._reasons.get(key, "")
