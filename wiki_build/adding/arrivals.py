"""Taking in what `wiki add` is given. What could not be compiled is refused, with the cause."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct, structs

from wiki_build.adding.download import download
from wiki_build.adding.origins import Origins, digest_of
from wiki_build.adding.shelving import Content, shelve_file, shelve_tree
from wiki_build.adding.unpacking import ARCHIVE, files_in_archive, files_in_folder
from wiki_build.errors import UsageError, fix_in_system
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import open_ledger
from wiki_build.models.redaction import public_address
from wiki_build.project import DEFAULT_SOURCE_FOLDER, Project
from wiki_build.readers.interface import UnreadableError
from wiki_build.readers.keeping import load_source
from wiki_build.sources.configuration import why_not_by_content, why_not_by_path
from wiki_build.sources.credentials import holds_credentials
from wiki_build.sources.formats import format_of, is_configuration
from wiki_build.sources.scan import is_within, source_folders

# For a project whose source folders are all somebody else's to write in.
_SPARE_FOLDER = "notes/added"
_WEB = re.compile(r"https?://", re.IGNORECASE)
_CHATS = re.compile(r"conversations(-\d+)?\.json")
_MINE = "is an export of chats. Give it to `wiki mine`."


class Arrival(Struct, frozen=True):
    given: str
    path: str
    # Or else it was there already, with the same bytes.
    is_new: bool


class Arrivals(Struct):
    added: list[Arrival] = []
    refused: list[Problem] = []


def add_sources(project: Project, given: Iterable[str], to: str = "", *, replace: bool) -> Arrivals:
    folders = _source_folders(project)
    folder, arrivals = _destination(project, folders, to), Arrivals()
    for each in given:
        shown = public_address(each) if _WEB.match(each) else each
        try:
            path, is_new = _add(project, folders, each, project.root / folder, replace)
            arrivals.added.append(Arrival(shown, project.relative(path), is_new))
        except UnreadableError as error:
            arrivals.refused.append(Problem(shown, str(error)))
        except OSError as error:
            cause = f"{error.strerror or error}" + (
                f" ({error.filename})" if error.filename else ""
            )
            fix = fix_in_system(error) or "Put that right."
            arrivals.refused.append(Problem(shown, f"was not copied: {cause}. {fix}"))
    return arrivals


def _source_folders(project: Project) -> tuple[str, ...]:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        published = ledger.published()
    try:
        return source_folders(project, published)
    except UsageError:
        if project.settings.sources:
            raise
        return (DEFAULT_SOURCE_FOLDER,)


def _destination(project: Project, folders: tuple[str, ...], to: str) -> str:
    if to:
        if any(is_within(project.relative(to), each) for each in (*folders, _SPARE_FOLDER)):
            return project.relative(to)
        raise UsageError(f"{to} is not in a source folder. Name one in {', '.join(folders)}.")
    own = (
        folder
        for folder in folders
        if not folder.startswith("..") and not (project.root / folder / ".obsidian").exists()
    )
    return next(own, _SPARE_FOLDER)


def _add(
    project: Project, folders: tuple[str, ...], given: str, to: Path, replace: bool
) -> tuple[Path, bool]:
    most = project.settings.reading.megabytes * 2**20
    origin = None
    if _WEB.match(given):
        name, data, origin = download(given, most)
    else:
        file = Path(given).expanduser().resolve()
        if not (file.is_file() or file.is_dir()):
            raise UnreadableError("is no file, folder or http(s) address. Check its spelling.")
        is_archive = file.is_file() and ARCHIVE.search(file.name)
        if not is_archive and any(is_within(project.relative(file), f) for f in folders):
            return file, False
        if file.is_dir():
            if to.resolve().is_relative_to(file):
                raise UnreadableError("holds this project. List it as `sources` in wiki.toml.")
            return _add_tree(to, file.name, files_in_folder(file), replace)
        if holds_credentials(file, file.name):
            raise UnreadableError("holds credentials. If it does not, copy it in by hand.")
        if file.stat().st_size > most and not is_archive:
            raise UnreadableError(f"is larger than {most / 2**20:g} MB. Raise `reading.megabytes`.")
        name, data = file.name, file.read_bytes()
    if ARCHIVE.search(name):
        return _add_tree(to, ARCHIVE.sub("", name), files_in_archive(name, data), replace)
    _try_reading(project, name, data)
    file, is_new = shelve_file(to, name, data, replace=replace)
    origins, path = Origins.load(project), project.relative(file)
    if origin:
        origins.files[path] = structs.replace(origin, digest=digest_of(data))
    if origin or (is_new and origins.files.pop(path, None)):
        origins.save(project)
    return file, is_new


def _add_tree(
    to: Path, name: str, files: Mapping[str, Content], replace: bool
) -> tuple[Path, bool]:
    # Only at the top: a repository may have such a file among its samples.
    if any(map(_CHATS.fullmatch, files)):
        raise UnreadableError(_MINE)
    if not any(map(format_of, files)):
        raise UnreadableError("holds no file in a format that is read. See docs/sources.md.")
    return shelve_tree(to, name, files, replace=replace)


def _try_reading(project: Project, name: str, data: bytes) -> None:
    if _CHATS.fullmatch(name):
        raise UnreadableError(_MINE)
    if not format_of(name):
        raise UnreadableError("is not in a format that is read. Save it as PDF, docx or text.")
    if is_configuration(name) and (
        what := why_not_by_path(name, len(data)) or why_not_by_content(name, data)
    ):
        raise UnreadableError(f"would not be compiled: {what}.")
    loaded = load_source(project, name[-100:], data)
    if not loaded.text.strip():
        raise UnreadableError(loaded.why_empty or "is empty.")
