"""The Markdown of published pages: CommonMark with tables, footnotes, formulas and wikilinks."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from wiki_build.ingest.parsing.syntax import WIKILINK
from wiki_build.text.language import UNSPACED

# Stricter than the plugin, which takes all from `$HOME` to the next variable for a formula.
_FORMULA = re.compile(rf"(\$\$?)(?![\s$])[^$`<\n{UNSPACED}]+?(?<![\s\\])\1(?![A-Za-z0-9])")


def _formula(state: StateInline, silent: bool) -> bool:
    match = _FORMULA.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("formula", "", 0).content = match[0]
    state.pos = match.end()
    return True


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


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    # Moved to the end, a footnote that nothing refers to would be dropped.
    footnote_plugin(parser, inline=False, move_to_end=False)
    dollarmath_plugin(parser, allow_labels=False, allow_blank_lines=False)
    parser.inline.ruler.at("math_inline", _formula)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    return parser


PARSER = _make_parser()
