"""The facts that the checks gather, and the adapter for Great Expectations, which tests them."""

import os
import threading
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from checks.reading.page import Page
from wiki_build import second_process
from wiki_build.errors import WikiError
from wiki_build.importing import import_without
from wiki_build.store.records import Failure

Expected = Literal["equal", "at most", "unique", "known type", "safe name", "date"]
# A fact without its failure.
_Row = tuple[Expected, str | int, str | int | None]
REBUILD = "Run `wiki build`."
RESTORE = "Undo the edit, or run `wiki build` to keep it as your own."
# Windows refuses these marks, devices and endings; the other marks break a wikilink.
_SAFE_NAME = (
    r"(?i)\A(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z))(?![. ])"
    r'[^<>:"/\\|?*#^\[\]\x00-\x1f\x7f]+(?<![. ])\Z'
)
# The one context holds one table at a time.
_VALIDATING = threading.Lock()
# Hashes of facts. A build confirms on the disk what it has just inspected.
_PASSED: set[int] = set()
_MOST_PASSED = 100_000


class Fact(NamedTuple):
    expected: Expected
    found: str | int
    # For "equal" and "at most", what it is compared with.
    wanted: str | int | None
    # What is reported if it is not as expected.
    failure: Failure


def failure_at(page: Page, row: int, reason: str, fix: str = RESTORE) -> Failure:
    return Failure(page.path, page.line(row), reason, fix)


def equal(found: object, wanted: object, failure: Failure) -> Fact:
    return Fact("equal", str(found), str(wanted), failure)


def at_most(found: int, limit: int, failure: Failure) -> Fact:
    return Fact("at most", found, limit, failure)


def expect(expected: Expected, found: str, failure: Failure) -> Fact:
    return Fact(expected, found, None, failure)


def present(is_there: bool, failure: Failure) -> Fact:
    return equal("present" if is_there else "absent", "present", failure)


def unexpected_rows(facts: Sequence[Fact], page_types: Collection[str]) -> list[int]:
    """The positions of the facts that are not as expected. Like ones are tested once."""
    # Only whether a value is unique depends on the other rows.
    among = hash(tuple(fact.found for fact in facts if fact.expected == "unique"))
    types = hash(tuple(page_types))
    keys = [hash((repr(f[:3]), among if f.expected == "unique" else types)) for f in facts]
    firsts = {key: row for row, key in enumerate(keys)}
    new = [
        row
        for row, key in enumerate(keys)
        if key not in _PASSED and (firsts[key] == row or facts[row].expected == "unique")
    ]
    wrong = {keys[new[at]] for at in _validated([facts[row][:3] for row in new], page_types)}
    failed = [row for row, key in enumerate(keys) if key in wrong]
    if len(_PASSED) > _MOST_PASSED:
        _PASSED.clear()
    if not failed:
        _PASSED.update(keys)
    return failed


def _validated(rows: Sequence[_Row], page_types: Collection[str]) -> list[int]:
    """In whichever process has the library."""
    if not rows:
        return []
    if (second := second_process.running()) and load_great_expectations in second.functions:
        return second.submit(_validate, rows, [*page_types]).result()
    return _validate(rows, page_types)


def _validate(facts: Sequence[_Row], page_types: Collection[str]) -> list[int]:
    load_great_expectations()
    import great_expectations as gx
    import pandas

    kinds, columns = {kind for kind, _, _ in facts}, {}
    # A fact fills only the columns of its expectation, which passes over empty cells.
    for kind in kinds:
        columns[str(kind)] = [found if own == kind else None for own, found, _ in facts]
        columns[f"{kind} wanted"] = [other if own == kind else None for own, _, other in facts]
    wanted = [each for kind, each in _expectations(page_types).items() if kind in kinds]
    with _VALIDATING:
        batch = _batches().get_batch({"dataframe": pandas.DataFrame(columns, dtype=object)})
        outcome = batch.validate(
            gx.ExpectationSuite("acceptance", expectations=wanted),
            result_format={
                "result_format": "COMPLETE",
                "partial_unexpected_count": 0,
                "return_unexpected_index_query": False,
            },
        )
    rows = []
    for result in outcome.results:
        if not result.success:
            # An expectation that could not be evaluated names no row, and is no pass.
            if not result.result.get("unexpected_index_list"):
                raise WikiError(f"The checks could not be run: {result.exception_info}")
            rows += result.result["unexpected_index_list"]
    return sorted(rows)


def load_great_expectations() -> None:
    """It takes a second."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with _VALIDATING:
        _batches()


def _expectations(page_types: Collection[str]) -> dict[Expected, Any]:
    from great_expectations import expectations as gxe

    return {
        "equal": gxe.ExpectColumnPairValuesToBeEqual(column_A="equal", column_B="equal wanted"),
        "at most": gxe.ExpectColumnPairValuesAToBeGreaterThanB(
            column_A="at most wanted", column_B="at most", or_equal=True
        ),
        "unique": gxe.ExpectColumnValuesToBeUnique(column="unique"),
        "known type": gxe.ExpectColumnValuesToBeInSet(
            column="known type", value_set=list(page_types)
        ),
        "safe name": gxe.ExpectColumnValuesToMatchRegex(column="safe name", regex=_SAFE_NAME),
        "date": gxe.ExpectColumnValuesToMatchStrftimeFormat(
            column="date", strftime_format="%Y-%m-%d"
        ),
    }


@cache
def _batches() -> Any:
    # These serve expectations about distributions, and would take a third of the time.
    import_without("great_expectations", "scipy.stats", "altair")
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    asset = context.data_sources.add_pandas("wiki").add_dataframe_asset("facts")
    return asset.add_batch_definition_whole_dataframe("all")
