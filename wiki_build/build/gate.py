"""What publishing needs of the acceptance checks, which `checks/` supplies."""

from collections.abc import Collection
from typing import Protocol

from wiki_build.build.state import Build
from wiki_build.ledger.records import CheckResult


class Gate(Protocol):
    def inspect(self, build: Build, pages: Collection[str]) -> list[CheckResult]:
        """All ten, on what is staged. Of the pages, only those with these paths are read whole."""

    def confirm(self, build: Build) -> list[CheckResult]:
        """Checks 7 to 9, on the disk, before the generation is committed."""
