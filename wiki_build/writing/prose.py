"""A model's words, made safe for a page. Links, headings and HTML are for code to write."""

import re

from wiki_build.documents.passages import plain_text
from wiki_build.text.language import CONTROL, one_line, shorten
from wiki_build.text.links import without_links
from wiki_build.text.markup import as_prose, escape

_LITERAL = re.compile(
    r"(?P<fence>^(?P<ticks>`{3,})[\w+-]*\n.*?\n(?P=ticks)[ \t]*$)"
    r"|(?P<code>(?<![`\\])(?P<tick>`+)(?!`)[^\n]+?(?<!`)(?P=tick)(?!`))"
    # Brackets with a backslash are as often just brackets, so there must be a sign of a formula.
    r"|(?:(?<![A-Za-z0-9])\\\[(?=(?:(?!\\\]).)*?(?:[\^={]|\\[a-z]))|(?<!\\)\$\$)(?P<display>[^$`]+?)(?:\\\]|\$\$)"
    r"|(?:\\\(|(?<!\\)\$(?=[^\s\d]))(?P<inline>[^$`\n]+?)(?:\\\)|(?<=\S)\$(?!\d))",
    re.DOTALL | re.MULTILINE,
)
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,2})(?=[^\s*])([^*]+)(?<=\S)\1(?![A-Za-z0-9*])")
_ITALIC = re.compile(r"(?<![A-Za-z0-9_])_(?=[^\s_])(.+?)(?<=[^\s_])_(?![A-Za-z0-9_])")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
# While markup is taken out, an escaped mark hides among the private characters.
_HIDDEN = 0xF0000
_NAME_SIZE = 120


def markdown_of(text: str, *, is_escaped: bool = False) -> str:
    """Code and formulas are kept, and all else is text. Only a fence makes it several lines.

    In text that `is_escaped` already, a backslash before a bracket begins no formula.
    """
    text = without_controls(text)
    paragraphs, line, position = [], "", 0
    for match in _LITERAL.finditer(text):
        if is_escaped and match[0].startswith("\\"):
            continue
        line += _escaped(text[position : match.start()])
        position = match.end()
        if match["fence"] and match["fence"].count(match["ticks"]) == 2:
            paragraphs += [_paragraph(line), match["fence"]]
            line = ""
        elif formula := match["display"] or match["inline"]:
            marks = "$$" if match["display"] else "$"
            # A reader that knows no formulas must find neither a tag nor a link in one.
            line += marks + re.sub(r"<(?=\S)|\](?=[(\[])", r"\g<0> ", formula.strip()) + marks
        else:
            line += match["code"] or _escaped(match[0])
    paragraphs.append(_paragraph(line + _escaped(text[position:])))
    return "\n\n".join(filter(None, paragraphs))


def literal_markdown(text: str) -> str:
    """A source's visible words as a paragraph."""
    return _paragraph(escape(without_controls(text)))


def without_controls(text: str) -> str:
    return CONTROL.sub("", text)


def plain_line(text: str, limit: int = _NAME_SIZE) -> str:
    """For a title, a tag or a summary, which is escaped where it is used."""
    # A weak model copies a heading with its marks.
    return shorten(plain_text(markdown_of(re.sub(r"^#+ ", "", one_line(text)))), limit)


def _escaped(text: str) -> str:
    text = _ESCAPED.sub(lambda match: chr(_HIDDEN + ord(match[1])), text)
    text = _EMPHASIS.sub(r"\2", without_links(text))
    return escape(_ITALIC.sub(r"\1", text).translate({_HIDDEN + code: code for code in range(128)}))


def _paragraph(line: str) -> str:
    return as_prose(one_line(line))
