"""Whether the project has changed since its last build."""

from typing import NamedTuple

from wiki_build import ladder
from wiki_build.build.survey import Request, Survey, has_changed, inputs_fingerprint, take_survey
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project

# The name of the job that builds on changes, and tries again what no schedule began.
ON_CHANGE = ""


class Change(NamedTuple):
    # A hash of the project as it is.
    state: str
    # None if the project cannot be looked at.
    survey: Survey | None = None


def changed_state(project: Project, ledger: Ledger) -> str:
    """Or "" if the last build saw it so."""
    change = _change(project, ledger)
    return change.state if change else ""


def change_to_build(project: Project) -> Change | None:
    """None also if changes set off no build, or a build has failed on this one."""
    if project.settings.watch.builds == "none":
        return None
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        change, entry = _change(project, ledger), ledger.queue.get(ladder.JOB + ON_CHANGE)
    has_failed = change and entry and entry.is_failure and entry.version == change.state
    return None if has_failed else change


def _change(project: Project, ledger: Ledger) -> Change | None:
    try:
        survey = take_survey(project, ledger, Request())
    except WikiError as error:
        # A build will meet it too, and put it on the ladder.
        return Change(digest_text(str(error)))
    if not has_changed(project, survey):
        return None
    return Change(digest_value([inputs_fingerprint(project, survey), survey.wiki_files]), survey)
