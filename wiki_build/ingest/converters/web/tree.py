"""From HTML to a tree of what a person sees, with code and formulas in one form each."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count, product

import tinycss2
import turbohtml
from turbohtml import Element, Text
from turbohtml.cssom import StyleDeclaration

from wiki_build.text.language import one_line

Style = dict[str, str]

# The properties that can hide, strike, raise or lower text.
_WANTED = re.compile(
    r"display|(content-)?visibility|opacity|font-size|color|.*background-clip|text-indent|position"
    r"|left|top|right|(max-)?height|overflow(-[xy])?|clip(-path)?|transform|animation.*"
    r"|transition|text-decoration.*|vertical-align|mso-hide|--.*|font|margin-left"
    r"|padding(-left|-top|-bottom)?|(min-|max-)?width|flex(-grow)?"
)
_EVERYWHERE = re.compile(r"(?s)layer .*|supports (?!not).*|media (only )?(screen|all) *(,.*)?")
# What a click or a script can change.
_STATE = re.compile(
    r":(hover|focus[\w-]*|checked|target)|\[(open|aria-|data-)[^\]]*\]"
    r"|\.(is-)?(active|open|shown?|selected|current|visible|expanded|on|in)(?![\w-])"
)
# As `[v-cloak]`, which a framework takes off when it starts.
_UNTIL_LOADED = re.compile(r"[-:]cloak")
_TEMPLATE_TAG = re.compile(r"\{[{%][^{}]*[%}]\}")
_SHOWING = re.compile(
    r"display:(?!none).*|.*visibility:visible|(opacity|.*height|.*width|font-size):.*[1-9n].*"
    r"|(left|top|right):\w.*|clip:auto|clip-path:(?!inset\(50).*|transform:(?!scale.?\(0\)).*"
    r"|--[^:]*:(?!none|hidden|collapse|transparent|0[a-z%]*$).*"
)
_HIDING = re.compile(
    r"(?m)^(display:none|(content-)?visibility:(hidden|collapse)|mso-hide:all"
    r"|clip:rect\(([01](px)?[ ,]*){4}\)|clip-path:inset\(50%\))$"
)
_CLEAR = re.compile(r"transparent|(rgb|hsl)a?\((.*/|([^,]*,){3}) *0%? *\)|#(\w{3}0|\w{6}00)")
# A tick box may be hidden behind a drawing of one. Scripts always show what has the two ids.
_NEVER_HIDDEN = (
    "main, [type=checkbox], [type=radio], br, #js_content, [id^='S:'], [role=tabpanel],"
    "[role*=footnote], [epub\\:type*=note]"
)
_NO_PROSE = "a, nav, footer, script, style, noscript, template, title, desc, button, select, dialog"
_CONTROLS = "script, button, label, a[href*='#'], [onclick], [aria-controls], [role=tab]"
_FOLDED = re.compile(
    r"(?i)tab-?(pane|content|item|bed)|accordion|collaps|expand|answer|spoiler|carousel|footnote"
)
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,\s*(.*?)\s*)?\)")
_MARKS = {"line-through": "del", "vertical-align:super": "sup", "vertical-align:sub": "sub"}
HEADINGS = "h1, h2, h3, h4, h5, h6"

_UNSEEN = (
    "script, style, title, template, canvas, datalist, xml, iframe, video, audio, noembed, rp,"
    "svg :is(defs, symbol, clipPath, mask, pattern, marker, switch > * ~ *), pre:has(code) > input,"
    "noframes, dialog:not([open]), .sr-only, .visually-hidden, .visuallyhidden,"
    ".screen-reader-text, .mw-editsection, .viewcode-link, .material-icons, .skip-link,"
    "button:not(p *, :only-child:is(h2 > *, h3 > *, h4 > *, dt > *, th > *), [aria-expanded]),"
    "img:is([width='0'], [width='1'], [height='0'], [height='1'])"
)
_LINE_NUMBERS = (
    ".linenos, .lineno, .ln, .lnt, .gutter, .rouge-gutter, .line-number, .line-numbers-wrapper,"
    ".hljs-ln-numbers, .blob-num, .pre-numbering, .code-snippet__line-index, .lntd, .linenumber"
)
_LANGUAGE = re.compile(
    r"(?:(?<![\w-])(?:language-|lang-|highlight-(?:source-)?|mw-highlight-lang-|src-)|brush:\s*"
    r"|sourceCode (?:numberSource )?)(?!default|none|text|plain)([\w+#]+)"
)
_FORMULAS = (
    ".katex-display, .katex, .mwe-math-element, :is(.math, .arithmatex):not(:has(math)),"
    "mjx-container, math, script[type^='math/tex']"
)
_DISPLAYED = "[display=block], .katex-display, div.math, div.arithmatex, [type*=display], .display"
_DELIMITED = re.compile(r"\\[(\[](.*)\\[)\]]|\$\$?([^$]+)\$\$?|(\\begin\{.*)", re.DOTALL)
_TEX_WRAPPER = r"^\{\\\w+style (.*)\}$|^\\begin\{equation\*\}(.*)\\end\{equation\*\}$"
_TEX = {
    "mfrac": r"\frac{%s}{%s}",
    "mroot": r"{%s}^{1/{%s}}",
    **dict.fromkeys(("msub", "munder"), "{%s}_{%s}"),
    **dict.fromkeys(("msup", "mover"), "{%s}^{%s}"),
    **dict.fromkeys(("msubsup", "munderover"), "{%s}_{%s}^{%s}"),
}


def parse(text: str, is_xhtml: bool = False) -> Element:
    """As a browser does. In XHTML, any element may close itself."""
    # Pages that declare Latin-1 mean Windows' larger set, as do references such as `&#147;`.
    text = re.sub("[\x80-\x9f]", lambda sign: html.unescape(f"&#{ord(sign[0])};"), text)
    if is_xhtml or re.search(r"<\?xml|w3\.org/1999/xhtml", text[:1000]):
        text = re.sub(r"<(?!br\b)([\w:]+)((?:\s[^<>]*)?)/>", r"<\1\2></\1>", text)
        text = re.sub(r"(?s)<!\[CDATA\[(.*?)\]\]>", lambda m: html.escape(m[1], False), text)
        text = re.sub(r"(?<=<)(/?)m(?:ml)?:", r"\1", text)
    return turbohtml.parse(text, allow_declarative_shadow_roots=False).root or Element("html")


def shown(root: Element, keeps_hidden: bool) -> Element:
    """The body, without what is hidden or is no text."""
    # The tags that begin with "wiki-" are ours.
    rename(root, "template[shadowrootmode], wiki-raw, wiki-note, wiki-hidden", "div")
    _settle_formulas(root)
    styles = _styles(root)
    if not keeps_hidden:
        _remove_hidden(root, styles)
    _styles_to_tags(styles)
    body = (root.find("body") or Element("body")).extract().remove(_UNSEEN)
    for menu in body.select("select"):
        chosen = menu.select("[selected]") or menu.select("select:not([multiple]) option")[:1]
        labels = (text_of(option) for option in chosen if option.attr("value") != "")
        menu.replace_with(Text(f" {', '.join(labels)} "))
    for drawing in body.select("svg:not(svg *)"):
        labels = (one_line(" ".join(e.strings)) for e in drawing.select("text, foreignObject"))
        words = " · ".join(filter(None, labels))
        parts = [Text(words and f" {words} "), *drawing.select("wiki-hidden")]
        drawing.replace_with(Element("span", None, parts))
    # A site may give its whole article to browsers that run no scripts.
    for fallback in body.select("noscript"):
        if len(text_of(fallback)) < max(200, len(text_of(body)) * 2 / 3):
            fallback.extract()
    for link in body.select("a[href*='#']"):
        if re.fullmatch(r"[¶#§🔗⚓\u200b\ue000-\uf8ff]", link.text.strip()):
            link.clear()
    _settle_code(body)
    return body


def hides(tag: str, attributes: Mapping[str, str]) -> bool:
    """Whether an element's own attributes hide it, where no script runs."""
    own = {name: attributes[name] for name in ("class", "hidden") if name in attributes}
    # A template's tag would spoil the declaration beside it.
    said = StyleDeclaration.parse(_TEMPLATE_TAG.sub(";", attributes.get("style", "").lower()))
    # A transition tells of a fold that opens, but is no sign that transparent text will show.
    style = {name: said[name] for name in said if name != "transition" or "opacity" not in [*said]}
    return _is_hidden(Element(tag.lower(), own), style, has_scripts=False)


