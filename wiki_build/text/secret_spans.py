"""Reading one value: where it ends, and whether it is a secret of its label's kind."""

import re
from collections.abc import Iterator

from wiki_build.text.secret_labels import Kind
from wiki_build.text.secret_values import (
    Place,
    Span,
    is_code,
    is_key,
    is_mixed,
    is_password,
    is_phrase,
    is_placeholder,
    is_striking,
)

_SCHEME = re.compile(r"[\"'`]?(Bearer|Basic|Token|Bot) +(?=[!-~])")
_LETTER = r"!-~\u00a1-\u024f\u0400-\u04ff€"
# Only so much of a value is judged, which keeps a text that is all labels quick to read.
_JUDGED = 200
_REST = re.compile(r"[\w+/=~%-]{0,8192}(?:(?:\.|\\_)[\w+/=~%-]{1,8192}){0,9}", re.ASCII)
_VALUE = re.compile(
    r"(?:[bruN@]?\\?(?P<quote>[\"'`])(?P<quoted>(?! |(?P=quote))"
    rf"(?:\\[\"'](?=\w)|''(?=\w)|[ {_LETTER}]){{1,500}}?)\\?(?P=quote)(?![A-Za-z\d]|'\w)"
    rf"|(?:[“「‘【]|(?<=\w=)\{{(?=[^{{}}\n]{{0,99}};))"
    rf"(?P<curly>[ {_LETTER}]{{1,500}}?)(?:[”」’】]|\}}(?=;))"
    rf"|(?P<emphasis>\*\*?|__)(?P<stressed>[{_LETTER}]{{1,200}}?)(?P=emphasis)(?![\w*])"
    # It ends at a tag, or where the string around it does.
    r"|(?:[\"'](?=[\w+/=.-]{500}))?(?P<bare>(?![\"'`|])(?:(?![\"'`](?![A-Za-z\d])|&amp;|</|<br|\]\]>"
    rf"|\\[nr](?![a-z])|\]\()[{_LETTER}]){{1,{_JUDGED}}}))"
)
_NEXT_SETTING = re.compile(r"(?:[;,][A-Za-z]|&)[A-Za-z_][A-Za-z_. -]{0,30}=")
_MORE_WORDS = re.compile(
    r"(?: (?!#)[\w\\\[\]!?#$%&*@'-]{1,20}+){1,23}(?=[ \t\r]{0,9}(?:$| #| \()|[，。])", re.M | re.A
)
_CLAUSE_END = re.compile(
    r"[ \t\r]{0,40}(?:$|[^\w\s=:(\[{+*/%&?-]|(?<= )[(-])|[\u4e00-\u9fff]", re.M
)
_UNIT = re.compile(r" ?(?:[位个次天年条种秒分小]|(?:char|digit|bit|byte|time|day|second|word))")
_DIGITS = re.compile(
    r"(?:\d{3,8}(?: \d{2,8}){1,7}|\d{3}-\d{3,4}|\d{4}-\d{4}|\d\d-\d\d-\d\d|[#*]?\d{4,64}[#*A-Z]?)"
    r"(?=[\"'`*.,;)\]]{0,3}(?![!-~])|</|[\"'][,;)}]|[;&]\w+=)"
)
_ACCOUNT = re.compile(r"`?[\w.@\\-]{1,60}`?(?: ?[/／] ?|:|, )")


