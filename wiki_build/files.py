"""Writing the project's own files safely."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Windows's errors for a file that another program has open: denied, in use, and locked.
_HELD = (5, 32, 33)
_PAUSES = (0.02, 0.1, 0.3, 0.6, 1, 2)


def move_over(new: Path, file: Path) -> None:
    """On Windows it waits for a virus scanner, an indexer or a sync client to let go of either."""
    for pause in _PAUSES:
        try:
            new.replace(file)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD:
                raise
        time.sleep(pause)
    new.replace(file)


# In one step, so that neither a reader nor a crash meets half of the file.
@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """It keeps its permissions. Writers need no lock, since each has a hidden file of its own."""
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_name(f".wiki-build.{os.getpid()}.{threading.get_native_id()}.tmp")
    try:
        with temporary.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if file.is_file():
            shutil.copymode(file, temporary)
        move_over(temporary, file)
    finally:
        temporary.unlink(missing_ok=True)


# `.wiki/` holds what sources hide and what people asked, so it has git ignore all of it.
def make_state_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not ignores_itself(folder):
        # The caller's own write meets the same fault, and reports it.
        with suppress(OSError):
            (folder / ".gitignore").write_bytes(b"*\n")


def ignores_itself(folder: Path) -> bool:
    try:
        return (folder / ".gitignore").stat().st_size > 0
    except OSError:
        return False
