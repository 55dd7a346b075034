"""Secrets in configuration, scripts and SQL, where a name or a place alone marks a value as one.

Such files are read by their lines, since templates, comments and embedded scripts defeat a parser.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from wiki_build.text.secret_labels import is_about
from wiki_build.text.secret_values import (
    Place,
    Span,
    is_mixed,
    is_password,
    is_placeholder,
    is_striking,
    offsets_of,
)

# Names are compared in lower case, with an underscore between their words.
_SECRET = re.compile(
    r"(?:pass(?:_?word|wd|wort|_?phrase|code)|secret|token|authorization|auth_ident|密码"
    r"|(?:\b|_|db|ssh|require)(?:pass|pwd?|psk|pin|salt|pepper|credentials?)"
    r"|(?:api|access|secret|private|master|encryption|signing|app|licen[cs]e|auth|jwt|hmac)_?key)"
    r"(?:_?(?:hash|digest|base|b64|prod|production|staging|dev|test|old|new|\d+))*$"
)
_NO_SECRET = re.compile(
    r"(?:^|_)(?:existing|pull|no|ask|use|with|show|print|page|on|id_token$)(?:_|$)"
)
# These name a secret only if the value looks like one.
_DOUBTFUL = re.compile(r"(?:key|auth|hmac|cookie|seed)$")
_DRAWN = re.compile(r"(?=[\w+/=-]{16,}$).*?(?=[a-zA-Z]{0,99}\d)[^\W_]{12}.*|[A-Z]{20}")
_LOGIN = re.compile(r"[\w.@-]+[/:][^\s/]+")
# Each entry under one of these is a secret.
_GROUP = re.compile(r"(?:secrets|passwords|credentials|(?:api|access|auth)_?(?:keys|tokens))$")
_OTHER = re.compile(
    "user|login|host|server|email|region|source|target|title|description|key$|secret$"
)
# In capitals, as the name of a variable, it takes less.
_VARIABLE = re.compile(
    r"(?!\w*(?:PUB|CACHE|SORT|PRIMARY|PARTITION|GPG|PROJECT))[A-Z\d_]+_KEY"
    r"|(?:[A-Z\d_]+_)?(?:PASSWORD|TOKEN|SECRET)_(?P<whose>[A-Z]+)"
)
_NO_VALUE = re.compile(
    r"(?i)true|false|yes|no|on|off|null|none|inherit|string|required|latest|\W*\d{0,3}"
    r"|[\^~<>=]*\d+(?:\.[\dx*]+)+\S*|[*!].*"
)
# A variable, a template's tag, a call, a path, an address, or what says that it is to be replaced.
_REFERENCE = re.compile(
    r"\$[{(]|\{[{%]|<%|://|^`|^<.*>$|^(?:\{\w*\}|%\S*[%s]|:\w+|[a-z_.]+[(\[]\D*)$"
    r"|^\$(?:[A-Z_][A-Z_\d]*|[a-z_A-Z]+|[\d@])(?:\W|$)|^(?:\w+\.)?env\w*[./]|^(?:arn|vault|env|file|ssm):"
    r"|^[~.]*(?:/(?:[a-z\d_.-]+|[A-Za-z_.-]+))+/?$|^[A-Z\d_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$"
    r"|(?i:x{4}|masked|redacted|placeholder|(?:change|replace).?(?:me|it|this)|^your|[_-]here$)"
)
_QUOTED = r"""(?P<quote>"{3}|'{3}|\\?["'])(?P<quoted>(?:''|\\.|.){0,8192}?)(?P=quote)(?!')"""
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,80}+)(?:\\?["'`])?[ \t]{0,40}+"""
    r"(?P<sign>:[=-]|:(?!//)|=(?![=~]))[ \t]{0,40}+(?:(?:&|!!)\w+ )?"
)
_OPTION = re.compile(
    r"""(?<![\w-])(?:--|set |config (?!set))(?P<name>[\w.-]{1,40}+)"""
    r"""(?:["'], ?| |["']?,?\n *(?:- )?)"""
)
_WORD = re.compile(rf"""{_QUOTED}|(?P<bare>(?![-<>|\\])(?:\$\{{[^}}]*\}}|[^\s"'`;&)}}])+)""")
_FIELD = re.compile(
    rf"""{_QUOTED}|(?P<bare>(?:\w+ )?[^\s"',{{}}\[\]]+)(?=["',\]]| ?\}}|\s*$| +#)"""
)
_PART = re.compile(rf"""{_QUOTED}|(?P<bare>[^"';]+)""")
_REST = re.compile(rf"{_QUOTED}|(?P<bare>[^\s#{{\[].*?)(?<!\s)(?=,?\s*$|\s+#)")
# A line of nothing but strings, which goes on with the setting above it.
_STRINGS = re.compile(r"""(?:(?:"[^"]*"|'[^']*')[\s,\]]*+)++(?:#.*)?""")
_OPENS_BELOW = re.compile(r"[{\[]?|[|>][+-]?|\"{3}|'{3}")
_LINE = re.compile(r"(?m)^([ \t]*(?:- +)?)(\S.*)")
_AROUND = re.compile(r"(?:Bearer|Basic|Token) (.+)|\$\{\w+:?[-=](.*)\}")
_SECTION = re.compile(r"\[+([\w.-]+)\]+\s*(?:#.*)?")
_STATEMENT = re.compile(
    r"(?i)(?:\b(?:password|identified(?: with \w+)? by|secret) [NE]?(?=')"
    rf"|pass\w{{0,9}}`? ?= ?\w{{1,20}}\()(?:{_QUOTED})"
    r'|"(?:mysql|mariadb)[^\]\n]{0,200}?"-p(?P<bare>[^"]+)'
)
# A password's hash as `crypt` writes it, and a key in the place of an address's user.
_BY_FORM = re.compile(
    r"(?:\$\$?(?:[156y]|2[aby]|apr1|argon2\w+)\$[\w$./+=,-]{20,})|(?<=://)[0-9a-f]{32,}(?=@)"
)

