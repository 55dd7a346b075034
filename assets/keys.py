"""Asset keys for the items of a wiki."""

import re

import dagster as dg

from wiki_build.hashing import digest_text


def asset_key(kind: str, path: str) -> dg.AssetKey:
    """Dagster takes few characters in a key, so a hash of the path keeps each one distinct."""
    if kind in ("index", "log"):
        return dg.AssetKey(kind)
    readable = re.findall(r"[A-Za-z0-9]+", path.removeprefix("raw/").rpartition(".")[0])
    return dg.AssetKey([kind, "_".join([*readable, digest_text(path)[:8]])])
