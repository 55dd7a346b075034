"""What `.wikiignore` and `.gitignore` files leave out."""

import posixpath
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wiki_build.sources.decode import NotTextError, decode

WIKIIGNORE, GITIGNORE = IGNORE_FILES = ".wikiignore", ".gitignore"
# At the top of a collection, these keep its bulk out of git, and say nothing of the wiki.
_BULKY = re.compile(
    r"(.*/)?\*\.(pdf|epub|docx?|pptx?|xls[xm]?|png|jpe?g|gif|webp|mp[34]|mov)|/?(raw|notes)[/*]*",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(r"[*/]*\*[*/]*|\*\.\*")
_KEEPS_THE_FOLDER = re.compile(r"!/?(\.\w+|readme.*|\*/)", re.IGNORECASE)
_ABOVE = r"(?:\.\./)+"


class Rule(NamedTuple):
    file: str
    pattern: str

    @property
    def includes(self) -> bool:
        return self.pattern.startswith("!")


@dataclass(frozen=True)
class _IgnoreFile:
    folder: str
    # The last one first.
    rules: list[tuple[Rule, re.Pattern[str]]]


@dataclass(frozen=True)
class Ignoring:
    """The files that hold in one folder, each kind with the nearest first."""

    own: tuple[_IgnoreFile, ...] = ()
    gits: tuple[_IgnoreFile, ...] = ()

    def within(
        self, root: Path, folder: str, names: Collection[str], *, is_top: bool
    ) -> "Ignoring":
        """With those among the folder's `names`. Raises `OSError`."""
        own, gits = self.own, self.gits
        if WIKIIGNORE in names:
            own = (_compiled(folder, WIKIIGNORE, _patterns(root / folder / WIKIIGNORE)), *own)
        if GITIGNORE in names:
            patterns = _patterns(root / folder / GITIGNORE)
            gits = (_compiled(folder, GITIGNORE, _meant(patterns) if is_top else patterns), *gits)
        return Ignoring(own, gits)

    def rule_for(self, path: str, *, is_folder: bool) -> Rule | None:
        for file in (*self.own, *self.gits):
            inner = re.sub(f"^{_ABOVE}", "", path.removeprefix(f"{file.folder}/"))
            inner = unicodedata.normalize("NFC", inner)
            for rule, regex in file.rules:
                # The whole path: what matches a folder above it was decided there.
                if (is_folder or not rule.pattern.endswith("/")) and regex.fullmatch(inner):
                    return rule
        return None


def _patterns(file: Path) -> list[str]:
    try:
        text = unicodedata.normalize("NFC", decode(file.read_bytes())[0]) if file.is_file() else ""
    except NotTextError as error:
        raise OSError(0, f"its {file.name} is not text") from error
    return [line for line in text.split("\n") if line.strip() and not line.startswith("#")]


def _meant(patterns: list[str]) -> list[str]:
    """A `*` is meant only if some documents are then named as exceptions."""
    chooses = any(p.startswith("!") and not _KEEPS_THE_FOLDER.fullmatch(p) for p in patterns)
    return [
        pattern
        for pattern in patterns
        if pattern.startswith("!") or not _BULKY.fullmatch(pattern.strip())
        if chooses or not _EVERYTHING.fullmatch(pattern.strip())
    ]


def _compiled(folder: str, name: str, patterns: list[str]) -> _IgnoreFile:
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
            rule = Rule(posixpath.normpath(f"{folder}/{name}"), line)
            rules.append((rule, compiled.regex))
    return _IgnoreFile(folder, rules)
