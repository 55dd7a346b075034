"""Reading reStructuredText, through docutils' HTML."""

import re
from dataclasses import replace

from docutils import core, nodes
from docutils.parsers import rst
from docutils.parsers.rst import directives, states

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.web import sphinx, tree
from wiki_build.readers.web.writing import written
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.text.phrases import counted

# No other file is read, and a fault in the markup stops nothing.
_SETTINGS = {
    **dict.fromkeys(("file_insertion_enabled", "raw_enabled", "embed_stylesheet"), False),
    **dict.fromkeys(("doctitle_xform", "docinfo_xform", "warning_stream"), False),
    **{"_disable_config": True, "report_level": 5, "halt_level": 5, "math_output": "mathjax"},
}
_LEFT_TO_DOCUTILS = re.compile(r"(list-|csv-)?table|image|figure|replace|unicode")
_BUILD_FIELDS = re.compile(r"\A(\s*:(orphan|tocdepth|no-?search|nocomments):.*\n)+")


def convert(data: bytes, findings: Findings) -> Converted:
    text, guess = decode(data)
    document, warnings = _parse(text), list(guess_warnings(guess))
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
        warnings.append(f"has {count} whose content was left out ({names})")
    if faults:
        count = counted(len(faults), "malformed block")
        warnings.append(f"has {count}, kept as written (first at line {faults[0]})")
    return replace(written(body, findings, linked_to=True), warnings=tuple(warnings))


def _parse(text: str) -> nodes.document:
    # docutils has no hook for unknown directives, so each name in the text is made known.
    for name in {name.lower() for name in re.findall(r"(?<![\w.+:-])([\w.+:-]+) ?::(?!\S)", text)}:
        if not _LEFT_TO_DOCUTILS.fullmatch(name):
            directives.register_directive(name, sphinx.AnyDirective)
    inliner = states.Inliner()
    inliner.interpreted = lambda _, escaped, role, line: ([sphinx.role(role.lower(), escaped)], [])
    # This also bounds what substitutions expand to.
    settings = _SETTINGS | {"line_length_limit": max(10_000, len(text))}
    text = _BUILD_FIELDS.sub(lambda fields: "\n" * fields[0].count("\n"), text)
    return core.publish_doctree(
        text, parser=rst.Parser(inliner=inliner), settings_overrides=settings
    )


def _settle(document: nodes.document, findings: Findings) -> list[int]:
    """Keeps the text that docutils would drop for a fault, and gives the lines of those."""
    faults = []
    for node in list(document.findall(nodes.Element)):
        match node.tagname:
            case "comment":
                findings.comment(node.astext())
                node.clear()
            case "system_message" if re.search(
                r'(?s)access deactivated.*"csv-table"', node.astext()
            ):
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
            case "reference" if isinstance(
                to := document.ids.get(node.get("named_by")), nodes.section
            ):
                node[:] = [nodes.Text(to[0].astext())]
    return faults
