"""Noting the links, images, footnotes and tags inside one paragraph, heading or row.

HTML wrappers and a site's own components mean nothing in a wiki, and a cut between two pages would
leave them unclosed. They go, and the words in and on them stay. No script or handler passes.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from markdown_it.common.utils import normalizeReference
from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft, merged
from wiki_build.ingest.parsing.model import Ref, Remark
from wiki_build.ingest.parsing.passages import cells_of
from wiki_build.ingest.parsing.syntax import HIDDEN, TAG, VOID, Find, Tag, find_inline
from wiki_build.text.language import has_unspaced_script
from wiki_build.text.markup import escape, struck_spans

_BLOCK_ID = re.compile(r"(?:^|[ \t]+|\n)\^([A-Za-z0-9-]+)\Z")
_UNSAFE_LINK = re.compile(r"<(javascript|vbscript|data):", re.IGNORECASE)
_LATIN = re.compile("[A-Za-z0-9]")
_IMAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp)$", re.IGNORECASE)
_INLINE = re.compile(
    "b|i|em|strong|code|kbd|su[bp]|br|u|s|del|ins|mark|small|q|cite|var|samp|ruby|rt"
)
_TABULAR = re.compile("table|thead|tbody|tfoot|tr|td|th|caption|pre|p|ul|ol|li")
_MEDIA = ("img", "video", "audio", "iframe", "source", "embed")
_RUNNING_TEXT = ("a", "span", "font", "abbr", "wbr", "time")
_LAYOUT_CLASS = re.compile(r"center|left|right|wrap|container|row|col|grid|flex|content|clear")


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


class InlineReader:
    def __init__(self, draft: Draft, environment: dict[str, Any], *, is_note: bool) -> None:
        """Only in a note are `#`, `==` and `^` markup."""
        self._is_note = is_note
        self.hashtags: list[str] = []
        self._draft = draft
        self._environment = environment
        self._tags = _TagRewriter(draft)
        self.used_definitions: set[str] = set()
        self.left_out: list[Remark] = []

    def read(self, source: str, offset: int, facts: InlineFacts, *, in_table: bool = False) -> None:
        """`source` is the draft's text at `offset`, with list and quote markers blanked."""
        tags, marks = [], []
        for find in find_inline(source, self._environment):
            start, end = offset + find.start, offset + find.end
            found = source[find.start : find.end]
            match find.kind:
                case "link" | "image":
                    is_image = find.kind == "image"
                    ref = Ref(find.target, title=find.title, is_image=is_image, in_table=in_table)
                    label = offset + find.label[0], offset + find.label[1]
                    self._draft.replace(start, end, ref, label)
                    self.used_definitions.add(find.definition)
                case "wikilink":
                    self._draft.replace(start, end, self._wikilink(found, in_table))
                case "footnote":
                    facts.footnotes.append(found[2:-1].lower())
                case "hashtag" if self._is_note:
                    self.hashtags.append(found)
                case "mark" if self._is_note:
                    marks.append(find)
                case "aside" if self._is_note:
                    self._bracket(start, end)
                case "tag":
                    tags.append(Tag.parse(found, start))
                case "hidden":
                    self._hide(start, end, found)
                case "sign" if _needs_escape(source, find.start):
                    self._draft.replace(start, end, f"\\{found}")
                case "stray" | "code" if find.kind == "stray" or _UNSAFE_LINK.match(found):
                    self._draft.replace(start, start + 1, "\\<")
                case "code":
                    self._draft.keep_together(start, end)
        self._tags.rewrite(tags, facts, in_html=False, in_table=in_table)
        for start, end in struck_spans(source):
            self._draft.keep_together(offset + start, offset + end)
        for opening, closing in _highlights(source, marks, in_table):
            self._draft.replace(offset + opening.start, offset + opening.end, "<mark>")
            self._draft.replace(offset + closing.start, offset + closing.end, "</mark>")
        if self._is_note and (block_id := _BLOCK_ID.search(source[-80:])):
            facts.has_block_id = True
            facts.anchors.append(block_id[1])
            self._draft.replace(offset + len(source) - len(block_id[0]), offset + len(source))

    def read_html(self, source: str, offset: int, facts: InlineFacts) -> None:
        """The same for a block that stays HTML."""
        tags, position = [], 0
        while (position := source.find("<", position)) >= 0:
            if match := HIDDEN.match(source, position):
                self._hide(offset + position, offset + match.end(), match[0])
            elif match := TAG.match(source, position):
                tags.append(Tag.parse(match[0], offset + position))
            else:
                self._draft.replace(offset + position, offset + position + 1, "&lt;")
            position = match.end() if match else position + 1
        self._tags.rewrite(tags, facts, in_html=True)

    def _bracket(self, start: int, end: int) -> None:
        """An inline footnote, which GitHub does not read, as a remark in brackets."""
        text = self._draft.text
        space = " " * bool(text[start - 1 : start].strip())
        is_chinese = has_unspaced_script(text[start:end])
        self._draft.replace(start, start + 2, "（" if is_chinese else f"{space}(")
        self._draft.replace(end - 1, end, "）" if is_chinese else ")")

    def _wikilink(self, source: str, in_table: bool) -> Ref:
        inner = source.removeprefix("!")[2:-2]
        target, _, label = (part.strip() for part in inner.replace("\\|", "|").partition("|"))
        ref = Ref(target, is_wikilink=True, in_table=in_table)
        if source.startswith("!") and _IMAGE.search(target):
            size = re.fullmatch(r"(\d+)(?:x\d+)?", label)
            width, label = (size[1], "") if size else ("", label)
            ref = replace(ref, is_image=True, width=width)
        self.used_definitions.add(name := normalizeReference(source.strip("![]")))
        fallback = self._environment.get("references", {}).get(name, {}).get("href", "")
        return replace(ref, label=(escape(label or _label_for(target)),), fallback=fallback)

    def _hide(self, start: int, end: int, found: str) -> None:
        self._draft.replace(start, end)
        what = "a comment" if found.startswith("<!--") else "a script or style sheet"
        self.left_out.append(Remark(self._draft.line_at(start), what))


