"""The files from which git takes its patterns, besides the `.gitignore` of a folder itself."""

import os
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path


def files_above(folder: Path, project: Path) -> list[tuple[Path, Path]]:
    """Each with the folder from which its patterns count, the weakest first.

    A project that is in no repository yet may well be put in one, so its own files count too.
    """
    above = (folder, *folder.parents)
    top = next((each for each in above if (each / ".git").exists()), None)
    if top == folder:
        return []
    parents = [each for each in folder.parents if each.is_relative_to(top or project)]
    own = [(top, file) for file in repository_files(top)] if top else []
    return [*own, *((each, each / ".gitignore") for each in reversed(parents))]


def repository_files(top: Path) -> list[Path]:
    """The user's global file, and `info/exclude`."""
    git = top / ".git"
    # In a worktree or a submodule, these are files that name the real folder.
    with suppress(OSError):
        git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        git /= os.fsdecode((git / "commondir").read_bytes()).strip()
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    named = _global_file(top)
    return [top / named if named else home / "git" / "ignore", git / "info" / "exclude"]


@cache
def _global_file(top: Path) -> str:
    try:
        command = ["git", "-C", str(top), "config", "--path", "--get", "core.excludesFile"]
        found = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(found.stdout).strip()
