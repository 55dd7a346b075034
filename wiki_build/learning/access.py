"""What an operation is given of the wiki, on behalf of one caller."""

from collections.abc import Callable
from dataclasses import dataclass

from wiki_build.answering.scope import Scope
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.project import Project

Builder = Callable[[Project, Request], Report]


@dataclass(frozen=True)
class Access:
    project: Project
    scope: Scope
    # The newest generation, as far as the scope shows it. Raises UsageError before the first.
    snapshot: Callable[[], Snapshot]
    build: Builder
