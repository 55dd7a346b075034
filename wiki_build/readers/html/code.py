"""Code blocks, without the highlighting and the line numbers, and with their language."""

import re
from itertools import islice

from lxml import etree

from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element

_LINE_NUMBERS = (
    r"linenos?|linenodiv|lnt?|gutter|rouge-gutter|line-?number|line-numbers-(?:rows|wrapper)"
    r"|hljs-ln-numbers|blob-num|pre-numbering|code-snippet__line-index|crayon-nums"
    r"|react-syntax-highlighter-line-number"
)
_LANGUAGE = re.compile(
    r"(?:(?<!\S)(?:language-|lang-|highlight-(?:source-|text-)?|mw-highlight-lang-|src-)"
    r"|brush:\s*|sourceCode (?:numberSource )?|^highlight (?=\w+$))([\w+#]+)"
)
_NO_LANGUAGE = tree.words_of("default none text plain plaintext nohighlight undefined auto line")
_LINE_OF_TABLE = "td[contains(@class, 'blob-code') or contains(@class, 'hljs-ln-code')]"


def settle_code(root: Element) -> None:
    """Leaves each block as a `pre` with only text, and its language in `lang`."""
    for element in root.iter("xmp", "listing", "plaintext"):
        element.tag = "pre"
    for table in list(root.iter("table")):
        _unnumber(table)
    for numbers in tree.with_class(root, _LINE_NUMBERS):
        is_in_code = tree.is_within(numbers, "pre") or numbers.tag in ("ul", "div")
        if is_in_code and re.fullmatch(r"[\d\s.:]*", tree.text_of(numbers)):
            tree.become(numbers, "span")
    for code in root.xpath("//code[not(ancestor::pre)][br or div]"):
        if not _has_text_beside(code):
            code.tag = "pre"
    for block in root.xpath("//pre[not(ancestor::pre)]"):
        tree.become(block, "pre", _code_in(block), lang=_language(block))


def _unnumber(table: Element) -> None:
    """A table of line numbers beside code becomes the code."""
    rows = table.xpath("tr | tbody/tr")
    if rows and all(row.xpath(_LINE_OF_TABLE) for row in rows):
        lines = (_code_in(row.xpath(_LINE_OF_TABLE)[0]).strip("\n") for row in rows)
        tree.become(table, "pre", "\n".join(lines), **{"class": table.get("class", "")})
    elif len(rows) == 1 and len(rows[0]) == 2 and tree.has(rows[0][1], "pre", "code"):
        numbers, code = rows[0]
        is_named = tree.with_class(numbers, _LINE_NUMBERS) or tree.has(numbers, "pre")
        if is_named and re.fullmatch(r"[\d\s]+", tree.text_of(numbers)):
            language = _language(code)
            tree.become(table, "pre", _code_in(code), **{"class": f"language-{language}"})


def _has_text_beside(element: Element) -> bool:
    parent = element.getparent()
    return len(parent) > 1 or bool(f"{parent.text or ''}{element.tail or ''}".strip())


def _code_in(block: Element) -> str:
    tree.spell_marks(block)
    pieces = [""]
    # Some editors write each line as a `code` of its own.
    is_by_line = len(block.findall("code")) > 1 and not block.xpath("text()")
    lines = tree.BLOCKS | {"code"} if is_by_line else tree.BLOCKS
    for event, element in etree.iterwalk(block, events=("start", "end")):
        text = element.text if event == "start" else element is not block and element.tail
        is_broken = pieces[-1].endswith("\n") or (text or "").startswith("\n")
        if (element.tag == "br" and event == "start") or (element.tag in lines and not is_broken):
            pieces.append("\n")
        if text:
            pieces.append(text)
    return "".join(pieces).replace("\xa0", " ").replace("\u200b", "").rstrip()


def _language(block: Element) -> str:
    inner = islice(block.iterdescendants("code"), 1)
    for element in (*inner, *islice(tree.lineage(block), 5)):
        written = f"{element.get('class', '')} {element.get('data-syntaxhighlighter-params', '')}"
        found = _LANGUAGE.search(written.strip())
        name = element.get("data-lang") or element.get("data-language") or (found and found[1])
        if name and element.tag not in ("body", "html"):
            return "" if name.lower() in _NO_LANGUAGE else str(name).lower()
    return ""
