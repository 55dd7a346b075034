"""`meta/pages.json` and `meta/links.json`."""

from collections.abc import Iterable, Mapping

import msgspec

from wiki_build.links.selection import LinkSet
from wiki_build.publishing.page import Card


def render_pages_json(cards: Iterable[Card]) -> str:
    return one_row_a_line(sorted(cards, key=lambda card: card.path))


def render_links_json(link_sets: Mapping[str, LinkSet], paths: Mapping[str, str]) -> str:
    return one_row_a_line(
        {
            "from": paths[page],
            "to": paths[link.to],
            "kind": link.kind,
            "relation": link.relation,
            "reason": link.reason,
            "confidence": link.confidence,
        }
        for page in sorted(link_sets, key=lambda page: paths[page])
        for link in link_sets[page].links
    )


def one_row_a_line(rows: Iterable[object]) -> str:
    """So that a diff shows the rows that changed."""
    lines = [msgspec.json.format(msgspec.json.encode(row), indent=0).decode() for row in rows]
    return "[\n" + ",\n".join(lines) + "\n]\n" if lines else "[]\n"
