"""Lines that begin an entry in documentation: a parameter, a result, a note on a version."""

import re
from typing import NamedTuple

from wiki_build.text.markup import code_span, escape

_BULLET = re.compile(r"(?:[-*+]|(\d{1,3})[.)])\s+(?=\S)|<li>|<item>")
_FIELD = re.compile(r":(?P<tag>[A-Za-z]+)(?: +(?P<name>[^:`]{1,100}))?:(?:\s+|$)")
_TAG = re.compile(
    r"(?:@|\\(?=t?param|returns?|retval|throws?|note|see|sa\b|warning|since|deprecated))"
    r"(?!brief|details|description|file|[pca] )(?P<tag>[A-Za-z]+)(?P<way>\[[a-z, ]+\])?(?:\s+|$)"
)
_TYPE = re.compile(r"\{(?!@)((?:[^{}]|\{[^{}]*\})+)\}\s*|\[(?=[A-Z]|nil)([^\[\]]+)\]\s*")
_NAME = re.compile(r"(\[[^\]]+\]|[^\s:]+(?:::\w+)*):?(?:\s+-(?=\s))?\s*")
_ELEMENT = re.compile(
    r"<(?P<tag>param|typeparam|exception|returns)(?: \w+=\"(?P<name>[^\"]+)\")?>\s*"
)
_DIRECTIVE = re.compile(r"\.\. +([A-Za-z-]+)::(?:\s+(\d[\w.]*))?\s*")
# Under a heading such as "Args:", and under one that is underlined.
_GOOGLE = re.compile(r"(?P<name>\*{0,2}[\w.]+)(?: ?\((?P<type>[^()]+)\))?:(?:\s+|$)")
_NUMPY = re.compile(r"(?P<name>[\w*., ]*\w)(?: : ?(?P<type>\S.*?))?\s*$")
_PARAMETERS = {"param", "parameter", "arg", "argument", "key", "keyword"}
_NAMING = _PARAMETERS | {"tparam", "property", "prop", "throws", "throw", "exception", "retval"}
_LABELS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "seealso": "See also",
    "rtype": "Return type",
}


class Entry(NamedTuple):
    # How much of the line its label takes, and the label as Markdown.
    length: int
    label: str
    # As in a Markdown list. A note has none, and is a paragraph.
    bullet: str = "- "


def entry_at(line: str, section: str) -> Entry | None:
    """`line` has no indentation. `section` is the style of the list that it may be an entry of."""
    if found := _BULLET.match(line):
        return Entry(found.end(), "", f"{found[1]}. " if found[1] else "- ")
    if found := _FIELD.match(line) or _ELEMENT.match(line):
        return Entry(found.end(), _label(found["tag"], found["name"]))
    if found := _DIRECTIVE.match(line):
        words = " ".join(filter(None, (_LABELS.get(found[1], found[1].capitalize()), found[2])))
        return Entry(found.end(), f"**{escape(words)}:** ", "")
    if found := _TAG.match(line):
        return _tagged(line, found)
    if section and (found := (_GOOGLE if section == "google" else _NUMPY).match(line)):
        return Entry(found.end(), _label("param", found["name"], found["type"]))
    return None


def _tagged(line: str, tag: re.Match[str]) -> Entry:
    """JSDoc has the type before the name, and YARD after it."""
    end, names = tag.end(), [tag["way"]]
    if typed := _TYPE.match(line, end):
        end, names = typed.end(), [*names, typed[1] or typed[2]]
    is_named = tag["tag"] in _NAMING and not (typed and tag["tag"].startswith("throw"))
    if is_named and (named := _NAME.match(line, end)):
        end, names = named.end(), [*names, named[1]]
    return Entry(end, _label(tag["tag"], " ".join(filter(None, names))))


def _label(tag: str, name: str | None, kind: str | None = None) -> str:
    name = code_span(name.replace("\\*", "*").strip()) if name and name.strip() else ""
    word = "" if name and tag in _PARAMETERS else f"**{_LABELS.get(tag, tag.capitalize())}**"
    typed = f"({escape(kind.replace('`', ''))})" if kind else ""
    return " ".join(filter(None, (word, name, typed))) + ": "
