"""Masking keys and passwords in a text.

A pattern is tried only where a plain search has found a sign of it, and reads a bounded stretch
from there, so that no text can take long.
"""

import re
import string
from collections.abc import Iterator

from wiki_build.text.key_formats import KEY, WEBHOOK
from wiki_build.text.secret_values import is_drawn, is_key, is_made_up, is_password, is_placeholder

Span = tuple[int, int]

MASK = "‹masked›"
# Where code allows only ASCII: in a string of bytes, and in place of a name.
_PLAIN_MASK = "MASKED"
_NEEDS_PLAIN = re.compile(r"""(?:\b(?:b|br|rb)["']+[^"']*|\s=\s+)\Z""", re.IGNORECASE)

_IN_KEY = (string.ascii_letters + string.digits + "_-\\.:/+=").encode()
_KEY_CHARACTERS = bytes(ord("k" if code in _IN_KEY else " ") for code in range(256))
_LONG_RUN = re.compile(b"k" * 16 + b"k*")
_LONGEST_KEY = 8192

_URL_PASSWORD = re.compile(r"://[^\s:/@\"'<>]{0,100}:(?P<secret>[^\s/\"'<>]{3,200})@[\w\[]")
_NAME_ENDINGS = (
    *("pass", "pwd", "secret", "token", "key", "credential", "auth", "bearer ", "sig"),
    *("密码", "密碼", "口令", "密钥", "秘钥", "密鑰", "金鑰", "令牌", "授权码"),
)
_NAME = re.compile(
    r"(?P<password>pass(?:word|wd|phrase|code)?|pwd|密[码碼]|口令|授权码)"
    r"|(?P<weak>key(?:\\?_base)?|sig(?:nature)?)|secret|token|credentials?|auth(?:orization)?"
    r"|(?P<bearer>bearer(?= ))|[密秘]钥|[密金]鑰|令牌",
    re.IGNORECASE,
)
# "key" is an everyday word in code, and "pass" in prose.
_BEFORE_KEY = re.compile(
    r"(?:(?i:api|access|secret|private|app|client|account|auth|signing|encryption|master|admin"
    r"|licen[cs]e|subscription|service|shared)(?:\\?[_ .-])?|[?&]|&amp;|Amz-)\Z"
    r"|(?<!PUBLIC)(?<!PUB)(?<!CACHE)(?<=[A-Z])\\?_\Z"
)
_QUOTED = r"""(?:[bru]|@)?\\?(?P<quote>["'`])(?P<quoted>[!-~]{1,500}?)\\?(?P=quote)"""
_VALUE = (
    rf"(?:(?:Bearer|Basic|Token|Bot) +)?(?:{_QUOTED}|[“「‘](?P<curly>[!-~]{{1,500}})[”」’]"
    r"|[\"'`](?:Bearer|Basic|Token|Bot) +(?P<header>[\w+/=.~\\-]{1,4000})"
    r"|(?P<bare>(?:(?![\"'`<>|,;]|&\w+=|&amp;|\\[nr])[!-~]){1,4000}))"
)
# Web pages and Chinese text have spaces of their own.
_GAP = r"[ \t\u00a0\u202f\u3000]{0,20}"
_ASSIGNMENT = re.compile(
    r"(?:\\?[\"'`\]]|\*\*?){0,2}(?:: ?(?:str|string|String|&str|bytes)(?= ?=))?"
    rf"{_GAP}(?P<sign>:=|=>|[=:：|>]|(?:[是为為]|(?<= )is\b)[:：]?|(?<=[\"']),(?= ?[\"']))"
    rf"(?:\*\*|\*(?=\s))?{_GAP}(?:\*\*)?{_VALUE}",
    re.ASCII,
)
_ARGUMENT = re.compile(rf"(?P<sign> ?){_VALUE}", re.ASCII)

_KEY_BLOCK = re.compile(r"PRIVATE KEY(?: BLOCK)?(?: ?\\?-){4,5}")
# Between the lines of a key stands whatever code, a quote or a comment needs there.
_KEY_LINE = re.compile(
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+|\\+[nr]|<br>|//|[bru](?=[\"'])"
    r"|\+(?=[\s\"'])|[\s\"'`,.>#*\\]){0,200}+"
    r"(?P<secret>(?:[A-Za-z0-9]|\\?[+/=])++)"
)
_KEY_END = re.compile(r"(?:\\+[nr]|[\s\"'`,.>#*\\+/b]|<br>|=\S{4}){0,100}+-{4,5} ?END")
_FULL_LINE = 20


