"""Part of publishing: each item's version, kept in the ledger until a scheduler has recorded it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wiki_build.build.focus import gone_pages
from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS, DOCUMENT, EMBEDDING, LINKS, LISTING, PAGE
from wiki_build.ledger.records import AssetRecord, Trace
from wiki_build.ledger.store import Ledger
from wiki_build.publishing.disk import INDEX, LOG


def note_assets(build: Build, files: Mapping[str, str], written: Collection[str]) -> None:
    sources, pages = _concerned(build, files, written)
    current = list(_current(build, files, sources, pages))
    before = (
        build.ledger.assets.all()
        if not build.is_narrow
        else _stored(build, current, sources, pages)
    )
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
    after |= {asset.key: asset for asset in _with_costs(build, changed)}
    build.ledger.assets.replace(before, after)


def unrecorded(ledger: Ledger) -> list[AssetRecord]:
    return [asset for asset in ledger.assets.all().values() if not asset.recorded]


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


def _with_costs(build: Build, assets: Sequence[AssetRecord]) -> Iterator[AssetRecord]:
    """A source's calls are shared among its changed pages, and calls for several among all."""
    spent = build.writer.purse.by_source if build.writer else {}
    by_path = {build.paths.get(source, ""): usage for source, usage in spent.items()}
    payers = {a.key: ["", *(path for _, path in a.rests_on)] for a in assets if a.kind == "page"}
    sharers = Counter(path for own in payers.values() for path in own)
    for asset in assets:
        shares = [(path, sharers[path]) for path in payers.get(asset.key, ())]
        shares += [(asset.path, 1)] * (asset.kind == "raw")
        parts = [(by_path[path], count) for path, count in shares if path in by_path]
        cost = sum(usage.cost / count for usage, count in parts)
        tokens = sum(usage.tokens / count for usage, count in parts)
        yield replace(asset, cost=round(cost, 6), tokens=round(tokens))


def _concerned(
    build: Build, files: Mapping[str, str], written: Collection[str]
) -> tuple[set[str], set[str]]:
    """The sources and the pages whose assets may have changed, or gone."""
    if not build.is_narrow:
        return set(build.sources), set(build.pages)
    paths = {*written, *(path for path, _ in files.items() - build.files_before.items())}
    pages = {page for page, record in build.pages.items() if record.path in paths}
    ran = (build.rebuilder.ran(kind) for kind in (EMBEDDING, LINKS))
    removed = {source for source, record in build.sources.items() if record.removed}
    return build.touched | removed, pages.union(build.composed, gone_pages(build), *ran)


def _stored(
    build: Build, current: Sequence[AssetRecord], sources: set[str], pages: set[str]
) -> dict[str, AssetRecord]:
    """Under the paths that they have now, or had before."""
    keys = {f"index:{INDEX}", f"log:{LOG}", *(asset.key for asset in current)}
    records = (build.sources_before.get(source) for source in sources)
    keys |= {f"raw:{record.path}" for record in records if record and not record.removed}
    paths = [build.pages_before[page].path for page in pages & build.pages_before.keys()]
    keys |= {f"{kind}:{path}" for kind in ("page", "embedding", "links") for path in paths}
    return {key: asset for key in keys if (asset := build.ledger.assets.get(key))}


def _current(
    build: Build, files: Mapping[str, str], sources: set[str], pages: set[str]
) -> Iterator[AssetRecord]:
    made = build.rebuilder

    def trace(key: str) -> Trace:
        found = made.trace(key)
        assert found, key
        return found

    def why(key: str) -> str:
        return "; ".join(trace(key).causes)

    for source in (sources & build.live_sources.keys()) - build.unstarted:
        record = build.sources[source]
        moved_from = build.changes.moved.get(record.path)
        reason = f"moved from {moved_from}" if moved_from else why(DOCUMENT.key(source))
        yield AssetRecord("raw", record.path, record.digest, reason)
    for page in pages & build.pages.keys():
        page_record = build.pages[page]
        path, raw = page_record.path, tuple(("raw", build.paths[s]) for s in page_record.sources)
        page_version = files.get(path) or build.survey.wiki_files.get(path, "")
        made_by = CLAIMS if page_record.origin == "person" else PAGE
        embedding_version = made.value(EMBEDDING, page).version
        links_version = trace(LINKS.key(page)).digest
        yield AssetRecord("page", path, page_version, why(made_by.key(page)), raw)
        yield AssetRecord(
            "embedding", path, embedding_version, why(EMBEDDING.key(page)), (("page", path),)
        )
        yield AssetRecord(
            "links", path, links_version, why(LINKS.key(page)), (("embedding", path),)
        )
    if INDEX in files:
        yield AssetRecord("index", INDEX, files[INDEX], why(LISTING.key(INDEX)))
    if LOG in files:
        yield AssetRecord("log", LOG, files[LOG], "a build changed the wiki")
