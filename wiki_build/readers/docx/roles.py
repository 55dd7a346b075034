"""Giving each paragraph and run one of a few styles of our own, which `STYLE_MAP` turns to HTML."""

import re
from collections import Counter
from dataclasses import dataclass

from wiki_build.readers.docx.numbering import LEVELS, Item, Numbering
from wiki_build.readers.docx.parts import W, is_on, new_run, put, remove, text_in, value
from wiki_build.readers.docx.styles import Styles
from wiki_build.readers.html.furniture import CONTENTS
from wiki_build.readers.html.tables import whole_number
from wiki_build.readers.html.tree import Element
from wiki_build.text.language import size

_LONGEST_HEADING = 100
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)|(（[一二三四五六七八九十]+）|第.{1,4}节)")
_OURS = ("Formula", "Display")
STYLE_MAP = "\n".join(
    [
        *(f"p.Heading{level} => h{min(6, level)}:fresh" for level in range(1, LEVELS + 2)),
        *(
            f"p.{name}{level} => {'ul|ol > li > ' * level}{path}"
            for level in range(LEVELS)
            for name, path in (
                ("Bullet", "ul > li:fresh"),
                ("Numbered", "ol > li:fresh"),
                ("Within", "ul|ol > li > p:fresh"),
            )
        ),
        r"p.Code => pre:separator('\n')",
        "p.Quote => blockquote > p:fresh",
        "p.Term => dl > dt:fresh",
        "p.Definition => dl > dd:fresh",
        "r.Code => code",
        *(f"r.{name} => span.{name.lower()}:fresh" for name in (*_OURS, "Number")),
    ]
)


@dataclass(eq=False)
class Paragraph:
    element: Element
    role: str
    item: Item | None
    text: str
    # The runs that have text.
    runs: list[Element]


def assign_roles(root: Element, styles: Styles, numbering: Numbering) -> str:
    """Gives the title, if a paragraph is that."""
    paragraphs = [
        Paragraph(
            element,
            styles.role(element),
            numbering.count(element),
            text_in(element).strip(),
            [run for run in element.iter(f"{W}r") if text_in(run).strip()],
        )
        for element in root.iter(f"{W}p")
    ]
    _find_code(paragraphs, styles)
    if root.tag == f"{W}document":
        _find_headings([p for p in paragraphs if p.text], styles)
    titles = [p for p in paragraphs if p.role == "Title" and p.text]
    for paragraph in paragraphs:
        if paragraph.role == "Title":
            paragraph.role = "Heading1" if paragraph in titles[:1] else ""
        elif titles and paragraph.role.startswith("Heading"):
            paragraph.role = f"Heading{int(paragraph.role[7:]) + 1}"
        _write(paragraph)
    return titles[0].text if titles else ""


def _find_code(paragraphs: list[Paragraph], styles: Styles) -> None:
    """A fixed width marks code, unless most of the document has it."""
    runs = [(run, p) for p in paragraphs for run in p.runs]
    fixed = {run for run, p in runs if styles.has_fixed_width(run, p.element)}
    if 10 * sum(len(text_in(run)) for run in fixed) > 8 * sum(len(p.text) for p in paragraphs):
        fixed = set()
    previous = ""
    for paragraph in paragraphs:
        is_free = not (paragraph.role or paragraph.item or _is_in_table(paragraph))
        is_named = any(map(styles.is_code_by_name, paragraph.runs))
        is_fixed = fixed.issuperset(paragraph.runs) if paragraph.runs else previous == "Code"
        if is_free and is_fixed and not is_named:
            paragraph.role = "Code"
        previous = paragraph.role
    for run, _ in runs:
        if value(run, "rPr", "rStyle") in _OURS:
            continue
        for name in ("b", "i"):
            if is_on(styles.of_run(run, name)):
                put(run, "rPr", name, "1")
        if run in fixed or styles.is_code_by_name(run):
            put(run, "rPr", "rStyle", "Code")


