"""Finding the files and classes that code imports. What is outside the sources is passed over."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from wiki_build.ingest.parsing.model import Import, Module
from wiki_build.pages.code_pages import SOURCE_ROOTS, without_version

# A file's path, and the name that is taken from it ("" for all of it).
Found = tuple[str, str]

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
# How often a name may be passed on, as by a package's `__init__.py`.
_MOST_HOPS = 3


class ImportResolver:
    def __init__(self, modules: Mapping[str, Module | None]) -> None:
        """By path. A file that makes no page has no module, but may still make a package."""
        self._modules = modules
        self._by_name: dict[str, list[str]] = defaultdict(list)
        # Keyed by language and package, and then by what is defined there.
        self._packages: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for path, module in sorted(modules.items()):
            self._by_name[posixpath.basename(path)].append(path)
            if module and not path.endswith("_test.go"):
                package = posixpath.dirname(path) if module.language == "go" else module.package
                for name in module.defines:
                    self._packages[module.language, package].setdefault(name, path)

    def imported_by(self, path: str) -> list[Found]:
        module = self._modules[path]
        assert module
        found = (
            self._followed(each, _MOST_HOPS)
            for written in module.imports
            for each in self._resolve(path, module.language, written)
        )
        return [each for each in dict.fromkeys(found) if each[0] != path]

    def in_reach_of(self, path: str) -> dict[str, str]:
        """By name, the files of what can be used there without being named in an import."""
        module = self._modules[path]
        assert module
        packages = [posixpath.dirname(path)] if module.language == "go" else []
        if module.language in ("java", "csharp"):
            opened = (each.module for each in module.imports if "" in each.names)
            packages = [*opened, module.package]
        reached = [self._packages.get((module.language, package), {}) for package in packages]
        return {name: file for names in reached for name, file in names.items()}

    def _followed(self, found: Found, hops: int) -> Found:
        path, name = found
        module = self._modules[path]
        if module and name and name not in module.defines and hops:
            for written in (each for each in module.imports if name in each.names):
                only = Import(written.module, (name,))
                for further in self._resolve(path, module.language, only):
                    return self._followed(further, hops - 1)
        return found

    def _resolve(self, origin: str, language: str, written: Import) -> Iterator[Found]:
        for name in written.names:
            if language in ("python", "rust"):
                find, joint = (self._python, ".") if language == "python" else (self._rust, "::")
                joint = "" if written.module.endswith(".") else joint
                if name and (inner := find(origin, f"{written.module}{joint}{name}")):
                    yield inner, ""
                    continue
                path = find(origin, written.module)
            elif language == "go":
                path = self._go(written.module, name)
            elif language in ("java", "csharp"):
                path = self._packages.get((language, written.module), {}).get(name)
            elif language in ("c", "cpp"):
                path = self._included(origin, written.module)
            elif language == "ruby":
                path = self._required(origin, written.module.removesuffix(".rb") + ".rb")
            else:
                path = self._script(origin, written.module)
            if path:
                yield path, name

    def _python(self, origin: str, module: str) -> str | None:
        dots, rest = len(module) - len(module.lstrip(".")), module.lstrip(".").replace(".", "/")
        endings = [f"{rest}{ending}" for ending in ("/__init__.py", ".py", ".pyi")]
        if dots:
            return self._beside(origin, *(f"./{'../' * (dots - 1)}{e}" for e in endings))
        # An import starts above the packages. A lone module there must be near, or `import json`
        # would lead to any json.py.
        candidates = []
        for ending in endings:
            for root, path in self._ending_in(ending):
                is_near = origin.startswith(f"{root}/") or posixpath.basename(root) in SOURCE_ROOTS
                if f"{root}/__init__.py" not in self._modules and ("/" in ending or is_near):
                    candidates.append(path)
        return _nearest(origin, candidates)

    def _rust(self, origin: str, module: str) -> str | None:
        folder, file = posixpath.split(origin)
        here = folder if file in ("mod.rs", "lib.rs", "main.rs") else origin.removesuffix(".rs")
        first, *rest = module.split("::")
        roots = [
            posixpath.dirname(p) for n in ("lib.rs", "main.rs") for p in self._by_name.get(n, ())
        ]
        if first == "crate":
            starts = sorted((r for r in roots if origin.startswith(f"{r}/")), key=len)[-1:]
        elif first in ("self", "super"):
            starts, rest = [here], [first, *rest]
        else:
            crates = [root for root in roots if _crate_name(root) == first]
            starts = [*crates, f"{here}/{first}"]
        steps = [{"self": ".", "super": ".."}.get(part, part) for part in rest]
        bases = (posixpath.normpath(posixpath.join(start, *steps)) for start in starts)
        paths = (base + e for base in bases for e in (".rs", "/mod.rs", "/lib.rs", "/main.rs"))
        return next((path for path in paths if path in self._modules), None)

    def _go(self, module: str, name: str) -> str | None:
        """Without go.mod, a path is known by ending in the repository's name and a folder in it."""
        wanted = [part for part in module.split("/") if not re.fullmatch(r"v\d+", part)]
        for (language, folder), names in self._packages.items():
            if language == "go" and name in names:
                own = [without_version(part) for part in folder.split("/")]
                # Past the host and the owner, or else the whole of it.
                tail = wanted[2:] or wanted[1:] if "." in wanted[0] else wanted
                if own[-len(tail) :] == tail and ("." in wanted[0] or len(tail) > 1):
                    return names[name]
        return None

    def _included(self, origin: str, written: str) -> str | None:
        name, is_own = written[1:-1], written.startswith('"')
        candidates = [
            path
            for root, path in self._ending_in(name)
            if is_own or "/" in name or posixpath.basename(root) == "include"
        ]
        return (self._beside(origin, name) if is_own else None) or _nearest(origin, candidates)

    def _required(self, origin: str, file: str) -> str | None:
        if file.startswith("."):
            return self._beside(origin, file)
        found = [p for root, p in self._ending_in(file) if "/" in file or root.endswith("/lib")]
        return _nearest(origin, found)

    def _script(self, origin: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        # TypeScript names the file that it will be compiled to.
        bases = (re.sub(r"\.[mc]?jsx?$", "", module), f"{module}/index")
        return self._beside(origin, module, *(b + e for b in bases for e in _SCRIPT_ENDINGS))

    def _beside(self, origin: str, *names: str) -> str | None:
        paths = (posixpath.normpath(f"{posixpath.dirname(origin) or '.'}/{name}") for name in names)
        return next((path for path in paths if path in self._modules), None)

    def _ending_in(self, ending: str) -> list[tuple[str, str]]:
        """Each such file, after the folder in which the ending starts."""
        paths = self._by_name.get(posixpath.basename(ending), ())
        return [(p.removesuffix(f"/{ending}"), p) for p in paths if p.endswith(f"/{ending}")]


def _crate_name(root: str) -> str:
    return without_version(posixpath.basename(posixpath.dirname(root))).replace("-", "_")


def _nearest(origin: str, paths: list[str]) -> str | None:
    return max(paths, key=lambda path: len(posixpath.commonprefix([origin, path])), default=None)
