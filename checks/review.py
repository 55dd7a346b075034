"""All that waits for a person: what the last build set aside, and what its pages suggest."""

from collections.abc import Iterator

from msgspec.structs import replace

from checks.health.duplicates import likely_duplicates, merge_subject
from wiki_build.answering.freshness import successors
from wiki_build.answering.snapshot import Published, open_published
from wiki_build.answering.status import Need
from wiki_build.distill.history import sentences_of
from wiki_build.ingest.formats import is_code
from wiki_build.ingest.paths import is_saved_note
from wiki_build.pages.editions import likely_successors, shared_wording
from wiki_build.pipeline.holding import review_item
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.reading import document_of, edition_of
from wiki_build.project import CHATS_FOLDER, Project
from wiki_build.store.decisions import Decisions, dispute_subject, version_subject
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import ReviewItem
from wiki_build.text.language import one_line

_ORDER = ("held", "conflict", "page", "link", "merge", "version", "dispute", "feedback")
# Of their wording, for one source to be proposed as another's next version.
_LEAST_SHARED = 0.3


def review_list(project: Project) -> list[ReviewItem]:
    with open_published(project) as published:
        items = [*published.ledger.review.all().values(), *_proposed_merges(published)]
        items += [*_proposed_versions(published), *_open_disputes(published)]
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


def _proposed_versions(published: Published) -> Iterator[ReviewItem]:
    ids = published.source_ids
    editions = published.values(edition_of, published.items_with(edition_of))
    written = {
        p: s for p, s in ids.items() if s in editions and not (is_code(p) or is_saved_note(p))
    }
    if not (pairs := list(likely_successors({p: editions[s] for p, s in written.items()}))):
        return
    known, decided = successors(published), Decisions.load(published.ledger).reviewed
    pages = sorted(
        published.pages.values(), key=lambda page: (page.number, page.path), reverse=True
    )
    homes = {source: page.path for page in pages for source in page.sources}
    for old, new, why in pairs:
        subject = version_subject(ids[old], ids[new])
        if old in known or known.get(new) == old or subject in decided or ids[old] not in homes:
            continue
        before, after = (_prose(published, ids[path]) for path in (old, new))
        if (share := shared_wording(before, after)) >= _LEAST_SHARED:
            reason = (
                f"cites {old}, which {new} seems to supersede: {why}, and they share "
                f"{share:.0%} of their wording."
            )
            texts = "\n".join(before), "\n".join(after)
            yield review_item("version", subject, homes[ids[old]], reason, *texts)


def _open_disputes(published: Published) -> Iterator[ReviewItem]:
    for page in (page for page in published.pages.values() if page.is_distilled):
        for sides in published.value(claims_of, page.id).disputes:
            subject = dispute_subject(sentences_of(side, *side.repeats) for side in sides)
            rows = (
                f"{number}. {one_line(side.block.text)} "
                f"({published.source_path(side.source)}:{side.block.first})"
                for number, side in enumerate(sides, start=1)
            )
            item = review_item("dispute", subject, page.path, "has sources that disagree.", "", "")
            yield replace(item, diff="\n".join(rows))


def _prose(published: Published, source: str) -> list[str]:
    """Without headings, which notes from one template share."""
    blocks = published.value(document_of, source).blocks
    return [one_line(p.text) for block in blocks if block.kind != "heading" for p in block.passages]
