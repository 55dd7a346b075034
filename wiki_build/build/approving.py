"""Part of stage 5: what people have decided about links, and which must wait for that."""

import json
from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import LINKS
from wiki_build.hashing import digest_value
from wiki_build.ledger.decisions import ACCEPTED, REJECTED, Decisions
from wiki_build.links.selection import Link, LinkSet
from wiki_build.publishing.disk import LINKS_JSON


def link_subject(origin: str, target: str) -> str:
    return f"link:{origin}:{target}"


def rejected_links(decisions: Decisions) -> dict[str, set[str]]:
    return _decided_links(decisions, REJECTED)


def _decided_links(decisions: Decisions, wanted: str) -> dict[str, set[str]]:
    """For each page, those that its links lead to."""
    links = defaultdict(set)
    for subject, decision in decisions.reviewed.items():
        if subject.startswith("link:") and decision == wanted:
            origin, _, target = subject.removeprefix("link:").partition(":")
            links[origin].add(target)
    return links


class LinkApprovals:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._accepted = _decided_links(build.decisions, ACCEPTED)
        self.rejected = rejected_links(build.decisions)

    def input(self, page: str) -> dict[str, str]:
        if not (self._build.settings.review or self.rejected[page]):
            return {}
        decided = [sorted(self._accepted[page]), sorted(self.rejected[page])]
        return {f"approvals:{page}": digest_value([self._build.settings.review, decided])}

    def applied(self, page: str, chosen: LinkSet) -> LinkSet:
        """The links of a new page, both ways, are approved with it. The heading tree is a fact."""
        build = self._build
        if not build.settings.review or not build.was_published(page):
            return chosen
        before = build.rebuilder.published(LINKS, page)
        known = {link.to for link in before.links} if before else set()

        def waits(link: Link) -> bool:
            is_listed = not before and (build.paths[page], build.paths[link.to]) in self._on_disk
            is_known = is_listed or link.to in known | self._accepted[page]
            return not is_known and link.kind != "hierarchy" and build.was_published(link.to)

        shown = tuple(link for link in chosen.links if not waits(link))
        return replace(chosen, links=shown, waiting=tuple(filter(waits, chosen.links)))

    @cached_property
    def _on_disk(self) -> set[tuple[str, str]]:
        """A clone has no other record of the links that were approved with their pages."""
        try:
            rows = json.loads(self._build.wiki.text(LINKS_JSON))
            return {(row["from"], row["to"]) for row in rows}
        except (ValueError, LookupError, TypeError):
            return set()
