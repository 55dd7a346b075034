"""The entries of front matter that a page shows, which Obsidian calls properties."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import yaml

from wiki_build.documents.draft import Draft
from wiki_build.documents.html_tags import InlineFacts
from wiki_build.documents.inline import InlineReader
from wiki_build.documents.model import Block, Item, Parts, Passage, without_refs
from wiki_build.documents.passages import PASSAGE_SIZE, plain_text
from wiki_build.project import STAMP_KEY
from wiki_build.text.language import fold, one_line, size
from wiki_build.text.links import WIKILINK
from wiki_build.text.markup import escape
from wiki_build.text.secrets import MASK

_ALL = "*"
# A page has these as its own title, tags and aliases.
_TAGS = ("tags", "tag")
_NAMES = ("title", *_TAGS, "aliases", "alias")
# These steer a program, and say nothing about the note's subject.
_FOR_PROGRAMS = re.compile(
    rf"cssclass(es)?|{STAMP_KEY}|private|draft|publish|public|permalink|uu?id|position"
    r"|obsidian\w+|(kanban|excalidraw|dg)-.*|banner(_\w+)?"
)
_DATES = re.compile(r"(date[ _-])?(created|updated|modified)([ _-](at|on))?|date")
_KEY = r"""(?P<indent>[ \t]*)(?P<quote>["']?)(?P<key>[^\s#"'{}\[\]-].*?)(?P=quote)[ \t]*"""
_YAML_KEY = re.compile(rf"""{_KEY}:(?=\s|$|(?<=["']:))""")
_TOML_KEY = re.compile(rf"{_KEY}=")
_NOTHING = re.compile(r"""[\s,"'\[\]{}~-]*(?:null,?)?\s*""", re.IGNORECASE)
_UNFILLED = re.compile(r"<%.*%>|^\{\{[^{}]*\}\}$")
_LINK = re.compile(rf"({WIKILINK}|\[[^\[\]]*\]\([^()\s]+\)|(?<!\S)https?://[^\s<>]*[^\s<>.,;])")
_REMARK = re.compile(r"<!--.*?-->|(?<!\d)%%(?:.*?%%| [^\n]*)", re.DOTALL)
_YAML_COMMENT = re.compile(
    rf"""((?<![^\s\[,:])(?:"(?:\\.|[^"\\])*"|'[^']*')|{WIKILINK})|[ \t]*(?<!\S)#.*"""
)
# In prose these words name a secret only sometimes. As a key they always do.
_SECRET = re.compile(r"(.*[ _-])?(secrets?|(recovery|backup)[ _-]?(codes|keys)|cv[vc]2?)")
_SECRET_VALUE = re.compile(r"""(?m)(?<![^\s\[,"'])(?!(?:true|false|null)\b)\w[^\n,"'\]]*""")
_SEPARATORS = {yaml.ValueToken: ": ", yaml.KeyToken: "; "}


class Entry(NamedTuple):
    key: str
    first: int
    # Its lines as they are written, in two parts: the second follows the colon.
    opening: str
    written: str

    @property
    def last(self) -> int:
        return self.first + self.written.count("\n")

    @property
    def value(self) -> str:
        """On one line, with commas between the items of a list."""
        # To YAML, a wikilink without quotes is a list in a list.
        text = re.sub(WIKILINK, lambda link: f"\ue000{link[0][2:-2]}\ue001", self.written)
        text = text.replace("#", "") if fold(self.key) in _TAGS else text
        said = text.strip()
        with suppress(yaml.YAMLError):
            said = _scalars(f"key: {text.expandtabs(2)}")
        said = one_line(said.replace("\ue000", "[[").replace("\ue001", "]]"))
        return "" if _UNFILLED.search(said) else said.encode(errors="replace").decode()


def entries_in(front_matter: str) -> Iterator[Entry]:
    """Found by their lines, so that a faulty one spoils no other."""
    rows = front_matter.split("\n")[:-1]
    pattern = _TOML_KEY if front_matter.startswith("+++") else _YAML_KEY
    fence = next((row for row, line in enumerate(rows) if line.strip() in ("---", "+++")), 0)
    keys = [(row, key) for row in range(fence, len(rows)) if (key := pattern.match(rows[row]))]
    for row, key in keys:
        if key["indent"] == keys[0][1]["indent"]:
            goes_on = re.compile(rf"{key['indent']}[ \t#\]-]|$").match
            below = takewhile(goes_on, (rows[n] for n in range(row + 1, len(rows))))
            written = "\n".join([rows[row][key.end() :], *below])
            yield Entry(key["key"], row + 1, key[0], written.rstrip())


def values_in(front_matter: str) -> dict[str, str]:
    """A stamp must not change how its note is read."""
    return {e.key.lower(): e.value for e in entries_in(front_matter) if e.key != STAMP_KEY}


def shown_entries(front_matter: str, keys: Sequence[str]) -> list[Entry]:
    listed = set(map(fold, keys))

    def is_shown(entry: Entry) -> bool:
        key = fold(entry.key)
        is_chosen = key in listed or (_ALL in listed and not _FOR_PROGRAMS.fullmatch(key))
        return is_chosen and f"!{key}" not in listed

    return list(filter(is_shown, entries_in(front_matter))) if keys else []


def without_remarks(front_matter: str) -> str:
    """Without the comments and secrets in its entries, which a quote would give as they stand."""
    rows = front_matter.split("\n")
    for entry in entries_in(front_matter):
        written = _REMARK.sub(lambda remark: "\n" * remark[0].count("\n"), entry.written)
        if fold(entry.key) not in _TAGS and not re.match(r" +[|>]", written):
            written = _YAML_COMMENT.sub(lambda found: found[1] or "", written)
        if _SECRET.fullmatch(fold(entry.key)):
            written = _SECRET_VALUE.sub(MASK, written)
        if written != entry.written:
            rows[entry.first - 1 : entry.last] = (entry.opening + written).split("\n")
    return "\n".join(rows)


def property_blocks(entries: Sequence[Entry], *, has_text: bool, has_query: bool) -> list[Block]:
    """A list for each run of entries. A note's names are listed only if it has nothing else."""
    telling = [entry for entry in entries if entry.value and fold(entry.key) not in _NAMES]
    if not has_text and has_query and all(_DATES.fullmatch(fold(e.key)) for e in telling):
        return []
    shown = telling if telling or has_text else [entry for entry in entries if entry.value]
    empty = {entry.first for entry in entries if _NOTHING.fullmatch(entry.written)}
    runs: list[list[Entry]] = []
    for entry in shown:
        if not runs or not empty.issuperset(range(runs[-1][-1].last + 1, entry.first)):
            runs.append([])
        runs[-1].append(entry)
    return [_block(run) for run in runs]


def _scalars(entry: str) -> str:
    said, separator = "", ""
    for token in list(yaml.scan(entry, yaml.BaseLoader))[5:]:
        if not isinstance(token, yaml.ScalarToken):
            separator = _SEPARATORS.get(type(token), separator)
        elif token.style or not _NOTHING.fullmatch(token.value):
            said += f"{separator or ', '}{token.value}" if said and token.value else token.value
            separator = ""
    return said


def _block(entries: list[Entry]) -> Block:
    parts: Parts = ()
    passages = []
    for entry in entries:
        line = (f"{escape(entry.key)}: ", *_linked(entry.value, entry.first))
        parts += ("\n- " if parts else "- ", *line)
        text, lines = plain_text(without_refs(line)), (entry.first, entry.last)
        # In a long one, an answer can then mark a sentence.
        items = (Item(*lines, text, "- "),) if size(text) < PASSAGE_SIZE else ()
        passages.append(Passage(*lines, (entry.opening + entry.written).strip(), text, items=items))
    return Block("properties", entries[0].first, entries[-1].last, parts, tuple(passages))


def _linked(value: str, line: int) -> Parts:
    """A value is plain text, but for its links."""
    pieces = _LINK.split(value)
    pieces[::2] = map(escape, pieces[::2])
    pieces[1::2] = (link if link[0] == "[" else f"<{link}>" for link in pieces[1::2])
    draft = Draft("\n" * (line - 1) + "".join(pieces))
    InlineReader(draft, {}, is_note=False).read(draft.text[line - 1 :], line - 1, InlineFacts())
    return draft.parts((line - 1, len(draft.text)))
