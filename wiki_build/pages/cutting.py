"""Where one page ends and the next begins."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wiki_build.ingest.parsing.model import Block, Document
from wiki_build.pages.titles import is_generic, is_unnamed, restates, tidy
from wiki_build.settings import PageSettings
from wiki_build.text.language import detect_language, shorten, size
from wiki_build.text.phrases import phrase
from wiki_build.text.sentences import Piece, local_cuts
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
    is_underlined = first.last > first.first
    if is_unnamed(first.text) or (is_underlined and _FIELDS.match(first.passages[0].quote)):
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


@dataclass
class Cut:
    heading: str
    place: tuple[str, ...]
    parent: int | None
    heading_block: int | None
    blocks: list[int] = field(default_factory=list)
    # A further top-level heading is a subject of its own, and not a part of the first.
    is_peer: bool = False
    is_continuation: bool = False


def cut_pages(
    root: Section,
    title: str,
    blocks: tuple[Block, ...],
    sizes: PageSettings,
    starts: Mapping[int, str],
) -> list[Cut]:
    """The first cut is the document's own, and a parent comes before its children."""
    cuts = [Cut(title, (), None, root.heading_block)]
    _place_section(root, 0, cuts, sizes, root)
    for index in range(len(cuts) if starts else 0):
        _split_at_starts(index, cuts, blocks, starts, sizes.min_size)
    for index in range(len(cuts)):
        split_giant(index, cuts, blocks, sizes.max_size)
    return cuts


def _place_section(
    section: Section, at: int, cuts: list[Cut], sizes: PageSettings, root: Section
) -> None:
    """Put a section on cut `at`, and give a cut of its own to each child that deserves one."""
    cuts[at].blocks += section.blocks
    splits = section.size > sizes.split_size * (1 if section is root else 2)
    first_with_text = next((child for child in section.children if child.size), None)
    is_thin = section.own_size < sizes.min_size
    only_leads_in = not section.has_statement and section.own_size < sizes.min_size / 2
    for child in section.children:
        assert child.heading_block is not None
        generic = is_generic(child.heading)
        is_peer = section is root and child.level <= root.level and not generic
        # No page is left hollow, and an introduction belongs to what it introduces.
        opens_parent = child is first_with_text and (
            not section.has_body or (generic and is_thin) or (only_leads_in and not is_peer)
        )
        is_the_subject = is_thin and restates(child.heading, cuts[at].heading)
        is_substantial = (is_peer and child.size > 0) or (splits and child.size >= sizes.min_size)
        if is_substantial and not (opens_parent or is_the_subject):
            place = (*cuts[at].place, child.heading)
            cuts.append(Cut(child.heading, place, at, child.heading_block, is_peer=is_peer))
            _place_section(child, len(cuts) - 1, cuts, sizes, root)
        else:
            cuts[at].blocks.append(child.heading_block)
            _place_section(child, at, cuts, sizes, root)


def _has_text(run: list[int], blocks: Sequence[Block]) -> bool:
    return any(blocks[index].kind not in ("heading", "rule") for index in run)


def _split_at_starts(
    at: int, cuts: list[Cut], blocks: tuple[Block, ...], starts: Mapping[int, str], least: int
) -> None:
    """A topic runs to the next start or heading. A scrap stays with what is before it."""
    runs: list[list[int]] = []
    for index in cuts[at].blocks:
        if not runs or index in starts or blocks[index].kind == "heading":
            runs.append([])
        runs[-1].append(index)
    cuts[at].blocks = []
    current = cuts[at]
    for run in runs:
        has_text = _has_text(cuts[at].blocks, blocks)
        if blocks[run[0]].kind == "heading":
            current = cuts[at]
        elif run[0] in starts and has_text and sum(block_size(blocks[i]) for i in run) >= least:
            title = starts[run[0]]
            current = Cut(title, (*cuts[at].place, title), at, None, is_peer=True)
            cuts.append(current)
        current.blocks += run


def split_giant(at: int, cuts: list[Cut], blocks: Sequence[Block], limit: int) -> None:
    whole = cuts[at].blocks
    pieces = [
        Piece(blocks[i].text, block_size(blocks[i]), _cut_penalty(blocks[before], blocks[i]))
        for before, i in zip([whole[0], *whole], whole, strict=False)
    ]
    runs: list[list[int]] = []
    for run in local_cuts(pieces, limit):
        if runs and not _has_text(runs[-1], blocks):
            runs[-1] += whole[run.start : run.stop]
        else:
            runs.append(whole[run.start : run.stop])
    if len(runs) > 1 and not _has_text(runs[-1], blocks):
        runs[-2:] = [runs[-2] + runs[-1]]
    cuts[at].blocks = runs[0]
    for part in runs[1:]:
        opening = blocks[part[0]]
        if opening.kind == "heading" and opening.text:
            cut = Cut(tidy(opening.text), (), at, part[0], part[1:])
        else:
            # Among several, its first words name it: a number would change with each cut before it.
            start = " ".join(opening.text[:200].split())
            continued = phrase("continued", detect_language(start))
            heading = shorten(start, 45) if len(runs) > 2 and start else continued
            cut = Cut(heading, (), at, None, part, is_continuation=True)
        cut.place = (*cuts[at].place, cut.heading)
        cuts.append(cut)


def _cut_penalty(before: Block, block: Block) -> int:
    if before.kind in ("heading", "caption") or before.text.endswith((":", "：")):
        return 3
    return {"heading": 0, "paragraph": 1}.get(block.kind, 2)
