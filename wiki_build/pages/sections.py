"""A document's heading tree."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from wiki_build.documents.model import Block, Document
from wiki_build.pages.titles import is_generic, is_unnamed, tidy
from wiki_build.text.language import size
from wiki_build.text.words import stem, words

# The newest entry of a changelog is not its title.
_RELEASE = re.compile(
    r"(?:version |release |v)\d+\.\d|\[?\d+\.\d+\.\d+\]?(?:$| [-(–])|\[?unreleased", re.I
)
_BESIDE_TEXT = ("quote", "caption", "properties", "rule")
_POINTS_ON = re.compile(
    r"[:：]$|\b(?:below|following|this \w+ lists|read (?:on|this))\b"
    r"|(?:^|, |\. )(?:please )?(?:see|check|refer to)\b|以下|如下|下面",
    re.IGNORECASE,
)
# A line of dashes makes a heading of what stands above it, such as faulty front matter.
_FIELDS = re.compile(r"[\w-]+: .*\n[\w-]+:|[a-z_-]+: ")


@dataclass
class Section:
    heading: str = ""
    level: int = 0
    # Positions among the document's blocks.
    heading_block: int | None = None
    blocks: list[int] = field(default_factory=list)
    own_size: int = 0
    # Whether it has more of its own than notes and labels.
    has_body: bool = False
    # And more than paragraphs that point elsewhere.
    has_statement: bool = False
    children: list["Section"] = field(default_factory=list)

    @cached_property
    def size(self) -> int:
        return self.own_size + sum(child.size for child in self.children)


def block_size(block: Block) -> int:
    """Never 0 for content, so that a lone image counts."""
    return 0 if block.kind == "rule" else max(1, size(block.text))


def section_tree(document: Document, file_title: str) -> Section:
    """The root has the title heading if there is one, and no heading otherwise."""
    root = Section()
    title_block = _title_block(document, file_title)
    used = {label for block in document.blocks for label in block.footnotes}
    path = [root]
    for index, block in enumerate(document.blocks):
        if index == title_block:
            root.heading, root.level, root.heading_block = tidy(block.text), block.level, index
        elif block.kind == "heading" and block.text:
            while len(path) > 1 and path[-1].level >= block.level:
                path.pop()
            path[-1].children.append(Section(tidy(block.text), block.level, index))
            path.append(path[-1].children[-1])
        elif block.defines not in used:  # A footnote goes wherever it is used.
            path[-1].blocks.append(index)
            path[-1].own_size += block_size(block)
            path[-1].has_body |= block.kind not in _BESIDE_TEXT
            path[-1].has_statement |= block.kind not in _BESIDE_TEXT and not _points_on(block)
    return root


def _title_block(document: Document, file_title: str) -> int | None:
    headings = [(i, b) for i, b in enumerate(document.blocks) if b.kind == "heading" and b.text]
    if not headings:
        return None
    index, first = headings[0]
    if is_unnamed(first.text) or (
        first.last > first.first and _FIELDS.match(first.passages[0].quote)
    ):
        return None
    if first.level > 1 and any(block.kind == "properties" for block in document.blocks[:index]):
        return None
    peers = [block for _, block in headings[1:] if block.level <= first.level]
    if any(peer.level < first.level for peer in peers):
        return None
    if first.text == document.metadata.title:
        return index
    if peers and _RELEASE.match(first.text):
        return None
    names_the_file = set(map(stem, words(first.text))) & set(map(stem, words(file_title)))
    is_sole_top = first.level == 1 and not peers
    if any(map(_is_text, document.blocks[:index])):
        return index if is_sole_top and names_the_file else None
    if is_sole_top or document.metadata.title:
        return index if is_sole_top else None
    if names_the_file:
        return index
    # Beside "Steps" or "Notes", a first heading is a section like them.
    is_subject = not any(is_generic(block.text) for block in (first, *peers))
    return index if is_subject and (first.level == 1 or not peers) else None


def _points_on(block: Block) -> bool:
    return block.kind == "paragraph" and bool(_POINTS_ON.search(block.text))


def _is_text(block: Block) -> bool:
    """Badges, tags and a notice may stand above a title."""
    return block.kind not in _BESIDE_TEXT and bool(re.search(r"(?<![#\w/-])\w", block.own_words))
