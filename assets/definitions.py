"""The code location of the jobs. It stays small however large the wiki grows."""

import dagster as dg

from assets import current_project
from assets.health import health_job
from assets.scheduling import scheduling


@dg.definitions
def defs() -> dg.Definitions:
    return dg.Definitions.merge(
        dg.Definitions(jobs=[health_job]), scheduling(current_project().settings.schedules)
    )
