"""What the commands share: their options, their results as text or JSON, and their progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from wiki_build.messages import printable

if TYPE_CHECKING:
    import rich.progress

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
ALL_IN_JSON = "`--json` lists them all"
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


def number_option(
    *names: str, default: int, help: str, least: int = 1, most: int | None = None
) -> Callable[[F], F]:
    bounds = click.IntRange(least, most)
    return click.option(*names, type=bounds, default=default, show_default=True, help=help)


def list_option(*names: str, each: str, help: str, **more: Any) -> Callable[[F], F]:
    """It can be repeated. `each` is what the help calls its value."""
    return click.option(*names, multiple=True, metavar=each, help=help, **more)


def located(root: Path, name: str | Path) -> Path:
    """From the current folder, or else from the project."""
    return Path(name) if Path(name).exists() or not (root / name).exists() else root / name


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_WANTS_JSON))


def is_attended() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value).decode())


def print_result(value: T, text: str | Callable[[T], str], *, ok: bool = True) -> None:
    """As JSON or as that text. Unless it is `ok`, the command then ends with status 1."""
    if wants_json():
        print_json(value)
    else:
        click.echo(printable(text if isinstance(text, str) else text(value)))
    if not ok:
        sys.exit(1)


def print_aside(text: str) -> None:
    """On standard error, so that a program which reads the result does not get it."""
    click.echo(printable(text), err=True)


class Bar:
    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None)

    def stage(self, description: str, total: int | None = None) -> None:
        if total == 0:
            return
        self._display.remove_task(self._task)
        self._task = self._display.add_task(description, total=total)
        if self._display.disable:
            # A log file gets a line a stage.
            print_aside(f"{description} ({total})" if total else description)

    def advance(self, count: int = 1) -> None:
        self._display.advance(self._task, count)


@contextmanager
def progress_bar() -> Iterator[Bar]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as display:
        yield Bar(display)
