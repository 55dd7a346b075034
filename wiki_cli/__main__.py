"""The `wiki` program. A build with nothing to do ends here, before any command is loaded."""

import gc
import io
import sys
from pathlib import Path

import msgspec

from wiki_build.errors import INTERRUPTED, INTERRUPTED_STATUS, WikiError
from wiki_build.project import Project, enclosing_project


def collect_garbage_rarely() -> None:
    """The heavy libraries leave millions of lasting objects, which each collection would visit."""
    gc.set_threshold(200_000, 20, 20)


def repeat_lost_interrupts() -> None:
    """Python drops one that arrives while a finaliser runs, and the command would go on."""

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            import signal
            import threading

            threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = hook


def main() -> None:
    collect_garbage_rarely()
    repeat_lost_interrupts()
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows, or a bare locale, would otherwise choke on Chinese.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        look = _end_if_idle(sys.argv[1:])
        from wiki_cli.main import cli

        cli(prog_name="wiki", obj=look)
    except KeyboardInterrupt:
        print(INTERRUPTED, file=sys.stderr)
        sys.exit(INTERRUPTED_STATUS)
    finally:
        # Or else Python would visit them all once more, as it exits.
        gc.freeze()


def _end_if_idle(arguments: list[str]) -> object:
    """What it saw if there is work, so that the command need not look at each file again."""
    match arguments:
        case ["-C", folder, "build"] | ["-C", folder, "build", "--json"]:
            root = Path(folder)
        case ["build"] | ["build", "--json"]:
            root = enclosing_project(Path())
        case _:
            return None
    from wiki_build.messages import built, printable
    from wiki_build.pipeline.survey import Request, look_first

    try:
        look = look_first(Project.open(root), Request())
    except (WikiError, OSError):
        return None  # The command meets it too, and reports it.
    if (report := look.idle) is not None:
        as_json = arguments[-1] == "--json"
        print(msgspec.json.encode(report).decode() if as_json else printable(built(report)))
        sys.exit(0 if report.ok else 1)
    return look


if __name__ == "__main__":
    main()
