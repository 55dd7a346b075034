"""The chat models, and the caps on them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from wiki_build.settings.table import Amount, Count, Table

# Parameters of litellm's that the gateway decides, each with the setting that does its job.
_RESERVED = {
    "api_base": "api_base",
    "api_key": "key_variable",
    "base_url": "api_base",
    "custom_llm_provider": "name",
    "max_completion_tokens": "reply_limit",
    "max_tokens": "reply_limit",
    "messages": "guidance",
    "model": "name",
    "timeout": "timeout",
}


class ModelSettings(Table, frozen=True):
    """A chat model: either a litellm `name`, or a `command` that reads a prompt."""

    name: str = ""
    command: tuple[str, ...] = ()
    api_base: str = ""
    # The variable that holds the key, if it is not the provider's usual one.
    key_variable: str = ""
    # In seconds, for one call.
    timeout: Annotated[float, Meta(gt=0)] = 300
    # In tokens, prompt and reply together.
    window: Annotated[int, Meta(ge=2048)] | None = None
    parallel: Annotated[int, Meta(ge=1, le=256)] = 4
    # For a million tokens.
    input_price: Amount | None = None
    output_price: Amount | None = None
    # "off" is the least that the model allows, and "default" leaves it to the provider.
    thinking: Literal["off", "low", "medium", "high", "default"] = "off"
    # In tokens, thinking included.
    reply_limit: Annotated[int, Meta(ge=256)] | None = None
    # Passed to litellm as they are.
    parameters: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if bool(self.name) == bool(self.command):
            raise ValueError("A model needs either a `name` or a `command`")
        if self.command and self.parameters:
            raise ValueError("A `command` takes arguments, and no `parameters`")
        for key in sorted(self.parameters.keys() & _RESERVED.keys()):
            raise ValueError(f"`parameters` cannot hold `{key}`; use `{_RESERVED[key]}`")

    def __hash__(self) -> int:
        # A dict has none.
        return hash((self.name, self.command, self.api_base))

    @property
    def label(self) -> str:
        return self.name or Path(self.command[0]).name


class JudgeSettings(ModelSettings, frozen=True):
    # A local entailment model, by name or folder, which then judges the English claims.
    entailment: str = ""

    def __post_init__(self) -> None:
        if self.name or self.command or not self.entailment:
            super().__post_init__()

    __hash__ = ModelSettings.__hash__


class Models(Table, frozen=True):
    writer: ModelSettings | None = None
    judge: JudgeSettings | None = None
    navigator: ModelSettings | None = None

    @property
    def chat_judge(self) -> ModelSettings | None:
        """With none named, the writer's model judges, in a conversation of its own."""
        is_named = self.judge and (self.judge.name or self.judge.command)
        return self.judge if is_named else self.writer

    @property
    def entailment(self) -> str:
        return self.judge.entailment if self.judge else ""


class BudgetSettings(Table, frozen=True):
    """Caps on what the chat models may use. Costs are in the currency of the prices."""

    source_cost: Amount | None = None
    run_cost: Amount | None = None
    day_cost: Amount | None = None
    question_cost: Amount | None = None
    source_tokens: Count | None = None
    run_tokens: Count | None = None
    day_tokens: Count | None = None
    question_tokens: Count | None = None

    @property
    def caps_cost(self) -> bool:
        """Of a build."""
        return (self.source_cost, self.run_cost, self.day_cost) != (None, None, None)

    def overruled_by(self, other: "BudgetSettings") -> "BudgetSettings":
        return replace(self, **{key: cap for key, cap in asdict(other).items() if cap is not None})
