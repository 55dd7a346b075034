"""What a file of code is called, and whether it is a test, from its path alone."""

import posixpath
import re

# Folders that say where code is kept, and nothing of what it is.
SOURCE_ROOTS = {"src", "lib", "source", "sources", "include", "site-packages"}
_VERSION = re.compile(r"[-_@]v?\d+\.\d.*")
_TEST_FOLDER = re.compile(r"tests?|__tests__|specs?|testdata|.*\.(unit)?tests?", re.IGNORECASE)
_TEST_FILE = re.compile(r"test_.*|conftest|tests|.*[_.](test|unittest)|.*\.spec|.*[a-z]Tests?")


def is_test(place: str) -> bool:
    *folders, name = posixpath.splitext(place)[0].split("/")
    return bool(_TEST_FILE.fullmatch(name)) or any(map(_TEST_FOLDER.fullmatch, folders))


def without_version(folder: str) -> str:
    return _VERSION.sub("", folder)


def module_names(place: str, language: str) -> list[str]:
    """Its title, and then other names for it. `place` is its path within its source folder."""
    *folders, file = place.split("/")
    stem = posixpath.splitext(file)[0]
    if language == "python" and (parts := _python_parts(folders, stem)):
        return [".".join(parts[start:]) for start in range(max(1, len(parts) - 1))]
    if language == "rust" and "src" in folders[1:]:
        root = len(folders) - 1 - folders[::-1].index("src")
        crate = without_version(folders[root - 1]).replace("-", "_")
        own = [] if stem in ("lib", "mod") else [stem]
        return ["::".join([crate, *folders[root + 1 :], *own])]
    telling = [without_version(folder) for folder in folders if folder not in SOURCE_ROOTS]
    return ["/".join([*telling[-2:], file])]


def _python_parts(folders: list[str], stem: str) -> list[str]:
    """Empty for a script that stands in no package."""
    parts: list[str] = []
    for folder in reversed(folders):
        # A repository is often named after the package in it.
        if folder in SOURCE_ROOTS or not folder.isidentifier() or parts[:1] == [folder]:
            break
        parts.insert(0, folder)
    return [*parts, stem][: -1 if stem == "__init__" else None] if parts else []
