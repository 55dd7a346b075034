"""File names that are legal, readable and distinct on every system."""

import itertools
import posixpath
import re
import unicodedata
from functools import lru_cache

from wiki_build.sources.notion import is_wrapper, without_id
from wiki_build.text.language import fold

_MAX_STEM_BYTES = 90
# Windows devices, the wiki's own files, and names that coding agents load as instructions.
_RESERVED = re.compile(
    r"con|prn|aux|nul|(com|lpt)\d|index|log|schema|readme|agents|claude|gemini|skill"
)


# Each build names every page again.
@lru_cache(maxsize=2**15)
def slug(title: str) -> str:
    text = unicodedata.normalize("NFKC", title).lower()
    text = re.sub(r"(?<=\w)#", "-sharp", re.sub(r"(?<=[\w+])\+", "-plus", text))
    text = re.sub(r"['’]", "", text)
    # Marks are the vowels of many scripts, and \w would drop them.
    kept = "".join(
        c if unicodedata.category(c)[0] in "LNM" and c != "\ufe0f" else " " for c in text
    )
    pieces = kept.split() or " ".join(unicodedata.name(c, "") for c in text[:3]).lower().split()
    name = "-".join(pieces)
    if len(name.encode()) > _MAX_STEM_BYTES:
        name = name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        name = name.rsplit("-", 1)[0] if "-" in name[-15:] else name
    return name or "page"


def as_tag(name: str) -> str:
    """Obsidian takes no tag of digits alone."""
    return f"_{name}" if name.isdecimal() else name


def wanted_path(title: str, folder: str) -> str:
    name = slug(title)
    return f"{folder}/{name}{'-page' if _RESERVED.fullmatch(name) else ''}.md"


@lru_cache(maxsize=2**16)
def name_key(path: str) -> str:
    """Names differ across folders too, since a wikilink may leave the folder out."""
    return fold(posixpath.basename(path))


def free_path(wanted: str, source_path: str, taken: set[str]) -> str:
    """`wanted`, or else the same with a word on where it came from. Adds its name to `taken`."""
    base = wanted.removesuffix(".md")
    folder, file = posixpath.split(posixpath.splitext(source_path)[0])
    names = [file, posixpath.basename(folder)] if "/" in folder else [file]
    hints = [slug(without_id(name)) for name in names if not is_wrapper(name)]
    suffixes = itertools.chain(
        [""],
        (f"-{hint}" for hint in hints if hint not in posixpath.basename(base)),
        (f"-{number}" for number in itertools.count(2)),
    )
    path = next(p for suffix in suffixes if name_key(p := f"{base}{suffix}.md") not in taken)
    taken.add(name_key(path))
    return path
