"""HTML as Markdown. Pages, books, reStructuredText and mail all end here."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote, unquote
from urllib.request import DataHandler, Request

from PIL import Image
from turbohtml import Element, Markdown, Text

from wiki_build.readers import markup
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted, figure_address
from wiki_build.readers.web import tree
from wiki_build.readers.web.tree import HEADINGS, made, rename, text_of
from wiki_build.text.language import one_line
from wiki_build.text.markup import loose_key
from wiki_build.text.typography import as_read

# The bytes of a picture that the file holds under an address, such as a mail's `cid:logo`.
Pictures = Callable[[str], bytes | None]

# Unicode keeps these for a program's own use. They pass the library's escaping, which knows
# nothing of a wiki's syntax and puts a backslash into snake_case.
_ESCAPED, _UNDERSCORE, _AFTER_NOTE = "\ufdd0", "\ufdd1", "\ufdd2"
_WIKI_SYNTAX = re.compile(r"%(?=%)|=(?==\S)|\$(?=[^\s\d])|(?<!\S)\^(?=[\w-]+\s*$)|\{(?=#)|^:(?=::)")
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1a\u00ad\u200b\u2060\ufeff\ufdd0-\ufdd2]")
_KINDS = "note|tip|hint|warning|caution|important|danger|attention"
_BOXES = (
    f":is(div, aside, figure):is(.{_KINDS.replace('|', ', .')}, .admonition, .admonitionblock,"
    ".callout, .markdown-alert, .notecard, .confluence-information-macro, aside):not(:has(h1, h2))"
)
_TITLES = "dt, summary, legend, p.title, div.title, p.rubric, p[class$=-title]"
_TICKS = (
    "input:is([type=checkbox], [type=radio]), .checkbox-on, .checkbox-off, .inline-task-list > li"
)
_TASKS = {"☑": "[x] ", "☐": "[ ] "}
_PLACES = "section, .section, dt, table, figure, span:empty, a:empty, a[name]"
# Numbered by a program, for an index or for scripts.
_GENERATED = re.compile(r"index-.*|(id[mp]?|cb|_Hlk|OLE_LINK)[\d.-]+|[0-9a-f-]{32,36}")
_OPTIONS = Markdown(
    links=Markdown.Links(autolink=False),
    inline=Markdown.Inline(quote_open="“", quote_close="”"),
    converters={
        "wiki-raw": lambda element, _: element.attr("markdown") or "",
        "table": lambda element, _: element.attr("markdown") or "",
        "wiki-note": lambda element, _: f"[^{element.attr('label')}]{_AFTER_NOTE}",
        "sup": lambda _, inner: inner and f"<sup>{inner}</sup>",
        "sub": lambda _, inner: inner and f"<sub>{inner}</sub>",
        "rt": lambda _, inner: f"({inner})",
    },
)


def convert_html(text: str, findings: Findings, pictures: Pictures = lambda _: None) -> Converted:
    """All that it shows, with no search for an article."""
    return written(tree.shown(tree.parse(text), findings.keeps_hidden), findings, pictures)


def written(
    root: Element, findings: Findings, pictures: Pictures = lambda _: None, linked_to: bool = False
) -> Converted:
    """Of a tree from `tree.shown`. `linked_to` keeps the anchors that other files may use."""
    findings.count("hidden passage", len(root.select("wiki-hidden")))
    root = Element("div", None, list(root.remove("wiki-hidden")))
    notes = tree.take_footnotes(root)
    whole = Element("div", None, [root, *notes.values()])
    figures = _settle_pictures(whole, pictures)
    _settle_blocks(whole)
    own_text = whole.to_text()
    _settle_links(whole, root, linked_to)
    for text in tree.texts(whole):
        text.data = _INVISIBLE.sub("", text.data).replace("\xa0", " ")
        if not text.closest("pre, code, kbd, samp"):
            line = _WIKI_SYNTAX.sub(rf"\g<0>{_ESCAPED}", one_line(f"|{text.data}|")[1:-1])
            text.data = re.sub(r"(?<=[^\W_])_(?=[^\W_])", _UNDERSCORE, line)
    for table in whole.select("table"):
        _settle_table(table)
    blocks = [_markdown(root)]
    for label, note in notes.items():
        blocks.append(f"[^{label}]: {markup.list_item('    ', _markdown(note)).lstrip()}")
    return Converted(markup.document(blocks), own_text=own_text, figures=figures)


def _markdown(element: Element) -> str:
    text = re.sub(f"(.){_ESCAPED}|{_AFTER_NOTE}([(:])", r"\\\1\2", element.to_markdown(_OPTIONS))
    text = re.sub(r"(?m)^([ >]*[-*] )([☑☐]) ", lambda m: m[1] + _TASKS[m[2]], text)
    return text.replace(_UNDERSCORE, "_").replace(_AFTER_NOTE, "")


def figure_of(picture: bytes, figures: dict[str, bytes]) -> str:
    """Adds it and gives its address, unless it is an icon or of a kind that is not shown."""
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(picture), formats=("PNG", "JPEG", "GIF", "WEBP"))
        if max(image.size) > 48 and min(image.size) > 8:
            kind = (image.format or "").lower().replace("mpo", "jpg").replace("jpeg", "jpg")
            figures[address := figure_address(picture, kind)] = picture
            return address
    return ""


def _settle_pictures(root: Element, pictures: Pictures) -> dict[str, bytes]:
    figures: dict[str, bytes] = {}
    for image in root.select("img"):
        source, alt = (image.attr("src") or "").strip(), one_line(image.attr("alt") or "")
        alt = "" if re.fullmatch(r"\S+\.\w{3,4}|(?i:image|cover|img)", alt) else alt
        picture = pictures(source)
        if source.lower().startswith("data:"):
            with suppress(ValueError):
                picture = DataHandler().data_open(Request(source)).read()
        if picture is not None or re.match(r"(?i)(data|cid|blob|figure):", source):
            source = figure_of(picture or b"", figures)
        is_shown = source and not re.search("emoji|emoticon|smiley", image.attr("class") or "")
        shown = made("img", src=_address(source), alt=alt) if is_shown else Text(alt)
        image.replace_with(shown)
    return figures


def _address(address: str) -> str:
    return re.sub(r"[\s()<>\[\]\\\"|`]|%(?=%)", lambda special: quote(special[0]), address)


def _settle_blocks(root: Element) -> None:
    """What the library would write as plain text, or run together."""
    # DocBook sets an icon beside a note with a table.
    root.remove(f":is({_BOXES}) > table td[rowspan]:has(> img)")
    for table in root.select("table"):
        for part in _found(table, ". | * | */tr | */tr/*") if _is_layout(table) else ():
            part.tag = "div"
    for box in root.select(_BOXES):
        kind = re.search(rf"(?<![a-z])({_KINDS})(?![a-z])", box.attr("class") or "")
        if 0 < len(text_of(box)) < 3000 and not box.closest("blockquote"):
            box.tag, has_title = "blockquote", box.select_one(f"{_TITLES}, {HEADINGS}")
            if kind and not has_title and not text_of(box).lower().startswith(kind[1]):
                box.insert(0, Element("p", None, [made("b", kind[1].capitalize())]))
    for title in root.select(f":is({_TITLES}):not(:has(p, div, pre, b, strong, {HEADINGS}))"):
        title.wrap_children(Element("code" if title.has_class("sig") else "b"))
    for heading in root.select(HEADINGS):
        if len(text_of(heading)) > 300:  # Its tag was left open, or only made the text large.
            if len(heading[0].text) < 300:
                heading[0].wrap(Element(heading.tag))
            heading.tag = "div"
    for box in root.select(_TICKS):
        is_on = box.matches("[checked], .checkbox-on, .checked")
        box.insert(0, Text("☑ " if is_on else "☐ "))
        box.tag = "li" if box.tag == "li" else "span"
    for field in root.select(
        "input[value]:is(:not([type]), [type=text], [type=number], [type=date])"
    ):
        field.replace_with(Text(f" {field.attr('value')} "))
    rename(root, "center, form, fieldset, legend, textarea, noscript, hgroup", "div")
    rename(root, "tt", "code")
    rename(root, "code:not(pre *):has(sup, sub, del, s, strike)", "span")
    # Code has no marks, but 10⁶ must not become 106.
    for mark in reversed(root.select("pre :is(sup, sub, del, s, strike)")):
        is_shifted = mark.tag in ("sup", "sub")
        text = (
            as_read(f"<{mark.tag}>{mark.text}</{mark.tag}>") if is_shifted else f"~~{mark.text}~~"
        )
        mark.replace_with(Text(text * bool(mark.text)))
    # Two breaks part paragraphs, and one at the edge of a block does nothing.
    for side in ("preceding", "following"):
        near = f"{side}-sibling::node()[self::* or normalize-space()][1]"
        for gap in _found(
            root, f".//br[not(ancestor::pre)][not({near}[not(self::br or self::div)])]"
        ):
            gap.tag = "div"
    # The library would keep so deep a list as HTML.
    rename(root, f"{':is(li, blockquote) ' * 12}:is(ul, ol, li, blockquote)", "div")


def _found(root: Element, path: str) -> list[Element]:
    return [node for node in root.xpath_iter(path) if isinstance(node, Element)]


def _settle_links(whole: Element, root: Element, linked_to: bool) -> None:
    """Anchors get a line above the block that they name, where no quote takes them in."""
    anchors, wanted = tree.by_anchor(root), set()
    for link in whole.select("a"):
        address = re.sub(r"[\t\n\r]", "", link.attr("href") or "").strip()
        wanted.add(name := unquote(address[1:]) if address.startswith("#") else None)
        leads_nowhere = re.match(
            r"(?i)(javascript|vbscript|data|blob|about|cid|figure):|$", address
        )
        is_card = link.select_one(f"{HEADINGS}, p, pre, li, table")
        is_empty = not (link.text.strip() or link.select_one("img, wiki-raw"))
        if leads_nowhere or is_card or is_empty or (name is not None and name not in anchors):
            link.tag = "span"
        link.attrs["href"] = _address(address)
        link.attrs.pop("title", None)
    headings = [loose_key(heading.text) for heading in root.select(HEADINGS)]
    unique = {key for key in headings if headings.count(key) == 1}
    for name, element in reversed(anchors.items()):
        is_place = element.matches(_PLACES) or element.closest(HEADINGS)
        is_used = name in wanted or (linked_to and is_place and not _GENERATED.fullmatch(name))
        is_own = loose_key(name) in unique and loose_key(element.text).startswith(loose_key(name))
        if is_used and loose_key(name) and not is_own:
            blocks = f"p, dt, pre, ul, ol, table, blockquote, {HEADINGS}"
            outer = [e for e in element.ancestors if isinstance(e, Element) and e.matches(blocks)]
            safe = re.sub(r"[^\w.:-]", "-", name)
            mark = made("wiki-raw", markdown=f'<a id="{safe}"></a>')
            [element, *outer][-1].insert_before(Element("p", None, [mark]))


def _rows(table: Element) -> list[list[Element]]:
    return [_found(row, "td | th") for row in _found(table, "*/tr[td | th]")]


def _is_layout(table: Element) -> bool:
    rows = _rows(table)
    if len(rows) < 2 or table.matches("[role=presentation], table table"):
        return True
    if all(len(row) == 1 for row in rows):
        return True
    cells = [cell for row in rows for cell in row]
    is_grid = len(rows) > 2 and len(set(map(len, rows))) == 1
    has_blocks = table.select_one(f"table, {HEADINGS}") or any(len(c.text) > 2000 for c in cells)
    is_headed = any(cell.tag == "th" for cell in cells)
    return not is_headed and bool(table.select_one("h1, h2") or (has_blocks and not is_grid))


def _settle_table(table: Element) -> None:
    """The library keeps a table with spanning cells as HTML, and never cuts a long one."""
    for caption in table.select("caption"):
        table.insert_before(Element("p", None, list(caption)))
    rename(table, HEADINGS, "p")
    rename(table, "pre, blockquote", "div")
    rows = _rows(table.remove("hr"))
    for cell in (cell for row in rows for cell in row):
        lines = _markdown(Element("div", None, list(cell))).split("\n")
        cell.text = "<br>".join(
            filter(
                None, (re.sub(r"^\\(?=[-+#>])", "", re.sub(r"^- ", "• ", s.strip())) for s in lines)
            )
        )
    grid, top = table.rows(), 0
    # A spanning cell is repeated, so that each row is true alone, unless it fills its row.
    grid = [
        line[:1] if len(row) == 1 and len(set(line)) == 1 else line
        for row, line in zip(rows, filter(None, grid), strict=False)
    ]
    while top < min(len(rows) - 1, 3) and all(
        c.matches("th, thead *") or not c.text for c in rows[top]
    ):
        top += 1
    # Most authors mark no header, so the first row is one unless it looks like data.
    is_data = any(
        c.tag == "th" or re.search(r"^[-+$€£¥]?[\d.,]+%?$|[:：]$|.{60}", c.text) for c in rows[0]
    )
    top = top or int(not is_data)
    columns = range(max(map(len, grid)))
    header = [
        " / ".join(dict.fromkeys(line[i] for line in grid[:top] if any(line[i : i + 1])))
        for i in columns
    ]
    parts = [part for _, part in markup.tables(header, [line for line in grid[top:] if any(line)])]
    table.clear()
    table.attrs["markdown"] = "\n\n".join(parts or [" ".join(header)])
