"""The code location that builds. It stays small however large the wiki grows."""

import os
from collections.abc import Iterator

import dagster as dg

from assets import PROJECT_VARIABLE
from assets.health import health_job
from assets.job import definitions
from assets.session import Session
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project


@dg.resource
def project_session(context: dg.InitResourceContext) -> Iterator[Session]:
    project = Project.open(os.environ.get(PROJECT_VARIABLE, "."))
    on_wait = context.log.info if context.log else None
    with (
        writer_lock(project.state, on_wait=on_wait),
        open_ledger(project.ledger_file, write=True) as ledger,
    ):
        yield Session(project, ledger)


defs = dg.Definitions.merge(definitions(project_session), dg.Definitions(jobs=[health_job]))
