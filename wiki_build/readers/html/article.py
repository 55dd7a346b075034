"""Taking the site away from around an article.

Nothing is chosen for being the likeliest text. All stays unless there is a sign against it.
"""

import re

from wiki_build.readers.html import furniture, tree
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.weights import Weight, weigh

# Sizes of text outside links.
_A_LABEL = 40
_A_PARAGRAPH = 300
_AN_ARTICLE = 600
# The first that finds something names the article. The ids are WeChat's and MediaWiki's.
_MARKED = (
    "//*[@id='js_content' or @id='mw-content-text']",
    "//main[not(ancestor::main)] | //*[@role='main'][not(ancestor::main)]",
    "//article[not(ancestor::article)] | //*[@itemprop='articleBody'][not(ancestor::article)]",
)
_COPYRIGHT = re.compile(r"©|copyright|all rights reserved|powered by|版权所有|ICP备", re.IGNORECASE)


class Article:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._weights = weigh(root)
        self._total = self._weights[root].prose
        self.bodies = self._marked_bodies()
        # Whether anything was found that only a site has.
        self.has_site = False
        self._doubtful = 0
        self._has_comments = False
        self._kept: set[Element] = set()

    def strip(self, heading: Element | None) -> tuple[str, ...]:
        """Gives the warnings. `heading` is the article's own, if it has one."""
        parts = [*self.bodies, *([] if heading is None else [heading])]
        self._kept = {element for part in parts for element in tree.lineage(part)}
        self._drop_furniture()
        self._weights = weigh(self._root)
        self._drop_teasers()
        if self.bodies and (self.has_site or self.bodies[0].get("id") == "js_content"):
            self._drop_surroundings(heading)
        elif heading is not None:
            self._drop_menus_around(heading)
        warnings = ["has readers' comments, which were left out"] * self._has_comments
        if self._doubtful:
            warnings.append(
                f"has about {round(self._doubtful, -2):,} characters of text beside its article, "
                "which were left out as part of the site"
            )
        return tuple(warnings)

    def _marked_bodies(self) -> list[Element]:
        for query in _MARKED:
            found = self._root.xpath(query)
            if query == _MARKED[-1]:
                found = [e for e in found if not any(map(furniture.kind_of, e.iterancestors()))]
            prose = sum(self._weights[element].prose for element in found)
            # Some sites put the mark on a teaser, or on nothing.
            if prose and (prose >= _AN_ARTICLE or prose * 3 >= self._total or query == _MARKED[0]):
                return list(found)
        return []

    def _drop_furniture(self) -> None:
        bodies, stack = set(self.bodies), [(self._root, False)]
        while stack:
            element, is_inside = stack.pop()
            if element not in self._kept and self._is_furniture(element, is_inside):
                _drop_with_label(element)
            else:
                stack += ((child, is_inside or element in bodies) for child in reversed(element))

    def _is_furniture(self, element: Element, is_inside: bool) -> bool:
        weight, kind = self._weights[element], furniture.kind_of(element)
        if kind is None:
            return _is_unnamed_furniture(element, weight)
        if kind == "comments":
            # Where little else is there, the discussion is the page.
            is_dropped = self._total - weight.prose >= _A_PARAGRAPH and element.tag != "td"
            self._has_comments |= is_dropped and weight.prose > _A_PARAGRAPH
            return is_dropped
        is_beside = bool(self.bodies) and not is_inside
        # It has the name by chance, or its tag was never closed.
        is_the_page = weight.prose * 2 > self._total and not weight.is_mostly_links
        if is_the_page and not is_beside and not (kind == "consent" and weight.controls):
            return False
        is_active = bool(weight.links or weight.controls)
        if kind == "consent":
            return True
        if kind == "navigation":
            is_dropped = weight.is_mostly_links or (is_active and weight.prose < _A_PARAGRAPH)
        elif kind == "offer":
            is_short = weight.prose < (_AN_ARTICLE if is_active else _A_LABEL)
            is_dropped = is_short and (is_active or self.has_site) and element.tag != "td"
        elif is_inside:
            is_dropped = weight.is_mostly_links and not _is_note(element)
        else:
            is_legal = weight.prose < _AN_ARTICLE and _COPYRIGHT.search(tree.text_of(element))
            is_dropped = weight.is_mostly_links or (self.has_site and bool(is_active or is_legal))
            is_dropped = is_dropped and not _is_note(element)
        if is_dropped:
            self.has_site |= not is_inside and weight.jumps < weight.links
            if not is_beside and not weight.is_mostly_links and weight.prose > _AN_ARTICLE:
                self._doubtful += weight.prose
        return is_dropped

    def _drop_teasers(self) -> None:
        """Short articles that link to their full text, beside one that is here in full."""
        articles = [(e, self._weights[e].prose) for e in self._root.iter("article")]
        longest = max((prose for _, prose in articles), default=0)
        for article, prose in articles:
            is_short = prose < _A_PARAGRAPH and prose * 3 < longest
            titles = (e for e in article.iter(*tree.HEADINGS) if tree.text_of(e))
            if is_short and any(map(self._leads_away, titles)):
                _drop_with_label(article)

    def _leads_away(self, heading: Element) -> bool:
        weight = self._weights[heading]
        return tree.is_within(heading, "a") or (weight.is_mostly_links and not weight.jumps)

    def _drop_surroundings(self, heading: Element | None) -> None:
        # Text between several articles, or under the heading of one, belongs to them.
        is_exact = self.bodies[0].tag != "article"
        inside = {element for body in self.bodies for element in body.iter()}
        for parent in self._kept - inside - {heading}:
            holds_body = any(parent in body.iterancestors() for body in self.bodies[:1])
            for child in parent:
                if child in self._kept or not holds_body:
                    continue
                weight = self._weights[child]
                is_text = weight.prose >= _A_LABEL and not weight.is_mostly_links
                is_plain = child.tag in ("p", "pre", "table", "ul", "ol", *tree.HEADINGS)
                if furniture.kind_of(child) is None:
                    if not is_exact and (is_text or (is_plain and not weight.is_mostly_links)):
                        continue
                    if is_text and weight.prose > _A_PARAGRAPH:
                        self._doubtful += weight.prose
                tree.drop(child)

    def _drop_menus_around(self, heading: Element) -> None:
        """On a page that names none of its parts: rows of links above the heading or beside it."""
        for part in tree.lineage(heading):
            beside = part.itersiblings("td") if part.tag == "td" else ()
            for other in (*part.itersiblings(preceding=True), *beside):
                weight = self._weights[other]
                if weight.links >= 3 and weight.linked > 2 * weight.prose:
                    tree.drop(other)
                    self.has_site = True
        for part in tree.lineage(heading) if self.has_site else ():
            last = part[-1] if len(part) else part
            is_short = last not in self._kept and self._weights[last].prose < _A_PARAGRAPH
            if is_short and last.tag != "pre" and _COPYRIGHT.search(tree.text_of(last)):
                tree.drop(last)


