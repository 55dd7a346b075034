"""Loading what a build needs, so that the first save is as quick as the next."""

from contextlib import suppress

from wiki_build.build.gate import Gate
from wiki_build.build.loaded import Records, kept
from wiki_build.build.pipeline import derive
from wiki_build.build.rules.composing import profile_of
from wiki_build.build.rules.evidence import prose_of, rare_names_of, terms_of
from wiki_build.build.rules.placing import name_of
from wiki_build.build.rules.rendering import incoming_of
from wiki_build.build.rules.similarity import neighbours_of
from wiki_build.build.state import begin_build
from wiki_build.build.survey import Request
from wiki_build.embeddings.encoder import encode
from wiki_build.embeddings.location import locate_model
from wiki_build.engine.rules import Rule
from wiki_build.errors import WikiError
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.search.table import load_lancedb

# An edit reads hundreds of each.
_READ_OF_OTHER_PAGES: tuple[Rule[object], ...] = (
    prose_of, profile_of, rare_names_of, terms_of, name_of, neighbours_of, incoming_of
)  # fmt: skip


def warm_up(project: Project, gate: Gate) -> None:
    """By a rehearsal on a copy of the ledger. What goes wrong is for a real build to report."""
    with suppress(WikiError), open_ledger(project.ledger_file, snapshot=True) as ledger:
        if not (published := ledger.published()).page_count:
            return
        build = begin_build(project, ledger, Request(leave_changes=True), approach="do without")
        # One page and all that spans the wiki are made again, which loads their code and data.
        record = next(iter(build.pages_before.values()))
        for rule in build.db.rules.rules.values():
            for item in rule.over if isinstance(rule.over, tuple) else (record.source, record.id):
                build.db.demand(rule, item)
        draft = derive(build, gate)
        for rule in _READ_OF_OTHER_PAGES:
            build.db.all(rule)
        build.end(Records(published, build.sources_before, build.pages_before, build.files_before))
        encode(locate_model(draft.model, project.root), ["A first sentence."])
        load_lancedb()
        if build.writer:
            build.writer.gateway.check()


def keep_warm(project: Project, gate: Gate) -> None:
    """After another process has built, what this one has loaded is of no use."""
    with open_ledger(project.ledger_file) as ledger:
        is_outdated = (loaded := kept(project.root)) and not loaded.records.are_of(ledger)
    if is_outdated:
        warm_up(project, gate)
