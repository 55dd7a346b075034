"""A source's front matter."""

import contextlib
import html
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from wiki_build.documents.model import Block, Metadata, Ref, Remark
from wiki_build.documents.passages import plain_text
from wiki_build.documents.tags import distinct_tags
from wiki_build.documents.templates import without_tags
from wiki_build.text.front_matter import (
    FRONT_MATTER,
    OPENS_WITH_KEY,
    NotYamlError,
    load_fields,
    string_of,
    strings_of,
)
from wiki_build.text.language import one_line
from wiki_build.text.links import without_wikilinks
from wiki_build.text.markup import escape
from wiki_build.text.typography import as_read

# What may stand above front matter.
_GAP = re.compile(r"(?:(?:<!--(?:(?!-->)(?s:.))*-->)?(?:[ \t]*\n)+)?")
_OPENS_AS_JSON = re.compile(r"(?:\s*#.*\n)*\s*\{")
_ENTRY = re.compile(r"^(?P<key>\w[^:\n]*):(?P<value>.*(?:\n[ \t-].*)*)", re.MULTILINE)
_PROSE = re.compile(r"^(?![\s#-]|[a-z_][\w-]*:|$)", re.MULTILINE)
_ADDRESS = re.compile(r"""^(source|url): *["']?(https?://[^\s"]+?)["']? *$""", re.I | re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->|(?<!\d)%%(?:.*?(?:(?<! )%%|%%(?![A-Za-z]))| .*)")
_NO_LONGER_HOLDS = re.compile(r"superseded|deprecated|obsolete|已?(?:废弃|弃用|过时|被取代)", re.I)
_NO_VALUE = re.compile(r".*<%.*%>.*|\{\{[^{}]*\}\}")


def read_metadata(text: str, site: Mapping[str, str] = {}) -> tuple[Metadata, int, list[Remark]]:
    """The metadata, the number of lines that it takes, and warnings. `site` has its variables."""
    gap = found[0] if (found := _GAP.match(text)) else ""
    if not (front := FRONT_MATTER.match(text, len(gap))):
        return Metadata(), 0, []
    written = front["fields"]
    rows = (gap + written).count("\n") + 2
    if front["toml"] and not gap:
        with contextlib.suppress(tomllib.TOMLDecodeError):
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


def html_as_served(text: str) -> str:
    """A page of a site's sources may be HTML with front matter and tags."""
    metadata, rows, _ = read_metadata(text)
    if not rows:
        return text
    body = without_tags("".join(text.split("\n", rows)[rows:]), {"title": metadata.title})
    return f"<title>{html.escape(metadata.title)}</title>{body}" if metadata.title else body


def origin_of(front_matter: str) -> list[Block]:
    """The web page that a note was clipped from, as a line of its own."""
    if not (found := _ADDRESS.search(front_matter)):
        return []
    line = front_matter.count("\n", 0, found.start()) + 1
    link = Ref(found[2], (escape(found[2]),), line)
    name = "URL" if found[1].lower() == "url" else "Source"
    return [Block("caption", line, line, (f"{name}: ", link))]


def _without_tag_signs(entry: re.Match[str]) -> str:
    """To YAML, `tags: #clay` is a comment."""
    is_tags = entry["key"].lower() in ("tags", "tag")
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
        tags=distinct_tags(every(("tags", "tag"), r"[,，、;；\s]+")),
        aliases=tuple(alias for alias in aliases if not alias.startswith("/")),
        keywords=tuple(every(("keywords", "keyword"), r"[,，、;；]")),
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
    if _NO_VALUE.fullmatch(text):
        return []
    parts = re.split(separator, text) if separator else [text]
    return [part.strip() for part in parts if part.strip()]
