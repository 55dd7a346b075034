"""What is wrong with the published wiki, and which of its items that concerns."""

from collections import defaultdict
from pathlib import PurePosixPath

from msgspec.structs import replace

from wiki_build.ledger.records import AssetRecord, Failure, Generation, Problem
from wiki_build.ledger.store import Ledger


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


def items_of(ledger: Ledger) -> list[AssetRecord]:
    unread = [item for item in failing_items(ledger) if not item.version]
    return [*(item for item in ledger.assets.all().values() if item.version), *unread]
