"""An RTF document, without hidden text, tracked deletions and comments."""

import re
from collections.abc import Iterator

import anydoc
from striprtf.striprtf import rtf_to_text

from wiki_build.ingest.converters import marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office import writing

_TOKEN = re.compile(
    r"(?P<text>(?:\\u-?\d+ ?|\\'..|\\[\\{}~_-]|"
    r"\\(?:tab|e[mn]dash|[lr](?:dbl)?quote|bullet)\b ?|[^\\{}])+)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d*) ?|\\.|.",
    re.DOTALL,
)
_STYLE = re.compile(r"\{(?:\\\*)?\\(c?s\d+)((?:\\[a-z]+-?\d*\s?|\{[^{}]*\})*)([^;{}]*);")
_BOX = re.compile(r"(?=\{\\field(?:(?!\\field).){0,999}?\\fftype1(?!\d)((?:\s?\\\w+)*))", re.DOTALL)
_FONT = re.compile(r"\\f(\d+)(?:\\\w+ ?|\{[^{}]*\})* ?(Symbol|Wingdings(?: 2)?)[;{]")
_SYMBOL = re.compile(r'(?=\{\\field[^"]{0,300}?SYMBOL (\d{2,5}) \\\\f "([\w ]+)")')
_HIDDEN_SHAPE = re.compile(r"(?s)(?:(?!\\shp(?:txt|rslt)?\b).)*?\\sn fHidden\}\s*\{\\sv 1")
# anydoc reads no picture that floats beside the text.
_FLOATING = re.compile(r"(?is)\\sn pib\}\s*\{\\sv\s*\{\\pict.*?[\s}]((?:\s*[\da-f]{2}){20,}+)\s*\}")
# Groups that hold no text of the page, and those within them that do.
_APART = ("*", "fonttbl", "colortbl", "stylesheet", "info", "pict", "listtext", "pntext", "mmath")
_OBJECTS = ("pict", "footnote", "shp", "shptxt", "mmath")
_WITHIN = ("shptxt", "result", "footnote")


def read(data: bytes, findings: Findings) -> Converted:
    source = _BOX.sub(_box, data.decode("latin-1"))
    source = _SYMBOL.sub(lambda said: _written(marks.as_drawn(chr(int(said[1])), said[2])), source)
    source = "".join(_settled(source, findings))
    own_text = re.sub("[\ud800-\udfff]", "", rtf_to_text(source, errors="ignore"))
    pictures = [bytes.fromhex(digits) for digits in _FLOATING.findall(source)]
    document = anydoc.to_document(source.encode("latin-1"), "rtf")
    return writing.prose(document, own_text, findings, pictures)


def _box(field: re.Match[str]) -> str:
    is_by_default = "ffdefres1" in field[1] and "ffres0" not in field[1]
    return _written(marks.tick_box(re.search(r"ffres1\b", field[1]) or is_by_default))


def _settled(source: str, findings: Findings) -> Iterator[str]:
    styles = {key: (words, name.strip()) for key, words, name in _STYLE.findall(source)}
    # For each open group, the control words in force. Words that begin with a capital are ours.
    stack: list[dict[str, str]] = [{}]
    at, counted, fonts = 0, "", dict(_FONT.findall(source.partition("\\par")[0]))
    while token := _TOKEN.match(source, at):
        look, word, number = stack[-1], token["word"], token["number"]
        text, at = token[0], token.end()
        noun = "hidden passage" if look.get("v", "0") != "0" else ""
        noun = "tracked deletion" if look.get("deleted", "0") != "0" else noun
        if word == "bin":
            text += source[at : (at := at + max(0, int(number or 0)))]
        elif text == "{":
            stack.append(look | {"Comment": ""})
        elif text == "}" and len(stack) > 1:
            if start := stack.pop().get("Comment"):
                findings.comment(rtf_to_text("{" + source[int(start) : at], errors="ignore"))
        elif word in ("plain", "nosupersub"):
            for name in ("super", "sub", *(("v", "deleted", "fs", "f") if word == "plain" else ())):
                look.pop(name, None)
        elif word in ("s", "cs", "pard") and not look.get("Apart"):
            words, name = styles.get(f"{word}{number}", ("", ""))
            look |= {"v": "1"} if re.search(r"\\v(?![a-z0])", words) else {}
            look |= {"Style": name} if word != "cs" else {}
        elif word == "annotation":
            look["Comment"] = str(at)
        elif word or text == "\\*":
            look[word or "*"] = number or "1"
            if (word or "*") in _APART + _WITHIN:
                look["Apart"] = "1" * (word not in _WITHIN)
            if word == "shp" and _HIDDEN_SHAPE.match(source, at):
                noun = "hidden shape"
            is_gone = word in _OBJECTS and noun and findings.withholds(noun, word == "shp")
            if is_gone or re.fullmatch("(head|foot)er[lrf]?", word or ""):
                look["Gone"] = "1"
        elif token["text"] and not look.get("Apart") and text.strip("\r\n"):
            if noun and findings.withholds(noun, noun != counted and not look.get("Gone")):
                text = ""
            text, counted = _marked(text, look, fonts, noun == "tracked deletion"), noun
        yield "" if look.get("Gone") and text not in "{}" else text


def _marked(text: str, look: dict[str, str], fonts: dict[str, str], is_deleted: bool) -> str:
    if font := fonts.get(look.get("f", "")):
        letters = rtf_to_text(f"{{\\uc{look.get('uc', 1)} {text}}}", errors="ignore")
        text = _written(marks.as_drawn(letters, font))
    if marks.CONTENTS_STYLE.fullmatch(style := look.get("Style", "")):
        return ""
    shift = "sup" if "super" in look else "sub" * ("sub" in look)
    start, end = marks.marked("-", [shift, "del" * is_deleted]).split("-")
    end += marks.sized(int(look.get("fs", 24)), bool(marks.TITLE_STYLE.fullmatch(style)))
    return f"{_written(start)}{text}{_written(end)}" if text.strip() else text


def _written(text: str) -> str:
    units = memoryview(text.encode("utf-16-le")).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}" if text else ""
