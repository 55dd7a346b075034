"""Reading reStructuredText, through docutils' HTML.

Sphinx's usual roles and directives become docutils' nodes. An unknown one keeps its words.
"""

import re
from typing import Any
from urllib.parse import quote

from docutils import core, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, states
from docutils.transforms.misc import ClassAttribute

from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.web import tree, written
from wiki_build.text.phrases import counted

_UNSHOWN = re.compile(
    r"index|contents|sectnum|highlight|(py:)?currentmodule|program|role|default-(role|domain)|meta"
    r"|title|header|footer|date|target-notes|tabularcolumns|test(setup|cleanup)|c(pp)?:namespace.*"
)
_FROM_ELSEWHERE = re.compile(r"auto[\w:-]+|doxygen\w+|raw|(literal|md)?include")
_CODE = re.compile(
    r"code(-block)?|sourcecode|parsed-literal|doctest|test(code|output)|productionlist|graphviz"
    r"|(di)?graph|mermaid|uml|plot|ipython|prompt|jupyter-execute"
)
_WRAPPERS = re.compile(
    r"container|compound|hlist|glossary|tabs|tab-set|grid|(rst-|css)class|epigraph|(py:)?module"
)
_TITLED = re.compile(r"admonition|topic|sidebar|rubric|centered|dropdown|.*card|.*tab(-item)?")
_DESCRIBED = re.compile(
    r"\w*(function|method)|class|exception|attribute|property|data|decorator|type|describe|object"
    r"|(cmd)?option|envvar|confval|setting|opcode|\w+:[\w:-]+"
)
_LAYOUT = re.compile(r"class.*|name|width|height|align|module|maxdepth|lineno.*|emphasize.*|lang.*")
_LABELS = {
    "seealso": "See also",
    "only": "Only for",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
}
_NUMBERED = {"pep": "PEP ", "rfc": "RFC ", "cve": "CVE-", "pr": "pull request "}
_NUMBERED |= dict.fromkeys(("issue", "gh", "bpo", "bug", "ticket"), "issue ")
_STYLES = {"sub": "subscript", "sup": "superscript", "dfn": "emphasis"}
_STYLES |= {name: name for name in ("strong", *_STYLES.values())}
_CODE_ROLES = re.compile(
    r"\w+:.*|class|func|meth|mod|exc|attr|data|const|obj|type|member|macro|var|struct|enum|any"
    r"|file|kbd|command|program|option|envvar|keyword|token|expr|regexp|manpage|setting|confval"
)
# No other file is read, and a fault in the markup stops nothing.
_SETTINGS = {
    **dict.fromkeys(("file_insertion_enabled", "raw_enabled", "embed_stylesheet"), False),
    **dict.fromkeys(("doctitle_xform", "docinfo_xform", "warning_stream"), False),
    **{"_disable_config": True, "report_level": 5, "halt_level": 5, "math_output": "mathjax"},
}
_LEFT_TO_DOCUTILS = re.compile(r"(list-|csv-)?table|image|figure|replace|unicode")
_TABLE_FROM_FILE = re.compile(r'(?s)access deactivated.*"csv-table"')
_BUILD_FIELDS = re.compile(r"\A(\s*:(orphan|tocdepth|no-?search|nocomments):.*\n)+")


def convert(data: bytes, findings: Findings) -> Converted:
    document = _parse(findings.decode(data))
    faults = _settle(document, findings)
    # A function's name is never the document's title.
    level = 1 + any("described" in part["classes"] for part in document.children[:1])
    settings = _SETTINGS | {"initial_header_level": level}
    page = core.publish_from_doctree(document, writer="html5", settings_overrides=settings)
    body = tree.shown(tree.parse(page.decode()), keeps_hidden=True).remove(".colon")
    left_out = [box["left_out"] for box in document.findall(nodes.container) if "left_out" in box]
    names = ", ".join(sorted(set(left_out)))
    if not (tree.has_prose(body) or body.select_one("img, wiki-raw")):
        why = f"has nothing but directives that take their text from elsewhere ({names})"
        return Converted("", why_empty=why if names else "has no text but headings or comments")
    if left_out:
        count = counted(len(left_out), "directive")
        findings.warnings.append(f"has {count} whose content was left out ({names})")
    if faults:
        count = counted(len(faults), "malformed block")
        findings.warnings.append(f"has {count}, kept as written (first at line {faults[0]})")
    return written(body, findings, linked_to=True)


