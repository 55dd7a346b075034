"""The admonitions and tabs of MkDocs and MyST, which are read as `:::` containers.

mdit-py-plugins' rule knows no tabs, and ends an admonition at two empty lines.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from wiki_build.ingest.parsing.draft import PLACEHOLDER, Draft, Omission
from wiki_build.text.sentences import line_after, line_before

_NAMED = (
    "note|tip|hint|info|important|attention|warning|caution|danger|error|seealso|example|question"
    "|check|success|failure|bug|abstract|quote|versionadded|versionchanged|deprecated"
)
# These say only how a box looks.
_NAMELESS = "admonition|details|dropdown|toggle|tab|tab-item|tab-set|margin|sidebar|topic"
_INDENTED = re.compile(
    r"(?:(?:!!!|\?\?\?\+?) *(?P<kind>[\w-]+)"
    # Further words before a title are styles, unless there are enough for a sentence.
    r'(?:(?: +[a-z-]+){1,2}(?= +".*"$)| inline(?: end)?$)?|===[+!]{0,2}(?= +".+"$))'
    r' *(?P<quote>"?)(?P<title>.*)(?P=quote)'
)
_FENCED = re.compile(
    r"(?P<fence>`{3,}|~{3,}|:{3,}|/{3,})(?:(?<=/) +| ?\{)"
    rf"(?P<kind>{_NAMED}|{_NAMELESS}|(?<=/ )(?!html)[a-z-]+(?= \|))(?:\}}| *\||$) *(?P<title>.*)"
)
_OPTIONS = re.compile(r"(?:\n[ \t>]*:[\w-]+:(?: .*)?$)+", re.MULTILINE)
_SIGN = re.compile(rf'!!!|\?\?\?|===[+!]* +"|/// |\{{(?:{_NAMED}|{_NAMELESS})\}}')
_INDENT = 4


def box_rule(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A rule for markdown-it, which would take the content for code."""

    def row(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    def first_left_of(column: int) -> int:
        rows = range(first + 1, end)
        return next((n for n in rows if state.sCount[n] < column and row(n)), end)

    text = state.src[state.bMarks[first] + state.tShift[first] : state.eMarks[first]].rstrip()
    opening = _INDENTED.fullmatch(text) or _FENCED.fullmatch(text)
    if not opening or state.is_code_block(first):
        return False
    if fence := opening.groupdict().get("fence"):
        indent, rows = state.blkIndent, range(first + 1, first_left_of(state.blkIndent))
        closers = (n for n in rows if row(n).startswith(fence) and not row(n).strip(fence))
        if not (stop := next(closers, 0)):
            return False
    else:
        indent = state.sCount[first] + _INDENT
        stop = first_left_of(indent)
        # With nothing under it, "??? who knows" is somebody's remark.
        is_plain = opening["quote"] or re.fullmatch(rf"\W+(?i:{_NAMED})", text)
        if not (is_plain or any(map(row, range(first + 1, stop)))):
            return False
    if not silent:
        token = state.push("box_open", "", 1)
        token.map, token.meta = [first, stop + bool(fence)], {"opening": opening}
        outer = state.blkIndent, state.lineMax
        state.blkIndent, state.lineMax = indent, stop
        state.md.block.tokenize(state, first + 1, stop)
        state.blkIndent, state.lineMax = outer
        state.push("box_close", "", -1)
        state.line = token.map[1]
    return True


def _filler(placeholder: re.Match[str]) -> str:
    """One line of its length, which neither ends a box nor indents what follows."""
    has_rest = line_after(placeholder.string, placeholder.end()).strip()
    return ("x" if has_rest else " ") * len(placeholder[0])


class Boxes:
    def __init__(self, text: str, parser: MarkdownIt) -> None:
        """`parser` must have `box_rule`."""
        self.omissions: list[Omission] = []
        # The last line of each, by its first.
        self.ends: dict[int, int] = {}
        if not _SIGN.search(text):
            return
        self._source, self._draft = Draft(text), Draft(PLACEHOLDER.sub(_filler, text))
        opened: list[Token] = []
        for token in parser.parse(self._draft.text):
            if token.type == "box_open":
                opened.append(token)
            elif token.type == "box_close":
                box = opened.pop()
                depth = sum(outer.meta["opening"].re is _INDENTED for outer in opened)
                self.omissions += self._as_container(box, depth)

    def _as_container(self, box: Token, depth: int) -> Iterator[Omission]:
        """`depth` is the number of indented boxes that it stands in."""
        assert box.map
        text, opening = self._draft.text, box.meta["opening"]
        start, end = self._draft.span_of_rows(*box.map)
        start = text.index(opening[0], start)
        kind, title, opened = opening["kind"] or "tab", opening["title"], start + opening.end()
        is_fenced = opening.re is _FENCED
        is_nameless = re.fullmatch(_NAMELESS, kind) if is_fenced else not opening["kind"]
        marker = ":::" if title or not is_nameless else ""
        bold = "**" if is_nameless and title else ""
        label = bold if is_nameless else f"{kind} "
        yield Omission(start, start + opening.start("title"), new=marker + label)
        if opening.groupdict().get("quote"):
            yield Omission(opened - 1, opened, new=bold)
        elif bold:
            yield Omission(opened - 1, opened, new=title[-1] + bold)
        if marker:
            self.ends[self._source.line_at(start)] = self._source.line_at(end)
        if is_fenced:
            # In MkDocs, such a line begins with an emoji.
            if "/" not in opening["fence"] and (options := _OPTIONS.match(text, opened)):
                yield Omission(options.start() + 1, options.end(), "a directive's options")
            yield Omission(len(text[:end].rstrip(opening["fence"])), end, new=marker)
            return
        margin = re.sub(r"[^\s>]", " ", line_before(text, start)).expandtabs(_INDENT)
        for line in re.compile(r"(?<=\n)[ \t>]+").finditer(text, opened, end):
            widths = [len(line[0][:n].expandtabs(_INDENT)) for n in range(len(line[0]))]
            own = [n for n, width in enumerate(widths) if 0 <= width - len(margin) < _INDENT]
            yield from (Omission(line.start() + n, line.start() + n + 1) for n in own)
        yield Omission(end, end, new=margin.replace(" " * _INDENT, "", depth) + ":::")
