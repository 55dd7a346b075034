"""The text of the sources, as far as readers may see it. Citations count their lines in this."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from wiki_build.answering.coverage import has_unpublished_claims
from wiki_build.answering.results import SourceText
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import NotFoundError
from wiki_build.hashing import digest_bytes
from wiki_build.ingest import scan
from wiki_build.ingest.converters.cache import text_on_disk
from wiki_build.ingest.formats import format_of, is_converted, syntax_of
from wiki_build.ingest.parsing.hidden import without_front_matter
from wiki_build.ingest.parsing.metadata import shown_keys
from wiki_build.ingest.parsing.model import Passage, place_at
from wiki_build.ingest.parsing.reader import WITH_PROPERTIES
from wiki_build.ingest.paths import cited_path, is_filed_answer, is_kept_whole, original_path
from wiki_build.pages.claims import Claim
from wiki_build.pages.editing.notes import Note, first_lines
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.reading import document_of, outline_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.text.language import fold

_MOST_WORDS = 12
# Between two words there may be signs, and the name of a role such as :func:.
_GAP = r"(?::[\w:]+:`|[\W_])+?"


def read_source(snapshot: Snapshot, path: str) -> SourceText:
    """Only what the wiki was built from can be read, so no path leads anywhere else."""
    path = original_path(path)
    source = snapshot.source_ids.get(path)
    if source is None and path not in snapshot.derived(_typed_files):
        raise NotFoundError(f"{path} is not a source of this wiki. Give a path from a citation.")
    now = text_now(snapshot, path)
    built = snapshot.ledger.texts.get(source) if source else now
    if snapshot.scope.folders is not None and (note := snapshot.derived(_notes).get(path)):
        return SourceText(path, as_shown(snapshot, path, _shown_edits(note)), False)
    if built is None:
        raise NotFoundError(f"{path} has gone since the last build. Run `wiki build`.")
    if source and is_filed_answer(path):
        standing = _standing(snapshot, source, built)
        return SourceText(path, as_shown(snapshot, path, standing), now != built)
    copy = cited_path(path) if is_converted(path) else ""
    return SourceText(path, as_shown(snapshot, path, built), now != built, copy)


def as_shown(snapshot: Snapshot, path: str, text: str) -> str:
    """Whoever reads a source here may be a model, or not its author."""
    if syntax_of(path) not in WITH_PROPERTIES or is_kept_whole(path):
        return text
    project = snapshot.project
    keys = shown_keys(project.settings, path, scan.is_in_vault(project, path))
    return without_front_matter(text, keys)


def text_now(snapshot: Snapshot, path: str) -> str | None:
    """Converting takes time, so it is done only if the file has changed."""
    source = snapshot.source_ids.get(path)
    if source and is_converted(path) and (record := snapshot.ledger.sources.get(source)):
        with suppress(OSError):
            is_file = (snapshot.project.root / path).is_file()
            if is_file and digest_bytes(scan.read_source(snapshot.project, path)) == record.digest:
                return snapshot.ledger.texts.get(source)
    return text_on_disk(snapshot.project, path)


def _standing(snapshot: Snapshot, note: str, text: str) -> str:
    """A stale answer's note has words that its sources have lost. Their lines are left empty."""
    whole = snapshot.whole
    if note not in whole.items_with(filing_of):
        return ""
    if not (filing := whole.value(filing_of, note)).is_stale:
        return text
    kept = {n for each in filing.statements for n in range(each.lines[0], each.lines[1] + 1)}
    kept.add(filing.question_line)
    return "\n".join(line * (n in kept) for n, line in enumerate(text.split("\n"), start=1))


def _typed_files(snapshot: Snapshot) -> set[str]:
    """The files that hold what people typed into the wiki. The ledger has no copy of those."""
    paths = {
        claim.source for page in snapshot.pages for claim in snapshot.value(claims_of, page).own
    }
    root = snapshot.project.root
    return {path for path in paths if not (root / path).is_symlink()}


def _notes(snapshot: Snapshot) -> dict[str, Note]:
    built = (page for page, record in snapshot.pages.items() if record.origin != "person")
    notes = (snapshot.whole.value(page_of, page).note for page in built)
    return {note.file: note for note in notes if note}


def _shown_edits(note: Note) -> str:
    """Each on its own lines. What was replaced or set aside may be of a hidden page."""
    text = ""
    for change, line in first_lines(note):
        if change in note.shown:
            text += "\n" * (line - 1 - text.count("\n")) + f"{change.text}\n"
    return text


