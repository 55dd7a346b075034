"""Reading a web page: its article, its own title, and where its links lead."""

import html
import re
import warnings
from collections import Counter
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

from turbohtml import Element, Text

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.web import tree, written
from wiki_build.ingest.converters.web.tree import HEADINGS, made, text_of, texts
from wiki_build.ingest.decode import decode, guess_warnings
from wiki_build.ingest.parsing.metadata import html_as_served
from wiki_build.text.language import UNSPACED, one_line, size
from wiki_build.text.markup import as_read, loose_key

with warnings.catch_warnings(action="ignore"):  # About a proxy library, for fetching.
    import trafilatura

_SAVED_FROM = re.compile(r"<!--\s*(?:saved from url=\(\d+\)|Page saved with \w+\s+url: )(http\S+)")
# The folder that a browser saves beside a page, in some of its languages.
_SAVED_BESIDE = re.compile(r"(\./)?[^/:]+[_.-](files?|Dateien|fichiers|ar[cq]h?u?ivos|bestanden)/")
_SEPARATOR = re.compile(rf"\s+(?:[-–—·•»/@]|::)\s+|\s*[|｜]\s*|(?<=[{UNSPACED}？！）》”])[_-]+")
_TOPS = ":is(h1, h2, h3, h4):not(nav *, a[href='/'] *, :has(a[href='/'], a[href='index.html']))"
_NO_TITLE = re.compile(r"(?i)(untitled|new page|document|无标题)( ?(document|page|文档|\d+))?")
_SIGN_IN = re.compile(r"(?i)\b(sign|log)[ -]?(in|on)\b|登[录入錄]")
_WAITING = re.compile(r"(?i)(loading|(please|you need to) enable javascript|加载中).{0,60}")
_SAVE_IT = "Open it in a browser, and save it from there as a complete page or a PDF."
_IF_EMPTY = {
    "meta[http-equiv=refresh i]": "only redirects to another page. Save that page instead.",
    "script:not([type*=json])": f"has no text until its scripts run. {_SAVE_IT}",
    "frame, iframe": "only frames other pages. Save those instead.",
    "a[href]": "holds only navigation, and no article.",
}

# What tells a site from its article.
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


def convert(data: bytes, findings: Findings) -> Converted:
    text, guess = decode(data)
    if not re.search(r"(?i)(charset|encoding)=['\"]?(?!utf)\w", text[:2000]):
        findings.warnings += guess_warnings(guess)
    root = tree.parse(html_as_served(text))
    said = {
        (meta.attr("name") or meta.attr("property") or "").lower(): one_line(html.unescape(content))
        for meta in root.select("meta")
        if (content := meta.attr("content"))
    }
    tab = as_read(text_of(root.select_one("title:not(svg *)") or Element("title")))
    if_empty = next((why for sign, why in _IF_EMPTY.items() if root.select_one(sign)), "")
    _settle_addresses(root, text)
    body = tree.shown(root, findings.keeps_hidden)
    heading, category = _settle_export(body)
    title, doubtful = "", []
    if not heading:
        has_form, heading = bool(body.select_one("input, form")), _own_heading(body, tab, said)
        (article := Article(body, heading)).strip_site()
        if why_empty := _why_empty(body, tab, has_form, if_empty):
            return Converted("", why_empty=why_empty)
        if article.has_comments:
            findings.warnings.append("has readers' comments, which were left out")
        title, doubtful = _own_title(tab, said, article.has_site), article.doubtful
    if heading:
        marked = re.sub(r"<(?!/?(su[pb]|s|del)>)[^<>]*>", "", heading.inner_html)
        title = one_line(html.unescape(as_read(marked)))
        # A site may have one for telephones too.
        for twin in body.select("h1"):
            if twin != heading and heading.tag == "h1" and text_of(twin) == text_of(heading):
                twin.extract()
        for part in tree.found(heading, "ancestor::li | ancestor::ul | .//a"):
            part.tag = "span" if part.tag == "a" else "div"
    result = written(body, findings, linked_to=True)
    # Generators fill both of these with the title.
    keywords = dict.fromkeys(re.split(r"\s*[,，;；、]\s*", said.get("keywords", "")))
    description = said.get("description") or said.get("og:description", "")
    markdown = interface.document(
        [result.markdown],
        title=title,
        category=category,
        description="" if description == tab else description,
        tags=[word for word in keywords if word not in ("", tab)],
    )
    own_text = "\n".join([result.own_text, *doubtful])
    return Converted(markdown, why_empty="" if markdown else "has no text.", own_text=own_text)


def _why_empty(body: Element, tab: str, has_form: bool, if_empty: str) -> str:
    """Nothing, if what is left of the page is content of its own."""
    own = [t for t in texts(body) if not t.closest(f"a[href], label, button, {HEADINGS}")]
    prose, shown = size(one_line(" ".join(t.data for t in own))), text_of(body)
    if has_form and prose < 300 and _SIGN_IN.search(f"{tab} {shown[:80]}"):
        return f"only asks you to sign in. {_SAVE_IT}"
    files = body.select("li a[href]:not([href*=':'], [href^='#'])")
    # Notion's lists the files by their names.
    names_files = files and all(link.text.strip().endswith((".html", ".csv")) for link in files)
    is_mostly_links = len(files) > 2 and prose < sum(size(link.text) for link in files)
    if prose < 300 and (names_files or is_mostly_links):
        return "is only an index of other pages, with no article."
    is_empty = not prose and not body.select_one("a[href], img, wiki-raw")
    return if_empty if is_empty or _WAITING.fullmatch(shown) else ""


