"""A web page without what its markup or its own styles hide.

A strike or a raised position that a style gives becomes a tag, which any reader knows.
"""

import codecs
import re
from collections.abc import Mapping

from lxml import etree

from wiki_build.readers.hidden.css import Style, styles_of
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.html import furniture, tree
from wiki_build.readers.html.addresses import SAVED_FROM
from wiki_build.readers.html.parsing import decode_page, parse
from wiki_build.readers.html.tree import Element

_NOT_TEXT = ("script", "style", "template", "svg", "select", "button", "noscript", "dialog")
# A tick box may be hidden behind a drawing of one, and a break between lines that are blocks.
_NEVER_DROPPED = tree.words_of("head title meta link base script body main math input br")
_HIDING_CLASSES = tree.words_of("hidden d-none")
# A click shows these, if the page has anything to click.
_CONTROL = (
    "//script | //button | //label | //a[contains(@href, '#')]"
    " | //*[@onclick or @aria-controls or @role='tab']"
)
_FOLDED = re.compile(
    r"tab-?(?:pane|content|item|bed)|accordion|collaps|expand|answer|spoiler|carousel|footnote",
    re.I,
)
# A script always shows these: WeChat's article, and what React sends late.
_REVEALED = re.compile(r"js_content|S:\w+")
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_FAR = re.compile(r"-\d{4,}(?:\.\d+)?p[xt]|-\d{3,}r?em")
_WAITING = re.compile(r"loading|wait|javascript|加载", re.IGNORECASE)
# The least that counts as an article, in characters.
_SOME_TEXT = 200


def without_hidden(data: bytes, findings: Findings) -> bytes:
    text, guesses = decode_page(data)
    root = parse(text)
    if not settle_page(root, findings):
        return data
    findings.guesses = guesses
    # The mark outranks the encoding that the page declares. Its comments may say where it is from.
    origin = SAVED_FROM.search(text[:4096])
    page = f"{origin[0]} -->" if origin else ""
    page += str(etree.tostring(root, method="html", encoding="unicode"))
    return codecs.BOM_UTF8 + page.encode()


def settle_page(root: Element, findings: Findings, linked_styles: str = "") -> bool:
    """Gives whether the tree was changed."""
    sheets = root.xpath("//style[not(ancestor::noscript | ancestor::template)]")
    own = (f"@media {s.get('media') or 'all'} {{{s.text or ''}}}" for s in sheets)
    styles = styles_of(root, "\n".join([linked_styles, *own]))
    has_scripts = bool(root.xpath("//script[not(contains(@type, 'json'))]"))
    hidden = _hidden_in(root, styles, has_scripts)
    if has_scripts and (article := _awaited_article(root, hidden)) is not None:
        hidden.remove(article)
        hidden += _hidden_in(article, styles, has_scripts)
        _show(article)
    bodies = set(root.xpath("//main | //article | //*[@role='main']"))
    for element in hidden:
        is_text = _is_text(element) and (not bodies or not bodies.isdisjoint(tree.lineage(element)))
        if not findings.withholds("hidden passage", is_text) and _is_text(element):
            for part in element.iter():
                _show(part)
        else:
            tree.drop(element)
    marked = [(element, tag) for element, style in styles.items() for tag in _marks(element, style)]
    for element, tag in marked:
        _wrap_text(element, tag)
    return bool(hidden or marked)


def _hidden_in(root: Element, styles: Mapping[Element, Style], has_scripts: bool) -> list[Element]:
    hidden, stack, has_controls = [], list(root), bool(root.xpath(_CONTROL))
    while stack:
        element = stack.pop()
        is_hidden = _is_hidden(element, styles.get(element, {}), has_scripts)
        if is_hidden and not _is_needed(element, has_controls):
            hidden.append(element)
        elif element.tag not in ("math", "svg"):
            stack += element
    return hidden


