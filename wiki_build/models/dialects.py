"""The parts of a request that servers differ on, and what to send when one is rejected."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

_NAMES_LIMIT = re.compile(r"max_completion_tokens", re.IGNORECASE)
_NAMES_THINKING = re.compile(r"reasoning|think|effort", re.IGNORECASE)
_NAMES_FORMAT = re.compile(r"(response|output)[_ .](format|config)|json|schema|grammar", re.I)


@dataclass(frozen=True)
class Dialect:
    """Of each list, the first is sent and the rest are left to try. Then nothing is sent."""

    efforts: tuple[str, ...]
    formats: tuple[str, ...]
    limit_name: str = "max_tokens"

    @classmethod
    def of(cls, provider: str, entry: Mapping[str, Any], thinking: str) -> "Dialect":
        """`entry` is the model's in litellm's table."""
        efforts: tuple[str, ...] = () if thinking == "default" else (thinking,)
        if thinking == "off":
            # litellm leaves out "none" where it cannot be had, and the model then thinks fully.
            must_think = (
                entry.get("thinking_always_on")
                or entry.get("supports_none_reasoning_effort") is False
                or "none" not in entry.get("reasoning_effort_levels", ["none"])
            )
            efforts = ("low",) if must_think else ("none", "low")
        # litellm gives Anthropic the schema under a name that is being retired.
        second = "output_config" if provider == "anthropic" else "json_object"
        return cls(efforts, ("json_schema", second))

    @property
    def has_schema(self) -> bool:
        return self.formats[:1] not in ((), ("json_object",))

    def parameters(self, response_format: Mapping[str, Any], limit: int) -> dict[str, Any]:
        effort, shape = (next(iter(left), "") for left in (self.efforts, self.formats))
        sent: dict[str, Any] = {self.limit_name: limit}
        if effort:
            sent["reasoning_effort"] = effort
        if shape == "output_config":
            schema = {"type": "json_schema", "schema": response_format["json_schema"]["schema"]}
            # It takes the place of litellm's own, which would have held the effort.
            sent[shape] = {"format": schema} | (
                {} if effort in ("", "none") else {"effort": effort}
            )
        elif shape:
            sent["response_format"] = response_format if self.has_schema else {"type": shape}
        return sent

    def after(self, objection: str) -> "Dialect | None":
        """What to try next, if anything."""
        if _NAMES_LIMIT.search(objection) and self.limit_name == "max_tokens":
            return replace(self, limit_name="max_completion_tokens")
        if _NAMES_THINKING.search(objection) and self.efforts:
            return replace(self, efforts=self.efforts[1:])
        # Servers word their objections in many ways, and an answer without the part is proof.
        if self.formats:
            return replace(
                self, formats=self.formats[1:] if _NAMES_FORMAT.search(objection) else ()
            )
        return replace(self, efforts=()) if self.efforts else None
