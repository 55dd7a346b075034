"""Notes that are marked as private or as drafts.

The keys that mark them are found by their lines and not by a parser, so that a fault
elsewhere in the front matter cannot publish it.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.settings import Withheld

_ON, _OFF = "true yes y on 1 是 ✅", "false no n off 0 否 ❌"
# Each key, with the values that keep a note out and the name under which it can be let in.
_KEYS: dict[str, tuple[str, Withheld]] = {
    "private": (_ON, "private"),
    "draft": (_ON, "drafts"),
    **dict.fromkeys(("publish", "published", "public"), (_OFF, "private")),
}
_FENCED = re.compile(
    r"\s*(?:<!--.*?-->\s*)?(?P<fence>---|\+\+\+|;;;)[a-z]*[ \t]*\n"
    r"(?P<fields>.*?)(?:^(?:(?P=fence)|\.\.\.)[ \t]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)
# Logseq, Pelican and reStructuredText put their keys on the first lines, with no fence.
_BARE = re.compile(r"\s*(?:(?:- |:)?[\w -]{1,30}::? .*\n)+")
# On such a line, as in "Draft: 1", a digit is a number and no switch.
_COUNT = re.compile(r"^\w[\w -]*: +\d\s*$", re.MULTILINE)
_ENTRY = re.compile(
    r"^(?P<indent>[ \t]*)(?:- |:)?[\"']?(?P<key>[\w -]+?)[\"']?[ \t]*(?:::?|=|：)[ \t]*"
    r"(?:\n(?P=indent)[ \t]+(?=\S+[ \t]*$))?(?:!!bool +|&\w+ +)?"
    r"[\"']?(?P<value>[^\s\"',#]*)[\"']?,?[ \t]*(?P<more>[^\s#]?)",
    re.MULTILINE,
)
_TOML_TABLE = re.compile(r"^\[(?!params\]|extra\]).*(?:\n(?!\[).*)*", re.MULTILINE)
_NAMES_A_KEY = re.compile(rb"p\0*r\0*i\0*v|d\0*r\0*a\0*f|p\0*u\0*b\0*l", re.IGNORECASE)
_FORMATS = ("markdown", "mdx", "text", "rst", "notebook", "html")
_LONGEST = 2**16


def private_marks(data: bytes, source_format: str | None) -> list[str]:
    """The entries, such as "draft: true", that keep it out."""
    if source_format not in _FORMATS or not _NAMES_A_KEY.search(data, 0, _LONGEST):
        return []
    try:
        text = decode(data)[0]
    except NotTextError:
        # A damaged note is no less private.
        text = data.decode("utf-8-sig", "replace")
    entries = _entries(_first_cell(text) if source_format == "notebook" else text[:_LONGEST])
    found = ((key.strip().lower(), value.lower()) for key, value in entries)
    return [f"{k}: {value}" for k, value in found if k in _KEYS and value in _KEYS[k][0].split()]


def why_private(marks: list[str], include: Collection[Withheld]) -> str:
    for mark in marks:
        if (kind := _KEYS[mark.partition(":")[0]][1]) not in include:
            return (
                f"marked `{mark}`. To compile it, name it after a `!` in .wikiignore, "
                f'or add "{kind}" to `reading.include`.'
            )
    return ""


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Those at the top level."""
    fenced = _FENCED.match(text)
    fields = fenced["fields"] if fenced else text
    with suppress(ValueError, RecursionError):
        if fields.lstrip().startswith("{"):
            written = json.JSONDecoder().raw_decode(fields.lstrip())[0]
            yield from ((key, str(value)) for key, value in written.items())
            return
    if not fenced:
        bare = _BARE.match(f"{text}\n")
        fields = _COUNT.sub("", bare[0]) if bare else ""
    elif fenced["fence"] == "+++":
        fields = _TOML_TABLE.sub("", fields)
    elif fields.lstrip().startswith("{"):
        fields = re.sub(r"[{},]\s*", "\n", fields)
    entries = list(_ENTRY.finditer(fields))
    for entry in entries:
        if len(entry["indent"]) <= len(entries[0]["indent"]) and not entry["more"]:
            yield entry["key"], entry["value"]


def _first_cell(notebook: str) -> str:
    """Where Quarto keeps a notebook's front matter."""
    try:
        return "".join(json.loads(notebook)["cells"][0]["source"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
