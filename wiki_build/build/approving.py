"""Part of stage 5: what people have decided about links, and which must wait for that."""

from collections import defaultdict

from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import LINKS
from wiki_build.hashing import digest_value
from wiki_build.ledger.decisions import ACCEPTED
from wiki_build.links.selection import Link, LinkSet


def link_subject(origin: str, target: str) -> str:
    return f"link:{origin}:{target}"


class LinkApprovals:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._accepted: dict[str, set[str]] = defaultdict(set)
        self.rejected: dict[str, set[str]] = defaultdict(set)
        for subject, decision in build.decisions.reviewed.items():
            if subject.startswith("link:"):
                origin, _, target = subject.removeprefix("link:").partition(":")
                (self._accepted if decision == ACCEPTED else self.rejected)[origin].add(target)

    def input(self, page: str) -> dict[str, str]:
        if not (self._build.settings.review or self.rejected[page]):
            return {}
        decided = [sorted(self._accepted[page]), sorted(self.rejected[page])]
        return {f"approvals:{page}": digest_value([self._build.settings.review, decided])}

    def applied(self, page: str, chosen: LinkSet) -> LinkSet:
        """The links of a new page, both ways, are approved with it. The heading tree is a fact."""
        build = self._build
        before = build.rebuilder.published(LINKS, page) if build.settings.review else None
        if before is None:
            return chosen
        known = self._accepted[page] | {link.to for link in before.links}

        def waits(link: Link) -> bool:
            is_new = link.to not in known and link.kind != "hierarchy"
            return is_new and link.to in build.pages_before

        shown = tuple(link for link in chosen.links if not waits(link))
        return replace(chosen, links=shown, waiting=tuple(filter(waits, chosen.links)))
