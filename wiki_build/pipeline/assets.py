"""Each item's version, kept in the ledger until a scheduler has recorded it; and what fails."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from wiki_build.engine.rules import Rule
from wiki_build.pages.rendering.disk import INDEX, LOG
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.rules.composing import card_of, claims_of
from wiki_build.pipeline.rules.inputs import SOURCES
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.rendering import incoming_of, listing_of, page_of, related_of
from wiki_build.pipeline.rules.similarity import embedding_of, neighbours_of
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import UNRECORDED, AssetRecord, Failure, Generation, Problem, Trace

_EVERY_PAGE = (("page", "*"),)


def note_assets(draft: Draft, files: Mapping[str, str], written: Collection[str]) -> None:
    sources, pages = _concerned(draft, files, written)
    current = list(_current(draft, files, sources, pages))
    is_all = pages >= draft.pages.keys() and sources >= draft.sources.live.keys()
    before = draft.build.ledger.assets.all() if is_all else _stored(draft, current, sources, pages)
    after = {key: replace(asset, version="", recorded=False) for key, asset in before.items()}
    rewritten = set(written)
    changed = []
    for asset in current:
        old = before.get(asset.key)
        is_rewritten = asset.kind in ("page", "index", "log") and asset.path in rewritten
        if old and old.version == asset.version and not is_rewritten:
            after[asset.key] = replace(old, rests_on=asset.rests_on)
        else:
            changed.append(asset)
    after |= {asset.key: asset for asset in _with_costs(draft, changed)}
    draft.build.ledger.assets.replace(before, after)


def unrecorded(ledger: Ledger) -> list[AssetRecord]:
    return ledger.assets.holding(UNRECORDED)


def mark_recorded(ledger: Ledger, assets: Collection[AssetRecord]) -> None:
    with ledger.transaction():
        # A build may have changed some of them since they were read.
        told = [asset for asset in assets if ledger.assets.get(asset.key) == asset]
        ledger.assets.delete(asset.key for asset in told if not asset.version)
        ledger.assets.put({a.key: replace(a, recorded=True) for a in told if a.version})


def mark_unrecorded(ledger: Ledger, keys: Collection[str], reason: str) -> None:
    """So that they are recorded again, though they came out the same and cost nothing."""
    with ledger.transaction():
        same = (asset for asset in map(ledger.assets.get, keys) if asset and asset.recorded)
        again = (replace(a, recorded=False, reason=reason, cost=0, tokens=0) for a in same)
        ledger.assets.put({asset.key: asset for asset in list(again)})


def mark_all_unrecorded(ledger: Ledger) -> None:
    with ledger.transaction():
        ledger.assets.put({k: replace(a, recorded=False) for k, a in ledger.assets.all().items()})


def _with_costs(draft: Draft, assets: Sequence[AssetRecord]) -> Iterator[AssetRecord]:
    """A source's calls are shared among its changed pages, and calls for several among all."""
    build = draft.build
    spent = build.writer.budget.by_source if build.writer else {}
    by_path = {build.path_of(source): usage for source, usage in spent.items()}
    payers = {
        a.key: ["", *(path for kind, path in a.rests_on if kind == "raw")]
        for a in assets
        if a.kind == "page"
    }
    sharers = Counter(path for own in payers.values() for path in own)
    for asset in assets:
        shares = [(path, sharers[path]) for path in payers.get(asset.key, ())]
        shares += [(asset.path, 1)] * (asset.kind == "raw")
        parts = [(by_path[path], count) for path, count in shares if path in by_path]
        cost = sum(usage.cost / count for usage, count in parts)
        tokens = sum(usage.tokens / count for usage, count in parts)
        yield replace(asset, cost=round(cost, 6), tokens=round(tokens))


def _concerned(
    draft: Draft, files: Mapping[str, str], written: Collection[str]
) -> tuple[set[str], set[str]]:
    """The sources and the pages whose assets may have changed, or gone."""
    db, before, records = draft.db, draft.build.files_before, draft.sources.records
    paths = {*written, *(path for path, digest in files.items() if before.get(path) != digest)}
    pages = {draft.files.pages[path] for path in paths & draft.files.pages.keys()}
    for rule in (claims_of, card_of, embedding_of, neighbours_of, links_of, related_of, page_of):
        pages.update(db.ran(rule))
    sources = {s for s, record in records.items() if draft.build.sources_before.get(s) != record}
    return sources.union(db.ran(document_of)), pages | draft.gone_pages


def _stored(
    draft: Draft, current: Sequence[AssetRecord], sources: set[str], pages: set[str]
) -> dict[str, AssetRecord]:
    """Under the paths that they have now, or had before."""
    build = draft.build
    keys = {f"index:{INDEX}", f"log:{LOG}", *(asset.key for asset in current)}
    records = (build.sources_before.get(source) for source in sources)
    keys |= {f"raw:{record.path}" for record in records if record and not record.removed}
    paths = [build.pages_before[page].path for page in pages & build.pages_before.keys()]
    keys |= {f"{kind}:{path}" for kind in ("page", "embedding", "links") for path in paths}
    return {key: asset for key in keys if (asset := build.ledger.assets.get(key))}


def _current(
    draft: Draft, files: Mapping[str, str], sources: set[str], pages: set[str]
) -> Iterator[AssetRecord]:
    db, path_of, live = draft.db, draft.build.path_of, draft.sources.live

    def trace(rule: Rule[Any], item: str) -> Trace:
        found = db.trace(rule, item)
        assert found, rule.key(item)
        return found

    def why(rule: Rule[Any], item: str) -> str:
        return "; ".join(trace(rule, item).causes)

    def read(rule: Rule[Any], page: str, kind: str, name: str) -> set[tuple[str, str]]:
        """As assets of that kind, the items of which a target has read the input or rule `name`."""
        keys = (key.partition(":") for key in trace(rule, page).inputs)
        return {(kind, path_of(item)) for each, _, item in keys if each == name}

    for source in (sources & live.keys()) - draft.sources.unstarted:
        record = live[source]
        moved_from = draft.sources.changes.moved.get(record.path)
        reason = f"moved from {moved_from}" if moved_from else why(document_of, source)
        yield AssetRecord("raw", record.path, record.digest, reason)
    for page in pages & draft.pages.keys():
        path, is_own = draft.pages[page].path, draft.pages[page].origin == "person"
        raw = read(card_of, page, "raw", SOURCES.name)
        near = read(neighbours_of, page, "embedding", embedding_of.name)
        linking = {("links", path_of(other)) for other in (page, *db.find(incoming_of, page))}
        version = files.get(path) or draft.build.survey.wiki_files.get(path, "")
        for kind, digest, rule, rests_on in (
            ("page", version, claims_of if is_own else page_of, set() if is_own else raw | linking),
            ("embedding", db.get(embedding_of, page).version, embedding_of, raw),
            ("links", trace(links_of, page).digest, links_of, near),
        ):
            yield AssetRecord(kind, path, digest, why(rule, page), tuple(sorted(rests_on)))
    if INDEX in files:
        yield AssetRecord("index", INDEX, files[INDEX], why(listing_of, INDEX), _EVERY_PAGE)
    if LOG in files:
        yield AssetRecord("log", LOG, files[LOG], "a build changed the wiki", _EVERY_PAGE)


# What is wrong with the published wiki, and which of its items that concerns.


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
