"""Writing a note. The caller holds `notes_lock`."""

from collections.abc import Iterator
from contextlib import contextmanager

from wiki_build.errors import WikiError
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder


def save_note(project: Project, path: str, text: str) -> None:
    with saving(path):
        WikiFolder(project.root).write(path, text)


@contextmanager
def saving(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = path.rpartition("/")[0]
        raise WikiError(
            f"{path} cannot be written: {error.strerror}. Make {folder}/ a writable folder."
        ) from error
