"""What each role becomes, be it docutils', Sphinx's or a project's own."""

import re
from urllib.parse import quote

from docutils import nodes, utils

_TITLED = re.compile(r"(.+?) ?(?<!\x00)<([^<>]+)>")
_NUMBERED = {
    "pep": "PEP ",
    "pep-reference": "PEP ",
    "rfc": "RFC ",
    "rfc-reference": "RFC ",
    "cve": "CVE-",
    "cwe": "CWE-",
    **dict.fromkeys(("issue", "gh", "bpo", "ghissue", "bug"), "issue "),
    "ticket": "ticket ",
    **dict.fromkeys(("pr", "pull", "ghpull"), "pull request "),
    "commit": "commit ",
}
_OBJECTS = re.compile(
    r"class|func|meth|mod|exc|attr|data|const|obj|type|member|macro|var|struct|enum|deco|any"
)
_LITERALS = re.compile(
    r"|code|literal|file|samp|kbd|command|program|option|envvar|keyword|token|expr|regexp|makevar"
    r"|mimetype|mailheader|manpage|opcode|source|setting|confval"
)
_STYLES = {
    "strong": nodes.strong,
    **dict.fromkeys(("emphasis", "dfn", "title-reference", "title", "t"), nodes.emphasis),
    **dict.fromkeys(("sub", "subscript"), nodes.subscript),
    **dict.fromkeys(("sup", "superscript"), nodes.superscript),
}


def interpreted(
    source: str, escaped: str, role: str, line: int
) -> tuple[list[nodes.Node], list[nodes.Node]]:
    return [_node(role.lower(), " ".join(escaped.split()))], []


def document_link(entry: str) -> nodes.Node:
    """For a `doc` role or a line of a toctree."""
    title, target = _title_and_target(entry)
    if "://" in target:
        return nodes.reference("", title or target, refuri=target)
    address = quote(target.removesuffix(".rst")) + ("" if target.endswith(".md") else ".rst")
    name = target.removesuffix(".rst").removesuffix("/index").rpartition("/")[2]
    return nodes.reference("", title or _as_words(name), refuri=address)


def _node(role: str, escaped: str) -> nodes.Node:
    domain, _, name = role.rpartition(":")
    title, target = _title_and_target(escaped)
    if name == "math":
        return nodes.math("", utils.unescape(escaped, restore_backslashes=True))
    if name == "doc" and domain in ("", "std") and ":" not in target:
        return document_link(escaped)
    if name == "download":
        address = target if "://" in target else quote(target)
        return nodes.reference("", title or target, refuri=address)
    if name in ("ref", "numref", "doc"):
        words = title or _as_words(target)
        return nodes.reference("", words, label=target.lower(), is_titled=bool(title))
    if name in _STYLES:
        return _STYLES[name]("", utils.unescape(escaped))
    if name in _NUMBERED:
        words = title or _NUMBERED[name] + target.lstrip("#!").partition("#")[0]
        return nodes.inline("", words, is_numbered=not title)
    if _LITERALS.fullmatch(name):
        # Elsewhere, angle brackets are part of the code, as in List<int>.
        is_titled = title and name in ("option", "envvar", "keyword", "token", "source", "setting")
        written = utils.unescape(escaped, restore_backslashes=name in ("", "code"))
        return nodes.literal(
            "", title if is_titled else written.removeprefix("!" * (name == "keyword"))
        )
    if _OBJECTS.fullmatch(name) or domain:
        short = target.rpartition(".")[2] if target.startswith("~") else target
        return nodes.literal("", title or short.lstrip("~!.") or target)
    return nodes.Text(title or target)


def _title_and_target(escaped: str) -> tuple[str, str]:
    match = _TITLED.fullmatch(escaped)
    title, target = match.groups() if match else ("", escaped)
    return utils.unescape(title), utils.unescape(target)


def _as_words(label: str) -> str:
    return re.sub(r"[-_]+", " ", label).strip() or label
