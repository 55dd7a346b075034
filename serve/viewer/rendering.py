"""A page's Markdown as HTML for the viewer."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from itertools import islice, pairwise, takewhile

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from serve.viewer.addresses import LINES, PAGE, SCHEME, SOURCE, WEB, Addresses
from serve.viewer.drawing import diagram
from serve.viewer.restoring import restored
from wiki_build.answering.browsing import MEDIA_TYPES
from wiki_build.ingest.parsing.syntax import CALLOUT, TAG, WIKILINK, Tag
from wiki_build.pages.rendering.linking import linked_path
from wiki_build.text.language import UNSPACED, one_line
from wiki_build.text.markup import loose_key

Tokens = Sequence[Token]
_CITE = r'<a class="cite"[^<>]*>[^<>]*</a>'
_CITATIONS = re.compile(rf" ?(?:\(|<sup>|\^\[ )({_CITE}(?:, {_CITE})*)(?:\)|</sup>| \])")
_CALLOUT = re.compile(
    r"(?s)<blockquote>\n<p>\[!([\w-]+)(?:\|[^\]\n]*)?\]([+-]?) *(.*?)(?:</p>|(<br />\n))"
)
# Obsidian's names for callouts, by their colour. Any other is a note.
_CALLOUTS = {
    name: names.split()[0]
    for names in (
        "tip hint important success check done",
        "warning caution attention question help faq",
        "danger error failure fail missing bug",
        "example",
        "quote cite details",
    )
    for name in names.split()
}
_TASK = re.compile(r"<li>(\n<p>)?\[([ xX])\] ")
_CITATIONS_ALONE = re.compile(rf'<p> (?=<span class="cites">(?:{_CITE} ?)+</span></p>)')
_UNSPACED = re.compile(f"[{UNSPACED}，。；：、！？（）《》]")
_COLOURS = {
    Comment.Preproc: "name",
    Comment: "comment",
    Keyword: "keyword",
    Name.Tag: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Attribute: "name",
    Name.Builtin: "name",
}
# Pygments' own lexer for Vue knows only whole components.
_LEXER_FOR = {"vue": "html", "vue-html": "html"}
# Lexers are slow, and some are much slower on text that is not in their language.
_LONGEST_COLOURED = 10_000


def render(markdown: str, addresses: Addresses) -> str:
    env: EnvType = {}
    renderer, tokens = _Renderer(addresses), _parser().parse(markdown, env)
    ends = [n for n, token in enumerate(tokens, 1) if token.level == 0 and token.nesting < 1]
    blocks = [
        _with_chips(renderer.render(tokens[start:end], _parser().options, env))
        for start, end in pairwise([0, *ends])
    ]
    html = _CALLOUT.sub(_callout, restored(blocks, addresses))
    return _CLEANER.clean(_TASK.sub(_task, html))


def _with_chips(html: str) -> str:
    """As chips, citations need no brackets or commas."""
    html = _CITATIONS.sub(
        lambda match: f' <span class="cites">{match[1].replace("</a>, ", "</a> ")}</span>', html
    )
    return _CITATIONS_ALONE.sub('<p class="cited">', html)


def _callout(match: re.Match[str]) -> str:
    """The end of the quote also ends its fold."""
    name, sign, title, has_more = match.groups()
    title = title or name.capitalize()
    head = f'<p class="callout">{title}</p>'
    if sign:
        head = f'<details{" open" * (sign == "+")}><summary class="callout">{title}</summary>'
    kind = _CALLOUTS.get(name.lower(), "note")
    return f'<blockquote data-callout="{kind}">{head}{"<p>" if has_more else ""}'


def _task(match: re.Match[str]) -> str:
    kind, box = ("task", "☐") if match[2] == " " else ("done", "☑")
    return f'<li>{match[1] or ""}<span class="{kind}">{box}</span> '


def _wikilink(state: StateInline, silent: bool) -> bool:
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        target, _, label = match[2].partition("|")
        token = state.push("wikilink", "", 0)
        token.content, token.info, token.markup = label or target, target, match[1]
    state.pos = match.end()
    return True


@cache
def _parser() -> MarkdownIt:
    """CommonMark with tables, footnotes, formulas and wikilinks."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    # Moved to the end, a footnote that nothing refers to would be dropped.
    footnote_plugin(parser, inline=False, move_to_end=False)
    dollarmath_plugin(parser, allow_labels=False, allow_blank_lines=False)
    parser.inline.ruler.at("math_inline", _read_formula)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    return parser


