"""Files that exist to hold keys and passwords. They are never read, and no link leads to them."""

import posixpath
import re
from pathlib import Path

_DATA = "json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|tsv|xlsx|py|js|ts|php|rb|sh"
_NAME = (
    r"(?i)id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?"
    r"|.*\.(pem|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx?|1pux|1pif|ovpn|env|tfvars|tfstate)"
    r"|\.env\..*|\.envrc|[._]netrc|\.(npmrc|pypirc|pgpass|git-credentials)|\.?htpasswd|kubeconfig"
    rf"|(credentials|secrets?)(\.(\w+\.)?({_DATA}|txt))?|(passwords|(账号)?密码)\.(txt|csv|xlsx)"
    r"|.*[_.-](credentials|secrets)\.(json|ya?ml|toml|csv)|.*_accesskeys\.csv"
    r"|(client_secret|service[_-]?account|bitwarden_export).*\.(json|csv)|(token|auth)\.json"
)
# What a browser, a file manager or `wiki add` puts on the name of a second copy.
_COPY_MARK = re.compile(r"(?: ?\(\d+\)| \d+|(?: -)? (?:copy|副本))+(?=\.\w+$|$)", re.IGNORECASE)
_TABLES = (".csv", ".tsv")
# These are told by what is in them.
_DOUBTFUL = (".key", *_TABLES)
_PASSWORD_COLUMN = re.compile(r"(login.)?password|secret access key|密码|密碼")
_ACCOUNT_COLUMN = re.compile(
    r"(login.)?(user ?(name)?|ur[il]|name)|login|account|e-?mail|web ?site|access key id"
    r"|用户名|账号|帐号|网址|网站"
)
# Among configuration and scripts, more names mean that.
CONFIGURATION_NAME = (
    r"([^/]*[._-])?(env|vault|cookies|tokens?|api[_-]?keys?|passwords?|creds)\.(json|ya?ml|toml|sh)"
    r"|[^/]*\.(tfvars|postman_environment|secrets?)\.\w+|local\.settings\.json"
    r"|kubeconfig[^/]*|secrets?/.*"
)
# Of a cloud's service account, a login's cache, a key set, kubectl, Docker, sops and Ansible.
_KEY_FILES = re.compile(
    r'(?m)"type"\s*:\s*"(service_account|authorized_user)"|"(refresh_?[tT]oken|ciphertext)"\s*:'
    r'\s*"[^"\s]{20}|"kty"\s*:|"auths"\s*:|"cookies"\s*:\s*\[|^\$ANSIBLE_VAULT|ENC\[AES256_GCM'
    r"|^\s*client-key-data:|^current-context:"
)
# A manifest may also stand in a list, among Helm's values or in a script.
_KUBERNETES_SECRET = (
    re.compile(r"""\bkind["']?:\s*["']?Secret\b"""),
    re.compile(r"""\b(stringData|data)["']?:"""),
)


def is_named_for_credentials(path: str) -> bool:
    name = posixpath.basename(path)
    # The test is slow, and most files are notes, which only one of the names can match.
    if name.endswith(".md") and not name.lower().startswith(".env."):
        return False
    return re.fullmatch(_NAME, _COPY_MARK.sub("", name)) is not None


def may_hold_credentials(path: str) -> bool:
    return is_named_for_credentials(path) or path.lower().endswith(_DOUBTFUL)


def holds_credentials(file: str | Path, name: str) -> bool:
    if (is_named := is_named_for_credentials(name)) or not name.lower().endswith(_DOUBTFUL):
        return is_named
    with Path(file).open("rb") as stream:
        opening = stream.read(1024)
    if not name.lower().endswith(_TABLES):
        # A Keynote presentation is a ZIP file.
        return not opening.startswith(b"PK\3\4")
    is_wide = opening.startswith((b"\xff\xfe", b"\xfe\xff"))
    codecs = ("utf-16",) if is_wide else ("utf-8-sig", "gb18030")
    return any(_heads_passwords(opening.decode(codec, errors="replace")) for codec in codecs)


def configures_credentials(text: str, language: str) -> bool:
    is_secret = all(sign.search(text) for sign in _KUBERNETES_SECRET)
    return is_secret or (language in ("json", "yaml", "toml") and bool(_KEY_FILES.search(text)))


def _heads_passwords(text: str) -> bool:
    header = re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0].lower()
    columns = [column.strip(' "') for column in re.split(r"[,;\t]", header)]
    return all(any(map(kind.fullmatch, columns)) for kind in (_PASSWORD_COLUMN, _ACCOUNT_COLUMN))
