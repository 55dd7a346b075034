"""Writing one line of Markdown from runs of text, each with the marks that lie on it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from wiki_build.text.language import one_line
from wiki_build.text.markup import code_span, escape

_DELIMITERS = {"b": "**", "i": "*", "del": "~~"}
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


class Marks(NamedTuple):
    link: str = ""
    # Of b, i, del, sub and sup.
    styles: frozenset[str] = frozenset()
    is_code: bool = False

    def adding(self, style: str) -> "Marks":
        return self._replace(styles=self.styles | {style})


class Run(NamedTuple):
    text: str
    marks: Marks = Marks()
    is_markdown: bool = False


def line_of(runs: Sequence[Run]) -> str:
    line = _marked(list(_spaced(runs))).strip()
    # At the end of a line, these would be read as the name of a block or a heading.
    return re.sub(r"(?<!\S)(?=\^[A-Za-z0-9-]+$)|(?<=\{)(?=#[^{}`]*\}$)", r"\\", line)


def destination(address: str) -> str:
    return re.sub(r"[\s()<>\[\]\\\"|`]|%(?=%)", lambda special: quote(special[0]), address)


def _spaced(runs: Sequence[Run]) -> Iterator[Run]:
    """With white space collapsed across runs, as a browser does."""
    after_space = True
    for run in _joined(runs):
        text = _INVISIBLE.sub("", run.text)
        text = text if run.is_markdown else one_line(f"|{text}|")[1:-1]
        if text := text.lstrip() if after_space else text:
            after_space = text.endswith(" ")
            yield run._replace(text=text)


def _joined(runs: Sequence[Run]) -> Iterator[Run]:
    start = 0
    for end in range(1, len(runs) + 1):
        if end == len(runs) or runs[end].is_markdown or runs[end][1:] != runs[start][1:]:
            yield runs[start]._replace(text="".join(run.text for run in runs[start:end]))
            start = end


def _marked(runs: list[Run]) -> str:
    # Each is a style, or none, and the Markdown under it.
    pieces: list[tuple[str, str]] = []
    runs, start = list(_joined(runs)), 0
    while start < len(runs):
        mark, end = _widest_mark(runs, start)
        if mark:
            inner = _marked([_without(run, mark) for run in runs[start:end]])
        else:
            inner = runs[start].text
        core = inner.strip()
        if mark == "link" and core:
            core = f"[{core}]({destination(runs[start].marks.link)})"
        elif core and not mark and not runs[start].is_markdown:
            core = code_span(core) if runs[start].marks.is_code else escape(core)
        before, after = inner.startswith(" "), bool(core) and inner.endswith(" ")
        pieces += [("", " " * before), ("" if mark == "link" else mark, core), ("", " " * after)]
        start = end
    return _delimited([piece for piece in pieces if piece[1]])


def _widest_mark(runs: list[Run], start: int) -> tuple[str, int]:
    """The mark of this run that reaches furthest, and where it ends."""
    marks, widest = runs[start].marks, ("", start + 1)
    for mark in [*sorted(marks.styles, reverse=True), *["link"] * bool(marks.link)]:
        end = start + 1
        while end < len(runs) and (
            runs[end].marks.link == marks.link if mark == "link" else mark in runs[end].marks.styles
        ):
            end += 1
        if end >= widest[1]:
            widest = mark, end
    return widest


def _without(run: Run, mark: str) -> Run:
    link, styles, is_code = run.marks
    return run._replace(marks=Marks("" if mark == "link" else link, styles - {mark}, is_code))


def _delimited(pieces: list[tuple[str, str]]) -> str:
    written = [" "]
    for (style, text), (_, following) in zip(pieces, [*pieces[1:], ("", " ")], strict=False):
        before = written[-1][-1]
        if style in _DELIMITERS and _flanks(before, text[0]) and _flanks(following[0], text[-1]):
            text = f"{_DELIMITERS[style]}{text}{_DELIMITERS[style]}"
        elif style:
            text = f"<{style}>{text}</{style}>"
        elif before == "!" and text[0] == "[":
            written[-1] = f"{written[-1][:-1]}\\!"
        elif before == "]" and text[0] in "(:":
            text = f"\\{text}"
        elif before == text[0] == "`":
            text = f" {text}"
        written.append(text)
    return "".join(written[1:])


def _flanks(outside: str, inside: str) -> bool:
    """Whether Markdown reads a delimiter between the two. It does not in `**注意：**先`."""
    if outside in "*~" or inside == "~":
        return False
    return inside.isalnum() or outside in " .,;:!?()\"'-/，。；：！？、（）“”‘’—"