def drop_contents(root: Element) -> None:
    """Only tables of contents, for a document that has no site around it."""
    for element, weight in weigh(root).items():
        if _is_contents(element, weight):
            _drop_with_label(element)


def _is_contents(element: Element, weight: Weight) -> bool:
    if weight.jumps < 2 or weight.jumps < weight.links or weight.linked < 4 * weight.prose:
        return False
    is_list = element.tag in ("ul", "ol", "dl") or (element.tag == "body" and weight.jumps > 4)
    return is_list and not any(True for _ in element.iterancestors("li", "td", "dd"))


def _is_unnamed_furniture(element: Element, weight: Weight) -> bool:
    if not weight.links or not (element.tag in furniture.CONTAINERS or element.tag == "p"):
        return False
    if weight.is_mostly_links or weight.prose < _A_LABEL:
        label = _label_of(element)
        if label is not None and furniture.MORE_TO_READ.fullmatch(tree.text_of(label)):
            return True
    if _is_contents(element, weight):
        return True
    if weight.links <= 8 and weight.prose < 2 * _A_LABEL and not tree.has(element, *tree.HEADINGS):
        steps = sum(map(furniture.is_step, element.iter("a")))
        is_bare = weight.prose < 10 or (steps >= 2 and not tree.text_of(element).endswith("."))
        return is_bare and steps * 2 > weight.links
    return False


def _is_note(element: Element) -> bool:
    names = " ".join([*tree.classes(element), *tree.roles(element)])
    return bool(re.search(r"note|admonition|callout|citation", names))


def _label_of(element: Element) -> Element | None:
    """A heading or a short line just above it."""
    label = element.getprevious()
    is_label = label is not None and label.tag in ("p", "div", *tree.HEADINGS) and len(label) < 4
    return label if is_label and not (label.tail or "").strip() else None


def _drop_with_label(element: Element) -> None:
    label = _label_of(element)
    if label is not None:
        text = tree.text_of(label)
        if furniture.CONTENTS.fullmatch(text) or furniture.MORE_TO_READ.fullmatch(text):
            tree.drop(label)
    tree.drop(element)
