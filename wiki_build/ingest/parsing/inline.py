"""Noting the links, images, footnotes and tags inside one paragraph, heading or row."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it.common.utils import normalizeReference
from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft
from wiki_build.ingest.parsing.html_tags import InlineFacts, Tag, TagRewriter
from wiki_build.ingest.parsing.model import Ref, Remark
from wiki_build.ingest.parsing.passages import cells_of
from wiki_build.ingest.parsing.syntax import HIDDEN, TAG, WIKILINK, Find, find_inline
from wiki_build.text.language import has_unspaced_script
from wiki_build.text.markup import escape, struck_spans

_BLOCK_ID = re.compile(r"(?:^|[ \t]+|\n)\^([A-Za-z0-9-]+)\Z")
_LATIN = re.compile("[A-Za-z0-9]")
_IMAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp)$", re.IGNORECASE)


class InlineReader:
    def __init__(self, draft: Draft, environment: dict[str, Any], *, is_note: bool) -> None:
        """Only in a note are `#`, `==` and `^` markup."""
        self._is_note = is_note
        self.hashtags: list[str] = []
        self._draft = draft
        self._environment = environment
        self._tags = TagRewriter(draft)
        self.used_definitions: set[str] = set()
        self.left_out: list[Remark] = []

    def read(self, source: str, offset: int, facts: InlineFacts, *, in_table: bool = False) -> None:
        """`source` is the draft's text at `offset`, with list and quote markers blanked."""
        tags, marks = [], []
        for find in find_inline(source, self._environment):
            start, end, found = (
                offset + find.start,
                offset + find.end,
                source[find.start : find.end],
            )
            if find.kind in ("link", "image"):
                is_image = find.kind == "image"
                ref = Ref(find.target, title=find.title, is_image=is_image, in_table=in_table)
                self._draft.replace(
                    start, end, ref, (offset + find.label[0], offset + find.label[1])
                )
                self.used_definitions.add(find.definition)
            elif find.kind == "wikilink":
                self._draft.replace(start, end, self._defined(_wikilink(found, in_table), found))
            elif find.kind == "footnote":
                facts.footnotes.append(found[2:-1].lower())
            elif find.kind in ("hashtag", "mark", "aside") and not self._is_note:
                continue
            elif find.kind == "hashtag":
                self.hashtags.append(found)
            elif find.kind == "mark":
                marks.append(find)
            elif find.kind == "aside":
                self._bracket(start, end)
            elif find.kind == "tag":
                tags.append(Tag.parse(found, start))
            elif find.kind == "hidden":
                self._hide(start, end, found)
            elif find.kind == "sign":
                if _needs_escape(source, find.start):
                    self._draft.replace(start, end, f"\\{found}")
            elif find.kind == "stray":
                self._draft.replace(start, end, "\\<")
            elif re.match(r"<(javascript|vbscript|data):", found, re.IGNORECASE):
                self._draft.replace(start, start + 1, "\\<")
            else:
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

    def _defined(self, wikilink: Ref, source: str) -> Ref:
        name = normalizeReference(source.strip("![]"))
        self.used_definitions.add(name)
        definition = self._environment.get("references", {}).get(name)
        return replace(wikilink, fallback=definition["href"]) if definition else wikilink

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


def _wikilink(source: str, in_table: bool) -> Ref:
    match = WIKILINK.match(source)
    assert match, source
    target, _, label = (part.strip() for part in match[2].replace("\\|", "|").partition("|"))
    is_image = bool(match[1] and _IMAGE.search(target))
    width = ""
    if is_image and re.fullmatch(r"\d+(x\d+)?", label):
        width, label = label.partition("x")[0], ""
    label = label or _label_for(target)
    return Ref(
        target,
        (escape(label),),
        width=width,
        is_image=is_image,
        is_wikilink=True,
        in_table=in_table,
    )


def _label_for(target: str) -> str:
    """A block's id and a PDF's height say nothing to a reader."""
    words = re.sub(r"(?<=.)#\^[\w-]+$|[#&]height=\d+$", "", target)
    words = re.sub(r"#page=(\d+).*", r"#page \1", words)
    return " › ".join(filter(None, re.split(r"#\^?", words)))
