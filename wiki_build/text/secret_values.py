"""Where a value ends, and whether it is a real key or password, and no word, figure or stand-in."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal

from wiki_build.text.words import commonness

Span = tuple[int, int]
# A "word" is one such as "secret" or "pass", which names a password only in some sentences.
Kind = Literal["password", "phrase", "word", "pin", "key", "login", "owner"]


class Place(IntEnum):
    """How surely the text around a value says that it is a secret."""

    PROSE = 0  # The password is X.
    FIELD = 1  # Password: X
    SYNTAX = 2  # IDENTIFIED BY 'X'


_TEMPLATE = re.compile(
    r"\$[{(]|\{(?:[\w.]{3,}|\w?)\}|\{\{|\{%|<%|^<.*>$|^\[[^\d]*\]$"
    r"|<[A-Za-z _-]{3,}>|%\(\w+\)|^%[\w]+%?$|\*{3}"
    r"|^\$(?:[A-Z_]+\d?|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)$|\.{3}|://|^[~.]*/[\w.-]+/|^\.*/{1,2}\w+[:/]|^\.+/"
    r"|^(?:arn|vault|env|file|ssm):|^ENC[(\[]|^@\w+\(|[‹…•]|^&(?:lt|#x3C);"
)
_FILLER = re.compile(r"x{8}|0{16}|placeholder|masked", re.IGNORECASE)
_SAYS_SO = re.compile(
    r"x{4}|example|(?:change|replace).?(?:me|it|this)|redacted|^your|[_-]here$", re.IGNORECASE
)
_STAND_IN = re.compile(
    r"pass(?:word|wd|wort|phrase)?|pwd?|secret|token|key|api|your|my|here|user(?:name)?|test|dummy"
    r"|sample|fake|foo|bar|baz|some|new|old|the|super|very|secure|strong|string|required|optional"
    r"|hidden|none|null|true|false|default|value|tiger|abc[a-z]?|xyz|[\W_]",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_RUNS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
# Amounts, dates, standards, types, files and addresses.
_FIGURE = re.compile(
    r"0x[\da-f]{1,8}|v?\d+(?:[-./:,]\d+)+(?:T[\d:.+-]+Z?)?|[$€£¥~<>=+^#-]+[\d.,]+[a-z]{0,2}(?:/\w+)?"
    r"|\d[\d.,-]*(?:[+%]|-[a-z-]+|(?:[kmgt]i?)?(?:b|hz|bps)?|bn|[mn]?s|[hdwxy]|[ap]m|st|[nr]d|th"
    r"|(?:bit|byte|char|character|digit|sec|second|min|minute|h(?:ou)?r|day|week|month|year)s?)"
    r"(?<!\d)(?:/[a-z]+)?|\d\d?-?[a-z]{3}-\d{2,4}|(?:ctrl|alt|cmd|shift)\+\S+"
    r"|(?:q[1-4]|fy)[-/]?\d\d(?:\d\d)?"
    r"|(?:(?:scram|hmac|[a-z]{3,5}(?=-sha))-?)?(?:sha|md|aes|rsa|[her]s(?=\d{3})|ed(?=25519)|argon"
    r"|pbkdf|base|utf|wpa|tlsv?|sslv?|oauth|ntlmv|fido|x\.(?=509)|pkcs#?|rfc|iso|nist|fips|cve"
    r"|chacha|rot|u?int|float|n?(?:var)?char)[-_(]?\d[\d.()]*[a-z]{0,2}(?:[-_/][a-z\d]+)*"
    r"|(?:1password|keepass2|2fa|3des|auth0|k8s|log4j)(?:[-'][a-z]+)?|\w+\([\d,]+\)"
    r"|[\w.+@/\\:-]+\.(?:com|org|net|io|edu|gov|cn|local|txt|md|json|ya?ml|pem|key|kdbx|gpg|env"
    r"|conf|ini|xlsx?|docx?|pdf|html?|png|py|js|sh)(?:[/#:]\S*)?",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"[A-Z]{1,8}(?:[-_/.]?\d+(?:\.\d+)+|(?:[-_][A-Z]{0,3}\d+[A-Z]?)+)|[A-Z]{3,}(?:_[A-Z\d]+)+"
)
# What is said of a password, or stands in its place.
_REMARK = re.compile(
    r"pass(?:word|wd|phrase|code)?s?|pwd|secrets?|tokens?|keys?|credentials?|creds|user(?:name)?s?"
    r"|n/a|tb[acd]|todo|none|null|nil|true|false|unknown|unset|blank|empty|default|mandatory"
    r"|(?:in)?valid|incorrect|wrong|hidden|forgot(?:ten)?|reset|random|auto|manual|prompt|enter"
    r"|confirm|weak|strong|medium|(?:in)?secure|vault|bitwarden|lastpass|keepass(?:xc?)?|dashlane"
    r"|keychain|keyring|okta|ldap|kerberos|sso|saml|oidc|t?otp|mfa|oauth|[bs]?crypt|hash|salt"
    r"|(?:plain|clear|cipher)?text|(?:lower|upper)case|(?:alpha)?numeric|char(?:acter)?s?|digits?"
    r"|str(?:ing)?|bytes|bool(?:ean)?|int(?:eger)?|n?varchar|unicode|object|input|param|args?|stdin"
    r"|minimum|maximum|contact|settings|sticker|ditto|obsolete"
    r"|(?:en|dis)abled|encrypted|(?:un)?changed|expired|removed|pending|option|flag|temporary|admin|root|guest|postgres|localhost",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(
    r"(?i)[a-z]{2,}(?:[^e]ed|[^f]ly|[ai]ble|[st]ion|sitive|less|ional|ending|ssing|ating|ory|ment)"
)
_TYPE = re.compile(r"[\w.]+(?:Key|Token|Secret|Auth|Password)(?:[A-Z][a-z]+)*|OAuth\d")
# A call, an index or an attribute.
_EXPRESSION = re.compile(
    r"[*&!@$:-]*(?:[A-Za-z_][\w.:$]*[(\[<](?:\D.*|\d+[\])].*)?"
    r"|[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]+\d?)+(?:[!(\[].*)?)|[(\[{](?!.*[)\]}]\w+$).*"
)
_NAME = re.compile(r"[*&!@$:]*(?:_*[A-Za-z]+\d*(?:_+[A-Za-z]*\d{0,3})+|[a-z]+(?:[A-Z][a-z]+)+\d?)")
_NAMES_SECRET = re.compile(
    r"(?i:passw|secret|token|credential|(?<![a-z])(?:pass(?:phrase|code)?|pwd?|key|creds?|auth|hash)"
    r"(?![a-z]))|(?:Pass|Pwd?|Key|Auth|Hash)(?![a-z])"
)
_NO_KEY = re.compile(
    r"EXAMPLE|(?<![^\W_])20\d\d-\d\d-\d\d"
    r"|^(?:[A-Z]{1,4}[a-z]{3,}\d{0,3}){3,}$"
)
_SETTING = re.compile(r"[A-Za-z_][a-z_A-Z]{2,}=\S*")
_SHORTEST_KEY, _SHORTEST_PASSWORD, _SHORTEST_PIN = 16, 6, 4
# On the Zipf scale, where "the" is 7.7, "blue" 5.1 and "monkey" 4.1.
_FUNCTION_WORD, _EVERYDAY_WORD, _RARE_WORD = 5.7, 4.5, 3.0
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
    value, among_code = unescaped(text[start:end]), among_code and not _MORE_WORDS.match(text, end)
    if scheme and scheme[1] == "Basic":
        is_encoded = re.fullmatch(r"(?=.*[a-z][A-Z])[A-Za-z0-9+/]{9,}=*", value)
        is_secret = bool(is_encoded) and len(value) % 4 == 0 and not is_placeholder(value)
    elif found["bare"] and is_code(value, among_code=among_code):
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


def offsets_of(sign: str, text: str) -> Iterator[int]:
    at = text.find(sign)
    while at >= 0:
        yield at
        at = text.find(sign, at + len(sign))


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


def is_placeholder(value: str) -> bool:
    if any(sign.search(value) for sign in (_TEMPLATE, _FILLER, _SAYS_SO)):
        return True
    # Secret123! and 123456 are poor passwords, but people do use them.
    is_numbered = re.fullmatch(r"(?:my)?(?:password|secret|token|key)[_-]?\d{1,3}", value)
    return bool(is_numbered) or (not re.search(r"\d", value) and len(_STAND_IN.sub("", value)) < 3)


def is_made_up(key: str) -> bool:
    """Of one in a known form: whether it is a row of words or of x's."""
    is_words = not re.search(r"[A-Za-z\d]{16}", key) and _is_wordy(key, 0.65)
    return is_words or bool(_FILLER.search(key)) or key.endswith("EXAMPLE")


