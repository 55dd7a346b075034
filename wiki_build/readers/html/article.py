"""Taking the site away from around an article.

Nothing is chosen for being the likeliest text. All stays unless there is a sign against it.
"""

import re

from wiki_build.readers.html import furniture, tree
from wiki_build.readers.html.link_lists import drop_with_label, is_side_menu, is_unnamed_furniture
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.weights import A_LABEL, A_PARAGRAPH, AN_ARTICLE, weigh

# The first that finds something names the article. The ids are WeChat's and MediaWiki's.
_MARKED = (
    "//*[@id='js_content' or @id='mw-content-text']",
    "//main[not(ancestor::main)] | //*[@role='main'][not(ancestor::main)]",
    "//article[not(ancestor::article)] | //*[@itemprop='articleBody'][not(ancestor::article)]",
)
_TEXT_TAGS = ("p", "pre", "table", "ul", "ol", "blockquote", *tree.HEADINGS)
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
            if prose and (prose >= AN_ARTICLE or prose * 3 >= self._total or query == _MARKED[0]):
                return list(found)
        return []

    def _drop_furniture(self) -> None:
        bodies, stack = set(self.bodies), [(self._root, False)]
        while stack:
            element, is_inside = stack.pop()
            if element not in self._kept and self._is_furniture(element, is_inside):
                drop_with_label(element)
            else:
                stack += ((child, is_inside or element in bodies) for child in reversed(element))

    def _is_furniture(self, element: Element, is_inside: bool) -> bool:
        weight, kind = self._weights[element], furniture.kind_of(element)
        if kind is None and not is_inside and is_side_menu(element, self._weights):
            kind = "navigation"
        if kind is None:
            return is_unnamed_furniture(element, weight)
        if kind == "comments":
            # Where little else is there, the discussion is the page.
            rest = self._total - weight.prose
            is_dropped = self.has_site and rest >= A_PARAGRAPH
            is_dropped |= rest >= 2 * A_LABEL and bool(element.xpath("preceding::article"))
            self._has_comments |= is_dropped and weight.prose > 2 * A_LABEL
            return is_dropped
        is_beside = bool(self.bodies) and not is_inside
        is_legal = weight.prose < AN_ARTICLE and bool(_COPYRIGHT.search(tree.text_of(element)))
        is_known = is_beside or (is_legal and self.has_site) or weight.is_mostly_links
        # It has the name by chance, or its tag was never closed.
        is_the_page = weight.prose * 2 > self._total and not (kind == "consent" and weight.controls)
        if (is_the_page and not is_known) or _is_text(element):
            return False
        is_active, is_short = bool(weight.links or weight.controls), weight.prose < A_PARAGRAPH
        is_offered = self.has_site and (is_active or weight.prose < A_LABEL)
        fits = {
            "consent": True,
            "navigation": is_short and is_active,
            "offer": is_short and (is_offered or weight.controls > 0),
            "frame": self.has_site and not is_inside and (is_active or is_legal),
        }
        is_dropped = weight.is_mostly_links or fits[kind]
        if is_dropped:
            self.has_site |= not is_inside and weight.jumps < weight.links
            if not (is_known or is_short or kind == "consent"):
                self._doubtful += weight.prose
        return is_dropped

    def _drop_teasers(self) -> None:
        """Short articles that link to their full text, beside one that is here in full."""
        articles = [(e, self._weights[e].prose) for e in self._root.iter("article")]
        longest = max((prose for _, prose in articles), default=0)
        for article, prose in articles:
            is_short = prose < A_PARAGRAPH and prose * 3 < longest
            titles = (e for e in article.iter(*tree.HEADINGS) if tree.text_of(e))
            if is_short and any(map(self._leads_away, titles)):
                drop_with_label(article)

    def _leads_away(self, heading: Element) -> bool:
        weight = self._weights[heading]
        return tree.is_within(heading, "a") or (weight.is_mostly_links and not weight.jumps)

    def _drop_surroundings(self, heading: Element | None) -> None:
        # Text between several articles, or under the heading of one, belongs to them.
        is_exact = self.bodies[0].tag != "article"
        inside = {element for body in self.bodies for element in body.iter()}
        around = {element for body in self.bodies for element in body.iterancestors()}
        for parent in self._kept - inside - {heading}:
            for child in parent:
                weight = self._weights[child]
                is_text = weight.prose >= A_LABEL and not (is_exact and parent in around)
                is_text |= child.tag in _TEXT_TAGS or parent not in around
                is_unnamed = not weight.is_mostly_links and furniture.kind_of(child) is None
                if child not in self._kept and not (is_unnamed and is_text):
                    self._doubtful += weight.prose * (is_unnamed and weight.prose > A_PARAGRAPH)
                    tree.drop(child)

    def _drop_menus_around(self, heading: Element) -> None:
        """On a page that names none of its parts: rows of links above the heading, and the foot."""
        for part in tree.lineage(heading):
            for other in part.itersiblings(preceding=True):
                weight = self._weights[other]
                if weight.links >= 3 and weight.linked > 2 * weight.prose:
                    tree.drop(other)
                    self.has_site = True
        for part in tree.lineage(heading) if self.has_site else ():
            above = part.getprevious()
            if heading.tag != "h1" and above is not None and above.tag == "h1":
                tree.drop(above)  # The site's name.
            last = part[-1] if len(part) else part
            is_short = last not in self._kept and self._weights[last].prose < A_PARAGRAPH
            if is_short and last.tag != "pre" and _COPYRIGHT.search(tree.text_of(last)):
                tree.drop(last)


def _is_text(element: Element) -> bool:
    """Notes are marked as asides, and a section's heading may stand in a header."""
    if re.search(r"note|admonition|callout|citation", element.get("class", "")):
        return True
    is_header = element.tag == "header" or "header" in element.get("class", "")
    is_of_section = is_header and tree.is_within(element, "article", "section")
    return is_of_section and tree.has(element, *tree.HEADINGS)
