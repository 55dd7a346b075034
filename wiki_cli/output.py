"""Printing a command's result, as text or as JSON."""

from collections.abc import Callable
from typing import TypeVar

import click
import msgspec

from wiki_cli import show

T = TypeVar("T")
_WANTS_JSON = "wiki.json"


def _note_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        ctx.meta[_WANTS_JSON] = True


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_note_json, help="Print JSON alone."
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_WANTS_JSON))


def print_result(value: T, as_text: Callable[[T], str]) -> None:
    if wants_json():
        click.echo(msgspec.json.encode(value).decode())
    else:
        click.echo(show.printable(as_text(value)))
