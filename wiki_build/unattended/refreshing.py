"""Fetching added web pages again on a schedule, and what that has to say."""

from wiki_build.adding.refreshing import refresh_sources
from wiki_build.errors import WikiError
from wiki_build.ledger.records import NewsItem
from wiki_build.project import Project
from wiki_build.unattended.turns import Outcome, Turn


def refresh_on_schedule(project: Project, turn: Turn) -> Outcome:
    """One dead page must not hold up the build that follows, nor be news every day."""
    result = refresh_sources(project, ())
    if result.unreachable and not (result.changed or result.unchanged):
        raise WikiError(f"No page could be fetched: {result.kept[0].path} {result.kept[0].reason}")
    changed = [f"Fetched anew: {path}" for path in result.changed]
    kept = {
        problem.path: f"Kept as it was: {problem.path} {problem.reason}" for problem in result.kept
    }
    told = "\n".join([*changed, *(kept[path] for path in kept if path not in turn.before.gist)])
    news = NewsItem(project.clock().timestamp(), turn.name, told) if told else None
    return Outcome("\n".join([*changed, *kept.values()]), news, tuple(kept))
