"""A source's front matter."""

import html
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import yaml

from wiki_build.ingest.parsing.draft import Draft
from wiki_build.ingest.parsing.inline import InlineFacts, InlineReader
from wiki_build.ingest.parsing.model import (
    Block,
    Item,
    Metadata,
    Parts,
    Passage,
    Ref,
    Remark,
    distinct_tags,
    without_refs,
)
from wiki_build.ingest.parsing.passages import PASSAGE_SIZE, plain_text
from wiki_build.ingest.parsing.templates import without_tags
from wiki_build.ingest.paths import is_saved_note
from wiki_build.project import STAMP_KEY
from wiki_build.settings import Settings
from wiki_build.text.front_matter import (
    FRONT_MATTER,
    OPENS_WITH_KEY,
    NotYamlError,
    load_fields,
    string_of,
    strings_of,
)
from wiki_build.text.language import fold, one_line, size
from wiki_build.text.links import WIKILINK, without_wikilinks
from wiki_build.text.markup import as_read, escape
from wiki_build.text.secrets import MASK

# What may stand above front matter.
_GAP = re.compile(r"(?:(?:<!--(?:(?!-->)(?s:.))*-->)?(?:[ \t]*\n)+)?")
_OPENS_AS_JSON = re.compile(r"(?:\s*#.*\n)*\s*\{")
_ENTRY = re.compile(r"^(?P<key>\w[^:\n]*):(?P<value>.*(?:\n[ \t-].*)*)", re.MULTILINE)
_PROSE = re.compile(r"^(?![\s#-]|[a-z_][\w-]*:|$)", re.MULTILINE)
_ADDRESS = re.compile(r"""^(source|url): *["']?(https?://[^\s"]+?)["']? *$""", re.I | re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->|(?<!\d)%%(?:.*?(?:(?<! )%%|%%(?![A-Za-z]))| .*)")
_NO_LONGER_HOLDS = re.compile(r"superseded|deprecated|obsolete|已?(?:废弃|弃用|过时|被取代)", re.I)
_UNFILLED = re.compile(r"<%.*%>|^\{\{[^{}]*\}\}$")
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
_LINK = re.compile(rf"({WIKILINK}|\[[^\[\]]*\]\([^()\s]+\)|(?<!\S)https?://[^\s<>]*[^\s<>.,;])")
_REMARK = re.compile(r"<!--.*?-->|(?<!\d)%%(?:.*?%%| [^\n]*)", re.DOTALL)
_YAML_COMMENT = re.compile(
    rf"""((?<![^\s\[,:])(?:"(?:\\.|[^"\\])*"|'[^']*')|{WIKILINK})|[ \t]*(?<!\S)#.*"""
)
# In prose these words name a secret only sometimes. As a key they always do.
_SECRET = re.compile(r"(.*[ _-])?(secrets?|(recovery|backup)[ _-]?(codes|keys)|cv[vc]2?)")
_SECRET_VALUE = re.compile(r"""(?m)(?<![^\s\[,"'])(?!(?:true|false|null)\b)\w[^\n,"'\]]*""")
_SEPARATORS = {yaml.ValueToken: ": ", yaml.KeyToken: "; "}


def read_metadata(text: str, site: Mapping[str, str] = {}) -> tuple[Metadata, int, list[Remark]]:
    """The metadata, the number of lines that it takes, and warnings. `site` has its variables."""
    gap = found[0] if (found := _GAP.match(text)) else ""
    if not (front := FRONT_MATTER.match(text, len(gap))):
        return Metadata(), 0, []
    written = front["fields"]
    rows = (gap + written).count("\n") + 2
    if front["toml"] and not gap:
        with suppress(tomllib.TOMLDecodeError):
            return _metadata(tomllib.loads(written), site), rows, []
    has_keys = OPENS_WITH_KEY.match(written) or _OPENS_AS_JSON.match(written)
    if front["toml"] or ((written.strip() or gap) and not has_keys):
        return Metadata(), 0, []
    written = _ENTRY.sub(_without_tag_signs, written.expandtabs(2))
    try:
        return _metadata(load_fields(written) | _entries(written, _is_list), site), rows, []
    except NotYamlError as cause:
        if ("\n\n" in written or gap) and _PROSE.search(written):
            return Metadata(), 0, [Remark(1, f"front matter is not YAML ({cause}); read as text")]
        message = f"front matter is not valid YAML ({cause}) and was read only in part. Correct it."
        return _metadata(_entries(written, bool), site), rows, [Remark(1, message)]


def front_and_body(text: str) -> tuple[str, str]:
    """Its front matter, which may be empty, and the rest from the end of that line."""
    rows = read_metadata(text)[1]
    front_matter = "\n".join(text.split("\n", rows)[:rows])
    return front_matter, text[len(front_matter) :]


def html_as_served(text: str) -> str:
    """A page of a site's sources may be HTML with front matter and tags."""
    metadata, rows, _ = read_metadata(text)
    if not rows:
        return text
    body = without_tags("".join(text.split("\n", rows)[rows:]), {"title": metadata.title})
    return f"<title>{html.escape(metadata.title)}</title>{body}" if metadata.title else body


def _origin(front_matter: str) -> list[Block]:
    """The web page that a note was clipped from, as a line of its own."""
    if not (found := _ADDRESS.search(front_matter)):
        return []
    line = front_matter.count("\n", 0, found.start()) + 1
    link = Ref(found[2], (escape(found[2]),), line)
    name = "URL" if found[1].lower() == "url" else "Source"
    return [Block("caption", line, line, (f"{name}: ", link))]


def _without_tag_signs(entry: re.Match[str]) -> str:
    """To YAML, `tags: #clay` is a comment."""
    is_tags = entry["key"].lower() in _TAGS
    return re.sub(r"(?<=[\s\[,])#(?=[^\s#])", "", entry[0]) if is_tags else entry[0]


def _is_list(key: str) -> bool:
    return key.lower() in ("tags", "aliases")


def _entries(written: str, is_wanted: Callable[[str], bool]) -> dict[str, Any]:
    """Read one by one, so that a faulty one spoils no other, and a repeated list adds up."""
    fields: dict[str, Any] = {}
    for entry in (entry for entry in _ENTRY.finditer(written) if is_wanted(entry["key"])):
        key = entry["key"]
        try:
            value = load_fields(entry[0]).get(key)
        except NotYamlError:
            # Mostly a colon in a title.
            value = entry["value"] if re.fullmatch(r" *\w.*", entry["value"]) else None
        if key in fields and _is_list(key):
            value = [*strings_of(fields[key], ","), *strings_of(value, ",")]
        if value:
            fields[key] = value
    return fields


def _metadata(written: dict[str, Any], site: Mapping[str, str]) -> Metadata:
    fields = {str(key).lower(): value for key, value in written.items()}

    def first(*keys: str) -> str:
        return next((text for key in keys for text in _texts(fields.get(key))), "")

    def shown(*keys: str) -> str:
        """A site puts it into its HTML as it is."""
        text = first(*keys)
        if "{" in text:
            values = {key: string_of(value) for key, value in fields.items()}
            text = without_tags(text, {**site, **values})
        return one_line(re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text))

    def every(keys: tuple[str, str], separator: str) -> list[str]:
        return [text for key in keys for text in _texts(fields.get(key), separator)]

    def scalar(*keys: str) -> str:
        """In TOML, a date or a number is no string."""
        found = (fields[key] for key in keys if fields.get(key))
        return string_of(next((str(v) for v in found if not isinstance(v, list | dict)), ""))

    successor = first("superseded_by", "superseded-by")
    # Hugo's aliases are addresses.
    aliases = dict.fromkeys(every(("aliases", "alias"), r"[,，]"))
    own = f"/{first('permalink').lstrip('/')}" if first("permalink") else first("url", "slug")
    former = [alias for alias in aliases if alias.startswith("/")]
    former += (f"/{address}" for address in every(("redirect_from", "redirects"), ""))
    own = "" if re.search(r"[:{]|^/false$", own) else own
    return Metadata(
        title=shown("title"),
        type=first("type").lower(),
        category=first("category"),
        description=shown("description", "summary"),
        tags=distinct_tags(every(_TAGS, r"[,，、;；\s]+")),
        aliases=tuple(alias for alias in aliases if not alias.startswith("/")),
        keywords=tuple(every(("keywords", "keyword"), r"[,，、;；]")),
        date=scalar("effective", "effective_date", "date", "updated"),
        version=scalar("version", "revision", "edition"),
        is_superseded=bool(successor or _NO_LONGER_HOLDS.match(first("status"))),
        superseded_by=successor,
        supersedes=tuple(every(("supersedes", "replaces"), ",")),
        addresses=(own, *former) if own or former else (),
    )


