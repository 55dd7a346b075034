"""A block of code without what a formatter changes in it."""

import ast
import re
import textwrap
import warnings
from contextlib import suppress

import yaml

_TYPED_SCRIPTS = "ts typescript tsx mts cts flow"
_SCRIPTS = f"js javascript jsx mjs cjs {_TYPED_SCRIPTS}"
_STYLES = "css scss less pcss postcss"
_OTHERS = "json jsonc json5 graphql gql toml java c cpp cs go rust rs php"
_KEYWORDS = "return await yield typeof throw default case in of async"
_MARKUP = "html vue svelte xml hbs handlebars md markdown mdx"
_TOKEN = re.compile(
    r"""(?<!\w)(["'])((?:\\.|(?!\1)[^\\\n])*)\1|(?<![:\\])(//.*|(?s:/\*.*?\*/))"""
    r"|\d*\.\d+|\d+\.(?![\w.])|\w+|=>|[=!]==?|&&|\|\||\S"
)
_BINDING = {
    operator: strength
    for strength, level in enumerate(("? =", "||", "&&", "== === != !==", "+ -", "* / %", "! ."))
    for operator in level.split()
}


def code_form(block: str) -> str:
    opening, *lines = block.split("\n")[:-1]
    depth = opening.count(">", 0, len(opening) - len(opening.lstrip(" \t>")))
    lines = [re.sub(rf"^(?:[ \t]*>){{0,{depth}}}", "", line).rstrip() for line in lines]
    label = re.sub(r"^.*?(?:`{3,}|~{3,})", "", opening).strip()
    code = textwrap.dedent("\n".join(lines)).strip("\n")
    language = re.split(r"\W", label.lower())[0]
    with suppress(yaml.YAMLError, SyntaxError, ValueError, RecursionError, MemoryError):
        code = _plain(language, code)
    return f"```{label}\n{code}"


def _plain(language: str, code: str) -> str:
    comments = " ".join(re.findall(r"(?:^|\s)#(.*)", code)).split() if "#" in code else []
    if language in ("yaml", "yml"):
        events = yaml.parse(code, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        fields = ("value", "anchor", "tag", "implicit")
        said = [(type(e).__name__, *(getattr(e, name, None) for name in fields)) for e in events]
        return repr([said, comments])
    if language in ("py", "python"):
        with warnings.catch_warnings(action="ignore"):
            return repr([ast.unparse(ast.parse(code)), comments])
    if language in _MARKUP.split():
        return re.sub(r"""(?m:^[ \t]*- )|[\s"'`;,()*_\\]|--+|/(?=\s*>)""", "", code).lower()
    if language not in f"{_SCRIPTS} {_STYLES} {_OTHERS}".split():
        return code
    found = list(_TOKEN.finditer(code))
    optional = [";"] * (language in _SCRIPTS.split()) + [","] * (language in _TYPED_SCRIPTS.split())
    tokens = [_token(token) for token in found if not token[3] and token[0] not in optional]
    joined = re.sub(r" [,;](?= [\])}>]|\Z)|(?<=[=:(]) \|(?!\|)", "", " ".join(tokens))
    remarks = "".join("".join(token[3].split()) for token in found if token[3])
    plain = " ".join(_without_spare_brackets(joined.split(" ")))
    return f"{plain.lower() if language in _STYLES.split() else plain}\n{remarks}"


def _token(found: re.Match[str]) -> str:
    if found[1]:
        text = re.sub(r"""\\(?=["'])""", "", found[2]).replace(" ", "\0")
        is_key = re.compile(r"\s*[:\]]").match(found.string, found.end())
        return text if is_key and re.fullmatch(r"[\w$]+", text) else f'"{text}"'
    if re.fullmatch(r"\d*\.\d*", found[0]) and found[0] != ".":
        return found[0].strip("0").rstrip(".") or "0"
    return found[0].lower() if found[0][0].isdigit() else found[0]


def _without_spare_brackets(tokens: list[str]) -> list[str]:
    """Round ones stay where they decide the order of operations, or make a call."""
    spare, opened = set(), []
    for number, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            opened.append([number, len(_BINDING)])
        elif token in _BINDING and opened:
            opened[-1][1] = min(opened[-1][1], _BINDING[token])
        elif token in (")", "]", "}") and opened:
            start, weakest = opened.pop()
            before, after = (
                "".join(tokens[start - 1 : start]),
                "".join(tokens[number + 1 : number + 2]),
            )
            binds = _BINDING.get(before, -1) >= weakest > 0 or _BINDING.get(after, -1) > weakest
            is_call = before.isidentifier() and before not in _KEYWORDS.split()
            is_call &= number > start + 1 or "new" not in tokens[max(0, start - 4) : start]
            if token == ")" and not (binds or is_call):
                spare |= {start, number}
    return [token for number, token in enumerate(tokens) if number not in spare]
