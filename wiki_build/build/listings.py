"""Part of stage 6: the files that cover the whole wiki."""

from collections import Counter
from collections.abc import Mapping

from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, LISTING, PROFILE
from wiki_build.hashing import digest_value
from wiki_build.links.selection import LinkSet
from wiki_build.publishing.disk import DECISIONS_JSON, INDEX, LINKS_JSON, PAGES_JSON, SCHEMA
from wiki_build.publishing.index import IndexEntry, render_index
from wiki_build.publishing.meta import json_list, link_rows, one_row_a_line, render_pages_json
from wiki_build.publishing.schema import render_schema
from wiki_build.publishing.shared_decisions import shared_rows
from wiki_build.text.language import Language


def render_listings(build: Build, link_sets: Mapping[str, LinkSet]) -> None:
    made, settings = build.rebuilder, build.settings
    cards, card_inputs = made.values(CARD, build.pages), made.inputs(CARD, build.pages)
    depths = [placement.depth for placement in build.placements.values()]
    counts = Counter(profile.language for profile in made.values(PROFILE, cards).values())
    language: Language = "zh" if counts["zh"] > counts["en"] else "en"
    layout = {"its layout": digest_value([language, [*cards], depths])}

    def index() -> dict[str, str]:
        entries = list(map(IndexEntry, cards.values(), depths))
        return render_index(entries, language, settings.flavor, settings.index.split_above)

    made.ensure(
        LISTING, PAGES_JSON, card_inputs, lambda: {PAGES_JSON: render_pages_json(cards.values())}
    )
    made.ensure(
        LISTING,
        SCHEMA,
        build.setting("types"),
        lambda: {SCHEMA: render_schema(settings.page_types)},
    )
    inputs = card_inputs | build.setting("flavor") | build.setting("index") | layout
    made.ensure(LISTING, INDEX, inputs, index)
    files = made.value(LISTING, PAGES_JSON) | {LINKS_JSON: _links_json(build, link_sets)}
    files |= made.value(LISTING, SCHEMA) | made.value(LISTING, INDEX)
    if (rows := shared_rows(build.decisions)) or DECISIONS_JSON in build.survey.wiki_files:
        files[DECISIONS_JSON] = one_row_a_line(rows)
    build.stage("listings", files)


def _links_json(build: Build, link_sets: Mapping[str, LinkSet]) -> str:
    """No target, since it is too large to store again with each change of a link."""
    paths = build.paths
    own_paths = {page: paths[page] for page in link_sets}
    links = {page: link_set.links for page, link_set in link_sets.items()}

    def whole() -> str:
        given = {
            page: (own, paths[page], [paths[link.to] for link in own])
            for page, own in links.items()
        }
        rows = build.memory.each("links", given, lambda p: link_rows(p, link_sets[p], paths))
        return json_list(rows[page] for page in sorted(rows, key=paths.__getitem__))

    return build.memory.whole("links", (own_paths, links), whole)
