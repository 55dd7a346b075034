"""Content hashes."""

import hashlib
import os
from collections.abc import Container
from functools import cache
from pathlib import Path

import msgspec


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_text(text: str) -> str:
    return digest_bytes(text.encode())


def digest_value(value: object) -> str:
    return digest_bytes(msgspec.json.encode(value, order="deterministic"))


def new_id(prefix: str, seed: str, taken: Container[str]) -> str:
    """The prefix keeps the ids of different kinds of thing apart."""
    candidate = prefix + digest_text(seed)[:12]
    while candidate in taken:
        candidate = prefix + digest_text(candidate)[:12]
    return candidate


@cache
def code_version(*parts: str) -> str:
    """A hash of this package, or of folders in it, so that no upgrade leaves a stale result."""
    package, total = Path(__file__).parent, hashlib.sha256()
    for part in parts or ("",):
        for folder, subfolders, names in os.walk(package / part):
            subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (for speed)
                    total.update(file.readall() + b"\0")
    return total.hexdigest()
