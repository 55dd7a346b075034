"""The view from above: `overview.md`, and a hub for each topic."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import Struct

from wiki_build.pages.claims import PageClaims
from wiki_build.pages.naming import variants, wanted_path
from wiki_build.pages.rendering.disk import INDEX, OVERVIEW, TOPICS
from wiki_build.pages.rendering.linking import Linker
from wiki_build.pages.rendering.listings import FRONT, natural_order
from wiki_build.pages.rendering.page import Card
from wiki_build.pages.rendering.seal import sealed
from wiki_build.project import NOTES_FOLDER
from wiki_build.settings import Flavor
from wiki_build.text.language import Language, fold, size
from wiki_build.text.markup import escape, escape_heading
from wiki_build.text.phrases import phrase
from wiki_build.text.words import content_stems, held_by

# The topic of the pages that have no other.
OTHERS = "Other pages"
OTHERS_HUB = wanted_path(OTHERS, TOPICS)
# Titles and file names by which authors say "begin here".
_FIRST_STEPS = re.compile(
    r"(?:[a-z]*[\d\W_]+)?(?:intro(?:duction)?|welcome|get(?:ting)?.started|quick.?start|start.here"
    r"|tutorial|onboarding)\b|.{0,8}(?:简介|入门|上手|前言)"
)
_MOST_STARTS, _MOST_NAMED, _MOST_LINKS = 4, 4, 4
_MOST_SOUGHT, _SHORT_OPENING = 12, 160


class Named(NamedTuple):
    page: str
    path: str
    title: str


class Place(NamedTuple):
    """A topic. If the wiki has only one, its hub is the overview."""

    path: str
    title: str


class Opening(Struct, frozen=True, array_like=True):
    """The passages that say what a page is about, on which the writer's sentences rest."""

    text: str
    # A hash of them, and one of them with the page's title.
    key: str
    mark: str
    # Their sources' ids; and each as its source's path, its lines and its heading.
    sources: tuple[str, ...]
    spans: tuple[tuple[str, int, int, str], ...]


class Member(Struct, frozen=True, array_like=True):
    """A page that is part of no other."""

    page: str
    card: Card
    # Its category, unless that only says that it has none.
    shelf: str
    language: str
    parts: tuple[Named, ...]
    # What its author links to, or else what it shares a name with. Mere likeness comes and goes.
    links: tuple[Named, ...]
    is_superseded: bool
    opening: Opening | None

    @property
    def names(self) -> tuple[Named, ...]:
        return Named(self.page, self.card.path, self.card.title), *self.parts


class Sentence(Struct, frozen=True):
    markdown: str
    cites: tuple[Member, ...]


class Hub(Struct, frozen=True):
    place: Place
    # In the order of their sources; and their positions, the best to begin with first.
    members: tuple[Member, ...]
    ranks: tuple[int, ...]
    related: tuple[Place, ...]

    @property
    def ranked(self) -> list[Member]:
        return [self.members[position] for position in self.ranks]

    @property
    def size(self) -> int:
        return sum(1 + len(member.parts) for member in self.members)

    def title(self, language: Language) -> str:
        return self.place.title or phrase(OTHERS, language)


def opening_of(page: PageClaims, summary: str) -> list[int]:
    """The positions of the one or two early passages that say most of what the summary says."""
    prose = [
        (position, passage.text)
        for position, (claim, passage) in enumerate(page.passages)
        if passage.text and not (passage.is_code or claim.filed or claim.block.kind == "heading")
    ]
    texts, wanted, chosen = dict(prose[:_MOST_SOUGHT]), content_stems(summary), dict[int, str]()
    while texts and len(chosen) < 2 and size("".join(chosen.values())) < _SHORT_OPENING:
        best = max(texts, key=lambda position: len(held_by(texts[position], wanted)))
        if not (said := held_by(texts[best], wanted)) and chosen:
            break
        chosen[best], wanted = texts.pop(best), wanted - said
    return sorted(chosen)


