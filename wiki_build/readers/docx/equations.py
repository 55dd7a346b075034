"""Word's equations as TeX."""

import re

from wiki_build.readers.docx.parts import M, W
from wiki_build.readers.html.formulas import filled, literal
from wiki_build.readers.html.tree import Element

# With the names of the parts that fill them.
_TEMPLATES = {
    "f": (r"\frac{<0>}{<1>}", "num den"),
    "sSub": ("{<0>}_{<1>}", "e sub"),
    "sSup": ("{<0>}^{<1>}", "e sup"),
    "sSubSup": ("{<0>}_{<1>}^{<2>}", "e sub sup"),
    "sPre": ("{}_{<1>}^{<2>}{<0>}", "e sub sup"),
    "rad": (r"\sqrt[<1>]{<0>}", "e deg"),
    "limLow": (r"\underset{<1>}{<0>}", "e lim"),
    "limUpp": (r"\overset{<1>}{<0>}", "e lim"),
    "bar": (r"\overline{<0>}", "e"),
    "func": (r"\operatorname{<0>} <1>", "fName e"),
}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0307": "dot", "\u0308": "ddot", "\u20d7": "vec"}
_ACCENTS |= dict.fromkeys("\u0304\u0305\u203e\u00af", "bar")


def tex_of(element: Element) -> str:
    name = element.tag.removeprefix(M)
    if name == "t" or element.tag == f"{W}t":
        return literal(element.text or "")
    if name in _TEMPLATES:
        template, names = _TEMPLATES[name]
        if name == "f" and _setting(element, "type", "") == "noBar":
            template = r"{<0> \atop <1>}"
        tex = filled(template, [_part(element, part) for part in names.split()])
        return tex.replace(r"\sqrt[]", r"\sqrt")
    if name == "nary":
        limits = f"_{{{_part(element, 'sub')}}}^{{{_part(element, 'sup')}}}"
        limits = re.sub(r"^_\{\}|\^\{\}$", "", limits)
        return f"{_setting(element, 'chr', '∫')}{limits} {_part(element, 'e')}"
    if name == "acc":
        sign, base = _setting(element, "chr", "\u0302"), _part(element, "e")
        return rf"\{_ACCENTS[sign]}{{{base}}}" if sign in _ACCENTS else base + sign
    parts = [tex_of(child) for child in element if not child.tag.endswith("Pr")]
    if name == "d":
        inner = _setting(element, "sepChr", "|").join(parts)
        return _setting(element, "begChr", "(") + inner + _setting(element, "endChr", ")")
    if name in ("m", "eqArr"):
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return {"mr": " & ", "oMathPara": r" \\ "}.get(name, "").join(parts)


def _part(element: Element, name: str) -> str:
    return "".join(map(tex_of, element.iterchildren(M + name)))


def _setting(element: Element, name: str, otherwise: str) -> str:
    found = element.find(f"{element.tag}Pr/{M}{name}")
    return literal(otherwise if found is None else found.get(f"{M}val", ""))
