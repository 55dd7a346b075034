"""Code in five colours."""

from functools import lru_cache
from html import escape

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

_CLASSES = {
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
_ALIASES = {"vue": "html", "vue-html": "html"}
# Lexers are slow, and some are much slower on text that is not in their language.
_LONGEST = 10_000


def highlight(code: str, language: str) -> str:
    lexer = _lexer(language.lower()) if language and len(code) <= _LONGEST else None
    if lexer is None:
        return escape(code)
    pieces = []
    for token, text in lexer.get_tokens(code):
        name = next((name for kind, name in _CLASSES.items() if token in kind), None)
        pieces.append(f'<span class="{name}">{escape(text)}</span>' if name else escape(text))
    return "".join(pieces)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(_ALIASES.get(language, language), stripnl=False)
    except ClassNotFound:
        return None
