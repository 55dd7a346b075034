"""Where each page stands among the others, once it has an id and a name."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill.reviews import Standing
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.pages.editing.notes import Note, edited_list
from wiki_build.pages.naming import wanted_path
from wiki_build.pages.outline import Topic
from wiki_build.pipeline.rules.families import Rank, families_of, family_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.inputs import (
    EDITS,
    NOTED,
    OWN,
    PAGES,
    PLACED,
    TITLES,
    PagePlan,
    Placement,
    index,
    page_path,
    rule,
    settings,
    source_path,
)
from wiki_build.pipeline.rules.reading import source_order_of
from wiki_build.store.records import PageRecord
from wiki_build.text.language import fold

_MOST_FORMER_TITLES = 3


class Branch(NamedTuple):
    page: str
    parent: str | None
    children: tuple[str, ...]
    depth: int


class Tree(Struct, frozen=True, array_like=True):
    rank: Rank
    # Of the pages that readers get, parents before their children.
    branches: tuple[Branch, ...]


class Name(NamedTuple):
    path: str
    title: str


@index(PLACED)
def pages_in_of(db: Database, page: str) -> dict[str, int]:
    """Its number, under its family and under "source " and each of its sources."""
    record = db.get(PLACED, page)
    keys = [record.family, *(f"source {source}" for source in record.sources)]
    return dict.fromkeys(keys if record.sources else (), record.number)


@rule(families_of)
def is_named_of(db: Database, family: str) -> bool:
    """Whether its pages have the records that naming them would give."""
    plans, numbers = db.get(family_of, family).plans, db.find(pages_in_of, family)
    if sorted(numbers.values()) != list(range(len(plans))):
        return False
    if db.maybe(filing_of, family):
        return False
    for page, number in numbers.items():
        record, plan = db.get(PLACED, page), plans[number]
        paths = (record.path, source_path(db, plan.sources[0]))
        if db.maybe(EDITS, page) or any(db.maybe(NOTED, path) for path in paths):
            return False
        wanted = wanted_for(db, titled(plan, db.maybe(TITLES, page), None))
        planned = plan.sources, plan.topic.place, plan.topic.marks, wanted
        if (record.sources, record.place, record.marks, record.wanted_path) != planned:
            return False
        titles = titles_after(record.titles, plan, db.maybe(TITLES, page))
        if not is_named_for(record.path, wanted) or titles != record.titles:
            return False
    return True


@rule(families_of)
def tree_of(db: Database, family: str) -> Tree:
    found = db.get(family_of, family)
    pages = {number: page for page, number in db.find(pages_in_of, family).items()}
    shown = {number for number, page in pages.items() if db.maybe(PAGES, page)}
    children: dict[int | None, list[int]] = defaultdict(list)
    for number in sorted(pages, key=lambda number: found.plans[number].topic.blocks[0]):
        children[found.plans[number].topic.parent].append(number)
    branches = []

    def visit(number: int, parent: str | None, depth: int) -> None:
        if number in shown:
            below = tuple(pages[child] for child in children[number] if child in shown)
            branches.append(Branch(pages[number], parent, below, depth))
        for child in children[number]:
            visit(child, *((pages[number], depth + 1) if number in shown else (None, 0)))

    for root in children[None]:
        visit(root, None, 0)
    return Tree(found.rank, tuple(branches))


@rule(ONCE)
def reading_order_of(db: Database, _: str) -> dict[str, tuple[int, int]]:
    """Each page's position, and its depth in its family."""
    order, own = db.get(source_order_of), db.all(OWN)
    trees = sorted(db.all(tree_of).values(), key=lambda tree: tree.rank.key(order))
    depths = {branch.page: branch.depth for tree in trees for branch in tree.branches}
    remnants = sorted(page for page in own if own[page].document is None)
    depths |= dict.fromkeys([*remnants, *sorted(own, key=lambda page: page_path(db, page))], 0)
    return {page: (number, depth) for number, (page, depth) in enumerate(depths.items())}


@rule(PAGES, keeps="hash")
def placement_of(db: Database, page: str) -> Placement:
    if own := db.maybe(OWN, page):
        plan = PagePlan(own.topic, (), standing=Standing(labels=own.labels))
        return Placement(plan, own.topic, None, (), 0)
    record = db.get(PLACED, page)
    plan = plan_for(db, record)
    branch = next(each for each in db.get(tree_of, record.family).branches if each.page == page)
    topic = titled(plan, db.maybe(TITLES, page), db.maybe(EDITS, page), record.titles[:-1])
    return Placement(plan, topic, *branch[1:])


@rule(PAGES)
def name_of(db: Database, page: str) -> Name:
    return Name(page_path(db, page), db.get(placement_of, page).topic.title)


def plan_for(db: Database, record: PageRecord) -> PagePlan:
    return db.get(family_of, record.family).plans[record.number]


def in_reading_order(db: Database, pages: Iterable[str]) -> list[str]:
    return sorted(pages, key=db.get(reading_order_of).__getitem__)


def titles_after(earlier: tuple[str, ...], plan: PagePlan, given: str | None) -> tuple[str, ...]:
    """Going back to a title forgets those since, so that a revert leaves no trace.

    A writer's title, or a page's first words, must go with the text that they came from.
    """
    own = plan.topic.title * (plan.topic.is_named and not plan.findings)
    title, earlier = given or own, earlier or (own,) * bool(own)
    kept = tuple(takewhile(lambda each: fold(each) != fold(title), earlier))
    return (*kept[-_MOST_FORMER_TITLES:], title) if title else ()


def titled(
    plan: PagePlan, given: str | None, note: Note | None, former: Iterable[str] = ()
) -> Topic:
    """A person's title wins over the writer's, and that over the source's."""
    given = (note and note.title) or given
    topic, title = plan.topic, given or plan.title
    is_authors = bool(topic.context) and topic.parent is None
    others = [*[plan.title] * bool(given), *[topic.title] * is_authors]
    names = {fold(title): title}
    for name in (*others, *topic.aliases, *plan.standing.labels.aliases, *former):
        names.setdefault(fold(name), name)
    aliases = edited_list(note, "aliases", list(names.values())[1:])
    return replace(topic, title=title, aliases=aliases)


def wanted_for(db: Database, topic: Topic) -> str:
    return wanted_path(topic.title, settings(db).page_types[topic.type].folder)


def is_named_for(path: str, wanted: str) -> bool:
    return path.startswith(wanted.removesuffix(".md"))