_LITERAL = r"""'(?:\\.|[^'\\])*+'|"[^"]*+\""""
_CELL = rf"(?:{_LITERAL}|\((?:{_LITERAL}|\([^()]*\)|[^()'\"])*+\)|[^,()'\"])++"
_IN_CELL = re.compile(rf"{_QUOTED}|(?<![\w$.])(?P<bare>\d{{4,}})\s*$")
_TABLE = r"(?:\S{1,100}?\.)?[`\"\[]?(?P<table>\w{1,100})[`\"\]]?\s{0,40}"
_CREATE = re.compile(rf"(?i)create table (?:if not exists )?{_TABLE}\((?P<names>[^;]{{1,9000}})")
_INSERT = re.compile(
    rf"(?i)(?:into|insert)\s{_TABLE}(?:\((?P<names>[^()]{{1,2000}})\))?\s{{0,40}}values?"
)
_SELECTED = re.compile(
    rf"(?i)into\s{_TABLE}\((?P<names>[^()]{{1,2000}})\)\s{{0,40}}select\s"
    rf"(?P<cells>(?:{_LITERAL}|(?!\b(?:from|where)\b)[^;'\"]){{1,4000}})"
)
_DEFAULT = re.compile(
    rf"(?im)(?:^|[(,]|\bcolumn )[ \t]{{0,40}}[`\"\[]?(?P<name>\w{{1,80}}+)"
    r"(?:\([\d, ]*\)|[^,;'\n(]){1,80}?"
    rf"\bdefault [NE]?(?=')(?:{_QUOTED})"
)
# A value that stands before its name, in one entry of a list or one pair of braces.
_NAMED_AFTER = re.compile(
    rf"""(?:- |\{{\s{{0,80}})"?value"?: ?(?P<at>)(?>{_QUOTED}|(?P<bare>[^\s,}}]{{1,500}}))"""
    r""",?\s{1,80}"?(?:name|key)"?: ?["']?(?P<name>[\w.-]{1,80})"""
)
_ROW = re.compile(rf"(?:[\s,]|--.*)*+\((?P<cells>{_CELL}(?:,{_CELL})*+)\)")
# The arguments of the same command, which may go on after a backslash.
_ARGUMENTS = r"(?:\.exe)?(?= )(?:\\\r?\n|(?! \| |&&|; |`)[^\n]){0,400}?(?<=\s)"
_QUOTED_ARG = r"(?P<quote>[\"'])(?P<quoted>(?:''|\\.|[ -~]){1,200}?)(?P=quote)(?!')"
_BARE = r"(?P<bare>(?!-)(?:(?![\"'`;,.)](?:\W|$)|</)[!-~]){1,200}+)"
_VALUE = rf"(?:{_QUOTED_ARG}|{_BARE})"
_AFTER_USER = (
    rf"(?P<quote>[\"'])?[\w.@\\${{}}/-]{{0,80}}[:%,]"
    rf"(?(quote)(?P<quoted>[ -~]{{1,200}}?)(?P=quote)|{_BARE})"
)
# Words to look for, in any case, and what must follow one of them.
_AFTER_PROGRAM = {
    "mysql mariadb": rf"(?:dump|admin|import|check|sh|-dump)?{_ARGUMENTS}-p{_VALUE}",
    "7z unrar rar": rf"[az]?{_ARGUMENTS}-p{_VALUE}",
    "sshpass": rf" (?:-v )?-p ?{_VALUE}",
    "curl http smbclient lftp": rf"{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}[uU]|-a|--(?:proxy-)?user|--auth)"
        rf"[ =]?{_AFTER_USER}",
    "redis-cli valkey-cli": rf"{_ARGUMENTS}-a {_VALUE}",
    "mongo": rf"(?:sh|dump|restore|export|import)?{_ARGUMENTS}-p {_VALUE}",
    "login": rf"(?= -| \S*[.:]\w){_ARGUMENTS}-p {_VALUE}",
    "sqlcmd bcp isql zip unzip ipmitool mosquitto_pub mosquitto_sub":
        rf"{_ARGUMENTS}-P ?{_VALUE}",
    "ldap add-generic-password":
        rf"(?:search|add|modify|delete|whoami|passwd)?{_ARGUMENTS}-w {_VALUE}",
    "ssh-keygen": rf"{_ARGUMENTS}-[NP] {_VALUE}",
    "openssl": rf"{_ARGUMENTS}(?:-k |-pass(?:in|out)? pass:){_VALUE}",
    "keytool jarsigner": rf"{_ARGUMENTS}-(?:src|dest)?storepass {_VALUE}",
    "-keypass": rf" {_VALUE}",
    "htpasswd":
        rf" -\w{{0,4}}b\w{{0,4}}(?: [^\s|>]{{1,200}}){{1,2}} (?![|>]){_VALUE}",
    "rabbitmqctl": rf" (?:add_user|change_password) \S{{1,80}} {_VALUE}",
    "/user:": rf"(?<= /user:)\S{{1,80}} (?!/){_VALUE}",
    "net": rf" user \S{{1,80}} (?!/){_VALUE}(?= /|\s*$)",
    "sqlplus expdp impdp rman": rf"{_ARGUMENTS}\w{{1,30}}/"
        r"(?P<bare>[!-?A-~]{1,100})(?=@| as |\s*$)",
    "echo printf": rf" (?:-n )?{_VALUE}"
        r"(?= ?\| ?(?:sudo -S|[^\n|]{0,200}(?:password-stdin|passwd --stdin)))",
    "echo": rf" {_AFTER_USER}(?= ?\| ?(?:sudo )?chpasswd)",
    "convertto-securestring": rf" (?:-String )?{_QUOTED_ARG}",
    "snmp": rf"(?:-server community|(?:walk|get){_ARGUMENTS}-c) {_VALUE}",
    "requirepass masterauth": rf" {_VALUE}(?=[ \r]{{0,9}}(?:$|[-#\"'`]))",
    "privilege": rf" \d\d? (?:secret|password)(?: \d)? {_VALUE}",
    "identified": r"(?<!\b(?:is|be) identified)(?<!\b(?:are|was) identified)"
        rf"(?i:(?: with \w{{1,40}})?\s{{1,20}}by\s{{1,20}}(?:password )?){_QUOTED_ARG}",
    "user": rf"(?i: \S{{1,60}} identified by ){_BARE}(?=;| [A-Z]{{4}}|\s*$)",
    "password": r"(?:(?<=PASSWORD)|(?<=with password)|(?<=login password))"
        rf"(?: FOR \S{{1,80}} =)?[ (][NE]?{_QUOTED_ARG}",
    "auth credential": rf"s?(?:=?\(| = \(|: ?\[)[\"'][^\"'\n]{{1,80}}[\"'], ?{_QUOTED_ARG}[)\]]",
    ".login( getconnection(": rf"(?:[^,()\n]{{1,200}}, ?){{1,2}}{_QUOTED_ARG}\)",
    "setpassword( set_password(": rf"{_QUOTED_ARG}\)",
    "crypt(": rf"{_QUOTED_ARG}, ?gen_salt",
    "<keymaterial>": _BARE,
}  # fmt: skip
# Of any other program, where it may as well be a port or a path.
_ANY_OPTION = re.compile(rf" (?:-[pP] ?|/p:|p: ){_VALUE}")
_USER_OPTION = re.compile(r" (?:-[uU]|--user(?:name)?) \S+\Z")
_IN_URL = re.compile(
    r"://[^\s:/\"'<>]{0,100}:(?!\d+[/?#])"
    r"(?P<secret>[^\s/\"'<>]{3,200}|[^\s\"'<>,()]{3,100}?(?<!/))@[\w\[]"
)
_DSN_END = re.compile(r"@(?:tcp\(|unix\(|/\w|[\w.-]{1,100}:\d{2,5}\b)")
_DSN_START = re.compile(r"(?<![\w/:.-])\w{1,40}:(?P<secret>[^\s/\"'<>:]{3,100})\Z")


