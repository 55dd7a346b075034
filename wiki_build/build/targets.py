"""The kinds of target, in the order in which they are built."""

from collections.abc import Mapping
from typing import Any

from wiki_build.documents.model import Document
from wiki_build.editing.overlay import PageText
from wiki_build.embeddings.vectors import Embedding
from wiki_build.links.neighbours import Neighbours
from wiki_build.links.selection import LinkSet
from wiki_build.notes.lessons import Lessons
from wiki_build.pages.claims import PageClaims
from wiki_build.pages.filed import Filing
from wiki_build.pages.outline import Outline
from wiki_build.pages.profile import Profile
from wiki_build.pages.wording import Wording
from wiki_build.publishing.page import Card, Related
from wiki_build.rebuilder.results import Kind
from wiki_build.writing.division import Division
from wiki_build.writing.findings import Findings

# One for each source.
DOCUMENT = Kind("document", Document)
# With a writer: one or the other, by the mode.
DIVISION = Kind("division", Division)
FINDINGS = Kind("findings", Findings)
OUTLINE = Kind("outline", Outline)
# Of a filed answer's note.
FILING = Kind("filing", Filing)
SOURCE_KINDS: tuple[Kind[Any], ...] = (DOCUMENT, DIVISION, FINDINGS, OUTLINE, FILING)

# One for each page.
CLAIMS = Kind("claims", PageClaims)
WORDING = Kind("wording", Wording)
PROFILE = Kind("profile", Profile)
CARD = Kind("card", Card)
EMBEDDING = Kind("embedding", Embedding)
NEIGHBOURS = Kind("neighbours", Neighbours)
LINKS = Kind("links", LinkSet)
RELATED = Kind("related", Related)
PAGE = Kind("page", PageText)
PAGE_KINDS: tuple[Kind[Any], ...] = (
    CLAIMS, WORDING, PROFILE, CARD, EMBEDDING, NEIGHBOURS, LINKS, RELATED, PAGE,
)  # fmt: skip

# One for each page that feedback says something of.
LESSONS = Kind("lessons", Lessons)

# The index and the schema. A result maps paths to texts: an index may split.
LISTING = Kind("listing", dict[str, str])
# One for each look-up across the wiki: how it came out for each item, or a hash of that.
LOOKUP = Kind("lookup", dict[str, str])

_DESCRIPTIONS = {
    "source": "{}",
    "item": "{}",
    "place": "the path of {}",
    "name": "the name of {}",
    "document": "the text of {}",
    "replies": "what the writer said of {}",
    "refusals": "what the writer declined of {}",
    "division": "the list of topics of {}",
    "findings": "the list of claims of {}",
    "outline": "the outline of {}",
    "filing": "a statement or a premise of {}",
    "write-back": "the list of passages to write back from {}",
    "choice": "the choice of claims for {}",
    "titles": "the title or an alias of {}",
    "review": "the writer's review of {}",
    "labels": "the category or a tag of {}",
    "verdicts": "the writer's choice of links for {}",
    "rulings": "the judge's verdict on {}",
    "edits": "a hand edit of {}",
    "hold": "what is held back of {}",
    "approvals": "a decision on the links of {}",
    "feedback": "the feedback on {}",
    "votes": "the feedback on the links of {}",
    "claims": "the cited text of {}",
    "wording": "the wording of {}",
    "profile": "the list of terms of {}",
    "card": "the description of {}",
    "embedding": "the embedding of {}",
    "neighbours": "the list of pages nearest to {}",
    "links": "the link set of {}",
    "related": "the Related section of {}",
    "setting": "the setting `{}`",
    "link": "the destination of the link to {}",
}


def describe(name: str, paths: Mapping[str, str]) -> str:
    """An input's name in words. `paths` maps the ids of sources and pages to their paths."""
    kind, _, item = name.partition(":")
    return _DESCRIPTIONS[kind].format(paths.get(item, item)) if kind in _DESCRIPTIONS else name
