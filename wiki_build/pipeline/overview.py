"""Giving each page its topic, and asking the writer to introduce the topics."""

import re

from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.introductions import Subject, introduction_questions
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.links.topics import arrange
from wiki_build.pages.rendering.disk import is_guide, is_guides_place
from wiki_build.pages.rendering.linking import target_of
from wiki_build.pages.rendering.overview import OTHERS_HUB, places
from wiki_build.pipeline.draft import Naming
from wiki_build.pipeline.estimates import introducing, judging_of
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.overview import member_of, unintroduced_of
from wiki_build.pipeline.rules.similarity import embedding_of
from wiki_build.pipeline.state import Build
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import PageRecord
from wiki_build.text.links import file_links

_OVERVIEW = re.compile(r"(topics/)?overview(-\d+)?\.md")


def place_pages(naming: Naming, pages: dict[str, PageRecord]) -> dict[str, PageRecord]:
    """Returns the records, each with its topic."""
    build, db = naming.build, naming.build.db
    members, found = db.all(member_of), _topics_on_disk(build)
    known = {page: found.get(pages[page].path, pages[page].topic) for page in members}
    topics = arrange(list(members.values()), known, lambda page: db.get(embedding_of, page).point)
    theirs = filter(is_guides_place, naming.edits.not_ours | naming.sources.spared_pages)
    taken = [path for path in theirs if not is_guide(path, build.wiki.seal(path))]
    paths = (record.path for each in (pages, naming.withheld) for record in each.values())
    path, by_title = places(topics.values(), [*taken, *filter(is_guides_place, paths)])
    placed = {page: by_title[title] for page, title in topics.items()}
    placed |= {part.page: placed[page] for page, each in members.items() for part in each.parts}
    db.provide(inputs.OVERVIEW_PATH, {"": path})
    db.provide(inputs.TOPIC, placed)
    _ask_for_introductions(naming)
    moved = (page for page, record in pages.items() if record.topic != topics.get(page, ""))
    return pages | {page: replace(pages[page], topic=topics.get(page, "")) for page in moved}


def _topics_on_disk(build: Build) -> dict[str, str]:
    """By the page's path, from hubs that the ledger does not know, as in a clone."""
    found = {}
    for path in build.recovered.hubs:
        text = build.wiki.text(path)
        if not _OVERVIEW.fullmatch(path):
            title = "" if path == OTHERS_HUB else plain_text(text.partition("\n")[0][2:])
            for row in re.findall(r"(?m)^- .*", text):
                for link in list(file_links(row))[:1]:
                    page = target_of(link, path).removeprefix(f"{WIKI_FOLDER}/")
                    found[f"{page.removesuffix('.md')}.md"] = title
    return found


def _ask_for_introductions(naming: Naming) -> None:
    """Not while a page waits for a model, since it would soon open with other words."""
    build = naming.build
    if not (build.writer and build.judge) or build.waiting:
        return

    def missing() -> list[Subject]:
        due = build.db.get(unintroduced_of)
        return [each for each in due if naming.sources.in_scope.intersection(each.sources)]

    writer, kind = build.writer, instructions.INTRODUCE
    writer.settle(kind, "the overview", missing, introduction_questions)
    if writer.approach == "price":
        if not (naming.pages or build.pages_before):
            writer.expected[kind] = introducing(writer.outlook.reviewed, writer.instructions[kind])
        build.judge.chat.expected[kind] = judging_of(
            writer.expected[kind], writer.instructions[kind]
        )