def hiding_selectors(sheet: str) -> set[str]:
    """Those whose own rule hides on every screen."""
    sure = ((selector, block) for selector, block, is_sure in _rules(sheet) if is_sure)
    return {selector for selector, block in sure if hides("div", {"style": block})}


def text_of(element: Element) -> str:
    return one_line(element.text)


def texts(root: Element) -> list[Text]:
    return [node for node in root.descendants if isinstance(node, Text)]


def has_prose(root: Element) -> bool:
    return any(text.data.strip() and not text.closest(HEADINGS) for text in texts(root))


def found(root: Element, path: str) -> list[Element]:
    return [node for node in root.xpath_iter(path) if isinstance(node, Element)]


def rename(root: Element, selector: str, tag: str) -> None:
    for element in root.select(selector):
        element.tag = tag


def made(tag: str, text: str = "", **attributes: str) -> Element:
    return Element(tag, attributes, [Text(text)] * bool(text))


def by_anchor(root: Element) -> dict[str, Element]:
    named = reversed(root.select("[id], a[name]"))
    return {name: e for e in named for name in (e.attr("name"), e.attr("id")) if name}


def _remove_hidden(root: Element, styles: dict[Element, Style]) -> None:
    """A hidden passage leaves an empty `wiki-hidden`, to be counted if it is in the article."""
    body = root.find("body") or root
    has_scripts = bool(root.select_one("script:not([type*=json])"))
    has_controls = bool(root.select_one(_CONTROLS))
    hidden = {
        element: len(element.text.strip())
        for element in body.iter_elements()
        if _is_hidden(element, styles.get(element, {}), has_scripts)
        and not element.matches(_NEVER_HIDDEN)
        and not (has_controls and _FOLDED.search(element.attr("class") or ""))
    }
    for table in body.select("table:has(> colgroup)"):
        for cell in list(_cells_under(table, hidden)):
            hidden[_content(cell)] = 0
    # A site may hide its whole article until a script has run. It shows nothing else then.
    if has_scripts and hidden and hidden[article := max(hidden, key=hidden.__getitem__)] > 200:
        shown = "".join(e.text for e in _prose(body) if hidden.keys().isdisjoint(e.ancestors))
        is_waiting = re.fullmatch(r"(?is).{0,50}(loading|wait|javascript|加载).{0,50}|", shown)
        if is_waiting or article.find("main"):
            del hidden[article]
    for element in hidden:
        has_words = any(re.search(r"\w", text.text) for text in _prose(element))
        element.replace_with(Element("wiki-hidden" if has_words else "span"))


