"""What a build tells whoever is watching."""

from typing import Protocol


class Progress(Protocol):
    def stage(self, description: str, total: int | None = None) -> None: ...

    def advance(self, count: int = 1) -> None: ...


class NoProgress:
    def stage(self, description: str, total: int | None = None) -> None:
        """Nobody is watching."""

    def advance(self, count: int = 1) -> None:
        """Nobody is watching."""
