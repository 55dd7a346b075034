"""A page's links, for a reader who does the walking."""

from wiki_build.answering.browsing import find_page
from wiki_build.answering.edition import Edition
from wiki_build.answering.query import Query, checked
from wiki_build.answering.results import PageLink
from wiki_build.walking.atlas import Atlas
from wiki_build.walking.compass import Compass


def links_of(edition: Edition, name: str, question: str) -> list[PageLink]:
    page = find_page(edition, name)
    if not edition.generation.search_version:
        return []
    if question.strip():
        compass = Compass(edition, Query(edition, checked(question)))
        return list(compass.offer(page, [page], ()).values())
    atlas = edition.derived(Atlas)
    return list(atlas.listed(atlas.passages.number[page]).values())
