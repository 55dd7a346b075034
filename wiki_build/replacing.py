"""Replacing a file in one step, so that neither a reader nor a crash meets half of it."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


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
        temporary.replace(file)
    finally:
        temporary.unlink(missing_ok=True)
