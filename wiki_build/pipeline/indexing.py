"""Keeping search in line with the pages.

In a large wiki, a small build replaces only the rows of the pages that have changed since the table
was written. Once those are many, it is written again.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from wiki_build.engine.results import load_result
from wiki_build.engine.rules import Rule
from wiki_build.errors import WikiError
from wiki_build.models.vectors import stored_vector
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.placing import in_reading_order
from wiki_build.pipeline.survey import folder_fingerprint
from wiki_build.search.rows import Row, rows_of
from wiki_build.search.table import TABLE_ERRORS, replace_pages, write_table
from wiki_build.store.ledger import Ledger, generation_key

# Each slows a search a little. A wiki with no more pages is indexed whole in as short a time.
_MOST_RECENT = 200
# A folder keeps every version of its table.
_MOST_VERSIONS = 200


class SearchState(NamedTuple):
    table: str
    version: int
    recent: tuple[str, ...] = ()


def search_rows(
    page: str, value: Callable[[Rule[Any], str], Any], ledger: Ledger, model: str
) -> list[Row]:
    """`value` gives a target's result."""
    vector_of = partial(stored_vector, ledger, model)
    return rows_of(page, value(wording_of, page), lambda: value(claims_of, page), vector_of)


def sync_search_table(draft: Draft) -> SearchState:
    """What to publish. What is published now stays readable."""
    build = draft.build
    published, cache = build.survey.published, build.project.search_folder
    for folder in cache.glob("*"):
        if folder.name != published.search_table:
            shutil.rmtree(folder, ignore_errors=True)
    # Files that the last generation did not leave mean a crash or damage.
    is_sound = published.search_version and published.search_files == build.survey.search_files
    is_forced = build.request.force and not build.request.targets
    changed = draft.db.changed(wording_of)
    name, value = published.search_table, draft.db.get
    if not is_sound or is_forced or published.model != draft.model or len(changed) > _MOST_RECENT:
        return _write_table(draft, str(published.number + 1), value)
    if not (changed or draft.gone_pages):
        return SearchState(name, published.search_version, published.search_recent)
    # All are written each time, since a search pays for each batch that is in no index.
    recent = sorted({*published.search_recent, *changed, *draft.gone_pages})
    if len(draft.pages) > _MOST_RECENT:
        rows = _rows(draft, (page for page in recent if page in draft.pages), value)
        with suppress(*TABLE_ERRORS):
            return SearchState(name, replace_pages(cache / name, recent, rows), (*recent,))
        name = str(published.number + 1)
    return _write_table(draft, name, value)


def renew_search_table(draft: Draft) -> None:
    """After the commit, when nobody waits for it. If it fails, the next build tries again."""
    ledger, cache = draft.build.ledger, draft.build.project.search_folder
    published = ledger.published()
    if len(published.search_recent) <= _MOST_RECENT and published.search_version <= _MOST_VERSIONS:
        return
    name = f"{published.number}-renewed"
    with suppress(WikiError, *TABLE_ERRORS):
        table = _write_table(draft, name, partial(load_result, ledger))
        renewed = replace(
            published,
            search_files=folder_fingerprint(cache),
            search_table=name,
            search_version=table.version,
            search_recent=(),
        )
        with ledger.transaction():
            ledger.generations.put({generation_key(published.number): renewed})
        return
    shutil.rmtree(cache / name, ignore_errors=True)


def _write_table(draft: Draft, name: str, value: Callable[[Rule[Any], str], Any]) -> SearchState:
    order = in_reading_order(draft.db, draft.pages)
    rows = _rows(draft, order, value)
    return SearchState(name, write_table(draft.build.project.search_folder / name, rows))


def _rows(
    draft: Draft, pages: Iterable[str], value: Callable[[Rule[Any], str], Any]
) -> Iterator[Row]:
    ledger, model = draft.build.ledger, draft.model
    # Or else SQLite would take and release its lock for each vector.
    with ledger.transaction():
        for page in pages:
            yield from search_rows(page, value, ledger, model)
