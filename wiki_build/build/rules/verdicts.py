"""What the judge lets a page show.

It is asked last, so that an edit needs one question. Until then, what has no verdict is presumed
true. If any of that is not accepted after all, its readers run again.
"""

from collections.abc import Callable, Iterable

from wiki_build.build.rules.inputs import HEARD, PRESUMING, VERDICTS, source_path, source_text
from wiki_build.engine.database import Database
from wiki_build.judging.cases import Case
from wiki_build.judging.verdicts import Verdict
from wiki_build.text.words import content_stems, held_by


class Cases:
    """Those that come up on one page."""

    def __init__(self, db: Database, *, is_listing: bool = False) -> None:
        self._db, self._is_listing = db, is_listing
        # If it is listing: those without a verdict, and those that are rejected, with the reason.
        self.unheard: dict[str, Case] = {}
        self.rejected: dict[str, tuple[Case, str]] = {}

    def admits(self, key: str, case: Callable[[], Case]) -> bool:
        verdict = verdict_on(self._db, key)
        if self._is_listing and not verdict.is_current:
            self.unheard[key] = case()
        elif self._is_listing and verdict.objection:
            self.rejected[key] = case(), verdict.objection
        return verdict.is_accepted or (not verdict.is_current and self._db.get(PRESUMING))


def verdict_on(db: Database, key: str) -> Verdict:
    verdict = db.get(VERDICTS).on(key)
    if not verdict.is_current:
        db.get(HEARD)
    return verdict


def stems_not_in(db: Database, sources: Iterable[str], text: str) -> set[str]:
    """Those of the text that none of the sources has, in its words or its path."""
    stems = content_stems(text)
    for source in sources if stems else ():
        stems -= held_by(f"{source_path(db, source)} {source_text(db, source)}", stems)
    return stems
