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
    """A chat model, which needs either a `name` or a `command`."""

    name: str = ""
    """The model, as litellm names it."""
    command: tuple[str, ...] = ()
    """A program that reads a prompt and prints the reply. It runs in an empty folder, with no
    shell."""
    api_base: str = ""
    """The endpoint, if it is not the provider's. It gets no key unless `key_variable` names one."""
    key_variable: str = ""
    """The environment variable that holds the key, if it is not the provider's usual one."""
    timeout: Annotated[float, Meta(gt=0)] = 300
    """The seconds for one call."""
    window: Annotated[int, Meta(ge=2048)] | None = None
    """The tokens for a prompt and its reply. By default it is litellm's figure, or else 16,384, and
    100,000 for a command."""
    parallel: Annotated[int, Meta(ge=1, le=256)] = 4
    """The most calls at once."""
    input_price: Amount | None = None
    """The price of a million tokens of prompt."""
    output_price: Amount | None = None
    """The price of a million tokens of reply."""
    thinking: Literal["off", "low", "medium", "high", "default"] = "off"
    """Thinking is paid for like a reply. "off" is the least that the model allows, and "default"
    leaves it to the provider."""
    reply_limit: Annotated[int, Meta(ge=256)] | None = None
    """The tokens for one reply, with its thinking. By default it is half the window, up to
    16,384."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """Anything else for litellm, such as `{ temperature = 0.2 }`."""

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
    entailment: str = ""
    """A local entailment model, such as `facebook/bart-large-mnli`, which then judges the English
    claims. It catches far less than a large chat model."""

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
    """Caps on what chat models may use. Costs are in the prices' currency, by default US
    dollars."""

    source_cost: Amount | None = None
    """What one build may spend on one source."""
    run_cost: Amount | None = None
    """What one build may spend."""
    day_cost: Amount | None = None
    """What all builds and answers of a calendar day may spend."""
    question_cost: Amount | None = None
    """What one question may spend."""
    source_tokens: Count | None = None
    """As `source_cost`, in tokens."""
    run_tokens: Count | None = None
    """As `run_cost`, in tokens."""
    day_tokens: Count | None = None
    """As `day_cost`, in tokens."""
    question_tokens: Count | None = None
    """As `question_cost`, in tokens."""

    @property
    def caps_cost(self) -> bool:
        """Of a build."""
        return (self.source_cost, self.run_cost, self.day_cost) != (None, None, None)

    def overruled_by(self, other: "BudgetSettings") -> "BudgetSettings":
        return replace(self, **{key: cap for key, cap in asdict(other).items() if cap is not None})
