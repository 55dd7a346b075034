"""Where a build's work is done."""

import os
from contextlib import suppress
from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta

from wiki_build import extras
from wiki_build.errors import UsageError
from wiki_build.settings.table import Count, Table, seconds

# The addresses of RabbitMQ, for the tasks, and of PostgreSQL, for Dagster's history. They are
# variables, since each holds a password.
BROKER_VARIABLE, DATABASE_VARIABLE = "WIKI_BROKER_URL", "WIKI_DATABASE_URL"


class WorkerSettings(Table, frozen=True):
    executor: Literal["in_process", "processes", "celery"] = "in_process"
    """Where files are converted and passages embedded. Celery workers also send the model
    requests."""
    count: Annotated[int, Meta(ge=1, le=64)] = 2
    """The size of the pool, or the number of Celery workers."""
    min_size: Count = 100_000
    """Workers are used once this many characters, or bytes of files, wait together."""
    timeout: str = "30s"
    """A build fails when no Celery worker has been connected for twice this time."""

    def __post_init__(self) -> None:
        if self.patience < 3:
            raise ValueError('`timeout` must be at least "3s"')

    @property
    def patience(self) -> float:
        return seconds(self.timeout, "timeout")


def broker_url() -> SplitResult:
    if not extras.is_installed("cluster"):
        raise UsageError(f"Work on several machines {extras.needs('cluster')}")
    with suppress(ValueError):
        url = urlsplit(os.environ.get(BROKER_VARIABLE, ""))
        if url.scheme in ("amqp", "amqps") and url.hostname and url.port != 0:
            return url
    upgrade = (
        " PostgreSQL no longer carries the tasks. Install RabbitMQ as docs/unattended.md shows, "
        f"and keep {DATABASE_VARIABLE} where you build: it holds Dagster's history."
    )
    advice = upgrade if DATABASE_VARIABLE in os.environ else ""
    raise UsageError(
        f"Celery workers need RabbitMQ, and {BROKER_VARIABLE} does not name one. Set it to an "
        f"address such as amqp://wiki:PASSWORD@HOST/wiki.{advice}"
    )
