"""Dagster's names for the items and the schedules of a wiki."""

import re
from contextlib import suppress

import dagster as dg

from wiki_build.hashing import digest_text

WIKI = dg.AssetKey("wiki")
# Schedules and sensors share one set of names.
_OURS = {"work_is_due", "sources_changed", "builds_unrecorded"}
# The UI cannot open an asset with a percent sign in its key, or select one with a quotation mark.
_LOOKALIKES = str.maketrans('%"', "\N{SMALL PERCENT SIGN}\N{FULLWIDTH QUOTATION MARK}")
_FORMER_KEY = re.compile(r"(raw|page|embedding|links)/\w*[0-9a-f]{8}")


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
