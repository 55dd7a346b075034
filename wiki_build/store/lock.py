"""One writer and one watcher at a time. The system drops a lock when its process dies."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wiki_build.errors import UsageError, WikiError, naming_a_full_disk
from wiki_build.files import make_state_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def writer_lock(
    state_folder: Path, *, wait: bool = True, on_wait: Callable[[str], None] | None = None
) -> Iterator[None]:
    lock = _lock(state_folder, "build")
    try:
        # A moment, since `is_building` takes it for one.
        lock.acquire(timeout=0.1)
    except TimeoutError:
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


def mining_lock(state_folder: Path) -> AbstractContextManager[object]:
    """Not the writer's, so that no build waits while a large export is read. Take this first."""
    return _lock(state_folder, "mine")


def notes_lock(state_folder: Path) -> AbstractContextManager[object]:
    """Around reading and then writing a note, by any thread or process. It does not nest."""
    return _lock(state_folder, "notes")


@contextmanager
def keeper_lock(state_folder: Path, command: str) -> Iterator[None]:
    """For `wiki up` or `wiki watch`. The second lock says which it is."""
    with ExitStack() as held:
        try:
            for name in ("keeper", command):
                held.enter_context(_lock(state_folder, name, timeout=0.2))
        except TimeoutError:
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


def _lock(state_folder: Path, name: str, timeout: float = -1) -> "BaseFileLock":
    # Imported here because it loads asyncio, which a build with nothing to do has no time for.
    import filelock

    make_state_folder(state_folder)
    return filelock.FileLock(state_folder / f"{name}.lock", timeout)


def _is_held(file: Path) -> bool:
    if not file.exists():
        return False
    import filelock

    try:
        with filelock.FileLock(file, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)
