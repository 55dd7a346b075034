"""`.wiki/` holds what sources hide and what people asked, so it has git ignore all of it."""

from contextlib import suppress
from pathlib import Path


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
