"""Pages that nothing links to, and pages that name each other without a link."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from checks.health.findings import Finding, Place
from checks.reading.markdown import Markdown
from wiki_build.answering.published import Published
from wiki_build.build.rules.composing import claims_of, profile_of, wording_of
from wiki_build.build.rules.rendering import page_of, related_of
from wiki_build.build.rules.similarity import neighbours_of
from wiki_build.documents.model import Ref
from wiki_build.editing.links import linked_page
from wiki_build.links.mentions import MentionFinder, bearers_by_name
from wiki_build.publishing.disk import WikiFolder
from wiki_build.text.language import fold
from wiki_build.text.markup import loose_key
from wiki_build.text.words import commonness, words

# A single mention counts only between pages this near, as a cosine in thousandths.
_SAME_FIELD = 500
# A name on more pages than this is the wiki's vocabulary, and no pointer.
_MOST_NAMING = 15
# On the Zipf scale: a word this common is no name by itself.
_EVERYDAY = 4
_WIKILINK = re.compile(r"\[\[([^\[\]|#]+)")
_FILE_NAME = re.compile(r"(?<![\w-])([\w-]*)\.md")


class Connections:
    def __init__(self, published: Published) -> None:
        self._published = published
        self._pages = dict(sorted(published.pages.items(), key=lambda item: item[1].path))
        self._refs: dict[str, list[Ref]] = {}

    def orphans(self) -> Iterator[Finding]:
        listed = {path for paths in self._related.values() for path in paths}
        for page, record in self._pages.items():
            if (
                len(self._pages) > 1
                and record.path not in listed
                and not self._has_link_in_text(page)
            ):
                yield Finding.at(
                    Place.in_page(record.path),
                    "orphan",
                    "no other page links to it",
                    "Link to it from a related source or page, then run `wiki build`.",
                )

    def missing_links(self) -> Iterator[Finding]:
        published, reported = self._published, set()
        finder = MentionFinder(bearers_by_name(self._telling_names()))
        prose = {p: "\n".join(published.value(wording_of, p).texts("prose")) for p in self._pages}
        mentions = {page: finder.find(text) for page, text in prose.items()}
        fame = Counter(other for found in mentions.values() for other in found)
        for page, found in mentions.items():
            near = dict(published.value(neighbours_of, page).scores)
            for other, name in sorted(found.items(), key=lambda item: item[1]):
                pair = frozenset((page, other))
                if other == page or pair in reported or fame[other] > _MOST_NAMING:
                    continue
                is_meant = (
                    near.get(other, 0) >= _SAME_FIELD or fold(prose[page]).count(fold(name)) > 1
                )
                if is_meant and not self._are_connected(page, other):
                    reported.add(pair)
                    yield self._missing_link(page, other, name)

    def _telling_names(self) -> dict[str, list[str]]:
        """By page, its title and aliases that no other page has."""
        profiles = {page: self._published.value(profile_of, page) for page in self._pages}
        # The alias of a section is its bare heading, which needed its context to be understood.
        names = {k: (p.title, *(() if p.within else p.aliases)) for k, p in profiles.items()}
        bearers = Counter(name for own in names.values() for name in set(map(fold, own)))
        return {
            page: [name for name in own if bearers[fold(name)] == 1 and _is_specific(name)]
            for page, own in names.items()
        }

    def _are_connected(self, one: str, other: str) -> bool:
        """Two sections of one document are, by their parent."""
        ours, theirs = self._pages[one].sources, self._pages[other].sources
        is_kin = len(ours) == 1 and ours == theirs
        return is_kin or self._links(one, other) or self._links(other, one)

    def _missing_link(self, page: str, other: str, name: str) -> Finding:
        published, record, target = self._published, self._pages[page], self._pages[other]
        places = [
            Place.in_source(published.source_path(claim.source), passage.first)
            for claim, passage in published.value(claims_of, page).passages
            if claim.source in record.sources and fold(name) in fold(passage.text)
        ]
        return Finding.at(
            Place.in_page(record.path),
            "missing_link",
            f"names “{name}”, and neither page links to the other",
            "Make the name a link where it is written, then run `wiki build`.",
            Place.in_page(target.path),
            *places[:1],
        )

    @cached_property
    def _related(self) -> dict[str, set[str]]:
        """By page, the paths under its Related heading. A person's own page has none."""
        shown = {
            page: self._published.value(related_of, page)
            for page, record in self._pages.items()
            if record.origin != "person"
        }
        return {page: {p.path for p in (*r.links, *r.linked_from)} for page, r in shown.items()}

    def _links(self, origin: str, page: str) -> bool:
        is_related = self._pages[page].path in self._related.get(origin, ())
        return is_related or self._has_link_in_text(page, origin)

    def _has_link_in_text(self, page: str, only_from: str = "") -> bool:
        path, title = self._pages[page].path, self._published.value(profile_of, page).title
        # Most pages do not have the name at all, and need not be read for links.
        naming = (self._naming.get(name, set()) for name in _link_names(f"[[{title}]] [[{path}]]"))
        return any(
            linked_page(ref, self._pages[origin].path, {path: title})
            for origins in naming
            for origin in (origins & {only_from} if only_from else origins)
            if origin != page
            for ref in self._refs_of(origin)
        )

    @cached_property
    def _naming(self) -> dict[str, set[str]]:
        """By each of `_link_names`, the pages that have it."""
        found = defaultdict(set)
        for page in self._pages:
            for name in _link_names(self._text(page)):
                found[name].add(page)
        return found

    def _refs_of(self, page: str) -> list[Ref]:
        if page not in self._refs:
            links = Markdown(self._text(page)).links()
            self._refs[page] = [Ref(link.target, is_wikilink=link.is_wikilink) for link in links]
        return self._refs[page]

    def _text(self, page: str) -> str:
        if (record := self._pages[page]).origin == "person":
            return WikiFolder(self._published.project.wiki).text(record.path)
        return self._published.value(page_of, page).text


def _link_names(text: str) -> set[str]:
    """The last part of whatever may be a link's target, in a form in which all spellings agree."""
    text = fold(unquote(text))
    named = (name.rstrip("\\ ").rpartition("/")[2] for name in _WIKILINK.findall(text))
    return {loose_key(name.removesuffix(".md")) for name in (*named, *_FILE_NAME.findall(text))}


def _is_specific(name: str) -> bool:
    parts = words(name)
    return len(parts) > 1 or any(commonness(part) < _EVERYDAY for part in parts)
