"""HTML without what its markup or its own styles hide. Styled strikes and the like become tags."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import tinycss2
from turbohtml import Element, Text
from turbohtml.cssom import StyleDeclaration

Style = dict[str, str]

_WANTED = re.compile(
    r"display|visibility|opacity|font-size|color|.*background-clip|left|top|text-indent|position"
    r"|(max-)?height|overflow|clip|animation.*|transition|text-decoration.*|vertical-align"
    r"|mso-hide|--.*"
)
_EVERYWHERE = re.compile(
    r"layer .*|supports (?!not).*|media (only )?(screen|all) *(,.*)?", re.DOTALL
)
# What a click or a script can change.
_STATE = re.compile(
    r":(hover|focus[\w-]*|checked|target)|\[(open|aria-|data-)[^\]]*\]"
    r"|\.(is-)?(active|open|shown?|selected|current|visible|expanded|on|in)(?![\w-])"
)
_SHOWING = re.compile(
    r"display:(?!none).*|visibility:visible|(opacity|.*height|font-size):.*[1-9n].*"
    r"|(left|top):\w.*|clip:auto|--[^:]*:(?!none|hidden|collapse|transparent|0[a-z%]*$).*"
)
_HIDING = re.compile(
    r"(?m)^(display:none|visibility:(hidden|collapse)|mso-hide:all"
    r"|clip:rect\(([01](px)?[ ,]*){4}\))$"
)
_CLEAR = re.compile(r"transparent|(rgb|hsl)a?\((.*/|([^,]*,){3}) *0%? *\)|#(\w{3}0|\w{6}00)")
# A tick box may be hidden behind a drawing of one. Scripts always show what has the two ids.
_NEVER_HIDDEN = (
    "main, [type=checkbox], [type=radio], br, #js_content, [id^='S:'], [role=tabpanel],"
    "[role*=footnote], [epub\\:type*=note]"
)
_CONTROLS = "script, button, label, a[href*='#'], [onclick], [aria-controls], [role=tab]"
_FOLDED = re.compile(
    r"(?i)tab-?(pane|content|item|bed)|accordion|collaps|expand|answer|spoiler|carousel|footnote"
)
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,\s*(.*?)\s*)?\)")
_MARKS = {"line-through": "del", "vertical-align:super": "sup", "vertical-align:sub": "sub"}


def apply_styles(root: Element, keeps_hidden: bool) -> None:
    """A hidden passage leaves an empty `wiki-hidden`, to be counted if it is in the article."""
    styles, body = _styles(root), root.find("body") or root
    has_scripts = bool(root.select_one("script:not([type*=json])"))
    has_controls = bool(root.select_one(_CONTROLS))
    hidden = {
        element: len(element.text.strip())
        for element in body.iter_elements()
        if _is_hidden(element, styles.get(element, {}), has_scripts)
        and not element.matches(_NEVER_HIDDEN)
        and not (has_controls and _FOLDED.search(element.attr("class") or ""))
    }
    # A site may hide its whole article until a script has run. It shows nothing else then.
    if has_scripts and hidden and hidden[article := max(hidden, key=hidden.__getitem__)] > 200:
        shown = "".join(e.text for e in _texts(body) if hidden.keys().isdisjoint(e.ancestors))
        is_waiting = re.fullmatch(r"(?is).{0,50}(loading|wait|javascript|加载).{0,50}|", shown)
        if is_waiting or article.find("main"):
            del hidden[article]
    for element in () if keeps_hidden else hidden:
        has_words = any(re.search(r"\w", text.text) for text in _texts(element))
        element.replace_with(Element("wiki-hidden" if has_words else "span"))
    for element, style in styles.items():
        for tag in (tag for sign, tag in _MARKS.items() if sign in _written(style)):
            if not element.closest(tag) and (tag == "del" or element.matches("span, a, font, i")):
                for text in [node for node in element.descendants if isinstance(node, Text)]:
                    if text.data.strip() and text.parent and not text.parent.closest(tag):
                        text.wrap(Element(tag))


def _texts(root: Element) -> Iterator[Text]:
    skipped = (
        "a, nav, footer, script, style, noscript, template, title, desc, button, select, dialog"
    )
    for node in root.descendants:
        if isinstance(node, Text) and node.data.strip() and not node.closest(skipped):
            yield node


def _written(style: Style) -> str:
    return "\n".join(map(":".join, style.items()))


def _is_hidden(element: Element, style: Style, has_scripts: bool) -> bool:
    if element.attr("hidden") not in (None, "until-found") or _HIDING.search(_written(style)):
        return True
    # "hidden md:block" is hidden on a telephone only.
    if "display" not in style and (element.has_class("hidden") or element.has_class("d-none")):
        return not re.search(r":|\bd-\w\w-", element.attr("class") or "")
    offsets = ("text-indent", *("left", "top") * (style.get("position", "static") != "static"))
    if any(re.match(r"-(\d{4,}|\d{3}r?em)", style.get(name, "")) for name in offsets):
        return not element.closest("h1, h2, h3")  # Such a heading is shown as a picture.
    zero = {name for name, value in style.items() if re.fullmatch(r"0*\.?0+[a-z%]*", value)}
    # Letters may be cut out of a background, and what lies within may have a style of its own.
    if "font-size" in zero or (
        _CLEAR.fullmatch(style.get("color", "")) and "text" not in style.values()
    ):
        return not element.select_one("[class], [style], a, img")
    is_flat = bool(zero & {"height", "max-height"}) and style.get("overflow") == "hidden"
    may_appear = has_scripts or style.keys() & {"animation", "animation-name", "transition"}
    return (is_flat or "opacity" in zero) and not may_appear


def _styles(root: Element) -> dict[Element, Style]:
    """The library's own cascade knows neither `@media` nor strikes."""
    ranked: dict[Element, list[tuple[tuple[int, ...], str, str]]] = defaultdict(list)

    def rank(selector: str, block: str, weight: tuple[int, ...], only_shows: bool) -> None:
        said = StyleDeclaration.parse(block.lower())
        names = [name for name in said if _WANTED.fullmatch(name)]
        names = [n for n in names if not only_shows or _SHOWING.fullmatch(f"{n}:{said[n]}")]
        with suppress(ValueError):  # As in a browser, a selector that is not known styles nothing.
            for element in [root] * root.matches(selector) + root.select(selector) if names else ():
                ranked[element] += (((said.important(n), *weight), n, said[n]) for n in names)

    for sheet in root.select("style:not(noscript *, template *)"):
        text = re.sub("<!--|-->", "", sheet.text)
        for selector, block, is_sure in _rules(f"@media {sheet.attr('media') or 'all'}{{{text}}}"):
            counts = (len(re.findall(p, selector)) for p in ("#", r"[.:\[]", r"(^|[\s>+~])\w"))
            # A rule for some screens, or for after a click, can show text but not hide it.
            rank(selector, block, weight := (0, *counts), not is_sure)
            if (stateless := _STATE.sub("", selector)) != selector:
                rank(re.sub(r">\s*$", "> *", stateless), block, weight, True)
    for element in root.select("[style]"):
        said = StyleDeclaration.parse((element.attr("style") or "").lower())
        ranked[element] += (((said.important(name), 1), name, said[name]) for name in said)
    for name in ("display", "visibility", "opacity", "font-size"):
        for element in root.select(f"svg[{name}], svg [{name}]"):
            ranked[element].append(((0, -1), name, element.attr(name) or ""))
    styles: dict[object, Style] = {
        element: {name: value for _, name, value in sorted(found, key=lambda each: each[0])}
        for element, found in ranked.items()
    }

    def resolved(element: Element, value: str, depth: int = 0) -> str:
        if depth > 9 or not (variable := _VARIABLE.fullmatch(value)):
            return value
        given = (styles.get(e, {}).get(variable[1]) for e in (element, *element.ancestors))
        return resolved(element, next(filter(None, given), variable[2] or ""), depth + 1)

    return {
        element: {n: resolved(element, v) for n, v in styles[element].items() if n[:2] != "--"}
        for element in ranked
    }


def _rules(sheet: str, is_sure: bool = True, outer: str = "") -> Iterator[tuple[str, str, bool]]:
    """Each selector, its declarations, and whether it holds on every screen."""
    for rule in tinycss2.parse_blocks_contents(sheet, skip_comments=True):
        if not getattr(rule, "content", None):
            continue
        head, block = tinycss2.serialize(rule.prelude).strip(), tinycss2.serialize(rule.content)
        if rule.type != "at-rule":
            for own in re.split(r"\s*,\s*(?![^()]*\))", head) if "cloak" not in head else ():
                selector = own.replace("&", outer) if "&" in own else f"{outer} {own}".strip()
                yield selector, block, is_sure
                yield from _rules(block, is_sure, selector) if "{" in block else ()
        elif not head.startswith("print"):
            holds = bool(_EVERYWHERE.fullmatch(f"{rule.lower_at_keyword} {head}"))
            yield from _rules(block, is_sure and holds, outer)
