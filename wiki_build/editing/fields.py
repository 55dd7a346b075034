"""What a person changed in a page's front matter."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import yaml
from msgspec.structs import replace

from wiki_build.editing.notes import Change, Note
from wiki_build.text.front_matter import load_fields, string_of, strings_of
from wiki_build.text.subjects import word_hashes
from wiki_build.text.words import words

_LISTS = {"tags": r"[,，\s]+", "aliases": r"[,，]"}
_TEXTS = ("title", "summary", "category")
_AGEING = ("sources", "created", "updated", "linked_pages", "confidence")
_ENTRY = re.compile(r"^(?![\s-]).*(?:\n(?:[ \t-].*|(?=\n+[ \t-])))*", re.MULTILINE)


def with_fields(
    note: Note, published: str, edited: str, *, is_certain: bool
) -> tuple[Note, list[str]]:
    """The note with the edited front matter in it, and the entries that cannot stay on the page.

    Unless it `is_certain` that `published` is what was edited, a difference may be only age.
    """
    theirs, ours = entries_of(edited), entries_of(published)
    built = {key: value for entry, (key, value) in ours.items() if entry not in note.fields}
    fields, aside = [], [line for line in _ENTRY.sub("", edited).splitlines() if line.strip()]
    for entry, (key, value) in theirs.items():
        if key is None:
            aside.append(entry)
        elif not key or key not in built:
            fields.append(entry)
        elif entry in ours:
            continue
        else:
            is_taken = value == built[key] or (not is_certain and key in _AGEING)
            if key in _LISTS and isinstance(value, str | list):
                note, is_taken = _with_list(note, key, built[key], value, is_certain), True
            elif key in _TEXTS and is_certain and isinstance(value, str) and not is_taken:
                if key == "summary":
                    note = replace(note, borrowed=_borrowed(note, str(built[key]), value))
                note, is_taken = replace(note, **{key: string_of(value)}), True
            has_comment = entry.count(" #") > str(value).count(" #")
            aside += [entry] * (has_comment or not is_taken)
    # An entry that came from elsewhere since is not on this page, and so was not deleted from it.
    keys = {key for key, _ in theirs.values()} - {""}
    unseen = (e for e in note.fields if e not in ours or not is_certain)
    fields += [e for e in unseen if e not in fields and _read(e)[0] not in keys]
    return replace(note, fields=tuple(fields)), aside


def brought_up_to_date(edited: str, published: str, was_built: Callable[[object], bool]) -> str:
    """With each entry that an earlier build wrote as it is published now."""
    now = {key: entry for entry, (key, _) in entries_of(published).items()}

    def newer(entry: re.Match[str]) -> str:
        read = _read(entry[0].rstrip())
        is_old = was_built(read) and entry[0].count(" #") == str(read[1]).count(" #")
        return now.get(read[0], "") if is_old else entry[0]

    return _ENTRY.sub(newer, edited)


def edited_list(note: Note | None, field: str, built: Iterable[str]) -> tuple[str, ...]:
    added, dropped = (note.added.get(field, ()), note.dropped.get(field, ())) if note else ((), ())
    return tuple(dict.fromkeys((*(item for item in built if item not in dropped), *added)))


def combined(one: Note, other: Note) -> Note:
    """For two pages that have become one. What the first has a value for is set aside."""
    keys = {_read(entry)[0] for entry in one.fields} - {""}
    new = [entry for entry in other.fields if entry not in one.fields]
    aside = [entry for entry in new if _read(entry)[0] in keys]
    fields = (*one.fields, *(entry for entry in new if entry not in aside))
    texts = {key: getattr(other, key) for key in _TEXTS}
    aside += [
        f"{key}: {text}" for key, text in texts.items() if text not in ("", getattr(one, key))
    ]
    added = {key: edited_list(other, key, one.added.get(key, ())) for key in _LISTS}
    changes = (*one.changes, *other.changes, *(Change("set aside", text) for text in aside))
    return replace(
        one,
        added={key: items for key, items in added.items() if items},
        fields=fields,
        changes=(*one.changes, *(c for c in changes if c not in one.changes)),
    )


def _borrowed(note: Note, before: str, after: str) -> tuple[str, ...]:
    old = set(note.borrowed) if note.summary else word_hashes(words(before))
    kept = word_hashes(words(after)) & old
    return tuple(sorted(kept)) if 2 * len(kept) >= len(old) else ()


def _with_list(note: Note, field: str, before: Any, after: Any, is_certain: bool) -> Note:
    old, new = (strings_of(value, _LISTS[field]) for value in (before, after))
    gone = [item for item in old if item not in new and is_certain]
    was_added = note.added.get(field, ())
    added = [*(i for i in was_added if i not in gone), *(i for i in new if i not in old)]
    dropped = [i for i in (*note.dropped.get(field, ()), *gone) if i not in (*new, *was_added)]

    def with_items(lists: dict[str, tuple[str, ...]], items: list[str]) -> dict[str, Any]:
        return {k: v for k, v in (lists | {field: tuple(dict.fromkeys(items))}).items() if v}

    return replace(
        note, added=with_items(note.added, added), dropped=with_items(note.dropped, dropped)
    )


def entries_of(front_matter: str) -> dict[str, tuple[str | None, Any]]:
    """Each is read alone, so that one slip spoils no other."""
    found = (match[0].rstrip() for match in _ENTRY.finditer(front_matter))
    return {entry: _read(entry) for entry in found if entry}


# Most entries are the same on many pages, and YAML is slow to read.
@lru_cache(maxsize=4096)
def _read(entry: str) -> tuple[str | None, Any]:
    """The key is "" for a comment, and None for what is not YAML."""
    try:
        # Other programs read it with types, and must not stumble either.
        if yaml.safe_load(entry) is None:
            return "", None
        return next(iter(load_fields(entry).items()), (None, None))
    except (yaml.YAMLError, RecursionError, ValueError):
        return None, None
