"""Reading and writing notes. A caller that writes holds `notes_lock`."""

from collections.abc import Iterator
from contextlib import contextmanager

from wiki_build.errors import WikiError
from wiki_build.project import Project
from wiki_build.publishing.disk import write_durably
from wiki_build.sources.decode import NotTextError, decode


def notes_in(project: Project, folder: str) -> Iterator[tuple[str, str]]:
    """Paths and texts. The build reports those that cannot be read."""
    for file in sorted((project.root / folder).rglob("[!.]*.md")):
        try:
            if file.is_file() and not file.is_symlink():
                yield file.relative_to(project.root).as_posix(), decode(file.read_bytes())[0]
        except (OSError, NotTextError):
            continue


def save_note(project: Project, path: str, text: str) -> None:
    with saving(path):
        write_durably(project.root / path, text)


@contextmanager
def saving(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = path.rpartition("/")[0]
        raise WikiError(
            f"{path} cannot be written: {error.strerror}. Make {folder}/ a writable folder."
        ) from error
