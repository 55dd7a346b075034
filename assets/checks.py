"""The ten acceptance checks, as checks of the asset `wiki`."""

import re
from collections.abc import Iterator
from typing import Any

import dagster as dg

from checks.verdicts import NAMES
from wiki_build.build.report import Report
from wiki_build.ledger.records import CheckResult, Generation

_MOST_ROWS = 200


def _check_name(number: int) -> str:
    return f"{number:02d}_" + "_".join(re.findall(r"\w+", NAMES[number].lower()))


SPECS = [
    dg.AssetCheckSpec(_check_name(number), asset="wiki", description=f"Check {number}: {name}.")
    for number, name in NAMES.items()
]


def check_results(report: Report) -> Iterator[dg.AssetCheckResult]:
    for check in report.checks:
        yield dg.AssetCheckResult(
            check_name=_check_name(check.number),
            passed=check.passed,
            metadata=_metadata(check, report.judged_by),
        )


def check_evaluations(published: Generation) -> Iterator[dg.AssetCheckEvaluation]:
    """For a build that was no run."""
    for check in published.checks:
        metadata = _metadata(check, published.judged_by)
        name = _check_name(check.number)
        yield dg.AssetCheckEvaluation(dg.AssetKey("wiki"), name, check.passed, metadata)


def _metadata(check: CheckResult, judged_by: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "judge": f"{judged_by}: {check.judge}" if check.judge else "only rules ran"
    }
    if check.failures:
        rows = [
            dg.TableRecord({"path": f.path, "line": f.line, "reason": f.reason, "fix": f.fix})
            for f in check.failures[:_MOST_ROWS]
        ]
        paths = ", ".join(dict.fromkeys(failure.path for failure in check.failures))
        metadata = {"failing": paths, "failures": dg.MetadataValue.table(rows), **metadata}
    return metadata
