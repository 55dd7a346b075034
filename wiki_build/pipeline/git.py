"""Running git with nobody there to answer it."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiki_build.processes import run_in_group
from wiki_build.store.records import Problem

TIMEOUT = 120.0
_LONGEST_QUOTE = 300
# The others can name another repository or index, as they do for a build run from a hook.
_HARMLESS_VARIABLE = re.compile(
    r"GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CEILING_DIRECTORIES|EXEC_PATH"
    r"|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
)


class GitError(Exception):
    """The cause and the fix."""


class Outcome(NamedTuple):
    status: int
    out: str
    errors: str

    def output(self, fix: str = "Run `git status` in the project to see more.") -> str:
        """Of a command that had to succeed."""
        if not self.status:
            return self.out
        if lock := re.search(r"Unable to create '(.+\.lock)': File exists", self.errors):
            raise GitError(f"the repository is locked. If no git is running, delete {lock[1]}.")
        said = " ".join((self.errors or self.out).split())[-_LONGEST_QUOTE:].rstrip(".")
        raise GitError(f"git failed ({said or f'status {self.status}'}). {fix}")


def run_git(folder: Path, *arguments: str, given: bytes = b"") -> Outcome:
    try:
        # In a session of its own there is no terminal on which to ask for a passphrase.
        done = run_in_group(["git", "-C", folder, *arguments], given, TIMEOUT, env=_environment())
    except FileNotFoundError:
        raise GitError("git was not found. Install it, or set `git = false`.") from None
    except subprocess.TimeoutExpired:
        raise GitError(
            f"git did not finish in {TIMEOUT:g} s. A hook or a signing key may be waiting "
            "for an answer: unlock the key, or run `git config commit.gpgsign false`."
        ) from None
    return Outcome(done.returncode, os.fsdecode(done.stdout), done.stderr.decode(errors="replace"))


def tracked_state(folder: Path) -> list[Problem]:
    """A warning if git has `.wiki/` already, since no rule to ignore it helps then."""
    if any((above / ".git").exists() for above in folder.parents):
        with suppress(GitError, OSError):
            if run_git(folder.parent, "ls-files", "--", folder.name).out:
                reason = (
                    "is tracked by git, though it holds text that sources hide and the questions "
                    f"that were asked. Run `git rm -r --cached {folder.name}` in the project, and "
                    "commit. Earlier commits keep it."
                )
                return [Problem(f"{folder.name}/", reason)]
    return []


def _environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name != "GPG_TTY" and (not name.startswith("GIT_") or _HARMLESS_VARIABLE.fullmatch(name))
    }
    # Some of git's messages are matched. Without optional locks, looking blocks nobody.
    return kept | {"LANGUAGE": "en", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