def _words(tokens: Tokens) -> str:
    return "".join(token.content for token in tokens if token.type != "html_inline")


class _Renderer(RendererHTML):
    """Each public method renders the tokens of its name. Only `_CLEANER` makes the result safe."""

    def __init__(self, addresses: Addresses) -> None:
        super().__init__()
        self._addresses = addresses
        self._anchors: Counter[str] = Counter()
        self._is_in_link = False

    def heading_open(self, tokens: Tokens, at: int, *_: object) -> str:
        key = loose_key(_words(tokens[at + 1].children or ()))
        anchor = f"{key}{self._anchors[key] or ''}"
        self._anchors[key] += 1
        return f'<{tokens[at].tag} data-anchor="{anchor}">'

    def link_open(self, tokens: Tokens, at: int, *_: object) -> str:
        label = _words(list(takewhile(lambda t: t.type != "link_close", tokens[at:])))
        address = self._addresses.of_url(str(tokens[at].attrs["href"]), label)
        self._is_in_link = True
        return self._link(address, label, str(tokens[at].attrs.get("title", "")))

    def link_close(self, *_: object) -> str:
        self._is_in_link = False
        return "</a>"

    def wikilink(self, tokens: Tokens, at: int, *_: object) -> str:
        target, label = tokens[at].info, tokens[at].content
        if tokens[at].markup and posixpath.splitext(target)[1].lower() in MEDIA_TYPES:
            # A whole path starts at the project.
            to_project = "../" * (self._addresses.origin.count("/") + 1)
            url = to_project + target if "/" in target else target
            return self._image(url, target, label if label.isdigit() else "")
        return f"{self._link(self._addresses.of_wikilink(target, label), label)}{escape(label)}</a>"

    def image(self, tokens: Tokens, idx: int, options: OptionsDict, env: EnvType) -> str:
        words = _words(tokens[idx].children or ())
        # Obsidian gives the width after the description.
        sized = re.fullmatch(r"(.*)\|(\d+)", words)
        words, width = sized.groups() if sized else (words, "")
        return self._image(str(tokens[idx].attrs["src"]), words, width)

    def html_inline(self, tokens: Tokens, idx: int, options: OptionsDict, env: EnvType) -> str:
        return TAG.sub(self._tag, tokens[idx].content)

    html_block = html_inline

    def fence(self, tokens: Tokens, idx: int, options: OptionsDict, env: EnvType) -> str:
        language = re.split(r"[^\w+#-]", tokens[idx].info.strip())[0]
        code = tokens[idx].content
        if language == "math":
            return self.math_block(tokens, idx)
        html = f"<pre><code>{_coloured(code, language)}</code></pre>\n"
        if language == "mermaid" and (image := diagram(code)):
            # Its text is for those who cannot see it, and for whoever searches the page.
            text = f"<details><summary>Mermaid</summary>{html}</details>"
            return f'<div class="diagram"><figure><img src="{image}" alt=""></figure>{text}</div>'
        return html

    def softbreak(self, tokens: Tokens, idx: int, options: OptionsDict, env: EnvType) -> str:
        """A browser would show a space where a line of Chinese was wrapped."""
        is_first = not any(token.type.endswith("break") for token in islice(tokens, idx))
        if is_first and CALLOUT.match(tokens[0].content):
            return "<br />\n"
        around = _words(tokens[idx - 1 : idx])[-1:] + _words(tokens[idx + 1 : idx + 2])[:1]
        return "" if around and all(map(_UNSPACED.match, around)) else "\n"

    def th_open(self, tokens: Tokens, at: int, *_: object) -> str:
        alignment = str(tokens[at].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[at].tag} class="{alignment}">'

    td_open = th_open

    def formula(self, tokens: Tokens, at: int, *_: object) -> str:
        return _formula_html(tokens[at].content, is_displayed=tokens[at].markup in ("$$", r"\["))

    def math_block(self, tokens: Tokens, at: int, *_: object) -> str:
        return f"<p>{_formula_html(tokens[at].content, is_displayed=True)}</p>\n"

    def footnote_ref(self, tokens: Tokens, at: int, *_: object) -> str:
        return self._footnote_mark(tokens[at].meta["id"] + 1, "ref", "note")

    def footnote_reference_open(self, tokens: Tokens, at: int, _: object, env: EnvType) -> str:
        number = env["footnotes"]["refs"][f":{tokens[at].meta['label']}"] + 1
        mark = self._footnote_mark(number, "note", "ref") if number else ""
        return f'<div class="footnote">{mark}'

    def footnote_reference_close(self, *_: object) -> str:
        return "</div>\n"

    def _footnote_mark(self, number: int, own: str, other: str) -> str:
        address = self._addresses.of_anchor(f"{other}-{number}")
        return f'<sup data-anchor="{own}-{number}"><a href="{address}">{number}</a></sup>'

    def _link(self, address: str, label: str = "", title: str = "") -> str:
        if not address:
            return '<a class="unlinked">'
        is_citation = address.startswith(SOURCE) and "?lines=" in address and LINES.search(label)
        kind = "cite" if is_citation else "web" if WEB.match(address) else ""
        titled = f' title="{escape(title)}"' if title else ""
        return f'<a class="{kind}" href="{escape(address)}"{titled}>'

    def _image(self, url: str, words: str, width: str) -> str:
        rest = f'alt="{escape(words)}"' + (f' width="{width}"' if width.isdigit() else "")
        if _EMBEDDED_IMAGE.match(url):
            return f'<img src="{escape(url)}" {rest}>'
        if not SCHEME.match(url):
            # The viewer fetches it, since an `img` cannot send the token.
            return f'<img data-path="{escape(linked_path(self._addresses.origin, url))}" {rest}>'
        # Loading it would tell its server who reads what.
        label = escape(words or url[:80])
        return (
            label if self._is_in_link else f"{self._link(self._addresses.of_url(url))}{label}</a>"
        )

    def _tag(self, match: re.Match[str]) -> str:
        tag = Tag.parse(match[0], 0)
        name, get = tag.name.lower(), tag.attributes.get
        if name == "img":
            return self._image(get("src", ""), get("alt", ""), get("width", ""))
        if name != "a":
            return match[0]
        if tag.closing:
            return self.link_close()
        self._is_in_link = True
        url = get("href", "")
        return self._link(url and self._addresses.of_url(url), title=get("title", ""))


