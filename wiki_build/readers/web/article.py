"""Taking the site away from around an article.

trafilatura says where the article is. Its own copy is not used, since that lacks whole sections of
some manuals. Within the article, a part goes only if there is a sign against it.
"""

import re
import warnings
from collections import Counter

from turbohtml import Element, Text

from wiki_build.readers.web.tree import HEADINGS, text_of, texts
from wiki_build.text.language import size
from wiki_build.text.markup import loose_key

with warnings.catch_warnings(action="ignore"):  # About a proxy library, for fetching.
    import trafilatura

MAIN = "article, main, [role=main]"

_BOXES = "div, aside, nav, header, footer, form, center, td, a, img, span, input, wiki-hidden"
_PARTS = "div, aside, nav, header, footer, form, center, td, main, section, article, ul, ol, dl, p"
_HEADED = ":has(> h2, > h3):has(> p, > pre)"
_SECTIONS = f"section, [class*=sect], div[id]{_HEADED} + div"
_NEVER_SITE = f"p, [class*=note], .admonition, :is(article, section) header:has({HEADINGS})"
_NAMES = {
    "menu": r"(\w+-){0,2}(nav|navbar|navigation|(bread)?crumbs?|pagination|pager|toc|navbox)(-\w+)?"
    r"|(top|main|side|sub)nav|nav(header|footer)|table-?of-?contents|toctree-wrapper|search",
    "comments": r"(\w+-)?comments|comments?-?(area|list|section|respond|box)|disqus-thread",
    "offer": r"(\w+-)?(share|sharing|sharedaddy|social|related\w*|recommend\w*|newsletter|promo"
    r"|ads?|subscribe|advert\w*|sponsored|feedback|cookies?|consent|gdpr|dialog)(-\w+){0,2}",
    "frame": r"\w*-?(header|footer|sidebar|masthead|menu|banner|toolbar|widget|tags)(-\w+)?"
    r"|aside|form|contentinfo|complementary|secondary",
}
_LABEL = re.compile(
    r"(?i)((table of )?contents|on this page|in this article|related (posts|articles|stories)"
    r"|you (may|might) also \w+|most (read|popular)|share this.{0,10}|more from .{1,30}"
    r"|目\s*[录錄次]|相关(文章|推荐|阅读|新闻)|猜你喜欢|往期\w\w)\W*"
)
_STEPS = re.compile(r"(?i)(\W*(prev(ious)?|next|up|home|(back to )?top|[上下]一[页篇章节]))+\W*")
# Sizes of text.
_SENTENCE, _PARAGRAPH = 80, 200


