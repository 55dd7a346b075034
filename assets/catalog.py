"""The code location that shows lineage: one asset an item, from the ledger. No build loads it."""

import os

import dagster as dg

from assets import PROJECT_VARIABLE
from assets.keys import asset_key
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.text.markup import code_span


def catalog(project: Project) -> list[dg.AssetSpec]:
    with open_ledger(project.ledger_file) as ledger:
        assets = [asset for asset in ledger.assets.all().values() if asset.version]
    return [
        dg.AssetSpec(
            asset_key(asset.kind, asset.path),
            deps=[asset_key(kind, path) for kind, path in asset.rests_on],
            description=code_span(asset.path),
            group_name="wiki" if asset.kind in ("index", "log") else asset.kind,
        )
        for asset in assets
    ]


@dg.definitions
def defs() -> dg.Definitions:
    return dg.Definitions(assets=catalog(Project.open(os.environ.get(PROJECT_VARIABLE, "."))))
