"""`notes/edits/`: one file for each edited page, with the person's words as they were typed.

A `<!-- page {…} -->` comment holds the `Note`. Each edit follows as an `<!-- edit {…} -->` comment
with its `Change`, above the text. A person may change or delete that text, or a whole edit.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_value
from wiki_build.pages.rendering.disk import WikiFolder, is_page, write_durably
from wiki_build.project import EDITS_FOLDER, Project
from wiki_build.text.front_matter import load_fields, string_of, strings_of
from wiki_build.text.subjects import word_hashes
from wiki_build.text.words import words

_RECORD = re.compile(r"^<!-- (page|edit) (\{.*\}) -->$", re.MULTILINE)
# A line of a person's that looks like a record gets one more backslash.
_LOOK_ALIKE = r"<!-- (?:page|edit) \{"
_LISTS = {"tags": r"[,，\s]+", "aliases": r"[,，]"}
_TEXTS = ("title", "summary", "category")
_AGEING = ("sources", "created", "updated", "linked_pages", "confidence")
_ENTRY = re.compile(r"^(?![\s-]).*(?:\n(?:[ \t-].*|(?=\n+[ \t-])))*", re.MULTILINE)


class Change(Struct, frozen=True):
    # What was "set aside" is on no page: a value that the build owns, or the loser of a review.
    kind: Literal["added", "changed", "removed", "moved", "set aside"]
    text: str = ""
    # The built text that it was made against.
    was: str = ""
    # The keys of the built pieces above and below it, the nearest first.
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    # The white space around it.
    lead: str = "\n\n"
    trail: str = "\n\n"
    # It was made to a version of the page that is not known, so it may be old source text.
    is_doubtful: bool = False
    # For each heading that it stands under, the nearest first: a key, and what it is about.
    section: tuple[str, ...] = ()
    # See `lapsing`. A disputed one stands beside `was`, which the source has changed meanwhile.
    is_lapsed: bool = False
    is_disputed: bool = False
    # For either: its digest as it was made, and how to make it again from that passage.
    first_digest: str = ""
    patch: tuple[tuple[int, int] | str, ...] = ()

    @property
    def is_in_force(self) -> bool:
        return self.kind != "set aside" and not self.is_lapsed

    @property
    def digest(self) -> str:
        return digest_value([self.was, self.text])[:12]

    @property
    def strikes(self) -> bool:
        """Whether it takes `was` off the page."""
        return self.kind in ("changed", "removed") and bool(self.was) and not self.is_disputed


class Note(Struct, frozen=True, omit_defaults=True):
    page: str
    # By these a ledger knows the page, or else a clone: its first source, and its built title.
    id: str = ""
    source: str = ""
    name: str = ""
    # Hashes of what the page is about; and whether it has lost its sources. See `text.subjects`.
    subject: str = ""
    is_away: bool = False
    # Its source has become private, which a clone that lacks the file cannot see.
    is_private: bool = False
    # It rises with each edit, and the page's seal has it, so a clone can tell which is the newer.
    revision: int = 0
    # Whether the person chose its path; and whether they want it although its sources are gone.
    is_placed: bool = False
    is_kept: bool = False
    title: str = ""
    summary: str = ""
    # If that is a correction of the built summary: hashes of the words that it kept.
    borrowed: tuple[str, ...] = ()
    category: str = ""
    # By field: the tags and aliases that were added, and those that were taken off.
    added: dict[str, tuple[str, ...]] = {}
    dropped: dict[str, tuple[str, ...]] = {}
    # Further entries of the front matter, as typed.
    fields: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    # From the project's root. It is not stored.
    file: str = ""

    @property
    def shown(self) -> list[Change]:
        """Those that put a person's words on the page."""
        return [change for change in self.changes if change.text and change.is_in_force]

    @property
    def has_words(self) -> bool:
        return bool(self.shown or self.fields or self.added or self.summary)

    @property
    def is_in_force(self) -> bool:
        """Whether its page is any different for it."""
        return not replace(self, changes=tuple(c for c in self.changes if c.is_in_force)).is_empty

    @property
    def is_empty(self) -> bool:
        typed = (self.title, self.summary, self.category, self.added, self.dropped, self.fields)
        return not (any(typed) or self.changes or self.is_placed or self.is_kept)


def load_notes(project: Project) -> list[Note]:
    folder = WikiFolder(project.root / EDITS_FOLDER)
    names = sorted(name for name in folder.scan() if name.endswith(".md"))
    found = (read_note(f"{EDITS_FOLDER}/{name}", folder.text(name)) for name in names)
    return [note for note in found if note]


def write_note(project: Project, note: Note) -> None:
    write_durably(project.root / note.file, note_text(note))


def read_note(file: str, text: str) -> Note | None:
    """None for a file with no record in it, such as a saved copy of the index."""
    records = list(_RECORD.finditer(text))
    if not (records or re.search(f"^{_LOOK_ALIKE}", text, re.MULTILINE)):
        return None
    try:
        kinds = [record[1] for record in records]
        starts = len(re.findall(f"^{_LOOK_ALIKE}", text, re.MULTILINE))
        if kinds != ["page", *["edit"] * (starts - 1)] or text[: records[0].start()].strip():
            raise ValueError("its comments are cut short or out of order")
        note = msgspec.json.decode(records[0][2], type=Note)
        if not is_page(note.page) or re.search(r"(^|/)(\.|/)|\\", note.page):
            raise ValueError(f"{note.page} is no path of a page")
        changes = (
            replace(msgspec.json.decode(record[2], type=Change), text=_unescaped(words))
            for record, words in zip(records[1:], _RECORD.split(text)[6::3], strict=True)
        )
        remark = _unescaped(_RECORD.split(text)[3])
        aside = [Change("set aside", remark)] if remark.strip() else []
        return replace(note, changes=(*changes, *aside), file=file)
    except (msgspec.DecodeError, ValueError) as error:
        raise WikiError(
            f"{file} cannot be read: {error}. Nothing was changed. Restore it, or move it out of "
            f"{EDITS_FOLDER}/ to build without those edits."
        ) from error


def note_text(note: Note) -> str:
    return "".join(text for _, text in _sections(note))


def first_lines(note: Note) -> Iterator[tuple[Change, int]]:
    """Each change, with the line of the file on which its text begins."""
    line = 1
    for change, text in _sections(note):
        if change:
            yield change, line + 2
        line += text.count("\n")


def _sections(note: Note) -> Iterator[tuple[Change | None, str]]:
    yield None, _record("page", replace(note, changes=(), file=""))
    for change in note.changes:
        words = re.sub(rf"(?m)^(?=\\*{_LOOK_ALIKE})", r"\\", change.text)
        record = _record("edit", replace(change, text=""))
        yield change, f"\n{record}{words}\n" if words else f"\n{record}"


def _record(kind: str, value: Struct) -> str:
    usual = {field.name: field.default for field in msgspec.structs.fields(value)}
    fields = {k: v for k, v in msgspec.to_builtins(value).items() if v != usual[k]}
    data = msgspec.json.encode(fields).decode().replace("-->", "--\\u003e")
    return f"<!-- {kind} {data} -->\n"


def _unescaped(words: str) -> str:
    return re.sub(rf"(?m)^\\(?=\\*{_LOOK_ALIKE})", "", words.strip("\n"))


# What a person changed in a page's front matter.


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
