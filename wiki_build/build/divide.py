"""Stage 2 in `verbatim` mode with a writer: topic boundaries where a source has no headings."""

from collections.abc import Sequence
from functools import partial

from wiki_build.build.consulting import Consultation
from wiki_build.build.extract import site_files, surroundings, unmarked_text
from wiki_build.build.outlook import Outlook, of_pages
from wiki_build.build.state import Build
from wiki_build.build.targets import DIVISION, DOCUMENT
from wiki_build.documents.model import Document
from wiki_build.documents.reader import read_document
from wiki_build.ledger.records import Usage
from wiki_build.models.asking import estimate
from wiki_build.sources.formats import syntax_of
from wiki_build.text.language import size
from wiki_build.writing import instructions
from wiki_build.writing.boundaries import BOUNDARIES, Stretch, boundary_questions, stretches_of
from wiki_build.writing.division import Division, divide
from wiki_build.writing.page_view import QUOTED_VIEW, PageItem


def division(build: Build, writer: Consultation, source: str) -> Division:
    made = build.rebuilder
    inputs = {
        **made.input(DOCUMENT, source),
        f"replies:{source}": writer.replies.digest(BOUNDARIES, source),
        f"refusals:{source}": writer.refusals.digest(source),
        **build.setting("pages"),
    }

    def make() -> Division:
        stored, text = writer.replies.of(BOUNDARIES, source), unmarked_text(build, source)

        def read_again(breaks: Sequence[int]) -> Document:
            around = surroundings(build, source, site_files(build))
            return read_document(text, syntax_of(build.paths[source]), breaks, around)

        # One that was declined stays in one piece, and nothing waits for it.
        stretches = [
            stretch
            for stretch in _stretches(build, source)
            if not writer.refusals.of(instructions.BOUNDARIES, stretch)
        ]
        return divide(stretches, stored, text, read_again)

    made.ensure(DIVISION, source, inputs, make)
    return made.value(DIVISION, source)


def divide_sources(build: Build, writer: Consultation, unreviewed: Sequence[PageItem]) -> None:
    """`unreviewed` are the pages that lack a summary as the sources are cut now."""
    page_size = build.settings.pages.split_size
    batch = partial(boundary_questions, page_size=page_size)
    if writer.approach != "do without":
        outlooks = dict.fromkeys(build.sources_for_writer(), Outlook())
        for item in unreviewed:
            outlooks[item.sources[0]] += _outlook(1, "".join(line.text for line in item.lines))
        needs, further = {}, {}
        for source, outlook in outlooks.items():
            stretches = _unread_in(build, writer, source)
            questions = writer.questions(instructions.BOUNDARIES, stretches, batch)
            text = "".join(unit.text for stretch in stretches for unit in stretch.units)
            further[source] = _outlook(max(0, size(text) / page_size - len(stretches)), text)
            if stretches or outlook.linked:
                needs[source] = sum(map(estimate, questions), Usage()), outlook + further[source]
        writer.admit(needs, max(0, len(build.pages_before) - len(unreviewed)))
        writer.outlook = sum((further[s] for s in needs if s not in writer.barred), writer.outlook)
    writer.settle(
        instructions.BOUNDARIES,
        "topics",
        lambda: [each for s in build.sources_for_writer() for each in _unread_in(build, writer, s)],
        batch,
    )


def _stretches(build: Build, source: str) -> list[Stretch]:
    return list(stretches_of(source, build.rebuilder.value(DOCUMENT, source), build.settings.pages))


def _unread_in(build: Build, writer: Consultation, source: str) -> list[Stretch]:
    if division(build, writer, source).is_complete or source not in build.in_scope:
        return []
    stored = writer.replies.of(BOUNDARIES, source)
    return [
        stretch
        for stretch in _stretches(build, source)
        if not (stretch.settle(stored)[1] or writer.refusals.of(instructions.BOUNDARIES, stretch))
    ]


def _outlook(pages: float, text: str) -> Outlook:
    return of_pages(
        pages, min(QUOTED_VIEW, size(text) / max(1, pages)), len(text) / (size(text) or 1)
    )