def in_settings(text: str) -> Iterator[Span]:
    named_after = list(_NAMED_AFTER.finditer(text))
    yield from _by_name(text, {found.start("at") for found in named_after})
    yield from (found.span() for found in _BY_FORM.finditer(text))
    for found in _STATEMENT.finditer(text):
        yield from _value(found)
    for found in (*_DEFAULT.finditer(text), *named_after):
        if _is_secret(found["name"]):
            yield from _value(found)
    for option in _OPTION.finditer(text):
        if _is_secret(option["name"]):
            yield from _value(_WORD.match(text, option.end()))


def in_inserts(text: str) -> Iterator[Span]:
    """In the columns that name a secret."""
    inserts = [*_INSERT.finditer(text), *_SELECTED.finditer(text)]
    tables = {found["table"]: found["names"] for found in _CREATE.finditer(text) if inserts}
    for insert in inserts:
        columns = re.sub("--.*", "", insert["names"] or tables.get(insert["table"], ""))
        names = ["".join(re.findall(r"\w+", each)[:1]) for each in re.findall(_CELL, columns)]
        for row in [insert] if insert.re is _SELECTED else _rows(text, insert.end()):
            cells, before = re.compile(_CELL).finditer(text, *row.span("cells")), ""
            for name, cell in zip(names, cells, strict=False):
                if _is_secret(before if name.endswith("value") else name):
                    yield from _value(_IN_CELL.search(text, *cell.span()))
                before = cell[0]


