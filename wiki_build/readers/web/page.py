"""Reading a web page: its article, its own title, and where its links lead."""

import html
import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urldefrag, urljoin

from turbohtml import Element, Text

from wiki_build.readers import markup
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.web import tree
from wiki_build.readers.web.article import MAIN, strip_site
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
_NO_TITLE = re.compile(r"(?i)(untitled|new page|document|无标题)( ?(document|page|文档|\d+))?")
_SIGN_IN = re.compile(r"(?i)\b(sign|log)[ -]?(in|on)\b|登[录入錄]")
_WAITING = re.compile(r"(?i)(loading|(please|you need to) enable javascript|加载中).{0,60}")
_SAVE_IT = "Open it in a browser, and save it from there as a complete page or a PDF."
_WHY_EMPTY = {
    "meta[http-equiv=refresh i]": "only redirects to another page. Save that page instead.",
    "script:not([type*=json])": f"has no text until its scripts run. {_SAVE_IT}",
    "frame, iframe": "only frames other pages. Save those instead.",
    "a[href]": "holds only navigation, and no article.",
}


def convert(data: bytes, findings: Findings) -> Converted:
    text, guess = decode(data)
    root = tree.parse(text)
    said = {
        (meta.attr("name") or meta.attr("property") or "").lower(): one_line(html.unescape(content))
        for meta in root.select("meta")
        if (content := meta.attr("content"))
    }
    tab = as_read(text_of(root.select_one("title:not(svg *)") or Element("title")))
    why_empty = next((why for sign, why in _WHY_EMPTY.items() if root.select_one(sign)), "")
    _settle_addresses(root, text)
    body = tree.shown(root, findings.keeps_hidden)
    has_fields, has_site, doubtful = body.select_one("input, form"), False, ""
    is_declared = re.search(r"(?i)(charset|encoding)=['\"]?(?!utf)\w", text[:2000])
    warnings = guess_warnings(None if is_declared else guess)
    heading, category = _settle_export(body)
    if not (is_export := heading is not None):
        heading = _own_heading(body, tab, said)
        has_site, doubtful, had_comments = strip_site(body, heading)
        warnings += ("has readers' comments, which were left out",) * had_comments
    own = [t for t in tree.texts(body) if not t.closest(f"a[href], label, button, {HEADINGS}")]
    prose = size(one_line(" ".join(t.data for t in own)))
    if (
        has_fields
        and prose < 300
        and _SIGN_IN.search(f"{tab} {heading and heading.text} {text_of(body)[:80]}")
    ):
        return Converted("", why_empty=f"only asks you to sign in. Do so. {_SAVE_IT}")
    local = [a for a in body.select("a[href]") if re.match(r"[^:#]+$", a.attr("href") or "")]
    is_listing = len(local) > 2 and all(link.closest("li") for link in local) and not is_export
    if is_listing and prose < min(300, sum(size(link.text) for link in local)):
        return Converted("", why_empty="is only an index of other pages, with no article.")
    if why_empty and (
        (not prose and not body.select_one("a[href], img, wiki-raw"))
        or _WAITING.fullmatch(text_of(body))
    ):
        is_menu = has_site and text_of(body) and not _WAITING.fullmatch(text_of(body))
        return Converted("", why_empty=_WHY_EMPTY["a[href]"] if is_menu else why_empty)
    title = _plain(heading) if heading else _own_title(tab, said, has_site)
    for part in heading.xpath_iter("ancestor::li | ancestor::ul | .//a") if heading else ():
        if isinstance(part, Element):
            part.tag = "span" if part.tag == "a" else "div"
    result = written(body, findings, linked_to=True)
    keywords = re.split(r"\s*[,，;；、]\s*", said.get("keywords", ""))
    description = said.get("description") or said.get("og:description", "")
    markdown = markup.document(
        [result.markdown],
        title=title,
        category=category,
        # Generators fill both with the title.
        description="" if description == tab else description,
        tags=[word for word in dict.fromkeys(keywords) if word not in ("", tab)],
    )
    return replace(
        result,
        markdown=markdown,
        warnings=warnings,
        why_empty="" if markdown else why_empty or "has no text.",
        own_text=f"{result.own_text}\n{doubtful}",
    )


def _plain(heading: Element) -> str:
    marked = [
        f"<{mark.tag}>{t.data}</{mark.tag}>" if (mark := t.closest("sup, sub, s, del")) else t.data
        for t in heading.descendants
        if isinstance(t, Text)
    ]
    return one_line(as_read("".join(marked)))


def _own_heading(body: Element, tab: str, said: dict[str, str]) -> Element | None:
    """The heading that the title repeats, or else the `h1` that stands over the others."""
    names = {
        loose_key(part)
        for title in (tab, said.get("og:title", ""))
        for cut in re.finditer(rf"{_SEPARATOR.pattern}|: | \(", f"{title} | ")
        for part in (title[: cut.start()], title[cut.end() :])
    }
    headings = [
        heading
        for heading in body.select("h1, h2, h3, h4")
        if loose_key(heading.text) not in ("", loose_key(said.get("og:site_name", "")))
        and not heading.matches("nav *, a[href='/'] *, :has(a[href='/'], a[href='index.html'])")
    ]
    tops = [heading for heading in headings if heading.tag == "h1"]
    inner = [heading for heading in tops if heading.closest(MAIN)]
    repeated = [
        h for h in headings if names & {loose_key(h.text), loose_key(h.text).lstrip("0123456789")}
    ]
    # A title may be no more than the site's name.
    if repeated and (
        len(inner) != 1 or loose_key(said.get("og:title", "")) == loose_key(repeated[0].text)
    ):
        opening = loose_key(said.get("og:title") or tab)
        return min(
            repeated,
            key=lambda h: (
                not h.closest("main, article"),
                not opening.startswith(loose_key(h.text)),
                h.tag,
            ),
        )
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
    own = (
        urldefrag(saved[1].removesuffix("-->")).url
        if (saved := _SAVED_FROM.search(text[:4096]))
        else ""
    )
    base = str(root.xpath("string(//base/@href[starts-with(., 'http')])")) or own
    home = str(
        root.xpath("string(//link[@rel='canonical']/@href | //meta[@property='og:url']/@content)")
    )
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
        # Each item is written as a list of its own.
        for items in reversed(body.select(":is(ul, ol)[class]")):
            after = items.next_sibling
            if isinstance(after, Element) and after.attr("class") == items.attr("class"):
                items.extend(list(after.extract()))
    else:
        return None, ""
    if len(body.select("h1")) > 1:
        for other in body.select("h1, h2, h3, h4, h5"):
            other.tag = other.tag if other == heading else f"h{int(other.tag[1]) + 1}"
    return heading, " / ".join(map(text_of, trail))
