"""Giving each page its id, its name and its dates."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from msgspec.structs import replace

from wiki_build.distill.reviews import Labels
from wiki_build.hashing import new_id
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.model import Document
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.pages.claims import Filing
from wiki_build.pages.editing.notes import Note, edited_list
from wiki_build.pages.naming import free_path, match_pages, match_subjects, name_key, wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.pages.rendering.disk import is_guide, is_page
from wiki_build.pages.titles import file_title, tidy, tidy_stated
from wiki_build.pipeline.draft import Edits, Hold, Naming, Sources
from wiki_build.pipeline.keeping_edits import (
    continues,
    follow_pages,
    is_for_another,
    note_for,
    pass_on_notes,
)
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.composing import card_of, claim_key, claims_of, wording_of
from wiki_build.pipeline.rules.families import family_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.inputs import OwnPage, PagePlan
from wiki_build.pipeline.rules.placing import (
    is_named_for,
    is_named_of,
    name_of,
    titled,
    titles_after,
    wanted_for,
)
from wiki_build.pipeline.rules.reading import source_order_of
from wiki_build.pipeline.state import Build
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.language import fold
from wiki_build.text.secrets import masked

_PRIVATE = (
    "has what was typed into the page of a source that is now private. It is on no page; delete "
    "it unless it may be committed."
)
_AFTER_FORGETTING = "Kept remarks"
_COPY = (
    "is a copy of a page, or was edited after its source went, so it is neither updated nor "
    "indexed. Delete it, or delete its last line to keep it as your own."
)


def name_pages(
    build: Build, sources: Sources, edits: Edits, holds: Mapping[str, Hold], named: set[str]
) -> Naming:
    """Always from the published records. `named` gathers the families that these did not fit."""
    db = build.db
    if not named:
        db.provide(inputs.PLACED, build.pages_before)
    while True:
        _provide_notes(build, edits)
        families = db.all(is_named_of)
        named.update(family for family, is_named in families.items() if not is_named)
        naming = Naming(build, sources, edits)
        depths = _Namer(naming, families.keys() - named).name(named & families.keys())
        # A note that has gone to another page may give that a title.
        if not pass_on_notes(naming):
            break
    _add_pages_of_edits(naming)
    _add_own_pages(naming)
    _name_the_rest(naming, depths)
    follow_pages(naming)
    for page, record in naming.pages.items():
        if (before := build.pages_before.get(page)) and before.path != record.path:
            former = dict.fromkeys((*before.former_paths, (before.path, before.source)))
            naming.pages[page] = replace(record, former_paths=tuple(former))

    db.provide(inputs.PLACED, naming.pages)
    # Nothing that follows knows these pages, so nothing lists them, finds them or links there.
    for page in (page for page, hold in holds.items() if hold.is_withheld and page in naming.pages):
        naming.withheld[page] = naming.pages.pop(page)
    db.provide(inputs.PAGES, naming.pages)
    db.provide(inputs.WRITTEN, naming.pages if build.writer else {})
    db.provide(inputs.OWN, naming.own)
    db.provide(inputs.ANSWERS, naming.answers)
    accepted = {page: db.published(claims_of, page) for page in holds}
    keys = {page: frozenset(map(claim_key, c.cited if c else ())) for page, c in accepted.items()}
    db.provide(inputs.HELD, keys)
    _provide_notes(build, edits)
    return naming


def date_pages(build: Build, named: dict[str, PageRecord]) -> dict[str, PageRecord]:
    """A page is updated on the day that it comes to say something else."""
    db, pages = build.db, dict(named)
    for page in db.changed(wording_of):
        if (says := db.get(wording_of, page).says) != (record := pages[page]).says:
            # Another clone may have built this very text, on an earlier day.
            name = build.path_of(record.source), db.get(name_of, page).title
            found = build.recovered.pages.get(name)
            updated = found.updated if found and found.says == says else build.today
            pages[page] = replace(record, says=says, updated=updated)
    db.provide(inputs.DATES, {page: r for page, r in pages.items() if r.origin != "person"})
    return pages


def withheld_ids(withheld: Iterable[PageRecord]) -> dict[str, list[str]]:
    """Under the id that each would get first, unless that is its own. It may come to be free."""
    ids: dict[str, list[str]] = defaultdict(list)
    for record in sorted(withheld, key=attrgetter("number")):
        seed = _seed("" if record.is_distilled else record.source, record.place)
        ids[new_id("p", seed, ())].append(record.id)
    return {first: own for first, own in ids.items() if own != [first]}


def _seed(source: str, place: tuple[str, ...]) -> str:
    return "\0".join((source, *place) if source else place)


def _provide_notes(build: Build, edits: Edits) -> None:
    build.db.provide(inputs.EDITS, edits.notes)
    paths = (path for note in edits.notes.values() for path in (note.page, note.source))
    build.db.provide(inputs.NOTED, dict.fromkeys(filter(None, paths), True))


class _Namer:
    def __init__(self, naming: Naming, settled: set[str]) -> None:
        """The pages of the `settled` families keep their records."""
        self._naming, self._build, self._edits = naming, naming.build, naming.edits
        before = self._build.pages_before
        naming.pages |= {p: r for p, r in before.items() if r.sources and r.family in settled}
        others = (before[page] for page in sorted(before.keys() - naming.pages.keys()))
        self._others = sorted(others, key=attrgetter("number"))
        # A page may take over the name and the dates of one that goes, as when the mode changes.
        self._leaving: dict[str, PageRecord] = {}

    def name(self, families: Iterable[str]) -> dict[str, int]:
        """Returns how deep each of their pages stands in its family."""
        db, naming = self._build.db, self._naming
        depths: dict[str, int] = {}
        order = db.get(source_order_of)
        ranked = sorted(families, key=lambda family: db.get(family_of, family).rank.key(order))
        planned = {family: db.get(family_of, family).plans for family in ranked}
        matches = self._matches(planned)
        matched = {record.id for record in matches.values()}
        self._leaving = {r.wanted_path: r for r in self._others if r.id not in matched}
        for family, plans in planned.items():
            filing = db.maybe(filing_of, family)
            if filing and (host := _host_of(naming, filing)):
                _add_answer(naming, host, filing)
                continue
            pages: list[str] = []
            for number, plan in enumerate(plans):
                record = self._record(plan, number, matches.get((family, number)), matched)
                naming.pages[record.id] = record
                parent = plan.topic.parent
                depths[record.id] = 0 if parent is None else depths[pages[parent]] + 1
                pages.append(record.id)
            if filing:
                _add_answer(naming, pages[0], filing)
        return depths

    @cached_property
    def _ids(self) -> set[str]:
        build = self._build
        return {*self._naming.sources.records, *build.sources_before, *build.pages_before}

    @cached_property
    def _names_in_use(self) -> set[str]:
        return {name_key(record.path) for record in self._build.pages_before.values()}

    def _matches(
        self, planned: Mapping[str, Sequence[PagePlan]]
    ) -> dict[tuple[str, int], PageRecord]:
        """The record of each page that was there before, by its family and its number in that."""
        by_source: dict[str, list[PageRecord]] = defaultdict(list)
        for record in (record for record in self._others if not record.is_distilled):
            by_source[record.source].append(record)
        matches: dict[tuple[str, int], PageRecord] = {}
        subjects: dict[tuple[str, int], Topic] = {}
        for family, plans in planned.items():
            if plans and plans[0].findings:
                subjects |= {(family, number): plan.topic for number, plan in enumerate(plans)}
            elif plans:
                found = self._match_family(plans, by_source[family])
                matches |= {(family, number): record for number, record in found.items()}
        return matches | match_subjects(subjects, [r for r in self._others if r.is_distilled])

    def _match_family(
        self, plans: Sequence[PagePlan], before: Sequence[PageRecord]
    ) -> dict[int, PageRecord]:
        build, topics = self._build, [plan.topic for plan in plans]
        is_changed = plans[0].sources[0] in self._naming.sources.new_texts
        firsts = (build.db.published(claims_of, record.id) for record in before if not record.place)
        is_retitled = is_changed and any(p and p.context != topics[0].context for p in firsts)
        return match_pages(topics, before, lambda n, r: continues(build, plans[n], r), is_retitled)

    def _record(
        self, plan: PagePlan, number: int, match: PageRecord | None, matched: set[str]
    ) -> PageRecord:
        page = match.id if match else self._new_id(plan)
        note = note_for(self._naming, page, plan, matched)
        given = (note and note.title) or self._build.decisions.titles.get(page)
        topic = titled(plan, given, note)
        record = replace(
            match or self._new_record(page, plan, topic),
            source=plan.sources[0],
            other_sources=plan.sources[1:],
            is_distilled=bool(plan.findings),
            number=number,
            origin="sources",
            place=topic.place,
            marks=topic.marks,
        )
        titles = titles_after(self._titles(record, is_given=bool(given)), plan, given)
        return self._with_path(replace(record, titles=titles), wanted_for(self._build.db, topic))

    def _titles(self, record: PageRecord, *, is_given: bool) -> tuple[str, ...]:
        """Those that it has had, but for one that its readers may no longer know."""
        build, sources, source = self._build, self._naming.sources, record.source
        if (before := build.sources_before.get(source)) is None:
            return record.titles
        titles, now = record.titles, sources.records[source]
        is_same_file = before.digest == now.digest
        if is_same_file and not (titles or is_given or build.writer):
            # The ledger of an earlier release has the title only on its card.
            card = build.db.published(card_of, record.id)
            titles = (card.title,) if card else ()
        # More of its text may be masked now, and a title may be made of a folder's name.
        is_reread = is_same_file and source in sources.new_texts
        is_masked = is_reread and sources.new_texts[source] != build.ledger.texts.get(source)
        has_moved = posixpath.dirname(before.path) != posixpath.dirname(now.path)
        return titles[:-1] if is_masked or has_moved else titles

    def _new_id(self, plan: PagePlan) -> str:
        seed = _seed("" if plan.findings else plan.sources[0], plan.topic.place)
        withheld = self._build.survey.published.withheld.get(new_id("p", seed, ()), ())
        notes = self._edits.notes
        while True:
            earlier = next((page for page in withheld if page not in self._ids), None)
            self._ids.add(page := earlier or new_id("p", seed, self._ids))
            if page not in notes or not is_for_another(self._build, notes[page], plan):
                return page

    def _new_record(self, page: str, plan: PagePlan, topic: Topic) -> PageRecord:
        """One that was here before, by the ledger or by its file, gets its name and dates back."""
        build, edits, source = self._build, self._edits, plan.sources[0]
        wanted, dates = wanted_for(build.db, topic), (build.today, build.today)
        is_distilled, old = bool(plan.findings), self._leaving.get(wanted)
        if old and (old.is_distilled or is_distilled) and set(old.sources) & set(plan.sources):
            return replace(self._leaving.pop(wanted), id=page)
        record = PageRecord(page, source, "", wanted, (), (), *dates, is_distilled=is_distilled)
        found = build.recovered.pages.get((build.path_of(source), topic.title))
        if found and found.path != wanted and found.path in edits.not_ours:
            # An edited file under another name is somebody's copy, unless it is all there is.
            if build.survey.published.number or wanted in build.survey.wiki_files:
                found = None
            elif page not in edits.notes and not is_named_for(found.path, wanted):
                edits.notes[page] = Note(found.path, page, is_placed=True)
        earlier = found or build.ledger.retired.get(record.retired_key)
        if earlier is None:
            return record
        is_foreign = earlier.path in edits.not_ours and earlier.path not in build.files_before
        is_free = name_key(earlier.path) not in self._names_in_use and (found or not is_foreign)
        path = earlier.path if is_free and is_named_for(earlier.path, wanted) else ""
        self._names_in_use.add(name_key(path))
        record = replace(record, topic=earlier.topic if isinstance(earlier, PageRecord) else "")
        record = replace(record, created=earlier.created, updated=earlier.updated)
        return replace(record, path=path, says=earlier.says, titles=earlier.titles)

    def _with_path(self, record: PageRecord, wanted: str) -> PageRecord:
        """A page gives up its path with its title, unless a person chose it or typed there."""
        notes = self._edits.notes
        if (note := notes.get(record.id)) and note.is_placed and self._is_vacant(note, record):
            return replace(record, path=note.page, wanted_path=wanted)
        is_settled = wanted == record.wanted_path and is_named_for(record.path, wanted)
        is_claimed = any(n.is_placed and n.page == record.path for n in notes.values())
        if (is_settled and not is_claimed) or record.path in self._edits.not_ours:
            return record
        return replace(record, path="", wanted_path=wanted)

    def _is_vacant(self, note: Note, record: PageRecord) -> bool:
        """A note may come from a clone in which its path was free."""
        records = (self._build.pages_before | self._naming.pages).values()
        holders = (r for r in records if r.id != record.id and fold(r.path) == fold(note.page))

        def has_left(other: PageRecord) -> bool:
            """A person has renamed it away."""
            theirs = self._edits.notes.get(other.id)
            stays = theirs and theirs.is_placed and theirs.page == other.path
            return other.path in self._edits.adopted and not stays

        # It may have had another id in the last build.
        return all(other.id == note.id or has_left(other) for other in holders)


def _host_of(naming: Naming, filing: Filing) -> str:
    """The page that an answer was added to, if that is there."""
    if filing.page_id in naming.pages:
        return filing.page_id
    pages = naming.pages.items() if filing.page else ()
    named = ((r.path != filing.page, p) for p, r in pages if filing.page in (r.path, r.wanted_path))
    return min(named, default=(False, ""))[1]


def _add_answer(naming: Naming, page: str, filing: Filing) -> None:
    record = naming.pages[page]
    sources = dict.fromkeys((*record.sources, *filing.sources))
    naming.pages[page] = replace(record, other_sources=tuple(sources)[1:])
    naming.answers.setdefault(page, []).append(filing.note)


def _name_the_rest(naming: Naming, depths: Mapping[str, int]) -> None:
    pages, edits = naming.pages, naming.edits
    odd = [page for page, record in pages.items() if record.path != record.wanted_path]
    if not edits.not_ours and all(pages[page].path for page in odd):
        return
    kept = {record.path for record in pages.values() if record.path}
    own = {pages[page].path for page, each in naming.own.items() if each.document}
    others = {name_key(path): path for path in sorted(edits.not_ours - kept | own)}
    placed = {note.page for note in edits.notes.values() if note.is_placed}
    taken = {*map(name_key, kept | naming.sources.spared_pages), *others}
    for page in sorted(odd, key=lambda page: depths.get(page, 0)):
        record = pages[page]
        if not record.path:
            path = free_path(record.wanted_path, naming.build.path_of(record.source), taken)
            record = pages[page] = replace(record, path=path)
        clash = others.get(name_key(record.wanted_path))
        if clash and record.path not in (record.wanted_path, *placed):
            reason = f"is not the build's own file, so the page of that name is {record.path}"
            naming.warnings.append(Problem(f"{WIKI_FOLDER}/{clash}", reason))


# Pages with no source. A person wrote them, or only their edits are left.


def _add_pages_of_edits(naming: Naming) -> None:
    """A page whose sources are gone stays for the sake of what a person typed into it."""
    build, edits = naming.build, naming.edits
    left = sorted(edits.notes.keys() - naming.pages.keys())
    taken = {name_key(record.path) for record in naming.pages.values()} if left else set()
    for page in left:
        note, before = edits.notes[page], build.pages_before.get(page)
        if not note.has_words or note.page in naming.sources.spared_pages:
            continue
        source = note.source or build.path_of(before.source if before else "")
        name = note.name or _last_title(build, page, note.page)
        if note.is_private or build.survey.scan.is_private(source):
            edits.notes[page] = replace(note, source=source, name=name, is_private=True)
            naming.warnings.append(Problem(note.file or note.page, _PRIVATE))
            continue
        # The title and the file's name are the source's words too.
        is_renamed = (
            before and before.source in build.decisions.purged and name != _AFTER_FORGETTING
        )
        name = _AFTER_FORGETTING if is_renamed else note.name or note.title or name
        edits.notes[page] = replace(note, name=name)
        title, kind = note.title or name, _type_at(build, note.page)
        wanted = wanted_path(title, build.settings.page_types[kind].folder)
        record = before or PageRecord(page, "", "", wanted, (), (), *_dates(build, note.page))
        if is_renamed:
            record = replace(record, wanted_path=wanted, place=(), marks=(), titles=())
        is_foreign = note.page in edits.not_ours and not build.wiki.seal(note.page)
        path = "" if is_renamed or is_foreign or name_key(note.page) in taken else note.page
        taken.add(name_key(note.page))
        naming.pages[page] = replace(record, path=path, origin="edits")
        naming.own[page] = OwnPage(_topic(title, edited_list(note, "aliases", ()), kind), Labels())


def _add_own_pages(naming: Naming) -> None:
    """A sealed file is a copy of a page, and would keep its source's words after they went."""
    build, types = naming.build, naming.build.settings.page_types
    taken = {record.path for record in naming.pages.values()} if naming.edits.not_ours else set()
    for path in sorted(filter(is_page, naming.edits.not_ours - taken)):
        if seal := build.wiki.seal(path):
            if path not in naming.sources.spared_pages and not is_guide(path, seal):
                naming.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", _COPY))
        elif (document := _read(naming, path)).blocks:
            page = new_id("o", path, naming.pages)
            metadata, first = document.metadata, document.blocks[0]
            title = tidy_stated(metadata.title) or tidy(first.text if first.level == 1 else "")
            title = title or file_title(posixpath.basename(path))
            kind = metadata.type if metadata.type in types else _type_at(build, path)
            labels = Labels(tags=metadata.tags, category=metadata.category)
            new = PageRecord(
                page, "", path, path, (), (), build.today, build.today, origin="person"
            )
            naming.pages[page] = build.pages_before.get(page, new)
            naming.own[page] = OwnPage(_topic(title, metadata.aliases, kind), labels, document)


def _topic(title: str, aliases: tuple[str, ...], kind: str) -> Topic:
    return Topic(title, (), title, aliases, kind, None, (), (), ())


def _type_at(build: Build, path: str) -> str:
    types = build.settings.page_types
    return next((name for name in types if path.startswith(f"{types[name].folder}/")), "concept")


def _last_title(build: Build, page: str, path: str) -> str:
    card = build.db.published(card_of, page)
    return card.title if card else file_title(posixpath.basename(path))


def _dates(build: Build, path: str) -> tuple[str, str, str]:
    found = build.recovered.by_path.get(path)
    return (found.created, found.updated, found.says) if found else (build.today, build.today, "")


def _read(naming: Naming, path: str) -> Document:
    file = naming.build.project.wiki / path
    try:
        text = decode(file.read_bytes() if file.is_file() else b"")[0]
        return read_document(masked(without_hidden(text).text)[0], "markdown")
    except (NotTextError, OSError) as error:
        cause = error if isinstance(error, NotTextError) else f"cannot be read: {error.strerror}."
        naming.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", f"{cause} It was not indexed."))
        return Document()
