"""Reading a web page: its article, its own title, and where its links lead."""

import html
import re
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

from turbohtml import Element, Text

from wiki_build.documents.metadata import html_as_served
from wiki_build.readers import markup
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.web import tree
from wiki_build.readers.web.article import MAIN, Article
from wiki_build.readers.web.tree import HEADINGS, made, text_of
from wiki_build.readers.web.writing import written
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.text.language import UNSPACED, one_line, size
from wiki_build.text.markup import loose_key
from wiki_build.text.typography import as_read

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


def convert(data: bytes, findings: Findings) -> Converted:
    text, guess = decode(data)
    is_declared = re.search(r"(?i)(charset|encoding)=['\"]?(?!utf)\w", text[:2000])
    warnings, root = (
        guess_warnings(None if is_declared else guess),
        tree.parse(html_as_served(text)),
    )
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
        warnings += ("has readers' comments, which were left out",) * article.has_comments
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
    markdown = markup.document(
        [result.markdown],
        title=title,
        category=category,
        description="" if description == tab else description,
        tags=[word for word in keywords if word not in ("", tab)],
    )
    own_text = "\n".join([result.own_text, *doubtful])
    return Converted(
        markdown, warnings, "" if markdown else "has no text.", own_text, result.figures
    )


def _why_empty(body: Element, tab: str, has_form: bool, if_empty: str) -> str:
    """Nothing, if what is left of the page is content of its own."""
    own = [t for t in tree.texts(body) if not t.closest(f"a[href], label, button, {HEADINGS}")]
    prose, shown = size(one_line(" ".join(t.data for t in own))), text_of(body)
    if has_form and prose < 300 and _SIGN_IN.search(f"{tab} {shown[:80]}"):
        return f"only asks you to sign in. {_SAVE_IT}"
    files = body.select("li a[href]:not([href*=':'], [href^='#'])")
    # Notion's lists the files by their names.
    names_files = files and all(link.text.strip().endswith((".html", ".csv")) for link in files)
    if prose < 300 and (
        names_files or (len(files) > 2 and prose < sum(size(a.text) for a in files))
    ):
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
        for text in tree.texts(content.select_one(".greybox") or Element("p")):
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