def masked(text: str) -> tuple[str, list[int]]:
    """The text with every line where it was, and the lines in which something was masked."""
    # One byte a character, so that offsets hold.
    shadow = text.encode("ascii", errors="replace").lower()
    found = {
        span: _mask_at(text, span[0])
        for spans in (_known_keys(text, shadow), _in_addresses(text), _assigned(text, shadow))
        for span in spans
    } | dict(_private_keys(text))
    pieces: list[str] = []
    lines: dict[int, None] = {}
    position, line = 0, 1
    for (start, end), mask in sorted(found.items()):
        if start >= position:
            line += text.count("\n", position, start)
            lines[line] = None
            pieces += text[position:start], mask
        position = max(position, end)
    return "".join([*pieces, text[position:]]), list(lines)


def _mask_at(text: str, start: int) -> str:
    return _PLAIN_MASK if _NEEDS_PLAIN.search(text, max(0, start - 100), start) else MASK


def _known_keys(text: str, shadow: bytes) -> Iterator[Span]:
    for run in _LONG_RUN.finditer(shadow.translate(_KEY_CHARACTERS)):
        # A longer run is an image or the like, in which any prefix turns up by chance.
        if run.end() - run.start() <= _LONGEST_KEY:
            for key in KEY.finditer(text, *run.span()):
                if not is_made_up(key[0].replace("\\", "")):
                    yield key.span()


def _in_addresses(text: str) -> Iterator[Span]:
    for sign in re.finditer("://", text):
        if found := _URL_PASSWORD.match(text, sign.start()):
            if not is_placeholder(found["secret"]) and not re.match(r"\d+[?#]", found["secret"]):
                yield found.span("secret")
        elif (found := WEBHOOK.match(text, sign.start())) and is_drawn(found["secret"]):
            yield found.span("secret")


def _assigned(text: str, shadow: bytes) -> Iterator[Span]:
    for ending in _NAME_ENDINGS:
        signs = (
            re.finditer(ending.encode(), shadow) if ending.isascii() else re.finditer(ending, text)
        )
        for sign in signs:
            name = _NAME.match(text, sign.start())
            if name and (span := _value_of(name, text)):
                yield span


def _value_of(name: re.Match[str], text: str) -> Span | None:
    start, end = name.span()
    is_option = text.endswith("--", 0, start) or not name[0].isascii() or name["bearer"]
    found = _ASSIGNMENT.match(text, end) or (is_option and _ARGUMENT.match(text, end))
    if not found:
        return None
    if name["weak"] and not _BEFORE_KEY.search(text, max(0, start - 16), start):
        return None
    if name[0].lower() == "pass" and not text.endswith(("_", "-"), 0, start):
        return None
    group = next(g for g in ("quoted", "curly", "header", "bare") if found[g])
    is_quoted = group != "bare"
    written = found[group] if is_quoted else _without_punctuation(found[group])
    value = written.replace("\\", "")
    before = text[max(0, start - 8) : start].lower()
    if name["password"] or "secret" in before + name[0].lower():
        # After a comma or in prose, a word in quotes is as often the next of a list.
        is_certain = is_quoted and bool(name["password"]) and found["sign"] in ("=", ":", "：")
        is_secret = is_password(value, is_quoted=is_certain)
    else:
        is_secret = is_key(value, is_quoted=is_quoted)
    if re.search(r"Basic +\Z", text[end : found.start(group)]):
        is_secret = len(value) % 4 == 0 and len(value) > 8 and not is_placeholder(value)
        is_secret &= bool(re.fullmatch(r"(?=.*[a-z][A-Z])[A-Za-z0-9+/]+=*", value))
    return (found.start(group), found.start(group) + len(written)) if is_secret else None


def _without_punctuation(value: str) -> str:
    """That of the sentence, the bracket or the emphasis around it."""
    return re.split(r"\]\(", value)[0].rstrip(".:?)]}\\").removesuffix("**")


def _private_keys(text: str) -> Iterator[tuple[Span, str]]:
    """Line by line, so that the quotes and escapes between them stay."""
    position = 0
    for opening in _KEY_BLOCK.finditer(text):
        if (
            opening.start() < position
            or "END" in text[max(0, opening.start() - 16) : opening.end()]
        ):
            continue
        mask, position = _mask_at(text, opening.start()), opening.end()
        while line := _KEY_LINE.match(text, position):
            is_last = position > opening.end() and _KEY_END.match(text, line.end())
            if len(line["secret"]) < _FULL_LINE and not is_last:
                break
            yield line.span("secret"), mask
            position = line.end()
