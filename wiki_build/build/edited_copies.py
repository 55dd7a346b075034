"""A converted source's copy that someone changed must still follow its source, and go with it."""

import re

from msgspec.structs import replace

from wiki_build.build.draft import Draft
from wiki_build.editing.notes import Change, Note
from wiki_build.editing.typed_words import typed_words
from wiki_build.hashing import digest_text, new_id
from wiki_build.ledger.records import Problem
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.copies import render_copy, wording_hash
from wiki_build.publishing.seal import seal_of, without_seal
from wiki_build.sources.copies import COPIES, original_path
from wiki_build.sources.scan import is_within

_UNKNOWN = (
    "was edited from a version that the ledger does not have, so what was typed cannot be told "
    "from what its source has lost. The edited file is kept in {}."
)


def adopt_copies(draft: Draft) -> bool:
    """True if any may now be replaced or removed. One with typed words is left while it holds."""
    build, edits = draft.build, draft.edits
    before = len(edits.adopted)
    for path in sorted(path for path in edits.not_ours if path.startswith(COPIES)):
        text, staged = build.wiki.text(path), draft.files.get(path)
        seal, source = seal_of(path, text), original_path(f"{WIKI_FOLDER}/{path}")
        if not (seal or path in build.files_before) or (not staged and _is_unread(draft, source)):
            continue
        if digest_text(text) != build.survey.wiki_files[path]:
            continue
        base = _base(draft, path, source, seal.check if seal else "")
        if wording_hash(text) not in (seal and seal.says, base and wording_hash(base)):
            if staged and staged == base:
                continue
            if base:
                _keep_typed_words(draft, path, base, text)
            else:
                edits.put_aside[path] = text
                place = build.project.relative(build.project.edited_copies / path)
                edits.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", _UNKNOWN.format(place)))
        edits.adopted.add(path)
        edits.not_ours.discard(path)
    return len(edits.adopted) > before


def _is_unread(draft: Draft, path: str) -> bool:
    """Whether a source is there, but could not be read or was left for later."""
    sources, is_there = draft.sources, path in draft.build.survey.scan.documents
    is_read = any(r.path == path and s not in sources.unstarted for s, r in sources.live.items())
    return (is_there and not is_read) or any(is_within(path, p.path) for p in sources.failed)


def _base(draft: Draft, path: str, source: str, check: str) -> str:
    """The copy as it was published, if that is known."""
    build = draft.build
    staged = draft.files.get(path, "")
    if (seal := seal_of(path, staged)) and seal.check == check:
        return staged
    records = (r for r in build.sources_before.values() if r.path == source and not r.removed)
    text = next((build.ledger.texts.get(record.id) for record in records), None)
    is_outdated = any(problem.path == path for problem in build.survey.published.held)
    if text is None or is_outdated:
        return ""
    base = render_copy(source, text, build.survey.scan.documents)
    # It may have come with a pull, from a source that this ledger has not seen.
    found, ours = build.wiki.seal(path), seal_of(path, base)
    return base if not (found and ours and found.says and found.says != ours.says) else ""


def _keep_typed_words(draft: Draft, path: str, base: str, text: str) -> None:
    texts = [without_seal(base), without_seal(text)]
    # Comparing word by word is slow, so the paragraphs and lines that agree go first.
    for separator in ("\n\n", "\n"):
        parts = [{wording_hash(p): p for p in each.split(separator)} for each in texts]
        same = parts[0].keys() & parts[1].keys()
        texts = [separator.join(p for key, p in each.items() if key not in same) for each in parts]
    if typed := typed_words(*(re.sub(r"(?m)^[\s>]*\d+[.)] ", "", each) for each in texts)):
        page = new_id("c", path, ())
        source = original_path(f"{WIKI_FOLDER}/{path}")
        note = draft.edits.notes.get(page) or Note("copies.md", page, source)
        draft.edits.notes[page] = replace(note, changes=(*note.changes, Change("set aside", typed)))
