"""What a paragraph or a run is, by its own properties and those of the styles behind it."""

import re

from wiki_build.readers.docx.parts import W, value
from wiki_build.readers.html.tree import Element

# Word stores its own styles under English names. Other programs and templates do not.
_HEADING = re.compile(
    r"(?:heading|标题|標題|見出し|제목|überschrift|titre|título|titolo|kop|заголовок) ?([1-9])"
)
_ROLES = {
    "Title": re.compile(r"title|标题|標題|表題|titel|titre|título|titolo"),
    "Contents": re.compile(r"(?:toc|contents|目录|目錄) ?(?:\d|heading|标题)|table of figures"),
    "Code": re.compile(r"(?:source |html )?(?:code(?: ?block)?|preformatted(?: text)?)|源?代码块?"),
    "Quote": re.compile(r"(?:intense |block ?)?(?:quote|quotations?)|block text|(?:明显)?引用"),
    "Term": re.compile(r"definition term|list heading"),
    "Definition": re.compile(r"definition|list contents"),
    "Caption": re.compile(r"(?:image |table )?caption|subtitle|author|date|题注|副标题"),
}
_CODE_RUN = re.compile(r"verbatim char|source text|(?:html |inline )?code(?: char)?|teletype")
_FIXED_WIDTH = re.compile(r"courier|consolas|menlo|monaco|\bmono\b|\bcode\b|lucida console", re.I)
_BODY_LEVEL = 9


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}
        usual = (s for s in self._styles.values() if s.get(f"{W}type") == "paragraph")
        self._default = next((s.get(f"{W}styleId") for s in usual if s.get(f"{W}default")), "")
        self._base = list(root.iter(f"{W}rPrDefault"))
        self._chains: dict[str | None, list[Element]] = {}
        self._names: dict[str | None, list[str]] = {}

    def role(self, paragraph: Element) -> str:
        """One of `_ROLES`, or "Heading1" and so on, or nothing."""
        for name in self._names_of(value(paragraph, "pPr", "pStyle")):
            if heading := _HEADING.fullmatch(name):
                # Text is often made from a heading's style, and then taken out of the outline.
                is_text = self.of_paragraph(paragraph, "outlineLvl") == str(_BODY_LEVEL)
                return "" if is_text else f"Heading{heading[1]}"
            if role := next((role for role, names in _ROLES.items() if names.fullmatch(name)), ""):
                return role
        level = self.of_paragraph(paragraph, "outlineLvl") or ""
        return f"Heading{int(level) + 1}" if re.fullmatch("[0-8]", level) else ""

    def of_paragraph(self, paragraph: Element, *path: str) -> str | None:
        return _first([paragraph, *self._behind(paragraph)], "pPr", *path)

    def of_run(self, run: Element, name: str, paragraph: Element | None = None) -> str | None:
        """What the paragraph's style says counts only if the paragraph is given."""
        holders = [run, *self._chain(value(run, "rPr", "rStyle"))]
        if paragraph is not None:
            holders += [*self._behind(paragraph), *self._base]
        return _first(holders, "rPr", name)

    def is_code_by_name(self, run: Element) -> bool:
        return any(map(_CODE_RUN.fullmatch, self._names_of(value(run, "rPr", "rStyle"))))

    def has_fixed_width(self, run: Element, paragraph: Element) -> bool:
        for holder in (run, *self._chain(value(run, "rPr", "rStyle")), *self._behind(paragraph)):
            for fonts in holder.iterfind(f"{W}rPr/{W}rFonts[@{W}ascii]"):
                return bool(_FIXED_WIDTH.search(fonts.get(f"{W}ascii")))
        return False

    def _behind(self, paragraph: Element) -> list[Element]:
        return self._chain(value(paragraph, "pPr", "pStyle") or self._default)

    def _chain(self, style_id: str | None) -> list[Element]:
        if style_id not in self._chains:
            chain = self._chains[style_id] = []
            style = self._styles.get(style_id) if style_id else None
            while style is not None and style not in chain:
                chain.append(style)
                style = self._styles.get(value(style, "basedOn") or "")
        return self._chains[style_id]

    def _names_of(self, style_id: str | None) -> list[str]:
        if style_id not in self._names:
            names = [value(style, "name") or "" for style in self._chain(style_id)]
            self._names[style_id] = [name.lower() for name in names or [style_id or ""]]
        return self._names[style_id]


def _first(holders: list[Element], *path: str) -> str | None:
    return next((found for holder in holders if (found := value(holder, *path)) is not None), None)
