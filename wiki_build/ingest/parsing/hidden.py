"""Taking out of Markdown what its reader does not see.

This is done once, when a source is loaded, so that no later step can show or send it. Every line
stays where it was, and a placeholder says what stood there.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from wiki_build.ingest.parsing.draft import QUERY, Draft, Omission, placeholder, spliced
from wiki_build.ingest.parsing.metadata import cited_lines, front_and_body, without_remarks
from wiki_build.ingest.parsing.model import MARK
from wiki_build.ingest.parsing.syntax import (
    HIDDEN,
    NOTE_PARSER,
    PARSER,
    TAG,
    VOID,
    CodeMap,
    Tag,
    is_in_formula,
    parser_for,
)
from wiki_build.ingest.parsing.templates import CODE_TAGS, javascript_in
from wiki_build.settings import Withheld
from wiki_build.text.links import WIKILINK
from wiki_build.text.sentences import line_after, line_before

_AFTER_NUMBER = re.compile(r"(?:\d|%[\d.]*[dfs])\Z")
_LINE_OPENING = r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?"
_STARTS = re.compile(rf"{_LINE_OPENING}|.*[.!?。！？][\"”’)）*_]*\s*")
_FROM_VAULT = re.compile(rf"{WIKILINK}|^[ >]*%%$|%%\S[^%\n]*(?<=\S)%%(?!\w)", re.MULTILINE)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t>]*\n")
# Each is tried on what stands before and after a sign in its line, with \0 in its place.
_OPERATOR = re.compile(r"(?<![\w'’])(?:\d+|[b-z]|\w+\(\w*\)) ?\0 ?(?:\d+|[b-z])(?![\w'’])")
_LITERAL = re.compile(r"`\0|\0`|([\"'*])\0\1|://\S*\0")
_VARIABLE = re.compile(r"(?:^|[\s*_\"'(\[=/\\])\0[A-Za-z~]")
_NAMED = re.compile(r"\w \0(?: (?:operator|signs?|symbol|and|or|is|to|for|in|as|means)\b|[,.;]\s)")
COMMENT, HIDDEN_TEXT, EXPORTED = "a comment", "hidden text", "an exported section"
QUERY_LANGUAGES = ("dataview", "dataviewjs", "tasks", "base", "query")
# An embedded base, or a line that is one of Dataview's expressions.
_INLINE_QUERY = re.compile(
    r"!\[\[[^\[\]|#\n]+\.base(?:[#|][^\[\]\n]*)?\]\]|^`(?:\$= *(?:await )?dv|= *this)\.[^`\n]*`$",
    re.MULTILINE,
)
# What `wiki export` keeps in AGENTS.md, which may be a source.
EXPORTED_SECTION = re.compile(
    r"^<!-- wiki-export (?P<name>[a-z0-9-]+) (?P<check>[0-9a-f]{16}) -->"
    r"(?P<body>.{0,20000}?)^<!-- /wiki-export (?P=name) -->",
    re.MULTILINE | re.DOTALL,
)
_SYNTAXES = ("markdown", "mdx", "copy")
_OPENING = (
    r"%%|<%(?!%)|<\?(?=php\s)|<!--|<[A-Za-z]|\{[%#]|\{\{(?:<|/\*)|#\+BEGIN_COMMENT"
    r"|\[(?://|_|comment|note|todo)?\]:|(?<!\{)\{(?:>>|--|\+\+|~~|==)"
)
_SIGN_OF_ANY = re.compile(
    r"%%|<%|<\?php|<!--|\{[%#]|\{\{/\*|\]: *(?:#|<>)|#\+BEGIN_COMMENT|\.base\b|`\$?="
    r"|\{(?:>>|--|\+\+|~~|==)|(?m:^[ \t>]*%)"
    r"|<(?:script|style|template|dialog|del|s|strike)\b"
    # After a bracket in an attribute's value or a quote's mark, it takes a parser to tell.
    r"""|<[a-z][^<>]*(?:hidden|style|d-none|\n[ \t]*>|=\s*"[^"<>]*[<>]|=\s*'[^'<>]*[<>])"""
    rf"|(?:```|~~~) *(?:{'|'.join(QUERY_LANGUAGES)})",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"<%(?:[-_]?\*.{0,20000}?|[-_+ ]*(?:await )?tp\..{0,2000}?)%>|<\?php\s.{0,20000}?\?>", re.DOTALL
)
# Those of Liquid, Hugo, Jinja and Logseq, and a link definition that serves as one.
_OTHER_COMMENT = re.compile(
    r"\{%-? *comment *-?%\}(?P<liquid>.*?)\{%-? *endcomment *-?%\}|\{\{/\*(?P<hugo>.*?)\*/\}\}"
    r"|\{%-? *#(?P<short>[^{}]*?)-?%\}|\{#-?\s(?P<jinja>(?:(?!\{#).)*?)\s-?#\}"
    r"|#\+BEGIN_COMMENT(?P<logseq>.*?)#\+END_COMMENT"
    r"|\[[^\]\n]*\]: *(?:#|<>) +[(\"'](?P<definition>(?:(?!\n\n).)*?)[)\"'] *$",
    re.DOTALL | re.MULTILINE,
)
# CriticMarkup. What is `kept` stays once its changes are accepted.
_CRITIC = re.compile(
    r"\{>>(?:(?!\{>>).)*?<<\}|\{--(?!\})(?:(?!\{--).)*?--\}"
    r"|(?:\{(?P<sign>\+\+|==)(?!\})|\{~~(?:(?!\{~~|~>|~~\}).)*+~>)"
    r"(?P<kept>(?:(?!\{(?(sign)(?P=sign)|~~)).)*?)(?(sign)(?P=sign)|~~)\}",
    re.DOTALL,
)
# A role, a target or a directive. R Markdown and Quarto name a language as MyST does a directive.
_MYST = r"(?<![\w$}])\{[a-z][\w:-]*\}(?=`[^`\s])|^\([\w:. -]+\)=$|^ *:{3,} ?\{[a-z-]+\}"
_DIRECTIVE = re.compile(r"\{(?!(?:python|julia|bash|sql|ojs|dot|mermaid|css|stan)\})[a-z-]{3,}\}")
_MYST_FIELD = re.compile(r"^(?:myst:| +format_name: myst)", re.MULTILINE)
_MYST_COMMENT = r"^[ \t>]*(?P<remark>%.*)"
# Code between a site's tags.
_LISTING = re.compile(
    rf"\{{(?:%|\{{<)-? *({'|'.join(CODE_TAGS)})\s.{{0,50000}}?\{{(?:%|\{{<)-? *(?:end|/)\1\b",
    re.DOTALL,
)
_COMMENT_MARKS = re.compile(r"\A(?:%%?|<!--|\{\s*/\*|\{>>)|(?:%%|-->|\*/\s*\}|<<\})\Z")
_STYLE_SHEET = r"(?i:<style)\b[^<>]*>(?P<sheet>(?:[^<]|<(?![/A-Za-z]))*+)"
_JSX_VALUE = re.compile(r"=\s*\{(?:[^{}]|\{[^{}]*\})*+\}")
_JSX_TAG = re.compile(rf"""<[\w.-]+(?:{_JSX_VALUE.pattern}|"[^"]*"|'[^']*'|[^<>"']){{0,2000}}+>""")
_ATTRIBUTES = rf"""(?:\s(?:{_JSX_VALUE.pattern}|=\s*"[^"]*"|=\s*'[^']*'|[^<>])*+)?"""
_PARAGRAPH_END = re.compile(r"\n[ \t>]*\n|\Z")
_NEVER_CLOSED = "is never closed, so what follows is left out. Close it, or put \\ before it."
_PERCENTS = "text between %% was left out as a comment. If it is none, write \\%%."
_LET_IN = "hidden HTML was left out. `reading.include` lets it in."


