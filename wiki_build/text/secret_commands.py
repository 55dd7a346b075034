"""Passwords that are known by their place in a command, a statement or an address."""

import re
from collections.abc import Iterator
from functools import cache

from wiki_build.text.secret_values import (
    Place,
    Span,
    is_mixed,
    is_password,
    is_placeholder,
    is_striking,
)

# The arguments of the same command, which may go on after a backslash.
_ARGUMENTS = r"(?:\.exe)?(?= )(?:\\\r?\n|(?! \| |&&|; |`)[^\n]){0,400}?(?<=\s)"
_QUOTED = r"(?P<quote>[\"'])(?P<quoted>(?:''|\\.|[ -~]){1,200}?)(?P=quote)(?!')"
_BARE = r"(?P<bare>(?!-)(?:(?![\"'`;,.)](?:\W|$)|</)[!-~]){1,200}+)"
_VALUE = rf"(?:{_QUOTED}|{_BARE})"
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
    "convertto-securestring": rf" (?:-String )?{_QUOTED}",
    "snmp": rf"(?:-server community|(?:walk|get){_ARGUMENTS}-c) {_VALUE}",
    "requirepass masterauth": rf" {_VALUE}(?=[ \r]{{0,9}}(?:$|[-#\"'`]))",
    "privilege": rf" \d\d? (?:secret|password)(?: \d)? {_VALUE}",
    "identified": r"(?<!\b(?:is|be) identified)(?<!\b(?:are|was) identified)"
        rf"(?i:(?: with \w{{1,40}})?\s{{1,20}}by\s{{1,20}}(?:password )?){_QUOTED}",
    "user": rf"(?i: \S{{1,60}} identified by ){_BARE}(?=;| [A-Z]{{4}}|\s*$)",
    "password": r"(?:(?<=PASSWORD)|(?<=with password)|(?<=login password))"
        rf"(?: FOR \S{{1,80}} =)?[ (][NE]?{_QUOTED}",
    "auth credential": rf"s?(?:=?\(| = \(|: ?\[)[\"'][^\"'\n]{{1,80}}[\"'], ?{_QUOTED}[)\]]",
    ".login( getconnection(": rf"(?:[^,()\n]{{1,200}}, ?){{1,2}}{_QUOTED}\)",
    "setpassword( set_password(": rf"{_QUOTED}\)",
    "crypt(": rf"{_QUOTED}, ?gen_salt",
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


def in_commands(text: str, shadow: bytes) -> Iterator[Span]:
    for programs, pattern in _AFTER_PROGRAM.items():
        for program in programs.split():
            for sign in re.finditer(re.escape(program).encode(), shadow):
                if found := _compiled(pattern).match(text, sign.end()):
                    group = "quoted" if found.groupdict().get("quoted") else "bare"
                    if is_password(found[group].replace("\\", ""), Place.SYNTAX):
                        yield found.span(group)
    for found in _ANY_OPTION.finditer(text):
        value = found[group := "quoted" if found["quoted"] else "bare"]
        has_user = _USER_OPTION.search(text, max(0, found.start() - 80), found.start())
        is_likely = (
            has_user and value[0].isalpha() and is_mixed(value) and is_password(value, Place.PROSE)
        )
        if is_likely or is_striking(value):
            yield found.span(group)


def in_addresses(text: str) -> Iterator[Span]:
    for sign in re.finditer("://", text):
        found = _IN_URL.match(text, sign.start())
        if found and not is_placeholder(found["secret"]):
            yield found.span("secret")
    for sign in _DSN_END.finditer(text):
        found = _DSN_START.search(text, max(0, sign.start() - 141), sign.start())
        if found and is_password(found["secret"], Place.SYNTAX):
            yield found.span("secret")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)
