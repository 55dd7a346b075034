"""Part of publishing: bringing the search table in line with the pages."""

import shutil
from functools import partial

from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS, WORDING
from wiki_build.embeddings.vectors import in_context, stored_vector
from wiki_build.search.table import Row, create_table, update_table


def search_rows(build: Build, page: str) -> list[Row]:
    wording = build.rebuilder.value(WORDING, page)
    vector_of = partial(stored_vector, build.ledger, build.model)
    context, embedded = vector_of(wording.context), set(wording.embedded)
    names = " ".join((wording.title, *(a for a in wording.aliases if a not in wording.title)))
    passages = build.rebuilder.value(CLAIMS, page).passages
    rows = []
    for position, (role, text) in enumerate(wording.passages):
        # A word or two of heading is near to almost any query.
        vector = vector_of(text) if text in embedded and role != "heading" else None
        vector = None if vector is None else in_context(vector, context)
        # A name in code is found whole, and by the words in it.
        words = f"{text}\n{passages[position][1].text}" if role == "gist" else text
        rows.append(Row(page, position, f"{names}\n{words}", vector))
    return rows


def sync_search_table(build: Build) -> tuple[str, int]:
    """The table's folder and version to publish. What is published now stays readable."""
    published, cache = build.survey.published, build.project.search_folder
    for folder in cache.glob("*"):
        if folder.name != published.search_table:
            shutil.rmtree(folder, ignore_errors=True)
    # Files that the last generation did not leave mean a crash or damage.
    is_sound = published.search_version and published.search_files == build.survey.search_files
    is_forced = build.request.force and not build.request.targets
    changed = [page for page in build.pages if build.rebuilder.changed(WORDING, page)]
    kept = build.pages.keys() - set(changed)
    if not is_sound or is_forced or published.model != build.model or not kept:
        name = str(published.number + 1)
        rows = [row for page in build.pages for row in search_rows(build, page)]
        return name, create_table(cache / name, rows)
    version, dropped = published.search_version, build.pages_before.keys() - kept
    if changed or dropped:
        rows = [row for page in changed for row in search_rows(build, page)]
        version = update_table(cache / published.search_table, dropped, rows)
    return published.search_table, version
