"""What is wrong with a published wiki: the ten checks, and the items that fail."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import dagster as dg
from msgspec.structs import asdict, replace

from assets.keys import WIKI
from checks.verdicts import NAMES
from wiki_build.ledger.records import AssetRecord, Failure, Generation, Problem
from wiki_build.ledger.store import Ledger

# Ten for each page would make a large catalog too slow to load.
PAGE_CHECK = "passes_the_ten_checks"
_MOST_ROWS = 200


def check_name(number: int) -> str:
    return f"{number:02d}_" + "_".join(re.findall(r"\w+", NAMES[number].lower()))


def wiki_checks(published: Generation) -> Iterator[dg.AssetCheckEvaluation]:
    for check in published.checks:
        judge = f"{published.judged_by}: {check.judge}" if check.judge else "only rules ran"
        metadata = _table(check.failures) | {"judge": judge}
        yield dg.AssetCheckEvaluation(WIKI, check_name(check.number), check.passed, metadata)


def page_check(key: dg.AssetKey, failures: Sequence[Failure]) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(key, PAGE_CHECK, not failures, _table(failures))


def failures_by_path(published: Generation) -> dict[str, list[Failure]]:
    found = defaultdict(list)
    for check in published.checks:
        for failure in check.failures:
            reason = f"fails check {check.number} ({check.name}): {failure.reason}"
            found[failure.path].append(replace(failure, reason=reason))
    return dict(found)


def problems_of(published: Generation) -> list[Problem]:
    """All for which `wiki build` ends with status 1."""
    checked = (failure for own in failures_by_path(published).values() for failure in own)
    return [*published.failed, *published.held, *(Problem(f.path, f.reason) for f in checked)]


def failing_items(ledger: Ledger) -> dict[AssetRecord, str]:
    """With what is wrong. A source that never could be read is an item without a version."""
    published, reasons = ledger.published(), defaultdict(list)
    for problem in problems_of(published):
        reasons[problem.path].append(f"{problem.path} {problem.reason}")
    if not reasons:
        return {}
    failed, found = {problem.path for problem in published.failed}, {}
    items = {f"raw:{path}": AssetRecord("raw", path, "") for path in failed}
    items |= {key: item for key, item in ledger.assets.all().items() if item.version}
    for item in items.values():
        sources = [path for kind, path in ((item.kind, item.path), *item.rests_on) if kind == "raw"]
        # A whole folder can fail.
        folders = (str(folder) for path in sources for folder in PurePosixPath(path).parents)
        paths = failed.intersection([*sources, *folders])
        if item.kind not in ("embedding", "links") and item.path in reasons:
            paths.add(item.path)
        if paths:
            found[item] = "\n".join(reason for path in sorted(paths) for reason in reasons[path])
    return found


def _table(failures: Sequence[Failure]) -> dict[str, Any]:
    if not failures:
        return {}
    rows = [dg.TableRecord(asdict(failure)) for failure in failures[:_MOST_ROWS]]
    paths = ", ".join(dict.fromkeys(failure.path for failure in failures))
    return {"failing": paths, "failures": dg.MetadataValue.table(rows)}