# Telling Obsidian's `%%` comments from the other uses of that sign.
#
# In a vault, Obsidian's rule holds. Elsewhere `%%` is as often a batch variable, a notebook's
# command or an operator, so it hides text only where a pair stands as a comment's would.


def _comment_end(text: str, at: int, code: CodeMap, *, in_vault: bool) -> int | None:
    """Where the comment ends that the `%%` at `at` opens; None if it opens none."""
    if _is_percent_sign(text, at):
        return None
    closer = text.find("%%", at + 2)
    if in_vault:
        return len(text) if closer < 0 else closer + 2
    before, after = _around(text, at)
    opening = f"{before}\0{after}"
    if _OPERATOR.search(opening) or _LITERAL.search(opening):
        return None
    if closer >= 0:
        return closer + 2 if _is_pair(text, at, closer, code) else None
    # Only a note from a vault leaves one open.
    is_alone = not (before + after).strip(" \t>")
    could_be = _STARTS.fullmatch(before) and not _VARIABLE.match(opening)
    return len(text) if is_alone or (could_be and _FROM_VAULT.search(text)) else None


def _is_pair(text: str, opener: int, closer: int, code: CodeMap) -> bool:
    (before, after), (last, following) = _around(text, opener), _around(text, closer)
    opening, closing = f"{before}\0{after}", f"{last}\0{following}"
    starts, ends = bool(_STARTS.fullmatch(before)), not following.strip()
    if starts and not after.strip():
        return True
    if "`\0`" in closing or (_VARIABLE.search(closing) and not (starts and after[0] == " ")):
        return False
    if before[-1:] in ("'", '"') and following.startswith(before[-1]) and " " not in after[:1]:
        # As in LIKE '%%name%%'.
        return " " in text[opener:closer]
    leads = not last.strip(" \t>")
    if _PARAGRAPH_BREAK.search(text, opener, closer) or (leads and not ends):
        is_cell = leads and _VARIABLE.search(opening) and text.find("%%", closer + 2) >= 0
        if is_cell or _NAMED.search(closing) or (code.block_at(closer) and not starts):
            return False
        return (ends or not leads) if starts else (ends and not leads)
    if _NAMED.search(opening) and _NAMED.search(closing):
        return False
    # In "run %%time first. %% A remark %%", the second sign opens the comment.
    is_uneven = last.endswith(" ") and (not after.startswith(" ") or _NAMED.search(opening))
    return not (is_uneven and following.count("%%") % 2)


