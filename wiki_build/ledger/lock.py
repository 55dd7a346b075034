"""One writer at a time. The system drops the lock when its process dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wiki_build.errors import WikiError


@contextmanager
def writer_lock(
    state_folder: Path, *, wait: bool = True, on_wait: Callable[[str], None] | None = None
) -> Iterator[None]:
    # Imported here because it loads asyncio, which a build with nothing to do has no time for.
    import filelock

    state_folder.mkdir(parents=True, exist_ok=True)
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
        yield
    finally:
        lock.release()


def is_building(state_folder: Path) -> bool:
    try:
        with writer_lock(state_folder, wait=False):
            return False
    except WikiError:
        return True
