"""Each page's vector, and its nearest pages."""

from collections.abc import Iterator

from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE, Search
from wiki_build.hashing import digest_value
from wiki_build.links.neighbours import Neighbours, Space, could_enter
from wiki_build.models.vectors import Embedding, page_point, point_matrix
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.pipeline.rules.inputs import MODEL, PAGES, VECTORS, rule
from wiki_build.text.language import size


@rule(PAGES)
def unembedded_of(db: Database, page: str) -> list[str] | None:
    """The texts that have no vector. Whoever stores vectors has it run again."""
    model, vector_of = db.get(MODEL), db.peek(VECTORS)
    return [t for t in db.get(wording_of, page).model_input if vector_of(model, t) is None] or None


@rule(PAGES, "the embedding of {}")
def embedding_of(db: Database, page: str) -> Embedding:
    wording, model, vector_of = db.get(wording_of, page), db.get(MODEL), db.peek(VECTORS)
    # A plan encodes nothing, and estimates from the vectors that there are.
    missing = set(db.maybe(unembedded_of, page) or ())
    vectors = ((vector_of(model, t), size(t)) for t in wording.embedded if t not in missing)
    known = [(vector, weight) for vector, weight in vectors if vector is not None]
    point = page_point(known, vector_of(model, wording.context))
    return Embedding(digest_value([model, wording.model_input]), point)


@rule(ONCE, keeps="nothing")
def space_of(db: Database, _: str) -> Space:
    records, embeddings = db.all(PAGES), db.all(embedding_of)
    ids = sorted(records, key=lambda page: records[page].path)
    return Space(ids, point_matrix([embeddings[page].point for page in ids]))


def _could_be_entered(db: Database, moved: set[str]) -> Iterator[tuple[str, str]]:
    """A new name counts as a move, because names break ties."""
    pages, rows = db.as_it_stands(PAGES), db.as_it_stands(neighbours_of)
    for page, score, other in db.peek(space_of).best_scores_against(sorted(moved & pages.keys())):
        if page in rows and could_enter(rows[page], score):
            yield page, f"{pages[other].path} came nearer"


@rule(
    PAGES,
    "the list of pages nearest to {}",
    search=Search((embedding_of, PAGES), _could_be_entered),
)
def neighbours_of(db: Database, page: str) -> Neighbours:
    """It depends on the pages that it finds. Its search tells when it could find another."""
    row = db.peek(space_of).nearest(page)
    for member in (page, *(other for other, _ in row.scores)):
        db.get(embedding_of, member)
        db.get(PAGES, member)
    return row
