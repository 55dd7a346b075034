"""Loading what a build needs, so that the first save is as quick as the next."""

from contextlib import suppress

from wiki_build.build.gate import Gate
from wiki_build.build.memory import memory_of
from wiki_build.build.pipeline import derive
from wiki_build.build.state import Build
from wiki_build.build.survey import Request
from wiki_build.build.targets import DOCUMENT, PAGE_KINDS
from wiki_build.embeddings.encoder import encode
from wiki_build.embeddings.location import locate_model
from wiki_build.errors import WikiError
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.search.table import load_lancedb


def warm_up(project: Project, gate: Gate) -> None:
    """By a rehearsal on a copy of the ledger. What goes wrong is for a real build to report."""
    with suppress(WikiError), open_ledger(project.ledger_file, snapshot=True) as ledger:
        if not ledger.published().page_count:
            return
        build = Build(project, ledger, Request(leave_changes=True), approach="do without")
        # One source is read and its pages are made again, which loads the code for that.
        record = next(iter(build.pages_before.values()))
        build.touched.add(record.source)
        for key in (DOCUMENT.key(record.source), *(kind.key(record.id) for kind in PAGE_KINDS)):
            build.rebuilder.demand(key, "a rehearsal")
        derive(build, gate)
        encode(locate_model(build.model, project.root), ["A first sentence."])
        load_lancedb()
        if build.writer:
            build.writer.gateway.check()


def keep_warm(project: Project, gate: Gate) -> None:
    """After another process has built, what this one remembers is of no use."""
    memory = memory_of(project.root)
    with open_ledger(project.ledger_file) as ledger:
        published = ledger.published()
    if not (memory.is_blank or memory.is_at(published)):
        memory.start_over(published)
        warm_up(project, gate)
