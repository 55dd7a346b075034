"""The code location that shows lineage: one asset an item, from the ledger. No build loads it."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from assets import current_project
from assets.keys import asset_key
from assets.recording import record_pending
from checks.gate import Rules
from wiki_build.build.assets import mark_unrecorded
from wiki_build.build.recipes import has_new_recipe
from wiki_build.build.survey import Request
from wiki_build.errors import WikiError
from wiki_build.learning.exports.refreshing import build_and_refresh
from wiki_build.ledger.records import AssetRecord
from wiki_build.ledger.store import open_ledger
from wiki_build.models.questions import batches
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.markup import code_span

# The index and the log follow from every build.
_REBUILT = ("raw", "page", "embedding", "links")
# Launching a run takes time for each item of its step, selected or not.
_PER_STEP = 100


def catalog(items: Sequence[AssetRecord]) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    by_key = {asset_key(item.kind, item.path): item for item in items}
    done: set[str] = set()

    def step(name: str, own: Sequence[AssetRecord]) -> dg.AssetsDefinition:
        @dg.multi_asset(name=name, specs=[*map(_spec, own)], can_subset=True)
        def rebuild(context: dg.AssetExecutionContext) -> Iterator[Any]:
            """Derives the items again, with their sources' changes. Nothing is paid for twice."""
            # The first step builds for the whole run.
            if context.run.run_id not in done:
                done.add(context.run.run_id)
                chosen = (by_key[key] for key in context.run.asset_selection or by_key)
                _rebuild(context.op_execution_context, [i for i in chosen if i.kind in _REBUILT])
            yield from ()

        return rebuild

    steps: list[dg.AssetsDefinition | dg.AssetSpec] = []
    for kind in _REBUILT:
        own = batches((item for item in items if item.kind == kind), lambda _: 1, _PER_STEP)
        steps += [step(f"rebuild_{kind}_{number}", batch) for number, batch in enumerate(own)]
    return [*steps, *(_spec(item) for item in items if item.kind not in _REBUILT)]


def _spec(item: AssetRecord) -> dg.AssetSpec:
    return dg.AssetSpec(
        asset_key(item.kind, item.path),
        deps=[asset_key(kind, path) for kind, path in item.rests_on],
        description=code_span(item.path),
        group_name=item.kind if item.kind in _REBUILT else "wiki",
        skippable=True,
        # The ledger knows what is stale. Dagster would call each item so that came out unchanged.
        is_virtual=bool(item.rests_on),
    )


def _rebuild(context: dg.OpExecutionContext, items: Sequence[AssetRecord]) -> None:
    paths = {item.path if item.kind == "raw" else f"{WIKI_FOLDER}/{item.path}" for item in items}
    try:
        project = current_project()
        outdated = has_new_recipe(project)
        request = Request(tuple(sorted(paths)), force=True, outdated="keep" if outdated else None)
        report = build_and_refresh(project, request, Rules())
    except WikiError as error:
        raise dg.Failure(str(error)) from error
    with open_ledger(project.ledger_file, write=True) as ledger:
        mark_unrecorded(ledger, [item.key for item in items], "it was rebuilt from the UI")
        record_pending(context, project, ledger)
    for problem in report.sources.failed:
        context.log.error("%s %s", problem.path, problem.reason)


@dg.definitions
def defs() -> dg.Definitions:
    with open_ledger(current_project().ledger_file) as ledger:
        items = [item for item in ledger.assets.all().values() if item.version]
    return dg.Definitions(
        assets=catalog(items),
        executor=dg.in_process_executor,
        resources={"io_manager": dg.mem_io_manager},
    )
