"""Which files of TOML, YAML, JSON, SQL and shell are a person's configuration or scripts.

Most files with those extensions are written by programs, or hold data or keys.
"""

import posixpath
import re
from collections.abc import Container

from wiki_build.project import SETTINGS_FILE
from wiki_build.sources.decode import NotTextError, decode
from wiki_build.sources.formats import format_of

CREDENTIALS = "holds credentials"
CHATS = "part of an export of chats, which `wiki mine` reads"
# In bytes. Nobody keeps a larger file by hand.
LARGEST = 2**19
_DATA = "data, and not configuration"
_GENERATED = "written by a program"
_BY_PATH = {
    rf"{re.escape(SETTINGS_FILE)}|^dagster\.yaml": "settings of wiki-build",
    r"conversations(-\d+)?\.json": CHATS,
    r"[^/]*([.-]lock|lockfile|shrinkwrap)\.\w+|(py)?lock\.[\w.]+|Manifest\.toml": "a lock file",
    r"[^/]*\.(min|gen|generated|deps|assets|map|snap|tfstate)\.\w+": _GENERATED,
    r"(fixtures?|__fixtures__|testdata|__snapshots__|cassettes|locales?|i18n)/.*\.(json|ya?ml)"
    # What an export says of each photo.
    r"|[^/]*\.(jpe?g|png|heic|gif|mp4|mov)\.[^/]*json": _DATA,
    r"([^/]*[._-])?(env|vault|cookies|tokens?|api[_-]?keys?|passwords?|creds)\.(json|ya?ml|toml|sh)"
    r"|[^/]*\.(tfvars|postman_environment|secrets?)\.\w+|local\.settings\.json"
    r"|kubeconfig[^/]*|secrets?/.*": CREDENTIALS,
}
# Of a cloud's service account, a login's cache, a key set, kubectl, Docker, sops and Ansible.
_KEYS = re.compile(
    r'(?m)"type"\s*:\s*"(service_account|authorized_user)"|"(refresh_?[tT]oken|ciphertext)"\s*:'
    r'\s*"[^"\s]{20}|"kty"\s*:|"auths"\s*:|"cookies"\s*:\s*\[|^\$ANSIBLE_VAULT|ENC\[AES256_GCM'
    r"|^\s*client-key-data:|^current-context:"
)
# A manifest may also stand in a list, among Helm's values or in a script.
_KUBERNETES_SECRET = (
    re.compile(r"""\bkind["']?:\s*["']?Secret\b"""),
    re.compile(r"""\b(stringData|data)["']?:"""),
)
_MARK = re.compile(
    r"(?i)(#|--|//|/\*|\"[_$/]\w*\"\s*:).*(@generated|\b(auto-?|automatically )generated\b"
    r"|\bgenerated\b[\s\S]{0,200}do not (edit|modify))|\"?lockfileVersion"
)
_CHATS = re.compile(r'"(chat_messages|current_node|parentUuid)"\s*:|"role"\s*:\s*"assistant"')
_KEY = re.compile(r"""(?m)(?:^[ \t-]*|[{,]\s*)["']?([\w$./ -]{1,80})["']?\s*[:=]""")
_ROW = re.compile(r"(?im)^\s*(insert\s+into\b.*\bvalues\b|\(.*\)[,;]\s*$)|\), ?\(")
_DUMP = re.compile(r"(?im)^copy .* from stdin;|^-- (mysql|mariadb|phpmyadmin)[\w ]* dump\b")
# With so many keys that are nearly all repeats, a file is a list of records.
_MANY_KEYS = {"json": 100, "yaml": 1000, "toml": 1000}


def why_not_by_path(path: str, size: int) -> str:
    for pattern, reason in _BY_PATH.items():
        if re.search(rf"(?:^|/)(?:{pattern})$", path, re.IGNORECASE):
            return reason
    return f"over {LARGEST // 1024} KB, and so taken for data" if size > LARGEST else ""


def why_not_by_content(path: str, data: bytes) -> str:
    try:
        text, language = decode(data)[0].strip(), format_of(path) or ""
    except NotTextError:
        return _DATA
    is_secret = all(sign.search(text) for sign in _KUBERNETES_SECRET)
    if is_secret or (language in _MANY_KEYS and _KEYS.search(text)):
        return CREDENTIALS
    in_long_lines = sum(len(line) for line in text.split("\n") if len(line) > 300)
    if _MARK.search(text[:1000]) or (language == "json" and 2 * in_long_lines > len(text)):
        return _GENERATED
    if language == "sql":
        rows = len(_ROW.findall(text))
        is_mostly_rows = rows >= 20 and rows * 3 > text.count("\n")
        is_dump = _DUMP.search(text) and re.search(r"(?im)^(insert|copy) ", text)
        return _DATA if is_dump or is_mostly_rows else ""
    return _DATA if language in _MANY_KEYS and _is_data(text, language) else ""


def beside_chats(path: str, files: Container[str]) -> bool:
    """An export of chats has further files, with the account and what the tool remembers."""
    names = ("conversations.json", "conversations-000.json")
    return any(posixpath.join(posixpath.dirname(path), name) in files for name in names)


def _is_data(text: str, language: str) -> bool:
    # A list, or an object on each line, as in a file of questions.
    is_records = re.search(r'\A\[|\n\{|\A\{\s*"question"', text) or _CHATS.search(text)
    if language == "json" and is_records:
        return True
    keys = _KEY.findall(text)
    if {"openapi", "swagger", "$schema", "apiVersion"} & {*keys[:20]}:
        return False
    is_figures = len(text) > 2000 and sum(map(str.isdigit, text)) * 2 > len("".join(text.split()))
    return is_figures or len(keys) >= max(_MANY_KEYS[language], 12 * len({*keys}))