def is_drawn(value: str) -> bool:
    """Whether it was drawn at random, as far as one can tell, and is not made of words."""
    if len(value) < _SHORTEST_KEY or _FILLER.search(value):
        return False
    value = value[:200]
    if re.search(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16}", value):
        return True
    return len(_RUNS.findall(value)) >= 5 and not _is_wordy(value, 0.65)


def is_code(value: str, *, among_code: bool) -> bool:
    """Whether a value without quotes is an expression, or the name of a variable."""
    if _TYPE.fullmatch(value):
        return True
    if not among_code and (is_striking(value) or re.fullmatch(r"\w+[(\[<]\w*\d\w*", value)):
        return False
    if is_drawn(value) and not _is_wordy(value, 0.5) and not re.search(r"[(\[]", value):
        return False
    if _EXPRESSION.fullmatch(value):
        return True
    word = re.fullmatch(r"[*&!@$:]*([A-Za-z_]+)(\d?)", value)
    if word and _NAMES_SECRET.search(value) and (among_code or not word[2]):
        return True
    is_plain = word and (len(value) < 8 or not value.islower() or _is_common(word[1], _RARE_WORD))
    return among_code and bool(is_plain or _NAME.fullmatch(value))


def is_key(value: str, place: Place = Place.PROSE) -> bool:
    """After a name such as "token", which has many other uses."""
    if not re.fullmatch(r"[\w+/=.~:|%!@#$^&*-]+", value, re.ASCII) or _TEMPLATE.search(value):
        return False
    if re.fullmatch(r"\d{4,6}(?:-\d{4,6}){3,}", value):
        return True
    if any(kind.fullmatch(value) for kind in (_FIGURE, _REFERENCE)) or _NO_KEY.search(value):
        return False
    is_jumbled = len(value) >= 8 and len(re.findall(r"\d+[A-Za-z]|[A-Za-z]\d", value)) >= 3
    is_jumbled |= place == Place.SYNTAX and bool(re.search(r"(?=[a-z_]*\d)\w{10}", value, re.I))
    return is_drawn(value) or (is_jumbled and not is_placeholder(value))