def _rows(text: str, at: int) -> Iterator[re.Match[str]]:
    while row := _ROW.match(text, at):
        yield row
        at = row.end()


def _by_name(text: str, named_after: set[int]) -> Iterator[Span]:
    """`named_after` are the offsets of values whose names follow them."""
    # What the line stands under: each with its indentation, and whether it opens a block of text.
    parents, named, done = [(-1, "", False)], "", 0
    for line in _LINE.finditer(text):
        indent, (start, end) = len(line[1]), line.span(2)
        while parents[-1][0] >= indent:
            parents.pop()
        _, parent, is_block = parents[-1]
        settings = list(_NAME.finditer(text, start, end))
        if section := _SECTION.fullmatch(line[2]):
            parents = [(-1, section[1], False)]
        elif not is_block and _STRINGS.fullmatch(line[2]) and _holds_secrets(parent):
            yield from _items(text, start, end)
            continue
        elif _is_secret(parent) if is_block else not settings and _is_list(parent):
            yield from _value(_REST.match(text, start, end))
            continue
        for setting in (each for each in settings if each.start() >= done):
            name = setting["name"]
            before = text[max(start, setting.start() - 200) : setting.start()]
            rest = text[setting.end() : min(end, setting.end() + 500)].rstrip()
            if _OPENS_BELOW.fullmatch(rest):
                if rest.startswith(("'", '"')) and _is_secret(name):
                    yield from _lines_until(text, end, rest)
                parents.append((indent, name, rest.startswith(("|", ">"))))
                continue
            if rest[0] == "{":
                parent = name
            elif rest[0] == "[" and _holds_secrets(name):
                if (closer := text.find("]", setting.end(), end)) < 0:
                    parents.append((indent, name, False))
                yield from _items(text, setting.end(), end if closer < 0 else closer)
            form = _form(setting["sign"], before, is_item="-" in line[1])
            if not (found := form and form.match(text, setting.end(), end)):
                continue
            value, own = found["quoted"] or found["bare"] or "", _plain(name)
            # A long run of signs, as in encoded data, is read only once.
            done = found.end() if len(value) > 200 and form is _WORD and found["bare"] else done
            # The name may itself be a value, as in Kubernetes, or stand above, as in `jwt: key:`.
            if own.endswith(("value", "default")) and setting.end() not in named_after:
                name = named or parent
            named = value if own.endswith(("name", "key")) else ""
            is_entry = _GROUP.search(_plain(parent)) and not (is_about(own) or _OTHER.search(own))
            is_login = own.endswith("auth") and _LOGIN.fullmatch(value)
            is_likely = is_login or (_DOUBTFUL.search(own) and _DRAWN.fullmatch(value))
            if is_entry or is_likely or _is_secret(f"{parent}_key" if own == "key" else name):
                yield from _value(found)


