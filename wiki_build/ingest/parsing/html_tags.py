"""What becomes of the HTML inside Markdown.

Wrappers and a site's own components mean nothing in a wiki, and a cut between two pages would
leave them unclosed. They go, and the words in and on them stay. No script or handler passes.
"""

import html
import re
from collections import defaultdict
from dataclasses import dataclass, field

from wiki_build.ingest.parsing.draft import Draft
from wiki_build.ingest.parsing.model import Ref
from wiki_build.ingest.parsing.syntax import TAG
from wiki_build.text.language import one_line
from wiki_build.text.markup import escape

_ATTRIBUTE = re.compile(r"""([\w:@#.\[\]-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>`]+)))?""")


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_INLINE = _names("b i em strong code kbd sub sup br u s del ins mark small q cite var samp ruby rt")
_TABULAR = _names("table thead tbody tfoot tr td th caption pre p ul ol li")
VOID = _names("br hr img input wbr source track col meta link embed")
_MEDIA = _names("video audio iframe source embed")
_RUNNING_TEXT = _names("a span font abbr wbr time")
_LAYOUT_CLASS = re.compile(r"center|left|right|wrap|container|row|col|grid|flex|content|clear")


@dataclass(frozen=True)
class Tag:
    start: int
    end: int
    name: str
    closing: bool
    empty: bool
    attributes: dict[str, str]

    @classmethod
    def parse(cls, source: str, start: int) -> "Tag":
        match = TAG.fullmatch(source)
        assert match, source
        attributes = {
            found[1].lower(): html.unescape(one_line(found[2] or found[3] or found[4] or ""))
            for found in _ATTRIBUTE.finditer(match["attributes"])
        }
        closing, empty = bool(match["closing"]), bool(match["empty"])
        return cls(start, start + len(source), match["name"], closing, empty, attributes)

    @property
    def is_strike(self) -> bool:
        is_styled = "line-through" in self.attributes.get("style", "").lower()
        return is_styled or self.name.lower() in ("del", "s", "strike")


@dataclass
class InlineFacts:
    """What the paragraphs of one block hold besides text."""

    anchors: list[str] = field(default_factory=list)
    footnotes: list[str] = field(default_factory=list)
    # Whether layout was taken out, leaving its indentation and empty lines behind.
    unwrapped: bool = False
    captioned: bool = False
    # The names of its callouts, which are bold but no terms.
    labels: list[str] = field(default_factory=list)
    # Whether its anchors name what stands before it.
    has_block_id: bool = False


def _other_strikes(tags: list[Tag]) -> set[int]:
    """The pairs that strike out by a style or an old name, which a page does not keep."""
    found: set[int] = set()
    opened: dict[str, list[int]] = defaultdict(list)
    for index, tag in enumerate(tags):
        same = opened[name := tag.name.lower()]
        if not tag.closing:
            same.append(index)
        elif same and tags[first := same.pop()].is_strike and name not in ("del", "s"):
            found |= {first, index}
    return found