def _cells_under(table: Element, hidden: Collection[Element]) -> Iterator[Element]:
    """Those that lie wholly in hidden columns."""

    def span(element: Element, name: str) -> int:
        return next(map(int, re.findall(r"[1-9]\d{0,2}", element.attr(name) or "")), 1)

    columns = found(table, "colgroup/col | colgroup[not(col)]")
    flags = [c in hidden or c.parent in hidden for c in columns for _ in range(span(c, "span"))]
    unseen, taken = {x for x, flag in enumerate(flags) if flag}, set[tuple[int, int]]()
    for y, row in enumerate(found(table, "*/tr") if unseen else ()):
        x = 0
        for cell in found(row, "td | th"):
            x = next(free for free in count(x) if (free, y) not in taken)
            own = range(x, x + span(cell, "colspan"))
            taken.update(product(own, range(y, y + span(cell, "rowspan"))))
            yield from [cell] * unseen.issuperset(own)


def _content(cell: Element) -> Element:
    """What it holds, as one element. The cell itself must stay, or its row would shift."""
    content = Element("span", None, [child.extract() for child in list(cell.children)])
    cell.append(content)
    return content


def _styles_to_tags(styles: dict[Element, Style]) -> None:
    """What a style strikes out, raises or lowers gets the tag that says so."""
    for element, style in styles.items():
        for tag in (tag for sign, tag in _MARKS.items() if sign in _written(style)):
            if not element.closest(tag) and (tag == "del" or element.matches("span, a, font, i")):
                for text in texts(element):
                    if text.data.strip() and text.parent and not text.parent.closest(tag):
                        text.wrap(Element(tag))


