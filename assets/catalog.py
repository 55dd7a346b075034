"""The code location of the assets: the wiki and its items, from the ledger. No build loads it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from assets import current_project
from assets.recording import PAGE_CHECK, WIKI, asset_key, check_name
from assets.run import build_in_turn
from checks.acceptance import CHECKS
from wiki_build.models.prompt import batches
from wiki_build.pipeline.assets import items_of
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.survey import Request
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import AssetRecord
from wiki_build.text.markup import code_span

# These follow from every build.
_LISTINGS = ("index", "log")
# Launching a run takes time for each item of its step, selected or not.
_PER_STEP = 100
# With more pages, what rests on all of them rests on `wiki`, or the UI is slow to draw it.
_MOST_FAN_IN = 2000
_WHOLE = dg.AssetSpec(
    WIKI,
    description="The whole wiki. Materialize it to build what has changed.",
    group_name="wiki",
)
_ABOUT_CHECK = (
    "What the ten checks found on this page. "
    "[The wiki's checks](/assets/wiki?view=checks) show each of them."
)


def catalog(items: Sequence[AssetRecord]) -> dg.Definitions:
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    by_key = {asset_key(item.kind, item.path): item for item in items}
    done: set[str] = set()

    def rebuild(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Derives the items again, with their sources' changes. Nothing is paid for twice."""
        # The first step builds for the whole run.
        if context.run.run_id not in done:
            done.add(context.run.run_id)
            _rebuild(context, by_key)
        yield from ()

    def step(name: str, specs: Sequence[dg.AssetSpec]) -> dg.AssetsDefinition:
        """`multi_asset` names outputs after keys, and so takes only Latin letters in them.

        The step has no inputs, so no lineage can put the steps in a circle.
        """
        keys = {f"item_{number}": spec.key for number, spec in enumerate(specs)}
        own = (check for spec in specs for check in _checks(spec.key))
        checks = {f"check_{number}": check for number, check in enumerate(own)}
        outputs = {output: dg.Out(dg.Nothing, is_required=False) for output in (*keys, *checks)}
        return dg.AssetsDefinition(
            node_def=dg.op(name=name, out=outputs)(rebuild),
            specs=specs,
            keys_by_output_name=keys,
            check_specs_by_output_name=checks,
            can_subset=True,
        )

    groups = batches([_WHOLE, *_specs(by_key)], lambda _: 1, _PER_STEP)
    return dg.Definitions(
        assets=[step(f"rebuild_{number}", group) for number, group in enumerate(groups)],
        executor=dg.in_process_executor,
        resources={"io_manager": dg.mem_io_manager},
    )


def _specs(by_key: Mapping[dg.AssetKey, AssetRecord]) -> Iterator[dg.AssetSpec]:
    named = {(item.kind, item.path): [dg.AssetDep(key)] for key, item in by_key.items()}
    pages = [dg.AssetDep(key) for key, item in by_key.items() if item.kind == "page"]
    named["page", "*"] = pages if len(pages) <= _MOST_FAN_IN else [dg.AssetDep(WIKI)]
    for key, item in by_key.items():
        yield dg.AssetSpec(
            key,
            deps=[dep for name in dict.fromkeys(item.rests_on) for dep in named.get(name, ())],
            description=code_span(item.path),
            group_name="wiki" if item.kind in _LISTINGS else item.kind,
            # The ledger knows what is stale. Dagster would call so each that came out unchanged.
            is_virtual=bool(item.rests_on),
        )


def _checks(key: dg.AssetKey) -> Iterator[dg.AssetCheckSpec]:
    if key == WIKI:
        for number, check in CHECKS.items():
            about = f"Check {number}: {check.name}."
            yield dg.AssetCheckSpec(check_name(number), asset=key, description=about)
    elif key.path[0] == "page":
        yield dg.AssetCheckSpec(PAGE_CHECK, asset=key, description=_ABOUT_CHECK)


def _rebuild(context: dg.OpExecutionContext, by_key: Mapping[dg.AssetKey, AssetRecord]) -> None:
    """With `wiki` among them, as after Materialize all, it builds what has changed."""
    checked = (check.asset_key for check in context.run.asset_check_selection or ())
    keys = {*(context.run.asset_selection or ()), *checked} or {WIKI, *by_key}
    items = [by_key[key] for key in keys - {WIKI}]
    paths = {
        item.path if item.kind == "raw" else f"{WIKI_FOLDER}/{item.path}"
        for item in items
        if item.kind not in _LISTINGS
    }
    request = Request()
    if paths and WIKI not in keys:
        outdated = has_new_recipe(current_project())
        request = Request(tuple(sorted(paths)), force=True, outdated="keep" if outdated else None)
    build_in_turn(context, request, [item.key for item in items])


@dg.definitions
def defs() -> dg.Definitions:
    with open_ledger(current_project().ledger_file) as ledger, ledger.transaction():
        return catalog(items_of(ledger))
