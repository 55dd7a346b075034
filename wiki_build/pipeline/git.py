"""Running git with nobody there to answer it, and committing each build."""

import os
import re
import subprocess
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiki_build.errors import WikiError
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.processes import run_in_group
from wiki_build.project import (
    EDITS_FOLDER,
    GAPS_FOLDER,
    RECORD_FOLDERS,
    SAVED_SOURCE_FOLDERS,
    SETTINGS_FILE,
    WIKI_FOLDER,
    Project,
)
from wiki_build.settings.schedules import DEFAULT_URL_VARIABLE
from wiki_build.store.records import Problem

TIMEOUT = 120.0
_LONGEST_QUOTE = 300
# The others can name another repository or index, as they do for a build run from a hook.
_HARMLESS_VARIABLE = re.compile(
    r"GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CEILING_DIRECTORIES|EXEC_PATH"
    r"|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
)
_LONGEST_SUBJECT = 72
_LINE = re.compile(r"^- \*\*(.+?)\*\*: (.+)", re.MULTILINE)
_COUNTED = re.compile(r"\d+ (sources|pages)")
_DEEDS = {
    "Ingest": ("ingest", "source"),
    "Update": ("update", "source"),
    "Move": ("move", "source"),
    "Remove": ("remove", "source"),
    "Hand edits": ("keep edits to", "page"),
    "Pages written": ("write", "page"),
    "Pages removed": ("remove", "page"),
    "Pages held": ("hold", "page"),
}
_NOTES_FOLDER = "notes"
# The rest of notes/ is the user's own, and nobody chose to share the gaps.
_FOLDERS = sorted(
    {WIKI_FOLDER, EDITS_FOLDER, *SAVED_SOURCE_FOLDERS, *RECORD_FOLDERS} - {GAPS_FOLDER}
)
_CONFIGURATION = (SETTINGS_FILE, "dagster.yaml")
# Temporary files, and other tools' settings such as .obsidian/, which may hold keys.
_NOT_HIDDEN = [
    f":(exclude,glob){folder}/**/.*{inside}"
    for folder in (WIKI_FOLDER, _NOTES_FOLDER)
    for inside in ("", "/**")
]
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisection",
}
_NEUTRAL_IDENTITY = {"user.name": "wiki-build", "user.email": "wiki-build@localhost"}
_URL_IN_COMMENT = re.compile(r"""^\s*#\s*(notify\.)?url\s*=\s*["']http""", re.MULTILINE)
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@]*:[^\s/@]+@")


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


# Each commit takes all that differs from the last, so one that fails is made up by the next.


# From the build's entry in the log.
def commit_message(entry: str) -> str:
    """A subject that sums the entry up, and then the entry as it is."""
    deeds = [(*_DEEDS[label], what) for label, what in _LINE.findall(entry) if label in _DEEDS]
    named = [_phrase(*deed, by_name=not place) for place, deed in enumerate(deeds)]
    counted = [_phrase(*deed, by_name=False) for deed in deeds]
    shortened = ([*counted[:count], "…"] for count in range(len(counted) - 1, 0, -1))
    subjects = (f"Build: {', '.join(parts)}" for parts in (named, counted, *shortened) if parts)
    subject = next((s for s in subjects if len(s) <= _LONGEST_SUBJECT), "Build: update the wiki")
    return f"{subject}\n\n{entry}".replace("\0", "")


def _phrase(verb: str, noun: str, what: str, by_name: bool) -> str:
    if _COUNTED.fullmatch(what):
        return f"{verb} {what}"
    return f"{verb} {what.replace('`', '')}" if by_name else f"{verb} 1 {noun}"


def commit_build(project: Project, message: str) -> Problem | None:
    """`message` is the build's entry in the log, if it wrote one. The result is a warning."""
    if not project.settings.git:
        return None
    try:
        return _commit_changes(project, message)
    except (GitError, WikiError) as error:
        cause = str(error)
    except (OSError, ValueError) as error:
        cause = f"{error}. Put that right, or set `git = false`."
    reason = f"was not committed: {cause} The next commit will include this build."
    return Problem(f"{WIKI_FOLDER}/", reason)


def _commit_changes(project: Project, message: str) -> Problem | None:
    root = project.root
    _check_ready(root, _git_folder(project))
    changed = [path for path in (*_FOLDERS, *_CONFIGURATION) if _has_changes(root, path)]
    withheld = {p: why for p in changed if p in _CONFIGURATION and (why := _secret_in(root / p))}
    if paths := [path for path in changed if path not in withheld]:
        _commit(root, paths, commit_message(message))
    for path, why in withheld.items():
        return Problem(path, f"was left out of the commit, because it holds {why}")
    return _ignored_pages(root)


