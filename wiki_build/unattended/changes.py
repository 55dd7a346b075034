"""Whether the project has changed since its last build."""

from wiki_build import ladder
from wiki_build.build.survey import Request, has_changed, inputs_fingerprint, take_survey
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project

# The name of the job that builds on changes, and tries again what no schedule began.
ON_CHANGE = ""


def changed_state(project: Project, ledger: Ledger) -> str:
    """A hash of the project as it is, or "" if the last build saw it so."""
    try:
        survey = take_survey(project, ledger, Request())
    except WikiError as error:
        # A build will meet it too, and put it on the ladder.
        return digest_text(str(error))
    if not has_changed(project, survey):
        return ""
    return digest_value([inputs_fingerprint(project, survey), survey.wiki_files])


def change_to_build(project: Project) -> str:
    """As `changed_state`, unless changes set off no build, or a build has failed on this one."""
    if project.settings.watch.builds == "none":
        return ""
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        state, entry = changed_state(project, ledger), ledger.queue.get(ladder.JOB + ON_CHANGE)
    return "" if entry and entry.is_failure and entry.version == state else state
