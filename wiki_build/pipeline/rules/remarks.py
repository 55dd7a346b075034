"""What a build has to say of a source, and whether the writer has more to say of it."""

from msgspec import Struct

from wiki_build.engine.database import Database
from wiki_build.pipeline.rules.filing import filing_of, unjudged_warnings
from wiki_build.pipeline.rules.inputs import CONTENTS, SOURCES, has_writer, rule
from wiki_build.pipeline.rules.reading import (
    divided,
    division_of,
    findings_of,
    outline_of,
    source_order_of,
)


class Remarks(Struct, frozen=True, omit_defaults=True):
    warnings: tuple[str, ...] = ()
    # Why it has no page.
    skipped: str = ""
    failure: str = ""
    # Whether the writer has said all that it is to say of its text, and whether anything.
    is_complete: bool = True
    is_started: bool = True


@rule(SOURCES)
def remarks_of(db: Database, source: str) -> Remarks | None:
    record, outline = db.get(CONTENTS, source), db.get(outline_of, source)
    found, division = db.maybe(findings_of, source), db.maybe(division_of, source)
    warnings = [f"line {each.line}: {each.text}" for each in (found.warnings if found else ())]
    if filing := db.maybe(filing_of, source):
        warnings += [*filing.warnings, *(() if has_writer(db) else unjudged_warnings(filing))]
    skipped = failure = ""
    if not outline.topics:
        document = divided(db, source)
        holds = {remark.text for remark in document.left_out}
        holds |= {"headings" for block in document.blocks if block.level}
        reason = f"no text besides {' and '.join(sorted(holds))}" if holds else "empty"
        skipped, failure = "" if document.failure else record.why_empty or reason, document.failure
    elif found and found.is_complete and found.left_out and not found.subjects:
        skipped = found.why_none
    remarks = Remarks(
        (*warnings, *outline.warnings, *record.warnings),
        skipped,
        failure,
        all(each.is_complete for each in (found, division) if each),
        not found or found.is_started,
    )
    return None if remarks == Remarks() else remarks


def incomplete(db: Database) -> list[str]:
    """The sources of whose text the writer has more to say, in their order."""
    sources = (source for source, said in db.all(remarks_of).items() if not said.is_complete)
    return sorted(sources, key=db.get(source_order_of).__getitem__)