def _around(text: str, at: int) -> tuple[str, str]:
    return line_before(text, at), line_after(text, at + 2, 2000)


def _is_percent_sign(text: str, at: int) -> bool:
    """As in "from 5%% to 6%%", but not in "since 2020%%or so%%"."""

    def follows_number(offset: int) -> bool:
        return bool(_AFTER_NUMBER.search(text, max(0, offset - 8), offset))

    if not follows_number(at):
        return False
    rest = _around(text, at)[1]
    if re.match(r"[^\W\d]", rest) and rest.count("%%") % 2:
        return False
    return not rest.count("%%") % 2 or follows_number(at + 2 + rest.find("%%"))


# Finding all that is hidden, and taking it out.


class Visible(NamedTuple):
    text: str
    warnings: tuple[str, ...] = ()


def without_hidden(
    text: str, syntax: str = "markdown", include: Collection[Withheld] = (), in_vault: bool = False
) -> Visible:
    # The marks of pages and sheets are no reason to parse a large copy.
    unmarked = MARK.sub("", text) if syntax == "copy" else text
    if syntax not in _SYNTAXES or not (syntax == "mdx" or _SIGN_OF_ANY.search(unmarked)):
        return Visible(text)
    front_matter, body = front_and_body(text)
    draft = Draft(body, first_line=front_matter.count("\n") + 1)
    parts: list[Omission] = []
    warnings: dict[str, list[int]] = {}
    remarks = _myst_comments(front_matter, body) if syntax == "markdown" else []
    for part in _hidden_parts(body, syntax, "hidden" in include, in_vault, remarks):
        if parts and part.start < parts[-1].end:
            continue
        written = body[part.start : part.end]
        if not part.what:
            parts.append(part)
        elif part.what == COMMENT and "comments" in include:
            parts.append(part._replace(new=_in_brackets(written)))
        else:
            parts.append(part._replace(new=placeholder(part.what, written.count("\n"))))
            warnings.setdefault(part.warning, []).append(draft.line_at(part.start))
    said = (f"{_at(lines)}: {warning}" for warning, lines in warnings.items() if warning)
    return Visible(front_matter + spliced(body, parts), tuple(said))


def without_hidden_fields(text: str) -> str:
    """The same for front matter, of which a page may quote a part."""
    front_matter, body = front_and_body(text)
    return without_remarks(front_matter) + body


def without_front_matter(text: str, keys: Sequence[str] = ()) -> str:
    """For a reader of the source. Only the lines that a page may cite stay."""
    front_matter, body = front_and_body(text)
    if not front_matter:
        return text
    cited = cited_lines(front_matter, keys)
    rows = [row if line in cited else "" for line, row in enumerate(front_matter.split("\n"), 1)]
    return "\n".join([placeholder("front matter"), *rows[1:]]) + body


def _at(lines: list[int]) -> str:
    return f"line {lines[0]}" + f" and {len(lines) - 1} more" * (len(lines) > 1)


def _in_brackets(comment: str) -> str:
    other = _OTHER_COMMENT.fullmatch(comment)
    return f"({other[other.lastindex or 0] if other else _COMMENT_MARKS.sub('', comment)})"


