"""Dagster's history in PostgreSQL, which a project with Celery workers may have."""

import os

import sqlalchemy as sql

from wiki_build import extras
from wiki_build.errors import UsageError, WikiError
from wiki_build.settings.workers import DATABASE_VARIABLE

# By the variable's name, so that the password is in no file or event.
STORAGE = {"postgres": {"postgres_url": {"env": DATABASE_VARIABLE}}}


def check_database() -> None:
    """Dagster would retry for a while, and then say less."""
    if not extras.is_installed("cluster"):
        raise UsageError(f"Dagster's history in PostgreSQL {extras.needs('cluster')}")
    try:
        url = sql.make_url(os.environ.get(DATABASE_VARIABLE, ""))
    except (sql.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() != "postgresql":
        raise UsageError(
            f"Dagster's history is kept in PostgreSQL, and {DATABASE_VARIABLE} does not name it. "
            "Set it to an address such as postgresql://wiki:PASSWORD@HOST:5432/wiki. To keep a "
            "new history in the project instead, unset it and delete .wiki/dagster."
        )
    # Dagster's library has psycopg2, which is not the default driver.
    url = url.set(drivername="postgresql+psycopg2")
    os.environ[DATABASE_VARIABLE] = url.render_as_string(hide_password=False)
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
    try:
        sql.create_engine(url, poolclass=sql.NullPool).connect().close()
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        raise WikiError(
            f"PostgreSQL at {url.host}:{url.port or 5432} cannot be used: {cause}. "
            f"Start it, or correct {DATABASE_VARIABLE}."
        ) from None
