"""What an operation is given of the wiki on behalf of one caller, and publishing a new note."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from wiki_build.answering.scope import Scope
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.pages.naming import slug
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.notes.records import free_paths
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger

Builder = Callable[[Project, Request], Report]
UNPUBLISHED = "It is saved, but on no page yet. `wiki status` says what it waits for."


@dataclass(frozen=True)
class Access:
    project: Project
    scope: Scope
    # The newest generation, as far as the scope shows it. Raises UsageError before the first.
    snapshot: Callable[[], Snapshot]
    builder: Builder
    # Whether its builds may ask a chat model.
    may_spend: bool = True

    def build(self, request: Request) -> Report:
        # As in an unattended build, nobody is there to agree to paying for all replies again.
        if has_new_recipe(self.project):
            request = replace(request, outdated="keep")
        if self.project.settings.models.writer and not self.may_spend:
            request = replace(request, occasion="save")
        return self.builder(self.project, request)


def free_note_path(project: Project, folder: str, date: str, title: str) -> str:
    return next(free_paths(project, f"{folder}/{date}-{slug(title)}"))


def request_for(project: Project, notes: Iterable[str], asks_about: Iterable[str] = ()) -> Request:
    """Other changes wait for their own build, unless this is the first."""
    with open_ledger(project.ledger_file) as ledger:
        is_built = ledger.published().number
    return Request(tuple(notes) if is_built else (), asks_about=tuple(asks_about))


def publish(access: Access, notes: Sequence[str]) -> list[str]:
    """Returns what there is to say of the first note."""
    return publish_saved(access, request_for(access.project, notes), notes[0])


def publish_saved(access: Access, request: Request, path: str) -> list[str]:
    """Returns what there is to say of the file that was saved."""
    try:
        report = access.build(request)
    except WikiError as error:
        # The cause may name what a token must not see.
        cause = f" {error}" if access.scope.folders is None else ""
        return [f"It is saved, but the build failed.{cause} Then run `wiki build`."]
    problems = (*report.warnings, *report.sources.failed, *report.sources.skipped)
    return [f"{problem.path}: {problem.reason}" for problem in problems if problem.path == path]
