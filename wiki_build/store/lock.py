"""One writer and one watcher at a time. The system drops a lock when its process dies."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wiki_build.errors import UsageError, WikiError, naming_a_full_disk
from wiki_build.files import make_state_folder


@contextmanager
def writer_lock(
    state_folder: Path, *, wait: bool = True, on_wait: Callable[[str], None] | None = None
) -> Iterator[None]:
    # Imported here because it loads asyncio, which a build with nothing to do has no time for.
    import filelock

    make_state_folder(state_folder)
    lock = filelock.FileLock(state_folder / "build.lock")
    try:
        # A moment, since `is_building` takes it for one.
        lock.acquire(timeout=0.1)
    except filelock.Timeout:
        if not wait:
            raise WikiError(
                "Another build is running in this project. Try again when it has ended, "
                "or leave out --no-wait."
            ) from None
        if on_wait:
            on_wait("Another build is running in this project; waiting for it.")
        lock.acquire()
    try:
        with naming_a_full_disk(state_folder.parent):
            yield
    finally:
        lock.release()


@contextmanager
def mining_lock(state_folder: Path) -> Iterator[None]:
    """Not the writer's, so that no build waits while a large export is read. Take this first."""
    import filelock

    make_state_folder(state_folder)
    with filelock.FileLock(state_folder / "mine.lock"):
        yield


@contextmanager
def notes_lock(state_folder: Path) -> Iterator[None]:
    """Around reading and then writing a note, by any thread or process. It does not nest."""
    import filelock

    make_state_folder(state_folder)
    with filelock.FileLock(state_folder / "notes.lock"):
        yield


@contextmanager
def keeper_lock(state_folder: Path, command: str) -> Iterator[None]:
    """For `wiki up` or `wiki watch`. The second lock says which it is."""
    import filelock

    make_state_folder(state_folder)
    with ExitStack() as held:
        try:
            for name in ("keeper", command):
                held.enter_context(filelock.FileLock(state_folder / f"{name}.lock", timeout=0.2))
        except filelock.Timeout:
            raise UsageError(
                f"`{keeper(state_folder) or 'wiki up'}` is already running in "
                f"{state_folder.parent}. Stop that one first."
            ) from None
        yield


def keeper(state_folder: Path) -> str | None:
    """The command that keeps the project current, if one is running."""
    return next(
        (f"wiki {c}" for c in ("up", "watch") if _is_held(state_folder / f"{c}.lock")), None
    )


def is_building(state_folder: Path) -> bool:
    return _is_held(state_folder / "build.lock")


def _is_held(file: Path) -> bool:
    if not file.exists():
        return False
    import filelock

    try:
        with filelock.FileLock(file, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)