def _is_hidden(element: Element, style: Style, has_scripts: bool) -> bool:
    if element.get("hidden") not in (None, "until-found") or style.get("mso-hide") == "all":
        return True
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    # "hidden md:block" is hidden on a telephone only.
    if "display" not in style and _HIDING_CLASSES.intersection(tree.classes(element)):
        return not re.search(r":|\bd-\w\w-", element.get("class"))
    is_placed = style.get("position") in ("absolute", "fixed", "relative")
    offsets = ("text-indent", *("left", "top") * is_placed)
    # The text of a heading that is moved away is shown as a picture.
    if any(_FAR.fullmatch(style.get(name, "")) for name in offsets):
        return not tree.is_within(element, *tree.HEADINGS)
    zero = {name for name, value in style.items() if _ZERO.fullmatch(value)}
    # What lies within may have a size of its own.
    if "font-size" in zero and not element.xpath("*[not(self::br)]"):
        return True
    # Letters may be cut out of a background instead.
    if style.get("color") == "transparent" and "text" not in style.values() and not len(element):
        return True
    is_flat = bool(zero & {"height", "max-height"}) and style.get("overflow") == "hidden"
    may_appear = has_scripts or style.keys() & {"animation", "animation-name", "transition"}
    return (is_flat or "opacity" in zero) and not may_appear


def _is_needed(element: Element, has_controls: bool) -> bool:
    """What is hidden only for a moment, and the source of a formula that is shown as a picture."""
    if element.tag in _NEVER_DROPPED:
        return True
    if _REVEALED.fullmatch(element.get("id", "")):
        return True
    if _FOLDED.search(element.get("class", "")) and has_controls:
        return True
    formula = tree.first(element, "math")
    is_formula = formula is not None and tree.text_of(formula) == tree.text_of(element)
    return is_formula or bool({"tabpanel", "footnote"} & set(tree.roles(element)))


def _awaited_article(root: Element, hidden: list[Element]) -> Element | None:
    """A site may hide its whole article until a script has run. It shows nothing else then."""
    article = max(hidden, key=lambda element: len(_prose(element, set())), default=None)
    if article is None or len(_prose(article, set())) < _SOME_TEXT:
        return None
    if tree.has(article, "main"):
        return article
    shown = _prose(root, set(hidden))
    return article if not shown or (len(shown) < 100 and _WAITING.search(shown)) else None


def _prose(root: Element, skipped: set[Element]) -> str:
    """Its text, but for links, menus and the like."""
    pieces, stack = [], [root]
    while stack:
        element = stack.pop()
        is_text = element.tag not in (*_NOT_TEXT, "a", "title") and not furniture.kind_of(element)
        if is_text and element not in skipped:
            pieces += [element.text or "", *(child.tail or "" for child in element)]
            stack += element
    return " ".join(" ".join(pieces).split())


def _is_text(element: Element) -> bool:
    around = element.iterancestors()
    is_site = any(e.tag in (*_NOT_TEXT, "a") or furniture.kind_of(e) for e in around)
    return not is_site and bool(re.search(r"\w", _prose(element, set())))


def _show(element: Element) -> None:
    for name in ("hidden", "style"):
        element.attrib.pop(name, None)


def _marks(element: Element, style: Style) -> list[str]:
    tags = ["del"] * ("line-through" in style.get("text-decoration", ""))
    if element.tag not in tree.BLOCKS:
        tags += {"super": ["sup"], "sub": ["sub"]}.get(style.get("vertical-align", ""), [])
    return [tag for tag in tags if not tree.is_within(element, tag)]


def _wrap_text(element: Element, tag: str) -> None:
    """Each piece of it, since a tag around rows or items would break a table or a list."""
    for part in [part for part in element.iter() if not tree.is_within(part, *_NOT_TEXT, "title")]:
        if part is not element and (part.tail or "").strip():
            wrapper = part.makeelement(tag)
            wrapper.text, part.tail = part.tail, None
            part.addnext(wrapper)
        if (text := part.text or "").strip():
            part.text = None
            tree.prepend(part, tag, text)
