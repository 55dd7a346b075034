"""What an element's tag, role and names say about its part in a site.

A name is only a hint. `article` weighs it against what the element holds.
"""

import re
from typing import Literal

from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element
from wiki_build.text.markup import loose_key

# "frame" is what surrounds an article, and "offer" what a site puts into one.
Kind = Literal["navigation", "consent", "comments", "offer", "frame"]

_NAMES: dict[Kind, str] = {
    "navigation": r"(?:\w+-){0,2}(?:nav|navbar|navigation|breadcrumbs?|pagination|pager|toc)"
    r"(?:-(?:links|bar|menu|container|wrapper|macro|list))?|nav-?(?:header|footer|box|panel)"
    r"|(?:top|main|side|sub)nav|table-?of-?contents|toctree-wrapper|sphinxsidebar|catlinks"
    r"|prev-?next(?:-\w+)?|crumbs?|printfooter|indextable|\w+-jumpbox"
    r"|list-of-(?:tables|figures|examples)",
    "consent": r"(?:\w+-){0,2}(?:cookies?|consent|gdpr)-?"
    r"(?:banner|notice|bar|consent|popup|law|modal|dialog|message|sdk)(?:-\w+)*|onetrust(?:-\w+)+",
    "comments": r"(?:post-|article-|blog-)?comments|comments?-?(?:area|list|section|respond|box)"
    r"|disqus-thread",
    "offer": r"(?:(?:post|article|entry|story|social|jp|js|yarpp)-)?(?:share|sharing|sharedaddy"
    r"|social|related|relatedposts|recommend(?:ed|ations)?|newsletter|subscribe|promo|ads?|advert"
    r"|advertisement|sponsored|reward|edit-(?:this-)?page|edit-link|feedback|cookies?|consent)"
    r"(?:-(?:posts?|articles?|stories|news|links|buttons?|bar|box|icons|tools|signup|form|list"
    r"|container|wrapper|widget|area|slot|banner|content|read|share|pages))?",
    "frame": r"(?:(?:site|page|global|main|left|right|top|bottom|post|entry|article)-?)?"
    r"(?:header|footer|sidebar|masthead|menu|menubar|banner|toolbar|topbar|copyright|colophon"
    r"|widget|tags|foot|side)(?:-(?:area|wrapper|container|left|right|links|inner))?|secondary",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _NAMES.items()}
_BY_TAG_OR_ROLE: dict[str, Kind] = {
    **dict.fromkeys(("nav", "navigation", "search", "menubar", "toc", "page-list"), "navigation"),
    **dict.fromkeys(("dialog", "alertdialog"), "consent"),
    **dict.fromkeys(("header", "footer", "aside", "form"), "frame"),
    **dict.fromkeys(("banner", "contentinfo", "complementary"), "frame"),
}
CONTAINERS = tree.words_of("div section aside nav header footer form ul ol dl table details dialog")
_STEP = re.compile(
    r"\W*(?:prev(?:ious)?|next|up|home|top|back to top|contents|index"
    r"|上一[页篇章节]|下一[页篇章节]|返回顶部|返回目录)(?: (?:page|post|chapter|article))?\W*",
    re.IGNORECASE,
)
CONTENTS = re.compile(
    r"(?:(?:table of )?contents|on this page|in this article|目\s*[录錄次]):?", re.I
)
MORE_TO_READ = re.compile(
    r"(?:related (?:posts|articles|stories)|you (?:may|might) also (?:like|enjoy)"
    r"|most (?:read|popular)|share this(?: \w+)?|more from .{1,30}"
    r"|相关(?:文章|推荐|阅读|新闻)|猜你喜欢|往期(?:推荐|回顾|精选))\W*",
    re.IGNORECASE,
)


def kind_of(element: Element) -> Kind | None:
    if element.tag not in CONTAINERS and not (element.tag == "td" and element.attrib):
        return None
    names = element.get("class", "").split()
    if (anchor := element.get("id")) and not _is_named_after_heading(element, anchor):
        names.append(anchor)
    names = [re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", "-", name).lower() for name in names]
    said = [_BY_TAG_OR_ROLE.get(word) for word in (*tree.roles(element), element.tag)]
    for kind, pattern in _PATTERNS.items():
        # "has-toc" and "with-nav" describe a layout, not a part of it.
        parts = (name for name in names if not re.match(r"(?:has|with|no|is|tag|category)-", name))
        if kind in said or any(map(pattern.fullmatch, parts)):
            return kind
    return None


def is_step(link: Element) -> bool:
    """Whether it leads to the page before, after or above."""
    if link.get("rel") in ("prev", "next", "up") or link.get("accesskey") in ("p", "n", "u"):
        return True
    return bool(_STEP.fullmatch(tree.text_of(link) or link.xpath("string(img/@alt)")))


def _is_named_after_heading(element: Element, anchor: str) -> bool:
    """A manual's section on "Navigation" or "Comments" has that word for its id."""
    if element.tag != "section" and not re.search(r"sect|level\d", element.get("class", "")):
        return False
    heading = tree.first(element, *tree.HEADINGS)
    return heading is not None and loose_key(anchor) in loose_key(tree.text_of(heading))
