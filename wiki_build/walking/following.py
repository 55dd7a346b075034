"""A page's links, for a reader who does the walking."""

from wiki_build.answering.browsing import find_page
from wiki_build.answering.query import Query, checked
from wiki_build.answering.results import PageLink
from wiki_build.answering.snapshot import Snapshot
from wiki_build.walking.graph import LinkGraph
from wiki_build.walking.scorer import PageScorer


def links_of(snapshot: Snapshot, name: str, question: str) -> list[PageLink]:
    page = find_page(snapshot, name)
    if not snapshot.generation.search_version:
        return []
    if question.strip():
        scorer = PageScorer(snapshot, Query(snapshot, checked(question)))
        return list(scorer.offer(page, [page], ()).values())
    graph = snapshot.derived(LinkGraph)
    return list(graph.listed(graph.passages.number[page]).values())
