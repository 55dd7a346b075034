"""The commands that look after `.wiki/`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.project import LEDGER_FILE, Project
from wiki_build.running import background_of, stop_background
from wiki_cli.output import command, number_option, print_result

if TYPE_CHECKING:
    from wiki_build.tools.garbage import Collected
    from wiki_build.tools.restoring import Backup


@command
@click.argument("file", required=False, type=Path)
def backup(root: Path, file: Path | None) -> None:
    """Check the ledger, and copy it to FILE or to .wiki/backups/."""
    from wiki_build.tools.restoring import back_up

    done = back_up(Project.open(root), file and file.absolute())
    print_result(done, f"The ledger is sound, and was copied to {done.file}{_as_of(done)}.")


@command
@click.argument("file", required=False, type=Path)
def restore(root: Path, file: Path | None) -> None:
    """Put FILE, or the project's own backup, in the ledger's place."""
    from wiki_build.tools.restoring import restore as restore_ledger

    done = restore_ledger(Project.open(root), file and file.absolute())
    _end_background(root)
    print_result(done, _restored)


@command
@click.option("--dry-run", is_flag=True, help="Count what would go, and drop nothing.")
@number_option("--keep-runs", default=50, help="How many of Dagster's newest runs stay.")
def gc(root: Path, dry_run: bool, keep_runs: int) -> None:
    """Drop unused vectors, old search versions and old runs. Replies are kept."""
    from assets.history import prune_runs
    from wiki_build.tools.garbage import collect_garbage

    pruner = partial(prune_runs, keep=keep_runs)
    done = collect_garbage(Project.open(root), pruner, dry_run=dry_run)
    if not dry_run and (done.vectors or done.search_versions):
        _end_background(root)
    print_result(done, _collected)


@command
def stop(root: Path) -> None:
    """End the background process, which keeps the models loaded between commands."""
    was_running = _end_background(root)
    text = "The background process has ended." if was_running else "No background process runs."
    print_result({"stopped": was_running}, text)


@contextmanager
def ending_background_if_changed(root: Path) -> Iterator[None]:
    """What has left the ledger must not live on in that process, even if the command then fails."""

    def written() -> int | None:
        with suppress(OSError):
            return (root / LEDGER_FILE).stat().st_mtime_ns
        return None

    before = written()
    try:
        yield
    finally:
        if written() != before:
            _end_background(root)


def _end_background(root: Path) -> bool:
    if record := background_of(root := root.resolve()):
        stop_background(root, record)
    return record is not None


def _restored(done: Backup) -> str:
    lines = [f"The ledger was restored from {done.file}{_as_of(done)}."]
    lines += [f"The one that was there is now {done.replaced}."] * bool(done.replaced)
    if done.purged:
        lines.append(
            "What `wiki forget` has purged since was left out, though that file still holds it. "
            "The wiki cannot be searched until it is built."
        )
    return "\n".join([*lines, "Run `wiki build` to take in what has changed since."])


def _as_of(done: Backup) -> str:
    return f" (build {done.generation}, {done.built.replace('T', ' ')})" * bool(done.generation)


def _collected(done: Collected) -> str:
    counts = {
        "unused vectors": done.vectors,
        "old versions of the search index": done.search_versions,
        "old runs in Dagster": done.runs,
        "conversions of files that have changed or gone": done.conversions,
        "leftover files": done.files,
    }
    lines = [f"  {what}: {count:,}" for what, count in counts.items() if count]
    heading = "Would drop:" if done.dry_run else "Dropped:"
    before = f"{done.bytes_before / 1e6:,.1f}"
    size = f".wiki/ takes {before} MB."
    if done.bytes_after is not None:
        size = f".wiki/ went from {before} to {done.bytes_after / 1e6:,.1f} MB."
    return "\n".join([heading if lines else "Nothing to drop.", *lines, *done.warnings, size])
