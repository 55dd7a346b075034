"""`notes/edits/`: one file for each edited page, with the person's words as they were typed.

A `<!-- page {…} -->` comment holds the `Note`. Each edit follows as an `<!-- edit {…} -->` comment
with its `Change`, above the text. A person may change or delete that text, or a whole edit.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_value
from wiki_build.pages.editing.pieces import read_entry
from wiki_build.pages.rendering.disk import WikiFolder, is_page, write_durably
from wiki_build.project import EDITS_FOLDER, Project

_RECORD = re.compile(r"^<!-- (page|edit) (\{.*\}) -->$", re.MULTILINE)
# A line of a person's that begins like a record gets one more backslash.
_RECORD_START = r"<!-- (?:page|edit) \{"
# The built fields that a person may change: texts, and lists with what separates their items.
TEXT_FIELDS = ("title", "summary", "category")
LIST_FIELDS = {"tags": r"[,，\s]+", "aliases": r"[,，]"}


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
    # Its passage or section is gone. It is on no page, and holds only the words that were typed.
    is_lapsed: bool = False
    # The source has changed the passage too. `was` is its new text, and the page shows both.
    is_disputed: bool = False
    # For either: its digest as it was made, and how to make it again from that passage.
    first_digest: str = ""
    patch: tuple[tuple[int, int] | str, ...] = ()

    @property
    def is_in_force(self) -> bool:
        return self.kind != "set aside" and not self.is_lapsed

    @property
    def is_pinned(self) -> bool:
        """Whether it is in force on the piece that says `was`."""
        return self.is_in_force and bool(self.was) and not self.is_doubtful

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

    def with_changes(self, *more: Change) -> "Note":
        return replace(self, changes=(*self.changes, *more))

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
    if not (count := len(re.findall(f"(?m)^{_RECORD_START}", text))):
        return None
    before, *parts = _RECORD.split(text)
    kinds, records, texts = parts[::3], parts[1::3], list(map(_unescaped, parts[2::3]))
    try:
        if kinds != ["page", *["edit"] * (count - 1)] or before.strip():
            raise ValueError("its comments are cut short or out of order")
        note = msgspec.json.decode(records[0], type=Note)
        if not is_page(note.page) or re.search(r"(^|/)(\.|/)|\\", note.page):
            raise ValueError(f"{note.page} is no path of a page")
        changes = tuple(
            replace(msgspec.json.decode(record, type=Change), text=words)
            for record, words in zip(records[1:], texts[1:], strict=True)
        )
    except (msgspec.DecodeError, ValueError) as error:
        raise WikiError(
            f"{file} cannot be read: {error}. Nothing was changed. Restore it, or move it out of "
            f"{EDITS_FOLDER}/ to build without those edits."
        ) from error
    note = replace(note, changes=changes, file=file)
    # A person may have typed above the first edit.
    return note.with_changes(Change("set aside", texts[0])) if texts[0].strip() else note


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
        words = re.sub(rf"(?m)^(?=\\*{_RECORD_START})", r"\\", change.text)
        record = _record("edit", replace(change, text=""))
        yield change, f"\n{record}{words}\n" if words else f"\n{record}"


def _record(kind: str, value: Struct) -> str:
    usual = {field.name: field.default for field in msgspec.structs.fields(value)}
    fields = {k: v for k, v in msgspec.to_builtins(value).items() if v != usual[k]}
    data = msgspec.json.encode(fields).decode().replace("-->", "--\\u003e")
    return f"<!-- {kind} {data} -->\n"


def _unescaped(words: str) -> str:
    return re.sub(rf"(?m)^\\(?=\\*{_RECORD_START})", "", words.strip("\n"))


def edited_list(note: Note | None, field: str, built: Iterable[str]) -> tuple[str, ...]:
    added, dropped = (note.added.get(field, ()), note.dropped.get(field, ())) if note else ((), ())
    return tuple(dict.fromkeys((*(item for item in built if item not in dropped), *added)))


def combined(one: Note, other: Note) -> Note:
    """For two pages that have become one. Where their fields differ, the other's are set aside."""
    keys = {read_entry(entry)[0] for entry in one.fields} - {""}
    new = [entry for entry in other.fields if entry not in one.fields]
    aside = [entry for entry in new if read_entry(entry)[0] in keys]
    fields = (*one.fields, *(entry for entry in new if entry not in aside))
    for key in TEXT_FIELDS:
        if (text := getattr(other, key)) not in ("", getattr(one, key)):
            aside.append(f"{key}: {text}")
    added = {key: edited_list(other, key, one.added.get(key, ())) for key in LIST_FIELDS}
    one = replace(one, fields=fields, added={key: items for key, items in added.items() if items})
    changes = (*other.changes, *(Change("set aside", text) for text in aside))
    return one.with_changes(*(change for change in changes if change not in one.changes))
