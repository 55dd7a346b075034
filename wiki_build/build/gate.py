"""What publishing needs of the acceptance checks, which `checks/` supplies."""

from collections.abc import Collection
from typing import Protocol

from wiki_build.build.draft import Draft
from wiki_build.ledger.records import CheckResult


class Gate(Protocol):
    def inspect(self, draft: Draft, pages: Collection[str]) -> list[CheckResult]:
        """All ten. Of the pages, only those with these paths are read whole."""

    def confirm(self, draft: Draft) -> list[CheckResult]:
        """Checks 7 to 9, on the disk, before the generation is committed."""
