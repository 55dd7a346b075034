"""A build's progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


class Bar:
    def __init__(self, display: progress.Progress) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None)

    def stage(self, description: str, total: int | None = None) -> None:
        if total == 0:
            return
        self._display.remove_task(self._task)
        self._task = self._display.add_task(description, total=total)
        if self._display.disable:
            # A log file gets a line a stage.
            self._display.console.print(
                description + (f" ({total})" if total else ""), markup=False
            )

    def advance(self, count: int = 1) -> None:
        self._display.advance(self._task, count)


@contextmanager
def progress_bar() -> Iterator[Bar]:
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
