"""A comment or a docstring as paragraphs, lists and examples, each of whole lines."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.ingest.parsing.code.comments import Comment, listing
from wiki_build.ingest.parsing.draft import Draft, Span, merged, stripped, substituted
from wiki_build.ingest.parsing.model import Block, BlockKind, Parts, Passage, Ref, without_refs
from wiki_build.ingest.parsing.passages import Leaf, passages_of
from wiki_build.text.language import one_line
from wiki_build.text.markup import INLINE_SPECIAL, as_prose, code_span, escape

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
    for match in (*_MARKUP.finditer(draft.text, *span), None):
        end = match.start() if match else span[1]
        for special in INLINE_SPECIAL.finditer(draft.text, position, end):
            draft.replace(*special.span(), "\\" + special[0])
        if match:
            new = _markdown(match)
            is_code = isinstance(new, str) and new.startswith("`")
            # Two code spans that touch would be read as one.
            draft.replace(*match.span(), f" {new}" if is_code and last_code == end else new)
            position, last_code = match.end(), match.end() if is_code else -1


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
    writer = _Writer(comment, source)
    blocks: list[Block | None] = []
    for runs in _grouped(Splitter(comment).runs()):
        if (run := runs[0]).kind == "code":
            shown = comment.lines[run.rows.start : run.rows.stop]
            blocks += listing(source, comment.first + run.rows.start, shown, language)
        else:
            blocks.append(writer.caption(run) if run.caption else writer.text(runs))
    return [block for block in blocks if block]


def _grouped(runs: Iterator[Run]) -> list[list[Run]]:
    """The items of one list stay together, with those that are nested in them."""
    groups: list[list[Run]] = []
    for run in runs:
        first = groups[-1][0] if groups else None
        if (
            first
            and first.bullet
            and run.bullet
            and (run.depth > first.depth + 1 or run.bullet[-2] == first.bullet[-2])
        ):
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups


class _Writer:
    def __init__(self, comment: Comment, source: Sequence[str]) -> None:
        self._lines, self._first = comment.lines, comment.first
        self._draft = Draft("\n".join(comment.lines))
        # With its marks, and so with the same offsets.
        self._original = "\n".join(source[comment.rows.start : comment.rows.stop])
        self._starts = [0, *accumulate(len(line) + 1 for line in comment.lines)]

    def caption(self, run: Run) -> Block:
        line, words = self._first + run.rows.start + 1, run.caption.strip()
        passage = Passage(line, line, words, f"{words[0].upper()}{words[1:]}:")
        return Block("caption", line, line, (f"*{escape(passage.text)}*",), (passage,))

    def text(self, runs: list[Run]) -> Block | None:
        parts: list[str | Ref] = []
        passages: list[Passage] = []
        marked: list[str] = []
        depths: list[int] = []
        for run in runs:
            depths = [*(depth for depth in depths if depth + 1 < run.depth), run.depth]
            span = self._draft.trimmed(
                (self._starts[run.rows.start], self._starts[run.rows.stop] - 1)
            )
            words = span[0] + (run.entry.length if run.entry else 0)
            if run.entry:
                is_bare = words >= span[1]
                label = (
                    re.sub(r":(\*\*)? $", r"\1", run.entry.label) if is_bare else run.entry.label
                )
                self._draft.replace(span[0], words, label)
            mark_up(self._draft, (words, span[1]))
            own = _as_text(stripped(substituted(self._draft.parts(span), r"\s+", " ")))
            parts += ["\n" * bool(parts), "    " * (len(depths) - 1), run.bullet, *own]
            position = span[0]
            for passage in passages_of(self._draft, [Leaf(span)], marked):
                start = self._draft.text.index(passage.quote, position)
                position = start + len(passage.quote)
                first, last = passage.first + self._first, passage.last + self._first
                quote = self._original[start:position]
                passages.append(replace(passage, first=first, last=last, quote=quote))
        if not passages or not without_refs(tuple(parts)).strip():
            return None
        first, last = self._first + runs[0].rows.start + 1, self._first + runs[-1].rows.stop
        kind: BlockKind = "list" if runs[0].bullet else "paragraph"
        return Block(kind, first, last, merged(parts), tuple(passages), marked=tuple(marked))


def _as_text(parts: Parts) -> Parts:
    """What begins like a heading, a quotation or a list is none."""
    if parts and isinstance(parts[0], str):
        return (as_prose(parts[0]), *parts[1:])
    return parts
