"""All but similarity that speaks for links from a page."""

from collections.abc import Iterator

from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE, Rule, Search
from wiki_build.ingest.parsing.model import Document, refs_in
from wiki_build.ingest.paths import is_decision
from wiki_build.links.mentions import MentionFinder, Names, bearers_by_name, page_names
from wiki_build.links.selection import Evidence
from wiki_build.links.subjects import heading_stems
from wiki_build.pages.rendering.linking import linked_page
from wiki_build.pages.wording import term_key
from wiki_build.pipeline.rules.code import ties_from
from wiki_build.pipeline.rules.composing import profile_of, wording_of
from wiki_build.pipeline.rules.inputs import OWN, PAGES, PLACED, SOURCES, index, rule
from wiki_build.pipeline.rules.placing import name_of, placement_of
from wiki_build.pipeline.rules.resolving import destination
from wiki_build.text.language import fold
from wiki_build.text.words import is_distinctive

# What more pages hold says nothing about any two of them. These are counts and not shares of the
# wiki, so a page that comes or goes affects only those that hold its words.
_MOST_NAME_HOLDERS, _MOST_TERM_HOLDERS = 8, 16
# Beyond this, it is quicker to look at every page than to search each for the names.
_MOST_NAMES_SOUGHT = 300


@index(PAGES, most=_MOST_NAME_HOLDERS)
def rare_names_of(db: Database, page: str) -> dict[str, str]:
    return {name: name for name in db.get(profile_of, page).names if is_distinctive(name)}


@index(PAGES, most=_MOST_TERM_HOLDERS)
def terms_of(db: Database, page: str) -> dict[str, str]:
    return {term_key(term): term for term in db.get(profile_of, page).terms}


@index(PAGES, most=_MOST_NAME_HOLDERS)
def heading_words_of(db: Database, page: str) -> dict[str, bool]:
    return dict.fromkeys(sorted(heading_stems(db.get(profile_of, page))), True)


@rule(PAGES)
def names_of(db: Database, page: str) -> Names | None:
    """What it can be mentioned by."""
    profile, source = db.get(profile_of, page), db.maybe(SOURCES, db.get(PLACED, page).source)
    # A decision's title is its own first sentence, and would hide the names in that.
    if profile.code or (source and is_decision(source.path)):
        return None
    return Names(profile.title, profile.aliases, profile.within)


@index(ONCE)
def bearers_of(db: Database, _: str) -> dict[str, dict[str, str]]:
    return bearers_by_name(page_names(dict(sorted(db.all(names_of).items()))))


@rule(ONCE, keeps="nothing")
def mention_finder_of(db: Database, _: str) -> MentionFinder:
    return MentionFinder(db.get(bearers_of))


@rule(PAGES)
def prose_of(db: Database, page: str) -> str:
    return fold("\n".join(db.get(wording_of, page).texts("prose")))


def _holding(db: Database, names: set[str]) -> Iterator[tuple[str, str]]:
    for page, text in db.all(prose_of).items():
        if len(names) > _MOST_NAMES_SOUGHT or any(name in text for name in names):
            yield page, ""


@rule(PAGES, search=Search((bearers_of,), _holding))
def mentions_of(db: Database, page: str) -> list[tuple[str, str]]:
    """Each page with the name that was mentioned. Its search tells when a name comes or goes."""
    return list(db.peek(mention_finder_of).find(db.get(prose_of, page)).items())


@rule(PAGES, keeps="hash")
def evidence_of(db: Database, page: str) -> Evidence:
    placement = db.get(placement_of, page)
    pointers = dict(db.get(wording_of, page).pointers)
    authored, sentences = dict[str, str](), dict[str, str]()
    for source, target, label in reversed(placement.plan.links):
        if (found := destination(db, source, target)).kind == "page":
            authored[found.where] = label
            sentences |= {found.where: pointers[target]} if target in pointers else {}
    if (own := db.maybe(OWN, page)) and own.document:
        authored = _own_links(db, page, own.document)
    return Evidence(
        placement.parent,
        placement.children,
        authored,
        dict(db.get(mentions_of, page)),
        _shared(db, rare_names_of, page),
        _shared(db, terms_of, page),
        ties_from(db, page),
        sentences,
    )


def _shared(db: Database, holders: Rule[dict[str, str]], page: str) -> dict[str, tuple[str, ...]]:
    """The other pages that hold some of its words, and those words."""
    shared: dict[str, tuple[str, ...]] = {}
    for key, word in sorted(db.get(holders, page).items()):
        for other in (other for other in db.find(holders, key) if other != page):
            shared[other] = (*shared.get(other, ()), word)
    return shared


def _own_links(db: Database, page: str, document: Document) -> dict[str, str]:
    names = db.all(name_of)
    ids, titles = {name.path: other for other, name in names.items()}, dict(sorted(names.values()))
    refs = (ref for block in document.blocks for ref in refs_in(block.parts))
    found = (linked_page(ref, names[page].path, titles) for ref in refs)
    return {ids[path]: "" for path in found if path}
