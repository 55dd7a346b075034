"""Telling Dagster each changed item's new version, the checks' verdicts, and what fails."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import dagster as dg
import filelock
from msgspec.structs import asdict

from assets.internals import Event, log_events, wipe
from checks.acceptance import CHECKS
from wiki_build.hashing import digest_text
from wiki_build.models.prompt import batches
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.assets import (
    failing_items,
    failures_by_path,
    mark_all_unrecorded,
    mark_recorded,
    mark_unrecorded,
    unrecorded,
)
from wiki_build.pipeline.report import NoProgress, Progress, Report
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import AssetRecord, Failure, Generation
from wiki_build.text.front_matter import split_front_matter
from wiki_build.text.links import without_links

WIKI = dg.AssetKey("wiki")
# Schedules and sensors share one set of names.
_OURS = {"work_is_due", "sources_changed", "builds_unrecorded"}
# The UI cannot open an asset with a percent sign in its key, or select one with a quotation mark.
_LOOKALIKES = str.maketrans('%"', "\N{SMALL PERCENT SIGN}\N{FULLWIDTH QUOTATION MARK}")
_FORMER_KEY = re.compile(r"(raw|page|embedding|links)/\w*[0-9a-f]{8}")
_BATCH = 500
# In the metadata of `wiki`, where the next run finds what Dagster shows as failed.
_FAILING = "failing items"
_PREVIEW_SIZE = 1500
# Ten for each page would make a large catalog too slow to load.
PAGE_CHECK = "passes_the_ten_checks"
_MOST_ROWS = 200


def asset_key(kind: str, path: str) -> dg.AssetKey:
    """The path as it is, since the catalog's search looks only at keys."""
    if kind in ("index", "log"):
        return dg.AssetKey(kind)
    # A browser would resolve `..` in the asset's address.
    names = path.translate(_LOOKALIKES).split("/")
    parts = ["(parent)" if name == ".." else name for name in names if name != "."]
    if kind == "raw":
        return dg.AssetKey(parts if parts[:1] == ["raw"] else ["source", *parts])
    return dg.AssetKey([kind, *parts])


def is_former_key(key: dg.AssetKey) -> bool:
    """Earlier releases made keys of a path's Latin letters and its hash."""
    return bool(_FORMER_KEY.fullmatch(key.to_user_string()))


def plain_name(name: str) -> str:
    """A schedule's name as Dagster takes it, which refuses some English words too."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and name not in _OURS:
        with suppress(dg.DagsterInvalidDefinitionError):
            return dg.GraphDefinition(name).name
    return "_".join(["schedule", *re.findall(r"[A-Za-z0-9]+", name), digest_text(name)[:8]])


def record(
    context: dg.OpExecutionContext,
    project: Project,
    ledger: Ledger,
    report: Report | None = None,
    progress: Progress | None = None,
) -> Generation:
    """Records what earlier builds left unrecorded too. It needs no writer's lock."""
    progress, wiki = progress or NoProgress(), WikiFolder(project.wiki)
    # Two at once could record an old version after a new one.
    with filelock.FileLock(project.state / "recording.lock"):
        if (shown := _shown_as_failing(context.instance)) is None:
            mark_all_unrecorded(ledger)
            wipe(context.instance, [*filter(is_former_key, context.instance.get_asset_keys())])
        published, failing = ledger.published(), failing_items(ledger)
        reasons, failures = {i.key: why for i, why in failing.items()}, failures_by_path(published)
        mended = (shown or {}).keys() - reasons.keys()
        mark_unrecorded(ledger, mended, "it no longer fails")
        unread = (key.split(":", 1) for key in mended if not ledger.assets.get(key))
        wipe(context.instance, [asset_key(kind, path) for kind, path in unread])
        pending = unrecorded(ledger)
        gone = [item for item in pending if not item.version]
        made = [item for item in pending if item.version and item.key not in reasons]
        progress.stage("Saving the build's history", len(gone) + len(made) + len(failing))
        wipe(context.instance, [asset_key(item.kind, item.path) for item in gone])
        mark_recorded(ledger, gone)
        progress.advance(len(gone))

        def tell(items: Iterable[AssetRecord]) -> None:
            for batch in batches(items, lambda _: 1, _BATCH):
                events = [event for item in batch for event in _events(item, wiki, reasons)]
                pages = (item.path for item in batch if item.kind == "page")
                checks = (_page_check(path, failures.get(path, [])) for path in pages)
                log_events(context, [*events, *checks])
                mark_recorded(ledger, batch)
                progress.advance(len(batch))

        tell(made)
        metadata = {"generation": published.number, "pages": published.page_count}
        figures = metadata | _figures(report) | {_FAILING: dg.MetadataValue.json(reasons)}
        whole = dg.AssetMaterialization(WIKI, metadata=figures, tags=_tags(published.outputs))
        log_events(context, [whole, *wiki_checks(published)])
        tell(failing)
    return published


