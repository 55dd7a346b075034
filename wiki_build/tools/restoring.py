"""`wiki backup` and `wiki restore`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.engine.graph import drop_traces
from wiki_build.engine.results import published_result
from wiki_build.errors import FullDiskError, UsageError, WikiError, lack_of_room
from wiki_build.files import move_over
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.models.vectors import vector_key
from wiki_build.pages.rendering.disk import DECISIONS_JSON, WikiFolder
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.pipeline.shared_decisions import read_shared
from wiki_build.project import Project
from wiki_build.store.backups import journal_of, staged_copy, write_copy
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import DamagedLedgerError, Ledger, open_ledger
from wiki_build.store.lock import keeper, mining_lock, writer_lock
from wiki_build.tools.mining.notes import purge_chats, purge_mark

REPLACED = "replaced-"


# Taking out of a backup what `wiki forget` has purged since it was made.


def purge_forgotten(project: Project, backup: Ledger) -> bool:
    """Whether there was anything to purge. `backup` is a copy that can be written to."""
    now, then = _decisions_now(project), Decisions.load(backup)
    since = {mark for mark, _ in now.purged.items() - then.purged.items()}
    if not since:
        return False
    with backup.transaction():
        then.purged |= now.purged
        then.forgotten |= now.forgotten
        purge_chats(backup, {key for key in backup.chats.all() if purge_mark(key) in since})
        # A rating names no source, and a first build that was killed has only replies.
        replies = backup.replies.all()
        backup.replies.delete(
            key
            for key, reply in replies.items()
            if reply.kind == "rating" or since.intersection(reply.sources)
        )
        for page in _purge_sources(backup, since):
            then.titles.pop(page, None)
        then.save(backup)
    backup.compact()
    return True


def _decisions_now(project: Project) -> Decisions:
    """The ledger may be lost or damaged, and the wiki may be too."""
    decisions, wiki = Decisions(), WikiFolder(project.wiki)
    with suppress(WikiError, OSError):
        decisions.adopt(read_shared(wiki.text(DECISIONS_JSON)))
    with suppress(WikiError), open_ledger(project.ledger_file) as ledger:
        decisions.adopt(ledger.decisions.all())
    return decisions


def _purge_sources(backup: Ledger, sources: set[str]) -> set[str]:
    """Returns the pages that went. Any result may quote them, so the next build derives all."""
    gone = set()
    for table in (backup.pages, backup.retired):
        records = table.all()
        own = {key for key, page in records.items() if sources.intersection(page.sources)}
        gone |= {records[key].id for key in own}
        table.delete(own)
        for key in records.keys() - own:
            former = tuple(each for each in records[key].former_paths if each[1] not in sources)
            table.put({key: replace(records[key], former_paths=former)})
    model = backup.published().model
    wordings = (published_result(backup, wording_of, page) for page in backup.pages.all())
    in_use = {vector_key(model, text) for each in wordings if each for text in each.model_input}
    backup.vectors.delete(set(backup.vectors.keys()) - in_use)
    # A filed answer quotes its premises, and is read again.
    answers = {key for key, source in backup.sources.all().items() if is_filed_answer(source.path)}
    backup.sources.delete(sources | answers)
    backup.texts.delete(sources | answers)
    backup.jobs.put({name: replace(job, output="") for name, job in backup.jobs.all().items()})
    drop_traces(backup)
    results = (backup.generations, backup.earlier, backup.files)
    for derived in (*results, backup.log, backup.assets, backup.review, backup.news):
        derived.delete(derived.keys())
    return gone


# Making a backup, and restoring one.


class Backup(Struct):
    file: str
    generation: int
    built: str
    # After a restore, where the ledger is that was there before.
    replaced: str | None = None
    # Whether it was from before a `wiki forget`, and so was not taken whole.
    purged: bool = False


def back_up(project: Project, file: Path | None = None) -> Backup:
    file = file or project.backup_file
    with open_ledger(project.ledger_file) as ledger:
        if not _has_content(ledger):
            way = "restore" if project.backup_file.exists() else "build"
            raise UsageError(
                f"{project.ledger_file} is missing or empty, so there is nothing to back up. "
                f"Run `wiki {way}`."
            )
    with writer_lock(project.state), open_ledger(project.ledger_file) as ledger:
        _check_target(project, file)
        with _naming(file):
            write_copy(ledger, file)
        published = ledger.published()
    return Backup(str(file), published.number, published.time)


def restore(project: Project, file: Path | None = None) -> Backup:
    """Touches no page and no note. The next build takes in all that happened since the backup."""
    file, target = file or project.backup_file, project.ledger_file
    if not file.is_file():
        raise UsageError(
            f"There is no backup at {file}. Name one with `wiki restore FILE`, or move "
            f"{target} away if it is damaged, and build again."
        )
    if running := keeper(project.state):
        raise UsageError(f"`{running}` is running in {project.root}. Stop it first.")
    with mining_lock(project.state), writer_lock(project.state):
        # This refuses other formats, and takes back what a killed build left half written.
        with suppress(DamagedLedgerError), open_ledger(target):
            pass
        with _opened_backup(file) as backup, _naming(target):
            published, is_purged = backup.published(), purge_forgotten(project, backup)
            with staged_copy(backup, target) as staged:
                replaced = _set_aside(project)
                move_over(staged, target)
    return Backup(str(file), published.number, published.time, replaced, is_purged)


@contextmanager
def _opened_backup(file: Path) -> Iterator[Ledger]:
    try:
        # A copy, so that the file itself is never changed.
        with open_ledger(file, scratch=True) as backup:
            if not _has_content(backup):
                raise DamagedLedgerError(file, "it holds nothing of a wiki")
            yield backup
    except DamagedLedgerError as error:
        raise WikiError(
            f"{file} is damaged, or no ledger: {error.cause}. Nothing was changed. Name another "
            "backup with `wiki restore FILE`."
        ) from error


def _has_content(ledger: Ledger) -> bool:
    tables = (ledger.generations, ledger.replies, ledger.chats)
    return any(table.last() for table in tables)


def _check_target(project: Project, file: Path) -> None:
    """Only an earlier backup is written over."""
    if file == project.backup_file or not file.exists():
        return
    if file.is_file() and not file.samefile(project.ledger_file):
        with suppress(WikiError), _opened_backup(file):
            return
    raise UsageError(f"{file} exists, and is no backup of a ledger. Name another file.")


def _set_aside(project: Project) -> str | None:
    ledger, folder = project.ledger_file, project.backup_file.parent
    journal_of(ledger).unlink(missing_ok=True)
    if not ledger.exists():
        return None
    folder.mkdir(exist_ok=True)
    files = (folder / f"{REPLACED}{project.clock():%Y-%m-%d}-{n}.db" for n in itertools.count(1))
    aside = ledger.rename(next(file for file in files if not file.exists()))
    aside.touch()  # `wiki gc` goes by its age.
    return str(aside)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_refused = getattr(error, "sqlite_errorname", "") == "SQLITE_CANTOPEN"
        if not (isinstance(error, OSError) or is_refused or lack_of_room(error)):
            raise
        raise (FullDiskError if lack_of_room(error) else WikiError)(
            f"{file} could not be written: {getattr(error, 'strerror', None) or error}. Nothing "
            "was changed. Check its folder's permissions and the free space on the disk."
        ) from error
