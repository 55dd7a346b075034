"""Part of stage 3: giving each planned page its id, its name and its dates."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from operator import attrgetter

from msgspec.structs import replace

from wiki_build.build.doubting import without_made_up_words
from wiki_build.build.filing import add_answer, add_to_host
from wiki_build.build.focus import watched_sources
from wiki_build.build.keeping_edits import follow_pages, is_for_another, note_for, pass_on_notes
from wiki_build.build.own_pages import add_own_pages, add_remnants
from wiki_build.build.page_plan import PagePlan, Placement
from wiki_build.build.recognising import continues, is_retitled
from wiki_build.build.state import Build
from wiki_build.build.withholding import withhold_pages
from wiki_build.editing.fields import edited_list
from wiki_build.editing.notes import Note
from wiki_build.hashing import new_id
from wiki_build.ledger.records import PageRecord, Problem
from wiki_build.pages.identity import match_pages, match_subjects
from wiki_build.pages.naming import free_path, name_key, wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.text.language import fold

# One family, in reading order.
_Placed = tuple[dict[str, PageRecord], dict[str, Placement]]


def settle_pages(build: Build) -> None:
    build.touched |= watched_sources(build)
    by_source: dict[str, list[PageRecord]] = defaultdict(list)
    for earlier in sorted(build.pages_before.values(), key=attrgetter("number")):
        if not earlier.is_distilled:
            by_source[earlier.source].append(earlier)
    untouched = _untouched(build, by_source)
    matches = _matches(build, by_source, untouched)
    matched = {record.id for record in matches.values()}
    matched.update(*(pages for pages, _ in untouched.values()))
    # A page may take over the name and the dates of one that goes, as when the mode changes.
    leaving = {r.wanted_path: r for r in build.pages_before.values() if r.id not in matched}
    names_in_use = {name_key(record.path) for record in build.pages_before.values()}
    ids = {*build.sources, *build.sources_before, *build.pages_before}
    for family_number, planned in enumerate(build.families):
        if planned and (as_it_was := untouched.get(planned[0].sources[0])):
            build.pages.update(as_it_was[0])
            build.placements.update(as_it_was[1])
            continue
        answer = next((plan.sources[0] for plan in planned if plan.sources[0] in build.filings), "")
        if answer and add_to_host(build, answer):
            continue
        family, records, topics = without_made_up_words(build, planned), [], []
        for number, plan in enumerate(family):
            record = matches.get((family_number, number))
            page = record.id if record else _new_id(build, plan, ids)
            note = note_for(build, page, plan, matched)
            topics.append(_titled(plan, build.decisions.titles.get(page), note))
            record = record or _new_record(build, page, plan, topics[-1], leaving, names_in_use)
            record = replace(
                record,
                source=plan.sources[0],
                other_sources=plan.sources[1:],
                is_distilled=bool(plan.findings),
                number=number,
                origin="sources",
            )
            records.append(_following(build, record, topics[-1]))
        pages, placements = _placed(family, topics, records)
        build.pages.update(pages)
        build.placements.update(placements)
        if answer:
            add_answer(build, records[0].id, answer)
    pass_on_notes(build)
    add_remnants(build)
    add_own_pages(build)
    _name_the_rest(build)
    follow_pages(build)
    for page, record in build.pages.items():
        if (before := build.pages_before.get(page)) and before.path != record.path:
            former = dict.fromkeys((*before.former_paths, (before.path, before.source)))
            build.pages[page] = replace(record, former_paths=tuple(former))
    build.paths |= {page: record.path for page, record in build.pages.items()}
    withhold_pages(build)


def _untouched(build: Build, by_source: Mapping[str, list[PageRecord]]) -> dict[str, _Placed]:
    """By source. Nothing that could rename or renumber their pages has changed."""
    changeable, titles = build.touched | build.filings.keys(), dict(build.decisions.titles)
    families = {
        source: (family, by_source[source], titles)
        for family in build.families
        if family and (source := family[0].sources[0]) not in changeable
    }

    def placed(source: str) -> _Placed:
        family, records, _ = families[source]
        given = (titles.get(record.id) for record in records)
        topics = [_titled(plan, title, None) for plan, title in zip(family, given, strict=True)]
        return _placed(family, topics, records)

    return build.memory.each("placements", families, placed)


def _matches(
    build: Build, by_source: Mapping[str, list[PageRecord]], untouched: Container[str]
) -> dict[tuple[int, int], PageRecord]:
    """The record of each page that was there before, by its family and its number in that."""
    records = (record for record in build.pages_before.values() if record.is_distilled)
    distilled = sorted(records, key=attrgetter("number"))
    matches: dict[tuple[int, int], PageRecord] = {}
    subjects: dict[tuple[int, int], Topic] = {}
    for place, family in enumerate(build.families):
        if not family or family[0].sources[0] in untouched:
            continue
        topics = [plan.topic for plan in family]
        if family[0].findings:
            subjects |= {(place, number): topic for number, topic in enumerate(topics)}
        else:
            found = _match_family(build, family, by_source[family[0].sources[0]])
            matches |= {(place, number): record for number, record in found.items()}
    return matches | match_subjects(subjects, distilled)


def _match_family(
    build: Build, family: Sequence[PagePlan], before: Sequence[PageRecord]
) -> dict[int, PageRecord]:
    source = family[0].sources[0]
    is_changed = source in build.new_texts
    return match_pages(
        [plan.topic for plan in family],
        before,
        lambda number, record: continues(build, family[number], record),
        is_changed and is_retitled(build, family[0], before),
    )


def _new_id(build: Build, plan: PagePlan, ids: set[str]) -> str:
    owner = () if plan.findings else plan.sources
    while True:
        page = new_id("p", "\0".join((*owner, *plan.topic.place)), ids)
        ids.add(page)
        if page not in build.notes or not is_for_another(build, build.notes[page], plan):
            return page


def _titled(plan: PagePlan, given: str | None, note: Note | None) -> Topic:
    """A person's title wins over the writer's, and that over the source's."""
    given = (note and note.title) or given
    topic, title = plan.topic, given or plan.title
    is_authors = bool(topic.context) and topic.parent is None
    others = [*[plan.title] * bool(given), *[topic.title] * is_authors]
    names = {fold(title): title}
    for name in (*others, *topic.aliases, *plan.standing.labels.aliases):
        names.setdefault(fold(name), name)
    aliases = edited_list(note, "aliases", list(names.values())[1:])
    return replace(topic, title=title, aliases=aliases)


