"""Walking the source folders, past what is ignored, is clutter or holds credentials."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wiki_build.ingest.clutter import is_clutter, template_folders, why_folder_is_clutter
from wiki_build.ingest.formats import is_document
from wiki_build.ingest.ignoring import WIKIIGNORE, Ignoring, Rule
from wiki_build.ingest.paths import fuller_twin
from wiki_build.ingest.private import holds_credentials
from wiki_build.project import (
    EDITS_FOLDER,
    NOTES_FOLDER,
    RECORD_FOLDERS,
    SAVED_SOURCE_FOLDERS,
    SETTINGS_FILE,
    WIKI_FOLDER,
    Project,
    is_record_file,
)
from wiki_build.store.records import Problem
from wiki_build.text.language import fold

DEEPEST = 50
_CLOUD_PLACEHOLDER = re.compile(r"\.(.+)\.icloud")


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    # What may hold documents, but was not looked into.
    refused: list[Problem] = field(default_factory=list)
    errors: dict[str, OSError] = field(default_factory=dict)
    # Files and folders of which nothing may be published, not even a name.
    private: set[str] = field(default_factory=set)
    # Files and folders whose names begin with a dot.
    hidden: set[str] = field(default_factory=set)
    # The files that a `!` in a .wikiignore names.
    named: set[str] = field(default_factory=set)
    vaults: set[str] = field(default_factory=set)


def list_files(project: Project, folders: Sequence[str]) -> Listing:
    return _Walk(project, folders).run()


class _Walk:
    def __init__(self, project: Project, folders: Sequence[str]) -> None:
        self._project = project
        # What the product saves is compiled whichever folders are named.
        saved = [folder for folder in SAVED_SOURCE_FOLDERS if (project.root / folder).is_dir()]
        self._tops = {f: Path(os.path.realpath(project.root / f)) for f in (*folders, *saved)}
        self._listing = Listing()
        # By real path, the name under which each folder was entered.
        self._entered: dict[Path, str] = {}
        self._ignored: dict[Rule, list[str]] = defaultdict(list)
        self._templates: set[str] = set()

    def run(self) -> Listing:
        root = self._project.root
        # Outer folders first, so that their ignore files hold in the inner ones; links last.
        for folder in sorted(self._tops, key=lambda f: ((root / f).is_symlink(), self._tops[f], f)):
            try:
                self._start(folder)
            except OSError as error:
                self._listing.errors[folder] = error
        self._report_own_notes()
        for rule, (first, *others) in self._ignored.items():
            more = f", with {len(others)} more," if others else ""
            is_anywhere = others and "/" not in rule.pattern.rstrip("/")
            named = rule.pattern if is_anywhere else re.sub(r"[*?\[]", r"\\\g<0>", first)
            undo = f". To compile it, put `!{named}` in the project's {WIKIIGNORE}."
            reason = f"ignored{more} by `{rule.pattern}` in {rule.file}"
            self._skip(first, reason + undo * (not rule.is_own))
            self._listing.private.update((first, *others))
        return self._listing

    def _start(self, folder: str) -> None:
        root = self._project.root
        ignoring = Ignoring(root).within(".", [WIKIIGNORE])
        if folder not in SAVED_SOURCE_FOLDERS:
            self._enter(folder, self._tops[folder], ignoring.at_top(folder, self._tops[folder]), 0)
        elif self._tops[folder] not in self._entered:
            ignoring = ignoring.within(NOTES_FOLDER, [WIKIIGNORE])
            rule = ignoring.rule_for(folder, is_folder=True)
            left_out = rule if rule and not rule.includes else None
            self._enter(folder, self._tops[folder], replace(ignoring, inherited=left_out), 0)

    def _report_own_notes(self) -> None:
        """A folder of the user's may happen to have the name of the product's."""
        notes = self._project.root / NOTES_FOLDER
        if not notes.is_dir() or any(map(notes.resolve().is_relative_to, self._tops.values())):
            return
        known = (*self._tops, *RECORD_FOLDERS, EDITS_FOLDER)
        names = (f.name for f in notes.iterdir() if f.name[0] != "." and not is_clutter(f.name))
        paths = sorted({f"{NOTES_FOLDER}/{name}" for name in names}.difference(known))
        if paths:
            more = f", with {len(paths) - 1} more," * (len(paths) > 1)
            fix = f'To compile it, add "{NOTES_FOLDER}" to `sources` in {SETTINGS_FILE}.'
            self._skip(paths[0], f"is{more} in no source folder. {fix}")
            self._listing.private.update(paths)

    def _enter(
        self, folder: str, real: Path, ignoring: Ignoring, depth: int, *, is_named: bool = False
    ) -> None:
        if real in self._entered:
            if self._entered[real] != folder:
                self._skip(folder, f"the same folder as {self._entered[real]}")
            return
        self._entered[real] = folder
        entries = {entry.name: entry for entry in os.scandir(self._project.root / folder)}
        ignoring = ignoring.within(folder, entries)
        if is_named or folder in self._tops:
            ignoring = ignoring.for_named(folder)
        if ".obsidian" in entries:
            self._listing.vaults.add(folder)
            self._templates |= {
                posixpath.normpath(self._path(folder, name)) for name in template_folders(real)
            }
        for name, entry in sorted(entries.items()):
            path = self._path(folder, name)
            try:
                if not self._is_in_sight(entry, path) or self._is_entered_apart(entry, path):
                    continue
                rule = ignoring.rule_for(path, is_folder=entry.is_dir())
                is_named = bool(rule and rule.is_own and rule.includes)
                left_out = rule if rule and not rule.includes else None
                if path in self._tops:
                    self._enter(path, real / name, replace(ignoring, inherited=None), 0)
                elif left_out and not (entry.is_dir() and ignoring.has_exception_in(path)):
                    self._ignored[left_out].append(path)
                elif reason := self._why_not(entry, path, entries, rule):
                    self._skip(path, reason)
                elif not entry.is_dir():
                    self._listing.files.append(path)
                    self._listing.named.update([path] * _names(rule, name))
                elif depth < DEEPEST:
                    inner = replace(ignoring, inherited=left_out)
                    self._enter(path, real / name, inner, depth + 1, is_named=is_named)
                else:
                    reason = f"lies more than {DEEPEST} folders deep. Move it up, or ignore it."
                    self._listing.refused.append(Problem(path, reason))
            except OSError as error:
                self._listing.errors[path] = error

    def _is_entered_apart(self, entry: os.DirEntry[str], path: str) -> bool:
        # On a disk that ignores case, Notes/chats is the product's notes/chats.
        if path.lower() in SAVED_SOURCE_FOLDERS and path.lower() in self._tops:
            return self._tops[path.lower()].samefile(entry.path)
        return entry.is_symlink() and path in self._tops

    def _path(self, folder: str, name: str) -> str:
        path = name if folder == "." else f"{folder}/{name}"
        return self._project.relative(path) if folder.startswith("..") else path

    def _is_in_sight(self, entry: os.DirEntry[str], path: str) -> bool:
        printable = path if path.isascii() else path.encode(errors="replace").decode()
        if printable != path or "\n" in path or "\r" in path:
            reason = "its name is not one line of valid Unicode. Rename it."
            self._skip(" ".join(printable.split()), reason)
            return False
        if entry.name.startswith("."):
            placeholder = _CLOUD_PLACEHOLDER.fullmatch(entry.name)
            if placeholder and is_document(placeholder[1]):
                real = posixpath.join(posixpath.dirname(path), placeholder[1])
                self._listing.refused.append(Problem(real, "is in iCloud only. Download it."))
            self._listing.hidden.add(path)
            return False
        is_leftover = is_clutter(entry.name) and not entry.is_dir()
        return not (is_leftover or self._is_products(entry, path))

    def _is_products(self, entry: os.DirEntry[str], path: str) -> bool:
        own = path.lower()
        if own not in (SETTINGS_FILE, EDITS_FOLDER) and not is_record_file(own):
            return False
        # On a disk that ignores case, Notes/edits is the product's notes/edits.
        file = self._project.root / own
        return own == path or (file.exists() and file.samefile(entry.path))

    def _why_not(
        self, entry: os.DirEntry[str], path: str, beside: Collection[str], rule: Rule | None
    ) -> str:
        if entry.is_symlink() and (reason := self._why_not_followed(entry, path)):
            return reason
        # A guess at what a file is for gives way to a person who names it.
        is_named = _names(rule, entry.name)
        if entry.is_dir():
            if path == WIKI_FOLDER or Path(entry.path, "meta", "pages.json").exists():
                return "the output of a wiki build"
            if is_named:
                return ""
            if path in self._templates:
                return "the vault's templates"
            return why_folder_is_clutter(Path(entry.path), beside)
        if not entry.is_file():
            return "not a regular file"
        if not is_named and holds_credentials(entry.path, entry.name):
            return f"holds credentials. If it does not, put `!{entry.name}` in {WIKIIGNORE}."
        if entry.name.lower().endswith(".zip"):
            command = shlex.join(["wiki", "add", path])
            return f"a ZIP file. To compile what is in it, run `{command}`."
        if (twin := fuller_twin(entry.name)) in beside:
            return f"its rows are also in {twin}"
        return ""

    def _why_not_followed(self, entry: os.DirEntry[str], path: str) -> str:
        entry.stat()  # A dangling link raises: its drive may be only unplugged.
        target = Path(os.path.realpath(entry.path))
        homes = (
            posixpath.normpath(self._path(folder, target.relative_to(real).as_posix()))
            for folder, real in self._tops.items()
            if target.is_relative_to(real)
        )
        home = next(homes, None)
        if entry.is_dir():
            fix = f"To compile it, list it as `sources` in {SETTINGS_FILE}."
            return f"a link to a folder. {f'That is read as {home}/.' if home else fix}"
        if home is None:
            return (
                "a link to a file outside the source folders. Copy the file here, or list its "
                f"folder as `sources` in {SETTINGS_FILE}."
            )
        is_file = not is_document(path) and target.is_file()
        is_attachment = is_file and not holds_credentials(target, target.name)
        return "" if is_attachment else f"a link to {home}, which is read only where it lies"

    def _skip(self, path: str, reason: str) -> None:
        self._listing.skipped.append(Problem(path, reason))


def _names(rule: Rule | None, name: str) -> bool:
    """Whether a .wikiignore lets it in by its own name, and not by a pattern."""
    if not (rule and rule.is_own and rule.includes):
        return False
    last = rule.pattern[1:].rstrip("/").rpartition("/")[2]
    return fold(last.replace("\\", "")) == fold(name)
