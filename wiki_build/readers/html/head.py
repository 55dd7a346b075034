"""What a page says about itself: its title, description and keywords."""

import re
from dataclasses import dataclass

from wiki_build.readers.html import furniture, tree
from wiki_build.readers.html.tree import Element
from wiki_build.readers.markup import shifted
from wiki_build.text.language import UNSPACED, one_line, size
from wiki_build.text.markup import loose_key

_SEPARATOR = re.compile(rf"\s+(?:[-–—·•»/]|::)\s+|\s*[|｜]\s*|(?<=[{UNSPACED}？！）》”])[_-]+")
_PLACEHOLDER = re.compile(
    r"(?:untitled|new page|document|无标题)(?: ?(?:document|page|文档|\d+))?|-"
)
_HOME = re.compile(r"(?:https?://[^/]+)?/?(?:index\.\w+)?")


@dataclass(frozen=True)
class Head:
    # As the browser's tab shows it, and as it is given for sharing.
    title: str
    shared_title: str
    site: str
    description: str
    keywords: tuple[str, ...]

    @classmethod
    def of(cls, root: Element) -> "Head":
        said = {
            (meta.get("name") or meta.get("property") or "").lower(): one_line(content)
            for meta in reversed(root.xpath("//meta"))
            if (content := meta.get("content"))
        }
        title = one_line(root.xpath("string(//title[not(ancestor::svg)])"))
        # Generators copy a heading's tags into it.
        title = re.sub(r"<(su[pb])>([^<>]*)</\1>", lambda tag: shifted(tag[2], tag[1]), title)
        keywords = (word.strip() for word in re.split(r"[,，;；、]", said.get("keywords", "")))
        description = said.get("description") or said.get("og:description", "")
        return cls(
            "" if _PLACEHOLDER.fullmatch(title.lower()) else title,
            said.get("og:title", ""),
            said.get("og:site_name", ""),
            # Generators fill both with the title.
            "" if description == title else description,
            () if said.get("keywords") == title else tuple(dict.fromkeys(filter(None, keywords))),
        )

    def own_heading(self, root: Element, bodies: list[Element]) -> Element | None:
        """The heading that the title repeats, or else the only one of the first rank."""
        inside = {heading for body in bodies for heading in body.iter(*tree.HEADINGS)}
        names = {
            loose_key(part)
            for title in (self.title, self.shared_title)
            for cut in re.finditer(rf"{_SEPARATOR.pattern}|: | \(", f"{title} | ")
            for part in (title[: cut.start()], title[cut.end() :])
        } - {"", loose_key(self.site)}
        headings = [e for e in root.iter(*tree.HEADINGS[:4]) if not self._is_the_sites(e, inside)]
        repeated = [heading for heading in headings if names & _keys(heading)]
        tops = [heading for heading in headings if heading.tag == "h1"]
        inner_tops = [heading for heading in tops if heading in inside]
        # A title may be no more than the site's name.
        is_shared = any(loose_key(self.shared_title) in _keys(heading) for heading in repeated)
        if repeated and (len(inner_tops) != 1 or is_shared):
            opening = loose_key(self.shared_title or self.title)
            return min(
                repeated,
                key=lambda e: (
                    e not in inside,
                    not opening.startswith(tuple(_keys(e))),
                    e.tag,
                ),
            )
        tops = inner_tops or tops
        return tops[0] if len(tops) == 1 else None

    def own_title(self, *, has_site: bool) -> str:
        """Without the site's name. On a plain page, a dash is part of the title."""
        title = self.shared_title or self.title
        cuts = list(_SEPARATOR.finditer(title))
        if not cuts:
            return title
        site = loose_key(self.site)
        if site and loose_key(title[: cuts[0].start()]) == site:
            return title[cuts[0].end() :]
        # Only English sets a dash within a title, so any other separator ends it.
        cut = next((cut for cut in cuts if cut[0].strip() not in "-–—/" or " " not in cut[0]), None)
        is_named = bool(site) and loose_key(title[cuts[-1].end() :]) == site
        if cut is None and (is_named or (has_site and not self.shared_title)):
            cut = cuts[-1]
        is_own = cut is None or (cut[0] == "-" and not has_site) or size(title[: cut.start()]) < 2
        return title if cut is None or is_own else title[: cut.start()]

    def _is_the_sites(self, heading: Element, inside: set[Element]) -> bool:
        if not tree.text_of(heading):
            return True
        if heading in inside:
            return False
        links = heading.xpath("(ancestor::a | .//a)/@href[. != '']")
        kinds = {furniture.kind_of(part) for part in heading.iterancestors()}
        is_named = bool(self.site) and tree.text_of(heading) == self.site
        is_in_menu = heading.tag != "h1" and "navigation" in kinds
        return is_named or is_in_menu or any(map(_HOME.fullmatch, links))


def _keys(heading: Element) -> set[str]:
    """With its section number and without."""
    texts = tree.text_of(heading), tree.heading_text(heading)
    return {loose_key(key) for text in texts for key in (text, re.sub(r"^[\d.]+ ", "", text))} - {
        ""
    }
