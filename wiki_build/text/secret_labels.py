"""The words that name a secret."""

import re
from dataclasses import dataclass
from typing import Literal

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
