"""Subjects that are linked to and never described."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from checks.health.findings import Finding, Place
from wiki_build.answering.published import Published
from wiki_build.build.rules.composing import card_of
from wiki_build.build.rules.reading import document_of, outline_of
from wiki_build.documents.model import refs_in
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.pages.outline import Target
from wiki_build.pages.titles import file_title
from wiki_build.sources.formats import FORMATS, is_document
from wiki_build.sources.scan import folder_of, is_within
from wiki_build.text.language import fold

# A wikilink's name may have a dot of its own, as "Node.js" has.
_ATTACHMENT = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|webm|mov|canvas|base|csv|zip"
    r"|docx?|xlsx?|pptx?)",
    re.IGNORECASE,
)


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
    generation = published.generation
    sources = published.source_ids
    linkable = {}
    for path, source in sorted(sources.items()):
        outline = published.value(outline_of, source)
        # Which page a link leads to is of no interest here, nor whether it waits for approval.
        linkable[path] = LinkableSource(outline, ("",) * len(outline.topics))
    resolver = Resolver(linkable, (), generation.source_folders)
    described = described_names(published)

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
        targets = {target for topic in read.outline.topics for target, _ in topic.links}
        if dead := {target for target in targets if is_wanted(path, target)}:
            for block in published.value(document_of, sources[path]).blocks:
                for ref in refs_in(block.parts):
                    if Target.of(ref) in dead and (ref.is_wikilink or not ref.is_image):
                        yield Wanted(_subject(Target.of(ref)), Place.in_source(path, ref.line))


def described_names(published: Published) -> set[str]:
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