def published_lines(snapshot: Snapshot, path: str) -> list[str]:
    """Each keeps its number. What was taken off its pages, or waits to be published, is gone."""
    whole, source = snapshot.whole, snapshot.source_ids[path]
    if not (pages := whole.derived(_pages_by_source).get(source)):
        return []
    lines = read_source(snapshot, path).text.split("\n")
    shown = (snapshot.value(claims_of, page) for page in pages if page in snapshot.pages)
    cited = [
        claim
        for claims in shown
        for claim in (*claims.cited, *claims.unchanged)
        if claim.source == source
    ]
    is_altered = any(_is_altered(whole, page) for page in pages)
    if not (is_altered or is_filed_answer(path) or has_unpublished_claims(whole, source, cited)):
        return lines
    kept: list[dict[str, None]] = [{} for _ in lines]
    for passage in (passage for claim in cited for passage in claim.block.passages):
        span = "\n".join(lines[passage.first - 1 : passage.last])
        before, quote, _ = span.partition(passage.quote or "\0")
        first = passage.first - 1 + before.count("\n")
        for number, piece in enumerate(quote.split("\n") if quote else (), first):
            kept[number][piece] = None
    return [
        line if line.strip() in map(str.strip, pieces) else " ".join(pieces)
        for line, pieces in zip(lines, kept, strict=True)
    ]


class LeftOut(NamedTuple):
    source: str
    passage: Passage
    # With its context, and folded.
    words: str


def left_out_passages(snapshot: Snapshot, worth: Callable[[LeftOut], float]) -> Iterator[LeftOut]:
    """Those of the sources that distilled pages do not show as they are, the worthiest first.

    What a person took off a page, or what waits for review, must not come back this way, even
    if a scope hides that page. The rest of a hidden page's text is as if no page held it.
    """
    rows = sorted(snapshot.derived(_not_shown), key=worth, reverse=True)
    # This is slow to tell, so it is asked only of those that the caller gets to.
    return (row for row in rows if snapshot.whole.derived(_is_all_published, row.source))


def _not_shown(snapshot: Snapshot) -> list[LeftOut]:
    whole, found = snapshot.whole, []
    distilled = {s for page in whole.pages.values() if page.is_distilled for s in page.sources}
    for source in sorted(distilled.intersection(snapshot.source_ids.values())):
        cited = _distilled_from(whole, source)
        on_pages = (claim for page in cited if page in snapshot.pages for claim in cited[page])
        shown = {passage.text for claim in on_pages for passage in claim.block.passages}
        blocks = snapshot.value(document_of, source).blocks if any(cited.values()) else ()
        for passage in (p for block in blocks if block.kind != "heading" for p in block.passages):
            if passage.text not in shown:
                words = fold(" ".join((*passage.context, passage.text)))
                found.append(LeftOut(source, passage, words))
    return found


def _is_all_published(whole: Snapshot, source: str) -> bool:
    cited = _distilled_from(whole, source)
    if any(_is_altered(whole, page) for page in cited):
        return False
    return not has_unpublished_claims(whole, source, [*chain(*cited.values())])


def _distilled_from(whole: Snapshot, source: str) -> dict[str, list[Claim]]:
    """Its claims, by distilled page."""
    return {
        page: [claim for claim in whole.value(claims_of, page).compiled if claim.source == source]
        for page in whole.derived(_pages_by_source)[source]
        if whole.pages[page].is_distilled
    }


def _is_altered(whole: Snapshot, page: str) -> bool:
    """Whether it is held back or edited by hand, so that it may lack what its sources say."""
    is_held = whole.pages[page].path in whole.derived(_held_paths)
    return is_held or bool(whole.value(page_of, page).note)


def _held_paths(whole: Snapshot) -> set[str]:
    return {problem.path for problem in whole.generation.held}


def _pages_by_source(snapshot: Snapshot) -> dict[str, list[str]]:
    found = defaultdict(list)
    for page, record in snapshot.pages.items():
        for source in record.sources:
            found[source].append(page)
    return dict(found)


def place_in_original(snapshot: Snapshot, source: str, line: int, text: str) -> str:
    """Where a Markdown copy's `text` stands: the page or slide, or in reStructuredText the line."""
    if format_of(source) != "rst":
        return place_at(snapshot.value(outline_of, snapshot.source_ids[source]).places, line)
    words = re.findall(r"[^\W_]+", text)
    with suppress(OSError, ValueError):
        if words and (snapshot.project.root / source).is_file():
            own = scan.read_source(snapshot.project, source).decode(errors="replace")
            for count in (_MOST_WORDS, _MOST_WORDS // 2):
                found = [*re.finditer(rf"(?<![^\W_]){_GAP.join(words[:count])}", own)]
                if len(found) == 1:
                    return "line " + str(own.count("\n", 0, found[0].start()) + 1)
    return ""
