"""Stage 5: each page's neighbours, and its link set."""

from collections.abc import Mapping
from functools import partial

from wiki_build.build.approving import LinkApprovals
from wiki_build.build.code_links import code_ties
from wiki_build.build.evidence import EvidenceFinder
from wiki_build.build.feedback import link_weights
from wiki_build.build.focus import changed_in_lookup, gone_pages, pages_among
from wiki_build.build.judge_links import judge_links
from wiki_build.build.reasons import Reasons
from wiki_build.build.resolve import resolve_authors_links
from wiki_build.build.state import Build
from wiki_build.build.targets import EMBEDDING, LINKS, NEIGHBOURS, PROFILE
from wiki_build.embeddings.vectors import point_matrix
from wiki_build.hashing import digest_value
from wiki_build.links.neighbours import Neighbours, Space, could_enter
from wiki_build.links.selection import Evidence, Judged, select_links
from wiki_build.pages.profile import Profile

# Beyond this, it is quicker to look at every page than to search the traces for their readers.
_MOST_READ = 32


def link_pages(build: Build) -> None:
    ties = code_ties(build, resolve_authors_links(build))
    retied = changed_in_lookup(
        build, "ties", {p: digest_value(own) for p, own in ties.items() if own}
    )
    _find_neighbours(build)
    profiles = build.rebuilder.values(PROFILE, build.pages)
    finder = EvidenceFinder(build, profiles, ties)
    evidence = {page: finder.of(page) for page in _to_link(build, finder, retied)}
    offered = judge_links(build, build.writer, evidence) if build.writer else {}
    reasons = Reasons(build, offered)
    build.progress.stage("Linking pages", len(evidence))
    approvals = LinkApprovals(build)
    for page in evidence:
        _select(build, page, evidence[page], reasons.admitted(page), profiles, approvals)
        build.progress.advance()


def _to_link(build: Build, finder: EvidenceFinder, retied: set[str]) -> list[str]:
    made = build.rebuilder
    read = [*made.all_changed(PROFILE) | build.renamed | gone_pages(build)]
    if len(build.composed) == len(build.pages) or len(read) > _MOST_READ:
        return list(build.pages)
    own = {*build.composed, *build.lessons, *made.all_changed(NEIGHBOURS)}
    by_others = retied | build.redirected | finder.concerned() | made.readers(LINKS, read)
    return pages_among(build, own | by_others)


def _find_neighbours(build: Build) -> None:
    """A row is found again only if a page in it changed, or a changed page could now enter it."""
    made = build.rebuilder
    ids = sorted(build.pages, key=build.paths.__getitem__)
    space = Space(ids, point_matrix([each.point for each in made.values(EMBEDDING, ids).values()]))
    # A new name counts, because names break ties.
    before = build.pages_before
    repathed = {p for p in build.renamed if p not in before or before[p].path != build.paths[p]}
    moved = sorted(made.all_changed(EMBEDDING) | repathed, key=build.paths.__getitem__)

    def inputs(page: str, row: Neighbours) -> dict[str, str]:
        members = [page, *(other for other, _ in row.scores if other in build.pages)]
        return {
            name: digest
            for member in members
            for name, digest in (made.input(EMBEDDING, member) | build.name_of(member)).items()
        }

    if build.is_narrow:
        changed = {*moved, *build.renamed, *gone_pages(build)}
        rows = made.values(NEIGHBOURS, (page for page in ids if page in before))
        members = build.memory.each("neighbours", rows, lambda p: {p, *dict(rows[p].scores)})
        fresh = {page: row for page, row in rows.items() if changed.isdisjoint(members[page])}
    else:
        fresh = {
            page: row
            for page in ids
            if made.has_usable_result(NEIGHBOURS, page)
            and (row := made.value(NEIGHBOURS, page))
            and not made.is_stale(NEIGHBOURS, page, inputs(page, row))
        }
    for page, score, other in space.best_scores_against(moved if fresh else []):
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