def _texts(value: object, separator: str = "") -> list[str]:
    """A wikilink counts as its words. Unquoted, it is a list in a list."""
    if isinstance(value, list):
        flat = (v[0] if isinstance(v, list) and len(v) == 1 else v for v in value)
        return [text for item in flat if isinstance(item, str) for text in _texts(item)]
    text = one_line(_COMMENT.sub("", without_wikilinks(string_of(value))))
    # A title or a description is shown as plain text.
    text = plain_text(text) if as_read(text) != text else text
    if _UNFILLED.search(text):
        return []
    parts = re.split(separator, text) if separator else [text]
    return [part.strip() for part in parts if part.strip()]


# The entries of front matter that a page shows, which Obsidian calls properties.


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


def shown_keys(settings: Settings, path: str, in_vault: bool) -> tuple[str, ...]:
    """As `reading.properties` has them: a key, `*` for all, or `!` before one that stays out."""
    keys = (*[_ALL] * in_vault, *settings.reading.properties)
    if not keys or is_saved_note(path):
        return ()
    return (*keys, *(f"!{switch}" for switch in settings.gate.switches))


def _shown_entries(front_matter: str, keys: Sequence[str]) -> list[Entry]:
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


def cited_lines(front_matter: str, keys: Sequence[str]) -> set[int]:
    """Those that a page may cite."""
    shown: list[Block | Entry] = [*_origin(front_matter), *_shown_entries(front_matter, keys)]
    return {line for each in shown for line in range(each.first, each.last + 1)}


def front_blocks(
    front_matter: str, keys: Sequence[str], *, has_text: bool, has_query: bool
) -> list[Block]:
    origin = _origin(front_matter) if has_text else []
    cited = {block.first for block in origin}
    entries = [entry for entry in _shown_entries(front_matter, keys) if entry.first not in cited]
    properties = _property_blocks(entries, has_text=has_text, has_query=has_query)
    return sorted([*origin, *properties], key=lambda block: block.first)


def _property_blocks(entries: Sequence[Entry], *, has_text: bool, has_query: bool) -> list[Block]:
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
    draft = Draft("".join(pieces), first_line=line)
    InlineReader(draft, {}, is_note=False).read(draft.text, 0, InlineFacts())
    return draft.parts((0, len(draft.text)))
