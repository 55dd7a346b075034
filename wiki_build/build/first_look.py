"""Is there anything to build? Finding out writes nothing and imports little."""

from contextlib import suppress
from typing import NamedTuple

from wiki_build.build.report import PageReport, Report, SourceReport
from wiki_build.build.survey import Request, Survey, is_current, take_survey
from wiki_build.errors import WikiError
from wiki_build.ledger.records import UNRECORDED
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.publishing.git import tracked_state
from wiki_build.publishing.known_bundles import has_bundle_behind
from wiki_build.sources.scan import waits
from wiki_build.state_folder import ignores_itself

# Fewer pages are read again in a few milliseconds.
_MANY_PAGES = 200


class FirstLook(NamedTuple):
    # The report of a build with nothing to do, or None if there is work.
    idle: Report | None
    has_new_text: bool = False
    # That of the last build.
    model: str = ""


def report_if_idle(project: Project, request: Request) -> Report | None:
    return look_first(project, request).idle


def look_first(project: Project, request: Request) -> FirstLook:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        survey = take_survey(project, ledger, request)
        # A try that is due must be made, if only to fail again.
        is_demanded = request.force or request.targets or request.outdated
        if is_demanded or request.occasion == "due" or not is_current(project, survey):
            known = {source.digest for source in ledger.sources.all().values()}
            has_new_text = not known.issuperset(survey.scan.documents.values())
            return FirstLook(None, has_new_text, survey.published.model)
        if not project.dagster_home.exists() or ledger.assets.keys_holding(UNRECORDED):
            return FirstLook(None)
        if not ignores_itself(project.state) or has_bundle_behind(project, survey.published.number):
            return FirstLook(None)
        report = _idle_report(survey, len(ledger.review.keys()))
    report.warnings += tracked_state(project.state)
    return FirstLook(report)


def ease_next_look(project: Project, ledger: Ledger, report: Report) -> None:
    """For the very end of a build, when its pages have lain still and their hashes can be kept."""
    if len(report.pages.written) >= _MANY_PAGES:
        # The next look meets the same fault, and reports it.
        with suppress(WikiError, OSError):
            take_survey(project, ledger, Request()).hashes.save()


def _idle_report(survey: Survey, waiting: int) -> Report:
    published = survey.published
    held = {problem.path: problem.reason for problem in published.held}
    skipped = [problem for problem in published.skipped if not waits(problem)]
    skipped += filter(waits, survey.scan.skipped)
    return Report(
        SourceReport(skipped=sorted(skipped), failed=list(published.failed)),
        PageReport(held=list(held), total=published.page_count, reasons=held),
        checks=list(published.checks),
        to_review=waiting,
    )
