"""The styles that a page's elements get from their own attribute and from its style sheets."""

import re
from collections import defaultdict
from collections.abc import Iterator

from wiki_build.readers.html.tree import Element

Style = dict[str, str]

_TOKEN = re.compile(r"""/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'|[{};]|[^{};"'/]+|.""", re.DOTALL)
_WANTED = re.compile(
    r"display|visibility|opacity|font-size|color|(?:-webkit-)?background-clip|left|top|text-indent|position|(?:max-)?height"
    r"|overflow|animation(?:-name)?|transition|text-decoration(?:-line)?|vertical-align|mso-hide"
)
_EVERYWHERE = re.compile(r"@media\s+(?:only\s+)?(?:screen|all)\s*(?:,.*)?|@layer\b.*", re.DOTALL)
_SIMPLE = re.compile(r"""([.#]?)([\w-]+|\*)|\[([\w-]+)(?:=["']?([^\]"']*)["']?)?\]""")
# What a click or a script can change, and what is not worked out here.
_STATE = re.compile(
    r":[\w-]+(?:\(\))?|\[(?:open|aria-|data-)[^\]]*\]"
    r"|\.(?:is-)?(?:active|open|shown?|selected|current|visible|expanded|on|in)(?![\w-])"
)
# These style no element, or only until a script has run.
_IGNORED = re.compile(r"::|:(?:before|after)|cloak")
_AXES = {">": "parent::*", "+": "preceding-sibling::*[1]", "~": "preceding-sibling::*"}
_SHOWING = re.compile(
    r"display:(?!none).*|visibility:visible|(?:opacity|(?:max-)?height|font-size):.*[1-9n].*"
    r"|(?:left|top):(?!-).*"
)

# A property and its value, after whether it is important.
_Declaration = tuple[bool, str, str]


def styles_of(root: Element, sheets: str) -> dict[Element, Style]:
    """Only the properties that can hide, strike or raise text."""
    by_name: dict[str, list[Element]] = defaultdict(list)
    for element in root.iter():
        for name in _names(element):
            by_name[name].append(element)
    ranked: dict[Element, list[tuple[tuple[int, ...], str, str]]] = defaultdict(list)
    for order, (selector, is_conditional, block) in enumerate(_rules(sheets)):
        rank = selector.count("#"), len(re.findall(r"[.:\[]", selector)), len(selector.split())
        for steps, declared in _readings(selector, is_conditional, block):
            names = [found[0] for found in _SIMPLE.finditer(steps[-1]) if found[2]]
            for element in by_name.get(names[-1] if names else "*", ()):
                if _matches(element, steps):
                    ranked[element] += (((top, 0, *rank, order), k, v) for top, k, v in declared)
    for element in root.xpath("//*[@style]"):
        own = _declarations(element.get("style"))
        ranked[element] += (((top, 1), name, value) for top, name, value in own)
    return {
        element: {name: value for _, name, value in sorted(found, key=lambda each: each[0])}
        for element, found in ranked.items()
    }


def _readings(
    selector: str, is_conditional: bool, block: str
) -> Iterator[tuple[list[str], list[_Declaration]]]:
    """A rule that holds only on some screens, or after a click, can show text but not hide it."""
    declared = [] if _IGNORED.search(selector) else list(_declarations(block))
    steps = re.split(r"\s*([>+~\s])\s*", selector)
    if declared and not is_conditional and all(s and not _SIMPLE.sub("", s) for s in steps[::2]):
        yield steps, declared
    if is_conditional or _STATE.search(selector):
        showing = [each for each in declared if _SHOWING.fullmatch(f"{each[1]}:{each[2]}")]
        steps = [_STATE.sub("", step) for step in steps]
        if showing and (steps[-1] or steps[-2:-1] == [">"]):
            yield steps, showing


def _rules(sheets: str) -> Iterator[tuple[str, bool, str]]:
    """Each selector, whether it holds only on some screens, and its declarations."""
    heads: list[str] = []
    text, start = "", 0
    for token in _TOKEN.findall(re.sub(r"<!--|-->", "", sheets)):
        if token == "{":
            heads.append(text[start:].strip())
            text, start = "", 0
        elif token == "}":
            head = heads.pop() if heads else "@"
            if not head.startswith("@") and not any(re.match(r"@media\s+print", h) for h in heads):
                is_conditional = not all(map(_EVERYWHERE.fullmatch, heads))
                selectors = re.sub(r"\([^()]*\)", "()", head).split(",")
                yield from ((each.strip(), is_conditional, text) for each in selectors)
            text, start = "", 0
        elif not token.startswith("/*"):
            text += token
            start = len(text) if token == ";" else start


def _declarations(block: str) -> Iterator[_Declaration]:
    for declaration in block.lower().split(";"):
        name, _, value = (part.strip() for part in declaration.partition(":"))
        if _WANTED.fullmatch(name):
            yield "!" in value, name.removesuffix("-line"), value.partition("!")[0].strip()


def _names(element: Element) -> set[str]:
    classes = (f".{name}" for name in element.get("class", "").split())
    return {"*", element.tag, element.tag.upper(), f"#{element.get('id', '')}", *classes}


def _matches(element: Element, steps: list[str]) -> bool:
    """`steps` are compound selectors with a combinator between each two."""
    reached = {element}
    for at in range(len(steps) - 1, -1, -2):
        reached = {each for each in reached if _fits(each, steps[at])}
        if at:
            axis = _AXES.get(steps[at - 1], "ancestor::*")
            reached = {other for each in reached for other in each.xpath(axis)}
    return bool(reached)


def _fits(element: Element, compound: str) -> bool:
    names = _names(element)
    return all(
        found[0] in names
        if found[2]
        else found[3] in element.attrib and found[4] in (None, element.get(found[3]))
        for found in _SIMPLE.finditer(compound)
    )