def _find_headings(paragraphs: list[Paragraph], styles: Styles) -> None:
    """Where no style marks any: short lines that are larger than the text, or all bold."""
    sizes: Counter[int] = Counter()
    for paragraph in paragraphs:
        sizes[_look(paragraph, styles)[0]] += len(paragraph.text)
    usual = sizes.most_common(1)[0][0] if sizes else 0
    looks = {}
    for index, paragraph in enumerate(paragraphs[:-1]):
        points, is_bold = _look(paragraph, styles)
        is_set_off = points > usual + 1 or (is_bold and points >= usual)
        if is_set_off and _may_be_heading(paragraph):
            number = _SECTION_NUMBER.match(paragraph.text)
            depth = (number[1] or "").count(".") + bool(number[2]) if number else 0
            looks[index] = -points, not is_bold, depth + (paragraph.item or Item(0, "")).level
    ranks = sorted(set(looks.values()))
    has_styles = any(paragraph.role.startswith("Heading") for paragraph in paragraphs)
    has_title = any(paragraph.role == "Title" for paragraph in paragraphs)
    is_largest = [index for index, look in looks.items() if look == ranks[0]] == [0]
    if is_largest and not has_title and -looks[0][0] > usual:
        paragraphs[0].role = "Title"
        del looks[0], ranks[0]
    if not has_styles and len(looks) * 3 <= len(paragraphs) * 2:
        for index, look in looks.items():
            paragraphs[index].role = f"Heading{min(LEVELS, ranks.index(look) + 1)}"


def _look(paragraph: Paragraph, styles: Styles) -> tuple[int, bool]:
    """The size of its smallest text, in half points, and whether all of it is bold."""
    element, runs = paragraph.element, paragraph.runs
    sizes = (whole_number(styles.of_run(run, "sz", element), 20) for run in runs)
    return min(sizes, default=0), all(is_on(styles.of_run(run, "b", element)) for run in runs)


def _may_be_heading(paragraph: Paragraph) -> bool:
    is_bulleted = paragraph.item is not None and paragraph.item.label in ("•", "")
    is_sentence = paragraph.text.endswith((*".。,，;；!！:：",))
    if paragraph.role or is_bulleted or is_sentence or _is_in_table(paragraph):
        return False
    return size(paragraph.text) <= _LONGEST_HEADING and bool(re.search(r"[^\W\d]", paragraph.text))


def _is_in_table(paragraph: Paragraph) -> bool:
    return next(paragraph.element.iterancestors(f"{W}tc"), None) is not None


def _write(paragraph: Paragraph) -> None:
    element, role, item = paragraph.element, paragraph.role, paragraph.item
    if role == "Contents" or (CONTENTS.fullmatch(paragraph.text) and _is_over_nothing(element)):
        element[:] = []
        return
    if item and paragraph.text and role != "Code":
        is_heading = role.startswith("Heading")
        number = re.fullmatch(r"(\d{1,8})[.)、．]?", item.label)
        if item.label in ("•", ""):
            role = role if is_heading else f"{'Bullet' if item.label else 'Within'}{item.level}"
        elif number and not is_heading:
            role = f"Numbered{item.level}"
            element.insert(0, new_run(number[1], "Number"))
        else:
            # Markdown cannot count "(a)" or "4.2", by which a text refers to its clauses.
            element.insert(0, new_run(f"{item.label} "))
            role = role if is_heading or not item.level else f"Bullet{item.level}"
    for numbered in element.findall(f"{W}pPr/{W}numPr"):
        remove(numbered)
    put(element, "pPr", "pStyle", role or "Plain")
    if role == "Code" and not paragraph.text:
        element.append(new_run(" "))  # mammoth drops an empty paragraph.


def _is_over_nothing(element: Element) -> bool:
    """Whether the paragraph below it is empty, as the lines of a table of contents now are."""
    following = element.getnext()
    return following is not None and following.tag == f"{W}p" and not text_in(following).strip()