def _prose(root: Element) -> list[Text]:
    return [text for text in texts(root) if text.data.strip() and not text.closest(_NO_PROSE)]


def _written(style: Style) -> str:
    return "\n".join(map(":".join, style.items()))


def _is_hidden(element: Element, style: Style, has_scripts: bool) -> bool:
    if element.attr("hidden") not in (None, "until-found") or _HIDING.search(_written(style)):
        return True
    # "hidden md:block" is hidden on a telephone only.
    if "display" not in style and (element.has_class("hidden") or element.has_class("d-none")):
        return not re.search(r":|\bd-\w\w-", element.attr("class") or "")
    is_placed = style.get("position", "static") != "static"
    # A band across the whole window takes its margin back as padding.
    is_padded = bool(re.search(r"(?m)^padding(-left)?:.*\d{3}", _written(style)))
    offsets = (
        "text-indent",
        *("left", "top", "right") * is_placed,
        "margin-left" * (not is_padded),
    )
    if any(re.match(r"-(\d{4,}|999|\d{3}r?em)", style.get(name, "")) for name in offsets):
        return not element.closest("h1, h2, h3")  # Such a heading is shown as a picture.
    zero = {name for name, value in style.items() if re.fullmatch(r"0*\.?0+[a-z%]*", value)}
    if "font-size" not in style and re.match(r"0[a-z]*[ /]", style.get("font", "")):
        zero.add("font-size")
    # Letters may be cut out of a background, and what lies within may have a style of its own.
    is_clear = _CLEAR.fullmatch(style.get("color", "")) and "text" not in style.values()
    if "font-size" in zero or is_clear:
        return element.tag != "img" and not element.select_one("[class], [style], a, img")
    # Layouts also give a width of 0 to text that is to fill its row or cell.
    fills = style.keys() - zero & {"flex", "flex-grow", "min-width"} or element.matches("td, th")
    sides = {"height", "max-height"} | (set() if fills else {"width", "max-width"})
    # The frame of a picture or a video takes its height from its padding.
    if re.search(r"(?m)^padding-(top|bottom):[1-9][\d.]*%", _written(style)):
        sides.remove("height")
    is_cut_off = re.search(r"(?m)^overflow.*:(hidden|clip)$", _written(style))
    is_flat = bool(is_cut_off and zero & sides)
    is_flat |= style.get("transform") in ("scale(0)", "scalex(0)", "scaley(0)")
    moving = (style.get(name, "none") for name in ("animation", "animation-name", "transition"))
    may_appear = has_scripts or any(value != "none" for value in moving)
    return (is_flat or "opacity" in zero) and not may_appear


def _styles(root: Element) -> dict[Element, Style]:
    """The library's own cascade knows neither `@media` nor strikes."""
    ranked: dict[Element, list[tuple[tuple[int, ...], str, str]]] = defaultdict(list)

    def rank(selector: str, block: str, weight: tuple[int, ...], only_shows: bool) -> None:
        said = StyleDeclaration.parse(block.lower())
        names = [name for name in said if _WANTED.fullmatch(name)]
        names = [n for n in names if not only_shows or _SHOWING.fullmatch(f"{n}:{said[n]}")]
        if not names:
            return
        with suppress(ValueError):  # As in a browser, a selector that is not known styles nothing.
            for element in [root] * root.matches(selector) + root.select(selector):
                ranked[element] += (((said.important(n), *weight), n, said[n]) for n in names)

    for sheet in root.select("style:not(noscript *, template *)"):
        media = sheet.attr("media") or "all"
        for selector, block, is_sure in _rules(f"@media {media}{{{sheet.text}}}"):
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
    for rule in tinycss2.parse_blocks_contents(re.sub("<!--|-->", "", sheet), skip_comments=True):
        if not getattr(rule, "content", None):
            continue
        head, block = tinycss2.serialize(rule.prelude).strip(), tinycss2.serialize(rule.content)
        if rule.type != "at-rule":
            for own in () if _UNTIL_LOADED.search(head) else re.split(r"\s*,\s*(?![^()]*\))", head):
                selector = own.replace("&", outer) if "&" in own else f"{outer} {own}".strip()
                yield selector, block, is_sure
                yield from _rules(block, is_sure, selector) if "{" in block else ()
        elif not head.startswith("print"):
            holds = bool(_EVERYWHERE.fullmatch(f"{rule.lower_at_keyword} {head}"))
            yield from _rules(block, is_sure and holds, outer)


