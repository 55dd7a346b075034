"""Lines of a program as blocks: comments as paragraphs, lists and examples, and code in fences."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wiki_build.ingest.parsing.code.definitions import Comment
from wiki_build.ingest.parsing.draft import Draft, Span, merged, stripped, substituted
from wiki_build.ingest.parsing.model import Block, BlockKind, Parts, Passage, Ref, without_refs
from wiki_build.ingest.parsing.passages import (
    BLOCK_SIZE,
    CODE_PASSAGE_SIZE,
    PASSAGE_SIZE,
    Leaf,
    passages_of,
)
from wiki_build.text.language import one_line, shorten
from wiki_build.text.markup import as_prose, backticks_around, code_span, escape
from wiki_build.text.words import spelled_out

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
_FENCE = re.compile(r"(?:```|~~~)[^`]*$|<pre>\s*(?:\{@code|<code>)?$|<code>$|[@\\]code\b\S*$")
_FENCE_END = re.compile(r"(?:```+|~~~+|\}?\s*(?:</code>)?</pre>|</code>|[@\\]endcode)$")
_CODE_DIRECTIVE = re.compile(r"\.\. +(?:code|code-block|sourcecode|doctest|math)::|::$")
_SECTION = re.compile(r"([A-Z][a-z]+(?: [A-Za-z]+)?):$")
_HEADING = re.compile(r"(?:#{1,4}|={1,4}) +(\w[\w ,'-]{0,60})$|@(example)$")
_LISTS = re.compile(r"arg|param|attribute|raise|return|yield|warn|field|option", re.IGNORECASE)
_NO_WORDS = re.compile(r"([-=~*#/_^+])\1{2,}$|(?:</?(?:p|para|summary|remarks|example|[uo]l)>)+$")
_TAGS = "p|br|b|i|em|strong|ul|ol|li|dl|dt|dd|a|h[1-6]|para|summary|remarks|example|value|list|item"
_CLOSED = "param|typeparam|returns|exception|description|term|see|seealso|blockquote"
_URL = r"https?://[^\s<>()\[\]`\"{}|\\]{1,500}"
_MARKUP = re.compile(
    "|".join(
        (
            r"(?P<role>:(?:[\w-]{1,20}:){1,2})`(?P<target>[^`]{1,300})`",
            rf"`(?P<rst_label>[^`<>]{{1,200}})<(?P<rst_url>{_URL})>`__?",
            r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>[^`]{1,300})(?P=ticks)(?!`)(?:__?(?!\w))?",
            r"\[`(?P<item>[^`\]]{1,200})`\](?:\([\w:./#!-]{1,200}\)|\[[^\[\]]{0,200}\])?(?![(:])",
            rf"\[(?P<label>[^\[\]]{{1,200}})\]\((?P<url>{_URL})\)",
            r"\{@(?:link|linkplain|linkcode|code|literal|value)\s+"
            r"(?P<tagged>(?:[^{}]|\{[^{}]{0,99}\}){1,300})\}",
            r"<(?P<tag>code|c|tt)>(?P<element>[^<>]{1,300})</(?P=tag)>",
            r"<(?:see|seealso|paramref|typeparamref)\s+\w+=\"(?P<named>[^\"]{1,300})\"\s*/?>",
            rf"(?P<dropped></?(?:{_TAGS})(?:\s+\w+=\"[^\"]{{0,300}}\")*\s*/?>|</(?:{_CLOSED})>"
            r"|<(?:description|term|blockquote)>|[@\\](?:brief|details|description|file(?:overview)?)\b)",
            r"(?<!\S)[@\\][pca] (?P<word>\w+)",
            rf"<?(?P<address>{_URL}(?<![.,;:!?*'_]))>?",
            r"(?<![\w*])(?P<stars>\*\*?)(?P<stressed>[^\W_](?:[\w ,'-]{0,80}[^\W_])?)"
            r"(?P=stars)(?![\w*])",
            r"(?P<entity>&(?:lt|gt|amp|quot|[a-z]{2}sp|[mn]dash|hellip|[lr][sd]quo);)",
            r"(?P<colons>(?<=\w)::$)",
        )
    )
)
# What these roles name is read as words, and not as code.
_PROSE_ROLES = re.compile(r":(?:doc|ref|term|abbr|dfn|guilabel|emphasis|strong):")
_NUMBERED_ROLES = {":pep:": "PEP ", ":rfc:": "RFC ", ":issue:": "issue ", ":pr:": "PR "}
# Enough for a short function, or for one step of a long one.
_PASSAGE_SIZE = 700
_KEYWORD = re.compile(
    "self|this|cls|def|fn|func|function|let|var|const|mut|pub|public|private|protected|static|final"
    "|void|if|else|elif|end|return|none|null|nil|true|false|str|int|bool|any"
)


# Lines that begin an entry in documentation: a parameter, a result, a note on a version.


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


# Where the paragraphs, entries and examples of a comment begin and end.


@dataclass
class Run:
    kind: str
    rows: range
    entry: Entry | None = None
    caption: str = ""
    depth: int = 0

    @property
    def bullet(self) -> str:
        return self.entry.bullet if self.entry else ""

    def is_in_list_of(self, first: "Run") -> bool:
        if not (first.bullet and self.bullet):
            return False
        return self.depth > first.depth + 1 or self.bullet[-2] == first.bullet[-2]


class Splitter:
    def __init__(self, comment: Comment) -> None:
        self._lines = [line.strip() for line in comment.lines]
        self._depths = [len(t := line.expandtabs(8)) - len(t.lstrip()) for line in comment.lines]
        said = [row for row, line in enumerate(self._lines) if line and (row or not comment.hangs)]
        self._margin = min((self._depths[row] for row in said), default=0)
        if comment.hangs:
            self._depths[0] = self._margin
        # The style of the list of parameters that is open, and how deep its entries stand.
        self._section, self._entries = "", 0

    def runs(self) -> Iterator[Run]:
        row, last = 0, None
        while row < len(self._lines):
            if self._is_blank(row):
                row += 1
                continue
            last, row = self._run_at(row, last)
            yield last

    def _run_at(self, row: int, last: Run | None) -> tuple[Run, int]:
        line, depth, rest = self._lines[row], self._depths[row], range(row + 1, len(self._lines))

        def until(rows: Iterator[int]) -> int:
            return next(rows, len(self._lines))

        def outdented(limit: int) -> int:
            return until(r for r in rest if self._lines[r] and self._depths[r] <= limit)

        if _FENCE.match(line):
            end = until(r for r in rest if _FENCE_END.match(self._lines[r]))
            return Run("code", range(row + 1, end)), end + 1
        if _CODE_DIRECTIVE.match(line):
            return Run("code", range(row + 1, end := outdented(depth))), end
        if line.startswith(">>>"):
            return Run("code", range(row, end := until(r for r in rest if not self._lines[r]))), end
        if caption := self._caption_at(row):
            style = "google" if line.endswith(":") else "numpy"
            self._section = style if _LISTS.search(caption) else ""
            first = until(r for r in rest if not self._is_blank(r))
            self._entries = self._depths[first] if first < len(self._lines) else 0
            return Run("caption", range(row, row + 1), caption=caption), row + 1
        if last and last.caption == "example" and not line.startswith("@"):
            end = until(r for r in rest if self._lines[r].startswith("@"))
            return Run("code", range(row, end)), end
        self._section = self._section if depth >= self._entries else ""
        entry = self._entry_at(row)
        if last and not entry and self._is_set_off(row, last):
            end = outdented(self._depths[last.rows.start])
            return Run("code", range(row, end)), end
        end = until(r for r in rest if self._ends_text(r))
        return Run("text", range(row, end), entry, depth=depth), end

    def _is_set_off(self, row: int, last: Run) -> bool:
        """Deeper text is an example, unless it goes on with an entry."""
        if self._depths[row] < self._depths[last.rows.start] + 2 or last.kind == "code":
            return False
        if last.caption:
            return last.caption.lower().startswith(("example", "usage"))
        return self._lines[last.rows[-1]].endswith("::") or not last.entry

    def _ends_text(self, row: int) -> bool:
        line, is_deeper = self._lines[row], self._depths[row] > self._depths[row - 1] + 1
        if self._is_blank(row) or line.startswith((">>>", "<p>", "<para>")) or _FENCE.match(line):
            return True
        is_announced = is_deeper and self._lines[row - 1].endswith(":")
        is_announced = is_announced and not self._entry_at(row - 1)
        # A wrapped sentence may leave one word and a colon on its last line.
        is_caption = self._caption_at(row) and (self._section or _LISTS.search(line) or "@" in line)
        return bool(is_announced or is_caption or self._entry_at(row))

    def _entry_at(self, row: int) -> Entry | None:
        return entry_at(self._lines[row], self._section * (self._depths[row] == self._entries))

    def _caption_at(self, row: int) -> str:
        line, below = self._lines[row], "".join(self._lines[row + 1 : row + 2])
        if re.fullmatch(r"-{3,}|={3,}", below) and re.fullmatch(r"\w[\w ]{0,40}", line):
            return line
        if self._section == "google" and self._depths[row] >= self._entries > self._margin:
            return ""
        found = _SECTION.match(line) or _HEADING.match(line)
        return found[found.lastindex or 0] if found else ""

    def _is_blank(self, row: int) -> bool:
        return not self._lines[row] or bool(_NO_WORDS.match(self._lines[row]))


# The markup inside a line of documentation, whichever tool it was written for.


def mark_up(draft: Draft, span: Span) -> None:
    """Notes the replacements that make the span Markdown."""
    position, last_code = span[0], -1
    for match in _MARKUP.finditer(draft.text, *span):
        draft.escape(position, match.start())
        new = _markdown(match)
        is_code = isinstance(new, str) and new.startswith("`")
        # Two code spans that touch would be read as one.
        draft.replace(*match.span(), f" {new}" if is_code and last_code == match.start() else new)
        position, last_code = match.end(), match.end() if is_code else -1
    draft.escape(position, span[1])


def _markdown(match: re.Match[str]) -> str | Ref:
    if role := match["role"]:
        titled = re.fullmatch(r"(.*\S)\s+<[^<>]+>", target := one_line(match["target"]))
        words = titled[1] if titled else target.lstrip("~.!/") or target
        if role in _NUMBERED_ROLES and not titled:
            return _NUMBERED_ROLES[role] + escape(words)
        return escape(words) if _PROSE_ROLES.fullmatch(role) else code_span(words)
    if url := match["url"] or match["rst_url"]:
        label = one_line((match["label"] or match["rst_label"]).replace("`", ""))
        return Ref(url, (escape(label),)) if label else f"<{url}>"
    if address := match["address"]:
        return f"<{address}>"
    if match["dropped"]:
        return "" if re.match(r"</?(?:a|b|i|em|strong)\b", match[0]) else " "
    if match["colons"]:
        return ":"
    if match["stressed"] or match["entity"]:
        return match[0]
    if element := match["element"]:
        code = re.sub("&(?:lt|gt|amp|quot);", lambda entity: html.unescape(entity[0]), element)
    else:
        code = next(filter(None, match.group("code", "item", "tagged", "named", "word")))
    return code_span(code) if (code := one_line(code)) else " "


# The whole comment as blocks.


def prose_blocks(comment: Comment, source: Sequence[str], language: str) -> list[Block]:
    """`source` has the lines of the whole file."""
    # With its marks it has the same offsets.
    written = "\n".join(source[comment.rows.start : comment.rows.stop])
    draft = Draft("\n".join(comment.lines), written=written, first_line=comment.first + 1)
    blocks: list[Block] = []
    for runs in _grouped(Splitter(comment).runs()):
        run, first = runs[0], comment.first + runs[0].rows.start
        if run.kind == "code":
            blocks += listing(
                source, first, comment.lines[run.rows.start : run.rows.stop], language
            )
        elif words := run.caption.strip():
            passage = Passage(line := first + 1, line, words, f"{words[0].upper()}{words[1:]}:")
            blocks.append(Block("caption", line, line, (f"*{escape(passage.text)}*",), (passage,)))
        else:
            blocks += _text_block(draft, runs, (first + 1, comment.first + runs[-1].rows.stop))
    return blocks


def _grouped(runs: Iterator[Run]) -> list[list[Run]]:
    """The items of one list stay together, with those that are nested in them."""
    groups: list[list[Run]] = []
    for run in runs:
        if groups and run.is_in_list_of(groups[-1][0]):
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups


def _text_block(draft: Draft, runs: list[Run], lines: tuple[int, int]) -> list[Block]:
    """One, or none if there is only markup."""
    parts: list[str | Ref] = []
    passages: list[Passage] = []
    marked: list[str] = []
    depths: list[int] = []
    for run in runs:
        depths = [*(depth for depth in depths if depth + 1 < run.depth), run.depth]
        span = draft.trimmed(draft.span_of_rows(run.rows.start, run.rows.stop))
        words = span[0] + (run.entry.length if run.entry else 0)
        if run.entry:
            label, is_bare = run.entry.label, words >= span[1]
            draft.replace(span[0], words, re.sub(r":(\*\*)? $", r"\1", label) if is_bare else label)
        mark_up(draft, (words, span[1]))
        own = _as_text(stripped(substituted(draft.parts(span), r"\s+", " ")))
        parts += ["\n" * bool(parts), "    " * (len(depths) - 1), run.bullet, *own]
        passages += passages_of(draft, [Leaf(span)], marked)
    if not passages or not without_refs(tuple(parts)).strip():
        return []
    kind: BlockKind = "list" if runs[0].bullet else "paragraph"
    return [Block(kind, *lines, merged(parts), tuple(passages), marked=tuple(marked))]


def _as_text(parts: Parts) -> Parts:
    """What begins like a heading, a quotation or a list is none."""
    if parts and isinstance(parts[0], str):
        return (as_prose(parts[0]), *parts[1:])
    return parts


# Lines of code as fenced blocks, whose passages can be found by meaning.


def listing(
    source: Sequence[str], first: int, shown: Sequence[str], language: str, about: str | None = None
) -> list[Block]:
    """`shown` are the source's lines from row `first`, perhaps without the marks of a comment.

    Code that is `about` something, such as its function's name, is given a gist.
    """
    blocks = []
    for block in _runs(shown, range(len(shown)), BLOCK_SIZE):
        passages = []
        for rows in _runs(shown, block, _PASSAGE_SIZE):
            lines = first + rows.start + 1, first + rows.stop
            quote = "\n".join(source[lines[0] - 1 : lines[1]]).strip()[:CODE_PASSAGE_SIZE]
            text = _dedented(shown, rows).strip("\n")[:CODE_PASSAGE_SIZE]
            gist = "" if about is None else _gist(about, text)
            passages.append(Passage(*lines, quote, text, is_code=True, gist=gist))
        fence = backticks_around(text := _dedented(shown, block), 3)
        parts = (f"{fence}{language}\n{text}\n{fence}",)
        lines = first + block.start + 1, first + block.stop
        blocks.append(Block("code", *lines, parts, tuple(passages)))
    return blocks


def _gist(about: str, code: str) -> str:
    said = [word for word in spelled_out(code) if len(word) > 1 and not _KEYWORD.fullmatch(word)]
    words = " ".join(dict.fromkeys(said))
    return shorten(f"{' '.join(spelled_out(about))}: {words}", PASSAGE_SIZE) if said else ""


def _dedented(lines: Sequence[str], rows: range) -> str:
    return textwrap.dedent("\n".join(lines[row].rstrip() for row in rows))


def _runs(lines: Sequence[str], rows: range, limit: int) -> Iterator[range]:
    """Without blank lines at their ends, and cut at a blank line where there is one."""
    start, gap, filled = None, None, 0
    last = rows.start
    for row in rows:
        if not (length := len(lines[row].strip())):
            continue
        if start is not None and row > last + 1:
            gap = last + 1, row, filled
        if start is not None and filled + length > limit:
            end, following, before = gap if gap and gap[2] > limit // 4 else (last + 1, row, filled)
            yield range(start, end)
            start, gap, filled = following, None, filled - before
        start, last, filled = row if start is None else start, row, filled + length
    if start is not None:
        yield range(start, last + 1)
