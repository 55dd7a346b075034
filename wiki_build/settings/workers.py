"""Where a build's work is done."""

from typing import Annotated, Literal

from msgspec import Meta

from wiki_build.settings.table import Count, Table, seconds

MOST_WORKERS = 64
# Holds the address of PostgreSQL, and with it a password.
DATABASE_VARIABLE = "WIKI_DATABASE_URL"


class WorkerSettings(Table, frozen=True):
    executor: Literal["in_process", "processes", "celery"] = "in_process"
    count: Annotated[int, Meta(ge=1, le=MOST_WORKERS)] = 2
    # In characters. For less text than this at once, starting workers does not pay.
    min_size: Count = 100_000
    # A worker that is silent for so long is lost; with no worker for twice as long, a build fails.
    timeout: str = "30s"

    def __post_init__(self) -> None:
        if self.patience < 3:
            raise ValueError('`timeout` must be at least "3s"')

    @property
    def patience(self) -> float:
        return seconds(self.timeout, "timeout")