def _coloured(code: str, language: str) -> str:
    lexer = _lexer(language.lower()) if language and len(code) <= _LONGEST_COLOURED else None
    if lexer is None:
        return escape(code)
    pieces = []
    for token, text in lexer.get_tokens(code):
        name = next((name for kind, name in _COLOURS.items() if token in kind), None)
        pieces.append(f'<span class="{name}">{escape(text)}</span>' if name else escape(text))
    return "".join(pieces)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(_LEXER_FOR.get(language, language), stripnl=False)
    except ClassNotFound:
        return None


# TeX in Markdown, and the same as MathML, which browsers lay out by themselves.

_LONGEST_FORMULA = 4000
_TEXT_IN_TEX = r"\\(?:text|mathrm)\w*\{[^{}$]*\}"
_FORMULA = re.compile(
    # Stricter than the plugin, which takes all from `$HOME` to the next variable for a formula.
    rf"(?P<dollars>\$\$?)(?![\s$])(?:{_TEXT_IN_TEX}|<(?!/|\w+>)|[^$`<\n{UNSPACED}])++"
    r"(?<![\s\\])(?P=dollars)(?![A-Za-z0-9])"
    r"|\$\$\s[^$`]+\s\$\$"
    rf"|(?P<escaped>\\\([^`]{{1,{_LONGEST_FORMULA}}}?\\\)"
    rf"|\\\[[^`]{{1,{_LONGEST_FORMULA}}}?(?<!\\)\\\])"
)
_COMMAND_OR_POWER = re.compile(r"(?<!\\)\\[A-Za-z]|[\w)}]\^|_\{")
_WORD = re.compile(rf"[^\W\d_]{{3}}|[{UNSPACED}]")
_SYMBOLS = re.compile(r"(?s)\\\( ?[A-Za-z] ?\\\)|(?=.*[A-Za-z]).*(?:[=+<>_]|\w\()|\\\[\n")
# As in Obsidian, only a `\tag` numbers an equation.
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:align|alignat|equation|gather|multline))\}")
_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def _read_formula(state: StateInline, silent: bool) -> bool:
    match = _FORMULA.match(state.src, state.pos, state.posMax)
    if match is None or (match["escaped"] and not _is_tex(match[0])):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.markup = match["dollars"] or match[0][:2]
        token.content = match[0][len(token.markup) : -len(token.markup)]
    state.pos = match.end()
    return True


