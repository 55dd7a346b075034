"""The comments of reStructuredText. No parser shows them, so the text stays as it is."""

import re

from docutils import nodes

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.rst.parsing import parse
from wiki_build.sources.decode import decode

# Two dots that open no directive, target, footnote or substitution.
_COMMENT = re.compile(r"(?<!\S)\.\.(?!\S)(?! +(?:[\w.:+-]+ ?::(?!\S)|[_\[|]))")


def without_hidden(data: bytes, findings: Findings) -> bytes:
    text, _ = decode(data)
    for comment in parse(text).findall(nodes.comment) if _COMMENT.search(text) else ():
        findings.comment(comment.astext())
    return data