def _parse(text: str) -> nodes.document:
    # docutils has no hook for unknown directives, so each name in the text is made known.
    for name in {name.lower() for name in re.findall(r"(?<![\w.+:-])([\w.+:-]+) ?::(?!\S)", text)}:
        if not _LEFT_TO_DOCUTILS.fullmatch(name):
            directives.register_directive(name, _AnyDirective)
    inliner = states.Inliner()
    inliner.interpreted = lambda _, escaped, name, line: ([_role(name.lower(), escaped)], [])
    # This also bounds what substitutions expand to.
    settings = _SETTINGS | {"line_length_limit": max(10_000, len(text))}
    text = _BUILD_FIELDS.sub(lambda fields: "\n" * fields[0].count("\n"), text)
    parser = rst.Parser(inliner=inliner)
    return core.publish_doctree(text, parser=parser, settings_overrides=settings)


def _settle(document: nodes.document, findings: Findings) -> list[int]:
    """Keeps the text that docutils would drop for a fault, and gives the lines of those."""
    faults = []
    for node in list(document.findall(nodes.Element)):
        if _hides(" ".join(node["classes"])) and findings.withholds("hidden block"):
            node.parent.remove(node)
    for node in list(document.findall(nodes.Element)):
        match node.tagname:
            case "comment":
                findings.comment(node.astext())
                node.clear()
            case "system_message" if _TABLE_FROM_FILE.search(node.astext()):
                node.parent.replace(node, nodes.container(left_out="csv-table"))
            case "system_message":
                source = list(node.findall(nodes.literal_block)) if node["level"] > 2 else []
                faults += [node.get("line", 1)] * len(source)
                node.parent.replace(node, source)
            case "problematic":  # Most often a name from another file.
                words = re.sub(r"(?s)^`?(.*?)`?__?$", r"\1", node.astext())
                node.parent.replace(node, nodes.Text(words))
            case "classifier":
                node[:] = [nodes.Text(f" ({node.astext()})")]
            case "image":  # For either, docutils would open the file.
                node.delattr("scale")
                node.delattr("loading")
            case "reference":
                if isinstance(target := document.ids.get(node.get("named_by")), nodes.section):
                    node[:] = [nodes.Text(target[0].astext())]
    return faults


def _hides(classes: str) -> bool:
    return bool(classes) and tree.hides("div", {"class": classes})


def _role(written: str, escaped: str) -> nodes.Node:
    name, escaped = written.rpartition(":")[2], " ".join(escaped.split())
    titled = re.fullmatch(r"(.+?) ?(?<!\x00)<([^<>]+)>", escaped)
    title, target = map(utils.unescape, titled.groups() if titled else ("", escaped))
    last = target.removesuffix(".rst").removesuffix("/index").rpartition("/")[2]
    words = title or re.sub(r"[-_]+", " ", last)
    if name in ("math", "code", "literal", "samp", ""):
        kind = nodes.math if name == "math" else nodes.literal
        return kind("", utils.unescape(escaped, restore_backslashes=True))
    if name == "download" or (name == "doc" and "://" in target):
        return nodes.reference("", title or target, refuri=quote(target, safe="%/:?#&="))
    if name == "doc" and ":" not in target:
        file = target if target.endswith((".md", ".rst")) else f"{target}.rst"
        return nodes.reference("", words, refuri=quote(file))
    if name in ("ref", "numref", "doc"):
        label = nodes.make_id(target)
        return nodes.reference("", words, refuri=f"#{label}", named_by="" if title else label)
    if name in _NUMBERED:
        return nodes.Text(title or _NUMBERED[name] + target.lstrip("#!"))
    if _CODE_ROLES.fullmatch(written):
        short = target.rpartition(".")[2] if target.startswith("~") else target
        return nodes.literal("", title or short.lstrip("~!") or target)
    return getattr(nodes, _STYLES.get(name, "inline"))("", title or target)


