"""Pages that are meant to repeat or to contradict others."""

from wiki_build.answering.published import Published
from wiki_build.build.rules.reading import outline_of
from wiki_build.ledger.records import PageRecord
from wiki_build.notes.decisions import is_superseded
from wiki_build.sources.note_kinds import is_decision, is_filed_answer


def is_echo(published: Published, record: PageRecord) -> bool:
    """A filed answer's own page, or a superseded decision."""
    path = published.source_path(record.source)
    if is_decision(path):
        return is_superseded(path, published.value(outline_of, record.source).tags)
    return is_filed_answer(path)
