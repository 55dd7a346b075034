"""The health report as a scheduled job, which tells only of what it had not found before."""

from checks.health.examination import examine
from checks.health.findings import Finding, count_by_kind, counts_in_words
from checks.health.html import write_report
from wiki_build.hashing import digest_value
from wiki_build.ledger.records import NewsItem
from wiki_build.project import Project
from wiki_build.unattended.turns import Outcome, Turn

_MOST_TOLD = 3


def examine_on_schedule(project: Project, turn: Turn) -> Outcome:
    health = examine(project)
    write_report(project, health)
    found = {_key(finding): finding for finding in health.findings}
    known = set(turn.before.gist)
    new = [finding for key, finding in found.items() if key not in known]
    told = [
        f"New: {counts_in_words(count_by_kind(new))}.",
        *map(_line, new[:_MOST_TOLD]),
        f"In all: {health.verdict} `wiki health` lists them.",
    ]
    news = NewsItem(project.clock().timestamp(), turn.name, "\n".join(told))
    output = "\n".join([health.verdict, *map(_line, health.findings)])
    return Outcome(output, news if new else None, tuple(found))


def _key(finding: Finding) -> str:
    """Without its reason, which may count days, and its line, which may shift."""
    others = sorted({place.path for place in finding.others})
    return digest_value([finding.kind, finding.path, others])[:16]


def _line(finding: Finding) -> str:
    return f"{finding.file}: {finding.reason}"
