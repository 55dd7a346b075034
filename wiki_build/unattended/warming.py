"""Loading what a build needs, so that the first save is as quick as the next."""

from contextlib import suppress

from wiki_build.build.gate import Gate
from wiki_build.build.pipeline import derive
from wiki_build.build.state import Build
from wiki_build.build.survey import Request
from wiki_build.embeddings.encoder import encode, locate_model
from wiki_build.errors import WikiError
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.search.table import load_lancedb


def warm_up(project: Project, gate: Gate) -> None:
    """By a rehearsal on a copy of the ledger. What goes wrong is for a real build to report."""
    with suppress(WikiError), open_ledger(project.ledger_file, snapshot=True) as ledger:
        if not (pages := ledger.pages.all()):
            return
        one_page = Request((next(iter(pages.values())).path,), force=True)
        build = Build(project, ledger, one_page, approach="do without")
        derive(build, gate)
        encode(locate_model(build.model, project.root), ["A first sentence."])
        load_lancedb()
        if build.writer:
            build.writer.gateway.check()