def is_password(value: str, place: Place) -> bool:
    if len(value) < _SHORTEST_PIN or is_placeholder(value):
        return False
    if " " in value:
        return _is_passphrase(value.split(), place)
    if value.isdigit():
        return place > Place.PROSE or len(value) >= _SHORTEST_PASSWORD
    if place == Place.SYNTAX:
        is_name = _NAMES_SECRET.search(value) and re.fullmatch(r"[A-Za-z_.:-]+", value)
        return not (is_name or _REMARK.fullmatch(value) or _is_common(value, _FUNCTION_WORD))
    is_other = _REFERENCE.fullmatch(value) or _SETTING.fullmatch(value)
    if place == Place.PROSE and (is_other or len(value) < _SHORTEST_PASSWORD):
        return False
    if _FIGURE.fullmatch(value):
        return False
    if is_mixed(value):
        return True
    parts = re.split(r"[-_./']|(?<=[a-z])(?=[A-Z])", value)
    if len(value) < _SHORTEST_PASSWORD or not all(map(str.isalpha, parts)):
        return False
    if len(parts) > 1:
        is_enough = len(parts) > 2 or (place == Place.FIELD and "/" not in value)
        return is_drawn(value) or (is_enough and _are_chosen_words(parts))
    limit = _EVERYDAY_WORD if place == Place.FIELD else _RARE_WORD
    return not _is_remark(value) and not _is_common(value, limit)


