"""Reading a Word document. Its XML is made plain, and mammoth turns that into HTML."""

import io
import zipfile
from collections import Counter

import mammoth
from lxml import etree

from wiki_build.readers import markup
from wiki_build.readers.archives import open_archive
from wiki_build.readers.docx import parts
from wiki_build.readers.docx.content import settle_content
from wiki_build.readers.docx.numbering import Numbering
from wiki_build.readers.docx.parts import W
from wiki_build.readers.docx.roles import STYLE_MAP, assign_roles
from wiki_build.readers.docx.styles import Styles
from wiki_build.readers.html import tree
from wiki_build.readers.html.code import settle_code
from wiki_build.readers.html.formulas import make_formula
from wiki_build.readers.html.parsing import parse
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.writing import markdown_blocks
from wiki_build.readers.interface import Converted, UnreadableError

_KIND = "a Word document"


def convert(data: bytes) -> Converted:
    left_out: Counter[str] = Counter()
    plain, has_title = _made_plain(open_archive(data, _KIND), left_out)
    result = mammoth.convert_to_html(
        plain,
        style_map=STYLE_MAP,
        include_default_style_map=False,
        include_embedded_style_map=False,
    )
    root = parse(result.value)
    _settle(root)
    heading = tree.first(root, "h1")
    title = tree.heading_text(heading) if has_title and heading is not None else ""
    markdown = markup.document(markdown_blocks(root), title=title)
    warnings = tuple(
        f"has {what} that were left out ({count})" for what, count in left_out.items() if count
    )
    why_empty = "has no text. If it holds scans, run OCR on it first."
    return Converted(markdown, warnings, "" if markdown else why_empty)


def _made_plain(archive: zipfile.ZipFile, left_out: Counter[str]) -> tuple[io.BytesIO, bool]:
    """A Word file with only the text and the notes, and whether it has a title."""
    main = parts.related(archive, "").get("officeDocument", "word/document.xml")
    document = parts.read_part(archive, main)
    if document.tag != f"{W}document":
        raise UnreadableError(f"is not {_KIND}. Give it its true extension, or save it as docx.")
    paths = parts.related(archive, main)

    def part(kind: str) -> tuple[str, Element]:
        path = paths.get(kind, f"word/{kind}.xml")
        return path, parts.read_part(archive, path)

    styles = Styles(part("styles")[1])
    numbering = Numbering(part("numbering")[1], styles)
    texts = {"document": (main, document)} | {k: part(k) for k in ("footnotes", "endnotes")}
    plain, titles = io.BytesIO(), []
    with zipfile.ZipFile(plain, "w") as written:
        for kind, (path, root) in texts.items():
            settle_content(root, left_out)
            titles.append(assign_roles(root, styles, numbering))
            written.writestr(f"word/{kind}.xml", etree.tostring(root))
            links = parts.read_part(archive, parts.relationships_path(path))
            links[:] = [link for link in links if link.get("Type", "").endswith("/hyperlink")]
            written.writestr(f"word/_rels/{kind}.xml.rels", etree.tostring(links))
    return plain, bool(titles[0])


def _settle(root: Element) -> None:
    for span in list(root.iter("span")):
        if span.get("class") == "number":
            if (item := tree.enclosing(span, "li")) is not None:
                item.set("value", tree.text_of(span))
            tree.drop(span)
        else:
            make_formula(span, tree.text_of(span), is_display=span.get("class") == "display")
    for block in root.iter("pre"):
        etree.strip_tags(block, "code")
    settle_code(root)
    for block in root.iter("pre"):
        block.text = "\n".join(line.rstrip() for line in block.text.split("\n"))
