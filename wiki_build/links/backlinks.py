"""The links that lead to each page."""

from collections.abc import Collection, Mapping

from wiki_build.links.selection import LinkSet


def backlinks(
    pages: Collection[str], link_sets: Mapping[str, LinkSet], paths: Mapping[str, str], limit: int
) -> dict[str, list[tuple[str, str]]]:
    """For each page, the best pages that link to it and are not among its own links, with why."""
    incoming: dict[str, list[tuple[float, str, str, str]]] = {page: [] for page in pages}
    for origin, link_set in link_sets.items():
        for link in link_set.links:
            if link.to in incoming:
                incoming[link.to].append(
                    (-link.confidence, paths[origin], origin, link.reason_back)
                )
    result = {}
    for page in pages:
        shown = {link.to for link in link_sets[page].links}
        best = sorted(entry for entry in incoming[page] if entry[2] not in shown)[:limit]
        result[page] = [(origin, why) for _, _, origin, why in sorted(best, key=lambda e: e[1])]
    return result
