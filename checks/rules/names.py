"""Check 5: the file's name is safe on every system."""

import posixpath
from collections.abc import Collection, Iterable, Iterator

from checks.facts import Fact, at_most, expect
from checks.reading.page import Page
from wiki_build.ledger.records import Failure
from wiki_build.text.language import fold

# A disk allows 255. Windows allows a whole path little more, so some is left for the folders.
_MOST_BYTES = 200
# The wiki's own files, and those that coding agents load as instructions.
_RESERVED = {"index", "log", "schema", "readme", "agents", "claude", "gemini", "skill"}
_FIX = "Rename the page, with `wiki rename` if a build named it."


def name_facts(pages: Iterable[Page], all_pages: Collection[str]) -> Iterator[Fact]:
    """`all_pages` leaves out people's own files, which must hold no page back."""
    paths = [page.path for page in pages if not (page.note and page.note.is_placed)]
    namesakes: dict[str, list[str]] = {fold(path): [] for path in paths}
    for path in (path for path in all_pages if fold(path) in namesakes):
        namesakes[fold(path)].append(path)
    for path in paths:
        name = posixpath.basename(path)
        reason = "Windows, macOS or a wikilink cannot take this name."
        yield expect("safe name", name, Failure(path, 1, reason, _FIX))
        reason = f"the name is longer than {_MOST_BYTES} bytes."
        yield at_most(len(name.encode()), _MOST_BYTES, Failure(path, 1, reason, _FIX))
        reason = "the name is reserved for a file that programs read."
        is_reserved = fold(posixpath.splitext(name)[0]) in _RESERVED
        yield at_most(int(is_reserved), 0, Failure(path, 1, reason, _FIX))
        twins = sorted(namesakes[fold(path)])
        reason = f"{' and '.join(twins)} are one file on a disk that ignores case."
        yield at_most(len(twins), 1, Failure(path, 1, reason, "Rename or delete one of them."))
