"""What an agent asks to read, which is often a link just as it stands on a page."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote

from wiki_build.errors import NotFoundError, UsageError
from wiki_build.project import WIKI_FOLDER

T = TypeVar("T")
_SPAN = re.compile(r"L?(\d{1,9})(?:\s*[-–]\s*L?(\d{1,9}))?")


def split_lines(name: str, lines: str) -> tuple[str, tuple[int, int] | None]:
    """`lines` goes before a `#L3-L5` in the name."""
    path, _, fragment = name.rpartition("#")
    if path and fragment.startswith("L") and _SPAN.fullmatch(fragment):
        name, lines = path, lines or fragment
    if not lines:
        return name, None
    match = _SPAN.fullmatch(lines.strip())
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last:
        raise UsageError(f"{lines} is not a range of lines. Give one such as 9-12, from 1.")
    return name, (first, last)


def look_up(read: Callable[[str], T], name: str) -> T:
    """As it is spelt, since a title may hold `#` or `%`; or else as a link from a page."""
    try:
        return read(name)
    except NotFoundError:
        target = unquote(name.removeprefix("[[").removesuffix("]]").split("|")[0].split("#")[0])
        if target.startswith("../"):
            target = posixpath.normpath(f"{WIKI_FOLDER}/pages/{target}")
        if target and target != name:
            with suppress(NotFoundError):
                return read(target)
        raise