def _wanted(build: Build, topic: Topic) -> str:
    return wanted_path(topic.title, build.settings.page_types[topic.type].folder)


def _new_record(
    build: Build,
    page: str,
    plan: PagePlan,
    topic: Topic,
    leaving: dict[str, PageRecord],
    names_in_use: set[str],
) -> PageRecord:
    """A page that was here before, by the ledger or by its file, gets its name and dates back."""
    wanted, source = _wanted(build, topic), plan.sources[0]
    record = PageRecord(
        page, source, "", wanted, (), (), build.today, build.today, is_distilled=bool(plan.findings)
    )
    old = leaving.get(wanted)
    if old and (old.is_distilled or record.is_distilled) and set(old.sources) & set(plan.sources):
        return replace(leaving.pop(wanted), id=page)
    found = build.recovered.pages.get((build.paths[source], topic.title))
    if found and found.path != wanted and found.path in build.not_ours:
        # An edited file under another name is somebody's copy, unless it is all there is.
        if build.survey.published.number or wanted in build.survey.wiki_files:
            found = None
        elif page not in build.notes and not _is_named_for(found.path, wanted):
            build.notes[page] = Note(found.path, page, is_placed=True)
    earlier = found or build.ledger.retired.get(record.retired_key)
    if earlier is None:
        return record
    is_foreign = (
        not found and earlier.path in build.not_ours and earlier.path not in build.files_before
    )
    is_free = name_key(earlier.path) not in names_in_use and not is_foreign
    path = earlier.path if is_free and _is_named_for(earlier.path, wanted) else ""
    names_in_use.add(name_key(path))
    return replace(
        record, path=path, created=earlier.created, updated=earlier.updated, says=earlier.says
    )


def _following(build: Build, record: PageRecord, topic: Topic) -> PageRecord:
    """A page gives up its path when its title changes, unless a person chose it or typed there."""
    record, wanted = replace(record, place=topic.place, marks=topic.marks), _wanted(build, topic)
    if (note := build.notes.get(record.id)) and note.is_placed and _is_vacant(build, note, record):
        return replace(record, path=note.page, wanted_path=wanted)
    is_settled = wanted == record.wanted_path and _is_named_for(record.path, wanted)
    is_claimed = any(n.is_placed and n.page == record.path for n in build.notes.values())
    if (is_settled and not is_claimed) or record.path in build.not_ours:
        return record
    return replace(record, path="", wanted_path=wanted)


def _is_named_for(path: str, wanted: str) -> bool:
    return path.startswith(wanted.removesuffix(".md"))


def _is_vacant(build: Build, note: Note, record: PageRecord) -> bool:
    """A note may come from a clone in which its path was free."""
    others = (r for r in (build.pages_before | build.pages).values() if r.id != record.id)
    holders = [other for other in others if fold(other.path) == fold(note.page)]
    # It may have had another id in the last build; and a person may have renamed the other away.
    return all(
        other.id == note.id or (other.path in build.adopted and _has_left(build, other))
        for other in holders
    )


def _has_left(build: Build, record: PageRecord) -> bool:
    note = build.notes.get(record.id)
    return note is None or note.page != record.path or not note.is_placed


def _placed(family: Sequence[PagePlan], topics: list[Topic], records: list[PageRecord]) -> _Placed:
    pages: dict[str, PageRecord] = {}
    placements: dict[str, Placement] = {}
    children = defaultdict(list)
    for number in sorted(range(len(topics)), key=lambda number: topics[number].blocks[0]):
        children[topics[number].parent].append(number)

    def visit(number: int, parent: str | None, depth: int) -> None:
        page, child_ids = records[number].id, tuple(records[child].id for child in children[number])
        pages[page] = records[number]
        placements[page] = Placement(family[number], topics[number], parent, child_ids, depth)
        for child in children[number]:
            visit(child, page, depth + 1)

    for root in children[None]:
        visit(root, None, 0)
    return pages, placements


def _name_the_rest(build: Build) -> None:
    kept = {record.path for record in build.pages.values() if record.path}
    own = {record.path for record in build.pages.values() if record.origin == "person"}
    others = {name_key(path): path for path in sorted(build.not_ours - kept | own)}
    placed = {note.page for note in build.notes.values() if note.is_placed}
    taken = {*map(name_key, kept | build.spared_pages()), *others}
    odd = (page for page, record in build.pages.items() if record.path != record.wanted_path)
    for page in sorted(odd, key=lambda page: build.placements[page].depth):
        record = build.pages[page]
        if not record.path:
            path = free_path(record.wanted_path, build.paths.get(record.source, ""), taken)
            record = build.pages[page] = replace(record, path=path)
        if record.path not in (record.wanted_path, *placed) and (
            clash := others.get(name_key(record.wanted_path))
        ):
            reason = f"is not the build's own file, so the page of that name is {record.path}"
            build.warnings.append(Problem(f"wiki/{clash}", reason))
