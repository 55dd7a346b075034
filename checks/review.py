"""All that waits for a person: what the last build set aside, and what its pages suggest."""

from collections.abc import Iterator

from checks.currency import open_disputes, proposed_versions
from checks.health.duplicates import likely_duplicates, merge_subject
from wiki_build.answering.snapshot import Published, open_published
from wiki_build.answering.status import Need
from wiki_build.pipeline.holding import review_item
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.project import CHATS_FOLDER, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import ReviewItem

_ORDER = ("held", "conflict", "page", "link", "merge", "version", "dispute", "feedback")


def review_list(project: Project) -> list[ReviewItem]:
    with open_published(project) as published:
        items = [*published.ledger.review.all().values(), *_proposed_merges(published)]
        items += [*proposed_versions(published), *open_disputes(published)]
    return sorted(items, key=lambda item: (_ORDER.index(item.kind), item.path, item.reason))


def review_list_with_chats(project: Project) -> list[ReviewItem]:
    """Excerpts of chats may wait before there is any wiki."""
    if not chat_needs(project):
        return review_list(project)
    from wiki_build.tools.mining.notes import waiting_items

    with open_ledger(project.ledger_file) as ledger:
        is_built = ledger.published().number
    chats = sorted(waiting_items(project), key=lambda item: item.path)
    return [*(review_list(project) if is_built else ()), *chats]


def chat_needs(project: Project) -> list[Need]:
    """One for all, since an export can give hundreds."""
    with open_ledger(project.ledger_file) as ledger:
        count = len(ledger.candidates.keys())
    reason = f"has excerpts of chats that wait for a decision ({count:,})."
    return [Need(f"{CHATS_FOLDER}/", reason, "wiki review chat")] if count else []


def _proposed_merges(published: Published) -> Iterator[ReviewItem]:
    if not any(page.is_distilled for page in published.pages.values()):
        return
    for duplicate in likely_duplicates(published):
        one, other = published.pages[duplicate.one], published.pages[duplicate.other]
        if duplicate.can_merge:
            ours, theirs = (published.value(wording_of, p.id).texts("prose") for p in (one, other))
            merged = "\n".join(dict.fromkeys((*ours, *theirs)))
            reason = f"would take in {other.path}: {duplicate.reason}."
            subject = merge_subject(one.id, other.id)
            yield review_item("merge", subject, one.path, reason, "\n".join(ours), merged)
