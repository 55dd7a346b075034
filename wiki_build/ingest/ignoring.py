"""What `.wikiignore` files and git leave out."""

import os
import posixpath
import re
import subprocess
import sys
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import is_code, is_document

WIKIIGNORE, GITIGNORE = IGNORE_FILES = ".wikiignore", ".gitignore"
# Only a pattern for all that a folder holds matches this name.
_ANY_NAME = "\1.\1"
_KEEPS_THE_FOLDER = re.compile(r"!(.*/)?(\.\w+|readme.*|\*/)", re.IGNORECASE)
_BY_NAME = re.compile(r"!(?:\*\*/)?(\*\.\w+|[\w.-]+)")
_WILDCARD = re.compile(r"[*?\[]")
_ABOVE = r"(?:\.\./)+"
# Where the disk ignores case, so does git.
_CASE = re.IGNORECASE if sys.platform in ("darwin", "win32") else re.NOFLAG


def files_above(folder: Path, project: Path) -> list[tuple[Path, Path]]:
    """The files from which git takes its patterns, besides the `.gitignore` of the folder itself.

    Each comes with the folder from which its patterns count, the weakest first.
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
    named = global_file(top)
    return [top / named if named else home / "git" / "ignore", git / "info" / "exclude"]


@cache
def global_file(top: Path) -> str:
    try:
        command = ["git", "-C", str(top), "config", "--path", "--get", "core.excludesFile"]
        found = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(found.stdout).strip()


class Rule(NamedTuple):
    file: str
    pattern: str

    @property
    def includes(self) -> bool:
        return self.pattern.startswith("!")

    @property
    def is_general(self) -> bool:
        """`!*.pdf` is about a type of file, and opens no folder that is left out."""
        return bool(re.match(r"!(\*\*/)?[^/]*[*?\[][^/]*/?$", self.pattern))

    @property
    def is_own(self) -> bool:
        return self.file.endswith(WIKIIGNORE)


class _IgnoreFile(NamedTuple):
    # It holds in this folder, which its patterns know as `prefix`.
    folder: str
    prefix: str
    # The last one first.
    rules: list[tuple[Rule, re.Pattern[str]]]

    def inner(self, path: str) -> str:
        below = "" if path == self.folder else path.removeprefix(f"{self.folder}/")
        inner = self.prefix + re.sub(f"^{_ABOVE}", "", below)
        return unicodedata.normalize("NFC", inner).removesuffix("/")

    def match(self, inner: str, is_folder: bool) -> Rule | None:
        for rule, regex in self.rules:
            # The whole path: what matches a folder above it was decided there.
            if (is_folder or not rule.pattern.endswith("/")) and regex.fullmatch(inner):
                return rule
        return None

    def leaves_out(self, folder: str) -> bool:
        """It, or a folder above it."""
        above = accumulate(filter(None, self.inner(folder).split("/")), posixpath.join)
        return any((rule := self.match(each, True)) and not rule.includes for each in above)

    def without_catch_all(self, folder: str) -> "_IgnoreFile":
        anything = f"{self.inner(folder)}/{_ANY_NAME}".lstrip("/")
        kept = [
            (rule, regex)
            for rule, regex in self.rules
            if rule.pattern.endswith("/") or not regex.fullmatch(anything)
        ]
        return self._replace(rules=kept)

    def exceptions_in(self, folder: str) -> list[Rule]:
        """The `!` patterns that may match something below the folder."""
        below = f"{self.inner(folder)}/".lstrip("/")
        found = []
        for rule, _ in self.rules:
            path = rule.pattern[1:].removesuffix("/")
            fixed = _WILDCARD.split(path)[0].lstrip("/")
            is_below = fixed.startswith(below) or (fixed != path and below.startswith(fixed))
            found += [rule] * (rule.includes and ("/" not in path or is_below))
        return found


@dataclass(frozen=True)
class Ignoring:
    """The files that hold in one folder, each kind with the nearest first."""

    root: Path
    own: tuple[_IgnoreFile, ...] = ()
    gits: tuple[_IgnoreFile, ...] = ()
    # What leaves the whole folder out, if it was entered only for an exception.
    inherited: Rule | None = None

    def at_top(self, folder: str, real: Path) -> "Ignoring":
        """With git's files from above a source folder. Raises `OSError`."""
        gits: tuple[_IgnoreFile, ...] = ()
        for base, file in files_above(real, self.root):
            gits = self._read(file, folder, f"{real.relative_to(base).as_posix()}/") + gits
        return replace(self, gits=gits, inherited=None)

    def within(self, folder: str, names: Collection[str]) -> "Ignoring":
        """With those among the folder's `names`. Raises `OSError`."""
        own, gits, here = self.own, self.gits, self.root / folder
        if WIKIIGNORE in names:
            own = self._read(here / WIKIIGNORE, folder) + own
        if ".git" in names:
            everywhere, local = (self._read(file, folder) for file in repository_files(here))
            gits = local + everywhere
        if GITIGNORE in names:
            gits = self._read(here / GITIGNORE, folder) + gits
        return replace(self, own=own, gits=gits)

    def for_named(self, folder: str) -> "Ignoring":
        """For a folder that the user asked for: without what only keeps all of it out of git."""
        exceptions = (rule for file in self.gits for rule in file.exceptions_in(folder))
        chooses = any(self._chooses(rule, folder) for rule in exceptions)
        # Git sees no exception in a folder that it ignores.
        if chooses and not any(file.leaves_out(folder) for file in self.gits):
            return self
        return replace(self, gits=tuple(file.without_catch_all(folder) for file in self.gits))

    def rule_for(self, path: str, *, is_folder: bool) -> Rule | None:
        for file in self.own:
            if rule := file.match(file.inner(path), is_folder):
                return self.inherited if self.inherited and rule.is_general else rule
        for file in self.gits:
            if rule := self.inherited or file.match(file.inner(path), is_folder):
                return rule
        return self.inherited

    def has_exception_in(self, folder: str) -> bool:
        return any(not r.is_general for file in self.own for r in file.exceptions_in(folder))

    def _chooses(self, exception: Rule, folder: str) -> bool:
        """`!*.py` says nothing about a folder of documents that holds no such file."""
        if _KEEPS_THE_FOLDER.fullmatch(exception.pattern):
            return False
        if not (files := _BY_NAME.fullmatch(exception.pattern)):
            return True
        name = files[1].replace("*", "a")
        is_prose = is_document(name) and not is_code(name)
        return is_prose or any((self.root / folder).rglob(files[1]))

    def _read(self, file: Path, folder: str, prefix: str = "") -> tuple[_IgnoreFile, ...]:
        """Empty if it has no patterns, as most of those that could be there do not."""
        try:
            text = decode(file.read_bytes())[0] if file.is_file() else ""
        except NotTextError as error:
            raise OSError(0, f"{file} {error}".rstrip(".")) from error
        lines = unicodedata.normalize("NFC", text).split("\n")
        patterns = [line for line in lines if line.strip() and not line.startswith("#")]
        name = Path(os.path.relpath(file, self.root) if file.drive == self.root.drive else file)
        rules = _compiled(name.as_posix(), patterns) if patterns else []
        return (_IgnoreFile(folder, prefix, rules),) if rules else ()


def _compiled(name: str, patterns: list[str]) -> list[tuple[Rule, re.Pattern[str]]]:
    from pathspec import GitIgnoreSpec

    rules = []
    for pattern in reversed(patterns):
        line = re.sub(r"(?<!\\) +$", "", re.sub(f"^(!?){_ABOVE}", r"\1/", pattern))
        bare = re.sub(r"(^!?|/)\*\*$", r"\1**/*", line.removesuffix("/"))
        # The library's own `*` matches any one character of a path.
        bare = re.sub(r"(^!?|/)\*$", r"\1?*", bare)
        try:
            [compiled] = GitIgnoreSpec.from_lines([bare], backend="simple").patterns
        except (ValueError, re.error):
            continue  # As in git, a malformed pattern matches nothing.
        if compiled.regex:
            rules.append((Rule(name, line), re.compile(compiled.regex.pattern, _CASE)))
    return rules
