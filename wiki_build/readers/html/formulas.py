"""Formulas as TeX. A page often holds one three times: as TeX, as MathML and as glyphs."""

import re

from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element
from wiki_build.text.language import one_line

_WRAPPERS = r"katex-display|katex|mwe-math-element|math|arithmatex|ztext-math"
_GLYPHS = r"MathJax(?:_Preview|_Display|_SVG|_SVG_Display|_CHTML)?|MJXc-display"
_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$?([^$]+)\$\$?|(\\begin\{.*)")
_TEMPLATES = {
    "mfrac": r"\frac{<0>}{<1>}",
    "mroot": r"\sqrt[<1>]{<0>}",
    "msub": "{<0>}_{<1>}",
    "munder": "{<0>}_{<1>}",
    "msup": "{<0>}^{<1>}",
    "mover": r"\overset{<1>}{<0>}",
    "msubsup": "{<0>}_{<1>}^{<2>}",
    "munderover": "{<0>}_{<1>}^{<2>}",
    "semantics": "<0>",
}


def settle_formulas(root: Element) -> None:
    """Leaves each as a `wiki-formula`."""
    scripts = root.xpath("//script[starts-with(@type, 'math/tex')]")
    for script in scripts:
        make_formula(script, script.text or "", is_display="display" in script.get("type"))
    for glyphs in tree.with_class(root, _GLYPHS) if scripts else ():
        tree.drop(glyphs)
    for element in root.iter():
        if element.tag.endswith(":math"):
            element.tag = "math"
    others = root.xpath("//mjx-container | //*[@data-formula or @data-tex]")
    for element in (*tree.with_class(root, _WRAPPERS), *others, *root.xpath("//math")):
        if tex := _tex_in(element):
            is_display = element.tag in tree.BLOCKS or "display" in element.get("class", "")
            is_display |= bool(element.xpath("descendant-or-self::math[@display='block']"))
            make_formula(element, tex, is_display=is_display)


def make_formula(element: Element, tex: str, *, is_display: bool) -> None:
    tex = one_line(re.sub(r"(?<!\\)%.*", "", tex))
    tex = re.sub(r"^\{\\(?:display|text)style (.*)\}$", r"\1", tex).strip()
    # TeX ignores these spaces, which keep Markdown from seeing a tag or a link.
    tex = re.sub(r"(<(?=\S)|\[(?=[\[^])|\](?=[(\[]))", r"\1 ", tex)
    tex = re.sub(r"(?<!\\)\$", "", tex).replace("`", "'")
    dollars = "$$" if is_display else "$"
    tree.become(element, "div" if is_display else "span")
    if tex:
        tree.prepend(element, "wiki-formula", markdown=f"{dollars}{tex}{dollars}")


def literal(text: str) -> str:
    """Characters as TeX shows them."""
    text = re.sub("[\u2061-\u2064\u200b]", "", text).replace("\\", r"\backslash ")
    return re.sub(r"[{}%#&$_]", r"\\\g<0>", text)


def filled(template: str, parts: list[str]) -> str:
    """`<0>` in the template stands for the first part."""
    tex = re.sub(r"<(\d)>", lambda slot: "".join(parts[int(slot[1]) :][:1]), template)
    return re.sub(r"^\{(\w)\}", r"\1", tex)


def _tex_in(element: Element) -> str:
    if tex := element.get("data-tex") or (tree.has(element, "svg") and element.get("data-formula")):
        return str(tex)
    if element.tag == "img":
        return str(element.get("alt", ""))
    formulas = list(element.iter("math"))
    if not formulas:
        delimited = _DELIMITED.fullmatch(tree.text_of(element))
        return "".join(delimited.groups("")) if delimited else ""
    # A class as common as "math" may also be on a whole lesson.
    if element.tag != "math" and (len(formulas) > 1 or "math" in tree.classes(element)):
        return ""
    source = formulas[0].xpath("string(.//*[contains(@encoding, 'tex') or @encoding='TeX'])")
    return str(source or formulas[0].get("alttext") or _from_mathml(formulas[0]))


def _from_mathml(element: Element) -> str:
    name = element.tag.rpartition(":")[2]
    parts = [_from_mathml(child) + literal((child.tail or "").strip()) for child in element]
    if name in _TEMPLATES:
        return filled(_TEMPLATES[name], parts)
    joint = {"mtr": " & ", "mtable": r" \\ ", "mfenced": ", "}.get(name, "")
    text = literal((element.text or "").strip()) + joint.join(parts)
    around = {
        "msqrt": r"\sqrt{<0>}",
        "mtext": r"\text{<0>}",
        "mtable": r"\begin{matrix}<0>\end{matrix}",
        "mfenced": f"{literal(element.get('open', '('))}<0>{literal(element.get('close', ')'))}",
    }
    return filled(around.get(name, "<0>"), [text])
