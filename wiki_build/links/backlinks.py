"""The links that lead to each page."""

from collections import defaultdict
from collections.abc import Mapping

from wiki_build.links.selection import LinkSet


def backlinks(
    link_sets: Mapping[str, LinkSet], paths: Mapping[str, str], limit: int
) -> dict[str, list[tuple[str, str]]]:
    """For each page, the best pages that link to it and are not among its own links, with why."""
    incoming = defaultdict(list)
    for origin, link_set in link_sets.items():
        for link in link_set.links:
            incoming[link.to].append((-link.confidence, paths[origin], origin, link.reason_back))
    result = {}
    for page, link_set in link_sets.items():
        shown = {link.to for link in link_set.links}
        best = sorted(entry for entry in incoming[page] if entry[2] not in shown)[:limit]
        result[page] = [(origin, why) for _, _, origin, why in sorted(best, key=lambda e: e[1])]
    return result
