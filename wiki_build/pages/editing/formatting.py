"""Prose and code without what a formatter changes in them.

Seals and notes hold hashes of these forms, so changing one makes old pages look edited in a clone.
"""

import ast
import html
import re
import textwrap
import warnings
from contextlib import suppress

import yaml

from wiki_build.text.language import one_line
from wiki_build.text.links import without_targets

_RESTYLINGS = (
    (re.compile(r"\n[ \t]*(?:>[ \t]*)+"), "\n"),
    (re.compile(r"\A([ \t>]*)[*+][ \t]"), r"\1- "),
    (re.compile(r"\A([ \t>]*)\d{1,3}[.)][ \t]"), r"\g<1>1. "),
    (re.compile(r"\A[ \t]+(?=- |1\. )"), "- "),
    (re.compile(r"\\(?=[!-/:-@\[-`{-~])"), ""),
    (re.compile(r"(?<![^\W_])_|_(?![^\W_])"), "*"),
    (re.compile(r"[ \t]*\|[ \t]*"), "|"),
    (re.compile(r"(?<=[|:])-+(?=[|:])"), "-"),
)
_RULE = re.compile(r"[-*_]{3,}")
# Spaces inside the ticks of a code span, and empty cells at the end of a row.
_PADDING = re.compile(r" ?(``+|\|(?=\|+$))(?: |\|+$)?")

_MARKUP = {"html", "vue", "svelte", "xml", "hbs", "handlebars", "md", "markdown", "mdx"}
_STYLES = ("css", "scss", "less", "pcss", "postcss")
# The languages that are compared by their tokens, each with the signs that it may leave out.
_OPTIONAL_SIGNS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("js", "javascript", "jsx", "mjs", "cjs"), (";",)),
    **dict.fromkeys(("ts", "typescript", "tsx", "mts", "cts", "flow"), (";", ",")),
    **dict.fromkeys(("json", "jsonc", "json5", "graphql", "gql", "toml", *_STYLES), ()),
    **dict.fromkeys(("java", "c", "cpp", "cs", "go", "rust", "rs", "php"), ()),
}
_KEYWORDS = {"return", "await", "yield", "typeof", "throw", "default", "case", "in", "of", "async"}
_TOKEN = re.compile(
    r"""(?<!\w)(["'])(?P<string>(?:\\.|(?!\1)[^\\\n])*)\1"""
    r"|(?<![:\\])(?P<comment>//.*|(?s:/\*.*?\*/))"
    r"|(?P<decimal>\d*\.\d+|\d+\.(?![\w.]))|\w+|=>|[=!]==?|&&|\|\||\S"
)
_PRECEDENCE = {
    operator: strength
    for strength, level in enumerate(("? =", "||", "&&", "== === != !==", "+ -", "* / %", "! ."))
    for operator in level.split()
}


def restyled(markdown: str) -> str:
    """On one line, without link targets, and in one style of bullets, emphasis and tables."""
    text = without_targets(markdown)
    for pattern, plain in _RESTYLINGS:
        text = pattern.sub(plain, text)
    return one_line(text)


def prose_form(markdown: str) -> str:
    text = html.unescape(restyled(markdown.replace("\\\n", "\n")))
    return "---" if _RULE.fullmatch(text) else _PADDING.sub(r"\1", text)


def code_form(fenced: str) -> str:
    opening, *lines = fenced.split("\n")[:-1]
    depth = opening.count(">", 0, len(opening) - len(opening.lstrip(" \t>")))
    lines = [re.sub(rf"^(?:[ \t]*>){{0,{depth}}}", "", line).rstrip() for line in lines]
    label = re.sub(r"^.*?(?:`{3,}|~{3,})", "", opening).strip()
    code = textwrap.dedent("\n".join(lines)).strip("\n")
    with suppress(yaml.YAMLError, SyntaxError, ValueError, RecursionError, MemoryError):
        code = _parsed(re.split(r"\W", label.lower())[0], code)
    return f"```{label}\n{code}"


def _parsed(language: str, code: str) -> str:
    comments = " ".join(re.findall(r"(?:^|\s)#(.*)", code)).split()
    if language in ("yaml", "yml"):
        events = yaml.parse(code, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        fields = ("value", "anchor", "tag", "implicit")
        said = [(type(e).__name__, *(getattr(e, name, None) for name in fields)) for e in events]
        return repr([said, comments])
    if language in ("py", "python"):
        with warnings.catch_warnings(action="ignore"):
            return repr([ast.unparse(ast.parse(code)), comments])
    if language in _MARKUP:
        return re.sub(r"""(?m:^[ \t]*- )|[\s"'`;,()*_\\]|--+|/(?=\s*>)""", "", code).lower()
    return _tokenized(language, code) if language in _OPTIONAL_SIGNS else code


def _tokenized(language: str, code: str) -> str:
    found = list(_TOKEN.finditer(code))
    comments = "".join("".join(token[0].split()) for token in found if token["comment"])
    tokens = (t for t in found if not t["comment"] and t[0] not in _OPTIONAL_SIGNS[language])
    # A list may end in a separator, and a union of types may begin with one.
    text = re.sub(r" [,;](?= [\])}>]|\Z)|(?<=[=:(]) \|(?!\|)", "", " ".join(map(_spelled, tokens)))
    text = " ".join(_without_spare_brackets(text.split(" ")))
    return f"{text.lower() if language in _STYLES else text}\n{comments}"


def _spelled(token: re.Match[str]) -> str:
    """Strings and numbers in one way. A key needs no quotes."""
    if token["string"] is not None:
        text = re.sub(r"""\\(?=["'])""", "", token["string"]).replace(" ", "\0")
        is_key = re.compile(r"\s*[:\]]").match(token.string, token.end())
        return text if is_key and re.fullmatch(r"[\w$]+", text) else f'"{text}"'
    if token["decimal"]:
        return token[0].strip("0").rstrip(".") or "0"
    return token[0].lower() if token[0][0].isdigit() else token[0]


def _without_spare_brackets(tokens: list[str]) -> list[str]:
    """Round ones stay where they decide the order of operations, or make a call."""
    spare, opened = set(), []
    for number, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            opened.append([number, len(_PRECEDENCE)])
        elif token in _PRECEDENCE and opened:
            opened[-1][1] = min(opened[-1][1], _PRECEDENCE[token])
        elif token in (")", "]", "}") and opened:
            start, weakest = opened.pop()
            before = "".join(tokens[start - 1 : start])
            after = "".join(tokens[number + 1 : number + 2])
            binds = _PRECEDENCE.get(before, 0) >= weakest > 0 or _PRECEDENCE.get(after, 0) > weakest
            is_call = before.isidentifier() and before not in _KEYWORDS
            is_call &= number > start + 1 or "new" not in tokens[max(0, start - 4) : start]
            if token == ")" and not (binds or is_call):
                spare |= {start, number}
    return [token for number, token in enumerate(tokens) if number not in spare]