def value_at(
    text: str, at: int, kind: Kind, place: Place, *, among_code: bool = False
) -> Iterator[Span]:
    """The value that begins there, if it is a secret."""
    if kind == "login" and (account := _ACCOUNT.match(text, at)):
        yield from value_at(text, account.end(), "word", Place.PROSE)
    scheme = _SCHEME.match(text, at)
    if not (found := _VALUE.match(text, scheme.end() if scheme else at)):
        return
    start, end = _extent(text, found)
    value = unescaped(text[start:end])
    if scheme and scheme[1] == "Basic":
        is_encoded = re.fullmatch(r"(?=.*[a-z][A-Z])[A-Za-z0-9+/]{9,}=*", value)
        is_secret = bool(is_encoded) and len(value) % 4 == 0 and not is_placeholder(value)
    elif found["bare"] and is_code(
        value, among_code=among_code and not _MORE_WORDS.match(text, end)
    ):
        is_secret = False
    elif kind == "login":
        is_secret = "cred" in text[max(0, at - 14) : at].lower() and is_key(value)
    elif kind == "key":
        is_literal = found["quoted"] and place == Place.FIELD
        is_secret = is_key(value, Place.SYNTAX if is_literal else place)
        is_secret |= place > Place.PROSE and is_striking(value.rpartition(":")[2])
    elif kind == "word":
        is_term = place == Place.PROSE and re.search(r"^\d|-", value) and not is_striking(value)
        is_likely = is_mixed(value) and is_password(value, Place.PROSE) and not is_term
        is_secret = is_likely or is_key(value)
    elif digits := _DIGITS.match(text, start):
        # In "pin 1234 of the board", more follows.
        is_sure = kind == "pin" and not text.endswith("pin ", 0, at)
        end = digits.end()
        is_secret = bool(is_sure or end - start > 5 or _CLAUSE_END.match(text, end))
        is_secret &= not _UNIT.match(text, end)
    elif kind == "pin":
        is_secret = is_key(value) or is_striking(value)
    elif found["quoted"] or found["curly"]:
        is_secret = _is_quoted_password(value, found["quote"], place)
    elif phrase_end := _end_of_phrase(text, (start, end), kind, place):
        end, is_secret = phrase_end, True
    else:
        # After an option, other arguments follow.
        is_argument = re.search(r"(?:=|--[a-z-]+ )\Z", text[max(0, at - 30) : at])
        is_whole = is_argument or _CLAUSE_END.match(text, end)
        is_secret = bool(is_whole or is_mixed(value)) and is_password(value, place)
    if is_secret:
        rest = len(found["bare"] or "") == _JUDGED and _REST.match(text, found.end())
        yield start, rest.end() if rest and end >= found.end() - 2 else end


def rest_of_line(text: str, at: int) -> str:
    return text[at : at + 200].partition("\n")[0]


def unescaped(value: str) -> str:
    return re.sub(r"\\(?=[!-/:-@\[-`{-~])", "", value)


def _extent(text: str, found: re.Match[str]) -> Span:
    """Without the quotes, or the punctuation of the sentence, around it."""
    group = next(name for name in ("quoted", "curly", "stressed", "bare") if found[name])
    start, end = found.span(group)
    if group != "bare":
        return start, end
    # In `a=b;c=d`, the next setting follows without a space.
    if text[start - 1] == "=" and (setting := _NEXT_SETTING.search(text, start, end + 30)):
        end = min(end, setting.start())
    value = text[start:end].rstrip(".,;:?\\|")
    for opening, closing in ("()", "[]", "{}", "<>"):
        if opening not in value:
            value = value.rstrip(closing + ".,;")
    return start, start + len(value.removesuffix("**"))


def _is_quoted_password(value: str, quote: str | None, place: Place) -> bool:
    if quote == "`":
        # Backticks hold a name as often as a value.
        is_name = is_code(value, among_code=place == Place.PROSE)
        return not is_name and is_password(value, Place.FIELD)
    return is_password(value, Place.SYNTAX if place > Place.PROSE or " " in value else Place.FIELD)


def _end_of_phrase(text: str, first: Span, kind: Kind, place: Place) -> int | None:
    start, end = first
    is_command = text[start - 1] == "=" and is_mixed(text[start:end])
    if is_command or not (more := _MORE_WORDS.match(text, end)):
        return None
    words = unescaped(text[start : more.end()])
    is_long = kind == "phrase" and place > Place.PROSE and is_phrase(words)
    return more.end() if is_long or is_password(words, min(place, Place.FIELD)) else None