def _needs_escape(source: str, at: int) -> bool:
    """A backslash would become part of a bare address, and one tilde alone strikes nothing."""
    is_in_address = re.search(r"(?:://|www\.)\S*\Z", source[max(0, at - 500) : at])
    return not is_in_address and (source[at] == "%" or source.rfind("~", 0, at) >= 0)


def _highlights(source: str, marks: list[Find], in_table: bool) -> Iterator[tuple[Find, Find]]:
    """The pairs that hug their words, as those of `a==b or c == d` do not."""
    opening = None
    for mark in marks:
        before, after = source[mark.start - 1 : mark.start], source[mark.end : mark.end + 1]
        if opening and in_table and len(cells_of(source[opening.start : mark.end])) > 1:
            opening = None
        if opening and before.strip() and not _LATIN.match(after):
            yield opening, mark
            opening = None
        elif after.strip() and not _LATIN.match(before):
            opening = mark


def _label_for(target: str) -> str:
    """A block's id and a PDF's height say nothing to a reader."""
    words = re.sub(r"(?<=.)#\^[\w-]+$|[#&]height=\d+$", "", target)
    words = re.sub(r"#page=(\d+).*", r"#page \1", words)
    return " › ".join(filter(None, re.split(r"#\^?", words)))


class _TagRewriter:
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
            target = get("href" if name == "a" else "src", "")
            is_void = name in VOID and (tag.attributes or name in ("br", "hr", "wbr"))
            later = (tags[other] for other in range(index + 1, len(tags)))
            if not (tag.closing or tag.empty or target or is_void or name in self._closed):
                # Not markup at all, as in Vec<T>.
                self._draft.replace(tag.start, tag.start + 1, "&lt;" if in_html else "\\<")
            elif target and (name == "a" or name in _MEDIA):
                self._link(tag, later, Ref(target, in_html=in_html, in_table=in_table))
            else:
                new, following = self._text_for(tag, in_html, facts), next(later, None)
                if following and tag.closing and following.start == tag.end and not new:
                    new = self._joint(tags[index - 1], tag, following)
                if index in struck:
                    new = f"</del>{new}" if tag.closing else f"{new}<del>"
                self._draft.replace(tag.start, tag.end, new)

    def _link(self, tag: Tag, later: Iterator[Tag], ref: Ref) -> None:
        name, get = tag.name.lower(), tag.attributes.get
        if name in _MEDIA:
            words = get("alt") or get("title") or ("" if name == "img" else name)
            label = merged([html.escape(words) if ref.in_html else escape(words)])
            ref = replace(ref, label=label, width=get("width", ""), is_image=name == "img")
            self._draft.replace(tag.start, tag.end, ref)
        elif (closer := next((t for t in later if t.name.lower() == "a"), None)) and closer.closing:
            self._draft.replace(tag.start, closer.end, ref, (tag.end, closer.start))
        else:
            self._draft.replace(tag.start, tag.end, replace(ref, label=(escape(ref.target),)))

    def _text_for(self, tag: Tag, in_html: bool, facts: InlineFacts) -> str:
        name = tag.name.lower()
        is_kept = _INLINE.fullmatch(name) or (in_html and _TABULAR.fullmatch(name))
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
