"""Is the wiki what a build from nothing would give? No trace and no stored result is trusted."""

import numpy as np
from msgspec import Struct

from checks.gate import Rules
from wiki_build.answering.published import Published
from wiki_build.build.changes import file_changes
from wiki_build.build.figures import is_edited_figure, unused_figures
from wiki_build.build.indexing import search_rows
from wiki_build.build.pipeline import derive
from wiki_build.build.state import Build
from wiki_build.build.survey import Request
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import INDEX, LOG
from wiki_build.publishing.log import render_log
from wiki_build.search.rows import Row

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
        build = Build(project, ledger, Request(), trust_traces=False, approach="do without")
        # The rules are slow to load, and matter only if they have held something back.
        has_holds = ledger.review.keys() or build.decisions.reviewed
        derive(build, Rules() if has_holds else None)
        build.stage("log", {LOG: render_log(ledger.log.all().values())})
        reasons = _search_differences(build) | _stored_differences(build) | _file_differences(build)
        reasons |= _figure_differences(build)
    shown = build.figures.keys() & build.survey.figures.keys()
    left_alone = sorted(reasons.keys() & (build.not_ours | shown))
    return Verdict(not reasons, sorted(reasons), dict(sorted(reasons.items())), left_alone)


def _file_differences(build: Build) -> dict[str, str]:
    on_disk, changes = build.survey.wiki_files, file_changes(build)
    reasons = dict.fromkeys([*changes.remove, *changes.held], "no source gives this page any more")
    for path, text in build.files.items():
        if path not in on_disk:
            reasons[path] = "is missing"
        elif on_disk[path] != digest_text(text):
            is_edited = path in build.not_ours | build.adopted
            reasons[path] = "was edited by hand" if is_edited else "differs from a fresh build"
    return reasons


def _figure_differences(build: Build) -> dict[str, str]:
    reasons = dict.fromkeys(unused_figures(build), "no source gives this figure any more")
    for path in build.figures:
        if path not in build.survey.figures:
            reasons[path] = "is missing"
        elif is_edited_figure(build, path):
            reasons[path] = "was edited by hand"
    return reasons


def _stored_differences(build: Build) -> dict[str, str]:
    reasons: dict[str, str] = {}
    derived, traces = build.rebuilder.results, build.ledger.traces.all()
    for key in [*derived, *sorted(traces.keys() - derived.keys())]:
        kind, _, item = key.partition(":")
        is_traced = key in traces and key in derived
        is_same = is_traced and traces[key].digest == build.rebuilder.traces[key].digest
        if not is_same or build.ledger.results.get(key) != derived[key]:
            reasons.setdefault(
                build.paths.get(item, item), f"its stored {kind} result is not the derived one"
            )
    return reasons


def _search_differences(build: Build) -> dict[str, str]:
    published = Published(build.project, build.ledger)
    try:
        rows = published.table.rows() if published.generation.search_version else []
    except WikiError:
        return {SEARCH_TABLE: "is missing or damaged"}
    stored: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.position):
        stored.setdefault(row.page, []).append(row)
    reasons = {}
    for page in build.pages.keys() | stored.keys():
        found, derived = stored.get(page, []), []
        if page in build.pages:
            derived = search_rows(page, build.rebuilder.value, build.ledger, build.model)
        if len(found) != len(derived) or not all(map(_is_same_row, found, derived)):
            reasons[build.paths.get(page, SEARCH_TABLE)] = (
                "its search rows are not the derived ones"
            )
    return reasons


def _is_same_row(found: Row, derived: Row) -> bool:
    if (found.position, found.text) != (derived.position, derived.text):
        return False
    if found.vector is None or derived.vector is None:
        return found.vector is None and derived.vector is None
    is_comparable = found.vector.shape == derived.vector.shape
    return is_comparable and bool(np.allclose(found.vector, derived.vector, atol=1e-4))
