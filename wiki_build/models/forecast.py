"""Correcting estimates by what a model has really read, written, thought and cost."""

from msgspec.structs import astuple, replace

from wiki_build.hashing import digest_value
from wiki_build.ledger.records import Measured, Usage
from wiki_build.settings import ModelSettings

# So many tokens count as having come out as estimated, so that one small call decides little.
_ASSUMED_TOKENS = 300
# Beyond this many calls, the earlier ones count half, since the model behind a name may change.
_MOST_CALLS = 200
# What a token of reply usually costs, in tokens of prompt.
_REPLY_WEIGHT = 5


class Forecast:
    def __init__(self, role: str, model: ModelSettings, history: dict[str, Measured]) -> None:
        """It adds what it learns to `history`."""
        self._history = history
        choices = [model.name, model.command, model.thinking, model.parameters]
        self._model = digest_value(choices)[:12]
        self._key = f"{role}:{self._model}"

    @property
    def _measured(self) -> Measured:
        return self._history.get(self._key, Measured())

    def learn(self, estimated: Usage, used: Usage) -> None:
        both = (self._measured.estimated + estimated, self._measured.used + used)
        is_full = both[1].calls >= _MOST_CALLS
        self._history[self._key] = Measured(*(map(_halved, both) if is_full else both))

    def corrected(self, usage: Usage, assumed_thinking: int) -> Usage:
        """`assumed_thinking` is for one call, until some have been measured."""
        estimated, used = self._measured.estimated, self._measured.used
        read = _ratio(used.prompt_tokens, estimated.prompt_tokens)
        written = _ratio(used.reply_tokens - used.thinking_tokens, estimated.reply_tokens)
        each = used.thinking_tokens / used.calls if used.calls else assumed_thinking
        thinking = round(usage.calls * each)
        prompt, reply = round(usage.prompt_tokens * read), round(usage.reply_tokens * written)
        return Usage(usage.calls, usage.prompt_chars, prompt, reply + thinking, 0, thinking)

    def prices(self) -> tuple[float | None, float | None]:
        """For a million tokens of prompt and of reply, as the costs so far suggest."""
        in_any_role = (m.used for key, m in [*self._history.items()] if key.endswith(self._model))
        used = sum(in_any_role, Usage())
        if not used.tokens:
            return None, None
        reading = used.cost * 1e6 / (used.prompt_tokens + _REPLY_WEIGHT * used.reply_tokens)
        return reading, reading * _REPLY_WEIGHT


def _ratio(used: int, estimated: int) -> float:
    return (used + _ASSUMED_TOKENS) / (estimated + _ASSUMED_TOKENS)


def _halved(usage: Usage) -> Usage:
    return replace(Usage(*(n // 2 for n in astuple(usage))), cost=usage.cost / 2)
