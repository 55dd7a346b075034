"""The commands that serve the wiki to other programs."""

import os
import signal
from pathlib import Path

import click

from serve.protocol import DEFAULT_PORT, LOOPBACK, TOKEN_VARIABLE
from wiki_cli.tokens import scope_options


@click.command()
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    help=f"Any but a loopback address needs {TOKEN_VARIABLE}, or a `wiki token`.",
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
    """Serve the viewer and the HTTP API, which reads pages and saves notes.

    While it runs, `ask` and `search` use it, and are quick.
    """
    from serve.tokens import Tokens

    token = os.environ.get(TOKEN_VARIABLE, "").strip()

    def announce(url: str) -> None:
        needs = ", for callers with a token" if Tokens(root).are_in_use else ""
        needs = f", with the token in {TOKEN_VARIABLE}" if token else needs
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
@scope_options
@click.option(
    "--url", default="", metavar="URL", help=f"Use this server, with the token in {TOKEN_VARIABLE}."
)
@click.pass_obj
def mcp(root: Path, folders: tuple[str, ...], read_only: bool, url: str) -> None:
    """Let a coding agent walk the wiki, over MCP on standard input and output."""
    from serve.mcp.tools import create_server
    from wiki_build.answering.scope import Scope

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    server = create_server(root, scope=Scope(folders or None, read_only), url=url, token=token)
    # There is nothing to clean up, and the thread that reads standard input cannot be interrupted.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server.run("stdio")