def is_behind(instance: dg.DagsterInstance, ledger: Ledger) -> bool:
    failing = {item.key: reason for item, reason in failing_items(ledger).items()}
    return bool(unrecorded(ledger)) or failing != _shown_as_failing(instance)


def _shown_as_failing(instance: dg.DagsterInstance) -> Any:
    """The reasons by item, or None if an earlier release made the last records."""
    event = instance.get_latest_materialization_event(WIKI)
    if not (event and event.asset_materialization):
        return {}
    found = event.asset_materialization.metadata.get(_FAILING)
    return None if found is None else found.value


def _figures(report: Report | None) -> dict[str, Any]:
    if report is None:
        return {}
    return {
        "pages written": len(report.pages.written),
        "pages removed": len(report.pages.removed),
        "passages embedded": report.embedded,
        "model calls": report.model.calls,
        "model tokens": report.model.tokens,
        "model cost": report.model.cost,
    }


def _events(item: AssetRecord, wiki: WikiFolder, reasons: Mapping[str, str]) -> Iterator[Event]:
    key = asset_key(item.kind, item.path)
    metadata: dict[str, Any] = {"path": item.path, "reason": item.reason}
    if item.kind in ("raw", "page"):
        metadata |= {"model cost": item.cost, "model tokens": item.tokens}
    if item.kind == "page" and wiki.digest(item.path) == item.version:
        metadata["preview"] = dg.MetadataValue.md(_preview(wiki.text(item.path)))
    metadata["content hash"] = item.version
    if problem := reasons.get(item.key):
        known = metadata if item.version else {}
        yield key
        yield dg.AssetObservation(key, problem, {"problem": problem} | known)
    else:
        yield dg.AssetMaterialization(key, metadata=metadata, tags=_tags(item.version))


def _tags(version: str) -> dict[str, str]:
    return {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}


def _preview(text: str) -> str:
    """Without links, which lead nowhere in Dagster's UI, and images, which it would fetch."""
    body = split_front_matter(text)[1].partition("\n<!--")[0]
    plain = without_links(body[: _PREVIEW_SIZE * 4]).replace("![", "[").strip()
    return plain if len(plain) <= _PREVIEW_SIZE else f"{plain[:_PREVIEW_SIZE]}…"


def check_name(number: int) -> str:
    return f"{number:02d}_" + "_".join(re.findall(r"\w+", CHECKS[number].name.lower()))


def wiki_checks(published: Generation) -> Iterator[dg.AssetCheckEvaluation]:
    for check in published.checks:
        judge = f"{published.judged_by}: {check.judge}" if check.judge else "only rules ran"
        metadata = _table(check.failures) | {"judge": judge}
        yield dg.AssetCheckEvaluation(WIKI, check_name(check.number), check.passed, metadata)


def _page_check(path: str, failures: Sequence[Failure]) -> dg.AssetCheckEvaluation:
    key = asset_key("page", path)
    return dg.AssetCheckEvaluation(key, PAGE_CHECK, not failures, _table(failures))


def _table(failures: Sequence[Failure]) -> dict[str, Any]:
    if not failures:
        return {}
    rows = [dg.TableRecord(asdict(failure)) for failure in failures[:_MOST_ROWS]]
    paths = ", ".join(dict.fromkeys(failure.path for failure in failures))
    return {"failing": paths, "failures": dg.MetadataValue.table(rows)}
