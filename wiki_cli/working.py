"""The command that lends this machine to builds."""

import click

from wiki_build.settings.workers import broker_url


@click.command()
def worker() -> None:
    """Convert, embed and call models for builds that use the RabbitMQ in WIKI_BROKER_URL."""
    broker_url()  # First, since it says so if Celery is not installed.
    from assets.workers.cluster import serve

    serve(on_ready=lambda: click.echo("The worker is ready. Press Ctrl-C to stop it."))
