"""Taking out what is no text of the page: scripts, controls, and what stands in for them."""

import re

from wiki_build.readers.html import tree
from wiki_build.readers.html.code import settle_code
from wiki_build.readers.html.formulas import settle_formulas
from wiki_build.readers.html.tree import Element

_NEVER_TEXT = ("script", "style", "title", "svg", "canvas", "select", "datalist", "xml")
_FALLBACKS = ("iframe", "video", "audio", "noembed", "noframes")
_SPOKEN_CLASSES = tree.words_of("sr-only visually-hidden visuallyhidden screen-reader-text")
_CONTROLS = (
    r"headerlink|hash-link|header-anchor|heading-anchor|anchorjs-link|mw-editsection|viewcode-link"
    r"|copybutton|copy-button|material-icons|material-symbols-\w+|mw-jump-link|skip-link"
)
_PERMALINK = re.compile(r"[¶#§🔗⚓\u200b\ue000-\uf8ff]")
# The least that counts as an article, in characters.
_SOME_TEXT = 200


def keep_what_is_seen(root: Element) -> None:
    """Formulas and code are settled first, since their sources are among these things."""
    settle_formulas(root)
    for element in list(root.iter(*_NEVER_TEXT, *_FALLBACKS)):
        tree.drop(element)
    for element in root.xpath("//template[not(@shadowrootmode)] | //input[not(@type='checkbox')]"):
        tree.drop(element)
    for element in tree.with_class(root, _CONTROLS):
        if len(tree.text_of(element)) < 40 and not _is_its_heading(element):
            tree.drop(element)
    for link in root.xpath("//a[contains(@href, '#')]"):
        if _PERMALINK.fullmatch(tree.text_of(link)) and not _is_its_heading(link):
            tree.become(link, "span")
    for button in list(root.iter("button")):
        is_question = "aria-expanded" in button.attrib and tree.text_of(button).endswith(
            ("?", "？")
        )
        if not (is_question or _is_its_heading(button) or _is_in_sentence(button)):
            tree.become(button, "button")
    _drop_stand_ins(root)
    settle_code(root)


def _is_its_heading(element: Element) -> bool:
    heading = tree.enclosing(element, *tree.HEADINGS)
    return heading is not None and tree.text_of(heading) == tree.text_of(element)


def _is_in_sentence(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and parent.tag in ("p", "li") and bool((parent.text or "").strip())


def _drop_stand_ins(root: Element) -> None:
    hidden: list[Element] = []
    stack = list(root)
    while stack:
        element = stack.pop()
        if _is_stand_in(element):
            hidden.append(element)
        else:
            stack += element
    sizes = [len(tree.text_of(element)) for element in hidden]
    shown = len(tree.text_of(root)) - sum(sizes)
    for element, size in zip(hidden, sizes, strict=True):
        # A site may give its whole article to browsers that run no scripts.
        is_article = size > max(_SOME_TEXT, 2 * shown) and tree.has(element, "p", "section", "br")
        if is_article and element.tag == "noscript":
            _drop_stand_ins(element)
        else:
            tree.drop(element)


def _is_stand_in(element: Element) -> bool:
    if element.tag == "noscript" or (element.tag == "dialog" and element.get("open") is None):
        return True
    return not _SPOKEN_CLASSES.isdisjoint(tree.classes(element))
