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


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of `wiki.toml`, in which a misspelt key is an error."""


class PageType(Table, frozen=True):
    folder: Annotated[str, Meta(pattern=r"^(?!(meta|index|sources)\Z)\w[\w-]*\Z")]
    sections: Annotated[tuple[Name, ...], Meta(min_length=1)]


BUILT_IN_TYPES = {
    "concept": PageType("concepts", ("Overview", "Details")),
    "entity": PageType("entities", ("Overview", "Facts")),
    "comparison": PageType("comparisons", ("Overview", "Comparison")),
    "synthesis": PageType("syntheses", ("Overview", "Findings")),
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


class Settings(Table, frozen=True):
    mode: Literal["verbatim"] = "verbatim"
    sources: tuple[Name, ...] = ()
    flavor: Flavor = "markdown"
    language: Literal["auto", "en", "zh"] = "auto"
    pages: PageSettings = PageSettings()
    links: LinkSettings = LinkSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    index: IndexSettings = IndexSettings()
    types: dict[str, PageType] = field(default_factory=dict)

    @property
    def page_types(self) -> dict[str, PageType]:
        return BUILT_IN_TYPES | self.types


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
        raise UsageError(
            f"{file.name}: {cause}. Correct or remove it; docs/settings.md lists every setting."
        ) from error
