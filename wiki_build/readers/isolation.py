"""Running a reader in a process of its own, so that a hang or a crash costs one file.

The process is kept for the next file, and ends when this one does. `multiprocessing` is of no use
here: it would run a user's main script again.
"""

import atexit
import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

from wiki_build.processes import OWN_GROUP
from wiki_build.readers.interface import StoppedError, UnreadableError

T = TypeVar("T")

MAX_MEMORY_BYTES = 8 * 2**30
# After so long a task the process is ended, which gives its memory back.
_LONG_TASK = 5
_FIX = "Save it again or in another format, or split it."

_lock = threading.Lock()
_process: "subprocess.Popen[bytes] | None" = None


def isolated(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """`function` must be importable. Whatever goes wrong in it is an `UnreadableError`."""
    with _lock:
        process, started = _running(), time.monotonic()
        assert process.stdin and process.stdout
        try:
            pickle.dump((seconds, function, arguments), process.stdin)
            process.stdin.flush()
            outcome: T | UnreadableError = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            _stop()
            if time.monotonic() - started < seconds:
                raise StoppedError(f"crashed its reader. {_FIX}") from None
            raise StoppedError(
                f"was not read within {seconds:g} s. Split it, or raise `reading.seconds`."
            ) from None
        except BaseException:
            _stop()  # Its answer would be taken for the next file's.
            raise
        if time.monotonic() - started > _LONG_TASK:
            _stop()
    if isinstance(outcome, UnreadableError):
        raise outcome
    return outcome


def _running() -> "subprocess.Popen[bytes]":
    global _process
    if _process is None or _process.poll() is not None:
        _stop()
        # With -P, a file in the project cannot stand in for a library.
        _process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # Ctrl-C is for the build, which must not take it for a crash.
            **OWN_GROUP,
        )
    return _process


@atexit.register
def _stop() -> None:
    global _process
    if _process is not None:
        with contextlib.suppress(OSError), _process:
            _process.kill()
        _process = None


def _serve(tasks: IO[bytes], outcomes: IO[bytes]) -> None:
    with contextlib.suppress(EOFError):
        while True:
            seconds, function, arguments = pickle.load(tasks)
            # Its timer also ends C code that holds the interpreter, and needs no living parent.
            faulthandler.dump_traceback_later(seconds, exit=True)
            outcome = _outcome(function, arguments)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(outcome, outcomes)
            outcomes.flush()
            del outcome, arguments


def _outcome(function: Callable[..., Any], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except UnreadableError as error:
        return UnreadableError(str(error))
    except ImportError as error:
        return UnreadableError(f"needs a library that does not load ({error}). Install it again.")
    except RecursionError:
        return UnreadableError(f"is nested too deeply. {_FIX}")
    except MemoryError:
        return StoppedError(f"needs more than {MAX_MEMORY_BYTES // 2**30} GB to be read. Split it.")
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        return UnreadableError(f"is damaged, or not what its extension says ({cause}). {_FIX}")


def _main() -> None:
    # What a library prints must not get among the outcomes.
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    _serve(sys.stdin.buffer, outcomes)


if __name__ == "__main__":
    _main()
