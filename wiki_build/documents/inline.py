"""Noting the links, images, footnotes and tags inside one paragraph, heading or row."""

import re
from typing import Any

from markdown_it.common.utils import normalizeReference
from msgspec.structs import replace

from wiki_build.documents.draft import Draft
from wiki_build.documents.html_tags import InlineFacts, Tag, TagRewriter
from wiki_build.documents.model import Ref, Remark
from wiki_build.documents.syntax import HIDDEN, TAG, WIKILINK, find_inline
from wiki_build.text.markup import escape

_BLOCK_ID = re.compile(r"(?:^|[ \t]+|\n)\^([A-Za-z0-9-]+)\Z")
_IMAGE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp)$", re.IGNORECASE)


class InlineReader:
    def __init__(self, draft: Draft, environment: dict[str, Any]) -> None:
        self._draft = draft
        self._environment = environment
        self._tags = TagRewriter(draft)
        self.used_definitions: set[str] = set()
        self.left_out: list[Remark] = []

    def read(self, source: str, offset: int, facts: InlineFacts, *, in_table: bool = False) -> None:
        """`source` is the draft's text at `offset`, with list and quote markers blanked."""
        tags = []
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
            elif find.kind == "tag":
                tags.append(Tag.parse(found, start))
            elif find.kind == "hidden":
                self._hide(start, end, found)
            elif find.kind == "stray":
                self._draft.replace(start, end, "\\<")
            elif re.match(r"<(javascript|vbscript|data):", found, re.IGNORECASE):
                self._draft.replace(start, start + 1, "\\<")
            else:
                self._draft.keep_together(start, end)
        self._tags.rewrite(tags, facts, in_html=False, in_table=in_table)
        if block_id := _BLOCK_ID.search(source[-80:]):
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

    def _defined(self, wikilink: Ref, source: str) -> Ref:
        name = normalizeReference(source.strip("![]"))
        self.used_definitions.add(name)
        definition = self._environment.get("references", {}).get(name)
        return replace(wikilink, fallback=definition["href"]) if definition else wikilink

    def _hide(self, start: int, end: int, found: str) -> None:
        self._draft.replace(start, end)
        what = "a comment" if found.startswith(("<!--", "%%")) else "a script or style sheet"
        self.left_out.append(Remark(self._draft.line_at(start), what))


def _wikilink(source: str, in_table: bool) -> Ref:
    match = WIKILINK.match(source)
    assert match, source
    target, _, label = (part.strip() for part in match[2].replace("\\|", "|").partition("|"))
    is_image = bool(match[1] and _IMAGE.search(target))
    width = ""
    if is_image and re.fullmatch(r"\d+(x\d+)?", label):
        width, label = label.partition("x")[0], ""
    label = label or " › ".join(filter(None, re.split(r"#\^?", target)))
    return Ref(
        target,
        (escape(label),),
        width=width,
        is_image=is_image,
        is_wikilink=True,
        in_table=in_table,
    )
