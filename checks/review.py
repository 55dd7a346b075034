"""All that waits for a person: what the last build set aside, and pages that may be one."""

from collections.abc import Iterator

from checks.health.duplicates import likely_duplicates, merge_subject
from wiki_build.answering.published import Published, open_published
from wiki_build.build.holding import review_item
from wiki_build.build.targets import WORDING
from wiki_build.ledger.records import ReviewItem
from wiki_build.project import Project

_ORDER = ("held", "conflict", "page", "link", "merge")


def review_list(project: Project) -> list[ReviewItem]:
    with open_published(project) as published:
        items = [*published.ledger.review.all().values(), *_proposed_merges(published)]
    return sorted(items, key=lambda item: (_ORDER.index(item.kind), item.path, item.reason))


def _proposed_merges(published: Published) -> Iterator[ReviewItem]:
    """Only distilled pages can be merged."""
    if not any(page.is_distilled for page in published.pages.values()):
        return
    for duplicate in likely_duplicates(published):
        one, other = published.pages[duplicate.one], published.pages[duplicate.other]
        if all(page.is_distilled and page.sources for page in (one, other)):
            ours, theirs = (published.value(WORDING, p.id).texts("prose") for p in (one, other))
            merged = "\n".join(dict.fromkeys((*ours, *theirs)))
            reason = f"would take in {other.path}: {duplicate.reason}."
            subject = merge_subject(one.id, other.id)
            yield review_item("merge", subject, one.path, reason, "\n".join(ours), merged)