def _hidden_parts(
    text: str, syntax: str, shows_hidden: bool, in_vault: bool, remarks: list[Omission]
) -> list[Omission]:
    """`remarks` are lines that are hidden already. In one, only its own `%%` can open more."""
    parser = parser_for(syntax)
    code, position = CodeMap(text, parser), 0
    found: list[Omission] = []
    selectors = _hiding_selectors(code)
    while opening := code.search(_OPENING, position, in_pre=True):
        position, start = opening.end(), opening.start()
        if any(remark.start < start < remark.end for remark in remarks):
            continue
        if opening[0] == "%%":
            is_note = syntax == "markdown" and not is_in_formula(text, start)
            part = _percent_comment(text, start, code, in_vault) if is_note else None
        elif listing := _LISTING.match(text, start):
            position, part = listing.end(), None
        elif opening[0] == "<!--":
            part = None if syntax == "copy" and MARK.match(text, start) else _comment(text, start)
        elif opening[0] in ("<%", "<?"):
            command = _COMMAND.match(text, start)
            part = command and Omission(*command.span(), "a template's command")
        elif opening[0].startswith("<"):
            tag = _tag_at(text, start, syntax)
            is_hidden = bool(tag and not shows_hidden and _is_hidden(tag, selectors))
            part = _element(text, tag, code, syntax, is_hidden) if tag else None
        elif syntax == "markdown" and (change := _CRITIC.match(text, start)):
            part, *closer = _accepted(change) if _is_change(change, code) else [None]
            found += filter(None, closer)
        else:
            other = _OTHER_COMMENT.match(text, start)
            part = other and Omission(*other.span(), COMMENT)
        if part and not any(each.start == start and part.end <= each.end for each in remarks):
            remarks = [each for each in remarks if not start <= each.start < part.end]
            found.append(part)
            position = part.end
            if (block := code.block_at(position - 1)) and block.start > start:
                # A fence that opened in it has turned what follows inside out.
                code = CodeMap(_blotted(text, sorted(found)), parser)
    found += _queries(text, code, in_vault) if syntax == "markdown" else ()
    found += (part for part in javascript_in(text) if part.what) if syntax == "mdx" else ()
    return sorted(found + remarks)


def _is_change(change: re.Match[str], code: CodeMap) -> bool:
    """In "{--fast|--slow}", nothing opens that `{i--}` in some later code would close."""
    if _PARAGRAPH_BREAK.search(change[0]):
        closer = code.search(re.escape(change[0][-3:]), change.start())
        if not closer or closer.end() != change.end():
            return False
    return not is_in_formula(change.string, change.start())


def _accepted(change: re.Match[str]) -> list[Omission]:
    what = COMMENT if change[0].startswith("{>>") else "" if change["sign"] else "deleted text"
    if change["kept"] is None:
        return [Omission(*change.span(), what)]
    start, end = change.span("kept")
    return [Omission(change.start(), start, what), Omission(end, change.end())]


def _myst_comments(front_matter: str, text: str) -> list[Omission]:
    """Anywhere else, a line that begins with `%` is text."""
    if not re.search(_MYST_COMMENT, text, re.MULTILINE):
        return []
    # To this parser, every directive in a fence is a block of code.
    plain = CodeMap(text, PARSER)
    has_directive = any(_DIRECTIVE.match(block.language) for block in plain.blocks)
    if not (has_directive or _MYST_FIELD.search(front_matter) or plain.search(_MYST, 0)):
        return []
    code, found = CodeMap(text, NOTE_PARSER), list[Omission]()
    while line := code.search(_MYST_COMMENT, found[-1].end if found else 0):
        found.append(Omission(*line.span("remark"), COMMENT))
    return found


def _percent_comment(text: str, start: int, code: CodeMap, in_vault: bool) -> Omission | None:
    if (end := _comment_end(text, start, code, in_vault=in_vault)) is None:
        return None
    if text.find("%%", start + 2) < 0:
        return Omission(start, len(text.rstrip()), COMMENT, f"this %% comment {_NEVER_CLOSED}")
    return Omission(start, end, COMMENT, "" if in_vault else _PERCENTS)


def _comment(text: str, start: int) -> Omission | None:
    if section := EXPORTED_SECTION.match(text, start):
        return Omission(*section.span(), EXPORTED)
    if (closer := text.find("-->", start + 2)) >= 0:
        return Omission(start, closer + 3, COMMENT)
    # Within a line it is shown as text.
    unclosed = Omission(start, len(text.rstrip()), COMMENT, f"this comment {_NEVER_CLOSED}")
    return unclosed if _opens_line(text, start) else None


def _hiding_selectors(code: CodeMap) -> set[str]:
    found, position = set[str](), 0
    while opening := code.search(_STYLE_SHEET, position):
        from wiki_build.ingest.converters.web.tree import hiding_selectors

        found |= hiding_selectors(opening["sheet"])
        position = opening.end()
    return found


