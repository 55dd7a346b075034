"""Reading reStructuredText, with Sphinx's additions but without running Sphinx."""

from docutils import nodes

from wiki_build.readers import markup
from wiki_build.readers.interface import Converted
from wiki_build.readers.rst.blocks import blocks_of
from wiki_build.readers.rst.directives import Elsewhere
from wiki_build.readers.rst.parsing import is_unparsed, parse
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.text.phrases import counted


def convert(data: bytes) -> Converted:
    text, guess = decode(data)
    tree = parse(text)
    elsewhere = list(tree.findall(Elsewhere))
    names = ", ".join(sorted({node["directive"] for node in elsewhere}))
    if not _has_content(tree):
        why = f"has nothing but directives that take their text from elsewhere ({names})"
        return Converted("", why_empty=why if elsewhere else "has no text but headings or comments")
    warnings = list(guess_warnings(guess))
    if elsewhere:
        count = counted(len(elsewhere), "directive")
        warnings.append(f"has {count} whose content was left out ({names})")
    if faults := list(tree.findall(is_unparsed)):
        count = counted(len(faults), "malformed block")
        warnings.append(f"has {count}, kept as written (first at line {faults[0].get('line', 1)})")
    return Converted(markup.document(blocks_of(tree, 1)), tuple(warnings))


def _has_content(node: nodes.Element) -> bool:
    if isinstance(node, nodes.document | nodes.section):
        return any(map(_has_content, node.children))
    if isinstance(node, nodes.system_message):
        return is_unparsed(node)
    return not isinstance(node, nodes.Invisible | nodes.title | nodes.transition | Elsewhere)
