"""Where chats are looked for, and reading all that lies there."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiki_build.ledger.records import Problem
from wiki_build.mining.formats.interface import Oddities
from wiki_build.mining.formats.recognising import ENDINGS, Found, read_file
from wiki_build.project import Project

_HOMES = (".claude", ".codex", ".hermes")
_NO_CHATS_IN = {"subagents", "tool-results", "node_modules", "site-packages", "__MACOSX"}


class Place(NamedTuple):
    path: Path
    is_core: bool = False
    # A tool's usual home, which is not there if the tool is not used.
    is_guess: bool = False


def places_for(project: Project, named: Sequence[Path], *, is_core: bool) -> list[Place]:
    """Those that are named, or else those of the settings, or else the tools' homes."""
    configured = [
        Place(_absolute(project.root, source.path), source.core)
        for source in project.settings.mine.all_sources
    ]
    places = [Place(_absolute(Path.cwd(), path)) for path in named] or configured or _homes()
    core = [place.path for place in configured if place.is_core]
    return [
        place._replace(is_core=is_core or any(map(place.path.is_relative_to, core)))
        for place in dict.fromkeys(places)
    ]


def chats_in(place: Place, oddities: Oddities) -> Found:
    if place.path.is_dir():
        unlisted: list[OSError] = []
        for file in _files(place.path, unlisted):
            yield from read_file(file, oddities, is_named=False)
        for error in unlisted:
            yield Problem(error.filename, f"cannot be read: {error.strerror}. Make it readable.")
    elif place.path.is_file():
        yield from read_file(place.path, oddities, is_named=True)
    elif not place.is_guess:
        yield Problem(str(place.path), "is no file or folder. Correct the path.")


def _absolute(base: Path, path: str | Path) -> Path:
    with suppress(RuntimeError):
        path = Path(path).expanduser()
    return Path(os.path.realpath(base / path))


def _homes() -> list[Place]:
    def home(variable: str, usual: str | Path) -> Path:
        return _absolute(Path.cwd(), os.environ.get(variable) or usual)

    local = os.environ.get("LOCALAPPDATA") if sys.platform == "win32" else None
    hermes = home("HERMES_HOME", Path(local, "hermes") if local else "~/.hermes")
    codex = home("CODEX_HOME", "~/.codex")
    paths = [
        home("CLAUDE_CONFIG_DIR", "~/.claude") / "projects",
        codex / "sessions",
        codex / "archived_sessions",
        hermes / "state.db",
        *sorted(hermes.glob("profiles/*/state.db")),
    ]
    return [Place(path, is_guess=True) for path in paths]


def _files(folder: Path, unlisted: list[OSError]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        shown = (name for name in folders if name in _HOMES or not name.startswith("."))
        folders[:] = sorted(set(shown) - _NO_CHATS_IN)
        for name in sorted(names):
            file = Path(parent, name)
            if name.lower().endswith(ENDINGS) and not name.startswith(".") and file.is_file():
                yield file
