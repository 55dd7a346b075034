"""The job that examines the wiki. It only reads, and so waits for no build."""

from typing import Any

import dagster as dg
import msgspec

from assets import current_project
from checks.health.examination import examine
from checks.health.findings import KINDS
from checks.health.html import write_report
from wiki_build.errors import WikiError

# An event is no place for thousands of rows, and the report has them all.
_MOST_FINDINGS = 50


@dg.op
def examine_wiki(context: dg.OpExecutionContext) -> None:
    """Fails if the wiki has a fault, as `wiki health` does. Advice alone is a success."""
    try:
        project = current_project()
        health = examine(project)
        write_report(project, health)
    except WikiError as error:
        raise dg.Failure(str(error)) from error
    rows = msgspec.json.decode(msgspec.json.encode(health.findings))
    shown = {kind: [row for row in rows if row["kind"] == kind] for kind in health.counts}
    metadata: dict[str, Any] = {
        **{about.several: health.counts.get(kind, 0) for kind, about in KINDS.items()},
        "findings": dg.MetadataValue.json({k: v[:_MOST_FINDINGS] for k, v in shown.items()}),
        "report": dg.MetadataValue.path(project.root / health.report),
    }
    if not health.ok:
        raise dg.Failure(health.verdict, metadata)
    context.add_output_metadata(metadata)


@dg.job(
    name="health",
    executor_def=dg.in_process_executor,
    description="Find faults and give advice, as `wiki health` does.",
)
def health_job() -> None:
    examine_wiki()
