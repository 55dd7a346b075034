"""What one caller may do with a wiki."""

from dataclasses import dataclass

from wiki_build.errors import ForbiddenError
from wiki_build.sources.scan import is_within


@dataclass(frozen=True)
class Scope:
    # From the project. None stands for all.
    folders: tuple[str, ...] | None = None
    is_read_only: bool = False

    def allows(self, path: str) -> bool:
        """Whether a source, a note or a folder of them may be read."""
        return self.folders is None or any(is_within(path, folder) for folder in self.folders)

    def require(self, folder: str) -> None:
        if not self.allows(folder):
            raise ForbiddenError(f"This token does not reach {folder}/. Use one that does.")

    def require_writing(self) -> None:
        if self.is_read_only:
            raise ForbiddenError("This token can only read. Use one that can also write.")
