"""What a page shows of its children."""

from wiki_build.engine.database import Database
from wiki_build.pages.cutting import block_size
from wiki_build.pages.rendering.parts import Part, opening_of
from wiki_build.pages.titles import tidy
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.inputs import PAGES, PLACED, page_path, rule, settings
from wiki_build.pipeline.rules.placing import placement_of
from wiki_build.pipeline.rules.reading import divided


@rule(PAGES)
def parts_of(db: Database, page: str) -> tuple[Part, ...]:
    """A module's page has its classes already, and a distilled one follows no source's order."""
    placement = db.get(placement_of, page)
    if not placement.children or placement.topic.code or db.get(PLACED, page).is_distilled:
        return ()
    blocks = divided(db, db.get(PLACED, page).source).blocks
    own_size = sum(block_size(blocks[index]) for index in placement.topic.blocks)
    room = (settings(db).pages.max_size - own_size) // len(placement.children)
    parts = []
    for child in placement.children:
        topic = db.get(placement_of, child).topic
        start = topic.blocks[0] if topic.heading is None else topic.heading
        level, depth = blocks[start].level, 1
        for index in reversed(placement.topic.blocks):
            if index < start and 0 < blocks[index].level < level:
                level, depth = blocks[index].level, depth + 1
        # What a person has struck out or corrected there is not repeated here.
        written = {(blocks[index].first, blocks[index].text) for index in topic.blocks}
        claims = db.get(claims_of, child).claims
        edited = (n for n, c in enumerate(claims) if (c.block.first, c.block.text) not in written)
        intact = claims[: next(edited, len(claims))]
        name = topic.title if topic.heading is None else tidy(blocks[start].text)
        opening = opening_of(intact, room)
        # With neither, there is nothing of the source's to show, and Related lists it.
        if opening or topic.heading is not None:
            parts.append(Part(page_path(db, child), name, blocks[start].first, depth, opening))
    return tuple(parts)
