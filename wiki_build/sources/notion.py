"""Notion's exports, in which the name of each page, folder and table ends in an id."""

import re

_ID = re.compile(r"(?:^|[ _-])([0-9a-f]{32})(?:_all)?(?=(?:\.\w+)?$)")
_EXPORT = re.compile(r"(?:[0-9a-f-]{36}_)?Export(?:Block)?-[0-9a-f-]{36}(?:-Part-\d+)?")
# What holds the pages of a whole workspace.
_SECTIONS = ("Private & Shared", "私人与共享")


def id_in(name: str) -> str:
    found = _ID.search(name)
    return found[1] if found else ""


def without_id(name: str) -> str:
    """A name that is nothing else stays."""
    found = _ID.search(name)
    return name[: found.start()] + name[found.end() :] if found and found.start() else name


def is_wrapper(folder_name: str) -> bool:
    return folder_name in _SECTIONS or _EXPORT.fullmatch(folder_name) is not None


def fuller_twin(name: str) -> str:
    """A table is exported as its view shows it, and again with all its rows."""
    return f"{name[:-4]}_all.csv" if name.endswith(".csv") and id_in(name) else ""
