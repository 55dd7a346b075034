"""A source's lines, without what was taken off its pages or waits to be published."""

from collections import defaultdict

from wiki_build.answering.coverage import has_unpublished_claims
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.source_texts import read_source
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.rendering import page_of
from wiki_build.sources.note_kinds import is_filed_answer


def published_lines(snapshot: Snapshot, path: str) -> list[str]:
    """Each keeps its number."""
    known = snapshot.derived(_known)
    if path not in known:
        known[path] = _published(snapshot, path)
    return known[path]


def _published(snapshot: Snapshot, path: str) -> list[str]:
    whole, source = snapshot.whole, snapshot.source_ids[path]
    if not (pages := whole.derived(_pages_by_source).get(source)):
        return []
    lines = read_source(snapshot, path).text.split("\n")
    shown = (snapshot.value(claims_of, page) for page in pages if page in snapshot.pages)
    cited = [claim for claims in shown for claim in claims.cited if claim.source == source]
    held = {problem.path for problem in whole.generation.held}
    is_changed = any(whole.pages[p].path in held or whole.value(page_of, p).note for p in pages)
    if not (is_changed or is_filed_answer(path) or has_unpublished_claims(whole, source, cited)):
        return lines
    kept: list[dict[str, None]] = [{} for _ in lines]
    for passage in (passage for claim in cited for passage in claim.block.passages):
        before, quote, _ = "\n".join(lines[passage.first - 1 : passage.last]).partition(
            passage.quote or "\0"
        )
        first = passage.first - 1 + before.count("\n")
        for number, piece in enumerate(quote.split("\n") if quote else (), first):
            kept[number][piece] = None
    return [
        line if line.strip() in map(str.strip, pieces) else " ".join(pieces)
        for line, pieces in zip(lines, kept, strict=True)
    ]


def _known(_: Snapshot) -> dict[str, list[str]]:
    return {}


def _pages_by_source(snapshot: Snapshot) -> dict[str, list[str]]:
    found = defaultdict(list)
    for page, record in snapshot.pages.items():
        for source in record.sources:
            found[source].append(page)
    return dict(found)
