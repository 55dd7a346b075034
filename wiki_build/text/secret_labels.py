"""The words that name a secret, and the value that follows one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wiki_build.text.secret_values import (
    Place,
    Span,
    is_code,
    is_key,
    is_mixed,
    is_password,
    is_placeholder,
)

# A "word" is one such as "secret" or "pass", which names a password only in some sentences.
Kind = Literal["password", "word", "pin", "key", "login"]

_SIGNS = (
    *("pass", "pw", "psw", "psk", "secret", "token", "key", "cred", "auth", "bearer ", "sig"),
    *("pin", "code", "combination", "phrase", "mnemonic", "login", "account", "kennwort"),
    *("密", "口令", "秘钥", "金鑰", "令牌", "授权码", "提取码", "访问码", "助记词"),
    *("账号", "帐号"),
)
_LABEL = re.compile(
    r"(?P<password>pass(?: ?(?:words?|phrase|code)|wd|wort)|kennwort|pwd?|psw(?:or)?d?|psk"
    r"|密[码碼]|口令|授权码|提取码|访问码|助记词)|(?P<word>pass|secret)|(?P<pin>pin(?: ?code)?)"
    r"|(?P<lock>code|combination)|(?P<seed>phrase|mnemonic)|(?P<login>login|account|[账帐]号)"
    r"|(?P<creds>cred(?:ential)?s?)|(?P<weak>key(?:\\?_base)?|sig(?:nature)?)"
    r"|token|auth(?:orization)?|bearer(?= )|[密秘]钥|[密金]鑰|令牌",
    re.IGNORECASE,
)
# These words name a secret only after certain others.
_NEEDED_BEFORE = {
    "weak": re.compile(
        r"(?:(?i:api|access|secret|private|app|client|account|auth|signing|encryption|master|admin"
        r"|licen[cs]e|subscription|service|shared|product|recovery|activation|network|security"
        r"|wi-?fi|wpa2?|stream|deploy)(?:\\?[_ .-])?|[?&]|&amp;|Amz-)\Z"
        r"|(?<!PUBLIC)(?<!PUB)(?<!CACHE)(?<=[A-Z])\\?_\Z"
    ),
    "lock": re.compile(
        r"(?i)(?:\b(?:door|gate|alarm|safe|entry|access|recovery|backup|wi-?fi)|lock|box|pad) \Z"
    ),
    "seed": re.compile(r"(?i)(?:seed|recovery|secret|wallet)[ _-]?\Z"),
}
_NO_SECRET = re.compile(
    r"(?i)(?:next|page|continuation|client|idempotency|proxy|boarding|low|high|band)[ _-]?\Z"
)
_KINDS: dict[str | None, Kind] = {
    "password": "password", "seed": "password", "word": "word", "pin": "pin", "lock": "pin",
    "login": "login", "creds": "login",
}  # fmt: skip
# The rest of a name, as in PASSWORD_PROD, and then whose or which secret it is.
_TAIL = re.compile(
    r"(?P<suffix>(?:\\?[_-][A-Za-z\d]{1,20}|(?<=[a-z])[A-Z][a-z]{1,20}|\d{1,2}){0,4}+)(?![A-Za-z])"
)
# With one of these, the label names something about a secret.
_ABOUT = re.compile(
    r"(?<![a-z])(?:file|path|dir|ur[il]|endpoint|name|id|len|length|min|max|size|count|limit|ttl"
    r"|age|days|time\w*|date|expir\w+|polic\w+|rules?|hint|hash\w*|algo\w*|method|type|mode|format"
    r"|field|label|prompt|regex|pattern|reset|changed?|updated|last|manage\w+|strength|history|env"
    r"|var|ref|arn|version|header|prefix|error|required|enabled|attempts|rotation|stdin|command"
    r"|iterations|rounds|encod\w+|encryption|storage|store|provider|class|owner|ticket|page|rate"
    r"|number|status|check|valid\w+|auth\w+|protect\w+|requirements?|complexity|address|port)s?"
    r"(?![a-z])|长度|位数|期|时间|错误|算法|规则|策略|学|加密|文件|提示|强度|管理器|次数|要求|格式"
    r"|字段|类型|方式|接口|页面|版本|编号|电话|桶",
    re.IGNORECASE,
)
# Web pages and Chinese text have spaces of their own.
_GAP = r"[ \t\u00a0\u202f\u3000]{0,40}+"
_EMPHASIS = r"</?(?:b|i|u|em|strong|code|span|td|th|dt|dd|p|key|string)(?: [^<>\n]{0,80})?>"
_CLOSING = rf"(?:\\?[\"'`\]]|[*_]{{1,3}}|{_EMPHASIS}){{0,3}}"
_WORD = r"(?:[\w'’@./-]|\\_){1,40}+"
_WHOSE = (
    rf" ?[(（\[][^()（）\n]{{1,50}}[)）\]]| (?:for|of|to|on|at|in|from|I|we)(?: {_WORD}){{1,7}}?"
    rf"| {_WORD}(?=\**[:：])|[\u4e00-\u9fff]{{1,10}}?"
)
_VERB = (
    r"(?:(?: (?:is|was|are|has|been|will|be|should|now|still|just|got|currently|remains|reads"
    r"|(?:changed|set|reset|updated|rotated) to))++|['’]s| to| as)(?=[ :：])[:：]?"
    r"|(?:[是为為成]了?|设置|默认)[:：]?"
)
_JOINT = re.compile(
    rf"{_CLOSING}(?P<whose>{_WHOSE})??{_CLOSING}(?:: ?(?:str|[sS]tring|&str|bytes)(?= ?=))?"
    rf"(?:(?P<verb>{_VERB})|{_GAP}(?P<sign>:=|=>|::(?= )|\\?=(?!=)|[:：＝→]|->|(?<= )[-–—]{{1,2}}(?= )"
    r"|(?<=[\"']),(?= ?[\"'])|(?<=\S)>|(?<=</key>)|(?<=</dt>)))"
    rf"(?:[*_]{{1,2}}(?=\s)|\*\*|{_EMPHASIS}|&nbsp;|[ \t\u00a0\u202f\u3000]){{0,40}}+"
)
# The name is itself the value of "name" or "key", as in XML, Kubernetes and Terraform.
_PAIRED = re.compile(
    r"[\"']?(?:\s{0,40}[,{]?\s{0,40}[\"']?(?:value|default)[\"']? ?[:=] ?"
    r"|</(?:name|key)>\s{0,40}<(?:value|string)>)",
    re.IGNORECASE,
)
_SPACE = re.compile(rf"(?:[*_]{{1,3}}|{_EMPHASIS})?{_GAP}")
_SCHEME = re.compile(r"[\"'`]?(Bearer|Basic|Token|Bot) +(?=[!-~])")
_LETTER = r"!-~\u00a1-\u024f\u0400-\u04ff€"
_VALUE = re.compile(
    r"(?:[bruN@]?\\?(?P<quote>[\"'`])(?P<quoted>(?! |(?P=quote))"
    rf"(?:\\[\"'](?=\w)|''(?=\w)|[ {_LETTER}]){{1,500}}?)\\?(?P=quote)(?![A-Za-z\d])"
    rf"|[“「‘【](?P<curly>[ {_LETTER}]{{1,500}})[”」’】]"
    rf"|(?P<emphasis>\*\*?|__)(?P<stressed>[{_LETTER}]{{1,200}}?)(?P=emphasis)(?![\w*])"
    # It ends where the next setting, a tag or the string around it begins.
    r"|(?P<bare>(?![\"'`|])(?:(?![\"'`](?![A-Za-z\d])|[;,&] ?[A-Za-z][\w ]{0,30}=|&amp;|</|<br"
    rf"|\\[nr](?![a-z])|\]\()[{_LETTER}]){{1,4000}}))"
)
_MORE_WORDS = re.compile(r"(?: [A-Za-z\d]{1,20}[!?]*){1,23}(?=[ \t\r]{0,9}(?:$| #| \()|[，。])", re.M)
_CLAUSE_END = re.compile(r"[ \t\r]{0,40}(?:$|[^\w\s=:(\[{+*/%&?-]|(?<= )[(-])|[\u4e00-\u9fff]", re.M)
_UNIT = re.compile(r" ?(?:[位个次天年条种秒分小]|(?:char|digit|bit|byte|time|day|second|word))")
_ACCOUNT = re.compile(r"`?[\w.@\\-]{1,60}`?(?: ?[/／] ?|:|, )")
_NEXT_LINE = re.compile(
    r"[>|]?[+-]?(?:\s{0,80}\n[ >]{0,20}(?:```|~~~)\w{0,12})?[ \t\r]{0,9}(?:\n[ \t\r>]{0,40}){1,3}+"
    r"(?P<item>(?:[-*+:]|\d{1,2}[.)]) {1,4})?"
)
_ITEM_NAME = re.compile(r"[\w *'()-]{1,40}?(?:[:：]\**| [-–=]) {0,20}")
_OTHER_FIELD = re.compile(r"user|login|host|server|ssid|mail|[账帐]号|用户|地址", re.IGNORECASE)
_LONGEST_LIST = 100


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
    if is_joined and is_short and not re.search(r"(?i)(?:db|root|admin|user|ssh|require)\Z", before):
        return None
    if kind == "word" and re.search(r"(?i)(?:[a-z][_.]|(?:client|app|api|shared|--)[ -]?)\Z", before):
        kind = "password"
    return Label(start, tail.end(), kind, bool(tail["suffix"]))


def after_label(text: str, label: Label) -> Iterator[Span]:
    if paired := _PAIRED.match(text, label.end):
        yield from value_at(text, paired.end(), label.kind, Place.FIELD)
        return
    joint = _JOINT.match(text, label.end)
    before = text[max(0, label.start - 40) : label.start]
    # "Pass" is mostly a verb, unless a colon or an account makes it a label.
    is_verb = label.kind == "word" and text[label.start] in "pP"
    if is_verb and not (joint and joint["sign"]) and not _OTHER_FIELD.search(before):
        return
    whose = joint and joint["whose"]
    if joint and whose and not re.match(r" (?:for|of|to|on) ", whose) and is_about(whose):
        return
    if joint:
        yield from _after_joint(text, label, joint)
    if (space := _SPACE.match(text, label.end)) and (not joint or whose):
        is_option = re.search(r"(?<![\w-])--?[a-z-]*\Z", before) and space[0] == " "
        if is_option and not text.startswith("-", space.end()):
            yield from value_at(text, space.end(), label.kind, Place.FIELD, is_one_word=True)
        elif space[0].endswith((" ", "\t", "\u3000")) or not text[label.start].isascii():
            yield from _unless_word(text, value_at(text, space.end(), label.kind, Place.PROSE))
        if label.kind in ("password", "key") and re.search(r"(?:\A|\n)[\w #*-]*\Z", before):
            yield from _unless_word(text, _on_next_lines(text, space.end(), label))


def _after_joint(text: str, label: Label, joint: re.Match[str]) -> Iterator[Span]:
    at, sign = joint.end(), joint["sign"]
    if sign == "," and label.has_suffix and not text[label.start : label.end].isupper():
        return
    if _NEXT_LINE.match(text, at):
        yield from _on_next_lines(text, at, label)
    elif joint["verb"] in (" to", " as") or sign in (",", "-", "–", "—", "--", "->", "→"):
        # What follows is as often the next of a list, or says what the label means.
        yield from _unless_word(text, value_at(text, at, label.kind, Place.PROSE))
    elif joint["verb"] is not None and joint["verb"].isascii() and ":" not in joint["verb"]:
        yield from value_at(text, at, label.kind, Place.PROSE)
    elif sign != ">" or text.find("</", at, at + 500) >= 0:
        name = re.split(r"[^\w.]", text[max(0, label.start - 30) : label.start + 1])[-1]
        # `a = b` and `f(a=b)` are code, unlike `A=b`.
        is_spaced = sign in ("=", ":=", "=>") and joint[0].endswith(" ")
        opening = text[max(0, label.start - 200) : label.start].rpartition("\n")[2]
        is_argument = opening.count("(") + opening.count("{") > opening.count(")")
        among_code = is_spaced or (is_argument and not name.istitle())
        is_doubtful = label.has_suffix and not text[label.start : label.end].isupper()
        spans = value_at(text, at, label.kind, Place.FIELD, among_code=among_code)
        yield from _unless_word(text, spans) if is_doubtful or joint["whose"] else spans


def _unless_word(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    """Where little speaks for a secret, only one that could be nothing else is taken."""
    for start, end in spans:
        value = text[start:end]
        if " " not in value and (is_mixed(value) or value.isdigit() or is_key(value)):
            yield start, end


def _on_next_lines(text: str, at: int, label: Label) -> Iterator[Span]:
    """Alone on the next line, or in the list that the label heads."""
    is_plural = text[label.end - 1] in "sS码碼"
    for _ in range(_LONGEST_LIST):
        if not (line := _NEXT_LINE.match(text, at)):
            return
        at = line.end()
        name = _ITEM_NAME.match(text, at) if is_plural else None
        if name and (is_about(name[0]) or _OTHER_FIELD.search(name[0])):
            return
        spans = list(value_at(text, name.end() if name else at, label.kind, Place.PROSE))
        rest = spans and re.match(r"[\"'`*”.,。]*(?: [(#].*)?[ \r]*$", _rest_of_line(text, spans[-1][1]))
        if not rest:
            return
        yield from _unless_word(text, iter(spans)) if name else spans
        at = spans[-1][1] + rest.end()


def _rest_of_line(text: str, at: int) -> str:
    return text[at : at + 200].partition("\n")[0]


def value_at(
    text: str,
    at: int,
    kind: Kind,
    place: Place,
    *,
    among_code: bool = False,
    is_one_word: bool = False,
) -> Iterator[Span]:
    """The value that begins there, if it is a secret."""
    if kind == "login" and (account := _ACCOUNT.match(text, at)):
        yield from _unless_word(text, value_at(text, account.end(), "word", Place.PROSE))
    scheme = _SCHEME.match(text, at)
    if not (found := _VALUE.match(text, scheme.end() if scheme else at)):
        return
    group = next(name for name in ("quoted", "curly", "stressed", "bare") if found[name])
    start, end = found.span(group)
    if group == "bare":
        end = start + len(_without_punctuation(found[group]))
    value = re.sub(r"\\(?=[!-/:-@\[-`{-~])", "", text[start:end])
    if scheme and scheme[1] == "Basic":
        is_encoded = re.fullmatch(r"(?=.*[a-z][A-Z])[A-Za-z0-9+/]{9,}=*", value)
        is_secret = bool(is_encoded) and len(value) % 4 == 0 and not is_placeholder(value)
    elif group == "bare" and is_code(value, among_code=among_code):
        is_secret = False
    elif kind == "login":
        is_secret = text[at - 14 : at].lower().count("cred") > 0 and is_key(value)
    elif kind == "key":
        is_secret = is_key(value)
    elif value.isdigit():
        is_short = kind == "pin" or (kind == "password" and _CLAUSE_END.match(text, end))
        is_secret = bool(is_short or (kind == "password" and len(value) > 5))
        is_secret &= is_password(value, Place.FIELD) and not _UNIT.match(text, end)
        if is_secret and (more := re.match(r"(?: \d{2,})+(?!\S)", _rest_of_line(text, end))):
            end += more.end()
    elif kind == "pin":
        is_secret = bool(re.fullmatch(r"[#*]?\d{3,}(?:[- ]\d{3,})*[#*A-Z]?|\d\d-\d\d-\d\d", value))
        is_secret |= is_key(value)
    elif kind == "word":
        is_secret = is_key(value) or (is_mixed(value) and is_password(value, Place.PROSE))
    elif group in ("quoted", "curly"):
        # Backticks hold a name as often as a value.
        is_code_span = found["quote"] == "`"
        is_name = is_code_span and is_code(value, among_code=place == Place.PROSE)
        is_sure = not is_code_span and (place > Place.PROSE or " " in value)
        is_secret = not is_name and is_password(value, Place.SYNTAX if is_sure else Place.FIELD)
    else:
        more = None if is_one_word or among_code else _MORE_WORDS.match(text, end)
        is_command = text[at - 1] == "=" and is_mixed(value)
        if more and not is_command and is_password(value + more[0], place):
            end, is_secret = more.end(), True
        else:
            is_whole = is_one_word or text[at - 1] == "=" or _CLAUSE_END.match(text, end)
            is_secret = bool(is_whole or is_mixed(value)) and is_password(value, place)
    if is_secret:
        yield start, end


def _without_punctuation(value: str) -> str:
    """That of the sentence, the bracket or the emphasis around it."""
    value = value.rstrip(".,;:?\\|")
    for opening, closing in ("()", "[]", "{}", "<>"):
        if opening not in value:
            value = value.rstrip(closing + ".,;")
    return value.removesuffix("**")
