"""`wiki.toml`. Every setting has a default."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from wiki_build.errors import UsageError

Flavor = Literal["markdown", "github", "obsidian"]
Name = Annotated[str, Meta(pattern=r"^[^\r\n]+\Z")]
Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=0)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of `wiki.toml`, in which a misspelt key is an error."""


class PageType(Table, frozen=True):
    folder: Annotated[str, Meta(pattern=r"^(?!(meta|index|sources)\Z)\w[\w-]*\Z")]
    sections: Annotated[tuple[Name, ...], Meta(min_length=1)]
    # Tells the writer which subjects get this type.
    description: str = ""

    @property
    def main_section(self) -> str:
        """For what is not its opening."""
        return self.sections[:2][-1]


BUILT_IN_TYPES = {
    "concept": PageType("concepts", ("Overview", "Details"), "an idea, method or procedure"),
    "entity": PageType("entities", ("Overview", "Facts"), "a particular thing, body or person"),
    "comparison": PageType("comparisons", ("Overview", "Comparison"), "things weighed up"),
    "synthesis": PageType("syntheses", ("Overview", "Findings"), "a study or an argument"),
    "decision": PageType("decisions", ("Decision", "Reasoning")),
    "experience": PageType("experiences", ("Situation", "Lessons")),
}


class PageSettings(Table, frozen=True):
    """Sizes are in characters; a Chinese character counts as three."""

    min_size: Annotated[int, Meta(ge=1)] = 600
    split_size: Annotated[int, Meta(ge=1)] = 3000
    max_size: Annotated[int, Meta(ge=1000)] = 14000


class LinkSettings(Table, frozen=True):
    limit: Annotated[int, Meta(ge=0)] = 8
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.5


class EmbeddingSettings(Table, frozen=True):
    model: Name = "auto"


class IndexSettings(Table, frozen=True):
    split_above: Annotated[int, Meta(ge=1)] = 1000


class AskingSettings(Table, frozen=True):
    # The most that one explorer reads.
    pages: Annotated[int, Meta(ge=1, le=50)] = 6
    # In seconds, for a chat model to plan and explore.
    timeout: Annotated[float, Meta(gt=0, le=86400)] = 180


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

    def __post_init__(self) -> None:
        if bool(self.name) == bool(self.command):
            raise ValueError("A model needs either a `name` or a `command`")

    @property
    def label(self) -> str:
        return self.name or Path(self.command[0]).name


class JudgeSettings(ModelSettings, frozen=True):
    # A local entailment model, by name or folder, which then judges the English claims.
    entailment: str = ""

    def __post_init__(self) -> None:
        if self.name or self.command or not self.entailment:
            super().__post_init__()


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


class Budget(Table, frozen=True):
    """Caps on what the chat models may use. Costs are in the currency of the prices."""

    source_cost: Amount | None = None
    run_cost: Amount | None = None
    day_cost: Amount | None = None
    question_cost: Amount | None = None
    source_tokens: Count | None = None
    run_tokens: Count | None = None
    day_tokens: Count | None = None
    question_tokens: Count | None = None


class Settings(Table, frozen=True):
    mode: Literal["verbatim", "distill"] = "verbatim"
    sources: tuple[Name, ...] = ()
    flavor: Flavor = "markdown"
    language: Literal["auto", "en", "zh"] = "auto"
    pages: PageSettings = PageSettings()
    links: LinkSettings = LinkSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    index: IndexSettings = IndexSettings()
    asking: AskingSettings = AskingSettings()
    types: dict[str, PageType] = field(default_factory=dict)
    models: Models = Models()
    budget: Budget = Budget()
    # The user's own instructions for the writer.
    guidance: str = ""
    # Whether new pages and links wait for a person's approval.
    review: bool = False
    # Whether a Markdown source gets its ingest date in its front matter.
    stamp: bool = False

    def __post_init__(self) -> None:
        if self.mode == "distill" and self.models.writer is None:
            raise ValueError('`mode = "distill"` needs a model under [models.writer]')

    @property
    def page_types(self) -> dict[str, PageType]:
        return BUILT_IN_TYPES | self.types


_HINTS = {
    "at `mode`": 'It can be "verbatim" or "distill".',
    "called `api_key`": "Keys are read from the environment; `key_variable` can name the variable.",
    **{
        f"called `{key}`": "It must stand above the first [table]."
        for key in ("guidance", "mode", "review", "stamp")
    },
}


def load_settings(file: Path) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(file.read_bytes().decode("utf-8-sig")), Settings)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise UsageError(f"{file.name} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file.name} is not valid TOML: {error}. Correct that line.") from error
    except msgspec.ValidationError as error:
        cause = re.sub(r"`\$\.?", "`", str(error)).replace(
            "Object contains unknown field", "No setting is called"
        )
        hint = next((f" {text}" for mark, text in _HINTS.items() if mark in cause), "")
        raise UsageError(
            f"{file.name}: {cause}.{hint} Correct or remove it; "
            "docs/settings.md lists every setting."
        ) from error
