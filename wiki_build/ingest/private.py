"""What stays out as private: notes that are marked so or as drafts, and files of credentials."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.settings import Withheld

# Notes that are marked as private or as drafts.
#
# The keys that mark them are found by their lines and not by a parser, so that a fault elsewhere in
# the front matter cannot publish it.


_ON, _OFF = "true yes y on 1 是 ✅", "false no n off 0 否 ❌"
# Each key, with the values that keep a note out and the name under which it can be let in.
_KEYS: dict[str, tuple[str, Withheld]] = {
    "private": (_ON, "private"),
    "draft": (_ON, "drafts"),
    **dict.fromkeys(("publish", "published", "public"), (_OFF, "private")),
}
_FENCED = re.compile(
    r"\s*(?:<!--.*?-->\s*)?(?P<fence>---|\+\+\+|;;;)[a-z]*[ \t]*\n"
    r"(?P<fields>.*?)(?:^(?:(?P=fence)|\.\.\.)[ \t]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)
# Logseq, Pelican and reStructuredText put their keys on the first lines, with no fence.
_BARE = re.compile(r"\s*(?:(?:- |:)?[\w -]{1,30}::? .*\n)+")
# On such a line, as in "Draft: 1", a digit is a number and no switch.
_COUNT = re.compile(r"^\w[\w -]*: +\d\s*$", re.MULTILINE)
_ENTRY = re.compile(
    r"^(?P<indent>[ \t]*)(?:- |:)?[\"']?(?P<key>[\w -]+?)[\"']?[ \t]*(?:::?|=|：)[ \t]*"
    r"(?:\n(?P=indent)[ \t]+(?=\S+[ \t]*$))?(?:!!bool +|&\w+ +)?"
    r"[\"']?(?P<value>[^\s\"',#]*)[\"']?,?[ \t]*(?P<more>[^\s#]?)",
    re.MULTILINE,
)
_TOML_TABLE = re.compile(r"^\[(?!params\]|extra\]).*(?:\n(?!\[).*)*", re.MULTILINE)
_NAMES_A_KEY = re.compile(rb"p\0*r\0*i\0*v|d\0*r\0*a\0*f|p\0*u\0*b\0*l", re.IGNORECASE)
_FORMATS = ("markdown", "mdx", "text", "rst", "notebook", "html")
_LONGEST = 2**16


def private_marks(data: bytes, source_format: str | None) -> list[str]:
    """The entries, such as "draft: true", that keep it out."""
    if source_format not in _FORMATS or not _NAMES_A_KEY.search(data, 0, _LONGEST):
        return []
    try:
        text = decode(data)[0]
    except NotTextError:
        # A damaged note is no less private.
        text = data.decode("utf-8-sig", "replace")
    entries = _entries(_first_cell(text) if source_format == "notebook" else text[:_LONGEST])
    found = ((key.strip().lower(), value.lower()) for key, value in entries)
    return [f"{k}: {value}" for k, value in found if k in _KEYS and value in _KEYS[k][0].split()]


def why_private(marks: list[str], include: Collection[Withheld]) -> str:
    for mark in marks:
        if (kind := _KEYS[mark.partition(":")[0]][1]) not in include:
            return (
                f"marked `{mark}`. To compile it, name it after a `!` in .wikiignore, "
                f'or add "{kind}" to `reading.include`.'
            )
    return ""


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Those at the top level."""
    fenced = _FENCED.match(text)
    fields = fenced["fields"] if fenced else text
    with suppress(ValueError, RecursionError):
        if fields.lstrip().startswith("{"):
            written = json.JSONDecoder().raw_decode(fields.lstrip())[0]
            yield from ((key, str(value)) for key, value in written.items())
            return
    if not fenced:
        bare = _BARE.match(f"{text}\n")
        fields = _COUNT.sub("", bare[0]) if bare else ""
    elif fenced["fence"] == "+++":
        fields = _TOML_TABLE.sub("", fields)
    elif fields.lstrip().startswith("{"):
        fields = re.sub(r"[{},]\s*", "\n", fields)
    entries = list(_ENTRY.finditer(fields))
    for entry in entries:
        if len(entry["indent"]) <= len(entries[0]["indent"]) and not entry["more"]:
            yield entry["key"], entry["value"]


def _first_cell(notebook: str) -> str:
    """Where Quarto keeps a notebook's front matter."""
    try:
        return "".join(json.loads(notebook)["cells"][0]["source"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


# Files that exist to hold keys and passwords. They are never read, and no link leads to them.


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