def places(titles: Iterable[str], taken: Iterable[str]) -> tuple[str, dict[str, Place]]:
    """The overview's path, and each topic's place. The `taken` paths are pages' or people's."""
    used = set(map(fold, taken))

    def free(wanted: str) -> str:
        path = next(path for path in variants(wanted) if fold(path) not in used)
        used.add(fold(path))
        return path

    overview, titles = free(f"{TOPICS}/" * (OVERVIEW in used) + OVERVIEW), sorted(set(titles))
    if len(titles) == 1:
        return overview, {titles[0]: Place(overview, titles[0])}
    return overview, {t: Place(free(wanted_path(t or OTHERS, TOPICS)), t) for t in titles}


def make_hub(place: Place, members: Iterable[Member], place_of: Callable[[str], Place]) -> Hub:
    ordered = sorted(members, key=_order)
    owners = {name.page: number for number, each in enumerate(ordered) for name in each.names}
    linked, related = Counter[int](), Counter[Place]()
    for member in ordered:
        linked.update({owners[link.page] for link in member.links if link.page in owners})
        related.update({place_of(link.page) for link in member.links if link.page not in owners})

    def rank(number: int) -> tuple[bool, int, int]:
        member = ordered[number]
        weight = linked[number] + len(member.card.sources) + len(member.parts) // 3
        return member.is_superseded, -_invitation(member) - _names(member, place), -weight

    near = sorted((other for other in related if other.title), key=lambda p: (-related[p], p))
    ranks = sorted(range(len(ordered)), key=rank)
    return Hub(place, tuple(ordered), tuple(ranks), tuple(near[:_MOST_LINKS]))


def in_order(hubs: Iterable[Hub]) -> list[Hub]:
    return sorted(hubs, key=lambda hub: (not hub.place.title, _order(hub.members[0])))


def starts(hubs: Sequence[Hub]) -> list[Member]:
    """What the authors offer as a beginning; or else the first pages of the largest topics."""
    largest = sorted(hubs, key=lambda hub: -len(hub.members))
    offered = [
        member
        for hub in largest
        for rank, member in enumerate(hub.ranked[:2])
        if _invitation(member)
        or (not rank and _FIRST_STEPS.match(fold(hub.place.title.rpartition(" / ")[2])))
    ]
    offered.sort(key=lambda member: (_path(member).count("/"), -_invitation(member)))
    firsts = (hub.members[hub.ranks[0]] for hub in largest if hub.place.title)
    by_summary: dict[str, Member] = {}
    for member in offered if len(offered) > 1 else (*offered, *firsts):
        by_summary.setdefault(member.card.summary, member)
    return list(by_summary.values())[:_MOST_STARTS]


def front_page(hubs: Sequence[Hub]) -> Member | None:
    """One that stands for all the sources, as a README above them does."""
    first = next(filter(_invitation, starts(hubs)), None)
    folder = posixpath.dirname(_path(first)) if first else ""
    paths = (path for hub in hubs for member in hub.members for path in member.card.sources[:1])
    return first if all(path.startswith((folder, f"{NOTES_FOLDER}/")) for path in paths) else None


def render_overview(
    path: str, hubs: Sequence[Hub], prose: Sequence[Sentence], language: Language, flavor: Flavor
) -> str:
    write, front = _Writer(path, language, flavor), front_page(hubs)
    sources = {source for hub in hubs for member in hub.members for source in member.card.sources}
    pages, index = sum(hub.size for hub in hubs), write.link(phrase("Index", language), INDEX)
    counts = phrase(
        "Pages: {pages} · Sources: {sources}", language, pages=pages, sources=len(sources)
    )
    pieces = [f"# {phrase('Overview', language)}", f"{counts} · {index}", write.prose(prose)]
    if front and not prose:
        pieces.append(f"> {escape(front.card.summary)} — {write.title(front)}")
    if len(hubs) == 1:
        return write.file([*pieces, *write.contents(hubs[0])])
    rows = []
    for hub in hubs:
        count = phrase("Pages: {pages}", language, pages=hub.size)
        best = (write.title(hub.members[number]) for number in sorted(hub.ranks[:_MOST_NAMED]))
        link = write.link(hub.title(language), hub.place.path)
        rows.append(f"- **{link}** ({count}) — {' · '.join(best)}")
    pieces += write.section("Where to start", map(write.row, starts(hubs)))
    return write.file([*pieces, *write.section("Topics", rows)])


