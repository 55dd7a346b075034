"""What most commands share: the project's folder, and a result printed as text or as JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from serve.summaries import printable

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_WANTS_JSON = "wiki.json"


def _note_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        ctx.meta[_WANTS_JSON] = True


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_note_json, help="Print JSON alone."
)


def command(run: Callable[..., None]) -> click.Command:
    """One that has `--json`, and gets the project's folder as its first argument."""
    return json_option(click.command(run.__name__.rstrip("_"))(click.pass_obj(run)))


def located(root: Path, name: str | Path) -> Path:
    """From the current folder, or else from the project."""
    return Path(name) if Path(name).exists() or not (root / name).exists() else root / name


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_WANTS_JSON))


def print_result(value: T, as_text: Callable[[T], str]) -> None:
    if wants_json():
        click.echo(msgspec.json.encode(value).decode())
    else:
        click.echo(printable(as_text(value)))
