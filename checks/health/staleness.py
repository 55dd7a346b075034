"""Pages that have stood still for long, although their sources have not; and stale answers."""

from collections.abc import Iterator
from datetime import date

from checks.health.findings import Finding, Place
from wiki_build.answering.published import Published
from wiki_build.build.rules.filing import filing_of
from wiki_build.sources.note_kinds import is_filed_answer
from wiki_build.sources.scan import is_within, scan_sources

STALE_AFTER_DAYS = 90


def stale_pages(published: Published) -> Iterator[Finding]:
    today = published.project.clock().date()
    ages = {p: (today - date.fromisoformat(r.updated)).days for p, r in published.pages.items()}
    old = [published.pages[page] for page, age in ages.items() if age >= STALE_AFTER_DAYS]
    changes = _changed_sources(published) if old else {}
    for record in sorted(old, key=lambda record: record.path):
        changed = {published.source_path(s): changes[s] for s in record.sources if s in changes}
        if changed:
            how = " and ".join(f"{path} {verb}" for path, verb in changed.items())
            yield Finding.at(
                Place.in_page(record.path),
                "stale_page",
                f"was last updated {ages[record.id]} days ago, and {how} since it was built",
                "Run `wiki build`.",
            )


def stale_answers(published: Published) -> Iterator[Finding]:
    for record in sorted(published.pages.values(), key=lambda record: record.path):
        for note in (s for s in record.sources if is_filed_answer(published.source_path(s))):
            if (filing := published.value(filing_of, note)).is_stale:
                yield Finding.at(
                    Place.in_page(record.path),
                    "stale_answer",
                    f"has an answer to “{filing.question}” that has lost a premise",
                    f"Ask again with `--file`, or delete {published.source_path(note)}.",
                )


def _changed_sources(published: Published) -> dict[str, str]:
    """By id, what became of each. A source that only moved still says the same."""
    scan = scan_sources(published.project, published.generation.source_folders)
    present, changes = set(scan.documents.values()), {}
    for source in published.ledger.sources.all().values():
        if source.path in scan.documents:
            if scan.documents[source.path] != source.digest:
                changes[source.id] = "has changed"
        elif source.digest not in present and not any(
            is_within(source.path, problem.path) for problem in scan.unreachable
        ):
            changes[source.id] = "has gone"
    return changes