def _git_folder(project: Project) -> Path:
    """Starts a repository if the project lies in none."""
    found = run_git(project.root, "rev-parse", "--absolute-git-dir")
    if "not a git repository (or any" not in found.errors:
        return Path(found.output().removesuffix("\n"))
    run_git(project.root, "init", "--quiet").output()
    return project.root / ".git"


def _check_ready(root: Path, git_folder: Path) -> None:
    for mark, name in _UNDER_WAY.items():
        if (git_folder / mark).exists():
            raise GitError(f"a {name} is in progress. Finish or abort it.")
    if run_git(root, "ls-files", "--unmerged").output():
        raise GitError("the repository has conflicts. Resolve them.")
    if run_git(root, "symbolic-ref", "--quiet", "HEAD").status:
        raise GitError("no branch is checked out, so a commit would be lost. Switch to one.")
    if (root / WIKI_FOLDER).is_symlink() or (root / WIKI_FOLDER / ".git").exists():
        raise GitError(
            "it is a link, or a repository of its own. Make it a plain folder, "
            "or set `git = false`."
        )
    if not run_git(root, "check-ignore", "--no-index", f"{WIKI_FOLDER}/{INDEX}").status:
        raise GitError(
            f"git ignores it. Remove the rule that `git check-ignore -v {WIKI_FOLDER}/{INDEX}` "
            "shows, or give the project a repository of its own with `git init`."
        )


def _has_changes(root: Path, path: str) -> bool:
    status = ("status", "--porcelain", "--untracked-files=all", "--", path, *_NOT_HIDDEN)
    return bool(run_git(root, *status).output())


def _secret_in(file: Path) -> str:
    """What it is, and the fix. The file is read afresh: it may have changed during the build."""
    text = file.read_bytes().decode("utf-8-sig", "replace") if file.is_file() else ""
    if file.name == SETTINGS_FILE:
        try:
            notify = tomllib.loads(text).get("notify")
        except tomllib.TOMLDecodeError:
            return "what is not valid TOML, and may be secret. Correct it."
        if (isinstance(notify, dict) and notify.get("url")) or _URL_IN_COMMENT.search(text):
            return (
                "the webhook's URL, which is a secret. Delete `url` under [notify], "
                f"and put it in the variable {DEFAULT_URL_VARIABLE}."
            )
    if _PASSWORD_IN_URL.search(text):
        return "a URL with a password. Move that to a variable, or have git ignore the file."
    return ""


def _commit(root: Path, paths: Sequence[str], message: str) -> None:
    """`--only` takes these paths as they are on disk, and leaves the rest of the index alone."""
    only = ("--", *paths, *_NOT_HIDDEN)
    new = run_git(root, "ls-files", "-z", "--others", "--exclude-standard", *only).output()
    try:
        _run_on_files(root, new, "add", "--intent-to-add")
        # A change may be in the index alone.
        if not run_git(root, "diff", "--quiet", "HEAD", *only).status:
            return
        # Any other cleanup may take the entry's heading for a comment.
        commit = ("commit", "--quiet", "--only", "--cleanup=whitespace", "--file=-", *only)
        done = run_git(root, *_identity(root), *commit, given=message.encode(errors="replace"))
        done.output("Check the repository's hooks, and that it signs commits without asking.")
    except GitError:
        # Or they would slip into the user's next `git commit -a`.
        with suppress(GitError):
            _run_on_files(root, new, "reset", "--quiet")
        raise


def _run_on_files(root: Path, names: str, *command: str) -> None:
    """Each name ends in a NUL. With no names, git would take every file."""
    if names:
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        given = os.fsencode(names)
        run_git(root, "--literal-pathspecs", *command, *from_stdin, given=given).output()


def _identity(root: Path) -> list[str]:
    """Options for what the user has not set. Git's own variables still come first."""
    options = []
    for key, neutral in _NEUTRAL_IDENTITY.items():
        is_in_environment = key == "user.email" and os.environ.get("EMAIL")
        if not (is_in_environment or run_git(root, "config", key).out.strip()):
            options += ["-c", f"{key}={neutral}"]
    return options


def _ignored_pages(root: Path) -> Problem | None:
    """A rule meant for code, such as `build*`, can catch a page."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    pages = run_git(root, *listing, f"{WIKI_FOLDER}/*.md", *_NOT_HIDDEN).out.split("\0")[:-1]
    if not pages:
        return None
    others = f", with {len(pages) - 1:,} more," * (len(pages) > 1)
    return Problem(
        os.fsencode(pages[0]).decode(errors="replace"),
        f"is ignored by git{others} and so was not committed. "
        "Change the rule that `git check-ignore -v` shows for it.",
    )