def render_hub(
    hub: Hub, overview: str, prose: Sequence[Sentence], language: Language, flavor: Flavor
) -> str:
    write = _Writer(hub.place.path, language, flavor)
    count = phrase("Pages: {pages}", language, pages=hub.size)
    related = (f"- {write.link(other.title, other.path)}" for other in hub.related)
    pieces = [
        f"# {escape_heading(hub.title(language))}",
        f"{count} · {write.link(phrase('Overview', language), overview)}",
        write.prose(prose),
        *write.contents(hub),
        *write.section("Related topics", related),
    ]
    return write.file(pieces)


class _Writer:
    def __init__(self, path: str, language: Language, flavor: Flavor) -> None:
        self._linker, self._language = Linker(path, flavor), language
        self.link = self._linker.titled

    def file(self, pieces: Iterable[str]) -> str:
        return sealed(self._linker.origin, "\n\n".join(filter(None, pieces)))

    def section(self, heading: str, rows: Iterable[str]) -> list[str]:
        text = "\n".join(rows)
        return [f"## {phrase(heading, self._language)}", text] if text else []

    def title(self, member: Member) -> str:
        return self.link(member.card.title, member.card.path)

    def row(self, member: Member) -> str:
        return f"- {self.title(member)} — {escape(member.card.summary)}"

    def prose(self, sentences: Sequence[Sentence]) -> str:
        def cited(member: Member) -> str:
            spans = member.opening.spans if member.opening else ()
            return " ".join([self.title(member), *(self._linker.citation(*s, "") for s in spans)])

        marks = (self._linker.raised("; ".join(map(cited, each.cites))) for each in sentences)
        return " ".join(s.markdown + mark for s, mark in zip(sentences, marks, strict=True))

    def contents(self, hub: Hub) -> list[str]:
        """The page to begin with stands apart, if anything speaks for it."""
        first = hub.members[hub.ranks[0]]
        linkers = sum(first.page == link.page for each in hub.members for link in each.links)
        leads = len(hub.members) > 2 and (
            _invitation(first) or _names(first, hub.place) or linkers > 2
        )
        rest = (member for member in hub.members if not (leads and member is first))
        start = self.section("Where to start", [self._entry(first)] if leads else [])
        return [*start, *self.section("Pages", map(self._entry, rest))]

    def _entry(self, member: Member) -> str:
        below: Mapping[str, Sequence[Named]] = {
            "Its parts: {words}": member.parts,
            "Leads to: {words}": member.links[:_MOST_LINKS],
        }
        rows = [self.row(member)]
        rows += [f"  - *{phrase('Superseded', self._language)}*"] * member.is_superseded
        for label, names in below.items():
            links = (self.link(_within(name.title, member.card.title), name.path) for name in names)
            rows += [f"  - {phrase(label, self._language, words=' · '.join(links))}"] * bool(names)
        return "\n".join(rows)


def _within(title: str, whole: str) -> str:
    """Under "Kiln", "Kiln: Firing" needs only its end."""
    for joint in (": ", "："):
        title = title.removeprefix(whole + joint) or title
    return title.removesuffix(f" ({whole})") or title


def _path(member: Member) -> str:
    return next(iter(member.card.sources), f"~/~/{member.card.path}")


def _order(member: Member) -> tuple[list[tuple[int, str]], list[tuple[int, str]], str]:
    """A folder's own files come before those of its subfolders."""
    folder, _, file = _path(member).rpartition("/")
    return natural_order(folder), natural_order(file.rpartition(".")[0]), member.card.path


def _names(member: Member, place: Place) -> bool:
    """As a chapter's first page does."""
    return fold(member.card.title) == fold(place.title.rpartition(" / ")[2])


def _invitation(member: Member) -> int:
    """How plainly its name says that it is the one to begin with."""
    if member.is_superseded:
        return 0
    names = fold(PurePosixPath(_path(member)).stem), fold(member.card.title)
    return 2 if any(map(FRONT.fullmatch, names)) else any(map(_FIRST_STEPS.match, names))
