"""The commands that serve the wiki to other programs, and limit what those may do."""

import os
import signal
from pathlib import Path

import click
import msgspec

from serve import Scope, Wiki
from serve.protocol import DEFAULT_PORT, TOKEN_VARIABLE
from serve.tokens import Grant, Tokens
from wiki_build.project import Project
from wiki_build.running import LOOPBACK
from wiki_cli.output import F, command, list_option, number_option, print_aside, print_result
from wiki_cli.unattended import until_stopped


def _scope_options(run: F) -> F:
    run = click.option("--read-only", is_flag=True, help="Let it save nothing.")(run)
    text = "Show only what comes from this folder, such as raw/public. It can be repeated."
    return list_option("--folder", "folders", each="FOLDER", help=text)(run)


@command
@click.argument("name")
@_scope_options
def add(root: Path, name: str, folders: tuple[str, ...], read_only: bool) -> None:
    """Make a token called NAME, and print it. It is shown only this once."""
    tokens = _tokens(root)
    is_first = not tokens.are_in_use
    secret, grant = tokens.add(name, Scope(folders or None, read_only))
    print_result({"token": secret, **msgspec.structs.asdict(grant)}, secret)
    print_aside(f"{name} {_rights(grant)}. Keep the token now: only its hash is stored.")
    if is_first:
        print_aside("From now on, this project's servers refuse callers without a token.")


@command
def list_(root: Path) -> None:
    """Show each token's name and what it may do."""
    grants = _tokens(root).grants()
    rows = [f"{grant.name} (made {grant.created}) {_rights(grant)}" for grant in grants]
    none = "There are no tokens. `wiki token add NAME` makes one."
    print_result({"tokens": grants}, "\n".join(rows) or none)


@command
@click.argument("name")
def revoke(root: Path, name: str) -> None:
    """End the token called NAME, also on running servers."""
    _tokens(root).revoke(name)
    print_result({"revoked": name}, f"Revoked {name}.")


token = click.Group(
    "token",
    [add, list_, revoke],
    help="Make, list and revoke server tokens that are limited to folders, or to reading.",
)


def _tokens(root: Path) -> Tokens:
    return Tokens(Project.open(root).root)


def _rights(grant: Grant) -> str:
    verb = "reads" if grant.read_only else "reads and writes"
    if grant.folders is None:
        return f"{verb} everything"
    return f"{verb} within {', '.join(f'{folder}/' for folder in grant.folders)}"


@click.command()
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    help=f"Any but a loopback address needs {TOKEN_VARIABLE}, or a `wiki token`.",
)
@number_option("--port", default=DEFAULT_PORT, least=0, most=65535, help="0 takes any free port.")
@click.pass_obj
def serve(root: Path, host: str, port: int) -> None:
    """Serve the viewer, the HTTP API, and MCP for agents at /mcp.

    While it runs, `ask` and `search` use it, and so its keys.
    """
    token = os.environ.get(TOKEN_VARIABLE, "").strip()

    def announce(url: str) -> None:
        needs = ", for callers with a token" if Tokens(root).are_in_use else ""
        needs = f", with the token in {TOKEN_VARIABLE}" if token else needs
        click.echo(f"The wiki is at {url} (Ctrl-C stops it){needs}.")

    with until_stopped():
        from serve.http.server import run_server

        run_server(Wiki(root), host, port, token, on_ready=announce)


@click.command()
@_scope_options
@click.option(
    "--url", default="", metavar="URL", help=f"Use this server, with the token in {TOKEN_VARIABLE}."
)
@click.option("--all-tools", is_flag=True, help="Also list the tools that agents seldom need.")
@click.pass_obj
def mcp(root: Path, folders: tuple[str, ...], read_only: bool, url: str, all_tools: bool) -> None:
    """Let a coding agent walk the wiki, over MCP on standard input and output."""
    from serve.mcp.server import create_server

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    scope = Scope(folders or None, read_only)
    server = create_server(root, scope=scope, url=url, token=token, all_tools=all_tools)
    # There is nothing to clean up, and the thread that reads standard input cannot be interrupted.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server.run("stdio")
