"""The database that a build shares with its workers."""

import os
from typing import Any

import sqlalchemy as sql

from wiki_build import extras
from wiki_build.errors import UsageError, WikiError
from wiki_build.settings.workers import DATABASE_VARIABLE

# By the variable's name, so that the password is in no file, event or Celery message.
DAGSTER_STORAGE = {"postgres": {"postgres_url": {"env": DATABASE_VARIABLE}}}
_EXAMPLE = "postgresql://wiki:PASSWORD@HOST:5432/wiki"
# Without these, a server that vanishes from the network is waited for a quarter of an hour.
_NETWORK: dict[str, Any] = {
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
}


def cluster_url() -> str:
    """From the environment, with the driver that the extra installs."""
    if not extras.is_installed("cluster"):
        raise UsageError(f"Work on several machines {extras.needs('cluster')}")
    try:
        url = sql.make_url(os.environ.get(DATABASE_VARIABLE, ""))
    except (sql.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() != "postgresql":
        raise UsageError(
            f"Celery workers need PostgreSQL, and {DATABASE_VARIABLE} does not name one. "
            f"Set it to an address such as {_EXAMPLE}."
        )
    return url.set(drivername="postgresql+psycopg2").render_as_string(hide_password=False)


def check_cluster() -> None:
    """Dagster would retry for a while, and then say less."""
    url = cluster_url()
    # For the connections that Dagster makes: its library has psycopg2, which is not the default.
    os.environ[DATABASE_VARIABLE] = url
    os.environ.setdefault("PGCONNECT_TIMEOUT", str(_NETWORK["connect_timeout"]))
    engine = connect(url)
    try:
        engine.connect().close()
    except sql.exc.DBAPIError as error:
        raise unreachable(url, error) from None
    finally:
        engine.dispose()


def connect(url: str) -> sql.Engine:
    options = {"timeout": 30} if url.startswith("sqlite") else _NETWORK
    # An error would otherwise quote the statement's values, which are people's text.
    return sql.create_engine(
        url, isolation_level="AUTOCOMMIT", connect_args=options, hide_parameters=True
    )


def unreachable(url: str, error: sql.exc.DBAPIError) -> WikiError:
    cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
    address = sql.make_url(url)
    if address.get_backend_name() == "sqlite":
        return WikiError(f"{address.database} cannot be used: {cause}. Check its disk for space.")
    return WikiError(
        f"PostgreSQL at {address.host}:{address.port or 5432} cannot be used: {cause}. "
        f"Start it, or correct {DATABASE_VARIABLE}."
    )
