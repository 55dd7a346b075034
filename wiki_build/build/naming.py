"""Part of stage 2: giving each topic the id, the name and the dates of its page."""

from collections import defaultdict

from msgspec.structs import replace

from wiki_build.build.state import Build, Placement
from wiki_build.build.targets import OUTLINE
from wiki_build.hashing import new_id
from wiki_build.ledger.records import PageRecord, Problem, SourceRecord
from wiki_build.pages.identity import match_pages
from wiki_build.pages.naming import free_path, name_key, wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.publishing.index import natural_order


def settle_pages(build: Build) -> None:
    by_source = defaultdict(list)
    for record in sorted(build.pages_before.values(), key=lambda record: record.path):
        by_source[record.source].append(record)
    ids = set(build.paths)
    for source in sorted(
        build.live_sources.values(), key=lambda s: (natural_order(s.path), s.path)
    ):
        topics = build.rebuilder.value(OUTLINE, source.id).topics
        matches = match_pages(topics, by_source[source.id])
        records = []
        for number, topic in enumerate(topics):
            record = matches.get(number) or _new_record(build, source, topic, ids)
            records.append(_following(build, record, topic))
        if topics:
            _place(build, topics, records, 0, 0)
    _name_the_rest(build)
    build.paths |= {page: record.path for page, record in build.pages.items()}


def _wanted(build: Build, topic: Topic) -> str:
    return wanted_path(topic.title, build.settings.page_types[topic.type].folder)


def _new_record(build: Build, source: SourceRecord, topic: Topic, ids: set[str]) -> PageRecord:
    page = new_id("p", "\0".join((source.id, *topic.place)), ids)
    ids.add(page)
    record = PageRecord(page, source.id, "", "", (), (), build.today, build.today)
    found, wanted = build.recovered.pages.get((source.path, topic.title)), _wanted(build, topic)
    if found is None or not found.path.startswith(wanted.removesuffix(".md")):
        return record
    return replace(
        record,
        path=found.path,
        wanted_path=wanted,
        created=found.created,
        updated=found.updated,
        says=found.says,
    )


def _following(build: Build, record: PageRecord, topic: Topic) -> PageRecord:
    """A page gives up its path when its title changes, unless a person's edit is in that file."""
    record, wanted = replace(record, place=topic.place, marks=topic.marks), _wanted(build, topic)
    if wanted == record.wanted_path or record.path in build.not_ours:
        return record
    return replace(record, path="", wanted_path=wanted)


def _place(
    build: Build, topics: tuple[Topic, ...], records: list[PageRecord], number: int, depth: int
) -> None:
    children = [child for child, topic in enumerate(topics) if topic.parent == number]
    children.sort(key=lambda child: topics[child].blocks[0])
    topic, page = topics[number], records[number].id
    parent = None if topic.parent is None else records[topic.parent].id
    build.pages[page] = records[number]
    child_ids = tuple(records[child].id for child in children)
    build.placements[page] = Placement(number, topic, parent, child_ids, depth)
    for child in children:
        _place(build, topics, records, child, depth + 1)


def _name_the_rest(build: Build) -> None:
    kept = {record.path for record in build.pages.values() if record.path}
    others = {name_key(path): path for path in sorted(build.not_ours - kept)}
    taken = {*map(name_key, kept), *others}
    for page in sorted(build.pages, key=lambda page: build.placements[page].depth):
        record = build.pages[page]
        if not record.path:
            path = free_path(record.wanted_path, build.paths[record.source], taken)
            record = build.pages[page] = replace(record, path=path)
        if record.path != record.wanted_path and (
            clash := others.get(name_key(record.wanted_path))
        ):
            reason = f"is not the build's own file, so the page of that name is {record.path}"
            build.warnings.append(Problem(f"wiki/{clash}", reason))
