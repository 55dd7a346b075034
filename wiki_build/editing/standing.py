"""What the passages of an edited page stand under: the person's headings, lead-ins and headers."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from wiki_build.documents.contexts import last_sentence
from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Block, Item, Passage
from wiki_build.documents.passages import as_parent, cells_of, joined_text, plain_text, row_text
from wiki_build.editing.notes import Change, Note
from wiki_build.editing.pieces import HEADING, pieces_of
from wiki_build.editing.striking import as_seen
from wiki_build.text.markup import loose_key
from wiki_build.text.secrets import masked

# By the key of a text in a context, what stands in its place; nothing if it was removed.
Renames = Mapping[str, str]


def renames_of(was: str, now: str = "") -> dict[str, str]:
    """For each form that a text can have in a context."""
    return {loose_key(form(was)): form(now) for form in (last_sentence, as_parent)}


def wording_now(change: Change) -> str:
    """Of several lines that took the place of one, the last leads in to what follows."""
    typed = masked(without_hidden(change.text).text)[0]
    return "".join(as_seen(piece.text) for piece in pieces_of(typed)[-1:])


def renamed_headings(notes: Iterable[Note]) -> dict[str, str]:
    """The titles and headings of a page are the context of the pages under it too."""
    renames: dict[str, str] = {}
    for note in notes:
        for name in (note.name, note.name.rpartition(": ")[2]) if note.title else ():
            renames[loose_key(name)] = masked(note.title)[0]
        for change in note.changes:
            if change.strikes and HEADING.match(change.was):
                renames[loose_key(as_seen(change.was))] = wording_now(change)
    return renames


def renamed(context: Sequence[str], renames: Renames) -> tuple[str, ...]:
    return tuple(filter(None, (renames.get(loose_key(text), text) for text in context)))


def under(block: Block, renames: Renames) -> Block:
    passages = (replace(p, context=renamed(p.context, renames)) for p in block.passages)
    return replace(block, passages=tuple(passages))


def cells_typed(markdown: str) -> tuple[str, ...]:
    row = masked(without_hidden(markdown).text)[0].partition("\n")[0].strip()
    return tuple(map(plain_text, cells_of(row))) if row.startswith("|") else ()


def with_header(block: Block, header: tuple[str, ...]) -> Block:
    def rows(passage: Passage) -> Passage:
        items = tuple(replace(i, text=row_text(i.cells, header)) for i in passage.items)
        return replace(passage, items=items, header=header, text=joined_text(i.text for i in items))

    passages = (rows(p) if p.items and p.items[0].cells else p for p in block.passages)
    return replace(block, passages=tuple(passages))


def as_rows(block: Block, header: tuple[str, ...]) -> Block:
    """Rows that were typed into a table are read without it, as a paragraph."""
    passages = []
    for passage in block.passages:
        lines = enumerate(passage.quote.split("\n"), start=passage.first)
        rows = [Item(n, n, "", cells=cells_typed(line)) for n, line in lines]
        if not all(row.cells for row in rows):
            return block
        items = (row for row in rows if row.cells != header and "".join(row.cells).strip("-: "))
        passages.append(replace(passage, items=tuple(items)))
    table = replace(block, kind="table", passages=tuple(p for p in passages if p.items))
    return with_header(table, header)
