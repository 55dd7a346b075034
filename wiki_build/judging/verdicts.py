"""What a judge has ruled."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from wiki_build.judging.instructions import ENTAILMENT, JUDGE
from wiki_build.writing.replies import Replies, ReplyKind

# The key of the replies that fail whole pages.
_ON_PAGES = ""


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


class Verdict(NamedTuple):
    # Whether it is the present judge's. An earlier one's stands until that has ruled.
    is_current: bool = False
    is_accepted: bool = False
    objection: str = ""


def _keys(rulings: Rulings) -> Iterable[str]:
    return *rulings.accepted, *rulings.rejected, *[_ON_PAGES] * bool(rulings.objections)


RULINGS, LOCAL_RULINGS = ReplyKind(JUDGE, Rulings, _keys), ReplyKind(ENTAILMENT, Rulings, _keys)


class Verdicts:
    """As they are when it is made."""

    def __init__(self, replies: Replies) -> None:
        self.recipes = replies.recipes
        self.count = replies.count_of(JUDGE) + replies.count_of(ENTAILMENT)
        self._local, self._chat = replies.by_key(LOCAL_RULINGS), replies.by_key(RULINGS)

    def on(self, key: str) -> Verdict:
        if not (replies := self._local.get(key, ()) + self._chat.get(key, ())):
            return Verdict()
        reply = next((reply for reply in replies if reply.is_current), replies[0])
        objection = reply.stored.value.rejected.get(key, "")
        return Verdict(reply.is_current, not objection, objection)

    @property
    def objections(self) -> list[Objection]:
        replies = (reply for reply in self._chat.get(_ON_PAGES, ()) if reply.is_current)
        return [each for reply in replies for each in reply.stored.value.objections]