def _tag_at(text: str, start: int, syntax: str) -> Tag | None:
    """In MDX, `style={{fontSize: 0}}` is read as `style="font-size: 0"`."""

    def as_html(value: re.Match[str]) -> str:
        bare = re.sub(r"""[={}"'`]""", "", value[0]).replace(",", ";")
        return f'="{bare.replace("fontSize", "font-size").strip()}"'

    pattern, rest, at = _JSX_TAG if syntax == "mdx" else TAG, text, start
    if quoted := re.match(r"(?: *>)+", line_before(text, start)):
        # The quote's marks on its further lines do not end it.
        mark = quoted[0]
        rest, at = text[start : start + 2000].replace(f"\n{mark}", f"\n{' ' * len(mark)}"), 0
    if not (found := pattern.match(rest, at)):
        return None
    written, end = found[0], start + len(found[0])
    if syntax == "mdx":
        written = _JSX_VALUE.sub(as_html, written).replace("className=", "class=")
    return Tag.parse(written, start)._replace(end=end) if TAG.fullmatch(written) else None


def _element(text: str, tag: Tag, code: CodeMap, syntax: str, is_hidden: bool) -> Omission | None:
    name, start = tag.name.lower(), tag.start
    if name in ("script", "style") and (script := HIDDEN.match(text, start)):
        return Omission(*script.span(), "a script or style sheet")
    if not (is_hidden or tag.is_strike):
        return None
    end = tag.end if name in VOID else _end_of_element(tag, code)
    if tag.empty:  # A browser takes no notice of the slash, if a closing tag follows.
        end = (syntax != "mdx" and end) or tag.end
    paragraph = _PARAGRAPH_END.search(text, start)
    assert paragraph
    if not is_hidden:
        # No page could show a strike that runs over several blocks, each with its citation.
        warning = "text that is struck out over several paragraphs was left out."
        is_long = end and end > paragraph.start() and _opens_line(text, start)
        return Omission(start, end, "struck text", warning) if end and is_long else None
    if end:
        return Omission(start, end, HIDDEN_TEXT, _LET_IN)
    if name in ("template", "dialog"):
        return None
    holds_blocks = name in ("div", "section", "details") and _opens_line(text, start)
    end = len(text.rstrip()) if holds_blocks else paragraph.start()
    return Omission(start, end, HIDDEN_TEXT, f"this hidden <{name}> {_NEVER_CLOSED}")


def _is_hidden(tag: Tag, selectors: set[str]) -> bool:
    """As in a web page. Of a style sheet's rules, only those for one class or id can be tried."""
    from wiki_build.ingest.converters.web.tree import hides

    get = tag.attributes.get
    names = [f"#{get('id')}", *(f".{name}" for name in get("class", "").split())]
    return (
        # To a site's component, `hidden={false}` means what it says.
        hides(tag.name, {name: value for name, value in tag.attributes.items() if value != "false"})
        or any(name in selectors or tag.name + name in selectors for name in names)
        or (tag.name == "dialog" and get("open") is None)
        or (tag.name == "input" and get("type") == "hidden")
        # With attributes it is a slot of a site's component, which shows it.
        or (tag.name == "template" and tag.attributes.keys() <= {"id"})
    )


def _end_of_element(tag: Tag, code: CodeMap) -> int | None:
    pattern = rf"<!--(?s:.){{0,20000}}?-->|<(?P<closing>/?)(?i:{re.escape(tag.name)}){_ATTRIBUTES}>"
    depth, position = 1, tag.end
    while depth and (found := code.search(pattern, position, in_pre=True)):
        position = found.end()
        if found["closing"] is not None and not found[0].endswith("/>"):
            depth += -1 if found["closing"] else 1
    return None if depth else position


def _opens_line(text: str, at: int) -> bool:
    return not line_before(text, at).strip(" \t>")


def _blotted(text: str, parts: list[Omission]) -> str:
    return spliced(
        text, (p._replace(new=re.sub("[`~$<]", "x", text[p.start : p.end])) for p in parts)
    )


def _queries(text: str, code: CodeMap, in_vault: bool) -> Iterator[Omission]:
    for start, end, language, _ in code.blocks:
        if language in QUERY_LANGUAGES and (in_vault or language != "query"):
            fence = re.compile("[`~]").search(text, start)
            yield Omission(fence.start() if fence else start, end, QUERY)
    for found in _INLINE_QUERY.finditer(text):
        if not code.block_at(found.start()) and text[found.start() - 1 : found.start()] != "`":
            yield Omission(*found.span(), QUERY)
