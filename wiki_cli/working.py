"""The command that lends this machine to builds."""

import sys

import click


@click.command()
def worker() -> None:
    """Read, call models and embed for builds that use the PostgreSQL in WIKI_DATABASE_URL."""
    from assets.workers.database import check_cluster

    check_cluster()
    from assets.workers.service import serve_builds

    sys.exit(serve_builds(lambda: click.echo("The worker is ready. Press Ctrl-C to stop it.")))
