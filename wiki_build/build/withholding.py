"""Part of stage 3: keeping what is held for review from readers."""

from collections.abc import Callable
from dataclasses import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS
from wiki_build.documents.model import without_refs
from wiki_build.pages.claims import Claim


def withhold_pages(build: Build) -> None:
    """Nothing that follows knows these pages, so nothing lists them, finds them or links there."""
    for page, hold in build.holds.items():
        if hold.is_withheld and page in build.pages:
            build.withheld[page] = build.pages.pop(page)
            build.withheld_plans[page] = build.placements.pop(page).plan
    for page, placement in build.placements.items() if build.withheld else ():
        parent = placement.parent if placement.parent in build.pages else None
        build.placements[page] = replace(
            placement,
            parent=parent,
            children=tuple(child for child in placement.children if child in build.pages),
            depth=build.placements[parent].depth + 1 if parent else 0,
        )


def was_accepted(build: Build, page: str) -> Callable[[Claim], bool]:
    """A held page shows a claim only if it did before. What its sources have lost goes anyway."""
    if page not in build.holds:
        return lambda _: True
    before = build.rebuilder.published(CLAIMS, page)
    accepted = set(map(_words, before.cited)) if before else set()
    return lambda claim: _words(claim) in accepted


def _words(claim: Claim) -> tuple[str, str]:
    return claim.source, without_refs(claim.block.parts)
