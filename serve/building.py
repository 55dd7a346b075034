"""How a wiki has its notes published, unless it is given another way."""

from wiki_build.build.progress import NoProgress
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.project import Project


def build_here(project: Project, request: Request) -> Report:
    """By the project's watcher, or else in this process. Dagster's next run records it."""
    from checks.gate import Rules
    from wiki_build.learning.exports.refreshing import build_and_refresh
    from wiki_build.unattended.handover import hand_over

    report = hand_over(project, request, NoProgress())
    return report or build_and_refresh(project, request, Rules())
