"""Taking out what a reader of the page does not see as text."""

import re

from wiki_build.readers.html import tree
from wiki_build.readers.html.code import settle_code
from wiki_build.readers.html.formulas import settle_formulas
from wiki_build.readers.html.tree import Element

_NEVER_TEXT = ("script", "style", "title", "svg", "canvas", "select", "datalist", "xml")
_FALLBACKS = ("iframe", "video", "audio", "noembed", "noframes")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_HIDING_CLASSES = tree.words_of("sr-only visually-hidden visuallyhidden screen-reader-text")
# A click shows these.
_FOLDED = re.compile(r"tab-?(?:pane|content|item)|accordion|collaps|expand|answer|spoiler", re.I)
_CONTROLS = (
    r"headerlink|hash-link|header-anchor|heading-anchor|anchorjs-link|mw-editsection|viewcode-link"
    r"|copybutton|copy-button|material-icons|material-symbols-\w+|mw-jump-link|skip-link"
)
_PERMALINK = re.compile(r"[¶#§🔗⚓\u200b\ue000-\uf8ff]")
# The least that counts as an article, in characters.
_SOME_TEXT = 200


def keep_what_is_seen(root: Element) -> None:
    """Formulas and code are settled first, since their sources are among the hidden things."""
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
    _drop_hidden(root)
    settle_code(root)


def _is_its_heading(element: Element) -> bool:
    heading = tree.enclosing(element, *tree.HEADINGS)
    return heading is not None and tree.text_of(heading) == tree.text_of(element)


def _is_in_sentence(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and parent.tag in ("p", "li") and bool((parent.text or "").strip())


def _drop_hidden(root: Element) -> None:
    hidden: list[Element] = []
    stack = list(root)
    while stack:
        element = stack.pop()
        if _is_hidden(element):
            hidden.append(element)
        else:
            stack += element
    sizes = [len(tree.text_of(element)) for element in hidden]
    shown = len(tree.text_of(root)) - sum(sizes)
    for element, size in zip(hidden, sizes, strict=True):
        # A site may hide its whole article until a script has run.
        is_article = size > max(_SOME_TEXT, 2 * shown) and tree.has(element, "p", "section", "br")
        if is_article:
            _drop_hidden(element)
        else:
            tree.drop(element)


def _is_hidden(element: Element) -> bool:
    get = element.get
    if element.tag == "noscript" or (element.tag == "dialog" and get("open") is None):
        return True
    is_hidden = get("hidden") not in (None, "until-found")
    is_hidden = is_hidden or bool(_HIDING_STYLE.search(get("style", "")))
    names = tree.classes(element)
    # "hidden md:block" is hidden on a telephone only.
    is_hidden = is_hidden or ("hidden" in names and ":" not in get("class"))
    if not (is_hidden or _HIDING_CLASSES.intersection(names)) or element.tag in ("body", "main"):
        return False
    # WeChat's article.
    is_revealed = get("id") == "js_content" or {"tabpanel", "footnote"} & set(tree.roles(element))
    return not (is_revealed or _FOLDED.search(get("class", "")))
