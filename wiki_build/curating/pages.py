"""Recording a merge, a split or a new title. Each returns the request that publishes it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from wiki_build.answering.published import Published
from wiki_build.build.rules.reading import findings_of
from wiki_build.build.survey import Request
from wiki_build.editing.notes import load_notes, write_note
from wiki_build.errors import UsageError
from wiki_build.hashing import new_id
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.records import PageRecord
from wiki_build.ledger.store import generation_key, open_ledger
from wiki_build.pages.titles import MAX_TITLE_SIZE
from wiki_build.project import Project
from wiki_build.text.language import one_line, size
from wiki_build.writing.groups import members_of


@contextmanager
def deciding(project: Project) -> Iterator[tuple[Published, Decisions]]:
    """Whatever happens next, the next build has work to do."""
    with open_ledger(project.ledger_file) as ledger:
        Published(project, ledger)  # Before anything is created in a folder that has no wiki.
    with (
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
        ledger.transaction(),
    ):
        published, decisions = Published(project, ledger), Decisions.load(ledger)
        yield published, decisions
        decisions.save(ledger)
        generation = replace(published.generation, inputs="", seen="")
        ledger.generations.put({generation_key(generation.number): generation})


def merge(project: Project, into: str, others: Sequence[str]) -> Request:
    with deciding(project) as (published, decisions):
        pages = [_subject_page(published, name) for name in (into, *others)]
        if len({page.id for page in pages}) < len(pages):
            raise UsageError("A page cannot be merged with itself. Name different pages.")
        merge_groups(decisions, pages)
        return _request(published, pages)


def merge_groups(decisions: Decisions, pages: Sequence[PageRecord]) -> None:
    """Into the first, or into whichever that has just been merged into."""
    groups = [decisions.merged.get(page.place[0], page.place[0]) for page in pages]
    group, gone = groups[0], set(groups[1:]) - {groups[0]}
    decisions.groups |= {member: group for page in pages for member in page.marks}
    # For sources that are away now, and may come back.
    gone |= {old for old, new in decisions.merged.items() if new in gone}
    decisions.merged |= dict.fromkeys(gone, group)
    decisions.groups |= {m: group for m, g in decisions.groups.items() if g in gone}
    if group == pages[0].place[0]:
        # The subject that gave it its title may have a smaller share of the whole.
        decisions.leaders[group] = pages[0].marks[0]


def split(project: Project, name: str, sources: Sequence[str]) -> Request:
    """The claims of `sources` get a page of their own. With none, each subject does."""
    with deciding(project) as (published, decisions):
        page = _subject_page(published, name)
        paths = {
            member.id: published.source_path(source)
            for source in _sources(published, [page])
            for member in members_of(source, published.value(findings_of, source))
            if member.id in page.marks
        }
        named, known = set(map(project.relative, sources)), sorted(set(paths.values()))
        if len(paths) == 1:
            raise UsageError(f"{page.path} holds one subject of one source, so it cannot be split.")
        if strangers := sorted(named - set(known)):
            raise UsageError(
                f"{page.path} does not cite {strangers[0]}. Its sources: {', '.join(known)}."
            )
        if len(named) == len(known):
            raise UsageError(
                f"Those are all the sources of {page.path}. Name only those to take out."
            )
        taken_out = [member for member in page.marks if paths[member] in named]
        decisions.groups |= dict.fromkeys(page.marks, page.place[0])
        for members in [taken_out] if named else ([member] for member in page.marks[1:]):
            group = new_id("g", members[0], set(decisions.groups.values()))
            decisions.groups |= dict.fromkeys(members, group)
        return _request(published, [page])


def rename(project: Project, name: str, title: str) -> Request:
    """An empty title gives the choice back to the build."""
    title = one_line(title.encode(errors="replace").decode())
    if size(title) > MAX_TITLE_SIZE:
        raise UsageError(f"That title is too long. Keep it within {MAX_TITLE_SIZE} characters.")
    with deciding(project) as (published, decisions):
        page = _page(published, name)
        if page.origin == "person":
            raise UsageError(f"{page.path} is your own file. Change its title there.")
        for note in load_notes(project):
            if note.id == page.id and note.title:
                write_note(project, replace(note, title="", is_placed=False))
        decisions.titles.pop(page.id, None)
        decisions.titles |= {page.id: title} if title else {}
        return _request(published, [page])


def _page(published: Published, name: str) -> PageRecord:
    if page := published.page_named(name):
        return published.pages[page]
    raise UsageError(f"{name} is not a page of the last build. `wiki search` finds pages.")


def _subject_page(published: Published, name: str) -> PageRecord:
    page = _page(published, name)
    if not page.sources:
        raise UsageError(f"{page.path} has no source, so it cannot be merged or split.")
    if not page.is_distilled:
        raise UsageError(
            f"{page.path} quotes one source, and follows its headings. Only pages that were made "
            'with `mode = "distill"` can be merged or split.'
        )
    if page.number:
        whole = next(p for p in published.pages.values() if p.place == (page.place[0], ""))
        raise UsageError(f"{page.path} is a part of {whole.path}. Name that page.")
    return page


def _sources(published: Published, pages: Sequence[PageRecord]) -> list[str]:
    """Theirs, and those of their parts."""
    groups = {page.place[0] for page in pages if page.is_distilled}
    parts = (p for p in published.pages.values() if p.is_distilled and p.place[0] in groups)
    return sorted({source for page in (*pages, *parts) for source in page.sources})


def _request(published: Published, pages: Sequence[PageRecord]) -> Request:
    return Request(
        tuple(map(published.source_path, _sources(published, pages))), leave_changes=True
    )
