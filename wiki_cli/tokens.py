"""`wiki token`: tokens that may read some folders only, or only read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from wiki_build.project import Project
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from serve.tokens import Grant, Tokens

F = TypeVar("F", bound=Callable[..., Any])


def scope_options(command: F) -> F:
    command = click.option("--read-only", is_flag=True, help="Let it save nothing.")(command)
    return click.option(
        "--folder",
        "folders",
        multiple=True,
        metavar="FOLDER",
        help="Show only what comes from this folder, such as raw/public. It can be repeated.",
    )(command)


@click.group()
def token() -> None:
    """Make, list and revoke server tokens that are limited to folders, or to reading."""


@token.command()
@click.argument("name")
@scope_options
@json_option
@click.pass_obj
def add(root: Path, name: str, folders: tuple[str, ...], read_only: bool) -> None:
    """Make a token called NAME, and print it. It is shown only this once."""
    from wiki_build.answering.scope import Scope

    tokens = _tokens(root)
    is_first = not tokens.are_in_use
    secret, grant = tokens.add(name, Scope(folders or None, read_only))
    print_result({"token": secret, **msgspec.structs.asdict(grant)}, lambda _: secret)
    click.echo(f"{name} {_rights(grant)}. Keep the token now: only its hash is stored.", err=True)
    if is_first:
        click.echo("From now on, this project's servers refuse callers without a token.", err=True)


@token.command("list")
@json_option
@click.pass_obj
def list_tokens(root: Path) -> None:
    """Show each token's name and what it may do."""
    print_result({"tokens": _tokens(root).grants()}, lambda found: _listed(found["tokens"]))


@token.command()
@click.argument("name")
@json_option
@click.pass_obj
def revoke(root: Path, name: str) -> None:
    """End the token called NAME, also on running servers."""
    _tokens(root).revoke(name)
    print_result({"revoked": name}, lambda _: f"Revoked {name}.")


def _tokens(root: Path) -> "Tokens":
    from serve.tokens import Tokens

    return Tokens(Project.open(root).root)


def _listed(grants: "Sequence[Grant]") -> str:
    rows = (f"{grant.name} (made {grant.created}) {_rights(grant)}" for grant in grants)
    return "\n".join(rows) or "There are no tokens. `wiki token add NAME` makes one."


def _rights(grant: "Grant") -> str:
    verb = "reads" if grant.read_only else "reads and writes"
    if grant.folders is None:
        return f"{verb} everything"
    return f"{verb} within {', '.join(f'{folder}/' for folder in grant.folders)}"
