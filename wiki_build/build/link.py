"""Stage 5: each page's neighbours, and its link set."""

from collections.abc import Iterator, Mapping
from functools import partial

from wiki_build.build.approving import LinkApprovals
from wiki_build.build.code_links import code_ties
from wiki_build.build.feedback import link_weights
from wiki_build.build.judge_links import judge_links
from wiki_build.build.reasons import Reasons
from wiki_build.build.resolve import resolve_authors_links
from wiki_build.build.state import Build
from wiki_build.build.targets import EMBEDDING, LINKS, NEIGHBOURS, PROFILE, WORDING
from wiki_build.documents.model import Document, refs_in
from wiki_build.editing.links import linked_page
from wiki_build.embeddings.vectors import point_matrix
from wiki_build.hashing import digest_value
from wiki_build.links.mentions import MentionFinder, page_names
from wiki_build.links.neighbours import Neighbours, Space, could_enter
from wiki_build.links.selection import Evidence, Judged, Tie, select_links
from wiki_build.links.sharing import MOST_NAME_HOLDERS, MOST_TERM_HOLDERS, in_common
from wiki_build.pages.profile import Profile, term_key
from wiki_build.sources.note_kinds import is_decision
from wiki_build.text.names import is_distinctive


def link_pages(build: Build) -> None:
    ties = code_ties(build, resolve_authors_links(build))
    _find_neighbours(build)
    profiles = {page: build.rebuilder.value(PROFILE, page) for page in build.pages}
    evidence = dict(_evidence(build, profiles, ties))
    offered = judge_links(build, build.writer, evidence) if build.writer else {}
    reasons = Reasons(build, offered)
    build.progress.stage("Linking pages", len(build.pages))
    approvals = LinkApprovals(build)
    for page in build.pages:
        _select(build, page, evidence[page], reasons.admitted(page), profiles, approvals)
        build.progress.advance()


def _evidence(
    build: Build, profiles: Mapping[str, Profile], ties: Mapping[str, dict[str, Tie]]
) -> Iterator[tuple[str, Evidence]]:
    # A decision's title is its own first sentence, and would hide the names in that.
    decided = {p for p, r in build.pages.items() if is_decision(build.paths.get(r.source, ""))}
    named = {page: p for page, p in profiles.items() if not (p.code or page in decided)}
    finder = MentionFinder(page_names(named))
    rare = {page: [*filter(is_distinctive, p.names)] for page, p in profiles.items()}
    names = in_common(rare, MOST_NAME_HOLDERS)
    terms = in_common({page: p.terms for page, p in profiles.items()}, MOST_TERM_HOLDERS, term_key)
    for page, placement in build.placements.items():
        prose = "\n".join(build.rebuilder.value(WORDING, page).texts("prose"))
        authored = {
            found.where: label
            for source, target, label in reversed(placement.plan.links)
            if (found := build.destinations[source][target]).kind == "page"
        }
        if document := build.own_pages.get(page):
            authored = _own_links(build, page, document)
        tree = placement.parent, placement.children
        yield (
            page,
            Evidence(
                *tree, authored, finder.find(prose), names[page], terms[page], ties.get(page, {})
            ),
        )


def _own_links(build: Build, page: str, document: Document) -> dict[str, str]:
    ids = {build.paths[other]: other for other in build.pages}
    titles = {path: build.placements[other].topic.title for path, other in ids.items()}
    refs = (ref for block in document.blocks for ref in refs_in(block.parts))
    found = (linked_page(ref, build.paths[page], titles) for ref in refs)
    return {ids[path]: "" for path in found if path}


def _find_neighbours(build: Build) -> None:
    """A row is found again only if a page in it changed, or a changed page could now enter it."""
    made = build.rebuilder
    ids = sorted(build.pages, key=lambda page: build.paths[page])
    space = Space(ids, point_matrix([made.value(EMBEDDING, page).point for page in ids]))
    old_paths = {page: record.path for page, record in build.pages_before.items()}
    # A new name counts, because names break ties.
    moved = [p for p in ids if made.changed(EMBEDDING, p) or old_paths.get(p) != build.paths[p]]

    def inputs(page: str, row: Neighbours) -> dict[str, str]:
        members = [page, *(other for other, _ in row.scores if other in build.pages)]
        return {
            name: digest
            for member in members
            for name, digest in (made.input(EMBEDDING, member) | build.name_of(member)).items()
        }

    fresh = {
        page: row
        for page in ids
        if made.has_usable_result(NEIGHBOURS, page)
        and not made.is_stale(NEIGHBOURS, page, inputs(page, row := made.value(NEIGHBOURS, page)))
    }
    for page, (score, other) in space.best_scores_against(moved if fresh else []).items():
        if page in fresh and could_enter(fresh[page], score):
            made.demand(NEIGHBOURS.key(page), f"{build.paths[other]} came nearer")
            del fresh[page]
    for page, found in space.nearest([page for page in ids if page not in fresh]):
        made.put(NEIGHBOURS, page, inputs(page, found), found)


def _select(
    build: Build,
    page: str,
    evidence: Evidence,
    judged: Judged,
    profiles: Mapping[str, Profile],
    approvals: LinkApprovals,
) -> None:
    made = build.rebuilder
    neighbours = made.value(NEIGHBOURS, page)
    inputs = {
        **made.input(NEIGHBOURS, page),
        **build.setting("links"),
        "what it links to, mentions or shares names with": digest_value(evidence),
        f"verdicts:{page}": digest_value(judged),
    }
    if weights := link_weights(build, page):
        inputs[f"votes:{page}"] = digest_value(weights)
    for other in (page, *sorted(evidence.pages), *(other for other, _ in neighbours.scores)):
        inputs |= made.input(PROFILE, other) | build.name_of(other)
    choose = partial(
        select_links,
        page,
        evidence,
        judged,
        neighbours,
        profiles,
        build.paths,
        build.settings.links,
        approvals.rejected[page],
        weights,
    )
    made.ensure(
        LINKS, page, inputs | approvals.input(page), lambda: approvals.applied(page, choose())
    )
