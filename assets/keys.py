"""Asset keys for the items of a wiki."""

import re

import dagster as dg
from dagster._core.definitions.utils import DISALLOWED_NAMES

from wiki_build.hashing import digest_text

# Schedules and sensors share one set of names.
_OURS = {"work_is_due", "sources_changed", "builds_unrecorded"}


def asset_key(kind: str, path: str) -> dg.AssetKey:
    """Dagster takes few characters in a key, so a hash of the path keeps each one distinct."""
    if kind in ("index", "log"):
        return dg.AssetKey(kind)
    readable = re.findall(r"[A-Za-z0-9]+", path.removeprefix("raw/").rpartition(".")[0])
    return dg.AssetKey([kind, "_".join([*readable, digest_text(path)[:8]])])


def plain_name(name: str) -> str:
    """A schedule's name as Dagster takes it, which refuses some English words too."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and name not in DISALLOWED_NAMES | _OURS:
        return name
    return "_".join(["schedule", *re.findall(r"[A-Za-z0-9]+", name), digest_text(name)[:8]])