def _is_tex(text: str) -> bool:
    r"""In Markdown, `\[1\]` and `\(see below\)` are only brackets."""
    return bool(_COMMAND_OR_POWER.search(text) or (_SYMBOLS.match(text) and not _WORD.search(text)))


def _formula_html(tex: str, *, is_displayed: bool) -> str:
    """What cannot be converted is shown as it was written."""
    whole = _NUMBERED.sub(r"\1*}", tex)
    # These two need an environment around them.
    has_lines = "\\\\" in tex and r"\begin" not in tex
    has_tag = r"\tag" in tex and "*}" not in whole
    if is_displayed and (has_lines or has_tag):
        whole = rf"\begin{{gather*}}{whole}\end{{gather*}}"
    try:
        if len(tex) <= _LONGEST_FORMULA:
            mathml = _CONVERTER.convert_with_local_state(whole, displaystyle=is_displayed)
            # The security policy allows no styles in a page, so a stylesheet looks at these.
            mathml = re.sub(r'<mrow style="color:(#\w+);"', r'<mrow mathcolor="\1"', mathml)
            mathml = re.sub(r'(<\w+[^<>]*) style="', r'\1 data-style="', mathml)
            # By this the viewer knows it in the plain text of an answer.
            return f'<math alttext="{escape(one_line(tex))}"{mathml.removeprefix("<math")}'
    except LatexError:
        pass
    return f'<span class="formula">{escape(tex.strip())}</span>'


# The last step for all HTML that reaches the viewer, whoever wrote it.

_EMBEDDED_IMAGE = re.compile(r"data:image/(png|gif|jpeg|webp);base64,", re.IGNORECASE)
_TAGS = """
    a b blockquote br caption cite code dd del details div dl dt em figcaption figure h1 h2 h3 h4
    h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small span strong sub summary sup
    table tbody td tfoot th thead tr u ul var
"""
_MATHML = """
    math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow
    mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
_OF_MATHML = """
    accent accentunder alttext columnspan data-style depth display displaystyle form height largeop
    linethickness lspace mathcolor mathvariant maxsize minsize movablelimits notation rspace
    scriptlevel stretchy symmetric voffset width
"""
# These style only what bears them. A page has no ids, which could hide the viewer's own.
_CLASSES = frozenset(
    {"cite", "cites", "cited", "web", "unlinked", "formula", "footnote", "left", "center", "right"}
    | {"keyword", "string", "number", "comment", "name"}
    | {"callout", "diagram", "task", "done"}
)
_CELL = {"colspan", "rowspan", "class"}


def _checked(tag: str, name: str, value: str) -> str | None:
    if name == "class":
        return value if value in _CLASSES else None
    if name == "href":
        return value if value.startswith((PAGE, SOURCE)) or WEB.match(value) else None
    if name == "src":
        is_diagram = value.startswith("data:image/svg+xml;base64,")
        return value if is_diagram or _EMBEDDED_IMAGE.match(value) else None
    return value


_CLEANER = nh3.Cleaner(
    tags={*_TAGS.split(), *_MATHML.split()},
    attributes={
        "*": {"data-anchor"},
        "a": {"href", "title", "class"},
        "img": {"src", "data-path", "alt", "title", "width"},
        "blockquote": {"data-callout"},
        "details": {"open"},
        "ol": {"start"},
        "td": _CELL,
        "th": _CELL,
        **{tag: {"class"} for tag in ("span", "div", "p", "summary")},
        **{tag: set(_OF_MATHML.split()) for tag in _MATHML.split()},
    },
    attribute_filter=_checked,
    url_schemes={"http", "https", "mailto", "data"},
)