class TagRewriter:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._closed = {name.lower() for name in re.findall(r"</([\w.-]+)\s*>", draft.text)}

    def rewrite(
        self, tags: list[Tag], facts: InlineFacts, *, in_html: bool, in_table: bool = False
    ) -> None:
        """`in_html` is for a table or `pre` that stays HTML, where Markdown is not read."""
        struck = _other_strikes(tags)
        for index, tag in enumerate(tags):
            name, get = tag.name.lower(), tag.attributes.get
            if anchor := get("id") or (name == "a" and get("name")):
                facts.anchors.append(anchor)
            target = get("href" if name == "a" else "src") or ""
            is_void = name in VOID and (tag.attributes or name in ("br", "hr", "wbr"))
            if not (tag.closing or tag.empty or target or is_void or name in self._closed):
                # Not markup at all, as in Vec<T>.
                self._draft.replace(tag.start, tag.start + 1, "&lt;" if in_html else "\\<")
            elif target and name == "a":
                later = (tags[other] for other in range(index + 1, len(tags)))
                closer = next((other for other in later if other.name.lower() == "a"), None)
                if closer and closer.closing:
                    link = Ref(target, in_html=in_html, in_table=in_table)
                    self._draft.replace(tag.start, closer.end, link, (tag.end, closer.start))
                else:
                    link = Ref(target, (escape(target),), in_html=in_html, in_table=in_table)
                    self._draft.replace(tag.start, tag.end, link)
            elif target and (name == "img" or name in _MEDIA):
                words = get("alt") or get("title") or ("" if name == "img" else name)
                label = html.escape(words) if in_html else escape(words)
                ref = Ref(
                    target,
                    (label,) if label else (),
                    width=get("width") or "",
                    is_image=name == "img",
                    in_html=in_html,
                    in_table=in_table,
                )
                self._draft.replace(tag.start, tag.end, ref)
            else:
                following = tags[index + 1] if index + 1 < len(tags) else None
                new = self._text_for(tag, in_html, facts)
                if following and tag.closing and following.start == tag.end and not new:
                    new = self._joint(tags[index - 1], tag, following)
                if index in struck:
                    new = f"</del>{new}" if tag.closing else f"{new}<del>"
                self._draft.replace(tag.start, tag.end, new)

    def _text_for(self, tag: Tag, in_html: bool, facts: InlineFacts) -> str:
        name = tag.name.lower()
        is_kept = name in _INLINE or (in_html and name in _TABULAR)
        if is_kept and (name == "br" or not tag.empty):
            spans = "".join(
                f' {key}="{value}"'
                for key, value in tag.attributes.items()
                if key in ("colspan", "rowspan") and value.isdigit()
            )
            return f"<{'/' if tag.closing else ''}{name}{spans}>"
        if in_html or name in _RUNNING_TEXT:
            return ""
        if is_kept:
            badge = tag.attributes.get("data-text")
            return f"({escape(badge)})" if badge else ""
        facts.unwrapped = True
        if name == "summary" or re.fullmatch(r"h[1-6]", name):
            return ("</b>" if self._ends_line(tag) else "</b><br>") if tag.closing else "<b>"
        if name == "li" and not tag.closing:
            return "\n- "
        if name == "p" and tag.closing and not self._ends_line(tag):
            return "<br>"
        caption = self._caption(tag)
        facts.captioned |= bool(caption) or name == "figcaption"
        return f"{caption} " if caption else "" if self._ends_line(tag) else " "

    def _caption(self, tag: Tag) -> str:
        """The words that the site would have shown for a component."""
        get = tag.attributes.get
        name = f"{tag.name} {get('number')}" if get("number") else get("label") or get("text")
        file = get("file-name") or get("filename")
        pieces = [f"**{escape(name)}**" if name else "", f"`{file}`" if file else ""]
        words = get("caption") or (get("title") if tag.name[0].isupper() else "") or ""
        # Captions are Markdown, but a tag or link in one would escape the checks on those.
        pieces.append(re.sub(r"(`[^`]*`)|([<\[])", lambda m: m[1] or "\\" + m[2], words))
        variant = get("class") or ""
        wraps_markdown = self._draft.text.startswith("\n\n", tag.end)
        is_telling = re.fullmatch(r"[\w-]+", variant) and not _LAYOUT_CLASS.search(variant)
        if tag.name == "div" and wraps_markdown and is_telling:
            # Often the only sign of which variant, or what kind of note, follows.
            pieces.append(f"*{escape(variant)}:*")
        return " · ".join(filter(None, pieces))

    def _ends_line(self, tag: Tag) -> bool:
        return self._draft.text[tag.end : tag.end + 1] in ("", "\n")

    def _joint(self, opening: Tag, closing: Tag, following: Tag) -> str:
        """Sites show one of two adjacent spans such as os-mac and os-win. A page shows both."""
        one, other = (set(t.attributes.get("class", "").split("-")) for t in (opening, following))
        if closing.name == following.name == "span" and one != other and one & other:
            return " / "
        return " " if self._draft.text[closing.start - 1] == "`" else ""
