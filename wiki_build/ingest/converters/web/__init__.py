"""HTML as Markdown. Web pages, books, reStructuredText and mail all end here, by way of `tree`.

Tables are written here, since the library keeps one with spanning cells as HTML, and cuts no long
one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby, zip_longest
from typing import cast
from urllib.parse import quote, unquote
from urllib.request import DataHandler, Request

from turbohtml import Element, Markdown, Text

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.web import tree
from wiki_build.ingest.converters.web.tree import HEADINGS, found, made, rename, text_of
from wiki_build.text.language import one_line
from wiki_build.text.markup import as_read, loose_key

# A figure, a label or a sentence.
_NO_HEADER = re.compile(r"^(?!(19|20)\d\d$)[-+$€£¥]?[\d.,]+%?$|[:：]$|.{60}")
# The bytes of a picture that the file holds under an address, such as a mail's `cid:logo`.
Pictures = Callable[[str], bytes | None]

# The library's escaping knows nothing of a wiki's syntax, and puts a backslash into snake_case and
# 4.3. These follow a character that is to have one, or none. Beyond ASCII, they would make the
# library write the emphasis around them as tags, which only the end of a note needs.
_ESCAPED, _UNESCAPED, _AFTER_NOTE = "\x01", "\x02", "\ufdd2"
_WIKI_SYNTAX = re.compile(r"%(?=%)|=(?==\S)|\$(?=[^\s\d])|(?<!\S)\^(?=[\w-]+\s*$)|\{(?=#)")
_HARMLESS = re.compile(r"(?<=[^\W_])_(?=[^\W_])|(?<=\d)[.)](?=\S)")
# A backslash that a cell does not need, since no block can open there.
_KEPT_FROM_OPENING = re.compile(r"(?m)^(\d*)\\(?=[-+#>.)])")
_NOWHERE = re.compile(r"(?i)(javascript|vbscript|data|blob|about|cid|figure):|$")
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1a\u00ad\u200b\u2060\ufeff\ufdd0-\ufdd2]")
_KINDS = "note|tip|hint|warning|caution|important|danger|attention"
_BOXES = (
    f":is(div, aside, figure):is(.{_KINDS.replace('|', ', .')}, .admonition, .admonitionblock,"
    ".callout, .markdown-alert, .notecard, .confluence-information-macro, aside):not(:has(h1, h2))"
)
_BLOCKS = f"div, section, article, main, dl, dd, p, ul, ol, blockquote, {HEADINGS}"
_TITLES = "dt, summary, legend, p.title, div.title, p.rubric, p[class$=-title]"
_TICKS = (
    "input:is([type=checkbox], [type=radio]), .checkbox-on, .checkbox-off, .inline-task-list > li"
)
_OPENING = (
    "self::*[not(p | div | pre | ul | ol | dl | table | blockquote)]"
    " | self::*[not(text()[normalize-space()])]/*[1][self::p]"
)
_FIELDS = "input[value]:is(:not([type]), [type=text], [type=number], [type=date])"
# By a list's `type`. docutils and Asciidoctor have these names as classes.
_COUNTING = {"a": "loweralpha", "A": "upperalpha", "i": "lowerroman", "I": "upperroman"}
_TASKS = {"☑": "[x] ", "☒": "[x] ", "☐": "[ ] "}
_PLACES = "section, .section, dt, table, figure, span:empty, a:empty, a[name]"
# Numbered by a program, for an index or for scripts.
_GENERATED = re.compile(r"index-.*|(id[mp]?|cb|_Hlk|OLE_LINK)[\d.-]+|[0-9a-f-]{32,36}")
_NOTE_MARK = re.compile(r"[\[(（〔]?\s*((?:note |注 ?)?\d{1,4}|[a-z]|[*†‡§①-⑳]{1,3})[\])）〕.]?")
_NOTE_NAME = re.compile(r"(?i)(foot|end|rear)note|noteref|cite[_-]note|(?<![a-z])(fn|ftn|edn)")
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
    findings.withheld["hidden passage"] += len(root.select("wiki-hidden"))
    root = Element("div", None, list(root.remove("wiki-hidden")))
    notes = _take_footnotes(root)
    whole = Element("div", None, [root, *notes.values()])
    _settle_pictures(whole, findings, pictures)
    _label_items(whole)
    _settle_blocks(whole)
    own_text = whole.to_text()
    _settle_links(whole, root, linked_to)
    for text in tree.texts(whole):
        text.data = _INVISIBLE.sub("", text.data).replace("\xa0", " ")
        if not text.closest("pre, code, kbd, samp"):
            line = _WIKI_SYNTAX.sub(rf"\g<0>{_ESCAPED}", one_line(f"|{text.data}|")[1:-1])
            text.data = _HARMLESS.sub(rf"\g<0>{_UNESCAPED}", line)
    for table in whole.select("table"):
        _write_table(table)
    blocks = list(_blocks(root))
    for label, note in notes.items():
        blocks.append(f"[^{label}]: {interface.list_item('    ', _markdown(note)).lstrip()}")
    return Converted(interface.document(blocks), own_text=own_text)


def _blocks(parent: Element) -> Iterator[str]:
    """One by one, since the library writes all emphasis as tags if one place needs them."""
    for is_block, run in groupby(list(parent), lambda node: node.matches(_BLOCKS)):
        for part in cast(list[Element], run) if is_block else [Element("div", None, list(run))]:
            is_holder = is_block and part.matches("div, section, article, main, dl, dd")
            yield from _blocks(part) if is_holder else [_markdown(part)]


def _markdown(element: Element) -> str:
    text = re.sub(rf"\\?(.){_UNESCAPED}", r"\1", element.to_markdown(_OPTIONS))
    text = re.sub(f"(.){_ESCAPED}|{_AFTER_NOTE}([(:])|^(:)", r"\\\1\2\3", text)
    text = re.sub(r"(?m)^([ >]*[-*] )([☑☒☐]) ", lambda m: m[1] + _TASKS[m[2]], text)
    return text.replace(_AFTER_NOTE, "")


def _settle_pictures(root: Element, findings: Findings, pictures: Pictures) -> None:
    uses = Counter(image.attr("src") for image in root.select("img"))
    for image in root.select("img"):
        source, alt = (image.attr("src") or "").strip(), one_line(image.attr("alt") or "")
        alt = "" if re.fullmatch(r"\S+\.\w{3,4}|(?i:image|cover|img)", alt) else alt
        picture = pictures(source)
        if source.lower().startswith("data:"):
            with suppress(ValueError):
                picture = DataHandler().data_open(Request(source)).read()
        if picture is not None or re.match(r"(?i)(data|cid|blob|figure):", source):
            is_ornament = uses[image.attr("src")] > 3
            source = findings.figure(picture) if picture and not is_ornament else ""
        is_shown = source and not re.search("emoji|emoticon|smiley", image.attr("class") or "")
        shown = made("img", src=_address(source), alt=alt) if is_shown else Text(alt)
        image.replace_with(shown)


def _address(address: str) -> str:
    return re.sub(r"[\s()<>\[\]\\\"|`]|%(?=%)", lambda special: quote(special[0]), address)


def _label_items(root: Element) -> None:
    """Markdown counts neither in letters nor down, and a text may refer to its item b."""
    for listed in root.select("ol"):
        named = next(filter(listed.has_class, _COUNTING.values()), "")
        style, items = _COUNTING.get(listed.attr("type") or "", named), found(listed, "li")
        step = -1 if listed.matches("[reversed]") else 1
        if style or step < 0:
            listed.tag, number = "ul", _number(listed, "start", len(items) if step < 0 else 1)
            for item in items:
                number = _number(item, "value", number)
                opening = found(item, _OPENING) or [item]
                opening[0].insert(0, Text(f"{interface.list_label(style, number)} "))
                number += step


def _number(element: Element, name: str, default: int) -> int:
    return next(map(int, re.findall(r"-?\d{1,9}", element.attr(name) or "")), default)


def _settle_blocks(root: Element) -> None:
    """What the library would write as plain text, or run together."""
    # DocBook sets an icon beside a note with a table.
    root.remove(f":is({_BOXES}) > table td[rowspan]:has(> img)")
    for table in root.select("table"):
        for part in found(table, ". | * | */tr | */tr/*") if _is_layout(table) else ():
            part.tag = "div"
    for box in root.select(_BOXES):
        kind = re.search(rf"(?<![a-z])({_KINDS})(?![a-z])", box.attr("class") or "")
        if 0 < len(text_of(box)) < 3000 and not box.closest("blockquote"):
            box.tag, has_title = "blockquote", box.select_one(f"{_TITLES}, {HEADINGS}")
            if kind and not has_title and not text_of(box).lower().startswith(kind[1]):
                box.insert(0, Element("p", None, [made("b", kind[1].capitalize())]))
    for title in root.select(f":is({_TITLES}):not(:has(p, div, pre, b, strong, {HEADINGS}))"):
        if title.has_class("sig"):
            title.text = text_of(title)
        title.wrap_children(Element("code" if title.has_class("sig") else "b"))
    # A term is cited together with its definition.
    for definition in root.select("dt + dd"):
        term = next(node for node in definition.previous_siblings if isinstance(node, Element))
        for opening in found(definition, _OPENING):
            term.extend([Element("br"), *opening])
    for heading in root.select(HEADINGS):
        if len(text_of(heading)) > 300:  # Its tag was left open, or only made the text large.
            if len(heading[0].text) < 300:
                heading[0].wrap(Element(heading.tag))
            heading.tag = "div"
        elif not (heading.text.strip() or heading.select_one("img, wiki-raw")):
            heading.tag = "div"
    for box in root.select(_TICKS):
        is_on = box.matches("[checked], .checkbox-on, .checked")
        box.insert(0, Text("☑ " if is_on else "☐ "))
        box.tag = "li" if box.tag == "li" else "span"
    for field in root.select(_FIELDS):
        field.replace_with(Text(f" {field.attr('value')} "))
    rename(root, "center, form, fieldset, legend, textarea, noscript, hgroup", "div")
    rename(root, "tt, span.literal", "code")
    rename(root, "code:not(pre *):has(sup, sub, del, s, strike)", "span")
    # Code has no marks, but 10⁶ must not become 106.
    for mark in reversed(root.select("pre :is(sup, sub, del, s, strike)")):
        shifted = as_read(f"<{mark.tag}>{mark.text}</{mark.tag}>")
        mark.text = mark.text and (shifted if mark.tag in ("sup", "sub") else f"~~{mark.text}~~")
    # Two breaks part paragraphs, and one at the edge of a block does nothing.
    for gap in root.select("br:not(pre *)"):
        for side in (gap.previous_siblings, gap.next_siblings):
            near = next((n for n in side if isinstance(n, Element) or n.text.strip()), None)
            if near is None or near.matches("br, div"):
                gap.tag = "div"
    # The library would keep so deep a list as HTML.
    rename(root, f"{':is(li, blockquote) ' * 12}:is(ul, ol, li, blockquote)", "div")


def _settle_links(whole: Element, root: Element, linked_to: bool) -> None:
    """Anchors get a line above the block that they name, where no quote takes them in."""
    anchors, wanted = tree.by_anchor(root), set()
    for link in whole.select("a"):
        address = re.sub(r"[\t\n\r]", "", link.attr("href") or "").strip()
        name = unquote(address[1:]) if address.startswith("#") else None
        leads_nowhere = _NOWHERE.match(address) or (name is not None and name not in anchors)
        is_card = link.select_one(f"{HEADINGS}, p, pre, li, table")
        is_permalink = name and link.closest(f"pre, {HEADINGS}")
        is_empty = not (link.text.strip() or link.select_one("img, wiki-raw"))
        if leads_nowhere or is_card or is_permalink or is_empty:
            link.tag = "span"
        else:
            wanted.add(name)
        link.attrs["href"] = _address(address)
        link.attrs.pop("title", None)
    headings = Counter(loose_key(heading.text) for heading in root.select(HEADINGS))
    for name, element in reversed(anchors.items()):
        is_place = element.matches(_PLACES) or element.closest(HEADINGS)
        is_used = name in wanted or (linked_to and is_place and not _GENERATED.fullmatch(name))
        # A heading needs no anchor with its own words.
        is_own = headings[key := loose_key(name)] == 1 and loose_key(element.text).startswith(key)
        if is_used and key and not is_own:
            blocks = f"p, dt, pre, ul, ol, table, blockquote, {HEADINGS}"
            outer = [e for e in element.ancestors if isinstance(e, Element) and e.matches(blocks)]
            safe = re.sub(r"[^\w.:-]", "-", name)
            mark = made("wiki-raw", markdown=f'<a id="{safe}"></a>')
            [element, *outer][-1].insert_before(Element("p", None, [mark]))


def _take_footnotes(root: Element) -> dict[str, Element]:
    """The notes by label, taken out of the tree. Every program marks them in its own way."""
    targets, order = tree.by_anchor(root), {e: at for at, e in enumerate(root.iter_elements())}
    labels: dict[Element, str] = {}
    for link in root.select("a[href^='#']"):
        mark, target = _NOTE_MARK.fullmatch(text_of(link)), targets.get(_target(link))
        note = target and order[target] > order[link] and target.closest("li, p, div, aside, dt")
        if not (mark and note) or note in link.ancestors or note.select_one(HEADINGS):
            continue
        if note.matches(":is(li, aside, div.footnote) > p:first-child"):
            note = note.closest("li, aside, div") or note
        own = {link.attr("id"), link.attr("name"), (link.closest("sup") or link).attr("id")}
        is_named = _NOTE_NAME.search(f"{dict(link.attrs)} {dict(note.attrs)}")
        if is_named or own.intersection(map(_target, note.select("a[href^='#']"))):
            label = re.sub(r"[^a-z0-9]", "", mark[1]) or "note"
            label += f"-{len(labels)}" * (label in labels.values())
            call = link.closest("sup") or link
            call = call if text_of(call).strip("[]") == text_of(link).strip("[]") else link
            call.replace_with(made("wiki-note", label=labels.setdefault(note, label)))
    left, notes = tree.by_anchor(root), {}
    for note, label in labels.items():
        for text in found(note, "self::dt/following-sibling::dd[1]"):
            note.clear()
            note.extend(list(text))
        for back in note.select("a[href^='#'], .mw-cite-backlink, span.label, .backrefs"):
            if _target(back) not in left and len(text_of(back)) < 40:
                back.extract()
        notes[label], note.tag = note.extract(), "div"
    return notes


def _target(link: Element) -> str:
    return unquote((link.attr("href") or "")[1:])


def _is_layout(table: Element) -> bool:
    rows = _rows(table)
    if len(rows) < 2 or table.matches("[role=presentation], table table"):
        return True
    if all(len(row) == 1 for row in rows):
        return not table.find("thead")
    cells = [cell for row in rows for cell in row]
    is_grid = len(rows) > 2 and len(set(map(len, rows))) == 1
    has_blocks = table.select_one(f"table, {HEADINGS}") or any(len(c.text) > 2000 for c in cells)
    is_headed = any(cell.tag == "th" for cell in cells)
    return not is_headed and bool(table.select_one("h1, h2") or (has_blocks and not is_grid))


def _write_table(table: Element) -> None:
    """Leaves it empty, with its Markdown in the attribute `markdown`."""
    for caption in table.select("caption"):
        table.insert_before(Element("p", None, list(caption)))
    rename(table, f"pre, blockquote, {HEADINGS}", "div")
    rows = _rows(table.remove("hr"))
    for cell in (cell for row in rows for cell in row):
        text = re.sub(r"(?m)^ *[-*] ", "• ", _markdown(Element("div", None, list(cell))))
        cell.text = re.sub(r"\s*\n\s*", "<br>", _KEPT_FROM_OPENING.sub(r"\1", text))
    # A spanning cell is repeated, so that each row is true alone, unless it fills its row.
    lines = zip(rows, filter(None, table.rows()), strict=False)
    grid = [line[:1] if len(row) == len(set(line)) == 1 else line for row, line in lines]
    are_marked = [all(c.matches("th, thead *") or not c.text for c in row) for row in rows[:-1]]
    # Most authors mark no header, so the first row is one unless it looks like the others.
    is_data = any(cell.tag == "th" or _NO_HEADER.search(cell.text) for cell in rows[0])
    top = [*are_marked[:3], False].index(False) or int(not is_data)
    columns = zip_longest(*grid[:top], fillvalue="")
    header = [" / ".join(dict.fromkeys(filter(None, column))) for column in columns]
    parts = [part for _, part in interface.tables(header, list(filter(any, grid[top:])))]
    table.clear()
    table.attrs["markdown"] = "\n\n".join(parts or [" ".join(header)])


def _rows(table: Element) -> list[list[Element]]:
    return [found(row, "td | th") for row in found(table, "*/tr[td | th]")]
