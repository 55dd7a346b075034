"""From text to docutils' tree. No other file and no address is read."""

import re

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import states
from docutils.transforms import references

from wiki_build.readers.rst.registry import register_directives
from wiki_build.readers.rst.roles import interpreted

_NEVER = 5
_ERROR = 3
# Without DanglingReferences, so that a name from another file keeps its words.
_TRANSFORMS = (
    references.Substitutions,
    references.PropagateTargets,
    references.AnonymousHyperlinks,
    references.IndirectHyperlinks,
    references.Footnotes,
    references.ExternalTargets,
    references.InternalTargets,
)
_BUILD_FIELDS = re.compile(r"\A(?:\s*:(?:orphan|tocdepth|no-?search|nocomments):.*\n)+")


def parse(text: str) -> nodes.document:
    # The defaults alone, and no docutils.conf.
    settings = frontend.get_default_settings(rst.Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = _NEVER
    settings.warning_stream = False
    # This also bounds what substitutions expand to.
    longest = max(len(line.expandtabs()) for line in text.split("\n"))
    settings.line_length_limit = max(settings.line_length_limit, longest)
    tree = utils.new_document("source", settings)

    register_directives(text)
    # docutils' inliner finds its patterns in its own class, and so cannot be subclassed.
    inliner = states.Inliner()
    inliner.interpreted = interpreted
    rst.Parser(inliner=inliner).parse(
        _BUILD_FIELDS.sub(lambda m: "\n" * m[0].count("\n"), text), tree
    )
    tree.transformer.add_transforms(_TRANSFORMS)
    tree.transformer.apply_transforms()
    return tree


def is_unparsed(node: nodes.Node) -> bool:
    """Whether it is an error that holds text which is nowhere else in the tree."""
    return (
        isinstance(node, nodes.system_message)
        and node["level"] >= _ERROR
        and node.next_node(nodes.literal_block) is not None
    )
