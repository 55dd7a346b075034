"""Part of stage 5: what speaks for links from a page, and whose evidence a change can reach."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from wiki_build.build.focus import gone_pages
from wiki_build.build.state import Build
from wiki_build.build.targets import PROFILE, WORDING
from wiki_build.documents.model import Document, refs_in
from wiki_build.editing.links import linked_page
from wiki_build.links.mentions import MentionFinder, page_names
from wiki_build.links.selection import Evidence, Tie
from wiki_build.links.sharing import MOST_NAME_HOLDERS, MOST_TERM_HOLDERS, Sharing
from wiki_build.pages.profile import Profile, term_key
from wiki_build.sources.note_kinds import is_decision
from wiki_build.text.language import fold
from wiki_build.text.names import bare_title, is_distinctive

# Beyond this, it is quicker to look at every page than to search each for the names.
_MOST_NAMES_SOUGHT = 300
_Words = Callable[[Profile], dict[str, str]]


class EvidenceFinder:
    def __init__(
        self, build: Build, profiles: Mapping[str, Profile], ties: Mapping[str, dict[str, Tie]]
    ) -> None:
        self._build, self._profiles, self._ties = build, profiles, ties
        # A decision's title is its own first sentence, and would hide the names in that.
        decisions = {s for s, record in build.sources.items() if is_decision(record.path)}
        named = {
            page: profile
            for page, profile in profiles.items()
            if not (profile.code or build.pages[page].source in decisions)
        }
        names = [(page, p.title, p.aliases, p.within) for page, p in named.items()]
        self._mentions = build.memory.whole(
            "mentions", names, lambda: MentionFinder(page_names(named))
        )
        self._names = self._sharing("names", MOST_NAME_HOLDERS, _rare_names)
        self._terms = self._sharing("terms", MOST_TERM_HOLDERS, _terms)

    def of(self, page: str) -> Evidence:
        build, placement = self._build, self._build.placements[page]
        authored = {
            found.where: label
            for source, target, label in reversed(placement.plan.links)
            if (found := build.destinations[source][target]).kind == "page"
        }
        if document := build.own_pages.get(page):
            authored = _own_links(build, page, document)
        return Evidence(
            placement.parent,
            placement.children,
            authored,
            self._mentions.find(self._prose(page)),
            self._names.shared_with(page),
            self._terms.shared_with(page),
            self._ties.get(page, {}),
        )

    def concerned(self) -> set[str]:
        """The pages that mention a name, or hold a rare word, which another has gained or lost."""
        changes = list(self._changes())
        pages = self._mentioning({key for change in changes for key in _names_at_stake(*change)})
        for sharing, words in ((self._names, _rare_names), (self._terms, _terms)):
            keys: set[str] = set()
            for before, now, _ in changes:
                keys |= (words(before) if before else {}).keys() ^ (words(now) if now else {})
            pages |= sharing.concerned_by(keys, len(changes))
        return pages

    def _changes(self) -> Iterator[tuple[Profile | None, Profile | None, bool]]:
        """Each profile before and now, and whether its source has moved."""
        build, made = self._build, self._build.rebuilder
        for page in (*build.composed, *gone_pages(build)):
            before, now = build.pages_before.get(page), build.pages.get(page)
            old = before and build.sources_before.get(before.source)
            has_moved = bool(old and now and old.path != build.paths.get(now.source))
            if now is None or has_moved or made.changed(PROFILE, page):
                yield made.previous(PROFILE, page), self._profiles.get(page), has_moved

    def _mentioning(self, names: set[str]) -> set[str]:
        build = self._build
        if len(names) > _MOST_NAMES_SOUGHT:
            return set(build.pages)
        if not names:
            return set()
        wordings = build.rebuilder.values(WORDING, build.pages)
        texts = build.memory.each("prose", wordings, lambda page: fold(self._prose(page)))
        return {page for name in names for page, text in texts.items() if name in text}

    def _prose(self, page: str) -> str:
        return "\n".join(self._build.rebuilder.value(WORDING, page).texts("prose"))

    def _sharing(self, name: str, most_holders: int, words: _Words) -> Sharing:
        memory, profiles = self._build.memory, self._profiles
        sharing = memory.whole(f"holders of {name}", None, partial(Sharing, most_holders))
        sharing.update(memory.each(name, profiles, lambda page: words(profiles[page])))
        return sharing


def _rare_names(profile: Profile) -> dict[str, str]:
    return {name: name for name in profile.names if is_distinctive(name)}


def _terms(profile: Profile) -> dict[str, str]:
    return {term_key(term): term for term in profile.terms}


def _names_at_stake(before: Profile | None, now: Profile | None, has_moved: bool) -> set[str]:
    profiles = [profile for profile in (before, now) if profile]
    naming = {(p.title, p.aliases, p.within, p.code) for p in profiles}
    if before and now and len(naming) == 1 and not has_moved:
        return set()
    return {fold(name) for p in profiles for name in (p.title, bare_title(p.title), *p.aliases)}


def _own_links(build: Build, page: str, document: Document) -> dict[str, str]:
    ids = {build.paths[other]: other for other in build.pages}
    titles = {path: build.placements[other].topic.title for path, other in ids.items()}
    refs = (ref for block in document.blocks for ref in refs_in(block.parts))
    found = (linked_page(ref, build.paths[page], titles) for ref in refs)
    return {ids[path]: "" for path in found if path}
