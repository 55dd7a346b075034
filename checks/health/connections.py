"""Missing links and pages: orphans, mentions without a link, and links that lead nowhere."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from checks.evidence import OnDisk
from checks.health.findings import Finding, Place
from checks.links import no_target, targets
from checks.reading.markdown import Markdown
from checks.reading.page import Page
from wiki_build.answering.snapshot import Published
from wiki_build.ingest.formats import FORMATS, is_document
from wiki_build.ingest.parsing.model import Ref, refs_in
from wiki_build.ingest.scan import folder_of, is_within
from wiki_build.links.mentions import MentionFinder, bearers_by_name
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.pages.outline import Target
from wiki_build.pages.rendering.disk import WikiFolder, is_page
from wiki_build.pages.rendering.linking import linked_page
from wiki_build.pages.titles import file_title
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of, wording_of
from wiki_build.pipeline.rules.reading import document_of, outline_of
from wiki_build.pipeline.rules.rendering import page_of, related_of
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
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
# A wikilink's name may have a dot of its own, as "Node.js" has.
_ATTACHMENT = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|webm|mov|canvas|base|csv|zip"
    r"|docx?|xlsx?|pptx?)",
    re.IGNORECASE,
)


class Connections:
    def __init__(self, published: Published) -> None:
        self._published = published
        self._pages = dict(sorted(published.pages.items(), key=lambda item: item[1].path))
        self._refs: dict[str, list[Ref]] = {}

    def orphans(self) -> Iterator[Finding]:
        listed = {path for paths in self._related.values() for path in paths}
        reason = "no other page links to it"
        fix = "Link to it from a related source or page, then run `wiki build`."
        for page, record in self._pages.items() if len(self._pages) > 1 else ():
            if record.path not in listed and not self._has_link_in_text(page):
                yield Finding.at(Place.in_page(record.path), "orphan", reason, fix)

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
                is_near = near.get(other, 0) >= _SAME_FIELD
                is_meant = is_near or fold(prose[page]).count(fold(name)) > 1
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
        reason = f"names “{name}”, and neither page links to the other"
        fix = "Make the name a link where it is written, then run `wiki build`."
        others = Place.in_page(target.path), *places[:1]
        return Finding.at(Place.in_page(record.path), "missing_link", reason, fix, *others)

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


# Subjects that are linked to and never described.


class Wanted(NamedTuple):
    """A link that finds no page."""

    subject: str
    place: Place


def gaps(wanted: Iterable[Wanted]) -> list[Finding]:
    """One for each subject, the most wanted first."""
    by_subject: dict[str, list[Wanted]] = defaultdict(list)
    for link in dict.fromkeys(wanted):
        by_subject[_key(link.subject)].append(link)
    found = []
    for _, links in sorted(by_subject.items(), key=lambda item: (-len(item[1]), item[0])):
        times = {1: "once", 2: "twice"}.get(len(links), f"{len(links)} times")
        first, *others = (link.place for link in links)
        reason = f"“{links[0].subject}” is linked to {times}, and the link finds no page"
        fix = "Write a note on it, or correct or remove the link."
        found.append(Finding.at(first, "undescribed", reason, fix, *others))
    return found


def wanted_by_sources(published: Published) -> Iterator[Wanted]:
    generation, sources, linkable = published.generation, published.source_ids, {}
    for path, source in sorted(sources.items()):
        outline = published.value(outline_of, source)
        # Which page a link leads to is of no interest here, nor whether it waits for approval.
        linkable[path] = LinkableSource(outline, ("",) * len(outline.topics))
    resolver = Resolver(linkable, (), generation.source_folders)
    described = _described_names(published)

    def is_wanted(origin: str, target: Target) -> bool:
        subject = _subject(target)
        if not subject or _leaves_the_sources(origin, target, generation.source_folders):
            return False
        if target.is_wikilink and fold(subject) in described:
            return False
        found = resolver.resolve(origin, target, lambda path: generation.probes.get(path, False))
        is_empty_note = found.kind == "file" and found.where in sources
        return is_empty_note or (found.kind == "nowhere" and "run code" not in found.problem)

    for path, read in linkable.items():
        linked = {target for topic in read.outline.topics for target, _ in topic.links}
        if dead := {target for target in linked if is_wanted(path, target)}:
            for block in published.value(document_of, sources[path]).blocks:
                for ref in refs_in(block.parts):
                    if Target.of(ref) in dead and (ref.is_wikilink or not ref.is_image):
                        yield Wanted(_subject(Target.of(ref)), Place.in_source(path, ref.line))


def _described_names(published: Published) -> set[str]:
    cards = (published.value(card_of, page) for page in published.pages)
    return {fold(name) for card in cards for name in (card.title, *card.aliases)}


def _subject(target: Target) -> str:
    """What a link asks for. Empty for a section of its own file, an image or another attachment."""
    text = target.text.strip()
    name = text if target.is_wikilink and text.endswith("#") else text.partition("#")[0]
    name = name if target.is_wikilink else unquote(name.partition("?")[0])
    name = name.strip().rstrip("/")
    stem, ending = posixpath.splitext(name)
    if target.is_wikilink and not _ATTACHMENT.fullmatch(ending):
        return posixpath.basename(stem if ending.lower() in FORMATS else name)
    if not name.strip("./") or (ending and not is_document(name)):
        return ""
    # The last part of a site's address says little alone, as in /api/general.
    return stem if name.startswith("/") else file_title(name)


def _leaves_the_sources(origin: str, target: Target, folders: tuple[str, ...]) -> bool:
    """Then it was written for a neighbouring site or folder, which does describe the subject."""
    if target.is_wikilink or not target.text.startswith("../"):
        return False
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), target.text))
    return not is_within(path, folder_of(origin, folders))


def _key(subject: str) -> str:
    return " ".join(fold(subject).replace("-", " ").replace("_", " ").split())


# Dead links that people typed under wiki/. They ask for a page, and are no fault of the build.


class TypedLink(NamedTuple):
    # As check 6 gives it, until a build has adopted the edit.
    failure: Failure
    # A path from the project, or a wikilink's name.
    target: str

    @property
    def could_be_citation(self) -> bool:
        return "/" in self.target and not self.target.startswith(f"{WIKI_FOLDER}/")


def dead_typed_links(published: Published, disk: OnDisk) -> Iterator[TypedLink]:
    """Unlike check 6, this reads people's own pages, and their words on the others."""
    written = published.ledger.files.all()
    records = {r.path: r for r in published.pages.values() if r.origin != "person"}
    for path in sorted(filter(is_page, disk.wiki_files)):
        built: set[str] = set()
        if record := records.get(path):
            if path not in disk.notes and disk.survey.wiki_files[path] == written.get(path):
                continue
            text = published.value(page_of, record.id).text
            built = _names_linked(Page(path, text, disk.notes.get(path)))
        elif disk.folder.seal(path):
            continue  # It is a built page that was moved or copied.
        page = Page(path, disk.wiki_text(path) or "")
        for row, target, _ in targets(disk, page):
            if not disk.exists(target) and _name(target) not in built:
                yield TypedLink(no_target(page, row, target), target)


def wanted_by_people(published: Published, links: list[TypedLink]) -> Iterator[Wanted]:
    described = _described_names(published)
    for failure, target in links:
        # A wikilink may name a page by its title.
        if fold(target) not in described:
            yield Wanted(_name(target), Place.in_page(failure.path, failure.line))


def _names_linked(page: Page) -> set[str]:
    return {_name(unquote(re.split("[?#]", link.target)[0])) for link in page.markdown.links()}


def _name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")
