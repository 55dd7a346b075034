"""Telling a real key or password from what stands for one in code and in manuals."""

import re

_TEMPLATE = re.compile(
    r"\$[{(]|\{\w*\}|\{\{|<[\w -]+>|%[(s]|^%\w+%$|^\$[A-Z_]+\d?$|^\$[a-z_]+$|\*{3}|\.{3}|://|^[~.]*/\w+/"
)
_FILLER = re.compile(r"x{8}|0{16}|placeholder|masked", re.IGNORECASE)
_SAYS_SO = re.compile(r"x{4}|example|change.?(?:me|it)|redacted", re.IGNORECASE)
_STAND_IN = re.compile(
    r"pass(?:word|wd|wort|phrase)?|pwd?|secret|token|key|api|your|my|here|user(?:name)?|test|dummy"
    r"|sample|fake|foo|bar|baz|some|new|old|the|super|very|secure|strong|string|required|optional"
    r"|hidden|none|null|true|false|default|value|tiger|123\d*|abc[a-z]?|xyz|[\W_]",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_RUNS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_DATE_OR_VERSION = re.compile(r"v?\d+(?:[-./:]\d+)+")
# A call, an index, an attribute, or a name of several words.
_EXPRESSION = re.compile(
    r"[*&!@$:-]*(?:[A-Za-z_][\w.:]*[(\[<].*|[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?"
    r"|_*[A-Za-z]+\d*(?:_+[A-Za-z]*\d{0,3})+|[a-z]+(?:[A-Z][a-z]+)+\d?)|[(\[{].*"
)
_TYPE = re.compile(r"[\w.]+(?:Key|Token|Secret|Auth|Password)(?:[A-Z][a-z]+)*|OAuth\d")
_SHORTEST_KEY, _SHORTEST_PASSWORD, _SHORTEST_PHRASE = 16, 6, 8


def is_placeholder(value: str) -> bool:
    is_marked = any(sign.search(value) for sign in (_TEMPLATE, _FILLER, _SAYS_SO))
    return is_marked or len(_STAND_IN.sub("", value)) < 3


def is_made_up(key: str) -> bool:
    """Of one in a known form: whether it is a row of words or of x's."""
    is_words = not re.search(r"[A-Za-z\d]{16}", key) and _is_wordy(key, 0.65)
    return is_words or bool(_FILLER.search(key))


def is_drawn(value: str) -> bool:
    """Whether it was drawn at random, as far as one can tell, and is not made of words."""
    if len(value) < _SHORTEST_KEY or _FILLER.search(value):
        return False
    value = value[:200]
    if re.search(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16}", value):
        return True
    return len(_RUNS.findall(value)) >= 5 and not _is_wordy(value, 0.65)


def is_key(value: str, *, is_quoted: bool) -> bool:
    if not re.fullmatch(r"[\w+/=.~:|%-]+", value) or _TEMPLATE.search(value):
        return False
    is_name = _TYPE.fullmatch(value) or (_EXPRESSION.fullmatch(value) and _is_wordy(value, 0.5))
    return is_drawn(value) and (is_quoted or not is_name)


def is_password(value: str, *, is_quoted: bool) -> bool:
    if len(value) < _SHORTEST_PASSWORD or is_placeholder(value):
        return False
    if _DATE_OR_VERSION.fullmatch(value):
        return False
    if not is_quoted and (_EXPRESSION.fullmatch(value) or _TYPE.fullmatch(value)):
        return is_key(value, is_quoted=False)
    if re.search(r"\d|[A-Za-z][!@#$%^&*+]+[A-Za-z]", value):
        return True
    # Letters alone are a password only in quotes, and if they do not speak of one.
    is_label = re.search(r"pass|pwd|secret|[_.:]", value, re.IGNORECASE)
    return is_quoted and len(value) >= _SHORTEST_PHRASE and not is_label


def _is_wordy(value: str, share: float) -> bool:
    letters = sum(map(len, _RUNS.findall(value)))
    words = (word for word in _WORDS.findall(value) if re.search("[aeiouy]", word, re.IGNORECASE))
    return sum(map(len, words)) >= share * letters
