"""Finding a label's secret value: after a sign or a verb, on the next line, or near it."""

import re
from collections.abc import Iterator

from wiki_build.text.secret_values import (
    Kind,
    Label,
    Place,
    Span,
    is_about,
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


# Reading one value: where it ends, and whether it is a secret of its label's kind.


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
    end = label.end + len(rest_of_line(text, label.end))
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
    opening = text[max(0, label.start - 200) : label.start].rpartition("\n")[2]
    is_argument = opening.count("(") + opening.count("{") > opening.count(")")
    return is_argument or bool(re.fullmatch(r"\w+[,;]", rest_of_line(text, joint.end())))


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
            at += len(rest_of_line(text, at))
            if text.startswith("\n\n", at):
                return
            continue
        is_field = text[line.start() - 1 : line.start() + 1] == ":\n" and line[0] == "\n"
        place = Place(is_field and text[at : at + 1].islower())
        spans = list(value_at(text, at, label.kind, place))
        rest = spans and _NOTHING_MORE.fullmatch(rest_of_line(text, spans[-1][1]))
        if not rest:
            return
        yield from spans
        at = spans[-1][1] + rest.end()
