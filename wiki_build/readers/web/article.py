"""Taking the site away from around an article.

trafilatura says where the article is. Its own copy is not used, since that lacks whole sections of
some manuals. Within the article, a part goes only if there is a sign against it.
"""

import re
import warnings
from collections import Counter

from turbohtml import Element

from wiki_build.readers.web.tree import HEADINGS, text_of, texts
from wiki_build.text.language import size
from wiki_build.text.markup import loose_key

with warnings.catch_warnings(action="ignore"):  # About a proxy library, for fetching.
    import trafilatura

MAIN = "article, main, [role=main]"

_BOXES = "div, aside, nav, header, footer, form, center, td"
_PARTS = f"{_BOXES}, main, section, article, ul, ol, dl, table, p"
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
_PARAGRAPH = 200


def strip_site(body: Element, heading: Element | None) -> tuple[bool, str, bool]:
    """Whether there was a site, the prose that went for no clear sign, and whether comments did."""
    taken, whole = _taken(body), _prose(body)
    holders = (part for part in body.select(_PARTS) if taken[part] > 0.9 * taken[body])
    marked = body.select_one("#js_content, #mw-content-text")  # WeChat's and MediaWiki's.
    core = marked or [body.select_one("main, [role=main]") or body, *holders][-1]
    around = {part for each in (core, heading) if each for part in (each, *each.ancestors)}
    above, before_core = set((heading or core).preceding), set(core.preceding)
    kinds = {part: _kind(part) for part in body.select(_PARTS) if part not in around}
    menus = {
        part
        for part, kind in kinds.items()
        if (kind == "menu" and _prose(part) < _PARAGRAPH)
        or (
            (kind in ("menu", "frame") or (part in above and (heading or not part.closest(MAIN))))
            and _is_links(part, 1 if kind else 3)
        )
    }
    has_site = bool(marked) or any(m.matches("nav, :has(a[href]:not([href^='#']))") for m in menus)
    has_comments, doubtful = False, []
    for part, kind in kinds.items():
        if body not in part.ancestors or (part not in menus and _prose(part) * 2 > whole):
            continue
        is_comments = kind == "comments" and bool(has_site or body.find("article"))
        has_comments |= is_comments and _prose(part) > 80
        is_byline = kind == "frame" and part in before_core and part not in above
        if (
            part in menus
            or is_comments
            or (not is_byline and _is_site(part, kind, has_site, taken))
        ):
            if kind == "offer" and core in part.ancestors:
                doubtful += _sentences(part) * (_prose(part) > 2 * _PARAGRAPH)
            if label := _label(part):
                label.extract()
            part.replace_with(Element("div"))
    for part in body.select(_PARTS + ", a, img, span, wiki-hidden") if has_site else ():
        if part in around or part.parent not in around or part.parent in (core, heading):
            continue
        if part in before_core and part not in above and not marked and not _is_links(part):
            continue  # Between the heading and the text.
        is_text = taken[part] * 2 > _prose(part) or not part.matches(
            f"{_BOXES}, a, img, span, wiki-hidden"
        )
        is_text |= any(_is_alike(part, other) for other in around if other.parent == part.parent)
        if part.closest(MAIN) and not marked:
            is_dropped = not is_text and part.matches(_BOXES) and _is_links(part, 3, 0.6)
        else:
            is_dropped = not is_text or _is_links(part) or bool(marked)
        if is_dropped:
            doubtful += _sentences(part)
            part.extract()
    for title in body.select(HEADINGS) if has_site else ():
        if title in above and not title.closest(MAIN):
            title.extract()  # The site's name.
    return has_site, "\n".join(doubtful), has_comments


def _sentences(part: Element) -> list[str]:
    """None, if they stand among many links, as those of teasers do."""
    return (
        []
        if _is_links(part, 3, 0.85)
        else [t.data for t in texts(part) if size(t.data.strip()) > 100]
    )


def _is_alike(part: Element, other: object) -> bool:
    return isinstance(other, Element) and part.attr("class", "") == other.attr("class")


def _taken(body: Element) -> Counter[object]:
    """For each element, how much of its prose trafilatura takes for the article."""
    taken: Counter[object] = Counter()
    # Beside so much text a site hardly counts, and the search would take minutes.
    if len(body.text) < 1_000_000:
        found = trafilatura.extract(f"<html>{body.html}</html>", include_comments=False) or ""
        found = "".join(found.split())
        for text in texts(body):
            key = "".join(text.data.split())
            if size(key) > 15 and not text.closest("a[href]") and key in found:
                taken.update(dict.fromkeys((text, *text.ancestors), size(key)))
    return taken


def _is_site(part: Element, kind: str, has_site: bool, taken: Counter[object]) -> bool:
    if _is_links(part) and (_label(part) or _STEPS.fullmatch(text_of(part))):
        return True
    if part.matches("ul, ol, dl") and _is_links(part, 4) and not part.closest("li, td"):
        return not part.select_one("a[href]:not([href^='#'])")  # A table of contents.
    is_short, is_taken = _prose(part) < _PARAGRAPH, taken[part] * 2 > _prose(part)
    if part.tag == "article":
        is_teaser = any(h.closest("a") or _is_links(h) for h in part.select(HEADINGS))
        return is_teaser and is_short and max(taken.values(), default=0) > _PARAGRAPH
    if kind == "offer" and (has_site or part.select_one("button, input")):
        return is_short or not is_taken
    notice = re.match(r"(?i)\W*(©|copyright|版权所有)", part.text.strip())
    is_legal = is_short and notice and not any(taken[node] for node in part.following)
    return (
        has_site and not part.closest(MAIN) and bool(is_legal or (kind == "frame" and not is_taken))
    )


def _kind(part: Element) -> str:
    is_title = part.matches(f":is(article, section) header:has({HEADINGS})")
    if (
        is_title
        or part.tag == "p"
        or re.search(r"note|admonition|callout", part.attr("class") or "")
    ):
        return ""
    # A manual's section on "Navigation" or "Comments" has that word for its id.
    own = (
        ""
        if part.matches(f":is(section, [class*=sect]):has(> :is({HEADINGS}, .titlepage))")
        and loose_key(part.attr("id") or "")[:6] in loose_key(part.text[:200])
        else part.attr("id")
    )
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
