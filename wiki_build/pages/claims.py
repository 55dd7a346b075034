"""What a page holds. A claim is a block of its source, or a restatement of words in one."""

from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.documents.model import Block, Document, Passage, Ref
from wiki_build.pages.code_pages import CodeKind, CodeTopic
from wiki_build.pages.outline import Outline, page_anchor

Layout = Literal["apart", "runs on", "bullet", "dispute", "disputed"]
FiledRole = Literal["", "frame", "statement", "inference", "premise"]


class Claim(Struct, frozen=True, omit_defaults=True):
    source: str
    # The source's heading above it, for readers that can link to headings and not to lines.
    under: str
    # A heading's level is its depth on the page, from 1.
    block: Block
    # Whether the block is a model's, for some words of the source; and those words as a reader
    # sees them, unless they are the same.
    is_restated: bool = False
    quoted: str = ""
    # How a restatement stands to the claim before it.
    layout: Layout = "apart"
    # Other places that it draws on.
    context: "tuple[Claim, ...]" = ()
    # Other places that say the same.
    repeats: "tuple[Claim, ...]" = ()
    # Its part in a filed answer, if it has one.
    filed: FiledRole = ""

    @property
    def places(self) -> "list[Claim]":
        return [place for claim in (self, *self.repeats) for place in (claim, *claim.context)]


class PageClaims(Struct, frozen=True, kw_only=True, dict=True):
    title: str = ""
    context: str
    # The title of its parent page.
    within: str = ""
    aliases: tuple[str, ...] = ()
    description: str = ""
    keywords: tuple[str, ...] = ()
    claims: tuple[Claim, ...]
    # Of a distilled page: the section that begins at a claim, by position; its opening summary as
    # Markdown, with the claims that it rests on; and how sure it is.
    sections: tuple[tuple[int, str], ...] = ()
    opening: str = ""
    opening_cites: tuple[Claim, ...] = ()
    confidence: float = 1.0
    # What a person wrote on it. Their source is no id, but the path of the file that has them.
    own: tuple[Claim, ...] = ()
    # Of an edited page: its first blocks as a reader now finds them, for a summary made by rule.
    lead: tuple[Block, ...] = ()
    # Of a page of code: which kind it is, and a summary if its author gave none.
    code: CodeKind = ""
    gloss: str = ""
    # Whether a filed answer on it has lost a premise.
    is_stale: bool = False

    @property
    def cited(self) -> list[Claim]:
        return [place for claim in self.claims for place in claim.places]

    @property
    def compiled(self) -> list[Claim]:
        """The same without filed answers."""
        return [place for place in self.cited if not place.filed]

    @property
    def disputes(self) -> list[list[Claim]]:
        """Groups of claims that the writer set against each other."""
        groups: list[list[Claim]] = []
        for claim in self.claims:
            if claim.layout == "dispute":
                groups.append([claim])
            elif claim.layout == "disputed" and groups:
                groups[-1].append(claim)
        return groups

    @cached_property
    def passages(self) -> list[tuple[Claim, Passage]]:
        """What can be searched and quoted. The search table refers to these by position."""
        claims = (*self.cited, *self.own)
        return [(claim, passage) for claim in claims for passage in claim.block.passages]


def verbatim_claims(source: str, document: Document, outline: Outline, number: int) -> PageClaims:
    topic = outline.topics[number]
    code = topic.code or CodeTopic("")
    borrowed, claims = dict(code.borrowed), []
    open_levels: list[int] = []
    under = _heading_before(document, topic.blocks[0])
    for index in topic.blocks:
        block = document.blocks[index]
        if index in borrowed:
            block = _borrowed(block, borrowed[index])
        elif code.kind == "test":
            block = replace(block, passages=tuple(replace(p, gist="") for p in block.passages))
        if block.kind == "heading":
            open_levels = [*(level for level in open_levels if level < block.level), block.level]
            block, under = replace(block, level=len(open_levels)), block.text
        claims.append(
            Claim(source, _heading_before(document, index) if block.defines else under, block)
        )
    return PageClaims(
        context=topic.context,
        description=document.metadata.description if topic.parent is None else "",
        keywords=document.metadata.keywords if topic.parent is None else (),
        claims=tuple(claims),
        code=code.kind,
        gloss=code.gloss,
    )


def _borrowed(block: Block, home: int) -> Block:
    """A class's heading links to its page, where alone its words are found and quoted."""
    if block.kind == "heading":
        return replace(block, parts=(Ref(page_anchor(home), block.parts),))
    return replace(block, passages=(), marked=())


def _heading_before(document: Document, index: int) -> str:
    before = (document.blocks[i] for i in range(index - 1, -1, -1))
    return next((block.text for block in before if block.kind == "heading"), "")