def _items(text: str, start: int, end: int) -> Iterator[Span]:
    for item in _FIELD.finditer(text, start, end):
        yield from _value(item)


def _lines_until(text: str, start: int, closer: str) -> Iterator[Span]:
    """Those of a text in three quotes, which TOML does not indent. If unclosed, only the first."""
    end = text.find(closer, start, start + 8192)
    lines = _LINE.finditer(text, start, len(text) if end < 0 else end)
    for line in islice(lines, 1 if end < 0 else None):
        yield from _value(_REST.match(text, *line.span(2)))


def _form(sign: str, before: str, is_item: bool) -> re.Pattern[str] | None:
    """How far a value without quotes reaches."""
    if sign != ":":
        return _PART if before.endswith(";") else _REST if is_item and not before else _WORD
    if not before:
        return _REST
    # Elsewhere the name is the last word of a sentence.
    return _FIELD if re.search(r"""(?:["']|[{,] ?|^(?:#|//) *)$""", before) else None


def _value(found: re.Match[str] | None) -> Iterator[Span]:
    """Unless it only says where the secret is, or that there is none."""
    if not found:
        return
    start, end = found.span("quoted" if found["quote"] else "bare")
    if inner := _AROUND.fullmatch(found.string, start, end):
        start, end = inner.span(inner.lastindex or 0)
    value = found.string[start:end]
    is_literal = found["quote"] and re.fullmatch(r"\d+|[*!].+", value)
    if (is_literal or not _NO_VALUE.fullmatch(value)) and not _REFERENCE.search(value):
        yield start, end


def _is_secret(name: str) -> bool:
    is_variable = (found := _VARIABLE.fullmatch(name)) and not is_about(found["whose"] or "")
    return bool(is_variable or _SECRET.search(_plain(name))) and not _NO_SECRET.search(_plain(name))


def _holds_secrets(name: str) -> bool:
    return _is_secret(name) or _is_list(name)


def _is_list(name: str) -> bool:
    """A list called `secrets` holds their names."""
    return bool(_GROUP.search(name := _plain(name))) and not name.endswith("secrets")


def _plain(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|\W+", "_", name[-100:]).strip("_").lower()


# Passwords that are known by their place in a command, a statement or an address.


def in_commands(text: str, lowered: str) -> Iterator[Span]:
    for programs, pattern in _AFTER_PROGRAM.items():
        for program in programs.split():
            for at in offsets_of(program, lowered):
                if found := _compiled(pattern).match(text, at + len(program)):
                    group = "quoted" if found.groupdict().get("quoted") else "bare"
                    if is_password(found[group].replace("\\", ""), Place.SYNTAX):
                        yield found.span(group)
    for found in _ANY_OPTION.finditer(text):
        value = found[group := "quoted" if found["quoted"] else "bare"]
        has_user = _USER_OPTION.search(text, max(0, found.start() - 80), found.start())
        is_likely = value[0].isalpha() and is_mixed(value) and has_user
        if (is_likely and is_password(value, Place.PROSE)) or is_striking(value):
            yield found.span(group)


def in_addresses(text: str) -> Iterator[Span]:
    for at in offsets_of("://", text):
        found = _IN_URL.match(text, at)
        if found and not is_placeholder(found["secret"]):
            yield found.span("secret")
    for sign in _DSN_END.finditer(text):
        found = _DSN_START.search(text, max(0, sign.start() - 141), sign.start())
        if found and is_password(found["secret"], Place.SYNTAX):
            yield found.span("secret")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)
