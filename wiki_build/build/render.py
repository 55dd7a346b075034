"""Gathering the files that the wiki should hold."""

from wiki_build.build.draft import Files
from wiki_build.build.rules.placing import in_reading_order
from wiki_build.build.rules.rendering import copy_file_of, listing_files_of, page_file_of, page_of
from wiki_build.build.state import Build
from wiki_build.ledger.records import Problem
from wiki_build.publishing.disk import DECISIONS_JSON, INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.publishing.meta import one_row_a_line
from wiki_build.publishing.shared_decisions import shared_rows


def render_files(build: Build) -> tuple[Files, dict[str, str], list[Problem]]:
    """All but the log; the figures, each with its source; and the pages' warnings."""
    db, on_disk = build.db, build.survey.wiki_files
    if missing := build.files_before.keys() - on_disk.keys():
        for page in (page for page in build.pages_before if build.path_of(page) in missing):
            db.demand(page_of, page, "its file was missing")
    copies, pages = db.all(copy_file_of), db.all(page_file_of)
    listings = {n: db.get(listing_files_of, n) for n in (PAGES_JSON, LINKS_JSON, SCHEMA, INDEX)}
    # In the order of writing, so that no page is published before the lines that it cites.
    digests = {file.path: file.digest for files in (copies, pages) for file in files.values()}
    digests |= {path: digest for own in listings.values() for path, digest in own.items()}
    files = Files(
        db,
        digests,
        {file.path: page for page, file in pages.items()},
        {file.path: source for source, file in copies.items()},
        {path: name for name, own in listings.items() for path in own},
    )
    if (rows := shared_rows(build.decisions)) or DECISIONS_JSON in on_disk:
        files = files.with_text(DECISIONS_JSON, one_row_a_line(rows))
    figures = {path: source for source, file in copies.items() for path in file.figures}
    warned = in_reading_order(db, (page for page, file in pages.items() if file.warnings))
    return files, figures, [warning for page in warned for warning in pages[page].warnings]
