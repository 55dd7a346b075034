"""The texts that a model has declined. They are stored, so that none is sent to it again."""

from msgspec import Struct

from wiki_build.hashing import digest_value
from wiki_build.ledger.records import ReplyRecord
from wiki_build.models.questions import Item
from wiki_build.settings import ModelSettings
from wiki_build.writing.replies import Replies, ReplyKind


class _Refusal(Struct, frozen=True):
    model: str
    # Of the kind of question and the text.
    key: str
    message: str


_REFUSALS = ReplyKind("refusal", _Refusal)


class Refusals:
    """Of one model, whatever its instructions were."""

    def __init__(self, replies: Replies, model: ModelSettings) -> None:
        self._model = digest_value([model.name, model.command])[:12]
        stored = (reply.value for reply in replies.of(_REFUSALS))
        self._messages = {each.key: each.message for each in stored if each.model == self._model}

    def of(self, kind: str, item: Item) -> str:
        """What the model said in declining it, or ""."""
        return self._messages.get(_key(kind, item), "") if self._messages else ""

    def add(self, kind: str, item: Item, message: str) -> ReplyRecord:
        refusal = _Refusal(self._model, _key(kind, item), message)
        self._messages[refusal.key] = message
        return _REFUSALS.record(self._model, item.sources, refusal)

    def version(self) -> object:
        return self._messages


def _key(kind: str, item: Item) -> str:
    # An item whose key is its place has a `wording`, which is the same wherever it moves.
    return digest_value([kind, getattr(item, "wording", item.key)])[:16]
