"""Is the wiki what a build from nothing would give? No trace and no stored result is trusted."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from checks.acceptance import AcceptanceChecks
from wiki_build.answering.snapshot import Published
from wiki_build.errors import WikiError
from wiki_build.pages.rendering.disk import INDEX, LOG
from wiki_build.pages.rendering.listings import render_log
from wiki_build.pipeline.changes import file_changes
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.figures import is_edited_figure, unused_figures
from wiki_build.pipeline.indexing import search_rows
from wiki_build.pipeline.state import begin_build
from wiki_build.pipeline.steps import derive
from wiki_build.pipeline.survey import Request
from wiki_build.project import LEDGER_FILE, Project
from wiki_build.search.rows import Row
from wiki_build.store.ledger import open_ledger

SEARCH_TABLE = ".wiki/cache/search"


class Verdict(Struct):
    ok: bool
    differences: list[str]
    # For each difference, the first thing found wrong with it.
    reasons: dict[str, str]
    # Those that no build will mend, since it would have to write over a person's words.
    left_alone: list[str] = []


def verify(project: Project) -> Verdict:
    """Ids, names, dates, vectors, replies and decisions cannot be derived: the ledger has them.

    Conversions are taken as they were kept, since their checksums cover all that they depend on.
    """
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        if not ledger.published().number:
            return Verdict(False, [INDEX], {INDEX: "nothing has been built yet"})
        build = begin_build(project, ledger, Request(), is_trusting=False, approach="do without")
        # The checks are slow to load, and matter only if they have held something back.
        draft = derive(
            build, AcceptanceChecks() if ledger.review.keys() or build.decisions.reviewed else None
        )
        draft = replace(
            draft, files=draft.files.with_text(LOG, render_log(ledger.log.all().values()))
        )
        stored = _search_differences(draft) | _stored_differences(draft)
        reasons = _without_consequences(draft, stored) | _file_differences(draft)
        reasons |= _figure_differences(draft)
    shown = draft.figures.keys() & draft.build.survey.figures.keys()
    left_alone = sorted(reasons.keys() & (draft.edits.not_ours | shown))
    return Verdict(not reasons, sorted(reasons), dict(sorted(reasons.items())), left_alone)


def _file_differences(draft: Draft) -> dict[str, str]:
    on_disk, changes = draft.build.survey.wiki_files, file_changes(draft)
    reasons = dict.fromkeys([*changes.remove, *changes.held], "no source gives this page any more")
    for path, digest in draft.files.digests.items():
        if path not in on_disk:
            reasons[path] = "is missing"
        elif on_disk[path] != digest:
            is_edited = path in draft.edits.not_ours | draft.edits.adopted
            reasons[path] = "was edited by hand" if is_edited else "differs from a fresh build"
    return reasons


def _figure_differences(draft: Draft) -> dict[str, str]:
    reasons = dict.fromkeys(unused_figures(draft), "no source gives this figure any more")
    for path in draft.figures:
        if path not in draft.build.survey.figures:
            reasons[path] = "is missing"
        elif is_edited_figure(draft, path):
            reasons[path] = "was edited by hand"
    return reasons


def _stored_differences(draft: Draft) -> dict[str, str]:
    reasons: dict[str, str] = {}
    db, ledger = draft.db, draft.build.ledger
    for rule in db.rules.rules.values():
        stored = {key.partition(":")[2] for key in ledger.traces.keys(rule.key(""))}
        for item in sorted(stored.union(db.ran(rule))):
            old, new = ledger.traces.get(rule.key(item)), db.trace(rule, item)
            is_same = old and new and old.digest == new.digest
            if not is_same or ledger.results.get(rule.key(item)) != db.encoded(rule, item):
                reason = "what the last build stored about it is out of date or damaged"
                reasons[draft.build.path_of(item) or LEDGER_FILE] = reason
    return reasons


def _without_consequences(draft: Draft, stored: dict[str, str]) -> dict[str, str]:
    """An edit outdates much that is stored, and only the edit is worth telling."""
    changes = draft.sources.changes
    causes = {
        path: f"{how} since the last build"
        for paths, how in (
            (changes.moved, "was moved"),
            (changes.changed, "has changed"),
            (changes.added, "was added"),
            (changes.removed, "was removed"),
            (draft.edits.adopted - draft.edits.reformatted, "was edited by hand"),
        )
        for path in paths
    }
    if not (causes and stored):
        return stored
    return causes | {path: why for path, why in stored.items() if path == SEARCH_TABLE}


def _search_differences(draft: Draft) -> dict[str, str]:
    build = draft.build
    published = Published(build.project, build.ledger)
    try:
        rows = published.table.rows() if published.generation.search_version else []
    except WikiError:
        return {SEARCH_TABLE: "is missing or damaged"}
    stored: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.position):
        stored.setdefault(row.page, []).append(row)
    reasons = {}
    for page in draft.pages.keys() | stored.keys():
        found, derived = stored.get(page, []), []
        if page in draft.pages:
            derived = search_rows(page, draft.db.get, build.ledger, draft.model)
        if len(found) != len(derived) or not all(map(_is_same_row, found, derived)):
            reasons[build.path_of(page)] = "search does not have its present text"
    return reasons


def _is_same_row(found: Row, derived: Row) -> bool:
    if (found.position, found.text) != (derived.position, derived.text):
        return False
    if found.vector is None or derived.vector is None:
        return found.vector is None and derived.vector is None
    is_comparable = found.vector.shape == derived.vector.shape
    return is_comparable and bool(np.allclose(found.vector, derived.vector, atol=1e-4))
