"""Labels such as "password", and their values: after a sign or verb, on the next line, or near."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiki_build.text.secret_values import (
    Kind,
    Place,
    Span,
    is_code,
    is_key,
    is_mixed,
    is_password,
    is_striking,
    offsets_of,
    unescaped,
    value_at,
)
from wiki_build.text.sentences import line_after, line_before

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
# What may be joined to a short label, as in "dbpass"; and what makes "secret" a setting's name.
_OWNER = re.compile(r"(?i)(?:db|root|admin|user|ssh|bind|require|master)\Z")
_IN_SETTING = re.compile(r"(?i)(?:[a-z][_.]|(?:client|app|api|shared|--)[ -]?)\Z")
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
# Web pages and Chinese text have spaces of their own.
_GAP = r"[ \t\u00a0\u202f\u3000]{0,40}+"
_EMPHASIS = r"</?(?:b|i|u|em|strong|code|span|td|th|dt|dd|p|key|string)(?: [^<>\n]{0,80})?>"
_CLOSING = rf"(?:\\?[\"'`\]】]|[*_]{{1,3}}|==(?=:)|{_EMPHASIS}){{0,3}}"
_WORD = r"(?:[\w'’@./-]|\\_){1,40}+"
_WHOSE = (
    rf" ?[(（\[][^()（）\n]{{1,50}}[)）\]]| (?:for|of|to|on|at|in|from|I|we)(?:\s{_WORD}){{1,7}}?"
    r"(?: \([^()\n]{1,30}\))?"
    rf"|(?<![\"'])(?P<loose>(?: {_WORD}){{1,6}}?)(?=\**[:：](?!//))|[\u4e00-\u9fff]{{1,10}}?"
)
_VERB = (
    r"(?! is (?:as follows|generated|below))(?:(?:\s(?:is|was|are|has|been|will|be|should|now"
    r"|still|just|got|currently|remains|reads|(?:changed|set|reset|updated|rotated) to))++"
    r"|['’]s| to(?! (?:th|my |our ))| as)(?=[\s:：])[:：]?"
    r"|(?:[是为為成]了?|设置|默认)[:：]?"
)
_JOINT = re.compile(
    rf"{_CLOSING}(?P<whose>{_WHOSE})??{_CLOSING}(?:: ?(?:str|[sS]tring|&str|bytes)(?= ?=))?"
    rf"(?:(?P<verb>{_VERB})|{_GAP}(?P<sign>:=|=>|::(?= )|\\?=(?!=)|[:：＝→]|->"
    r"|(?<= )[-–—]{1,2}(?= )|(?<=[\"']),(?= ?[\"'])"
    r"|(?<=\S)>(?:<!\[CDATA\[)?|(?<=】)|(?<=</key>)|(?<=</dt>)))"
    rf"(?:[*_]{{1,2}}(?=\s)|\*\*|{_EMPHASIS}|&nbsp;|[ \t\u00a0\u202f\u3000]){{0,40}}+"
)
# The name is itself the value of "name" or "key", as in XML, Kubernetes and Terraform.
_PAIRED = re.compile(
    r"[\"']?(?:\s{0,40}(?:,|\{[^{}]{0,200}?)?\s{0,40}[\"']?(?:value|default)[\"']? {0,20}[:=] ?"
    r"|</(?:name|key)>\s{0,40}<(?:value|string)>)",
    re.IGNORECASE,
)
# As in "root/X", "user: ann / X" and "SSID: barn, key: X".
_AFTER_OWNER = re.compile(
    r"(?i)(?:[:：] ?[\w.@-]{1,40})?(?: ?/ ?|[:：](?! )|(?P<key>[\s,;|]{1,9}(?:key|p): ?))"
)
_ELEMENT = re.compile(r"(?<!</[a-z]>)[ -;=-~]{1,200}(?=</(?i:[\w:.-]*p(?:ass|w)))")
_SPACE = re.compile(rf"(?:[*_]{{1,3}}|{_EMPHASIS})?{_GAP}")
_QUOTED_AFTER = re.compile(r"\b(?:the|with|using|and) pass(?:word|phrase|code) [\"'“]\Z")
_NEXT_LINE = re.compile(
    r"(?:[>|][+-]?|\?|</p>|\r?\n[-=]{3,80})?(?:\s{0,80}\n[ >]{0,20}(?:```|~~~)\w{0,12})?"
    r"[ \t\r]{0,9}(?:\n[ \t\r>]{0,40}){1,3}+(?:(?:[-*+:]|\d{1,2}[.)]|A:) {1,4}|<p>)?"
)
_NOTHING_MORE = re.compile(r"[\"'`*”.,。]*(?: [(#].*|</.*)?[ \r]*")
_ITEM_NAME = re.compile(r"[\w *'()-]{1,40}?(?:[:：]\**| [-–=]) {0,20}")
_OTHER_FIELD = re.compile(r"user|login|host|server|ssid|mail|[账帐]号|用户|地址", re.IGNORECASE)
_LONE_WORD = re.compile(
    r"(?<![!#-&+\-./0-9<-Z\\^_a-z~])[A-Za-z\d](?:[\w!@#$%^&*+?~-]|\\[_*$]){7,64}+(?![(/=:]|\.\w)",
    re.ASCII,
)
_SECOND = re.compile(
    r"(?i)(?:\b(?:old|new|now|prod|test|dev|staging):|\b(?:type|enter)"
    r"|\d[!.]? (?:to|or|->)) [`\"']?\Z"
)
_LONGEST_LIST, _NEAR = 50, 60


class Label(NamedTuple):
    start: int
    end: int
    kind: Kind
    has_suffix: bool


def labels_in(text: str, lowered: str) -> list[Label]:
    starts = {at for sign in _SIGNS for at in offsets_of(sign, lowered if sign.isascii() else text)}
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
    if is_joined and is_short and not _OWNER.search(before):
        return None
    if kind == "word" and _IN_SETTING.search(before):
        kind = "password"
    return Label(start, tail.end(), kind, bool(tail["suffix"]))


# Where a label's value stands.


def after_label(text: str, label: Label) -> Iterator[Span]:
    if label.kind == "owner":
        if joint := _AFTER_OWNER.match(text, label.end):
            spans = value_at(text, joint.end(), "word", Place.PROSE)
            is_sure = joint["key"] or joint[0] == " / "
            yield from (span for span in spans if is_sure or is_striking(text[slice(*span)]))
        return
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
    if joint and whose and not re.match(r" (?:for|of|to|on) | ?[(（]", whose) and is_about(whose):
        return
    if joint:
        yield from _after_joint(text, label, joint)
    if (space := _SPACE.match(text, label.end)) and (not joint or whose):
        is_option = re.search(r"(?<![\w-])--?[a-z-]*\Z", before) and space[0] == " "
        if is_option and not text.startswith("-", space.end()):
            yield from value_at(text, space.end(), label.kind, Place.FIELD)
        elif _QUOTED_AFTER.search(text, max(0, label.start - 9), space.end() + 1):
            yield from value_at(text, space.end(), label.kind, Place.PROSE)
        elif before.endswith("sudo "):
            return  # What follows `passwd` is an account.
        elif space[0].endswith((" ", "\t", "\u3000")) or not text[label.start].isascii():
            yield from _unless_word(text, value_at(text, space.end(), label.kind, Place.PROSE))
        is_heading = re.search(r"(?:\A|\n)[\w #*>:'’-]*\Z", before)
        is_listed = before.endswith("\n") and text[label.start].islower()
        if is_heading and not is_listed and label.kind in ("password", "phrase", "key"):
            yield from _unless_word(text, _on_next_lines(text, space.end(), label))


def near_label(text: str, label: Label) -> Iterator[Span]:
    """A sentence can be put in too many ways to list them, but a good password stands out."""
    if label.kind not in ("password", "phrase", "login"):
        return
    start = max(0, label.start - _NEAR) if label.kind == "password" else label.end
    start = max(start, text.rfind("\n", start, label.start) + 1)
    end = label.end + len(line_after(text, label.end))
    for word in _LONE_WORD.finditer(text, start, end):
        value = word[0].rstrip("?").removesuffix("**")
        if word.start() > label.end + _NEAR:
            return
        is_second = _SECOND.search(text, max(label.end, word.start() - 10), word.start())
        is_likely = is_second and is_mixed(value) and is_password(value, Place.PROSE)
        if (is_likely or is_striking(unescaped(value))) and not is_code(value, among_code=True):
            yield word.start(), word.start() + len(value)


def _after_joint(text: str, label: Label, joint: re.Match[str]) -> Iterator[Span]:
    at, sign = joint.end(), joint["sign"]
    is_doubtful = label.has_suffix and not text[label.start : label.end].isupper()
    if is_doubtful and sign in (",", None):
        return
    if line := _NEXT_LINE.match(text, at):
        yield from _on_next_lines(text, at, label)
        if joint["verb"]:
            yield from _unless_word(text, value_at(text, line.end(), label.kind, Place.PROSE))
    elif (element := _ELEMENT.match(text, at)) and sign == ">" and label.kind == "password":
        if is_password(element[0], Place.SYNTAX):
            yield element.span()
    elif joint["verb"] in (" to", " as") or sign in (",", "-", "–", "—", "--", "->", "→"):
        # What follows is as often the next of a list, or says what the label means.
        yield from _unless_word(text, value_at(text, at, label.kind, Place.PROSE))
    elif joint["verb"] is not None and joint["verb"].isascii() and ":" not in joint["verb"]:
        yield from value_at(text, at, label.kind, Place.PROSE)
    elif joint["whose"] and label.kind == "word":
        yield from _unless_word(text, value_at(text, at, "key", Place.PROSE))
    elif sign != ">" or text.find("</", at, at + 500) >= 0:
        # "Password spraying: T1110" is no field, unlike "Password prod: X".
        is_variable = text[label.start : at].isupper() and joint[0] == "=" and not label.has_suffix
        place = Place.PROSE if joint["loose"] else Place.SYNTAX if is_variable else Place.FIELD
        spans = value_at(text, at, label.kind, place, among_code=_is_among_code(text, label, joint))
        yield from _unless_word(text, spans) if is_doubtful or joint["whose"] else spans


def _is_among_code(text: str, label: Label, joint: re.Match[str]) -> bool:
    """As `a = b`, `f(a=b)` and `a: b,` are, unlike `A=b`."""
    if joint["sign"] in ("=", ":=", "=>") and joint[0].endswith(" ") and not joint["whose"]:
        return True
    opening = line_before(text, label.start)
    is_argument = opening.count("(") + opening.count("{") > opening.count(")")
    return is_argument or bool(re.fullmatch(r"\w+[,;]", line_after(text, joint.end())))


def _unless_word(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    """Where little speaks for a secret, only one that could be nothing else is taken."""
    for start, end in spans:
        value = text[start:end]
        if " " not in value and (is_mixed(value) or value.isdigit() or is_key(value)):
            yield start, end


def _on_next_lines(text: str, at: int, label: Label) -> Iterator[Span]:
    """Alone on the next line, or in the list that the label heads."""
    is_plural = text[label.end - 1] in "sS码碼" and label.kind == "password"
    for _ in range(_LONGEST_LIST):
        if not (line := _NEXT_LINE.match(text, at)):
            return
        at = line.end()
        name = _ITEM_NAME.match(text, at) if is_plural else None
        if name:
            if not is_about(name[0]) and not _OTHER_FIELD.match(name[0]):
                yield from _unless_word(text, value_at(text, name.end(), label.kind, Place.PROSE))
            at += len(line_after(text, at))
            if text.startswith("\n\n", at):
                return
            continue
        is_field = text[line.start() - 1 : line.start() + 1] == ":\n" and line[0] == "\n"
        place = Place(is_field and text[at : at + 1].islower())
        spans = list(value_at(text, at, label.kind, place))
        rest = spans and _NOTHING_MORE.fullmatch(line_after(text, spans[-1][1]))
        if not rest:
            return
        yield from spans
        at = spans[-1][1] + rest.end()
