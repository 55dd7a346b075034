"""The commands that serve the wiki to other programs."""

import os
import signal
from pathlib import Path

import click

from serve.protocol import DEFAULT_PORT, LOOPBACK, TOKEN_VARIABLE
from wiki_build.project import Project


@click.command()
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    help=f"Any but a loopback address needs a token in {TOKEN_VARIABLE}.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes any free port.",
)
@click.pass_obj
def serve(root: Path, host: str, port: int) -> None:
    """Serve the viewer and the HTTP API, and make `ask` and `search` quick."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()

    def announce(url: str) -> None:
        needs = f", with the token in {TOKEN_VARIABLE}" if token else ""
        click.echo(f"The wiki is at {url} (Ctrl-C stops it){needs}.")

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from serve import Wiki
        from serve.http.server import run_server

        run_server(Wiki(root), host, port, token, on_ready=announce)
    except KeyboardInterrupt:
        # The server has cleaned up. A normal exit would wait for walks that wait for a model.
        os._exit(0)
    finally:
        signal.signal(signal.SIGTERM, before)


@click.command()
@click.pass_obj
def mcp(root: Path) -> None:
    """Let a coding agent walk the wiki, over MCP on standard input and output."""
    from serve.mcp.tools import create_server

    server = create_server(Project.open(root).root)
    # There is nothing to clean up, and the thread that reads standard input cannot be interrupted.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server.run("stdio")
