"""`meta/pages.json` and `meta/links.json`."""

from collections.abc import Iterable, Mapping

import msgspec

from wiki_build.links.selection import LinkSet
from wiki_build.pages.rendering.page import Card


def render_pages_json(cards: Iterable[Card]) -> str:
    return one_row_a_line(sorted(cards, key=lambda card: card.path))


def render_links_json(link_sets: Mapping[str, LinkSet], paths: Mapping[str, str]) -> str:
    pages = sorted(link_sets, key=paths.__getitem__)
    return json_list(link_rows(page, link_sets[page], paths) for page in pages)


def link_rows(page: str, link_set: LinkSet, paths: Mapping[str, str]) -> str:
    return _lines(
        {
            "from": paths[page],
            "to": paths[link.to],
            "kind": link.kind,
            "relation": link.relation,
            "reason": link.reason,
            "confidence": link.confidence,
        }
        for link in link_set.links
    )


def one_row_a_line(rows: Iterable[object]) -> str:
    """So that a diff shows the rows that changed."""
    return json_list([_lines(rows)])


def json_list(lines: Iterable[str]) -> str:
    pieces = [piece for piece in lines if piece]
    if not pieces:
        return "[]\n"
    # Not around the whole, which would be copied once more.
    pieces[0] = f"[\n{pieces[0]}"
    pieces[-1] += "\n]\n"
    return ",\n".join(pieces)


def _lines(rows: Iterable[object]) -> str:
    lines = (msgspec.json.format(msgspec.json.encode(row), indent=0) for row in rows)
    return b",\n".join(lines).decode()
