"""Where one page ends and the next begins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wiki_build.documents.model import Block
from wiki_build.pages import titles
from wiki_build.pages.sections import Section, block_size
from wiki_build.settings import PageSettings
from wiki_build.text.cuts import Piece, local_cuts
from wiki_build.text.language import detect_language, shorten
from wiki_build.text.phrases import phrase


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
        generic = titles.is_generic(child.heading)
        is_peer = section is root and child.level <= root.level and not generic
        # No page is left hollow, and an introduction belongs to what it introduces.
        opens_parent = child is first_with_text and (
            not section.has_body or (generic and is_thin) or (only_leads_in and not is_peer)
        )
        is_the_subject = is_thin and titles.restates(child.heading, cuts[at].heading)
        is_substantial = (is_peer and child.size > 0) or (splits and child.size >= sizes.min_size)
        if is_substantial and not (opens_parent or is_the_subject):
            place = (*cuts[at].place, child.heading)
            cuts.append(Cut(child.heading, place, at, child.heading_block, is_peer=is_peer))
            _place_section(child, len(cuts) - 1, cuts, sizes, root)
        else:
            cuts[at].blocks.append(child.heading_block)
            _place_section(child, at, cuts, sizes, root)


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
        has_text = any(blocks[index].kind not in ("heading", "rule") for index in cuts[at].blocks)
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
        if runs and all(blocks[i].kind in ("heading", "rule") for i in runs[-1]):
            runs[-1] += whole[run.start : run.stop]
        else:
            runs.append(whole[run.start : run.stop])
    if len(runs) > 1 and all(blocks[i].kind in ("heading", "rule") for i in runs[-1]):
        runs[-2:] = [runs[-2] + runs[-1]]
    cuts[at].blocks = runs[0]
    for part in runs[1:]:
        opening = blocks[part[0]]
        if opening.kind == "heading" and opening.text:
            cut = Cut(titles.tidy(opening.text), (), at, part[0], part[1:])
        else:
            # Among several, its first words name it: a number would change with each cut before it.
            start = " ".join(opening.text[:200].split())
            heading = (
                shorten(start, 45)
                if len(runs) > 2 and start
                else phrase("continued", detect_language(start))
            )
            cut = Cut(heading, (), at, None, part, is_continuation=True)
        cut.place = (*cuts[at].place, cut.heading)
        cuts.append(cut)


def _cut_penalty(before: Block, block: Block) -> int:
    if before.kind in ("heading", "caption") or before.text.endswith((":", "：")):
        return 3
    return {"heading": 0, "paragraph": 1}.get(block.kind, 2)