def _own_heading(body: Element, tab: str, said: dict[str, str]) -> Element | None:
    """The heading that the title repeats, or else the `h1` that stands over the others."""
    shared, site = said.get("og:title", ""), loose_key(said.get("og:site_name", ""))
    names = {
        loose_key(part) or None
        for title in (tab, shared)
        for cut in re.finditer(rf"{_SEPARATOR.pattern}|: | \(", f"{title} | ")
        for part in (title[: cut.start()], title[cut.end() :])
    }
    keys = {h: key for h in body.select(_TOPS) if (key := loose_key(h.text)) not in ("", site)}
    tops = [heading for heading in keys if heading.tag == "h1"]
    inner = [heading for heading in tops if heading.closest(MAIN)]
    repeated = [h for h, key in keys.items() if names & {key, key.lstrip("0123456789")}]
    # A title may be no more than the site's name.
    if repeated and (len(inner) != 1 or loose_key(shared) in map(keys.get, repeated)):
        opens = loose_key(shared or tab).startswith
        return min(repeated, key=lambda h: (not h.closest(MAIN), not opens(keys[h]), h.tag))
    depths = [len(list(heading.ancestors)) for heading in inner or tops]
    return (inner or tops)[0] if depths and all(d > depths[0] for d in depths[1:]) else None


def _own_title(tab: str, said: dict[str, str], has_site: bool) -> str:
    """Without the site's name. On a plain page, a dash is part of the title."""
    title, site = said.get("og:title") or tab, said.get("og:site_name", "")
    if site:
        name, gap = re.escape(site), f"(?:{_SEPARATOR.pattern})"
        title = re.sub(f"^{name}{gap}|{gap}{name}$", "", title)
    cuts = list(_SEPARATOR.finditer(title))
    is_cut = has_site and not (site or "og:title" in said)
    ends = [cut for cut in cuts if cut[0].strip() not in "-–—/"] or cuts[-1:] * is_cut
    return "" if _NO_TITLE.fullmatch(title) else title[: ends[0].start()] if ends else title


def _settle_addresses(root: Element, text: str) -> None:
    """Makes them absolute if the page says where it came from."""
    saved = _SAVED_FROM.search(text[:4096])
    own = urldefrag(saved[1].removesuffix("-->")).url if saved else ""
    base = str(root.xpath("string(//base/@href[starts-with(., 'http')])")) or own
    homes = "//link[@rel='canonical']/@href | //meta[@property='og:url']/@content"
    home = str(root.xpath(f"string({homes})"))
    for element in root.select("a[href], img"):
        key = "href" if element.tag == "a" else "src"
        address = (element.attr(key) or "").strip()
        if not (address.startswith("#") or _SAVED_BESIDE.match(address)):
            lazy = ("data-src", "data-original", "data-lazy-src", "data-actualsrc")
            address = next(filter(None, map(element.attr, lazy if key == "src" else ())), address)
            # A manual names its home on the web too, but its pages link to one another here.
            with suppress(ValueError):
                address = address and urljoin(base or home * address.startswith("/"), address)
            page, _, place = address.partition("#")
            address = f"#{place}" if place and page in (own, home) else address
            element.attrs[key] = re.sub("^//", "https://", address)


def _settle_export(body: Element) -> tuple[Element | None, str]:
    """Leaves only the page, if Confluence or Notion wrote it. Gives its heading and category."""
    trail = body.select("#main-header #breadcrumbs a")
    name, content = body.select_one("#main-header #title-text"), body.select_one("#main > #content")
    if name and content and trail:
        heading = made("h1", text_of(name).removeprefix(f"{text_of(trail[0])} : "))
        content.remove(".toc-macro, .page-metadata, .aui-icon, img[src^='images/icons/']")
        tree.rename(content, ".panel:not(:has(pre))", "blockquote")
        for text in texts(content.select_one(".greybox") or Element("p")):
            text.data = re.sub(r"\([\w.+-]+/[\w.+-]+\)", "", text.data)
        label = "上级页面：" if re.search(r"[\u4e00-\u9fff]", heading.text) else "Parent page: "
        parent = Element("p", None, [Text(label), trail[-1]]) if text_of(content) else Text("")
        body.clear()
        body.extend([heading, content, parent])
    elif found := body.select_one("article.page:has(> .page-body) > header > h1.page-title"):
        heading, trail = found, []
        body.remove(".table_of_contents, .page-header-icon, .page-cover-image, .icon")
        for value in body.select(".selected-value + .selected-value"):
            value.insert_before(Text(", "))
    else:
        return None, ""
    if len(body.select("h1")) > 1:
        for other in body.select("h1, h2, h3, h4, h5"):
            other.tag = other.tag if other == heading else f"h{int(other.tag[1]) + 1}"
    return heading, " / ".join(map(text_of, trail))


class Article:
    """Takes the site away from around an article.

    trafilatura says where the article is. Its own copy is not used, since that lacks whole sections
    of some manuals. Within the article, a part goes only if there is a sign against it.
    """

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
        self._kept = {self._core, *self._core.ancestors}
        self._kept |= {heading, *heading.ancestors} if heading else set()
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
