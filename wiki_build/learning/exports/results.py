"""What an export is asked for, and what it gives."""

from dataclasses import dataclass
from typing import Literal, get_args

Format = Literal["skill", "agents", "bundle"]
FORMATS: tuple[Format, ...] = get_args(Format)
# A site is rendered by the viewer's code, and no operation offers it.
Kind = Literal["skill", "agents", "bundle", "site"]
SKILLS_FOLDER, AGENTS_FILE, BUNDLE_FOLDER = ".agents/skills", "AGENTS.md", "wiki-export"
LLMS_FILE, SITE_FOLDER = "llms.txt", "wiki-site"
FOLDERS = {"bundle": BUNDLE_FOLDER, "site": SITE_FOLDER}


@dataclass(frozen=True)
class ExportRequest:
    # None given stands for all.
    formats: tuple[Format, ...] = ()
    # Of the wiki, in the skill's name and as the bundle's title.
    name: str = ""
    # What the commands in the skill and the section give to `-C`. It is text, and never opened.
    project: str = ""


@dataclass(frozen=True)
class ExportedFile:
    format: Kind
    # From the folder that gets the export. For AGENTS.md, `text` is the section alone.
    path: str
    text: str = ""
    # Of an image.
    data: bytes = b""


@dataclass(frozen=True)
class Export:
    files: list[ExportedFile]
    warnings: list[str]
    # That of the bundle's pages, or 0 without a bundle.
    generation: int
