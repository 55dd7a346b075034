"""TeX in Markdown, and the same as MathML, which browsers lay out by themselves."""

import re
from html import escape

from markdown_it.rules_inline import StateInline
from math_core import LatexError, LatexToMathML

from wiki_build.text.language import UNSPACED, one_line

_LONGEST = 4000
_WORDS = r"\\(?:text|mathrm)\w*\{[^{}$]*\}"
_FORMULA = re.compile(
    # Stricter than the plugin, which takes all from `$HOME` to the next variable for a formula.
    rf"(?P<dollars>\$\$?)(?![\s$])(?:{_WORDS}|<(?!/|\w+>)|[^$`<\n{UNSPACED}])++"
    r"(?<![\s\\])(?P=dollars)(?![A-Za-z0-9])"
    r"|\$\$\s[^$`]+\s\$\$"
    rf"|(?P<escaped>\\\([^`]{{1,{_LONGEST}}}?\\\)|\\\[[^`]{{1,{_LONGEST}}}?(?<!\\)\\\])"
)
_COMMAND_OR_POWER = re.compile(r"(?<!\\)\\[A-Za-z]|[\w)}]\^|_\{")
_WORD = re.compile(rf"[^\W\d_]{{3}}|[{UNSPACED}]")
_SYMBOLS = re.compile(r"(?s)\\\( ?[A-Za-z] ?\\\)|(?=.*[A-Za-z]).*(?:[=+<>_]|\w\()|\\\[\n")
# As in Obsidian, only a `\tag` numbers an equation.
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:align|alignat|equation|gather|multline))\}")
_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def read_formula(state: StateInline, silent: bool) -> bool:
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


def formula_html(tex: str, *, is_displayed: bool) -> str:
    """What cannot be converted is shown as it was written."""
    whole = _NUMBERED.sub(r"\1*}", tex)
    # These two need an environment around them.
    has_lines, has_tag = (
        "\\\\" in tex and r"\begin" not in tex,
        r"\tag" in tex and "*}" not in whole,
    )
    if is_displayed and (has_lines or has_tag):
        whole = rf"\begin{{gather*}}{whole}\end{{gather*}}"
    try:
        if len(tex) <= _LONGEST:
            mathml = _CONVERTER.convert_with_local_state(whole, displaystyle=is_displayed)
            # The security policy allows no styles in a page, so a stylesheet looks at these.
            mathml = re.sub(r'<mrow style="color:(#\w+);"', r'<mrow mathcolor="\1"', mathml)
            mathml = re.sub(r'(<\w+[^<>]*) style="', r'\1 data-style="', mathml)
            # By this the viewer knows it in the plain text of an answer.
            return f'<math alttext="{escape(one_line(tex))}"{mathml.removeprefix("<math")}'
    except LatexError:
        pass
    return f'<span class="formula">{escape(tex.strip())}</span>'