def is_mixed(value: str) -> bool:
    """Whether it has letters, and digits or signs that no word has."""
    has_other = re.search(r"\d|\w[!@#$%^&*+;=?~]+[^\W_]|[a-z][A-Z].*[!#$]$|[!#$@]{2}", value)
    return len(value) >= _SHORTEST_PIN and bool(has_other) and any(map(str.isalpha, value))


def is_striking(value: str) -> bool:
    """Whether it could hardly be anything but a password, as a product's name could."""
    if not 8 <= len(value) <= 64 or not re.fullmatch(r"(?=.*\d)[\w!@#$%^&*+?~-]+", value, re.ASCII):
        return False
    if re.search(r"%[\dA-F]{2}|^(?:[a-z]+|Issue|Bug|PR)(?:#\d+|@v?\d\d?)$|^\d+[%#]", value):
        return False
    has_sign = re.search(r"[A-Za-z\d][!@#$%^&*+]", value)
    has_cases = value not in (value.lower(), value.upper())
    is_jumbled = has_cases and re.search(r"[A-Za-z]\d[a-z]|\d[A-Z]+\d", value) and "-" not in value
    return bool(has_sign or is_jumbled) and is_password(value, Place.PROSE)


def is_phrase(value: str) -> bool:
    """After a label that asks for several words."""
    parts = value.split()
    ordinary = sum(not _are_chosen_words([part]) for part in parts)
    return len(parts) > 3 and ordinary * 5 < len(parts) * 2


def _is_passphrase(parts: list[str], place: Place) -> bool:
    if place == Place.SYNTAX:
        # Or else it is the text of a form, such as "Enter your password".
        is_text = parts[-1].endswith((".", ":")) or _is_remark(parts[0])
        has_label = any(re.match(r"(?i)pass(?:w|e?$|phr)|token|key$", part) for part in parts)
        return not (is_text or has_label)
    are_words = all(re.search(r"[^\W_]", part) for part in parts)
    if not (are_words and re.match(r"[^\W\d_]|\d+[a-z]", parts[0])):
        return False
    if len(parts) == 2 and place == Place.FIELD and is_mixed(parts[1]):
        is_likely = is_password(parts[1], Place.PROSE) and _are_chosen_words(parts[1:])
        return is_likely and len(parts[0]) > 2
    is_enough = len(parts) > 2
    return is_enough and not any(map(_FIGURE.fullmatch, parts)) and _are_chosen_words(parts)


def _are_chosen_words(parts: list[str]) -> bool:
    """A remark about a password has words such as "the" or "stored"; a passphrase seldom does."""
    return not any(_is_remark(part) or _is_common(part, _FUNCTION_WORD) for part in parts)


def _is_remark(word: str) -> bool:
    return bool(_REMARK.fullmatch(word) or _DESCRIBES.fullmatch(word))


def _is_common(word: str, limit: float) -> bool:
    return word.isascii() and word.isalpha() and commonness(word.lower()) >= limit


def _is_wordy(value: str, share: float) -> bool:
    letters = sum(map(len, _RUNS.findall(value)))
    words = (word for word in _WORDS.findall(value) if re.search("[aeiouy]", word, re.IGNORECASE))
    return sum(map(len, words)) >= share * letters