class Article:
    def __init__(self, body: Element, heading: Element | None) -> None:
        self._body, self._taken = body, _taken(body)
        holders = [p for p in body.select(_PARTS) if self._taken[p] > 0.9 * self._taken[body]]
        # The ids are WeChat's and MediaWiki's.
        self._marked = body.select_one("#js_content, #mw-content-text")
        self._core = self._marked or [body.select_one("main") or body, *holders][-1]
        # A heading in the middle of the text does not say where that begins.
        if heading and sum(self._taken[t] for t in heading.preceding if isinstance(t, Text)) > 500:
            heading = None
        self._heading = heading
        self._kept = {
            part for end in (self._core, heading) if end for part in (end, *end.ancestors)
        }
        self._above = set((heading or self._core).preceding)
        self._lead = set(self._core.preceding) - self._above if not self._marked else set()
        self.has_site, self.has_comments = bool(self._marked), False
        # What went for no clear sign, so that its loss is reported.
        self.doubtful: list[str] = []

    def strip_site(self) -> None:
        parts = [part for part in self._body.select(_PARTS) if part not in self._kept]
        for menu in filter(self._is_menu, parts):
            self.has_site |= menu.matches("nav, :has(a[href]:not([href^='#']))")
            _drop(menu)
        half = _prose(self._body) / 2
        for part in parts:
            if self._body in part.ancestors and _prose(part) <= half and self._is_site(part):
                _drop(part)
        for part in self._body.select("*") if self.has_site else ():
            is_beside = part.parent in self._kept and part.parent not in (self._core, self._heading)
            is_name = part.matches(HEADINGS) and part in self._above and not part.closest(MAIN)
            if is_name or (is_beside and part not in self._kept and self._is_surrounding(part)):
                # Teasers have sentences too, among many links.
                if not _is_links(part, 3, most_prose=0.85):
                    self.doubtful += [t.data for t in texts(part) if size(t.data.strip()) > 100]
                part.extract()

    def _is_menu(self, part: Element) -> bool:
        kind = _kind(part)
        if kind == "menu" and _prose(part) < _PARAGRAPH and part.matches("nav, :not(:has(p, pre))"):
            return True
        is_above = part in self._above and bool(self._heading or not part.closest(MAIN))
        return _is_links(part) if kind in ("menu", "frame") else is_above and _is_links(part, 3)

    def _is_site(self, part: Element) -> bool:
        kind, prose, is_inside = _kind(part), _prose(part), self._core in part.ancestors
        if is_contents(part) or (_is_links(part) and (_label(part) or _STEPS.fullmatch(part.text))):
            return True
        if part.tag == "article" and prose < _PARAGRAPH < self._taken[self._body]:  # A teaser?
            return any(title.closest("a") or _is_links(title) for title in part.select(HEADINGS))
        if kind == "comments" and (self.has_site or self._body.find("article")):
            self.has_comments |= prose > _SENTENCE
            return True
        if kind == "offer" and part.select_one("button, input") and prose < 3 * _PARAGRAPH:
            return True
        if not self.has_site:
            return False
        if kind == "offer":
            return prose < _SENTENCE or _is_links(part) or not (is_inside or self._is_taken(part))
        if part.closest(MAIN) or part in self._lead:
            return False
        if prose < _PARAGRAPH and re.match(r"(?i)\W*(©|copyright|版权所有)", part.text.strip()):
            return not any(self._taken[node] for node in part.following)
        is_outside = not is_inside or (self._core == self._body and bool(part.find("a")))
        return kind == "frame" and is_outside and not self._is_taken(part)

    def _is_surrounding(self, part: Element) -> bool:
        """Of what stands beside the text or its heading. A box like the text's own continues it."""
        *_, own = (e for e in part.parent or () if e in self._kept and isinstance(e, Element))
        is_text = self._is_taken(part) or part in self._lead or not part.matches(_BOXES)
        is_text |= part.attr("class", "") == own.attr("class")
        is_text |= part.matches(_HEADED) and own.matches(_HEADED)
        is_sequel = part not in self._above and part.matches(":has(p):not(:has(a))")
        is_text |= is_sequel and _prose(part) > _SENTENCE
        if part.closest(MAIN) and not self._marked:
            return not is_text and _is_links(part, 3, most_prose=0.6)
        return not is_text or _is_links(part) or bool(self._marked)

    def _is_taken(self, part: Element) -> bool:
        return self._taken[part] * 2 > _prose(part)


def _taken(body: Element) -> Counter[object]:
    """For each element, how much of its prose trafilatura takes for the article."""
    taken: Counter[object] = Counter()
    # Beside so much text a site hardly counts, and the search would take minutes.
    page = f"<html>{body.html}</html>" if len(body.text) < 1_000_000 else "<html></html>"
    found = "".join((trafilatura.extract(page, include_comments=False) or "").split())
    for text in texts(body):
        key = "".join(text.data.split())
        # If no article was found, any prose may be part of it.
        if size(key) > 15 and not text.closest("a[href]") and (not found or key in found):
            taken.update(dict.fromkeys((text, *text.ancestors), size(key)))
    return taken


def is_contents(part: Element) -> bool:
    """Whether it is a list of links to places in its own document, that no sentence leads to."""
    if not part.matches(":is(ul, ol, dl):not(li *, td *, :has(a[href]:not([href^='#'])))"):
        return False
    above = next((e.text.strip() for e in part.previous_siblings if e.text.strip()), "")
    return _is_links(part, 4, 0.2) and bool(_label(part) or not above.endswith((":", "：")))


def _kind(part: Element) -> str:
    """What its tag, role and names say of its part in a site."""
    if part.matches(_NEVER_SITE):
        return ""
    # A manual's section on "Navigation" or "Comments" has that word for its id.
    own, is_section = part.attr("id") or "", part.matches(_SECTIONS)
    own = "" if is_section and loose_key(own)[:6] in loose_key(part.text[:200]) else own
    names = f"{part.tag} {part.attr('role')} {part.attr('class')} {own}"
    names = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", "-", names).lower()
    # "has-toc" and "with-nav" describe a layout, not a part of it.
    said = [n for n in names.split() if not re.match(r"(has|with|no|is|tag|category)-", n)]
    return next((k for k, name in _NAMES.items() if any(re.fullmatch(name, n) for n in said)), "")


def _prose(part: Element) -> int:
    return size(text_of(part)) - sum(size(text_of(link)) for link in part.select("a[href]"))


def _is_links(part: Element, least: int = 1, most_prose: float = 0.35) -> bool:
    return len(part.select("a[href]")) >= least and _prose(part) <= most_prose * size(text_of(part))


def _label(part: Element) -> Element | None:
    above = next((e for e in part.previous_siblings if e.text.strip()), None)
    return above if isinstance(above, Element) and _LABEL.fullmatch(text_of(above)) else None


def _drop(part: Element) -> None:
    if label := _label(part):
        label.extract()
    part.replace_with(Element("div"))