class _AnyDirective(rst.Directive):  # type: ignore[misc]
    """It takes its whole block as content, so that no argument or option can be an error."""

    has_content = True
    content: Any

    def run(self) -> list[nodes.Node]:
        name, (argument, further, options, body) = self.name.lower(), self._parts()
        is_style = bool(re.fullmatch("container|(rst-|css)?class", name))
        option = re.search(r"(?m)^:class: (.*)", "\n".join(self.content).partition("\n\n")[0])
        if not _hides(argument if is_style else option[1] if option else ""):
            return self._nodes(name, argument, further, options, body)
        if not is_style or any(further + body):
            name = "container" if is_style else name
            content = self._nodes(name, argument, further, options, body)
            return [nodes.container("", *content, classes=["hidden"])]
        # Without content, it is meant for the element after it.
        pending = nodes.pending(ClassAttribute, {"class": ["hidden"], "directive": name})
        self.state.document.note_pending(pending)
        return [pending]

    def _nodes(
        self, name: str, argument: str, further: list[str], options: list[Any], body: list[str]
    ) -> list[nodes.Node]:
        rest, whole = further + body, "\n".join([argument, *further, *body]).strip()
        # To docutils alone, `class` names a style.
        if _UNSHOWN.fullmatch(name) or (name == "class" and re.fullmatch("[a-z -]+", whole)):
            return []
        if _FROM_ELSEWHERE.fullmatch(name):
            link = [self._line(f":download:`{argument}`")] if name.endswith("include") else []
            prose = self._parsed(rest) if re.match("auto(?!summary)", name) else []
            return [nodes.container("", *link, left_out=name), *prose]
        if _CODE.fullmatch(name):
            language = argument if "code" in name else name * (name == "mermaid")
            code = whole if name == "parsed-literal" else "\n".join(rest).strip("\n")
            return [*options, nodes.literal_block("", code, classes=[f"lang-{language}"])]
        if name == "math":
            return [nodes.math_block("", whole)]
        if name == "toctree":
            entries = re.findall(r"(?m)^ *(?!self$)([^*\s][^*\n]*)$", whole)
            return [*options, *self._parsed([f"- :doc:`{entry}`" for entry in entries])]
        if _WRAPPERS.fullmatch(name):
            return [*options, *self._parsed(rest)]
        if _DESCRIBED.fullmatch(name) and argument:
            signatures = re.sub(r"\\\n\s*", "", "\n".join([argument, *further])).splitlines()
            return [_described(name, signatures, [*options, *self._parsed(body)])]
        return self._labelled(name, argument, rest, options)

    def _parts(self) -> tuple[str, list[str], list[nodes.Node], list[str]]:
        """The argument, the lines right under it, the options that say something, and the body."""
        lines, gap = list(self.content), self.content_offset - self.lineno
        end = [*map(str.strip, lines), ""].index("") if gap <= 0 else 0
        head, *pairs = re.split(r"(?m)^:([\w-]+):(?!\S)", "\n".join(lines[:end]))
        options: list[nodes.Node] = []
        for key, value in zip(pairs[::2], pairs[1::2], strict=True):
            if value.strip() and not _LAYOUT.fullmatch(key):
                label = "" if key in ("caption", "synopsis") else f"{key.capitalize()}: "
                options.append(self._line(label + value.strip()))
        further = head.splitlines()
        return further.pop(0) if gap < 0 and further else "", further, options, lines[end:]

    def _labelled(self, name: str, argument: str, rest: list[str], options: list[Any]) -> list[Any]:
        label = _LABELS.get(name, name.replace("-", " ").capitalize())
        if _TITLED.fullmatch(name):
            label, argument = argument, ""
        elif label.endswith(("version", "for")):
            version, _, argument = argument.partition(" ")
            label = f"{label} {version}"
        parts = [*self._parsed([argument.strip(), *rest]), *options]
        title = nodes.strong("", "", *self._line(label))
        if parts and isinstance(parts[0], nodes.paragraph):
            parts[0][:0] = [title, nodes.Text(": ")]
        elif label != "Footnotes":
            parts.insert(0, nodes.paragraph("", "", title))
        return parts if name == "rubric" else [nodes.block_quote("", *parts)]

    def _line(self, text: str) -> nodes.paragraph:
        return nodes.paragraph("", "", *self.state.inline_text(text, self.lineno)[0])

    def _parsed(self, lines: list[str]) -> list[nodes.Node]:
        holder = nodes.Element()
        self.state.nested_parse(type(self.content)(lines, "source"), self.content_offset, holder)
        return list(holder.children)


def _described(kind: str, signatures: list[str], body: list[nodes.Node]) -> nodes.Node:
    """A section for a function, a class or the like."""
    called = re.search(r"([\w.:]+) ?\(", signatures[0])
    name = called[1] if called else signatures[0]
    name = f"{kind[5:].upper()} {signatures[0]}" if kind.startswith("http:") else name
    for member in (part[0][0] for part in body if isinstance(part, nodes.section)):
        member.insert(0, nodes.Text(f"{name}." if member.astext().isidentifier() else ""))
    shown = [nodes.paragraph("", "", nodes.literal("", s)) for s in signatures if s not in name]
    title = nodes.title("", "", nodes.literal("", name))
    return nodes.section("", title, *shown, *body, classes=["described"])
