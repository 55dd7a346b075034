"""Telling a real key or password from a word, a figure, and what stands for one in a manual."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from wiki_build.text.words import commonness

Span = tuple[int, int]
# A "word" is one such as "secret" or "pass", which names a password only in some sentences.
Kind = Literal["password", "phrase", "word", "pin", "key", "login", "owner"]

_SIGNS = (
    *("pass", "pw", "psw", "psk", "secret", "token", "key", "cred", "auth", "bearer ", "sig"),
    *("pin", "code", "combination", "phrase", "mnemonic", "login", "account", "kennwort", "p/w"),
    *("session", "cookie", "mot de passe", "contrase", "senha", "パスワード", "비밀번호"),
    *("密", "口令", "秘钥", "金鑰", "令牌", "授权码", "提取码", "访问码", "助记词"),
    *("账号", "帐号", "账户", "用户名", "登录", "user", "root", "admin", "ssid", "wifi", "wi-fi"),
)
_LABEL = re.compile(
    r"(?P<phrase>pass ?phrase|助记词)"
    r"|(?P<password>pass(?: ?(?:words?|code)|wd|wort)"
    r"|mot de passe|contraseña|senha|パスワード|비밀번호"
    r"|kennwort|p/w|pwd?|psw(?:or)?d?|psk"
    r"|密[ \u3000]{0,2}[码碼]|口令|授权码|提取码|访问码)"
    r"|(?P<word>pass|secret)|(?P<pin>pin(?: ?code)?)"
    r"|(?P<lock>code|combination)|(?P<seed>phrase|mnemonic)|(?P<login>login|account|[账帐][号户]|登录)"
    r"|(?P<owner>user(?:name)?|用户名|root|admin|ssid|wi-?fi)"
    r"|(?P<creds>cred(?:ential)?s?)|(?P<weak>key(?:\\?_base)?|sig(?:nature)?)"
    r"|token|cookie|session_?id(?==)|auth(?:orization)?|bearer(?= )|[密秘]钥|[密金]鑰|令牌",
    re.IGNORECASE,
)
# These words name a secret only after certain others.
_NEEDED_BEFORE = {
    "weak": re.compile(
        r"(?:(?i:api|access|secret|private|app|client|account|auth|signing|encryption|master|admin"
        r"|licen[cs]e|subscription|service|shared|product|recovery|activation|network|security"
        r"|wi-?fi|wpa2?|stream|deploy)(?:\\?[_ .-])?|[?&]|&amp;|Amz-)\Z"
        r"|(?:[\u4e00-\u9fff] ?|(?:\A|\n)(?:- )?\**)\Z"
        r"|(?<!PUBLIC)(?<!PUB)(?<!CACHE)(?<=[A-Z])\\?_\Z"
    ),
    "lock": re.compile(
        r"(?i)(?:\b(?:door|gate|alarm|safe|entry|access|recovery|backup|wi-?fi)|lock|box|pad) \Z"
    ),
    "seed": re.compile(r"(?i)(?:seed|recovery|secret|wallet)[ _-]?\Z"),
}
_NO_SECRET = re.compile(
    r"(?i)(?:next|page|continuation|client|idempotency|proxy|boarding|low|high|band|first|second)"
    r"[ _-]?\Z"
)
_KINDS: dict[str | None, Kind] = {
    "password": "password", "phrase": "phrase", "seed": "phrase",
    "word": "word", "pin": "pin", "lock": "pin",
    "login": "login", "creds": "login", "owner": "owner",
}  # fmt: skip
# The rest of a name, as in PASSWORD_PROD, and then whose or which secret it is.
_TAIL = re.compile(
    r"(?P<suffix>(?:(?:\\?[_-]){1,2}[A-Za-z\d]{1,20}|(?<=[a-z])[A-Z][a-z]{1,20}|\d{1,2}){0,4}+)"
    r"(?![A-Za-z])"
)
# With one of these, the label names something about a secret.
_ABOUT = re.compile(
    r"(?<![a-z])(?:file|path|dir|ur[il]|endpoint|name|id|len|length|min|max|size|count|limit|ttl"
    r"|age|days|time\w*|date|expir\w+|polic\w+|rules?|hint|hash\w*|algo\w*|method|type|mode|format"
    r"|field|label|prompt|regex|pattern|reset|changed?|updated|last|manage\w+|strength|history|env"
    r"|var|ref|arn|version|header|prefix|error|required|enabled|attempts|rotation|stdin|command"
    r"|iterations|rounds|encod\w+|encryption|storage|store|provider|class|owner|ticket|page|rate"
    r"|number|status|check|valid\w+|auth\w+|protect\w+|requirements?|complexity|address|port"
    r"|through)s?"
    r"(?![a-z])|长度|位数|期|时间|错误|算法|规则|策略|学|加密|文件|提示|强度|管理器|次数|要求|格式"
    r"|字段|类型|方式|接口|页面|版本|编号|电话|桶|位置",
    re.IGNORECASE,
)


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
    return (
        len(parts) > 3 and sum(not _are_chosen_words([part]) for part in parts) * 5 < len(parts) * 2
    )


def _is_passphrase(parts: list[str], place: Place) -> bool:
    if place == Place.SYNTAX:
        # Or else it is the text of a form, such as "Enter your password".
        is_text = parts[-1].endswith((".", ":")) or _is_remark(parts[0])
        return not is_text and not any(
            re.match(r"(?i)pass(?:w|e?$|phr)|token|key$", p) for p in parts
        )
    if not all(re.search(r"[^\W_]", part) for part in parts) or not re.match(
        r"[^\W\d_]|\d+[a-z]", parts[0]
    ):
        return False
    if len(parts) == 2 and place == Place.FIELD and is_mixed(parts[1]):
        return (
            is_password(parts[1], Place.PROSE)
            and len(parts[0]) > 2
            and _are_chosen_words(parts[1:])
        )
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


# The words that name a secret.


@dataclass(frozen=True)
class Label:
    start: int
    end: int
    kind: Kind
    has_suffix: bool


def labels_in(text: str, shadow: bytes) -> list[Label]:
    starts = {
        found.start()
        for sign in _SIGNS
        for found in (
            re.finditer(sign.encode(), shadow) if sign.isascii() else re.finditer(sign, text)
        )
    }
    return [label for start in sorted(starts) if (label := _label_at(text, start))]


def is_about(words: str) -> bool:
    """Whether they make "password" the name of something else, such as its length or its file."""
    return bool(_ABOUT.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words)))


def _label_at(text: str, start: int) -> Label | None:
    if not (name := _LABEL.match(text, start)):
        return None
    group, before = name.lastgroup, text[max(0, start - 16) : start]
    if group in _NEEDED_BEFORE and not _NEEDED_BEFORE[group].search(before):
        return None
    if _NO_SECRET.search(before) and name[0].lower() in ("token", "pass"):
        return None
    kind = _KINDS.get(group, "key")
    if not name[0].isascii():
        return Label(start, name.end(), kind, has_suffix=False)
    if not (tail := _TAIL.match(text, name.end())) or is_about(tail["suffix"]):
        return None
    is_joined = bool(re.search(r"[A-Za-z]\Z", before)) and not name[0].istitle()
    is_short = len(name[0]) <= 4 and group != "weak" and name[0].lower() != "pwd"
    if (
        is_joined
        and is_short
        and not re.search(r"(?i)(?:db|root|admin|user|ssh|bind|require|master)\Z", before)
    ):
        return None
    if kind == "word" and re.search(
        r"(?i)(?:[a-z][_.]|(?:client|app|api|shared|--)[ -]?)\Z", before
    ):
        kind = "password"
    return Label(start, tail.end(), kind, bool(tail["suffix"]))
