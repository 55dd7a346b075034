"""Reading a web page: the article, without the site around it."""

from wiki_build.readers import markup
from wiki_build.readers.html import tree
from wiki_build.readers.html.addresses import settle_addresses
from wiki_build.readers.html.article import Article
from wiki_build.readers.html.exports import settle_export
from wiki_build.readers.html.head import Head
from wiki_build.readers.html.parsing import decode_page, parse
from wiki_build.readers.html.tree import Element
from wiki_build.readers.html.unseen import keep_what_is_seen
from wiki_build.readers.html.writing import are_only_headings, markdown_blocks
from wiki_build.readers.interface import Converted

_SHELL = (
    "has no text until its scripts run. Open it in a browser, and save it from there as a "
    "complete page or a PDF."
)
_WAITING = ("loading", "please enable javascript", "you need to enable javascript", "加载中")


def convert(data: bytes) -> Converted:
    text, warnings = decode_page(data)
    root = parse(text)
    head, why_empty = Head.of(root), _why_empty(root)
    settle_addresses(root, text)
    keep_what_is_seen(root)
    shown = tree.text_of(root).lower()
    if why_empty == _SHELL and len(shown) < 100 and shown.startswith(_WAITING):
        return Converted("", warnings, why_empty)
    if export := settle_export(root):
        title, category = export.title, export.category
    else:
        article = Article(root)
        heading = head.own_heading(root, article.bodies)
        warnings += article.strip(heading)
        title, category = head.own_title(has_site=article.has_site), ""
        if heading is not None:
            title = tree.heading_text(heading)
    is_mostly_gone = len(tree.text_of(root)) * 2 < len(shown)
    blocks = markdown_blocks(root, is_linked_to=True)
    if is_mostly_gone and are_only_headings(blocks) and (blocks or why_empty != _SHELL):
        return Converted("", warnings, "holds only navigation, and no article.")
    markdown = markup.document(
        blocks,
        title=title,
        category=category,
        description=head.description,
        tags=head.keywords,
    )
    return Converted(markdown, warnings, "" if markdown else why_empty)


def _why_empty(root: Element) -> str:
    """The cause, should the page turn out to have no text."""
    if root.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']"):
        return "only redirects to another page. Save that page instead."
    if tree.has(root, "frame", "iframe") and not tree.has(root, "script"):
        return "only frames other pages. Save those instead."
    return _SHELL if tree.has(root, "script") else "has no text."
