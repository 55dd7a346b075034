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
    for record in sorted(build.pages_before.values(), key=lambda record: record.number):
        by_source[record.source].append(record)
    ids = set(build.paths)
    names_in_use = {name_key(record.path) for record in build.pages_before.values()}
    for source in sorted(
        build.live_sources.values(), key=lambda s: (natural_order(s.path), s.path)
    ):
        topics = build.rebuilder.value(OUTLINE, source.id).topics
        matches = match_pages(topics, by_source[source.id])
        records = []
        for number, topic in enumerate(topics):
            record = matches.get(number) or _new_record(build, source, topic, ids, names_in_use)
            records.append(_following(build, replace(record, number=number), topic))
        _place(build, topics, records)
    _name_the_rest(build)
    build.paths |= {page: record.path for page, record in build.pages.items()}


def _wanted(build: Build, topic: Topic) -> str:
    return wanted_path(topic.title, build.settings.page_types[topic.type].folder)


def _new_record(
    build: Build, source: SourceRecord, topic: Topic, ids: set[str], names_in_use: set[str]
) -> PageRecord:
    """A page that was here before, by the ledger or by its file, gets its name and dates back."""
    page = new_id("p", "\0".join((source.id, *topic.place)), ids)
    ids.add(page)
    wanted = _wanted(build, topic)
    record = PageRecord(page, source.id, "", wanted, (), (), build.today, build.today)
    found = build.recovered.pages.get((source.path, topic.title))
    # An edited file under another name is somebody's copy.
    if found and found.path != wanted and found.path in build.not_ours:
        found = None
    earlier = found or build.ledger.retired.get(record.retired_key)
    if earlier is None:
        return record
    is_foreign = (
        not found and earlier.path in build.not_ours and earlier.path not in build.files_before
    )
    is_free = name_key(earlier.path) not in names_in_use and not is_foreign
    path = earlier.path if is_free and earlier.path.startswith(wanted.removesuffix(".md")) else ""
    names_in_use.add(name_key(path))
    return replace(
        record, path=path, created=earlier.created, updated=earlier.updated, says=earlier.says
    )


def _following(build: Build, record: PageRecord, topic: Topic) -> PageRecord:
    """A page gives up its path when its title changes, unless a person's edit is in that file."""
    record, wanted = replace(record, place=topic.place, marks=topic.marks), _wanted(build, topic)
    if wanted == record.wanted_path or record.path in build.not_ours:
        return record
    return replace(record, path="", wanted_path=wanted)


def _place(build: Build, topics: tuple[Topic, ...], records: list[PageRecord]) -> None:
    children = defaultdict(list)
    for number in sorted(range(len(topics)), key=lambda number: topics[number].blocks[0]):
        children[topics[number].parent].append(number)

    def visit(number: int, parent: str | None, depth: int) -> None:
        page, child_ids = records[number].id, tuple(records[child].id for child in children[number])
        build.pages[page] = records[number]
        build.placements[page] = Placement(topics[number], parent, child_ids, depth)
        for child in children[number]:
            visit(child, page, depth + 1)

    for root in children[None]:
        visit(root, None, 0)


def _name_the_rest(build: Build) -> None:
    kept = {record.path for record in build.pages.values() if record.path}
    others = {name_key(path): path for path in sorted(build.not_ours - kept)}
    taken = {*map(name_key, kept | build.spared_pages()), *others}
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