def _settle_code(body: Element) -> None:
    """Leaves each block as a `pre` that holds one `code`, which names the language."""
    for numbers in body.select(_LINE_NUMBERS):
        is_beside_code = (numbers.closest("pre, table") or body).select_one("pre, code, .blob-code")
        if (numbers.closest("pre") or is_beside_code) and not re.search(r"[^\d\s]", numbers.text):
            numbers.extract()
    for table in body.select("table:has(td.blob-code, td.hljs-ln-code)"):
        table.replace_with(made("pre", "\n".join(r.text.strip("\n") for r in table.select("td"))))
    rename(body, "xmp, listing, plaintext, div > code:only-child:has(br):not(pre *)", "pre")
    for block in body.select("pre:not(pre *)"):
        if len(block.select("pre > code")) == len(block) > 1:
            rename(block, "code", "div")  # Some editors write each line as a `code`.
        around = [*block.select("code")[:1], block, *list(block.ancestors)[:6]]
        said = " ".join(
            f"lang-{e.attr('data-lang') or e.attr('data-language') or ''} {e.attr('class')} "
            f"{e.attr('data-syntaxhighlighter-params')}"
            for e in around
            if isinstance(e, Element) and e.tag not in ("body", "html")
        )
        language = name[1].lower() if (name := _LANGUAGE.search(said)) else ""
        block.attrs.pop("class", None)
        block.wrap_children(Element("code", {"class": f"language-{language}"}))


def _settle_formulas(root: Element) -> None:
    """A page often holds a formula three times: as TeX, as MathML and as glyphs."""
    if root.select_one("script[type^='math/tex']"):
        root.remove("[class^=MathJax], .MJXc-display")
    for element in root.select(_FORMULAS):
        math = element.closest("math") or element.find("math")
        if source := element.select_one("annotation[encoding*=tex]"):
            tex = source.text
        elif math:
            tex = math.attr("alttext") or _tex(math)
        elif delimited := _DELIMITED.fullmatch(element.text.strip()):
            tex = "".join(delimited.groups(""))
        else:
            tex = element.text * (element.tag == "script")
        tex = one_line(re.sub(r"(?<!\\)(%.*|\$)", "", tex)).replace("`", "'")
        tex = re.sub(_TEX_WRAPPER, r"\1\2", tex).strip()
        # TeX ignores these spaces, which keep Markdown from seeing a tag or a link.
        if tex := re.sub(r"(<(?=\S)|\[(?=[\[^])|\](?=[(\[]))", r"\1 ", tex):
            is_block = element.matches(_DISPLAYED) or (math and math.matches(_DISPLAYED))
            holder = Element("div" if is_block else "span", element.attrs.copy())
            holder.append(made("wiki-raw", markdown=f"$${tex}$$" if is_block else f"${tex}$"))
            element.replace_with(holder)


def _tex(node: Element) -> str:
    parts = [_tex(child) for child in node if isinstance(child, Element)]
    if not parts:
        text = re.sub(r"[{}%#&$_]", r"\\\g<0>", re.sub("[\u2061-\u2064]", "", node.text.strip()))
        return rf"\text{{{text}}}" if node.tag == "mtext" else text
    if _TEX.get(node.tag, "").count("%s") == len(parts):
        return re.sub(r"^\{(\w)\}", r"\1", _TEX[node.tag] % tuple(parts))
    joined = {"mtable": r" \\ ", "mtr": " & "}.get(node.tag, " ").join(parts)
    forms = {"msqrt": r"\sqrt{%s}", "mtable": r"\begin{matrix}%s\end{matrix}", "mfenced": "(%s)"}
    return parts[0] if node.tag == "semantics" else forms.get(node.tag, "%s") % joined
