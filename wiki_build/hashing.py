"""Hashes of contents, and of the code that made them."""

import hashlib
import os
import re
import sys
from collections.abc import Container
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

_PACKAGE = "wiki_build"
_IMPORT = re.compile(r"\n *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))")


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
    """A hash of this package, or of folders in it."""
    folders = tuple(f"{_PACKAGE}.{part}." for part in parts) or (_PACKAGE,)
    modules = sorted(name for name in _files() if f"{name}.".startswith(folders))
    assert modules, parts
    return digest_value([_module(name)[0] for name in modules])


@cache
def module_version(name: str) -> str:
    """A hash of a module, of all that it imports from this package, and of those libraries."""
    reached, waiting = set(), [name]
    while waiting:
        if (module := waiting.pop()) not in reached:
            reached.add(module)
            waiting += _module(module)[1] if module in _files() else ()
    own = sorted(reached & _files().keys())
    others = {module.partition(".")[0] for module in reached} - sys.stdlib_module_names - {_PACKAGE}
    libraries = sorted({found for other in others for found in installed_as(other)})
    return digest_value([[_module(module)[0] for module in own], libraries, sys.version_info[:2]])


@cache
def installed_as(library: str) -> list[str]:
    """The name and version of each distribution that may be the one which is imported so.

    `importlib.metadata` would know, but takes longer than a build with nothing to do.
    """
    wanted = library.lower()
    return [whole for name, whole in _distributions() if wanted in name]


@cache
def _distributions() -> list[tuple[str, str]]:
    """Each one's name, alone and with its version."""
    names: list[str] = []
    for folder in sys.path:
        with suppress(OSError):
            names += os.listdir(folder)  # noqa: PTH208 (a Path for each is slow)
    found = (name.lower() for name in names if name.endswith((".dist-info", ".egg-info")))
    return [(whole.partition("-")[0], whole) for whole in found]


@cache
def _files() -> dict[str, str]:
    """By the names of their modules."""
    files, root = {}, str(Path(__file__).parent)
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        package = _PACKAGE + folder.removeprefix(root).replace(os.sep, ".")
        for name in (name for name in names if name.endswith(".py")):
            files[f"{package}.{name[:-3]}".removesuffix(".__init__")] = f"{folder}/{name}"
    return files


@cache
def _module(name: str) -> tuple[str, list[str]]:
    """Its hash, and the names of the modules that it may import, its own package among them."""
    with open(_files()[name], "rb", buffering=0) as file:  # noqa: PTH123 (for speed)
        code = file.readall()
    imported = [name.rpartition(".")[0] or name]
    for whole, package, parts in _IMPORT.findall(code.decode()):
        imported += [whole or package, *(f"{package}.{p}" for p in re.findall(r"\w+", parts))]
    return digest_bytes(code), imported
