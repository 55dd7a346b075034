"""A source's front matter."""

import contextlib
import html
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from wiki_build.documents.model import Block, Metadata, Ref, Remark
from wiki_build.documents.passages import plain_text
from wiki_build.documents.tags import distinct_tags
from wiki_build.documents.templates import without_tags
from wiki_build.text.language import one_line
from wiki_build.text.markup import escape
from wiki_build.text.typography import as_read

_FRONT_MATTER = re.compile(
    r"(?P<gap>(?:<!--(?:(?!-->)(?s:.))*-->)?(?:[ \t]*\n)*)^---[ \t]*\n"
    r"(?P<fields>(?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)",
    re.MULTILINE,
)
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)")
_OPENS_WITH_KEY = re.compile(
    r"(?:\s*#.*\n)*\s*(?:\{|[\w\"'][\w\"'.-]*(?: [\w\"'.-]+){0,2} ?:(?:\s|$))"
)
_ENTRY = re.compile(r"^(?P<key>\w[^:\n]*):(?P<value>.*(?:\n[ \t-].*)*)", re.MULTILINE)
_PROSE = re.compile(r"^(?![\s#-]|[a-z_][\w-]*:|$)", re.MULTILINE)
_ADDRESS = re.compile(r"""^(source|url): *["']?(https?://[^\s"]+?)["']? *$""", re.I | re.MULTILINE)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_COMMENT = re.compile(r"<!--.*?-->|(?<!\d)%%(?:.*?(?:(?<! )%%|%%(?![A-Za-z]))| .*)")
_NO_LONGER_HOLDS = re.compile(r"superseded|deprecated|obsolete|已?(?:废弃|弃用|过时|被取代)", re.I)
_NO_VALUE = re.compile(r".*<%.*%>.*|\{\{[^{}]*\}\}")


class _Strings(yaml.BaseLoader):
    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        is_null = not node.style and node.value in ("null", "Null", "NULL", "~")
        return "" if is_null else super().construct_scalar(node)


def load_front_matter(text: str) -> dict[str, Any]:
    """Every scalar stays a string, so that the titles `no` and `1.10` survive."""
    fields = YAMLHandler().load(text, Loader=_Strings)
    return fields if isinstance(fields, dict) else {}


def read_metadata(text: str, site: Mapping[str, str] = {}) -> tuple[Metadata, int, list[Remark]]:
    """The metadata, the number of lines that it takes, and warnings. `site` has its variables."""
    if match := _TOML_FRONT_MATTER.match(text):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return _metadata(tomllib.loads(match[1]), site), match[1].count("\n") + 2, []
    match = _FRONT_MATTER.match(text)
    written = match["fields"] if match else ""
    # A document may also open with a rule, and then this is its text.
    if not match or ((written.strip() or match["gap"]) and not _OPENS_WITH_KEY.match(written)):
        return Metadata(), 0, []
    rows = (match["gap"] + written).count("\n") + 2
    written = _ENTRY.sub(_without_tag_signs, written.expandtabs(2))
    try:
        return _metadata(load_front_matter(written) | _entries(written, _is_list), site), rows, []
    except (yaml.YAMLError, RecursionError) as error:
        cause = one_line(str(getattr(error, "problem", None) or error))
        if ("\n\n" in written or match["gap"]) and _PROSE.search(written):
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
            value = load_front_matter(entry[0]).get(key)
        except (yaml.YAMLError, RecursionError):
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
    text = one_line(_COMMENT.sub("", _WIKILINK.sub(r"\1", string_of(value))))
    # A title or a description is shown as plain text.
    text = plain_text(text) if as_read(text) != text else text
    if _NO_VALUE.fullmatch(text):
        return []
    parts = re.split(separator, text) if separator else [text]
    return [part.strip() for part in parts if part.strip()]


def string_of(value: object) -> str:
    # A YAML escape can spell half a surrogate pair, which no file can hold.
    return one_line(value).encode(errors="replace").decode() if isinstance(value, str) else ""


def strings_of(value: object, separator: str) -> tuple[str, ...]:
    items = re.split(separator, value) if isinstance(value, str) else value
    return tuple(filter(None, map(string_of, items))) if isinstance(items, list) else ()
