"""Pages that Confluence and Notion export, whose parts are known."""

import re
from dataclasses import dataclass

from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element

_CONFLUENCE_EXTRAS = (
    r"toc-macro|page-metadata|aui-icon|expand-control-icon|plugin_attachments_container"
)
_UPLOAD_DETAILS = re.compile(r"\s*\([\w.+-]+/[\w.+-]+\)\s*")


@dataclass(frozen=True)
class Exported:
    title: str
    category: str = ""


def settle_export(root: Element) -> Exported | None:
    """Leaves only the page in the tree. None, and no change, if it is not an export."""
    named = tree.by_anchor(root)
    if named.keys() >= {"title-text", "content", "main-header"}:
        return _confluence(root, named)
    titles = root.xpath("//body/article[contains(@class, 'page')]/header/h1[@class='page-title']")
    return _notion(root, titles[0]) if titles and tree.with_class(root, "page-body") else None


def _confluence(root: Element, named: dict[str, Element]) -> Exported:
    crumbs = list(named["breadcrumbs"].iter("a")) if "breadcrumbs" in named else []
    trail = [tree.text_of(crumb) for crumb in crumbs]
    title = tree.heading_text(named["title-text"])
    if trail:
        is_prefixed = title.startswith(f"{trail[0]} : ")
        title = title[len(trail[0]) + 3 :] if is_prefixed else title.split(" : ", 1)[-1]
    elif space := root.xpath("string(//*[@id='main-content']//tr[th='Name']/td)").strip():
        title, trail = space, [space]  # The overview, whose heading is "Space Details:".
    content = named["content"]
    for extra in tree.with_class(content, _CONFLUENCE_EXTRAS):
        tree.drop(extra)
    for icon in content.xpath(".//img[starts-with(@src, 'images/icons/')]"):
        tree.drop(icon)
    for panel in tree.with_class(content, "panel"):
        if "code" not in tree.classes(panel) and not tree.has(panel, "pre"):
            panel.tag = "blockquote"
    for tasks in tree.with_class(content, "inline-task-list"):
        for task in tasks.iterchildren("li"):
            tree.prepend(task, "span", "☑ " if "checked" in tree.classes(task) else "☐ ")
    if "attachments" in named:
        for link in named["attachments"].xpath("../..//a[starts-with(@href, 'attachments/')]"):
            link.tail = _UPLOAD_DETAILS.sub("", link.tail or "")
    # The page's title is the only heading of the first rank.
    if "main-content" in named and tree.has(named["main-content"], "h1"):
        for heading in list(named["main-content"].iter(*tree.HEADINGS[:5])):
            heading.tag = f"h{int(heading.tag[1]) + 1}"
    if crumbs and (tree.text_of(content) or tree.has(content, "img")):
        line = content.makeelement("p")
        tree.prepend(line, "a", trail[-1], href=crumbs[-1].get("href", ""))
        is_chinese = re.search(r"[\u4e00-\u9fff]", title)
        line.text = "上级页面：" if is_chinese else "Parent page: "
        content.append(line)
    tree.prepend(content, "h1", title)
    content.tail = None
    root[:] = [content]
    return Exported(title, " / ".join(trail))


def _notion(root: Element, heading: Element) -> Exported:
    for extra in tree.with_class(root, "table_of_contents|page-header-icon|page-cover-image|icon"):
        tree.drop(extra)
    for other in list(root.iter(*tree.HEADINGS[:5])):
        if other is not heading and (other.tag != "h4" or not tree.is_within(other, "table")):
            other.tag = f"h{int(other.tag[1]) + 1}"
    for value in tree.with_class(root, "selected-value"):
        if value.getnext() is not None:
            value.tail = ", "
    # Each item is written as a list of its own.
    for items in reversed(list(root.iter("ul", "ol"))):
        following = items.getnext()
        is_next = following is not None and not (items.tail or "").strip()
        if is_next and tree.classes(following) == tree.classes(items) != []:
            items.extend(list(following))
    return Exported(tree.text_of(heading))
