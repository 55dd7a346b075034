"""Telling Dagster each changed item's new version."""

import re
import time
from collections.abc import Sequence
from typing import Any

import dagster as dg
import filelock
from dagster._core.events import StepMaterializationData

from assets import current_project
from assets.checks import check_evaluations
from assets.event_log import EventLog
from assets.keys import asset_key
from wiki_build.build.assets import mark_recorded, unrecorded
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.ledger.records import AssetRecord
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import WikiFolder

_BATCH = 500
_MESSAGE = "Materialized value."
_PREVIEW_SIZE = 1500
# Their targets lead nowhere in Dagster's UI, and an image would be fetched.
_LINK = re.compile(r"!?\[((?:\\.|[^\]\\\n])*)\]\((?:\\.|[^)\\\n])*\)")


def record_pending(
    context: dg.OpExecutionContext,
    project: Project,
    ledger: Ledger,
    progress: Progress | None = None,
) -> None:
    """Records what earlier builds left unrecorded too. It needs no writer's lock."""
    progress, wiki = progress or NoProgress(), WikiFolder(project.wiki)
    # Two at once could record an old version after a new one.
    with filelock.FileLock(project.state / "recording.lock"):
        pending = unrecorded(ledger)
        progress.stage("Recording in Dagster", len(pending))
        for start in range(0, len(pending), _BATCH):
            batch = pending[start : start + _BATCH]
            if gone := [asset_key(asset.kind, asset.path) for asset in batch if not asset.version]:
                _wipe(context.instance, gone)
            if made := [_materialization(asset, wiki) for asset in batch if asset.version]:
                _log(context, made)
            mark_recorded(ledger, batch)
            progress.advance(len(batch))


def _wipe(instance: dg.DagsterInstance, keys: list[dg.AssetKey]) -> None:
    if isinstance(storage := instance.event_log_storage, EventLog):
        storage.wipe_together(keys)
    else:
        instance.wipe_assets(keys)


def _log(context: dg.OpExecutionContext, made: Sequence[dg.AssetMaterialization]) -> None:
    """`log_event` would commit each by itself, and keep them all in memory until the run ends."""
    step = context.get_step_execution_context().step
    run, job, kind = context.run.run_id, context.job_name, dg.DagsterEventType.ASSET_MATERIALIZATION
    entries = []
    for materialization in made:
        data = StepMaterializationData(materialization)
        event = dg.DagsterEvent(
            kind.value, job, step.handle, event_specific_data=data, message=_MESSAGE
        )
        entries.append(dg.EventLogEntry(None, "DEBUG", "", run, time.time(), step.key, job, event))
    if isinstance(storage := context.instance.event_log_storage, EventLog):
        storage.store_materializations(entries)
    else:
        for entry in entries:
            context.instance.handle_new_event(entry)


@dg.op
def record_watched_builds(context: dg.OpExecutionContext) -> None:
    project = current_project()
    with open_ledger(project.ledger_file, write=True) as ledger:
        published = ledger.published()
        record_pending(context, project, ledger)
    metadata = {"generation": published.number, "pages": published.page_count}
    tags = _version_tags(published.outputs)
    context.log_event(dg.AssetMaterialization("wiki", metadata=metadata, tags=tags))
    for evaluation in check_evaluations(published):
        context.instance.report_runless_asset_event(evaluation)


@dg.job(name="record", executor_def=dg.in_process_executor)
def record_job() -> None:
    """Record what the watcher has built."""
    record_watched_builds()


def _materialization(asset: AssetRecord, wiki: WikiFolder) -> dg.AssetMaterialization:
    metadata: dict[str, Any] = {"path": asset.path, "reason": asset.reason}
    if asset.kind in ("raw", "page"):
        metadata |= {"model cost": asset.cost, "model tokens": asset.tokens}
    if asset.kind == "page" and wiki.digest(asset.path) == asset.version:
        metadata["preview"] = dg.MetadataValue.md(_preview(wiki.text(asset.path)))
    return dg.AssetMaterialization(
        asset_key(asset.kind, asset.path),
        metadata=metadata | {"content hash": asset.version},
        tags=_version_tags(asset.version),
    )


def _version_tags(version: str) -> dict[str, str]:
    return {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}


def _preview(text: str) -> str:
    body = text.partition("\n---\n")[2].partition("\n<!--")[0]
    plain = _LINK.sub(r"\1", body[: _PREVIEW_SIZE * 4]).replace("![", "[").strip()
    return plain if len(plain) <= _PREVIEW_SIZE else f"{plain[:_PREVIEW_SIZE]}…"
