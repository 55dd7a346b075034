"""Telling Dagster each changed item's new version."""

import dagster as dg

from assets.keys import asset_key
from wiki_build.build.assets import mark_recorded
from wiki_build.build.state import Build
from wiki_build.ledger.records import AssetRecord

_BATCH = 200


def record_assets(context: dg.OpExecutionContext, build: Build) -> None:
    """Records what earlier builds left unrecorded too."""
    pending = [asset for asset in build.ledger.assets.all().values() if not asset.recorded]
    build.progress.stage("Recording in Dagster", len(pending))
    for start in range(0, len(pending), _BATCH):
        batch = pending[start : start + _BATCH]
        if gone := [asset_key(asset.kind, asset.path) for asset in batch if not asset.version]:
            context.instance.wipe_assets(gone)
        for asset in batch:
            if asset.version:
                context.log_event(_materialization(asset))
            build.progress.advance()
        mark_recorded(build.ledger, batch)


def _materialization(asset: AssetRecord) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(
        asset_key(asset.kind, asset.path),
        metadata={"path": asset.path, "reason": asset.reason, "content hash": asset.version},
        tags={
            "dagster/data_version": asset.version,
            "dagster/data_version_is_user_provided": "true",
        },
    )
