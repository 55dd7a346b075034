"""Writing many files safely. Synced one by one, they would wait for the disk once each."""

import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from wiki_build.publishing.disk import write_synced

_MANY, _AT_ONCE = 64, 32


@contextmanager
def staged_files(folder: Path, texts: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """For each, a file that is on the disk and only needs its name. None if they are few."""
    files = {path: folder / str(number) for number, path in enumerate(texts)}
    try:
        if len(files) >= _MANY:
            folder.mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(_AT_ONCE) as threads:
                list(threads.map(write_synced, files.values(), texts.values()))
        yield files if len(files) >= _MANY else {}
    finally:
        # Also what a build that was killed has left.
        shutil.rmtree(folder, ignore_errors=True)
